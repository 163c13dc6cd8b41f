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
from wxaudit.physics.core.variables import IMPLIED_REGIMES
from wxaudit.physics.core.words import listed, place_name
from wxaudit.physics.report import brief, extremes

STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "inconclusive": "bold yellow"}
MARKS = {"pass": "", "warn": " ?", "fail": " !", "not_assessed": " ~"}
STORMS_SHOWN = 3
FINDINGS_IN_DETAIL, EXTREMES_SHOWN = 4, 6
MORE_ON_REQUEST = "audit and submit print the rest with --full, and draw maps with --html FILE."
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


def print_report(report: Report, *, full: bool = False) -> None:
    """Prints a report's verdict and findings, and then the rest: in a few lines, or in `full`."""
    console = plain_console()
    console.print(
        Text.assemble("Verdict: ", (report.verdict, STYLES[report.verdict]), _cause(report))
    )
    for line in (*brief.cautions_in_words(report), brief.coverage_in_words(report)):
        console.print(printable(line))
    _print_extremes(console, report, full=full)
    findings = findings_of(report, len(report.findings) if full else FINDINGS_IN_DETAIL)
    print_section(console, "Findings", findings)
    if full:
        _print_everything(console, report)
    else:
        _print_outline(console, report)


def _print_extremes(console: Console, report: Report, *, full: bool) -> None:
    entries = report.extremes if full else extremes.one_for_each_regime(report.extremes)
    if not entries:
        return
    shown = entries if full else entries[:EXTREMES_SHOWN]
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for heading in extremes.HEADINGS._replace(ratio="Ratio", excess="Over quiet (95%)"):
        table.add_column(heading, no_wrap=heading not in ("Regime", "Check"), overflow="ellipsis")
    for entry in shown:
        line = extremes.line(entry)
        short = line._replace(ratio=line.ratio.partition(" ")[0], status=line.status.split(":")[0])
        *texts, status = map(printable, short)
        names = (Text(text, no_wrap=True, overflow="ellipsis") for text in texts)
        table.add_row(*names, Text(status, STYLES.get(entry.status, "dim")))
    more = f" ({len(shown)} of {len(entries)} regimes)" * (len(shown) < len(entries))
    title = f"Extremes{more}, as a ratio to {extremes.ratio_in_words(shown)}"
    console.print(f"\n{title}", style="bold", no_wrap=True, overflow="ellipsis")
    console.print(table)
    for curve in extremes.departing_curves(report)[: None if full else 1]:
        console.print(printable(extremes.stress_in_words(curve)))


def _grid(report: Report) -> str:
    grid = report.forecast.grid
    spacing = ", ".join(f"{zone} {km:.3g} km" for zone, km in grid.spacing_km.items())
    return (
        f"{grid.kind}, {grid.points:,} points ({spacing.removeprefix('all ')}), "
        f"from {report.forecast.times[0]:%Y-%m-%d %H:%M} UTC"
    )


def _print_outline(console: Console, report: Report) -> None:
    """Prints one line on each part of the report, and how to get the rest."""
    found = [r.name for r in report.regimes if r.status == "found"]
    skipped = [entry.check or entry.regime or "" for entry in report.not_assessed]
    lists = {
        "Weather": [name for name in found if name not in IMPLIED_REGIMES],
        "Not compared": [one.variable for one in report.examined if not one.held_against],
        "Waived": report.waivers,
        "Not assessed": list(dict.fromkeys(skipped)),
        "Not judged": [entry.check or entry.regime or "" for entry in report.unjudged],
        "Assumed": [text for _, text in _assumptions(report)],
    }
    lines = {"Grid": _grid(report)}
    if any(not event.fleeting for event in report.events):
        lines["Deepest low"] = ", ".join(next(_storms(report)))
    lines |= {f"{label} ({len(own)})": ", ".join(own) for label, own in lists.items() if own}
    console.print()
    width = max(map(len, lines))
    for label, text in lines.items():
        line = Text.assemble((label.ljust(width + 2), "bold"), printable(text))
        console.print(line, no_wrap=True, overflow="ellipsis")
    console.print(MORE_ON_REQUEST, style="dim")


def _assumptions(report: Report) -> list[tuple[str, str]]:
    datasets = {"forecast": report.forecast, "reference": report.reference, "truth": report.truth}
    return [(role, text) for role, data in datasets.items() if data for text in data.assumptions]


def _print_everything(console: Console, report: Report) -> None:
    console.print(f"\nGrid: {_grid(report)}.")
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
    print_section(console, "Assumptions", _assumptions(report))


def _cause(report: Report) -> str:
    if not report.findings:
        return ""
    first, more = report.findings[0], len(report.findings) - 1
    blamed = f" in {listed(first.variables)}" if first.variables else ""
    return f" ({first.kind.replace('_', ' ')}{blamed}{f', and {more} more' * bool(more)})"


def findings_of(report: Report, detailed: int | None = None) -> list[tuple[str | Text, str]]:
    """Each finding's label and headline, for `print_section`, and the first ones' details."""
    entries: list[tuple[str | Text, str]] = []
    for index, finding in enumerate(report.findings):
        label = Text(f"{finding.severity} {finding.kind}", STYLES[finding.severity])
        entries.append((label, finding.headline))
        if finding.details and (detailed is None or index < detailed):
            entries.append(("", finding.details))
    return entries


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


def _scorecard(console: Console, report: Report) -> None:
    lines: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in report.results:
        if row.is_pooled_main and row.value is not None and row.regime not in lines[row.check]:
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
        point = event.deepest
        pressure = f"{point.pressure_hpa:.1f} hPa, " if point.pressure_hpa else ""
        wind = f"{point.peak_wind_ms:.0f} m/s, " if point.peak_wind_ms else ""
        status = event.status.replace("not_assessed", "not judged")
        when = f"{point.time:%Y-%m-%d %H:%M} UTC"
        yield place_name(point.lat, point.lon), f"{pressure}{wind}{when}: {status}"
    if more := len(report.events) - len(lasting):
        fleeting = sum(event.fleeting for event in report.events)
        yield "", f"and {more} more" + f", {fleeting} of them fleeting" * bool(fleeting)
