"""WRF history files: staggered, on eta levels, and perhaps on a nest that moves."""

from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Field
from ...core.constants import DRY_AIR_GAS_CONSTANT
from ...core.errors import InputError
from ...formats import limits
from ...formats.labelled import Array, LabelledDataset, Variable, numbers
from ...formats.views import Combined, Destaggered, midway, picked, total
from .. import times
from ..meshes import NEAR_DEGREES
from ..notes import Notes
from ..quantities import Meaning
from ..thermodynamics import temperature_at
from . import Producer

BASE_THETA = 300.0  # K
RADIUS = 6_370_000.0  # m
TYPICAL_TEMPERATURE = 265.0  # K, in a correction of a few metres
NAMES = {
    "pressure": Meaning("pressure"),
    "geopotential": Meaning("geopotential"),
    "temperature": Meaning("temperature"),
    "u": Meaning("u", frame="grid"),
    "v": Meaning("v", frame="grid"),
    "w": Meaning("w"),
    "qvapor": Meaning("mixing_ratio"),
    "qcloud": Meaning("cloud_water"),
    "qice": Meaning("cloud_ice"),
    "psfc": Meaning("surface_pressure"),
    "t2": Meaning("t2m"),
    "u10": Meaning("u10", frame="grid"),
    "v10": Meaning("v10", frame="grid"),
    "hgt": Meaning("orography"),
    "landmask": Meaning("land_fraction"),
    "rain": Meaning("precipitation", accumulation="start"),
}
_PROJECTIONS = {1: "lambert_conformal_conic", 2: "polar_stereographic"}


def _wrote(dataset: LabelledDataset) -> bool:
    return "MAP_PROJ" in dataset.attrs and any(
        "south_north" in variable.dims for variable in dataset.variables.values()
    )


def _temperature(perturbation: Field, pressure: Field, base_pressure: Field) -> Field:
    return temperature_at(perturbation + BASE_THETA, pressure + base_pressure)


def _mass_level_height(lower: Field, upper: Field) -> Field:
    """A mass level is midway in pressure, and so a little below midway in height."""
    sag = (upper - lower) ** 2 / (8 * DRY_AIR_GAS_CONSTANT * TYPICAL_TEMPERATURE)
    return np.asarray(midway(lower, upper) - sag)


def _rain(bucket: float, counters: int, *terms: Field) -> Field:
    """Total rain in mm. The first `counters` terms count how often a bucket was emptied."""
    return total(*(bucket * term for term in terms[:counters]), *terms[counters:])


def _adapt(source: LabelledDataset, notes: Notes) -> list[LabelledDataset]:
    held = source.variables
    dataset = LabelledDataset(source.name, {}, source.attrs, source.format)

    def add(name: str, like: Variable, array: Array, units: str, between: Any = midway) -> None:
        for axis, dim in enumerate(like.dims):
            array = Destaggered(array, axis, between) if dim.endswith("_stag") else array
        dataset.add(name, tuple(dim.removesuffix("_stag") for dim in like.dims), array, units=units)

    for name, variable in held.items():
        if name.lower() in NAMES:
            add(name, variable, Combined(total, variable), variable.text("units"))
    for name, formula, inputs, units in (
        ("pressure", total, ("P", "PB"), "Pa"),
        ("geopotential", total, ("PH", "PHB"), "m2/s2"),
        ("temperature", _temperature, ("T", "P", "PB"), "K"),
    ):
        if set(inputs) <= set(held):
            array = Combined(formula, *(held[part] for part in inputs))
            add(name, held[inputs[0]], array, units, _mass_level_height)
    if "RAINNC" in held:
        bucket = max([0.0, *numbers(source.attrs.get("BUCKET_MM"))])
        counters = [held[name] for name in ("I_RAINC", "I_RAINNC") if name in held]
        parts = [held[name] for name in ("RAINC", "RAINSH", "RAINNC") if name in held]
        add(
            "rain",
            parts[0],
            Combined(partial(_rain, bucket, len(counters)), *counters, *parts),
            "mm",
        )
    _add_labels(dataset, source)
    return _by_position(dataset)


def _add_labels(dataset: LabelledDataset, source: LabelledDataset) -> None:
    held, attrs = source.variables, source.attrs
    for name in {"XLAT", "XLONG", "Times" if "Times" in held else "XTIME"} & set(held):
        dataset.variables[name] = held[name]
    if start := attrs.get("SIMULATION_START_DATE") or attrs.get("START_DATE"):
        seconds = times.parse_date(str(start))
        dataset.add("forecast_reference_time", (), seconds, units="seconds since 1970-01-01")
    parallels = numbers(attrs.get("TRUELAT1")) + numbers(attrs.get("TRUELAT2"))
    dataset.add(
        "projection",
        (),
        0,
        grid_mapping_name=_PROJECTIONS.get(int(numbers(attrs["MAP_PROJ"])[0]), "other"),
        standard_parallel=[parallel for parallel in parallels if abs(parallel) <= 90],
        latitude_of_projection_origin=parallels[:1],
        longitude_of_central_meridian=attrs.get("STAND_LON"),
        straight_vertical_longitude_from_pole=attrs.get("STAND_LON"),
        earth_radius=RADIUS,
    )


def _by_position(dataset: LabelledDataset) -> list[LabelledDataset]:
    """One dataset for each time if the nest moves; otherwise one, with fixed coordinates."""
    coordinates = [dataset.variables.get(name) for name in ("XLAT", "XLONG")]
    timed = [variable for variable in coordinates if variable and "Time" in variable.dims]
    if not timed:
        return [dataset]
    count = timed[0].sizes["Time"]
    if count == 0:
        raise InputError(f"{dataset.name}: holds no time. The run wrote nothing to it.")
    limits.check(dataset.name, "times", count, limits.VARIABLES)
    limits.check(dataset.name, "points in a field", timed[0].size // count, limits.POINTS)
    whole = (None,) * (len(timed[0].dims) - 1)
    edges = np.array([[v.array.read((n, 0, *whole[1:])) for v in timed] for n in range(count)])
    if np.ptp(edges, axis=0).max() < NEAR_DEGREES / 10:  # a nest may also move away and back
        for variable in timed:
            dataset.add(variable.name, *picked(variable, "Time", 0), **variable.attrs)
        return [dataset]
    positions = [LabelledDataset(dataset.name, {}, dataset.attrs, moves=True) for _ in range(count)]
    for number, position in enumerate(positions):
        for name, variable in dataset.variables.items():
            position.add(name, *picked(variable, "Time", number), **variable.attrs)
    return positions


PRODUCER = Producer("WRF", _wrote, NAMES, _adapt)
