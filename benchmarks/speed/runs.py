"""The runs that the table is made from. Rows share them, and each is made only once."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed.inputs import FILE_STEPS, Inputs
from benchmarks.speed.timing import CHECKOUT, CORES, Failed, Run, run_module, warm

FOUR_CHECKS = "hydrostatic,geostrophic,thermal_wind,continuity"
FIRST_CHECKS = (  # those of the first release
    "hydrostatic,geostrophic,gradient_wind,thermal_wind,continuity,column_divergence,"
    "momentum,thermodynamic,surface_wind,noise,spectra,divergence_ratio,"
    "lapse_rate,bounds,dry_mass,water,energy,ensemble_spread,"
    "perturbation_growth,run_consistency"
)
REPORTED = (0, 1, 3)  # the exit statuses that come with a report


@dataclass(frozen=True)
class Job:
    program: str = "four checks"  # or another of those in `Runs._run`
    layout: str = "netcdf"
    grid: str = "regular"
    cores: int = CORES
    steps: tuple[int, int] = FILE_STEPS  # of its short and its long run
    watch_memory: bool = False
    of_release: bool = False  # run in the checkout given as `--release`

    def __str__(self) -> str:
        whose = " of the release" * self.of_release
        return f"{self.program}{whose}, {self.layout}, {self.grid} grid, {self.cores} core(s)"


class Cost(NamedTuple):
    short: Run
    long: Run
    per_step: float
    start_up: float


class Runs:
    def __init__(
        self, inputs: Inputs, scratch: Path, repeats: int, release: Path | None = None
    ) -> None:
        self.release = release
        self.inputs, self.scratch, self.repeats = inputs, scratch, repeats
        self.cache = inputs.root / "cache"
        self.costs: dict[Job, Cost] = {}
        self._short: dict[Job, Run] = {}
        self._warmed: set[tuple[str, str, bool]] = set()

    def fastest(self, arguments: Sequence[object], **settings: Any) -> Run:
        return min(run_module(arguments, cache=self.cache, **settings) for _ in range(self.repeats))

    def cost(self, job: Job) -> Cost:
        """The time of a step is the wall time that one more step adds."""
        if job not in self.costs:
            few, many = job.steps
            short, long = self._short_run(job), self._run(job, many)
            per_step = (long.seconds - short.seconds) / (many - few)
            if per_step <= 0:
                raise Failed(f"{job}: more steps took no longer; use a quiet machine or --repeats")
            self.costs[job] = Cost(short, long, per_step, short.seconds - few * per_step)
        return self.costs[job]

    def results(self, job: Job) -> Any:
        """What the job's short run wrote."""
        self._short_run(job)
        return json.loads(self._output(job, job.steps[0]).read_text())

    def _output(self, job: Job, steps: int) -> Path:
        return self.scratch / f"{job}, {steps} steps.json"

    def _short_run(self, job: Job) -> Run:
        if job not in self._short:
            # Untimed, to fill the caches of kernels, grid operators and bytecode.
            caches = job.program, job.grid, job.of_release
            if caches not in self._warmed and "baseline" not in job.program:
                self._warmed.add(caches)
                self._run(replace(job, cores=CORES), min(FILE_STEPS), timed=False)
            self._short[job] = self._run(job, job.steps[0])
        return self._short[job]

    def _run(self, job: Job, steps: int, *, timed: bool = True) -> Run:
        files, out = self.inputs.files(job.layout, steps, job.grid), self._output(job, steps)
        audit = ["wxaudit", "audit", *files, "--workers", job.cores, "--out", out]
        arguments: Sequence[object] = {
            "four checks": [*audit, "--checks", FOUR_CHECKS],
            "default audit": audit,
            "first checks": [*audit, "--checks", FIRST_CHECKS],
            "baseline": ["benchmarks.speed.baseline", "plain", out, *files],
            "tuned baseline": ["benchmarks.speed.baseline", "tuned", out, *files],
            "reading": ["benchmarks.speed.reading", *files],
        }[job.program]
        statuses = REPORTED if arguments[0] == "wxaudit" else (0,)
        checkout = self.release if job.of_release and self.release else CHECKOUT
        warm(files)
        if not timed:
            return run_module(arguments, cache=self.cache, statuses=statuses, checkout=checkout)
        run = self.fastest(
            arguments,
            cores=job.cores,
            statuses=statuses,
            watch_memory=job.watch_memory,
            checkout=checkout,
        )
        print(f"{run.seconds:7.2f} s  {job}, {steps} steps", file=sys.stderr)
        return run
