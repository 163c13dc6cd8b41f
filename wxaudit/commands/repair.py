"""`wxaudit repair`: writes a forecast with its noise and artefacts filtered out."""

from argparse import Namespace
from collections.abc import Iterator

from wxaudit.arguments import check_outputs, options_from, yardsticks_from
from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.core.words import quantity
from wxaudit.physics.repair.repairing import Repair, repair
from wxaudit.terminal import findings_of, plain_console, print_section, printable, progress_bar


def _errors(done: Repair) -> Iterator[tuple[str, str]]:
    """The RMSE before and after, of the fields that changed."""
    after = {(s.variable, s.level_hpa): s.rmse for s in done.after.skill if s.lead_hours is None}
    for score in (score for score in done.before.skill if score.lead_hours is None):
        rmse = after.get((score.variable, score.level_hpa), score.rmse)
        if abs(rmse - score.rmse) > 1e-4 * score.rmse:
            was, now = (quantity(x, score.units, score.variable, 3) for x in (score.rmse, rmse))
            level = f" {score.level_hpa:g} hPa" if score.level_hpa else ""
            yield score.variable + level, f"{was} before, {now} after"


def main(args: Namespace) -> int:
    """Writes the repaired copy, and prints the findings before and after."""
    inputs = Inputs(Source(args.paths), *yardsticks_from(args))
    options = options_from(args)
    check_outputs(args, options)
    with progress_bar() as progress:
        done = repair(inputs, args.out, options, Executor(workers=args.workers), progress)
    console = plain_console()
    console.print(f"Verdict: {done.before.verdict} before, {done.after.verdict} after.")
    what = f"filtered {'; '.join(done.filtered)}" if done.filtered else "no value was changed"
    console.print(printable(f"Wrote {args.out}: {what}."))
    print_section(console, "Findings before", findings_of(done.before))
    if done.filtered:
        print_section(console, "Findings after", findings_of(done.after) or [("", "None.")])
    if done.before.skill:
        print_section(console, f"RMSE against the {done.before.skill[0].against}", _errors(done))
    print_section(console, "Not repaired", [("-", line) for line in done.unrepaired])
    return 0
