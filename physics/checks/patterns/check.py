"""Patterns that follow the grid: lines, lattices, waves, a pole of many values, a fixed print."""

from collections.abc import Iterator

from ...core.report import Curve
from ...core.settings import Settings
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...grids.index_blocks import index_blocks
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Metric, Summary
from ..shared import tables
from ..shared.levels import each_field, require_any
from ..shared.scores import summary_of
from . import finding, imprint
from .finding import LEAST, Pattern

HIGHEST_LEVEL = 50  # hPa; above it, trains of gravity waves are real
NO_ROWS = (
    "The {} has no rows and columns, so patterns looks there only for a print that stays in place, "
    "and on a reduced grid for a step at 0 and 180 degrees."
)


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    require_any(forecast, LEAST)


def evaluate(snapshot: Snapshot) -> Iterator[Measurement | LevelBarrier]:
    prints = imprint.Prints(snapshot)
    found: list[Pattern] = []
    for name, level in each_field(snapshot, LEAST):
        if level and level < HIGHEST_LEVEL:
            break
        yield LevelBarrier(level)
        found += finding.patterns_in(snapshot, name, level)
        prints.take(name, level)
    yield Measurement("patterns", finding.worth_keeping(found))
    yield from (Measurement("prints", sketch) for sketch in prints.sketches())


def summarise(measured: Measured) -> Summary:
    series, grid = tables.by_name(measured.own), measured.grid
    found = finding.without_weather(
        [
            each._replace(score=each.score._replace(moment=moment))
            for moment, kept in series.get("patterns", ())
            for each in kept.value
        ]
    )
    scores = [each.score for each in found]
    scores += imprint.scores(measured.forecast, grid, series.get("prints", ()))
    summary = summary_of("patterns", measured.forecast, scores)
    summary.curves += _drawn(found)
    with_rows = {block.zone for block in index_blocks(grid) if not block.is_strip}
    for zone in sorted({*grid.zones} - with_rows - {"seam"}):
        if grid.geometry.form == "points":
            summary.assumptions.append(NO_ROWS.format("grid" if zone == "all" else f"{zone} zone"))
    return summary


def _drawn(found: list[Pattern]) -> Iterator[Curve]:
    """The clearest case of each kind in each variable."""
    clearest = {
        (each.score.metric, each.score.variable): each
        for each in sorted(found, key=lambda each: each.score.excess)
        if each.drawing and each.score.excess > 0
    }
    for (metric, variable), (score, drawing, _) in clearest.items():
        if drawing:
            x, y, x_label, y_label = drawing
            labels = {"x_label": x_label, "y_label": y_label, "level_hpa": score.level}
            yield tables.curve("patterns", f"{metric} in {variable}", x, y, **labels)


PATTERNS = Check(
    name="patterns",
    rank=107,
    title="Patterns that follow the grid",
    equation="jumps along rows and columns, and peaks of the two-dimensional spectrum",
    citation="Patch, padding and upsampling artefacts; see Odena et al. (2016), "
    "doi:10.23915/distill.00003",
    inputs=(),
    metrics={
        "main": Metric("The highest spectral peak, over the spectrum around it", "1"),
        "line": Metric("The largest share of one row or column that has a step", "%"),
        "lattice": Metric("That share on evenly spaced lines, less the share between them", "%"),
        "pole": Metric("The spread of the values at a pole", None),
        "imprint": Metric(
            "How often grid-scale detail keeps its sign once the weather has moved", "%"
        ),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
