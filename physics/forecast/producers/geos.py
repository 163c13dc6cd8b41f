"""GEOS and GCHP, on a cubed sphere."""

import numpy as np

from wxaudit.physics.forecast.notes import Notes
from wxaudit.physics.forecast.producers import Producer
from wxaudit.physics.forecast.quantities import Meaning
from wxaudit.physics.forecast.vocabulary import table
from wxaudit.physics.formats.labelled import Dataset

NAMES = table(
    (Meaning("geopotential", "m"), "h"),
    (Meaning("pressure"), "pl"),
    (Meaning("precipitation", "kg/m2/s"), "prectot"),
    (Meaning("land_fraction"), "frland"),
)


def _has_stacked_faces(dataset: Dataset) -> bool:
    """The old form: six faces one above another, with counters labelled as degrees."""
    rows, columns = dataset.variables.get("lat"), dataset.variables.get("lon")
    if not rows or not columns or rows.dims != ("lat",) or rows.size != 6 * columns.size:
        return False
    return np.array_equal(rows.values(), np.arange(1, rows.size + 1))


def _wrote(dataset: Dataset) -> bool:
    return any("Xdim" in v.dims for v in dataset.variables.values()) or _has_stacked_faces(dataset)


def _adapt(dataset: Dataset, notes: Notes) -> None:
    false = ["lat", "lon"] if _has_stacked_faces(dataset) else ["Xdim", "Ydim"]
    for name in [*false, "corner_lats", "corner_lons"]:
        dataset.variables.pop(name, None)


PRODUCER = Producer("GEOS (cubed sphere)", _wrote, NAMES, _adapt)
