"""`wxaudit audit`: audits a forecast in this process."""

from argparse import Namespace

from wxaudit.arguments import check_outputs, exit_status, options_from, yardsticks_from
from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.report.outputs import write_outputs
from wxaudit.terminal import print_report, progress_bar


def main(args: Namespace) -> int:
    """Audits, writes the outputs, prints the report, and returns the verdict's exit status."""
    options = options_from(args)
    check_outputs(args, options)
    inputs, executor = (
        Inputs(Source(args.paths), *yardsticks_from(args)),
        Executor(workers=args.workers),
    )
    with progress_bar() as progress, run(inputs, options, executor, progress) as outcome:
        report = outcome.report
        write_outputs(
            outcome,
            report,
            json=args.out,
            csv=args.csv,
            html=args.html,
            fields=args.fields,
            figures=args.figures,
        )
    print_report(report, full=args.full)
    return exit_status(report.verdict, args)
