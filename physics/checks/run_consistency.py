"""Successive runs for one valid time: RMS(this run - the run before) should shrink."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import exp, sqrt

import numpy as np

from ..core.arrays import Field
from ..core.errors import Unavailable
from ..core.limits import Tolerance, at_most
from ..core.metrics import Metric
from ..core.report import Yardstick
from ..forecast.model import Forecast, Moment
from ..snapshot.snapshot import Dataset, Snapshot
from ..snapshot.timeline import Timeline
from .contract import Check, LevelBarrier, Measured, Measurement, Output, Residual, Series, Summary
from .rules import Rule, Symptom
from .shared import tables

PREFERRED = ("geopotential", "mslp", "temperature", "surface_pressure", "u", "t2m", "u10")
LEVEL = 500  # hPa
SAMPLE_AREA = 2000e3**2  # m2, of one weather system, which is taken as one independent sample
FAILING = 1.25  # times the limit that warns
LEAST_EXCESS, SCATTER = 0.1, 0.9  # of the ratio's logarithm: always, and for one sample
DIVERGING = Symptom(
    "instability",
    "Later runs do not converge: the $noun in $variable$at grows $value times with each newer "
    "start, where it should shrink; the limit is $limit.",
)


def _earlier(timeline: Timeline, moment: Moment) -> Moment | None:
    """The same member of the latest run before this one that reaches the same time."""
    runs = [m for m in timeline.valid_at(moment.valid) if m.member == moment.member]
    return max((m for m in runs if m.start < moment.start), key=lambda m: m.start, default=None)


def _source(forecast: Forecast) -> tuple[str, float | None]:
    for variable in PREFERRED:
        if (levels := forecast.variables.get(variable)) is not None:
            return variable, tables.nearest_level(levels, LEVEL) if levels else None
    raise Unavailable(f"needs one of {', '.join(PREFERRED)}")


def require(dataset: Dataset) -> None:
    """It needs two runs to compare."""
    if not any(_earlier(dataset.timeline, moment) for moment in dataset.forecast.moments):
        raise Unavailable("needs several starts that reach the same valid time")
    _source(dataset.forecast)


def _mean_square(snapshot: Snapshot, field: Field) -> float:
    weight = snapshot.grid.area.astype(np.float64) * np.isfinite(field)
    return float((weight * np.nan_to_num(field).astype(np.float64) ** 2).sum() / weight.sum())


def evaluate(snapshot: Snapshot) -> Output:
    """One field's change from the run before, and its error against the truth."""
    variable, level = _source(snapshot.forecast)
    if not snapshot.forecast.has(variable, snapshot.moment, level):
        return
    if level is not None:
        yield LevelBarrier(level)
    field, before = (
        snapshot.field(variable, level),
        _earlier(snapshot.dataset.timeline, snapshot.moment),
    )
    if before and snapshot.forecast.has(variable, before, level):
        jump = field - snapshot.forecast.read(variable, before, level)
        yield Residual((jump,), level, variable=variable)
        yield Measurement(
            "jump", (_mean_square(snapshot, jump), snapshot.moment.start - before.start), level
        )
    if (truth := snapshot.truth(variable, level)) is not None:
        yield Measurement("error", (_mean_square(snapshot, field - truth), None), level)


def _successive(series: Series) -> Iterator[tuple[Moment, float, float]]:
    """The mean squares of one run and of the run before it, where they span like gaps."""
    targets: dict[object, list[tuple[Moment, float, object]]] = defaultdict(list)
    for moment, found in series:
        square, gap = found.value
        targets[moment.valid, moment.member].append((moment, square, gap))
    for runs in targets.values():
        for (_, older, gap), (moment, newer, next_gap) in pairwise(runs):
            if gap == next_gap and np.isfinite(older + newer):
                yield moment, newer, older


def summarise(measured: Measured) -> Summary:
    """Judges whether the changes, and the errors, shrink from run to run."""
    summary, (variable, level) = Summary(), _source(measured.forecast)
    nouns = {"jump": ("convergence", "change from run to run"), "error": ("error_ratio", "error")}
    for name, series in tables.by_name(measured.own).items():
        pairs = list(_successive(series))
        if not (older := sum(pair[2] for pair in pairs)):
            continue
        ratio = sqrt(sum(pair[1] for pair in pairs) / older)
        days = len({moment.valid.date() for moment, *_ in pairs})
        runs = len({moment.start for moment, *_ in pairs})
        samples = max(days, runs) * max(measured.grid.total_area / SAMPLE_AREA, 1)
        limit = exp(LEAST_EXCESS + SCATTER / sqrt(samples))
        metric, noun = nouns[name]
        row = tables.row("run_consistency", metric, ratio, variable=variable)
        summary.rows.append(row)
        source: Yardstick = "truth" if name == "error" else "built_in"
        rule = Rule(DIVERGING, at_most(limit, FAILING * limit), limits_from=source)
        at_level = row.model_copy(update={"level_hpa": level})
        summary.readings.append(tables.reading(at_level, rule, notes={"noun": noun}))
    return summary


RUN_CONSISTENCY = Check(
    name="run_consistency",
    rank=320,
    title="The change from run to run",
    equation="RMS(this run - the run before), at the same valid time",
    citation="The jumpiness of successive forecasts, which shrinks as their errors do",
    inputs=(),
    metrics={
        "main": Metric(
            "The change from the run before",
            None,
            tolerance=Tolerance(warn=2.0, fail=3.0),
            kind="instability",
        ),
        "convergence": Metric("Each change over the one before it; under 1 if runs converge", "1"),
        "error_ratio": Metric(
            "Each run's RMSE against the truth, over that of the run before", "1"
        ),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    across_grids="as_is",
)
