"""High quantiles, the wet share of the area and drizzle, by regime and lead."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Doubles
from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...core.report import Row
from ...core.variables import IMPLIED_REGIMES
from ...forecast.model import Moment
from ...snapshot.snapshot import Dataset
from ...statistics.weather import OTHER_FEATURES, OTHER_WEATHER, weather_share
from ..contract import Check, Measured, Series, Summary
from ..rules import Reading
from ..shared import tables
from .measuring import METRICS, evaluate, quantities
from .rules import MeanTails, against_reference, rule_for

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


def require(dataset: Dataset) -> None:
    """It needs something that has a tail."""
    if not quantities(dataset):
        raise Unavailable("needs a wind, a temperature or precipitation")


def _by_cell(series: Series) -> dict[Key, dict[Moment, tuple[Doubles, float | None]]]:
    found: dict[Key, dict[Moment, tuple[Doubles, float | None]]] = defaultdict(dict)
    for moment, measurement in series:
        tails, names = measurement.value, tuple(measurement.name.split())
        for (regime, zone), values in zip(tails.cells, tails.values.astype(float), strict=True):
            found[names, measurement.level, regime, zone][moment] = values, tails.hours
    return found


def _mean(snapshots: list[Doubles]) -> MeanTails:
    """Each snapshot is weighted by the cell's area in it."""
    table = np.array(snapshots)
    area, points, spacing = table[:, :3].mean(axis=0)
    values = (table[:, 0] @ table[:, 3:] / table[:, 0].sum()).tolist()
    return MeanTails(area, points, spacing, dict(zip(METRICS, values, strict=True)))


@dataclass(frozen=True)
class PooledTails:
    """The tails of one quantity at one address, with its own and the reference's where shared."""

    key: Key
    when: tables.Axes
    own: MeanTails
    hours: float
    pair: tuple[MeanTails, MeanTails] | None
    weather: float

    def row(self, metric: str) -> Row:
        """The row of one metric."""
        names, _, regime, zone = self.key
        fields: dict[str, Any] = {"variable": names[0], "regime": regime, "zone": zone}
        if self.pair:
            fields |= tables.comparison(*(side.values[metric] for side in self.pair))
        units = TAILS.metrics[metric].units or QUANTITIES[names[0]][2]
        fields |= {"units": units, "points": round(self.own.points)}
        return tables.row(NAME, metric, self.own.values[metric], **fields, **self.when)

    def reading(self, row: Row) -> Reading | None:
        """The row with its rule, if its metric has one."""
        names, level, regime, _ = self.key
        (kind, words, _), pair = QUANTITIES[names[0]], None
        if not (rule := rule_for(kind, row.metric, regime, self.own, self.hours)):
            return None
        if rule.from_reference and self.pair:
            pair, tolerance = against_reference(
                rule.from_reference, row.metric, *self.pair, self.weather
            )
            rule = replace(rule, from_reference=tolerance)
        notes = {"quantity": words + tables.at_level(level)}
        return tables.reading(row, replace(rule, accuses=names), pair=pair, notes=notes)


def _times(moments: list[Moment]) -> Iterator[tuple[tables.Axes, list[Moment]]]:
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
                first, second = (_mean([side[m][0] for m in shared]) for side in sides)
                pair = first, second
            hours = max(own[moment][1] or 0 for moment in moments)
            weather = weather_share(shared, measured.weather_distance, span)
            yield PooledTails(key, when, _mean([own[m][0] for m in moments]), hours, pair, weather)


def summarise(measured: Measured) -> Summary:
    """Pools the tails of all snapshots, and judges those that make a distribution."""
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
