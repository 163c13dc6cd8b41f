"""`wxaudit compare`: audits two or more models, and says which to use."""

from argparse import Namespace

from wxaudit.arguments import check_outputs, options_from, yardsticks_from
from wxaudit.physics.audit.request import Executor, Source
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.words import number
from wxaudit.physics.report import extremes
from wxaudit.physics.report.comparison.auditing import compare
from wxaudit.physics.report.comparison.model import Comparison
from wxaudit.physics.report.comparison.page import render_comparison, significant_differences, where
from wxaudit.terminal import plain_console, print_section, printable, progress_bar

DIFFERENCES_SHOWN, REGIMES_SHOWN = 8, 4


def _models(given: list[list[str]]) -> dict[str, Source]:
    models = {}
    for name, *paths in given:
        if not paths:
            raise InputError(f"--model {name} has no files; write --model NAME PATH...")
        if name in models:
            raise InputError(f"two models are named {name!r}; give each its own name")
        models[name] = Source(paths)
    return models


def _in_extreme(line: extremes.Line) -> str:
    ratios = [f"ratio {line.ratio}"] * bool(line.ratio)
    ratios += [f"over quiet {line.excess}"] * bool(line.excess)
    return f"{line.check}: {', '.join([*ratios, line.status])}"


def _print(comparison: Comparison) -> None:
    console = plain_console()
    console.print(printable(f"Recommended: {comparison.recommended or 'none'}"), style="bold")
    for line in (comparison.reason, *comparison.notes):
        console.print(printable(line))
    for model in comparison.models:
        lines = map(extremes.line, extremes.one_for_each_regime(model.extremes)[:REGIMES_SHOWN])
        table = [(line.regime, _in_extreme(line)) for line in lines]
        print_section(console, printable(f"Extremes: {model.name}"), table)
    models = []
    for model in comparison.models:
        facts = [model.verdict, *dict.fromkeys(finding.kind for finding in model.findings)]
        facts += [f"RMSE x{number(model.error, 3)} of the best"] if model.error else []
        models.append((model.name, ", ".join(facts)))
    print_section(console, "Models", models)
    rows = [
        (
            " ".join(
                filter(None, (row.check, row.variable, row.metric.removeprefix("main"), where(row)))
            ),
            f"{row.closer}: {row.a} has {number(row.a_value)}, {row.b} {number(row.b_value)}, "
            f"the yardstick {number(row.yardstick or 0)}",
        )
        for row in significant_differences(comparison, DIFFERENCES_SHOWN)
    ]
    print_section(console, "Closer to the yardstick", rows)


def main(args: Namespace) -> int:
    """Writes and prints the comparison."""
    models, options = _models(args.model), options_from(args)
    args.paths = [path for source in models.values() for path in source.paths]
    check_outputs(args, options)
    reference, truth, profile = yardsticks_from(args)
    with progress_bar() as progress:
        executor = Executor(workers=args.workers)
        comparison = compare(models, reference, truth, options, profile, executor, progress)
    if args.out:
        args.out.write_text(comparison.model_dump_json(), encoding="utf-8")
    if args.html:
        page = render_comparison(comparison)
        args.html.write_text(page, encoding="utf-8", errors="backslashreplace")
    _print(comparison)
    if len(comparison.models) < 2:
        raise InputError("; ".join(f"model {m.name!r}: {m.reason}" for m in comparison.refused))
    return 0
