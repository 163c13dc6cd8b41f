"""The common slips of a pipeline. Each is one hypothesis, tried on a few fields.

A slip breaks many relations at once. Naming it spares the variables that it would incriminate.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import nan
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.ma import masked_invalid

from ..checks.cells import FEWEST_IN_A_CELL
from ..checks.rules import EVERYWHERE, Reading, Rule, Symptom
from ..checks.shared.areas import SYSTEM_AREA
from ..checks.shared.balance import inverse_coriolis
from ..checks.shared.tables import nearest_level
from ..core.arrays import Doubles, Field
from ..core.constants import GRAVITY, ZERO_CELSIUS
from ..core.limits import Limits
from ..core.variables import STATIC, UPPER_AIR
from ..equations.winds import geostrophic_wind
from ..grids.elevation import elevation_at
from ..snapshot.health import Defect
from ..snapshot.snapshot import Snapshot
from ..statistics.totals import Address
from .broken import FAILS, WARNS
from .plan import Plan

LEAST_CONTRAST = 0.5  # a correlation that is beyond doubt
LEAST_RELIEF = 150.0  # m, as a standard deviation; flatter terrain fits either way up
FEWEST_FOR_A_MAP = 400
TROUGH = 55, 70  # degrees of latitude; pressure there is always lower in the south
TROUGH_DEPTH = 600.0  # m2/s2 lower, at the least: about 7 hPa
TEMPERATURES = ("temperature", "t2m")
PRESSURE_UNITS = {"geopotential": GRAVITY, "mslp": 100.0}  # a metre and a hPa
HALF_PRECISION_MASK = 2**13 - 1  # the bits of a float32 that float16 and bfloat16 lack
FINEST_PACKING = 2.0**-6  # a packed field may have as few bits, but not steps as fine as this
STANDARD_SCORES = 12.0  # no standardised value is further from zero
CELSIUS = -120.0, 70.0
SAME = 1e-3  # of a field's spread


class Context(NamedTuple):
    """What a hypothesis may look at."""

    snapshot: Snapshot
    """The last one, by when members have diverged."""
    fields: Mapping[str, Field]
    """Those of its variables that vary, near 500 hPa or at the surface, at the grid's sample."""
    defects: Sequence[Defect]


class Slip(NamedTuple):
    """A hypothesis: `find` gives the variables that it spoils, or none if it is false."""

    symptom: Symptom
    find: Callable[[Context], Iterable[str]]
    limits: Limits = FAILS


def _some_fields(snapshot: Snapshot) -> dict[str, Field]:
    fields = {}
    for name in (*UPPER_AIR, "mslp", "t2m", "u10", "v10", "d2m"):
        levels = snapshot.levels(name)
        level = nearest_level(levels, 500) if levels else None
        if snapshot.forecast.has(name, snapshot.moment, level):
            fields[name] = snapshot.grid.sampled(
                snapshot.forecast.read(name, snapshot.moment, level)
            )
    return {name: field for name, field in fields.items() if masked_invalid(field).std() > 0}


def _correlation(a: Field, b: Field) -> float:
    known = np.isfinite(a + b)
    return float(np.corrcoef(a[known], b[known])[0, 1]) if known.sum() >= FEWEST_IN_A_CELL else nan


def _upside_down(context: Context) -> Iterable[str]:
    """The terrain, or else the wind and the climate, fit only if north and south are swapped."""
    snapshot, grid = context.snapshot, context.snapshot.grid
    latitude, longitude = grid.latitude[grid.sample], grid.longitude[grid.sample]
    terrain = snapshot.terrain_height()
    if terrain is not None and masked_invalid(terrain).std() > LEAST_RELIEF:
        mirrored = latitude.min() + latitude.max() - latitude
        as_given, swapped = (
            _correlation(grid.sampled(terrain), elevation_at(north, longitude))
            for north in (latitude, mirrored)
        )
        is_upside_down = swapped > 0.85 and as_given < swapped - 0.25
    else:
        is_upside_down = _is_mirrored(snapshot, latitude)
    return snapshot.forecast.variables if is_upside_down else ()


def _is_mirrored(snapshot: Snapshot, latitude: Doubles) -> bool:
    """One wind component opposes the geostrophic one. Geography tells that from a wrong sign."""
    if latitude.size < FEWEST_FOR_A_MAP or not snapshot.levels("geopotential"):
        return False
    east, north = _fit_to_geostrophic_wind(snapshot)
    if latitude.min() < -TROUGH[0] and latitude.max() > TROUGH[0]:
        lowest = snapshot.levels("geopotential")[0]
        height = masked_invalid(snapshot.sampled("geopotential", lowest))
        in_north, in_south = (
            height[(side * latitude >= TROUGH[0]) & (side * latitude <= TROUGH[1])].mean()
            for side in (1, -1)
        )
        if np.isnan(east):  # with no wind, the trough must be plain, and it is so only low down
            return bool(lowest >= 850 and in_north < in_south - 1.5 * TROUGH_DEPTH)
        is_swapped = in_north < in_south - TROUGH_DEPTH
        return bool(east > LEAST_CONTRAST and north < -LEAST_CONTRAST and is_swapped)
    level = nearest_level(snapshot.levels("geopotential"), 500)
    poleward = np.abs(latitude).astype(np.float32)
    rises = _correlation(snapshot.sampled("geopotential", level), poleward) > LEAST_CONTRAST
    return east < -LEAST_CONTRAST and north > LEAST_CONTRAST and rises and level >= 200


def _fit_to_geostrophic_wind(snapshot: Snapshot) -> Sequence[float]:
    """The correlations of u and of v with it, near 500 hPa; NaN if there is no wind."""
    if not (levels := snapshot.levels("geopotential", "u", "v")):
        return nan, nan
    level = nearest_level(levels, 500)
    slope = snapshot.gradient("geopotential", level)
    return [
        _correlation(snapshot.sampled(name, level), snapshot.grid.sampled(part))
        for name, part in zip(
            "uv", geostrophic_wind(slope, inverse_coriolis(snapshot)), strict=True
        )
    ]


def _standardised(context: Context) -> Iterable[str]:
    """Variables that are never near zero are, in whichever unit they were taken to be."""
    snapshot, fields = context.snapshot, context.fields

    def is_standard(name: str) -> bool:
        values = masked_invalid(fields[name] - ZERO_CELSIUS * (name in TEMPERATURES))
        return bool(abs(values.mean()) < 1 and 0.3 < values.std() < 1.6)

    small = {
        name
        for name, unit in PRESSURE_UNITS.items()
        if name in fields and np.nanmax(np.abs(fields[name])) < STANDARD_SCORES * unit
    }
    if min(snapshot.levels("geopotential"), default=0) > 900:  # heights near 0 are real there
        small.discard("geopotential")
    standard = set(filter(is_standard, fields.keys() - PRESSURE_UNITS.keys()))
    near_zero = {
        name
        for name in fields.keys() & TEMPERATURES
        for origin in (0, ZERO_CELSIUS)
        if np.nanmax(np.abs(fields[name] - origin)) < STANDARD_SCORES
    }
    if small:
        return fields if len(small | standard | near_zero) > 1 else ()
    # Still air at freezing point is possible, but not over a whole weather system.
    is_wide = snapshot.grid.total_area >= SYSTEM_AREA
    return fields if is_wide and len(standard) > 2 and standard & {*TEMPERATURES} else ()


def _celsius(context: Context) -> Iterable[str]:
    """Some fields of temperature are impossible in kelvin, but right in Celsius at every point."""
    wrong = [d for d in context.defects if d.problem == "impossible" and d.variable in TEMPERATURES]
    fields = (context.snapshot.forecast.read(d.variable, d.moment, d.level) for d in wrong[:10])
    fits = all(np.nanmin(f) > CELSIUS[0] and np.nanmax(f) < CELSIUS[1] and f.any() for f in fields)
    return {d.variable for d in wrong} if fits else ()


def _half_precision(context: Context) -> Iterable[str]:
    """Most fields fit a half-precision float, whose steps grow with the value."""
    varied = {name: field[np.isfinite(field)] for name, field in context.fields.items()}
    short = {n for n, f in varied.items() if not (f.view(np.uint32) & HALF_PRECISION_MASK).any()}
    is_float = any((varied[name] % FINEST_PACKING).any() for name in short)
    matters = not short.isdisjoint({"geopotential", "temperature", "mslp"})
    return varied if is_float and matters and 2 * len(short) >= len(varied) else ()


def _repeated_members(context: Context) -> Iterable[str]:
    """Some members, but not all, are the same in every field. All alike is a lack of spread."""
    snapshot, last = context.snapshot, context.snapshot.moment
    members = [
        m
        for m in snapshot.forecast.moments
        if (m.start, m.lead_hours) == (last.start, last.lead_hours)
    ]
    name = next(
        (
            name
            for name in ("geopotential", "u", "temperature", "mslp", "u10", "t2m")
            if snapshot.has(name)
        ),
        None,
    )
    if len(members) < 3 or name is None:
        return ()
    level = next(iter(snapshot.levels(name)), None)
    held = [m for m in members if snapshot.forecast.has(name, m, level)]
    fields = (snapshot.grid.sampled(snapshot.forecast.read(name, m, level)) for m in held)
    varied = [
        xxhash.xxh3_64_digest(f.tobytes()) for f in fields if np.unique(f).size >= FEWEST_IN_A_CELL
    ]
    # One pair may be the control and the deterministic run.
    return (
        snapshot.forecast.variables
        if 1 < len(set(varied)) < len(varied) - (len(varied) > 20)
        else ()
    )


def _dew_point_as_temperature(context: Context) -> Iterable[str]:
    if not context.fields.keys() >= {"t2m", "d2m"}:
        return ()
    screen, dew = context.fields["t2m"], context.fields["d2m"]
    is_same = masked_invalid(np.abs(screen - dew)).max() < SAME * np.nanstd(screen)
    return ("t2m", "d2m") if is_same and screen.size >= 100 else ()


SLIPS = (
    Slip(
        Symptom(
            "slip",
            "The fields look standardised: $names lie within a few units of zero. Multiply them "
            "by the training data's standard deviations, and add its means.",
        ),
        _standardised,
    ),
    Slip(
        Symptom(
            "slip",
            "The latitudes run the wrong way: the fields fit the Earth only upside down, with "
            "north and south swapped. Reverse the latitudes or the rows, but not both.",
        ),
        _upside_down,
    ),
    Slip(
        Symptom(
            "slip",
            "Some of $names is in degrees Celsius, and the rest in kelvin. Write every file in "
            "one unit.",
        ),
        _celsius,
    ),
    Slip(
        Symptom(
            "slip",
            "The 2 m temperature is the same as the dew point at every point: one was written "
            "under the other's name.",
        ),
        _dew_point_as_temperature,
    ),
    Slip(
        Symptom(
            "repeated_members",
            "Some members are copies of others, so the ensemble is smaller than it seems. Check "
            "how seeds and output files are numbered.",
        ),
        _repeated_members,
    ),
    Slip(
        Symptom(
            "half_precision",
            "The values were rounded to half precision (float16 or bfloat16), which keeps only "
            "two or three digits of height, pressure and temperature. Convert to float32 before "
            "undoing the normalisation.",
        ),
        _half_precision,
        WARNS,
    ),
)


def slips(plan: Plan, defects: Sequence[Defect]) -> Iterator[Reading]:
    """A reading for each hypothesis that holds."""
    snapshot = Snapshot(plan.forecast, plan.forecast.forecast.moments[-1])
    context = Context(
        snapshot,
        _some_fields(snapshot),
        [defect for defect in defects if defect.role == "forecast"],
    )
    for slip in SLIPS:
        if variables := tuple(name for name in slip.find(context) if name not in STATIC):
            rule = Rule(slip.symptom, slip.limits, accuses=variables, is_law=True)
            yield Reading(Address("", "slip"), 1.0, rule, cell=EVERYWHERE)
