"""The report and the progress bar in a terminal."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from wxaudit.physics.audit.request import Progress
from wxaudit.physics.core.report import Report, Row
from wxaudit.physics.core.words import place_name

STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "inconclusive": "bold yellow"}
MARKS = {"pass": "", "warn": " ?", "fail": " !", "not_assessed": " ~"}
STORMS_SHOWN = 3
PIPE_WIDTH = 120
LABEL_WIDTH, CELL_WIDTH = 30, 10


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)


def plain_console() -> Console:
    """With markup off, file and regime names stay text."""
    width = None if sys.stdout.isatty() else PIPE_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_report(report: Report) -> None:
    console = plain_console()
    console.print(Text.assemble("Verdict: ", (report.verdict, STYLES[report.verdict])))
    grid, times = report.forecast.grid, report.forecast.times
    spacing = ", ".join(f"{zone} {km:.3g} km" for zone, km in grid.spacing_km.items())
    console.print(
        f"Grid: {grid.kind}, {grid.points:,} points ({spacing.removeprefix('all ')}). "
        f"Levels: {len(report.forecast.levels_hpa)}. "
        f"Times: {len(times)}, from {times[0]:%Y-%m-%d %H:%M} UTC."
    )
    findings = [
        (Text(f"{finding.severity} {finding.kind}", STYLES[finding.severity]), finding.message)
        for finding in report.findings
    ]
    print_section(console, "Findings", findings)
    _scorecard(console, report)
    print_section(console, "Cyclones", _storms(report))
    reasons = defaultdict(list)
    for entry in (*report.not_assessed, *report.unjudged):
        reasons[entry.reason].append(entry.check or entry.regime or "")
    print_section(
        console, "Not assessed", [(", ".join(names), why) for why, names in reasons.items()]
    )
    datasets = {"forecast": report.forecast, "reference": report.reference, "truth": report.truth}
    assumed = [(role, text) for role, data in datasets.items() if data for text in data.assumptions]
    print_section(console, "Assumptions", assumed)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def print_section(console: Console, title: str, entries: Iterable[tuple[str | Text, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(max_width=LABEL_WIDTH, overflow="fold")
    table.add_column(overflow="fold")
    for label, text in entries:
        table.add_row(_printable(label) if isinstance(label, str) else label, _printable(text))
    if table.row_count:
        console.print(f"\n{title}", style="bold")
        console.print(table)


def _is_pooled(row: Row) -> bool:
    axes = {row.level_hpa, row.lead_hours, row.start, row.member}
    return (row.metric, row.zone, row.band, axes) == ("main", "all", "all", {None})


def _scorecard(console: Console, report: Report) -> None:
    lines: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in filter(_is_pooled, report.results):
        if row.value is not None and row.regime not in lines[row.check]:
            lines[row.check][row.regime] = row
    if not any(lines.values()):
        return
    console.print("\nCheck by regime", style="bold")
    pages: list[list[str]] = [[]]
    for name in (regime.name for regime in report.regimes if regime.status == "found"):
        if LABEL_WIDTH + (CELL_WIDTH + 2) * (len(pages[-1]) + 1) > console.width and pages[-1]:
            pages.append([])
        pages[-1].append(name)
    for regimes in pages:
        table = Table(box=None, pad_edge=False)
        table.add_column("")
        for name in regimes:
            table.add_column(
                _printable(name).replace("_", " "),
                justify="right",
                max_width=CELL_WIDTH + 3,
                overflow="fold",
            )
        for check, rows in lines.items():
            if rows.keys().isdisjoint(regimes):
                continue
            first = next(iter(rows.values()))
            label = " ".join(filter(None, (check, first.variable, f"({first.units})")))
            table.add_row(label, *(_cell(report, rows.get(regime)) for regime in regimes))
        console.print(table)
    console.print("Values pool all levels and times.  ! fail  ? warn  ~ not judged", style="dim")


def _cell(report: Report, row: Row | None) -> Text:
    if row is None:
        return Text("")
    status = report.scorecard.get(row.check, {}).get(row.regime, row.status)
    return Text(f"{row.value:.3g}{MARKS[status]:2}", STYLES.get(status, "dim"))


def _storms(report: Report) -> Iterator[tuple[str, str]]:
    for event in report.events[:STORMS_SHOWN]:
        point = max(event.track, key=lambda point: point.depth_hpa or 0)
        pressure = f"{point.pressure_hpa:.1f} hPa, " if point.pressure_hpa else ""
        yield place_name(point.lat, point.lon), f"{pressure}{point.time:%Y-%m-%d %H:%M} UTC"
    if (more := len(report.events) - STORMS_SHOWN) > 0:
        yield "", f"and {more} more"
