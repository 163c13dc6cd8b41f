"""Runs an audit. The command line, the library and the service all call `run`."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from threading import Event

import numpy as np

from ..checks.contract import all_checks
from ..core.errors import InputError, Unavailable
from ..core.options import Options
from ..core.process import return_freed_memory
from ..core.redaction import redact
from ..core.report import Provenance, Report
from ..features.storms.centres import find_centres
from ..forecast.array_labels import Needed
from ..forecast.model import Forecast, Moment
from ..formats.checksums import checksums
from ..formats.versions import versions
from ..regimes.custom import chosen_regimes
from ..snapshot.snapshot import Dataset, Snapshot
from ..snapshot.tracks import Centre, Track, link
from ..verdict.findings import Blame
from .broken import broken_levels
from .describing import open_source
from .fitting import require_usable
from .mapping import Mapper, mapper
from .plan import Plan, make_plan
from .reporting import build_report
from .request import Executor, Inputs, Progress, Source
from .scene import Scene, Tracks
from .stacking import batches
from .tally import Tally, tally_moments

ROLES = ("forecast", "reference", "truth")
LARGE_AUDIT = 1e9  # values; its report should not come on top of the memory that its fields took
MOMENTS_PER_SEARCH = 8

Checksums = Callable[[], dict[str, dict[str, str]]]


@dataclass(frozen=True)
class Outcome:
    """A report, and the means to read its inputs again for maps."""

    report: Report
    plan: Plan
    tracks: Tracks
    blamed: Sequence[Blame]

    def scene(self, moment: Moment) -> Scene:
        """The forecast, reference and truth at one moment, read again."""
        return Scene(self.plan, moment, self.tracks)


@contextmanager
def run(
    inputs: Inputs,
    options: Options | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Outcome]:
    """Audits the inputs and yields the Outcome. They stay readable until the context ends."""
    executor = executor or Executor()
    options, progress = options or Options(), progress or (lambda *_: None)
    sources: dict[str, Source] = {role: s for role in ROLES if (s := getattr(inputs, role))}
    with tempfile.TemporaryDirectory(prefix="wxaudit-", dir=executor.scratch) as scratch:
        with _checksums(sources, options) as sums:
            outcome = _audit(sources, inputs, sums, options, executor, progress, Path(scratch))
        yield outcome


def open_and_plan(sources: dict[str, Source], options: Options, scratch: Path) -> Plan:
    """Opens the sources, which are given by role with the forecast first, and plans their audit."""
    forecasts: dict[str, Forecast] = {}
    for role, source in sources.items():
        (scratch / role).mkdir(exist_ok=True)
        needed = Needed.by(forecasts["forecast"]) if forecasts else None
        try:
            forecasts[role] = open_source(
                source, getattr(options.input, role), scratch / role, needed
            )
        except InputError as error:
            error.role = role
            raise
    yardsticks = forecasts.get("reference"), forecasts.get("truth")
    return make_plan(forecasts["forecast"], *yardsticks, options)


def _audit(
    sources: dict[str, Source],
    inputs: Inputs,
    sums: Checksums,
    options: Options,
    executor: Executor,
    progress: Progress,
    scratch: Path,
) -> Outcome:
    stamps = {"start": time.perf_counter()}
    progress("opening", 0)
    plan = open_and_plan(sources, options, scratch)
    forecast = plan.forecast.forecast
    if inputs.profile:
        require_usable(inputs.profile, plan)
    stamps["open"] = time.perf_counter()

    if executor.checkpoints:
        own = executor.checkpoints.claim(_identity(sources, options))
        executor = replace(executor, checkpoints=own)
    values = values_to_read(sources.values(), forecast)
    with mapper(executor, len(forecast.moments), values) as map_tasks:
        progress("tracking storms", 0.04)
        tracks = find_tracks(plan, map_tasks)
        stamps["tracks"] = time.perf_counter()

        progress("checking", 0.1)
        tally = _check(
            plan, tracks, map_tasks, lambda share: progress("checking", 0.1 + 0.85 * share)
        )
        if broken := broken_levels(forecast, tally.defects):  # known only now, and seldom
            plan = replace(plan, views=plan.views.without(broken))
            tally = _check(plan, tracks, map_tasks, lambda _: progress("checking again", 0.95))
        stamps["checks"] = time.perf_counter()

    if values > LARGE_AUDIT:
        return_freed_memory()
    progress("judging", 0.95)
    provenance = Provenance(
        version=version("wxaudit"),
        options=redact(options.model_dump(mode="json")),
        checksums=sums(),
        timings={},
    )
    report, blamed = build_report(plan, tracks, tally, provenance, inputs.profile, inputs.norms)
    stamps["verdict"] = time.perf_counter()
    seconds = dict(zip(list(stamps)[1:], np.diff(list(stamps.values())), strict=True))
    seconds["total"] = stamps["verdict"] - stamps["start"]
    report.provenance.timings = {stage: round(float(spent), 3) for stage, spent in seconds.items()}
    progress("done", 1)
    return Outcome(report, plan, tracks, blamed)


def _identity(sources: dict[str, Source], options: Options) -> object | None:
    """What the sums depend on; None if an input could have been rewritten without a trace."""
    stamps = []
    for role, source in sources.items():
        reading = getattr(options.input, role)
        grid = [reading.grid_file] if reading.grid_file else []
        stamps.append(versions([*source.paths, *grid], reading.anonymous))
    stamps.append(versions(options.climatology))
    return None if None in stamps else (list(sources), stamps, options.model_dump_json())


def _check(
    plan: Plan, tracks: Tracks, map_tasks: Mapper, progress: Callable[[float], None]
) -> Tally:
    tasks = [
        partial(tally_moments, moments=batch, tracks=tracks.alive(plan, *batch))
        for batch in batches(plan)
    ]
    name = "again" if plan.views.broken else "snapshot"
    return map_tasks(name, tasks, Tally.merge, progress, shared=[plan])


def values_to_read(sources: Iterable[Source], forecast: Forecast) -> int:
    """How many values the forecast holds; 0 if another process could not read the sources."""
    fields = sum(max(len(levels), 1) for levels in forecast.variables.values())
    values = fields * forecast.geometry.size * len(forecast.moments)
    return values if all(map(_is_in_files, sources)) else 0


def _is_in_files(source: Source) -> bool:
    return all(isinstance(path, str | Path) for path in source.paths)


@contextmanager
def _checksums(sources: dict[str, Source], options: Options) -> Iterator[Checksums]:
    """Yields a function that gives the checksums. Those of files are computed in the background."""
    abandoned = Event()

    def of(role: str) -> dict[str, str]:
        source, anonymous = sources[role], getattr(options.input, role).anonymous
        if isinstance(source.paths[0], Forecast):
            return {}
        return checksums(source.paths, source.names, abandoned, anonymous)

    with ThreadPoolExecutor(1) as background:
        early = {
            role: background.submit(of, role) for role, s in sources.items() if _is_in_files(s)
        }
        try:
            yield lambda: {
                role: early[role].result() if role in early else of(role) for role in sources
            }
        finally:
            abandoned.set()


def find_tracks(plan: Plan, map_tasks: Mapper, moments: Sequence[Moment] = ()) -> Tracks:
    """The cyclone tracks of the forecast and the reference, in `moments` or in every snapshot."""
    regimes = chosen_regimes(plan.options)
    for_checks = any(all_checks()[name].uses_storms for name in plan.checks)

    def tracks_of(
        role: str, dataset: Dataset, names: Iterable[str], moments: Sequence[Moment]
    ) -> list[Track]:
        if not (for_checks or any(regimes[name].uses_storms for name in names)):
            return []
        size = min(MOMENTS_PER_SEARCH, -(-len(moments) // map_tasks.workers))
        batches = [moments[first : first + size] for first in range(0, len(moments), size)]
        searches = [partial(_centres, moments=batch) for batch in batches]
        found = map_tasks(f"storms_{role}_{size}", searches, dict.update, shared=[dataset])
        runs = [kept for run in dataset.timeline.runs if (kept := [m for m in run if m in found])]
        return link(runs, found, plan.options.thresholds_of("cyclone").fastest_track_kmh)

    moments = moments or plan.forecast.forecast.moments
    own = tracks_of("forecast", plan.forecast, plan.regimes, moments)
    if not plan.reference:
        return Tracks(own)
    matched = list(dict.fromkeys(filter(None, map(plan.reference_moment, moments))))
    if not matched:
        return Tracks(own)
    theirs = tracks_of("reference", plan.reference.dataset, plan.reference.regimes, matched)
    return Tracks(own, theirs)


@np.errstate(all="ignore")
def _centres(dataset: Dataset, moments: Sequence[Moment]) -> dict[Moment, list[Centre]]:
    try:
        return {moment: find_centres(Snapshot(dataset, moment)) for moment in moments}
    except Unavailable:  # the regime and the check each say so themselves
        return {}
