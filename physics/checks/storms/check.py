"""The structure of each cyclone along its track."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite, log
from statistics import fmean
from typing import Any

from ...core.errors import Unavailable
from ...core.report import Row
from ...core.settings import Settings
from ...core.words import place_name
from ...features.storms.criteria import tracked_field
from ...features.storms.structure import TILT_LEVEL, Examiner
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Metric, Summary
from ..readings import Limits, Reading, Symptom
from ..shared import tables
from . import alone
from .compared import RULES, against_twins, comparable
from .measures import MEASURES, Sighting, paired, sightings

NAME = "storm_structure"
MOST_STORMS = 10  # at one time, the deepest
LEAST_DEPTH = 4.0  # hPa; a shallower low is examined only under a warm core
BLAMED = {"wind_pressure": "both", "warm_core": "air", "depth_ratio": "column"}
COARSEST = 400e3  # m; beyond it a storm is a few points


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    tracked_field(forecast)
    if min(grid.zone_spacing) > COARSEST:
        raise Unavailable(f"needs a spacing under {COARSEST / 1e3:g} km, to see a storm's shape")


def evaluate(snapshot: Snapshot) -> Iterator[Measurement | LevelBarrier]:
    now = {track.number: track.centres[snapshot.moment] for track in snapshot.tracks}
    tracks = [
        track
        for track in snapshot.tracks
        if now[track.number].depth >= LEAST_DEPTH or now[track.number].warm_core
        if snapshot.common is None or snapshot.common[now[track.number].point]
    ]
    if not tracks:
        return
    yield LevelBarrier(TILT_LEVEL)
    # Hurricanes are shallow on a coarse grid, but they are what is asked about first.
    tracks.sort(key=lambda t: -now[t.number].depth * (1 + now[t.number].warm_core))
    structures = map(Examiner(snapshot).structure, tracks[:MOST_STORMS])
    yield from (Measurement("storm", structure) for structure in structures if structure)


def _grouped(
    among: Iterable[Sighting], key: Callable[[Sighting], Hashable]
) -> list[list[Sighting]]:
    groups = defaultdict(list)
    for seen in among:
        groups[key(seen)].append(seen)
    return list(groups.values())


def _lives(among: Iterable[Sighting]) -> list[list[Sighting]]:
    return _grouped(among, lambda seen: seen.storm.track)


def _rows(
    metric: str, own: Sequence[Sighting], matched: Sequence[Sighting], regime: str
) -> Iterator[Row]:
    def pools(values: Iterable[tuple[Sighting, Any]]) -> dict[Hashable, list[Any]]:
        series = [(seen.moment, Measurement(metric, value)) for seen, value in values]
        return {
            tuple(address.items()): [found.value for _, found in group]
            for address, group in tables.pools(series, tables.TIME_AXES)
        }

    pairs = pools((seen, pair) for seen in matched if (pair := paired(metric, seen)))
    known = ((seen, value) for seen in own if isfinite(value := MEASURES[metric](seen)))
    for address, values in pools(known).items():
        fields: dict[str, Any] = dict(address)  # type: ignore[call-overload]
        if both := pairs.get(address):
            fields |= tables.comparison(*map(fmean, zip(*both, strict=True)))
        if values:
            yield tables.row(
                NAME, metric, fmean(values), regime=regime, points=len(values), **fields
            )


@dataclass(frozen=True)
class Reader:
    measured: Measured
    regime: str

    def _reading(
        self, metric: str, among: Sequence[Sighting], symptom: Symptom, blame: str, **fields: Any
    ) -> Reading:
        deepest = max(among, key=lambda seen: seen.storm.centre.depth)
        centre, level = deepest.storm.centre, deepest.storm.wind_level
        pressure = f" of {centre.pressure_hpa:.0f} hPa" if centre.pressure_hpa else ""
        when = f"{deepest.moment.valid:%Y-%m-%d %H} UTC"
        storm = f"the low{pressure} at {place_name(centre.lat, centre.lon)} on {when}"
        if (count := len(_lives(among))) > 1:
            storm = f"the mean of {count} storms, such as {storm},"
        wind = ("u", "v") if level else ("u10", "v10")
        mass = (tracked_field(self.measured.forecast)[0],)
        mass = ("geopotential",) if metric == "main" and level else mass
        blamed = {"wind": wind, "mass": mass, "both": wind + mass}
        blamed |= {"air": ("temperature",), "height": ("geopotential",)}
        blamed["column"] = ("mslp", "geopotential")
        members = {seen.moment.member for seen in among}
        row = tables.row(NAME, metric, fields.pop("value", None), regime=self.regime)
        row.member = members.pop() if len(members) == 1 else None
        notes = {"storm": storm, "wind": f"{level:g} hPa wind" if level else "10 m wind"}
        high, low = (
            replace(symptom, words=symptom.words.replace("$way", way)) for way in ("strong", "weak")
        )
        limits: Limits | None = fields.pop("limits", None)
        return tables.reading(
            row, high, limits, low=low, suspects=blamed[blame], notes=notes, **fields
        )

    def by_itself(self, life: Sequence[Sighting], *, has_twin: bool) -> Iterator[Reading]:
        for metric, value, symptom, limits in alone.impossibilities(life):
            blame = BLAMED.get(metric, "mass")
            yield self._reading(metric, life, symptom, blame, value=value, limits=limits)
        balanced = list(filter(alone.is_balanced, life))
        if balanced and not has_twin:
            value, limits = fmean(map(MEASURES["main"], balanced)), alone.balance_limits(balanced)
            yield self._reading("main", balanced, alone.BALANCE, "both", value=value, limits=limits)

    def with_twins(self, metric: str, among: Sequence[Sighting]) -> Reading:
        pair, allowance = against_twins(metric, among, self.measured.weather_distance)
        symptom, blame = RULES[metric].symptom, RULES[metric].suspects
        if metric == "main":
            symptom, blame = alone.BALANCE, _moved_more(among)
        return self._reading(metric, among, symptom, blame, pair=pair, from_reference=allowance)


def _moved_more(among: Sequence[Sighting]) -> str:
    """Of the wind and the pressure field, the one that has left the reference's."""
    twins = [seen.twin for seen in among if seen.twin]
    wind, mass = (
        [max(sum(getattr(seen.storm, name) for seen in side), 1e-3) for side in (among, twins)]
        for name in ("rotation", "gradient_wind")
    )
    return "wind" if abs(log(wind[0] / wind[1])) >= abs(log(mass[0] / mass[1])) else "mass"


def summarise(measured: Measured) -> Summary:
    if not measured.own:
        raise Unavailable(f"no cyclone deeper than {LEAST_DEPTH:g} hPa was found")
    own, matched = sightings(measured)
    reader = Reader(measured, "cyclone" if measured.options.wants("cyclone") else "all")
    summary = Summary()
    for metric in MEASURES:
        summary.rows += _rows(metric, own, matched, reader.regime)
    for metric in RULES:
        usable = [seen for seen in matched if comparable(metric, seen)]
        runs = _grouped(usable, lambda seen: seen.moment.member)
        habits = [run for run in runs if len(_lives(run)) > 1]
        summary.readings += [reader.with_twins(metric, one) for one in (*habits, *_lives(usable))]
    twinned = {seen.storm.track for seen in matched if comparable("main", seen)}
    for life in _lives(own):
        summary.readings += reader.by_itself(life, has_twin=life[0].storm.track in twinned)
    if level := own[0].storm.wind_level:
        summary.assumptions.append(f"With no 10 m wind, a storm's wind is that at {level:g} hPa.")
    return summary


STORM_STRUCTURE = Check(
    name=NAME,
    rank=35,
    title="The structure of storms",
    equation="around each centre: mean cyclonic 10 m wind / (sqrt(f^2 r^2 / 4 + r dp/dr / rho) "
    "- |f| r / 2); peak wind / (3.447 deficit^0.644)",
    citation="Atkinson and Holliday (1977), Mon. Wea. Rev. 105, 421",
    inputs=(),
    metrics={
        "main": Metric("Cyclonic wind near the ground over the gradient wind", "1", "mean"),
        "peak_wind": Metric("The strongest wind near the ground", "m/s", "mean"),
        "depth": Metric("Central pressure below that of the surroundings", "hPa", "mean"),
        "depth_ratio": Metric("Its depth over that of the lowest level's height", "1", "mean"),
        "wind_pressure": Metric(
            "Peak wind over Atkinson and Holliday's for the depth", "1", "mean"
        ),
        "max_wind_radius": Metric("Radius of the ring with the strongest mean wind", "km", "mean"),
        "gale_radius": Metric("Radius of a circle with the area of the gales", "km", "mean"),
        "warm_core": Metric("Temperature near 400 hPa: core minus surroundings", "K", "mean"),
        "tilt": Metric("From the centre to the low near 500 hPa", "km", "mean"),
        "deepening": Metric("Fall of the central pressure over up to 24 h", "hPa", "mean"),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    across_grids="as_is",
    uses_storms=True,
)
