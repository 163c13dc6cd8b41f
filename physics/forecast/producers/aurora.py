"""Aurora, as `Batch.to_netcdf` writes it."""

from ...formats.labelled import LabelledDataset
from ...formats.views import picked
from ..notes import Notes
from ..vocabulary import NAMES as KNOWN
from . import Producer

GROUPS = {"atmos": "z t u v q w", "surf": "2t 2d 10u 10v msl sp", "static": "z lsm"}
NAMES = {f"{group}_{name}": KNOWN[name] for group in GROUPS for name in GROUPS[group].split()}


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    """`time` has a dimension of its own, but belongs to the last history of each batch."""
    for name, variable in list(dataset.variables.items()):
        if name == "time" and variable.dims:
            dataset.add(name, ("batch",), variable.array, **variable.attrs)
        elif length := variable.sizes.get("history"):
            dataset.add(name, *picked(variable, "history", length - 1), **variable.attrs)
            if length > 1:
                notes.assume("Only the last entry of 'history' has a time, so only that is read.")


PRODUCER = Producer(
    "Aurora", lambda data: not NAMES.keys().isdisjoint(data.variables), NAMES, _adapt
)
