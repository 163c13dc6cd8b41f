"""Audits, filters a copy, and audits the copy."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from glob import glob
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..audit.request import Executor, Inputs, Progress, Source
from ..audit.running import Outcome, run
from ..core.errors import InputError
from ..core.options import Options
from ..core.report import Report
from ..core.words import at_levels, listed
from . import copies
from .conversion import write_dataset
from .harm import harms
from .mending import FILTERED_KINDS, Target, filter_fields, targets

# Shares of the weather's small-scale variance to keep. Each is tried while noise or blur is left.
KEPT_VARIANCE_SHARES = (0.55, 0.3, 0.85)
KINDS_A_FILTER_AFFECTS = (*FILTERED_KINDS, "over_smoothing")


@dataclass(frozen=True)
class Repair:
    """The result of a repair: the audits before and after, and what was and was not mended."""

    before: Report
    after: Report
    filtered: list[str]
    """The fields that were changed, such as "geopotential at 850-500 hPa"."""
    unrepaired: list[str]
    results: list[Any]
    """For each input, the path written or the dataset made."""


class FilteredCopy(NamedTuple):
    """One filtered copy of the inputs, and its audit."""

    paths: list[Path]
    results: list[Any]
    filtered: dict[str, str]
    """By variable, its name with the levels that changed."""
    computed: set[str]
    """Blamed variables that the files do not hold as such."""
    after: Report
    still_blamed: list[Target]


def _local(paths: Sequence[Any]) -> list[Any]:
    found: list[Any] = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            found.append(given)
            continue
        matches = [given] if os.path.exists(given) else sorted(glob(os.fspath(given)))
        if not matches:
            raise InputError(f"{given}: no such file here. Repair needs a local copy")
        for path in map(Path, matches):
            is_folder = path.is_dir() and not copies.is_store(path)
            found += sorted(p for p in path.iterdir() if p.name[0] != ".") if is_folder else [path]
    for path in (path for path in found if isinstance(path, Path)):
        copies.require_copyable(path)
    return found


def _names(sources: Sequence[Any], out: Path | None) -> list[str]:
    """The file names of the copies."""
    if len(sources) == 1 and out:
        return [out.name]
    names = [
        source.name.removesuffix(".zip") if isinstance(source, Path) else f"dataset_{number}.nc"
        for number, source in enumerate(sources, 1)
    ]
    if len(set(names)) < len(names):
        raise InputError(
            "two of the files have one name, so one folder cannot hold both; rename one"
        )
    return names


def _require_free(out: Path, sources: Sequence[Any]) -> None:
    """Raises InputError if `out` exists, unless one file would replace another."""
    gives_store = out.suffix == ".zarr" or (
        isinstance(sources[0], Path) and out.suffix != ".nc" and not copies.is_netcdf(sources[0])
    )
    if out.exists() and (len(sources) > 1 or gives_store):
        raise InputError(f"{out} is already there; remove it, or choose another name")
    if out.suffix == ".zip":
        raise InputError(f"{out}: repair does not write archives; name a .zarr store or a .nc file")


def _filter_copies(
    outcome: Outcome,
    sources: dict[str, Any],
    blamed: Sequence[Target],
    kept: float,
    paths: Sequence[Path],
) -> tuple[list[Any], dict[str, str], set[str]]:
    """The copies, what was filtered in them, and the variables that could not be."""
    with ExitStack() as stack:
        opened: dict[str, copies.Copy] = {}
        for (name, source), path in zip(sources.items(), paths, strict=True):
            if isinstance(source, Path):
                copies.duplicate(source, path)
                opened[name] = stack.enter_context(copies.editing(path))
            else:
                opened[name] = copies.MemoryCopy(source)
        changed, computed = filter_fields(outcome, blamed, opened, kept)
        held = outcome.plan.forecast.forecast.variables
        filtered = {
            name: name + at_levels((p for n, p in changed if n == name and p), held[name])
            for name in held
            if any(n == name for n, _ in changed)
        }
        done = "no value changed"
        if filtered:
            done = f"filtered small scales of {listed(filtered.values())}"
        version = outcome.report.provenance.version
        for copy in opened.values():
            copy.note(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} wxaudit {version} repair: {done}")
    results = [
        copy.dataset if isinstance(copy, copies.MemoryCopy) else path
        for copy, path in zip(opened.values(), paths, strict=True)
    ]
    return results, filtered, computed


def _badness(report: Report) -> tuple[int, int]:
    left = [finding.severity for finding in report.findings]
    return left.count("fail"), len(left)


def _best_harmless(
    before: Report, blamed: list[Target], attempt: Callable[[Sequence[Target], float], FilteredCopy]
) -> tuple[FilteredCopy, dict[str, str]]:
    """The attempt that leaves the fewest findings, and the variables left alone, with the harm."""
    unfilterable = {finding.kind for finding in before.findings}.difference(KINDS_A_FILTER_AFFECTS)
    harmful: dict[str, str] = {}
    while True:
        tried = []
        for kept in KEPT_VARIANCE_SHARES:
            done = attempt([target for target in blamed if target.variable not in harmful], kept)
            tried.append((done, harms(before, done.after)))
            is_mended = all(finding.kind in unfilterable for finding in done.after.findings)
            if not done.filtered or (is_mended and not tried[-1][1]):
                break
            # Noise on one level may have hidden less of it on the next.
            blamed += [target for target in done.still_blamed if target.variable in done.filtered]
        best, found = min(tried, key=lambda pair: (len(pair[1]), _badness(pair[0].after)))
        if not found:
            return best, harmful
        suspects = {name: h.description for h in found for name in h.variables & {*best.filtered}}
        harmful |= suspects or dict.fromkeys(best.filtered, found[0].description)


def _unrepaired(
    before: Report, after: Report, computed: set[str], harmful: Mapping[str, str]
) -> Iterator[str]:
    had = {finding.kind for finding in before.findings}
    for finding in after.findings:
        subject = finding.kind + (f" in {listed(finding.variables)}" if finding.variables else "")
        harm = next(filter(None, map(harmful.get, finding.variables)), None)
        if not computed.isdisjoint(finding.variables):
            yield f"{subject}: the file does not hold it as such; it is computed on reading."
        elif harm and finding.kind in FILTERED_KINDS:
            yield f"{subject}: filtering {harm}, so it was undone."
        elif finding.kind in FILTERED_KINDS or finding.kind not in had:
            yield f"{subject}: the filter cannot wholly tell the fault from the weather here."
        elif finding.kind != "benchmark_violation":
            yield f"{subject}: no filter can mend it; the model must change."


def _deliver(results: Sequence[Any], paths: Sequence[Path], out: Path) -> list[Path]:
    for result, path in zip(results, paths, strict=True):
        if not isinstance(result, Path):
            write_dataset(result, path)
    shutil.move(paths[0] if len(paths) == 1 else paths[0].parent, out)
    return [out] if len(paths) == 1 else [out / path.name for path in paths]


def repair(
    inputs: Inputs,
    out: Path | None,
    options: Options | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Repair:
    """Writes a copy of the forecast with its noise and artefacts filtered out, and audits both.

    `out` is a file or a store, or a folder for several. Only datasets can do without one. The
    caller has made sure that `out` is no input.
    """
    given = _local(inputs.forecast.paths)
    if out:
        _require_free(out, given)
    names = _names(given, None)
    sources = dict(zip(names, given, strict=True))
    # Beside the target, so that a finished copy takes its place in one step.
    beside = out.resolve().parent if out else None
    with (
        tempfile.TemporaryDirectory(prefix=".wxaudit-", dir=beside) as scratch,
        run(replace(inputs, forecast=Source(given, names)), options, executor, progress) as outcome,
    ):
        numbers, before = count(), outcome.report

        def attempt(blamed: Sequence[Target], kept: float) -> FilteredCopy:
            (folder := Path(scratch, str(next(numbers)))).mkdir()
            paths = [folder / name for name in _names(given, out)]
            results, filtered, computed = _filter_copies(outcome, sources, blamed, kept, paths)
            if not filtered:
                return FilteredCopy(paths, results, filtered, computed, before, [])
            copied = replace(inputs, forecast=Source(results, names))
            with run(copied, options, executor, progress) as again:
                return FilteredCopy(
                    paths, results, filtered, computed, again.report, [*targets(again)]
                )

        best, harmful = _best_harmless(before, list(targets(outcome)), attempt)
        unrepaired = list(_unrepaired(before, best.after, best.computed, harmful))
        results = _deliver(best.results, best.paths, out) if out else best.results
        return Repair(before, best.after, list(best.filtered.values()), unrepaired, results)
