"""Bris, MET Norway's stretched-grid model, as bris-inference and bris-adapt write it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...formats.grib_decoding import GribGrid
from ...formats.labelled import LabelledDataset, Variable
from ..notes import Notes
from ..quantities import WINDS, Meaning
from ..vocabulary import table
from . import Producer

TURNED_LEVELS = frozenset({50, 100, 150, 200, 250, 300, 400, 500, 700, 850, 925, 1000})
"""Where Bris turns winds to the grid, it turns only these levels and the 10 m wind."""

# Tangent latitude and central meridian of its named Lambert grids, with their middle latitude.
NAMED_GRIDS = ((63.3, 15.0, 62.0), (77.5, -25.0, 75.0))
NAMES = table(
    (
        Meaning(
            "omega",
            "Pa/s",
            label_is_false=True,
            note="Bris labels 'vertical_velocity_pl' m/s but writes omega; read as Pa/s.",
        ),
        "vertical_velocity_pl",
    ),
    (Meaning("orography", "m2/s2", rank=-1), "surface_geopotential_0m"),
    (Meaning("precipitation", accumulation="step"), "precipitation_amount"),
)


def _wrote(dataset: LabelledDataset) -> bool:
    variables = dataset.variables
    referenced = any(v.text("grid_mapping") == "projection" for v in variables.values())
    has_its_names = any(
        name.endswith(("_pl", "_2m", "_10m")) and name.startswith(("air_", "x_", "geo", "vert"))
        for name in variables
    )
    is_adapted = "spatial_ref" in variables and "pl" in variables
    is_marked = "Convensions" in dataset.attrs or "vertical_velocity_pl" in variables
    return is_marked or (has_its_names and (referenced or is_adapted))


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    """An interpolated file does not name the grid whose axes its winds may follow."""
    projection, latitude = dataset.variables.get("projection"), dataset.variables.get("latitude")
    longitude = dataset.variables.get("longitude")
    if not (projection and latitude and longitude) or latitude.dims != ("latitude",):
        return
    notes.assume("Bris interpolates by nearest neighbour, so gradients on this grid are stepped.")
    north, east = latitude.values(), longitude.values()
    for parallel, meridian, middle in NAMED_GRIDS:
        if np.ptp(north) < 40 and abs(north.mean() - middle) < 7 and abs(east.mean() - 15) < 45:
            dataset.relabel("projection", **_lambert(parallel, meridian))


def _lambert(parallel: float, meridian: float) -> dict[str, Any]:
    return {
        "grid_mapping_name": "lambert_conformal_conic",
        "standard_parallel": [parallel, parallel],
        "longitude_of_central_meridian": meridian,
    }


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    """Its winds are named x and y in either frame. With no projection they are never turned."""
    if meaning.quantity not in WINDS:
        return meaning
    projection = dataset.variables.get("projection")
    is_unset = projection is not None and not projection.text("grid_mapping_name")
    likely = "earth" if is_unset or "spatial_ref" in dataset.variables else "grid"
    return replace(meaning, frame=None, likely_frame=likely)


def wrote_grib(grid: GribGrid) -> bool:
    """Whether Bris wrote a GRIB grid: it has the parallels of MEPS, but another Earth radius."""
    return grid.projection.get("standard_parallel") == [63.3, 63.3] and grid.radius == 6371229


def amend_grib(name: str, meaning: Meaning) -> Meaning:
    """Corrects Bris's GRIB: its winds are flagged as grid-relative but are not; rain is in m."""
    if name == "twatp":
        note = "Bris writes GRIB precipitation in metres, whatever the table says."
        return replace(meaning, units="m", note=note)
    return replace(meaning, frame=None, likely_frame="earth")


PRODUCER = Producer("Bris", _wrote, NAMES, _adapt, _amend)
