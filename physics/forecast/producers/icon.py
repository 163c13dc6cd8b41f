"""ICON in NetCDF. Its coordinates are often in a grid file of their own."""

from ...formats.labelled import LabelledDataset
from ..quantities import Meaning
from ..vocabulary import table
from . import Producer

LEVEL_HEIGHT = Meaning("geopotential", "m", rank=1, is_fixed=True)
"""Its gravity is constant, so a geometric height is a geopotential height."""
NAMES = table(
    (LEVEL_HEIGHT, "hhl z_ifc"),
    (Meaning("geopotential", "m", is_fixed=True), "z_mc"),
    (Meaning("u", frame="earth"), "u"),
    (Meaning("v", frame="earth"), "v"),
    (Meaning("w"), "w"),
    (Meaning("mslp"), "pres_msl"),
    (Meaning("surface_pressure"), "pres_sfc"),
    (Meaning("orography"), "topography_c"),
    (Meaning("precipitation", accumulation="start"), "tot_prec"),
)


def _wrote(dataset: LabelledDataset) -> bool:
    on_cells = any("ncells" in variable.dims for variable in dataset.variables.values())
    has_heights = {"hhl", "z_ifc"} & set(map(str.lower, dataset.variables))
    is_regridded = bool(has_heights) and "rotated_pole" not in dataset.variables
    return on_cells or is_regridded or "uuidOfHGrid" in dataset.attrs


PRODUCER = Producer("ICON", _wrote, NAMES)
