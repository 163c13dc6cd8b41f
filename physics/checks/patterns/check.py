"""Patterns that follow the grid: lines, lattices, waves, a pole of many values, a fixed print."""

from collections.abc import Iterator

from ...core.metrics import Metric
from ...core.report import Curve
from ...forecast.model import Moment
from ...grids.index_blocks import index_blocks
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from ..shared import tables
from ..shared.levels import each_field
from ..shared.scores import contenders, summary_of
from . import imprint, search
from .pattern import Pattern, without_weather, worth_keeping
from .search import LEAST

HIGHEST_LEVEL = 50  # hPa; above it, trains of gravity waves are real
NO_ROWS = (
    "The {} has no rows and columns, so patterns looks there only for a print that stays in place, "
    "and on a reduced grid for a step at 0 and 180 degrees."
)


def evaluate(snapshot: Snapshot) -> Output:
    """Looks for patterns in each field, and keeps a sample of its grid-scale detail."""
    detail = imprint.DetailSampler(snapshot)
    found: dict[Moment, list[Pattern]] = {moment: [] for moment in snapshot.moments}
    for name, level in each_field(snapshot, LEAST):
        if level and level < HIGHEST_LEVEL:
            break
        yield LevelBarrier(level)
        for pattern in search.patterns_in(snapshot, name, level):
            found[pattern.moment].append(pattern)
        detail.take(name, level)
    for position, own in enumerate(found.values()):
        yield Measurement("patterns", worth_keeping(own), position=position)
    yield from detail.samples()


def summarise(measured: Measured) -> Summary:
    """Judges the patterns of all snapshots together, since an artefact recurs."""
    series, grid = tables.by_name(measured.own), measured.grid
    found = without_weather([p for _, kept in series.get("patterns", ()) for p in kept.value])
    imprints = imprint.scores(measured.forecast, grid, series.get("detail", ()))
    chosen = contenders(((p.address, p.zone) for p in found), [p.excess for p in found])
    summary = summary_of(measured.forecast, [*(found[at].reading() for at in chosen), *imprints])
    summary.curves += _drawn(found)
    with_rows = {block.zone for block in index_blocks(grid) if not block.is_strip}
    for zone in sorted({*grid.zones} - with_rows - {"seam"}):
        if grid.geometry.form == "points":
            summary.assumptions.append(NO_ROWS.format("grid" if zone == "all" else f"{zone} zone"))
    return summary


def _drawn(found: list[Pattern]) -> Iterator[Curve]:
    """The clearest case of each kind in each variable."""
    clearest = {
        (each.metric, each.variable): (each.level, each.drawing)
        for each in sorted(found, key=lambda each: each.excess)
        if each.drawing and each.excess > 0
    }
    for (metric, variable), (level, (x, y, x_label, y_label)) in clearest.items():
        labels = {"x_label": x_label, "y_label": y_label, "level_hpa": level}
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
    stacks=imprint.lasts_long,
    any_input=LEAST,
    summarise=summarise,
    has_usual_size=False,
)
