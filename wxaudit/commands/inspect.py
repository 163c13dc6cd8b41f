"""`wxaudit inspect`: shows what was understood of a dataset, and which checks can run."""

import tempfile
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wxaudit.physics.audit.describing import describe
from wxaudit.physics.audit.request import Source
from wxaudit.physics.core.options import Options, load_options
from wxaudit.physics.core.report import Description
from wxaudit.terminal import plain_console, print_section

LONGEST_LIST = 8


def main(args: Namespace) -> int:
    """Prints the dataset's description, as text or JSON."""
    options = load_options(args.options) if args.options else Options()
    with tempfile.TemporaryDirectory(prefix="wxaudit-") as scratch:
        description = describe(Source(args.paths), options.input.forecast, Path(scratch))
    if args.json:
        print(description.model_dump_json(indent=2))
    else:
        _print(description)
    return 0


def _span(items: Sequence[object]) -> str:
    if len(items) <= LONGEST_LIST:
        return ", ".join(map(str, items)) or "none"
    return f"{len(items)}, from {items[0]} to {items[-1]}"


def _print(description: Description) -> None:
    console, grid = plain_console(), description.grid
    spacing = ", ".join(f"{zone} {km:.3g} km" for zone, km in grid.spacing_km.items())
    extent = "global" if grid.is_global else "regional"
    understood = {
        "Files": _span(description.files),
        "Grid": f"{grid.kind}, {extent}, {grid.points:,} points ({spacing.removeprefix('all ')})",
        "Levels (hPa)": ", ".join(f"{level:g}" for level in description.levels_hpa) or "none",
        "Starts (UTC)": _span([f"{time:%Y-%m-%d %H:%M}" for time in description.starts]),
        "Times (UTC)": _span([f"{time:%Y-%m-%d %H:%M}" for time in description.times]),
        "Members": _span(description.members),
        "Variables": ", ".join(description.variables),
    }
    print_section(console, "Understood", understood.items())
    print_section(console, "Damage", [("-", text) for text in description.damage])
    print_section(console, "Assumed", [("-", text) for text in description.assumptions])
    possible = {"Checks": description.checks, "Regimes": description.regimes}
    print_section(console, "Can run", [(k, ", ".join(v) or "none") for k, v in possible.items()])
    reasons = defaultdict(list)
    for entry in description.not_assessed:
        reasons[entry.reason].append(entry.check or entry.regime or "")
    print_section(console, "Cannot run", [(", ".join(v), why) for why, v in reasons.items()])
