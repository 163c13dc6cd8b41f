"""Audits each model in turn, for a comparison in this process."""

import gc
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ...audit.describing import open_source
from ...audit.request import Executor, Inputs, Progress, Source
from ...audit.running import run
from ...core.errors import InputError
from ...core.options import Options
from ...core.process import return_freed_memory
from ...core.profile import Profile
from ...core.words import listed
from ...forecast.model import Forecast
from .audits import Audited
from .comparing import compare_audits
from .cropping import cropped_to_common_area
from .model import Comparison, RefusedModel

MOST_CROSSED = 60  # snapshots; beyond it, the sums for every start and lead take too much memory
TRUTH_AS_REFERENCE = "With no reference, the truth is the yardstick of the physics too."


def _paired(forecast: Forecast, options: Options) -> Options:
    """The options with the further axes crossed that pair two models' results by start."""
    if len({moment.start for moment in forecast.moments}) == 1:
        return options.model_copy(update={"cross": [*options.cross, ["lead", "zone"]]})
    cross = [["start", "zone"], ["start", "level"], ["start", "band"], ["start", "lead"]]
    cross = cross if len(forecast.moments) <= MOST_CROSSED else cross[:1]
    return options.model_copy(update={"cross": [*options.cross, *cross]})


def _audited(inputs: Inputs, options: Options, executor: Executor, progress: Progress) -> Audited:
    with run(inputs, options, executor, progress) as outcome:
        return Audited.of(outcome.report)


def compare(
    models: Mapping[str, Source],
    reference: Source | None = None,
    truth: Source | None = None,
    options: Options | None = None,
    profile: Profile | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Audits each model against the same reference and truth, and compares the reports.

    A model that cannot be read is listed as refused. Raises InputError if that leaves none.
    """
    if len(models) < 2:
        raise InputError(f"a comparison needs two or more models, and {len(models)} was given")
    options, executor, notes = options or Options(), executor or Executor(), []
    if truth and not reference:
        reference, notes = truth, [TRUTH_AS_REFERENCE]
        reading = options.input.model_copy(update={"reference": options.input.truth})
        options = options.model_copy(update={"input": reading})
    found: dict[str, list[Audited]] = {}
    refused: dict[str, InputError] = {}

    def report_progress(stage: str, share: float) -> None:
        if progress:
            progress(stage, (len(found) + len(refused) + share) / len(models))

    with tempfile.TemporaryDirectory(prefix="wxaudit-", dir=executor.scratch) as scratch:
        opened = {}
        for name, source in models.items():
            try:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                opened[name] = open_source(source, options.input.forecast, folder)
            except InputError as error:
                refused[name] = error
        cropped = {} if profile else cropped_to_common_area(opened)  # a profile fits one grid
        for name, forecast in opened.items():
            source = Source([cropped[name]]) if name in cropped else models[name]
            inputs, paired = Inputs(source, reference, truth, profile), _paired(forecast, options)
            try:
                found[name] = [_audited(inputs, paired, executor, report_progress)]
            except InputError as error:
                if error.role in ("reference", "truth"):
                    raise
                refused[name] = error
            gc.collect()  # an audit's sums refer to each other, and would lie under the next one's
            return_freed_memory()
    if not found:
        raise InputError("; ".join(f"model {name!r}: {error}" for name, error in refused.items()))
    if cropped:
        notes.append(f"Left out of {listed(cropped)}: the area that not every model covers.")
    reasons = [RefusedModel(name=name, reason=str(error)) for name, error in refused.items()]
    return compare_audits(found, notes, reasons)
