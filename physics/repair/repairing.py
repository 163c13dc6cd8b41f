"""Audits, filters a copy, and audits the copy."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from glob import glob
from pathlib import Path
from typing import Any

from wxaudit.physics.audit.request import Executor, Inputs, Progress, Source
from wxaudit.physics.audit.running import Outcome, run
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import Options
from wxaudit.physics.core.report import Report
from wxaudit.physics.core.words import at_levels, listed
from wxaudit.physics.repair import copies
from wxaudit.physics.repair.mending import FILTERED_KINDS, Target, mend, targets

# Of the weather's small-scale variance. They are tried in turn, while noise or blur is left.
KEPT = (0.55, 0.3, 0.85)
OF_THE_FILTER = (*FILTERED_KINDS, "over_smoothing")


@dataclass(frozen=True)
class Repair:
    before: Report
    after: Report
    filtered: list[str]
    """Such as "geopotential at 850-500 hPa"."""
    unrepaired: list[str]
    results: list[Any]
    """For each input, the path written or the dataset made."""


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
    """Of the copies."""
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


def _require_free(out: Path, inputs: Inputs, sources: Sequence[Any]) -> None:
    others = [path for side in (inputs.reference, inputs.truth) if side for path in side.paths]
    given = [Path(p).resolve() for p in (*sources, *others) if isinstance(p, str | os.PathLike)]
    target = out.resolve()
    if any(
        path.is_relative_to(target)
        or target.is_relative_to(path)
        or (out.exists() and path.exists() and out.samefile(path))
        for path in given
    ):
        raise InputError(f"{out} is an input, and repair never overwrites one; choose another name")
    if out.is_dir() or (len(sources) > 1 and out.exists()):
        raise InputError(f"{out} is already there; remove it, or choose another name")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{out} cannot be written; name a file in a writable folder")
    if out.suffix == ".zip":
        raise InputError(f"{out}: repair does not write archives; name a .zarr store or a .nc file")


def _attempt(
    outcome: Outcome,
    sources: dict[str, Any],
    blamed: Sequence[Target],
    kept: float,
    paths: Sequence[Path],
) -> tuple[list[Any], list[str], set[str]]:
    """The copies, what was filtered in them, and the variables that could not be."""
    with ExitStack() as stack:
        opened: dict[str, copies.Copy] = {}
        for (name, source), path in zip(sources.items(), paths, strict=True):
            if isinstance(source, Path):
                copies.duplicate(source, path)
                opened[name] = stack.enter_context(copies.editing(path))
            else:
                opened[name] = copies.InMemory(source)
        # A store in an archive is named after the archive.
        by_file = {
            file: opened[
                max((n for n in opened if file.startswith(n)), key=len, default=next(iter(opened)))
            ]
            for file in outcome.plan.forecast.forecast.files
        }
        changed, computed = mend(outcome, blamed, by_file, kept)
        held = outcome.plan.forecast.forecast.variables
        filtered = [
            name + at_levels((level for n, level in changed if n == name and level), held[name])
            for name in held
            if any(n == name for n, _ in changed)
        ]
        done = f"filtered small scales of {listed(filtered)}" if filtered else "no value changed"
        version = outcome.report.provenance.version
        for copy in opened.values():
            copy.note(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} wxaudit {version} repair: {done}")
    results = [
        copy.dataset if isinstance(copy, copies.InMemory) else path
        for copy, path in zip(opened.values(), paths, strict=True)
    ]
    return results, filtered, computed


def _badness(report: Report) -> tuple[int, int]:
    left = [finding.severity for finding in report.findings]
    return left.count("fail"), len(left)


def _unrepaired(before: Report, after: Report, computed: set[str]) -> Iterator[str]:
    had = {finding.kind for finding in before.findings}
    for finding in after.findings:
        subject = finding.kind + (f" in {listed(finding.variables)}" if finding.variables else "")
        if not computed.isdisjoint(finding.variables):
            yield f"{subject}: the file does not hold it as such; it is computed on reading."
        elif finding.kind in FILTERED_KINDS or finding.kind not in had:
            yield f"{subject}: the filter cannot wholly tell the fault from the weather here."
        elif finding.kind != "benchmark_violation":
            yield f"{subject}: no filter can mend it; the model must change."


def _deliver(results: Sequence[Any], paths: Sequence[Path], out: Path) -> list[Path]:
    for result, path in zip(results, paths, strict=True):
        if not isinstance(result, Path):
            copies.write_dataset(result, path)
    shutil.move(paths[0] if len(paths) == 1 else paths[0].parent, out)
    return [out] if len(paths) == 1 else [out / path.name for path in paths]


def repair(
    inputs: Inputs,
    out: Path | None,
    options: Options | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Repair:
    """`out` is a file or a store, or a folder for several. Only datasets can do without one."""
    given = _local(inputs.forecast.paths)
    if out:
        _require_free(out, inputs, given)
    names = _names(given, None)
    sources = dict(zip(names, given, strict=True))
    # Beside the target, so that a finished copy takes its place in one step.
    beside = out.resolve().parent if out else None
    with (
        tempfile.TemporaryDirectory(prefix=".wxaudit-", dir=beside) as scratch,
        run(replace(inputs, forecast=Source(given, names)), options, executor, progress) as outcome,
    ):
        blamed = list(targets(outcome, outcome.report.findings))
        tried = []
        for number, kept in enumerate(KEPT):
            (folder := Path(scratch, str(number))).mkdir()
            paths = [folder / name for name in _names(given, out)]
            results, filtered, computed = _attempt(outcome, sources, blamed, kept, paths)
            after = outcome.report
            if filtered:
                with run(
                    replace(inputs, forecast=Source(results, names)), options, executor, progress
                ) as again:
                    after = again.report
            unrepaired = list(_unrepaired(outcome.report, after, computed))
            tried.append((Repair(outcome.report, after, filtered, unrepaired, results), paths))
            had = {finding.kind for finding in outcome.report.findings}.difference(OF_THE_FILTER)
            if not filtered or all(finding.kind in had for finding in after.findings):
                break
            # Noise on one level may have hidden less of it on the next.
            blamed += targets(outcome, after.findings)
        best, paths = min(tried, key=lambda attempt: _badness(attempt[0].after))
        return replace(best, results=_deliver(best.results, paths, out)) if out else best
