"""The figures of the table of extremes: one check by regime, and stress curves."""

from ...core.report import Report, StressCurve
from .. import extremes
from . import wording
from .drawing import BLUE, MUTED, ORANGE
from .plotting import Chart, PlotAxis, Series, plot

MOST_CURVES = 2


def by_regime(report: Report) -> Chart | None:
    """The ratio of the table's first check in each regime, and in quiet weather."""
    entries = [entry for entry in report.extremes if entry.ratio]
    if not entries:
        return None
    first = entries[0]
    scale = "grid_band" if first.grid_band else None
    alike = [
        (entry.regime, own)
        for entry in entries
        if (entry.check, entry.zone) == (first.check, first.zone)
        if (own := entry.grid_band if scale else entry) and own.ratio_interval
    ]
    places = range(len(alike))
    low, high = zip(*(own.ratio_interval or () for _, own in alike), strict=True)
    series = [
        Series("95% interval", low, places, BLUE, "range", high),
        Series("In the regime", [own.ratio for _, own in alike], places, BLUE, "dot"),
        Series("In quiet weather", [first.worst_scale.quiet_ratio], [len(alike)], ORANGE, "dot"),
        Series("Yardstick", [1, 1], [-0.5, len(alike) + 0.5], MUTED, "thin"),
    ]
    names = [wording.words(name) for name in (*dict(alike), "quiet")]
    where = [*["at the grid scale"] * bool(scale), *[f"{first.zone} zone"] * (first.zone != "all")]
    return plot(
        f"{wording.sentence(wording.words(first.check))}, by regime",
        wording.sentence(", ".join([*where, "with each event as one sample"])),
        series,
        PlotAxis(f"times {extremes.YARDSTICKS[first.yardstick]}", is_log=max(high) > 5),
        PlotAxis("", is_reversed=True, ticks=dict(enumerate(names))),
    )


def stress_curve(curve: StressCurve) -> Chart | None:
    """A check's ratio against the intensity of a regime's events."""
    x = [point.intensity for point in curve.points]
    low, high = zip(*(point.ratio_interval for point in curve.points), strict=True)
    ends = [x[0], x[-1]]
    series = [
        Series("95% interval", x, low, BLUE, "area", high),
        Series(wording.sentence(wording.words(curve.regime)), x, [p.ratio for p in curve.points]),
        Series("Quiet weather", ends, [curve.quiet_ratio] * 2, ORANGE, "dashed"),
        Series("Yardstick", ends, [1, 1], MUTED, "thin"),
    ]
    return plot(
        f"Stress curve: {wording.words(curve.regime)}",
        extremes.stress_in_words(curve),
        series,
        PlotAxis(curve.intensity, curve.units),
        PlotAxis(f"times {extremes.YARDSTICKS[curve.yardstick]}", is_log=max(high) > 5),
    )


def curves_to_show(report: Report) -> list[StressCurve]:
    """Those that leave their yardstick, or else the first of each regime."""
    first = {curve.regime: curve for curve in reversed(report.stress_curves)}
    chosen = extremes.departing_curves(report) or list(first.values())
    order = [regime.name for regime in report.regimes]
    return sorted(chosen, key=lambda curve: order.index(curve.regime))[:MOST_CURVES]
