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
from wxaudit.physics.core.words import listed, place_name

STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "inconclusive": "bold yellow"}
MARKS = {"pass": "", "warn": " ?", "fail": " !", "not_assessed": " ~"}
STORMS_SHOWN = 3
BY_LAYER = ("hydrostatic", "geostrophic")
PIPE_WIDTH = 80
LABEL_WIDTH, CELL_WIDTH = 26, 10


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yields a progress callback that draws a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)


def plain_console() -> Console:
    """A console with markup off, so that file and regime names stay text."""
    width = None if sys.stdout.isatty() else PIPE_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_report(report: Report) -> None:
    """Prints a report's verdict, findings, scorecard, storms and assumptions."""
    console = plain_console()
    console.print(
        Text.assemble("Verdict: ", (report.verdict, STYLES[report.verdict]), _cause(report))
    )
    grid, times = report.forecast.grid, report.forecast.times
    spacing = ", ".join(f"{zone} {km:.3g} km" for zone, km in grid.spacing_km.items())
    console.print(
        f"Grid: {grid.kind}, {grid.points:,} points ({spacing.removeprefix('all ')}). "
        f"Levels: {len(report.forecast.levels_hpa)}. "
        f"Times: {len(times)}, from {times[0]:%Y-%m-%d %H:%M} UTC."
    )
    print_section(console, "Findings", findings_of(report))
    print_section(console, "Waived", [("-", waiver) for waiver in report.waivers])
    print_section(console, "Variables", _examined(report))
    _scorecard(console, report)
    print_section(console, "By layer", _layers(report))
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


def _cause(report: Report) -> str:
    if not report.findings:
        return ""
    first, more = report.findings[0], len(report.findings) - 1
    blamed = f" in {listed(first.variables)}" if first.variables else ""
    return f" ({first.kind.replace('_', ' ')}{blamed}{f', and {more} more' * bool(more)})"


def findings_of(report: Report) -> list[tuple[str | Text, str]]:
    """Each finding's coloured label and its message, for `print_section`."""
    return [
        (Text(f"{finding.severity} {finding.kind}", STYLES[finding.severity]), finding.message)
        for finding in report.findings
    ]


def _layers(report: Report) -> Iterator[tuple[str, str]]:
    """The scores of each layer of the column, if there is more than one."""
    scores = defaultdict(list)
    for score in report.layers:
        is_flagged = score.status in ("warn", "fail")
        if score.regime == "all" and (is_flagged or score.check in BY_LAYER):
            value = "" if score.value is None else f" {score.value:.2g} {score.units or ''}"
            scores[score.layer].append(f"{score.check}{value.rstrip()}{MARKS[score.status]}")
    for layer, cells in scores.items() if len(scores) > 1 else ():
        yield layer.replace("_", " "), ", ".join(cells)


def _examined(report: Report) -> list[tuple[str, str]]:
    found = report.examined
    groups = {
        "held against others": [one for one in found if one.held_against],
        "looked at only alone": [one for one in found if one.checks and not one.held_against],
        "not checked": [one for one in found if not one.checks],
    }
    return [(label, listed(one.variable for one in own)) for label, own in groups.items() if own]


def printable(text: str) -> str:
    """The text with control characters escaped, so that it cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def print_section(console: Console, title: str, entries: Iterable[tuple[str | Text, str]]) -> None:
    """Prints a title and a table of labels and texts; nothing if there are no entries."""
    table = Table.grid(padding=(0, 2))
    table.add_column(max_width=LABEL_WIDTH, overflow="fold")
    table.add_column(overflow="fold")
    for label, text in entries:
        table.add_row(printable(label) if isinstance(label, str) else label, printable(text))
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
    measured = {regime for rows in lines.values() for regime in rows}
    for name in (regime.name for regime in report.regimes if regime.name in measured):
        if LABEL_WIDTH + (CELL_WIDTH + 3) * (len(pages[-1]) + 1) > console.width and pages[-1]:
            pages.append([])
        pages[-1].append(name)
    for regimes in pages:
        table = Table(box=None, pad_edge=False)
        table.add_column("", max_width=LABEL_WIDTH, overflow="fold")
        for name in regimes:
            table.add_column(
                printable(name).replace("_", " "),
                justify="right",
                max_width=CELL_WIDTH + 1,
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
    lasting = [event for event in report.events if not event.fleeting][:STORMS_SHOWN]
    for event in lasting:
        point = max(event.track, key=lambda point: point.depth_hpa or 0)
        pressure = f"{point.pressure_hpa:.1f} hPa, " if point.pressure_hpa else ""
        wind = f"{point.peak_wind_ms:.0f} m/s, " if point.peak_wind_ms else ""
        yield place_name(point.lat, point.lon), f"{pressure}{wind}{point.time:%Y-%m-%d %H:%M} UTC"
    if more := len(report.events) - len(lasting):
        fleeting = sum(event.fleeting for event in report.events)
        yield "", f"and {more} more" + f", {fleeting} of them fleeting" * bool(fleeting)
