"""FuXi: a file for each step, with one array whose `level` holds the names of its channels."""

from ...formats.labelled import LabelledDataset
from ..notes import Notes
from ..quantities import Meaning
from . import Producer

STEP_HOURS = 6


def _wrote(dataset: LabelledDataset) -> bool:
    level = dataset.variables.get("level")
    return level is not None and level.array.dtype.kind in "SUO" and "step" in dataset.variables


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    step = dataset.variables["step"]
    is_bare = step.array.dtype.kind in "iuf" and not step.text("units")
    if is_bare and not (step.values() % STEP_HOURS).any():
        dataset.relabel("step", units="hours")
        notes.assume("'step' has no units; taken as hours.")


PRODUCER = Producer("FuXi", _wrote, {"tp": Meaning("precipitation", "kg/m2")}, _adapt)
