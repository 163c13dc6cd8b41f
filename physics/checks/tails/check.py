"""High quantiles, the wet share of the area and drizzle, by regime and lead."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Doubles
from ...core.errors import Unavailable
from ...core.report import Row
from ...core.settings import Settings
from ...core.variables import IMPLIED_REGIMES
from ...forecast.model import Forecast, Moment
from ...grids.grid import Grid
from ...snapshot.snapshot import Dataset
from ...statistics.weather import OTHER_FEATURES, OTHER_WEATHER, weather_share
from ..contract import Check, Measured, Metric, Series, Summary
from ..readings import Allowance, Reading, Symptom
from ..shared import tables
from . import judging
from .judging import RULES, Extent
from .measuring import METRICS, evaluate, quantities

NAME = "tails"
QUANTITIES = {
    "u10": ("wind", "10 m wind", "m/s"),
    "u": ("wind", "wind", "m/s"),
    "t2m": ("air", "2 m temperature", "K"),
    "temperature": ("air", "temperature", "K"),
    "precipitation": ("rain", "rain", "mm/day"),
}
"""By the first variable: its kind, its name in a sentence, and its units."""
SHOWN_THROUGH_TIME = ("main", "low", "wet_share", "drizzle_share")

Key = tuple[tuple[str, ...], float | None, str, str]
"""Variables, level, regime and zone."""


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if not quantities(Dataset(forecast, options)):
        raise Unavailable("needs a wind, a temperature or precipitation")


def _by_cell(series: Series) -> dict[Key, dict[Moment, tuple[Doubles, float | None]]]:
    found: dict[Key, dict[Moment, tuple[Doubles, float | None]]] = defaultdict(dict)
    for moment, measurement in series:
        tails, names = measurement.value, tuple(measurement.name.split())
        for (regime, zone), values in zip(tails.cells, tails.values.astype(float), strict=True):
            found[names, measurement.level, regime, zone][moment] = values, tails.hours
    return found


@dataclass(frozen=True)
class Mean:
    """Of some snapshots, each weighted by the cell's area in it."""

    extent: Extent
    values: dict[str, float]

    @classmethod
    def of(cls, snapshots: list[Doubles]) -> "Mean":
        table = np.array(snapshots)
        values = (table[:, 0] @ table[:, 3:] / table[:, 0].sum()).tolist()
        return cls(Extent(*table[:, :3].mean(axis=0)), dict(zip(METRICS, values, strict=True)))


@dataclass(frozen=True)
class PooledTails:
    key: Key
    when: tables.Address
    own: Mean
    hours: float
    pair: tuple[Mean, Mean] | None
    weather: float

    def row(self, metric: str) -> Row:
        names, _, regime, zone = self.key
        fields: dict[str, Any] = {"variable": names[0], "regime": regime, "zone": zone}
        if self.pair:
            fields |= tables.comparison(*(side.values[metric] for side in self.pair))
        units = TAILS.metrics[metric].units or QUANTITIES[names[0]][2]
        fields |= {"units": units, "points": round(self.own.extent.points)}
        return tables.row(NAME, metric, self.own.values[metric], **fields, **self.when)

    def reading(self, row: Row) -> Reading | None:
        names, level, regime, _ = self.key
        kind, words, _ = QUANTITIES[names[0]]
        rule = RULES.get((kind, row.metric))
        symptom: Symptom | None = rule.symptom if rule else None
        limits = None
        fields: dict[str, Any] = {}
        if row.metric == "wet_share" and regime == "all":
            limits = judging.wet_limits(self.own.extent, self.hours)
        elif row.metric == "ceiling_share" and regime == "all":
            symptom, limits = judging.CEILING, judging.ceiling_limits(self.own.extent)
        if rule and self.pair:
            ours, theirs = self.pair
            values = ours.values[row.metric], theirs.values[row.metric]
            judged = judging.against_reference(
                rule, values, ours.extent, theirs.extent, self.weather
            )
            fields = dict(zip(("pair", "from_reference"), judged, strict=True))
        if rule:
            fields["from_profile"] = Allowance(
                rule.steps, rule.steps, rule.ratios, rule.floor, of_climate=True
            )
        if symptom is None:
            return None
        notes = {"quantity": words + tables.at_level(level)}
        return tables.reading(row, symptom, limits, suspects=names, notes=notes, **fields)


def _times(moments: list[Moment]) -> Iterator[tuple[tables.Address, list[Moment]]]:
    yield {}, moments
    for axis in tables.TIME_AXES:
        groups = defaultdict(list)
        for moment in moments:
            groups[getattr(moment, axis)].append(moment)
        yield from (({axis: at}, group) for at, group in groups.items() if at is not None)


def _pools(measured: Measured) -> Iterator[PooledTails]:
    ours, theirs = _by_cell(measured.compared), _by_cell(measured.reference)
    for key, own in _by_cell(measured.own).items():
        sides = ours.get(key, {}), theirs.get(key, {})
        # Rain is more extreme over a shorter window, so the two windows must be the same.
        common = {m for m in sides[0].keys() & sides[1] if sides[0][m][1] == sides[1][m][1]}
        span = OTHER_WEATHER if key[2] in IMPLIED_REGIMES else OTHER_FEATURES
        for when, moments in _times(list(own)):
            shared, pair = [moment for moment in moments if moment in common], None
            if shared:
                first, second = (Mean.of([side[m][0] for m in shared]) for side in sides)
                pair = first, second
            hours = max(own[moment][1] or 0 for moment in moments)
            weather = weather_share(shared, measured.weather_distance, span)
            yield PooledTails(
                key, when, Mean.of([own[m][0] for m in moments]), hours, pair, weather
            )


def summarise(measured: Measured) -> Summary:
    if not measured.own:
        raise Unavailable("needs at least 30 points with a value, and for rain its period")
    summary = Summary()
    for pool in _pools(measured):
        for metric in SHOWN_THROUGH_TIME if pool.when else METRICS:
            is_air = QUANTITIES[pool.key[0][0]][0] == "air"
            if np.isfinite(pool.own.values[metric]) and (is_air or metric != "low"):
                summary.rows.append(row := pool.row(metric))
                # One time in one regime is a single weather system, and no distribution.
                if not pool.when or pool.key[2] == "all":
                    summary.readings += filter(None, [pool.reading(row)])
    return summary


TAILS = Check(
    name=NAME,
    rank=145,
    title="The tails of wind, rain and temperature",
    equation="area-weighted quantiles of each snapshot, and the shares of the area with rain",
    citation="wxaudit's own definition",
    inputs=(),
    metrics={
        "main": Metric(
            "The value that 1% of the area exceeds; for u10 or u, the speed", None, "mean"
        ),
        "high": Metric("The value that 10% of the area exceeds", None, "mean"),
        "median": Metric("The value that half of the area exceeds", None, "mean"),
        "low": Metric("The temperature that 99% of the area exceeds", None, "mean"),
        "wet_share": Metric("Share of the area with 0.1 mm a day or more", "1", "mean"),
        "drizzle_share": Metric("Share of the area with 0.1 to 2.4 mm a day", "1", "mean"),
        "ceiling_share": Metric(
            "Share of the area that piles up at the greatest value", "1", "mean"
        ),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    across_grids="as_is",
)
