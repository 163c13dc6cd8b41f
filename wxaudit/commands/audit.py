"""`wxaudit audit`."""

from argparse import Namespace

from wxaudit.arguments import check_outputs, options_from
from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.report import EXIT_STATUS
from wxaudit.physics.report.outputs import write_outputs
from wxaudit.terminal import print_report, progress_bar


def main(args: Namespace) -> int:
    options = options_from(args)
    check_outputs(args)
    others = (Source(paths) if paths else None for paths in (args.reference, args.truth))
    inputs, executor = Inputs(Source(args.paths), *others), Executor(workers=args.workers)
    with progress_bar() as progress, run(inputs, options, executor, progress) as outcome:
        report = outcome.report
        write_outputs(
            outcome, report, json=args.out, csv=args.csv, html=args.html, fields=args.fields
        )
    print_report(report)
    return EXIT_STATUS[report.verdict]
