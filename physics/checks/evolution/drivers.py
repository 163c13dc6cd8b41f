"""The change against what drives it, which gives time its direction.

Weather moves with the wind of the middle troposphere, so dx/dt follows -V . grad(x). The ground
warms as the sun rises.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...core.arrays import Doubles, Field, Indices
from ...core.constants import EARTH_ROTATION
from ...core.limits import at_least
from ...equations.sun import HEATING_LAG, cos_zenith_angle
from ...grids.broad import Plane
from ...snapshot.snapshot import Snapshot
from ..cells import FEWEST_IN_A_CELL
from ..rules import Reading, Rule, Symptom
from ..shared.areas import SYSTEM_AREA
from ..shared.balance import COARSEST_SPACING
from ..shared.levels import Key
from ..shared.point_samples import FieldHistory
from ..shared.tables import nearest_level
from .tides import TIDES, Region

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
FEWEST_FOR_A_DIRECTION = 100  # points
MOVING = 0.25  # of the advection; a pattern that mostly stands has no direction
SLOWEST = at_least(0.03, 0.02)  # of the advection; a storm that stands still in a jet leaves more

BACKWARDS = Symptom(
    "disorder",
    "The weather moves against the wind in $names: the correlation of the change$at with its "
    "advection is $measure. This happens when time runs backwards.",
    priority=1,
)
STANDING = Symptom(
    "repeat",
    "Time stands still for $names$where: $variable$at changes by $value of what the wind "
    "carries past, where weather keeps above $limit.",
)
NIGHT_FOR_DAY = Symptom(
    "inconsistency",
    "The 2 m temperature falls as the sun rises: the correlation of their changes is "
    "$measure. This happens when times or longitudes are out by half a day.",
    priority=3,
    large_scale=True,
)


class Advection:
    """Finds -V . grad(x) at broad scales for a few fields, as they are read."""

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
        """Keeps the slope of a field, if it is carried or steers."""
        if self._steering and (key in self._carried or key in self._steering):
            self._planes[key] = self._snapshot.grid.broad.plane(self._snapshot.sampled(*key))

    def rates(self, places: Indices) -> dict[Key, Field]:
        """The advection per hour of each carried field, by snapshot and place in the sample."""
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
        each, size = self._snapshot.by_moment, self._snapshot.dataset.grid.sample.size
        places = places + size * np.arange(len(self._snapshot.moments), dtype=np.int32)[:, None]
        mean_u, mean_v = _means(each(u)), _means(each(v))
        for (name, level), plane in self._planes.items():
            if (name, level) in self._carried and (name, level) != self._steering[0]:
                rate = -3600 * (u * plane.east + v * plane.north)
                most = 3600 * np.hypot(u, v) * np.hypot(plane.east, plane.north)
                found[ADVECTION + name, level] = broad.at_places(rate, places)
                drift = -3600 * (mean_u * plane.east + mean_v * plane.north)
                found[DRIFT + name, level] = broad.at_places(drift, places)
                if name in ("temperature", "mslp", "geopotential"):
                    found[CROSSING + name, level] = broad.at_places(most, places)
        return found


def is_steady(histories: Mapping[Key, FieldHistory]) -> bool:
    """Whether nothing changes and nothing should, as in an idealised flow."""
    crossings = [
        (histories.get((name.replace(CROSSING, ADVECTION), level)), history)
        for (name, level), history in histories.items()
        if name.startswith(CROSSING)
    ]
    return (
        bool(crossings)
        and not any(np.ptp(history.known, axis=0).any() for history in histories.values())
        and all(
            rate and _rms(rate.known) <= ALONG_CONTOURS * _rms(most.known) + 1e-3
            for rate, most in crossings
        )
    )


def _means(rows: Field) -> Field:
    """A flat field that has, at each point, the mean of its row."""
    means = np.nansum(rows, axis=1) / np.maximum(np.isfinite(rows).sum(axis=1), 1)
    return np.repeat(means.astype(np.float32), rows.shape[1])


def _rms(values: Doubles) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _correlation(change: Doubles, driver: Doubles, least_change: float) -> float:
    known = np.isfinite(change + driver)
    if np.count_nonzero(known) < FEWEST_IN_A_CELL or _rms(change[known]) < least_change:
        return np.nan
    return float(np.mean((change * driver)[known]) / _rms(change[known]) / _rms(driver[known]))


def _least(history: FieldHistory, region: Region, by_area: tuple[float, ...]) -> float:
    """The least correlation. Half a day of one weather system may go either way."""
    sample = region.area * max(history.hours.sum() / 24, 0.25)
    return region._replace(area=sample).by_area(*by_area) * (2 if sample < SYSTEM_AREA else 1)


def _carried(
    history: FieldHistory, rates: Sequence[FieldHistory], region: Region, wind: tuple[str, ...]
) -> Iterator[Reading]:
    (name, _), short = history.key, history.hours <= LONGEST_STEP
    change, least = np.diff(history.values, axis=0)[short], TIDES[name].increment
    carried, drifted = (
        ((rate.values[1:] + rate.values[:-1]) / 2 * history.hours[:, None])[short] for rate in rates
    )
    if not (known := np.isfinite(change + carried)).any():
        return
    pace = _rms(change[known]) / (expected := _rms(carried[known]) + 1e-30)
    if expected > least:
        yield region.score("pace", history.key, pace, Rule(STANDING, SLOWEST))
    if pace < MOVING or change.shape[1] < FEWEST_FOR_A_DIRECTION:
        return
    if name in ("geopotential", "mslp"):  # a tide is much the same over a region
        change -= np.nanmean(change, axis=1, keepdims=True)
    local, whole = (_correlation(change, driver, least / 4) for driver in (carried, drifted))
    # What moves with the area's mean wind is not going backwards, whatever its own eddies do.
    value = max(local, whole) if whole > 0 else local
    least = _least(history, region, UPWIND)
    accused = tuple(dict.fromkeys((name, *wind)))
    rule = Rule(BACKWARDS, at_least(least, least - MARGIN), accuses=accused)
    yield region.score("downwind", history.key, value, rule)


def scores(histories: Mapping[Key, FieldHistory], region: Region) -> Iterator[Reading]:
    """How the change of each field follows its advection, and that of t2m the sun."""
    # With no heights to give the flow, a reversed wind looks like reversed time.
    wind = () if any(name == "geopotential" and level for name, level in histories) else ("u", "v")
    for (name, level), history in histories.items():
        found = (histories.get((kind + name, level)) for kind in (ADVECTION, DRIFT))
        rates = [rate for rate in found if rate and rate.moments == history.moments]
        # One vortex turns its own wind, which is no advection of a pattern.
        if len(rates) == 2 and region.area >= (
            5 * SYSTEM_AREA if name in ("u", "v") else SYSTEM_AREA
        ):
            yield from _carried(history, rates, region, wind)
    if screen := histories.get(("t2m", None)):
        place = region.latitude, region.longitude
        sun = [cos_zenith_angle(*place, moment.valid, HEATING_LAG) for moment in screen.moments]
        if _rms(rise := np.diff(np.array(sun, np.float64), axis=0)) > LEAST_SUNSHINE:
            value = _correlation(np.diff(screen.values, axis=0), rise, TIDES["t2m"].increment)
            # Only a warning, since it may be the labels that are wrong.
            rule = Rule(NIGHT_FOR_DAY, at_least(_least(screen, region, AGAINST_THE_SUN)))
            yield region.score("sunward", screen.key, value, rule)
