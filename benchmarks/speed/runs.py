"""The runs that the table is made from. Rivals take turns, and each figure is a median."""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.data import Unavailable
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.timing import CHECKOUT, CORES, REPORTED, Failed, Run, run_module, warm

FOUR_CHECKS = "hydrostatic,geostrophic,thermal_wind,continuity"
SLOW_SECONDS = 90  # of processor time; a run of the release that takes more is not repeated


@dataclass(frozen=True)
class Job:
    program: str = "default audit"  # or another of those in `Runs._run`
    source: str = "netcdf"  # see `Inputs.files`
    steps: int = 0  # of a large grid
    of_release: bool = False

    def __str__(self) -> str:
        whose, length = " of the release" * self.of_release, f", {self.steps} steps"
        return f"{self.program}{whose}, {self.source}{length * bool(self.steps)}"


def as_installed(checkout: Path, scratch: Path) -> Path:
    """A checkout laid out as one package, since its parts would else be imported from ours."""
    if (checkout / "wxaudit" / "physics").is_dir():
        return checkout
    shutil.copytree(checkout / "wxaudit", scratch / "wxaudit")
    for part in ("app", "physics", "workers"):
        shutil.copytree(checkout / part, scratch / "wxaudit" / part)
    return scratch


class Runs:
    def __init__(self, inputs: Inputs, scratch: Path, release: Path | None) -> None:
        self.inputs, self._scratch = inputs, scratch
        self._release = release and as_installed(release, scratch / "release")
        self.made: dict[Job, list[Run]] = defaultdict(list)
        self._failures: dict[Job, Exception] = {}
        self._warmed: set[Job] = set()

    def take_turn(self, jobs: Sequence[Job]) -> None:
        """Runs each job once. A failure is raised when its result is asked for."""
        for job in jobs:
            is_slow = any(run.cpu_seconds > SLOW_SECONDS for run in self.made.get(job, ()))
            if job in self._failures or (job.of_release and is_slow):
                continue
            try:
                self._fill_caches(job)
                run = self._run(job)
            except (Failed, Unavailable) as error:
                self._failures[job] = error
            else:
                self.made[job].append(run)
                print(f"{run.seconds:7.2f} s  {job}", file=sys.stderr)

    def median(self, job: Job) -> Run:
        if job in self._failures:
            raise self._failures[job]
        seconds, cpu_seconds, peak_bytes, _ = zip(*self.made[job], strict=True)
        return Run(median(seconds), median(cpu_seconds), median(peak_bytes))

    def step_seconds(self, short: Job, long: Job) -> float:
        """The wall time that one more step adds."""
        more = self.median(long).seconds - self.median(short).seconds
        if more <= 0:
            raise Failed(f"{long}: more steps took no longer; use a quiet machine or more --turns")
        return more / (long.steps - short.steps)

    def results(self, job: Job) -> Any:
        """What the job wrote."""
        self.median(job)
        return json.loads((self._scratch / f"{job}.json").read_text())

    def _fill_caches(self, job: Job) -> None:
        """An untimed audit, for the kernels, grid operators and bytecode of one checkout."""
        source = job.source if job.source == "stretched" else "netcdf"
        first = Job(source=source, steps=2, of_release=job.of_release)
        if "baseline" not in job.program and first not in self._warmed:
            self._warmed.add(first)
            self._run(first)

    def _run(self, job: Job) -> Run:
        if not (checkout := self._release if job.of_release else CHECKOUT):
            raise Unavailable("give a release to compare with, as --release DIR")
        files, out = self.inputs.files(job.source, job.steps), self._scratch / f"{job}.json"
        audit = ["wxaudit", "audit", *files, "--workers"]
        programs: dict[str, Sequence[object]] = {
            "default audit": [*audit, CORES, "--out", out],
            "first audit": [*audit, CORES],
            "separate audits": [*audit, 1, "--out"],
            "four checks": [*audit, CORES, "--out", out, "--checks", FOUR_CHECKS],
            "baseline": ["benchmarks.speed.baseline", "plain", out, *files],
            "tuned baseline": ["benchmarks.speed.baseline", "tuned", out, *files],
            "operators": ["benchmarks.speed.operators", *files],
        }
        arguments = programs[job.program]
        caches = {"WXAUDIT_CACHE_DIR": self.inputs.root / "cache"}
        statuses = REPORTED if arguments[0] == "wxaudit" else (0,)
        run = partial(run_module, settings=caches, statuses=statuses, checkout=checkout)
        warm(files)
        if job.program == "separate audits":  # side by side, each on a core of its own
            with ThreadPoolExecutor(CORES) as pool:
                return max(
                    pool.map(lambda n: run([*arguments, f"{out}{n}"], cores=[n]), range(CORES))
                )
        with tempfile.TemporaryDirectory(dir=self.inputs.root) as empty:
            if job.program in ("first audit", "operators"):
                caches["WXAUDIT_CACHE_DIR"] = caches["NUMBA_CACHE_DIR"] = Path(empty)
            return run(arguments)
