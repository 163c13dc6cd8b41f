"""Each target, and how it is measured."""

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import data_path
from benchmarks.speed.inputs import STORE_STEPS, TENTH_STEPS
from benchmarks.speed.runs import REPORTED, Cost, Job, Runs
from benchmarks.speed.timing import CHECKOUT, Failed, run_module

LAYOUTS = {"netcdf": "NetCDF", "deflated": "deflated NetCDF", "zarr": "Zarr", "grib": "GRIB"}
FOUR, DEFAULT = Job(), Job("default audit")
BASELINE = Job("baseline", steps=(2, 6))
BASELINES = (BASELINE, replace(BASELINE, program="tuned baseline"))
LONG = Job("default audit", "zarr", steps=STORE_STEPS, watch_memory=True)
TENTH = replace(LONG, grid="tenth", steps=TENTH_STEPS)
STRETCHED = replace(LONG, grid="stretched")
# The baseline finds cyclones more crudely, and so has another `quiet` as well.
SAME_REGIMES = ("all", "gale", "heat_wave", "jet")


class Line(NamedTuple):
    label: str
    measured: float
    units: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        least = self.at_least is not None
        bound = f"at least {self.at_least:g}" if least else f"at most {self.at_most:g}"
        return f"{bound} {self.units}"

    @property
    def met(self) -> bool:
        return (self.at_least or -math.inf) <= self.measured <= (self.at_most or math.inf)


def agreement(runs: Runs) -> Iterator[Line]:
    pooled = {"metric": "main", "zone": "all", "band": "all", "lead_hours": None, "start": None}
    ours = {
        (row["check"], row["regime"], row["level_hpa"]): row["value"]
        for row in runs.results(FOUR)["results"]
        if pooled.items() <= row.items()
    }
    gaps = {
        address: abs((ours.get(address) or math.inf) / row["value"] - 1)
        for row in runs.results(BASELINE)
        if row["regime"] in SAME_REGIMES
        for address in [(row["check"], row["regime"], row["pressure"])]
    }
    if not gaps:
        raise Failed("the baseline gave no numbers")
    check, regime, level = worst = max(gaps, key=gaps.__getitem__)
    label = f"Largest of {len(gaps)} gaps to the baseline's RMS ({check}, {regime}, {level:g} hPa)"
    yield Line(label, 100 * gaps[worst], "%", at_most=3)


def four_checks(runs: Runs) -> Iterator[Line]:
    for rival in BASELINES:
        ratio = runs.cost(rival).per_step / runs.cost(FOUR).per_step
        label = f"Four checks, faster than the {rival.program}"
        yield Line(label, ratio, "times", at_least=12 if rival is BASELINE else 1)


def reading(runs: Runs) -> Iterator[Line]:
    for layout in ("netcdf", "deflated", "zarr"):
        ratio = runs.cost(Job(layout=layout)).per_step / runs.cost(Job("reading", layout)).per_step
        label = f"Four checks, against reading alone, {LAYOUTS[layout]} (aim: 1.5)"
        yield Line(label, ratio, "times", at_most=3)


def default_audit(runs: Runs) -> Iterator[Line]:
    for rival in BASELINES:
        ratio = runs.cost(rival).per_step / runs.cost(DEFAULT).per_step
        label = f"Default audit, faster than the four-check {rival.program}"
        yield Line(label, ratio, "times", at_least=4 if rival is BASELINE else 1)


def _per_point(runs: Runs, job: Job) -> float:
    return runs.cost(job).per_step / runs.inputs.points(job.grid)


def stretched(runs: Runs) -> Iterator[Line]:
    ratio = _per_point(runs, STRETCHED) / _per_point(runs, LONG)
    yield Line("Default audit per point, stretched against regular", ratio, "times", at_most=3)


def _operators_seconds(runs: Runs, checkout: Path = CHECKOUT) -> list[float]:
    """To build them, and then to load them."""
    arguments = ["benchmarks.speed.operators", runs.inputs.coordinates("stretched")]
    with tempfile.TemporaryDirectory(dir=runs.inputs.root) as empty:
        return [
            float(run_module(arguments, cache=Path(empty), checkout=checkout).output)
            for _ in range(2)
        ]


def operators(runs: Runs) -> Iterator[Line]:
    built, loaded = _operators_seconds(runs)
    yield Line("The stretched grid's operators, built", built, "s", at_most=40)
    yield Line("The same from the cache", loaded, "s", at_most=2)
    if runs.release:
        ratio = _operators_seconds(runs, runs.release)[0] / built
        yield Line("Built faster than by the release", ratio, "times", at_least=2.5)


def release(runs: Runs) -> Iterator[Line]:
    """A release's default audit has fewer checks, so "first checks" compares like with like."""
    if not runs.release:
        return

    def both(job: Job) -> tuple[Cost, Cost]:
        counterpart = DEFAULT if job.program == "first checks" else job
        return runs.cost(job), runs.cost(replace(counterpart, of_release=True))

    fine = Job("default audit", "zarr", "stretched")
    for job, least in ((FOUR, 1), (Job("first checks"), 1), (DEFAULT, 1), (fine, 2)):
        ours, theirs = both(job)
        label = f"{job.program.capitalize()}, {job.grid}, faster than the release"
        yield Line(label, theirs.per_step / ours.per_step, "times", at_least=least)
    for job in (FOUR, DEFAULT):
        ours, theirs = both(job)
        label = f"Fixed cost, {job.program}, as a share of the release's"
        yield Line(label, 100 * ours.start_up / theirs.start_up, "%", at_most=33)


def memory(runs: Runs) -> Iterator[Line]:
    for job in (LONG, STRETCHED):
        cost = runs.cost(job)
        short, long = cost.short.peak_bytes, cost.long.peak_bytes
        yield Line(f"Peak memory, {job.grid}", max(short, long) / 1e9, "GB", at_most=2.5)
        change = 100 * abs(long / short - 1)
        yield Line(f"Its change from 4 to 40 steps, {job.grid}", change, "%", at_most=10)


def scaling(runs: Runs) -> Iterator[Line]:
    cost = runs.cost(LONG)
    yield Line("Ten times the steps", cost.long.seconds / cost.short.seconds, "times", at_most=11)
    ratio = 10 * _per_point(runs, LONG) / _per_point(runs, TENTH)
    yield Line("Ten times the points, per step", ratio, "times", at_most=11)


def cores(runs: Runs) -> Iterator[Line]:
    for layout, name in LAYOUTS.items():
        two = runs.cost(Job(layout=layout))
        ratio = runs.cost(Job(layout=layout, cores=1)).per_step / two.per_step
        yield Line(f"Two cores against one, {name}", ratio, "times", at_least=1.7)


def start_up(runs: Runs) -> Iterator[Line]:
    def warm_seconds(*arguments: object) -> float:
        command = ["wxaudit", *arguments]
        return min(runs.fastest(command, statuses=REPORTED).seconds for _ in range(3))

    yield Line("wxaudit --help", warm_seconds("--help"), "s", at_most=0.3)
    cyclone = data_path("real/gfs_cyclone_20101026_1deg.nc")
    yield Line("wxaudit audit of the GFS cyclone", warm_seconds("audit", cyclone), "s", at_most=4)


ROWS: dict[str, Callable[[Runs], Iterator[Line]]] = {
    row.__name__: row
    for row in (
        agreement,
        four_checks,
        reading,
        default_audit,
        release,
        stretched,
        operators,
        memory,
        scaling,
        cores,
        start_up,
    )
}
