"""MPAS-Atmosphere diagnostics and history files."""

from ...formats import limits
from ...formats.labelled import LabelledDataset
from ...formats.views import Combined, Destaggered
from ..notes import Notes
from ..quantities import Meaning
from ..thermodynamics import temperature_at
from ..vocabulary import table
from . import Producer

MISSING = -9999.0
NAMES = table(
    # Its gravity is constant, so a geometric height is a geopotential height.
    (Meaning("geopotential", "m"), "height"),
    (Meaning("geopotential", "m", is_fixed=True), "zgrid"),
    (Meaning("u", frame="earth"), "uzonal ureconstructzonal"),
    (Meaning("v", frame="earth"), "umeridional ureconstructmeridional"),
    (Meaning("u10", frame="earth"), "u10"),
    (Meaning("v10", frame="earth"), "v10"),
    (Meaning("w"), "w"),
    (Meaning("mixing_ratio"), "qv"),
    (Meaning("orography"), "ter"),
    (Meaning("convective_rain", "mm", accumulation="start"), "rainc"),
    (Meaning("large_scale_rain", "mm", accumulation="start"), "rainnc"),
)


def _wrote(dataset: LabelledDataset) -> bool:
    return any("nCells" in variable.dims for variable in dataset.variables.values())


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    held = dataset.variables
    for name, variable in list(held.items()):
        if {"nEdges", "nVertices"} & set(variable.dims):  # its own `u` is normal to the edges
            del held[name]
        elif name in ("latCell", "lonCell"):
            if (
                not variable.text("units")
                and abs(variable.values(limits.POINTS)).max(initial=0) < 6.3
            ):
                dataset.relabel(name, units="radians")
                notes.assume("The coordinates have no units; MPAS writes radians.")
        elif "nVertLevelsP1" in variable.dims:
            array = Destaggered(variable.array, variable.dims.index("nVertLevelsP1"))
            dims = tuple(dim.removesuffix("P1") for dim in variable.dims)
            dataset.add(name, dims, array, **variable.attrs)
        elif name.endswith("hPa") and "missing_value" not in variable.attrs:
            dataset.relabel(name, missing_value=MISSING)
    if {"theta", "pressure"} <= set(held):
        theta = held.pop("theta")
        temperature = Combined(temperature_at, theta, held["pressure"])
        dataset.add("temperature", theta.dims, temperature, units="K")


PRODUCER = Producer("MPAS", _wrote, NAMES, _adapt)
