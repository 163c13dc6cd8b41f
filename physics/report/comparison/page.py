"""The comparison as a page that needs no network."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from math import log

from ..page import wording
from ..page.drawing import BLUE, GREEN, MUTED, ORANGE, PINK, RED, SKY, styled
from ..page.focus import MAIN_CHECKS
from ..page.plotting import Chart, PlotAxis, Series, plot
from ..page.summary import render_template
from .model import Comparison, Difference, Pooled

COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
MOST_DIFFERENCES, MOST_CURVES = 40, 6


def _skill_against_consistency(comparison: Comparison) -> Chart | None:
    series = [
        Series(
            f"{model.name} ({model.verdict})", [model.error], [model.inconsistency], colour, "dot"
        )
        for model, colour in zip(comparison.models, cycle(COLOURS))
    ]
    wide = max((model.error or 1 for model in comparison.models), default=1) > 5
    x = PlotAxis("RMSE over the best model's", is_log=wide)
    note = "Lower left is better; 1 is the yardstick itself"
    return plot(
        "Skill against consistency", note, series, x, PlotAxis("mean factor from the yardstick")
    )


def _by_lead(comparison: Comparison) -> Iterator[Chart | None]:
    by_quantity: dict[tuple[str, str | None], dict[str, list[Pooled]]] = defaultdict(dict)
    for model in comparison.models:
        for row in model.results:
            place = row.metric, row.regime, row.zone, row.band, row.level_hpa
            if row.lead_hours is not None and place == ("main", "all", "all", "all", None):
                by_quantity[row.check, row.variable].setdefault(model.name, []).append(row)
    chosen = sorted(
        by_quantity,
        key=lambda key: (key[0] not in MAIN_CHECKS, key[1] not in (None, "geopotential")),
    )
    for check, variable in chosen[:MOST_CURVES]:
        series = []
        for model, colour in zip(comparison.models, cycle(COLOURS)):
            rows = sorted(
                by_quantity[check, variable].get(model.name, ()), key=lambda r: r.lead_hours or 0
            )
            leads, ends = (
                [row.lead_hours for row in rows],
                [row.interval or (None, None) for row in rows],
            )
            low, high = ([end[side] for end in ends] for side in (0, 1))
            series += [Series("", leads, low, colour, "area", high)]
            series += [Series(model.name, leads, [row.value for row in rows], colour)]
        rows = sorted(
            next(iter(by_quantity[check, variable].values())), key=lambda r: r.lead_hours or 0
        )
        if len(rows) > 1:
            leads = [row.lead_hours for row in rows]
            series.append(
                Series("Yardstick", leads, [row.yardstick for row in rows], MUTED, "dashed")
            )
            title = wording.listed(
                wording.check_title(check), variable and wording.variable(variable)
            )
            y = PlotAxis(wording.words(check), rows[0].units, from_zero=True)
            yield plot(title, "By lead time", series, PlotAxis("lead time", "h"), y)


def where(row: Difference) -> str:
    """The regime, zone, band, level and lead of a difference, in words."""
    return wording.listed(
        None if row.regime == "all" else wording.words(row.regime),
        None if row.zone == "all" else f"{row.zone} zone",
        None if row.band == "all" else f"{row.band} band",
        wording.layer(row.level_hpa, row.top_hpa),
        None if row.lead_hours is None else f"+{row.lead_hours:g} h",
    )


def significant_differences(
    comparison: Comparison, most: int = MOST_DIFFERENCES
) -> list[Difference]:
    """The differences beyond chance: each check's headline first, and then the largest."""

    def rank(row: Difference) -> tuple[bool, float]:
        return bool(where(row)), -abs(log(row.ratio or 1))

    return sorted((row for row in comparison.differences if row.closer), key=rank)[:most]


def render_comparison(comparison: Comparison) -> str:
    """The comparison as a self-contained HTML page."""
    with styled():
        charts = list(filter(None, (_skill_against_consistency(comparison), *_by_lead(comparison))))
    shown = {
        "comparison": comparison,
        "charts": charts,
        "rows": significant_differences(comparison),
    }
    return render_template("comparison.html", where=where, **shown)
