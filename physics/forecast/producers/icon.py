"""ICON in NetCDF. Its coordinates are often in a grid file of their own."""

from wxaudit.physics.forecast.producers import Producer
from wxaudit.physics.forecast.quantities import Meaning
from wxaudit.physics.forecast.vocabulary import table
from wxaudit.physics.formats.labelled import Dataset

NAMES = table(
    (Meaning("u", frame="earth"), "u"),
    (Meaning("v", frame="earth"), "v"),
    (Meaning("w"), "w"),
    (Meaning("mslp"), "pres_msl"),
    (Meaning("surface_pressure"), "pres_sfc"),
    (Meaning("orography"), "topography_c"),
    (Meaning("precipitation", accumulation="start"), "tot_prec"),
)


def _wrote(dataset: Dataset) -> bool:
    on_cells = any("ncells" in variable.dims for variable in dataset.variables.values())
    return on_cells or "uuidOfHGrid" in dataset.attrs


PRODUCER = Producer("ICON", _wrote, NAMES)
