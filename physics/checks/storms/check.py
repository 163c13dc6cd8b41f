"""The structure of each cyclone along its track."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isfinite, log
from statistics import fmean
from typing import Any

from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...core.report import Row
from ...core.words import place_name
from ...features.storms.criteria import tracked_field
from ...features.storms.structure import TILT_LEVEL, Examiner
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from ..rules import Pair, Reading, Rule
from ..shared import tables
from . import alone
from .compared import TOLERANCES, against_reference, comparable
from .measures import MEASURES, StormState, paired, storm_states

NAME = "storm_structure"
MOST_STORMS = 10  # at one time, the deepest
LEAST_DEPTH = 4.0  # hPa; a shallower low is examined only under a warm core
ACCUSED = {
    **dict.fromkeys(("main", "wind_pressure"), ("wind", "mass")),
    **dict.fromkeys(("peak_wind", "max_wind_radius", "gale_radius"), ("wind",)),
    **dict.fromkeys(("depth", "deepening"), ("mass",)),
    "depth_ratio": ("mslp", "geopotential"),
    "warm_core": ("temperature",),
    "tilt": ("geopotential",),
}
"""By metric. `wind` and `mass` stand for the variables that the storm was measured in."""
COARSEST = 400e3  # m; beyond it a storm is a few points


def require(dataset: Dataset) -> None:
    """It needs a field to find cyclones in, on a grid that shows their shape."""
    tracked_field(dataset.forecast)
    if min(dataset.grid.zone_spacing) > COARSEST:
        raise Unavailable(f"needs a spacing under {COARSEST / 1e3:g} km, to see a storm's shape")


def evaluate(snapshot: Snapshot) -> Output:
    """The structure of the ten deepest storms."""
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
    among: Iterable[StormState], key: Callable[[StormState], Hashable]
) -> list[list[StormState]]:
    groups = defaultdict(list)
    for state in among:
        groups[key(state)].append(state)
    return list(groups.values())


def _lives(among: Iterable[StormState]) -> list[list[StormState]]:
    """The states, grouped by storm."""
    return _grouped(among, lambda state: state.storm.track)


def _rows(
    metric: str, own: Sequence[StormState], matched: Sequence[StormState], regime: str
) -> Iterator[Row]:
    def pools(values: Iterable[tuple[StormState, Any]]) -> dict[Hashable, list[Any]]:
        series = [(state.moment, Measurement(metric, value)) for state, value in values]
        return {
            tuple(address.items()): [found.value for _, found in group]
            for address, group in tables.pools(series, tables.TIME_AXES)
        }

    pairs = pools((state, pair) for state in matched if (pair := paired(metric, state)))
    known = ((state, value) for state in own if isfinite(value := MEASURES[metric](state)))
    for address, values in pools(known).items():
        fields: dict[str, Any] = dict(address)  # type: ignore[call-overload]
        if both := pairs.get(address):
            fields |= tables.comparison(*map(fmean, zip(*both, strict=True)))
        if values:
            yield tables.row(
                NAME, metric, fmean(values), regime=regime, points=len(values), **fields
            )


def _reading(
    measured: Measured,
    metric: str,
    among: Sequence[StormState],
    rule: Rule,
    value: float | None = None,
    pair: Pair | None = None,
) -> Reading:
    """Of one storm or the mean of several, with words that name the deepest."""
    deepest = max(among, key=lambda state: state.storm.centre.depth)
    centre, level = deepest.storm.centre, deepest.storm.wind_level
    pressure = f" of {centre.pressure_hpa:.0f} hPa" if centre.pressure_hpa else ""
    when = f"{deepest.moment.valid:%Y-%m-%d %H} UTC"
    storm = f"the low{pressure} at {place_name(centre.lat, centre.lon)} on {when}"
    if (count := len(_lives(among))) > 1:
        storm = f"the mean of {count} storms, such as {storm},"
    mass = "geopotential" if metric == "main" and level else tracked_field(measured.forecast)[0]
    meaning = {"wind": ("u", "v") if level else ("u10", "v10"), "mass": (mass,)}
    roles = (_moved_more(among),) if metric == "main" and pair else ACCUSED[metric]
    rule = replace(rule, accuses=tuple(n for role in roles for n in meaning.get(role, (role,))))
    if metric == "main":
        rule = replace(rule, relates=(*meaning["wind"], mass))
    members = {state.moment.member for state in among}
    row = tables.row(NAME, metric, value, regime=_regime(measured))
    row.member = members.pop() if len(members) == 1 else None
    notes = {"storm": storm, "wind": f"{level:g} hPa wind" if level else "10 m wind"}
    track = deepest.storm.track if count == 1 else None
    return tables.reading(row, rule, pair=pair, notes=notes, track=track)


def _regime(measured: Measured) -> str:
    return "cyclone" if measured.options.wants("cyclone") else "all"


def _moved_more(among: Sequence[StormState]) -> str:
    """Of the wind and the pressure field, the one that has left the reference's."""
    matches = [state.match for state in among if state.match]
    wind, mass = (
        [max(sum(getattr(state.storm, name) for state in side), 1e-3) for side in (among, matches)]
        for name in ("rotation", "gradient_wind")
    )
    return "wind" if abs(log(wind[0] / wind[1])) >= abs(log(mass[0] / mass[1])) else "mass"


def summarise(measured: Measured) -> Summary:
    """Judges each storm by itself, and against the same storm in the reference."""
    if not measured.own:
        raise Unavailable(f"no cyclone deeper than {LEAST_DEPTH:g} hPa was found")
    own, matched = storm_states(measured)
    summary, read = Summary(), partial(_reading, measured)
    for metric in MEASURES:
        summary.rows += _rows(metric, own, matched, _regime(measured))
    for metric in TOLERANCES:
        usable = [state for state in matched if comparable(metric, state)]
        runs = _grouped(usable, lambda state: state.moment.member)
        for among in (*(run for run in runs if len(_lives(run)) > 1), *_lives(usable)):
            pair, rule = against_reference(metric, among, measured.weather_distance)
            summary.readings.append(read(metric, among, rule, pair=pair))
    with_match = {state.storm.track for state in matched if comparable("main", state)}
    for life in _lives(own):
        for metric, value, rule in alone.physical_limits(life):
            summary.readings.append(read(metric, life, rule, value))
        balanced = list(filter(alone.is_balanced, life))
        if balanced and life[0].storm.track not in with_match:
            rule = Rule(alone.BALANCE, alone.balance_limits(balanced))
            value = fmean(map(MEASURES["main"], balanced))
            summary.readings.append(read("main", balanced, rule, value))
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
