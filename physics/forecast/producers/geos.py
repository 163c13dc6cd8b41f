"""GEOS and GCHP, on a cubed sphere."""

import numpy as np

from ...formats.labelled import LabelledDataset
from ..notes import Notes
from ..quantities import Meaning
from ..vocabulary import table
from . import Producer

NAMES = table(
    (Meaning("geopotential", "m"), "h"),
    (Meaning("pressure"), "pl"),
    (Meaning("precipitation", "kg/m2/s"), "prectot"),
    (Meaning("land_fraction"), "frland"),
)


def _has_stacked_faces(dataset: LabelledDataset) -> bool:
    """Whether six faces lie one above another, with counters labelled as degrees."""
    rows, columns = dataset.variables.get("lat"), dataset.variables.get("lon")
    if not rows or not columns or rows.dims != ("lat",) or rows.size != 6 * columns.size:
        return False
    return np.array_equal(rows.values(), np.arange(1, rows.size + 1))


def _wrote(dataset: LabelledDataset) -> bool:
    return any("Xdim" in v.dims for v in dataset.variables.values()) or _has_stacked_faces(dataset)


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    false_coordinates = ["lat", "lon"] if _has_stacked_faces(dataset) else ["Xdim", "Ydim"]
    for name in [*false_coordinates, "corner_lats", "corner_lons"]:
        dataset.variables.pop(name, None)


PRODUCER = Producer("GEOS (cubed sphere)", _wrote, NAMES, _adapt)
