"""The table of extremes in short, and in words, for the terminal, the page and the summary."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.report import Extreme, Interval, Report, StressCurve
from ..core.words import listed, number

YARDSTICKS = {"reference": "the reference", "profile": "the profile", "built_in": "sound models"}


class Line(NamedTuple):
    """One entry of the table, as text."""

    regime: str
    check: str
    ratio: str
    excess: str
    events: str
    status: str


HEADINGS = Line("Regime", "Check", "Ratio (95%)", "Over quiet", "Events", "Status")


def one_for_each_regime(table: Sequence[Extreme]) -> list[Extreme]:
    """Each regime's first entry, which is its worst."""
    first: dict[str, Extreme] = {}
    for entry in table:
        first.setdefault(entry.regime, entry)
    return list(first.values())


def _with_interval(value: float | None, interval: Interval | None) -> str:
    if value is None or interval is None:
        return "" if value is None else number(value)
    digits = 3 if interval[1] < 1.5 * interval[0] else 2
    low, middle, high = (_digits(each, digits) for each in (interval[0], value, interval[1]))
    return f"{middle} ({low}-{high})"


def _digits(value: float, digits: int) -> str:
    return f"{value:.{digits - 1}f}" if 0.3 < value < 9.9 else number(value, 2)


def line(entry: Extreme) -> Line:
    """An entry as text. Its ratios are those of the grid band, where that stands out."""
    shown, others = entry.worst_scale, [name for name in entry.flagged if name != "main"]
    status: str = "not judged" if entry.status == "not_assessed" else entry.status
    low, high = shown.ratio_interval or (0, 0)
    if entry.flagged and "main" not in entry.flagged:
        status += f": {others[0]}"
    elif entry.flagged and low < 1 < high:  # the ratio over all the events does not show it
        status += ": some events"
    return Line(
        entry.regime.replace("_", " ") + f", {entry.zone}" * (entry.zone != "all"),
        entry.check.replace("_", " ") + ", grid" * bool(entry.grid_band),
        _with_interval(shown.ratio, shown.ratio_interval),
        _with_interval(shown.excess, shown.excess_interval),
        str(entry.events),
        status,
    )


def ratio_in_words(table: Sequence[Extreme]) -> str:
    """What the ratios of some entries are ratios to, as in "the reference"."""
    used = {entry.yardstick for entry in table if entry.ratio}
    names = [words for name, words in YARDSTICKS.items() if name in used]
    if len(names) > 1 and "built_in" in used:
        return f"{listed(names[:-1])}; for event balance, to sound models"
    return listed(names or ["a reference, which this audit lacks"])


def departing_curves(report: Report) -> list[StressCurve]:
    """For each regime, the first stress curve that leaves its yardstick where a finding is."""
    first: dict[str, StressCurve] = {}
    order = [regime.name for regime in report.regimes]
    for curve in sorted(report.stress_curves, key=lambda curve: order.index(curve.regime)):
        is_named = any({curve.regime, "all"} & {*found.regimes} for found in report.findings)
        if curve.leaves_at is not None and is_named:
            first.setdefault(curve.regime, curve)
    return list(first.values())


def stress_in_words(curve: StressCurve) -> str:
    """From what intensity a model leaves its yardstick, and how."""
    subject = f"In the {curve.regime.replace('_', ' ')} regime, {curve.check.replace('_', ' ')}"
    if curve.leaves_at is None:
        return f"{subject} has no intensity from which it surely departs."
    onset = f"a {curve.intensity} of {number(curve.leaves_at)} {curve.units}"
    is_first = curve.leaves_at <= curve.points[0].intensity
    when = f"already at {onset}, the least seen" if is_first else f"from {onset}"
    return (
        f"{subject} leaves {YARDSTICKS[curve.yardstick]} {when}: the failure is {curve.behaviour}."
    )
