"""Audits each model in turn, for a comparison in this process."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ...audit.describing import open_source
from ...audit.request import Executor, Inputs, Progress, Source
from ...audit.running import run
from ...core.errors import InputError
from ...core.options import Options
from ...core.profile import Profile
from .choosing import compare_runs
from .model import Comparison
from .samples import Runs

MOST_CROSSED = 120  # snapshots; beyond it, a row for every start and lead costs too much
TRUTH_AS_REFERENCE = "With no reference, the truth is the yardstick of the physics too."


def _paired(source: Source, options: Options, executor: Executor) -> Options:
    """The options with the further axes crossed that pair two models' results by start."""
    with tempfile.TemporaryDirectory(prefix="wxaudit-", dir=executor.scratch) as scratch:
        moments = open_source(source, options.input.forecast, Path(scratch)).moments
    if len({moment.start for moment in moments}) == 1:
        return options.model_copy(update={"cross": [*options.cross, ["lead", "zone"]]})
    cross = [["start", "zone"], ["start", "level"], ["start", "band"], ["start", "lead"]]
    cross = cross if len(moments) <= MOST_CROSSED else cross[:1]
    return options.model_copy(update={"cross": [*options.cross, *cross]})


def compare(
    models: Mapping[str, Source],
    reference: Source | None = None,
    truth: Source | None = None,
    options: Options | None = None,
    profile: Profile | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Audits each model against the same reference and truth, and compares the reports."""
    if len(models) < 2:
        raise InputError(f"a comparison needs two or more models, and {len(models)} was given")
    options, executor, notes = options or Options(), executor or Executor(), []
    if truth and not reference:
        reference, notes = truth, [TRUTH_AS_REFERENCE]
        reading = options.input.model_copy(update={"reference": options.input.truth})
        options = options.model_copy(update={"input": reading})
    found: list[Runs] = []

    def report_progress(stage: str, share: float) -> None:
        if progress:
            progress(stage, (len(found) + share) / len(models))

    for name, source in models.items():
        try:
            inputs = replace(Inputs(source, reference, truth), profile=profile)
            with run(
                inputs, _paired(source, options, executor), executor, report_progress
            ) as outcome:
                found.append(Runs.of(name, [outcome.report]))
        except InputError as error:
            raise InputError(f"model {name!r}: {error}") from None
    return compare_runs(found, notes)
