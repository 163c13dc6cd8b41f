"""The change against what drives it, which gives time its direction.

Weather moves with the wind of the middle troposphere, so dx/dt follows -V . grad(x). The ground
warms as the sun rises.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...core.arrays import Doubles, Field, Indices
from ...core.constants import EARTH_ROTATION
from ...equations.sun import HEATING_LAG, cos_zenith_angle
from ...grids.broad import Plane
from ...snapshot.snapshot import Snapshot
from ..ranges import SYSTEM
from ..readings import Symptom
from ..shared.balance import COARSEST_SPACING
from ..shared.levels import Key
from ..shared.point_samples import FEWEST_POINTS, FieldHistory
from ..shared.scores import Score
from ..shared.tables import nearest_level
from .tides import TIDES, Setting

STEERING = 600  # hPa
CARRIED = {"temperature": 700, "specific_humidity": 700, "u": 500, "v": 500, "geopotential": 1000}
"""With the level at which each is followed. Sea-level pressure is followed too."""
LEAST_LATITUDE = 20
LONGEST_STEP = 12  # hours; in a longer one, a wave moves by much of its length
ADVECTION, DRIFT, CROSSING = "advection of ", "drift of ", "crossing of "
ALONG_CONTOURS = 0.1  # the sine of the angle at which a steady flow may seem to cross them
UPWIND = -0.35, -0.15, -0.08  # for one weather system, a continent and the globe
AGAINST_THE_SUN = -0.35, -0.2, -0.1
LEAST_SUNSHINE = 0.1  # the RMS change in the cosine of its zenith angle
MARGIN = 0.08
MOVING = 0.25  # of the advection; a pattern that mostly stands has no direction
SLOWEST = 0.03, 0.02  # of the advection; a storm that stands still in a jet leaves more

BACKWARDS = Symptom(
    "disorder",
    "Time runs backwards in $names: the weather moves against the wind. The correlation of the "
    "change in $variable$at with its advection is $measure.",
    telling=1,
)
STANDING = Symptom(
    "repeat",
    "Time stands still for $names$where: the change in $variable$at, over what the wind carries "
    "past, is $measure.",
)
NIGHT_FOR_DAY = Symptom(
    "inconsistency",
    "The 2 m temperature falls as the sun rises, as when times or longitudes are out by half a "
    "day: the correlation of their changes is $measure.",
    telling=3,
    large_scale=True,
)


class Carrying:
    """Takes the broad slopes of a few fields, as a check climbs past them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._planes: dict[Key, Plane] = {}
        # The geostrophic wind, where there is one: a wrong wind must not pass for wrong time.
        source = ("geopotential",) if snapshot.levels("geopotential") else ("u", "v")
        levels = (
            snapshot.levels(*source) if min(snapshot.grid.zone_spacing) < COARSEST_SPACING else []
        )
        self._steering = [(name, nearest_level(levels, STEERING)) for name in source if levels]
        self._carried: list[Key] = [("mslp", None)] + [
            (name, nearest_level(own, level))
            for name, level in CARRIED.items()
            if (own := snapshot.levels(name))
        ]

    def take(self, key: Key) -> None:
        if self._steering and (key in self._carried or key in self._steering):
            self._planes[key] = self._snapshot.grid.broad.plane(self._snapshot.sampled(*key))

    def advection(self, places: Indices) -> dict[Key, Field]:
        """Per hour, at those places of the sample."""
        if not self._steering:
            return {}
        broad, planes = self._snapshot.grid.broad, [self._planes[key] for key in self._steering]
        if len(planes) == 1:
            f = np.float32(2 * EARTH_ROTATION) * np.sin(np.radians(broad.latitude))
            f[np.abs(broad.latitude) < LEAST_LATITUDE] = np.nan
            u, v = -planes[0].north / f, planes[0].east / f
        else:
            u, v = (plane.value for plane in planes)
        found: dict[Key, Field] = {}
        for (name, level), plane in self._planes.items():
            if (name, level) in self._carried and (name, level) != self._steering[0]:
                rate = -3600 * (u * plane.east + v * plane.north)
                most = 3600 * np.hypot(u, v) * np.hypot(plane.east, plane.north)
                found[ADVECTION + name, level] = broad.at_places(rate, places)
                drift = -3600 * (_mean(u) * plane.east + _mean(v) * plane.north)
                found[DRIFT + name, level] = broad.at_places(drift, places)
                if name in ("temperature", "mslp", "geopotential"):
                    found[CROSSING + name, level] = broad.at_places(most, places)
        return found


def is_steady(courses: Mapping[Key, FieldHistory]) -> bool:
    """Nothing changes, and nothing should."""
    crossings = [
        (courses.get((name.replace(CROSSING, ADVECTION), level)), course)
        for (name, level), course in courses.items()
        if name.startswith(CROSSING)
    ]
    return (
        bool(crossings)
        and not any(np.ptp(course.known, axis=0).any() for course in courses.values())
        and all(
            rate and _rms(rate.known) <= ALONG_CONTOURS * _rms(most.known) + 1e-3
            for rate, most in crossings
        )
    )


def _mean(values: Field) -> np.float32:
    return np.float32(np.nansum(values) / max(int(np.isfinite(values).sum()), 1))


def _rms(values: Doubles) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _correlation(change: Doubles, driver: Doubles, least_change: float) -> float:
    known = np.isfinite(change + driver)
    if np.count_nonzero(known) < FEWEST_POINTS or _rms(change[known]) < least_change:
        return np.nan
    return float(np.mean((change * driver)[known]) / _rms(change[known]) / _rms(driver[known]))


def _limits(
    course: FieldHistory, setting: Setting, by_area: tuple[float, ...]
) -> tuple[float, float]:
    """Half a day of one weather system may go either way."""
    days = max(course.hours.sum() / 24, 0.25)
    limit = setting._replace(area=setting.area * days).by_area(*by_area)
    limit *= 2 if setting.area * days < SYSTEM else 1
    return limit, limit - MARGIN


def _carried(
    course: FieldHistory, rates: Sequence[FieldHistory], setting: Setting
) -> Iterator[Score]:
    (name, level), short = course.key, course.hours <= LONGEST_STEP
    change, least = np.diff(course.values, axis=0)[short], TIDES[name].increment
    carried, drifted = (
        ((rate.values[1:] + rate.values[:-1]) / 2 * course.hours[:, None])[short] for rate in rates
    )
    if not (known := np.isfinite(change + carried)).any():
        return
    pace = _rms(change[known]) / (expected := _rms(carried[known]) + 1e-30)
    if expected > least:
        yield Score("pace", name, pace, SLOWEST, STANDING, None, level, setting.zone)
    if pace < MOVING:
        return
    if name in ("geopotential", "mslp"):  # a tide is much the same over a region
        change -= np.nanmean(change, axis=1, keepdims=True)
    local, whole = (_correlation(change, driver, least / 4) for driver in (carried, drifted))
    # What moves with the area's mean wind is not going backwards, whatever its own eddies do.
    value = max(local, whole) if whole > 0 else local
    limits = _limits(course, setting, UPWIND)
    yield Score("downwind", name, value, limits, BACKWARDS, None, level, setting.zone)


def scores(courses: Mapping[Key, FieldHistory], setting: Setting) -> Iterator[Score]:
    for (name, level), course in courses.items():
        found = (courses.get((kind + name, level)) for kind in (ADVECTION, DRIFT))
        rates = [rate for rate in found if rate and rate.moments == course.moments]
        # One vortex turns its own wind, which is no advection of a pattern.
        if len(rates) == 2 and setting.area >= (5 * SYSTEM if name in ("u", "v") else SYSTEM):
            yield from _carried(course, rates, setting)
    if screen := courses.get(("t2m", None)):
        sun = [
            cos_zenith_angle(setting.latitude, setting.longitude, moment.valid, HEATING_LAG)
            for moment in screen.moments
        ]
        if _rms(rise := np.diff(np.array(sun, np.float64), axis=0)) > LEAST_SUNSHINE:
            value = _correlation(np.diff(screen.values, axis=0), rise, TIDES["t2m"].increment)
            # Only a warning, since it may be the labels that are wrong.
            limits = _limits(screen, setting, AGAINST_THE_SUN)[0], -np.inf
            yield Score("sunward", "t2m", value, limits, NIGHT_FOR_DAY, zone=setting.zone)
