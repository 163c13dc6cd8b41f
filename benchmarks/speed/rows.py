"""Each row of the table: the runs that it needs, and the figures that it takes from them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks.speed.runs import Job, Runs
from benchmarks.speed.timing import CORES, Failed

# The baseline finds cyclones more crudely, and so has another `quiet` as well.
SAME_REGIMES = ("all", "gale", "heat_wave", "jet")


class Line(NamedTuple):
    """Our figure and a rival's, of which less is better."""

    label: str
    units: str
    ours: float
    theirs: float | None = None
    least_ratio: float | None = None
    """The target for theirs over ours."""

    @property
    def is_missed(self) -> bool:
        return (self.theirs or math.inf) / self.ours < (self.least_ratio or 0)


class Row(NamedTuple):
    jobs: Sequence[Job]
    lines: Callable[[Runs], Iterator[Line]]


def _lengths(program: str, source: str, long: int, short: int = 2) -> tuple[Job, Job]:
    return Job(program, source, short), Job(program, source, long)


def _of_release(*jobs: Job) -> list[Job]:
    return [replace(job, of_release=True) for job in jobs]


REGULAR = _lengths("default audit", "netcdf", 8)
STRETCHED = _lengths("default audit", "stretched", 6)
SEPARATE = _lengths("separate audits", "netcdf", 8)
FOUR = _lengths("four checks", "netcdf", 18)
BASELINE, TUNED = _lengths("baseline", "netcdf", 10), _lengths("tuned baseline", "netcdf", 18)
FORMATS = [_lengths("four checks", source, 18) for source in ("deflated", "zarr", "grib")]
LENGTH = _lengths("default audit", "zarr", 40, short=4)
OPERATORS, WARM = Job("operators", "coordinates"), Job(source="cyclone")


def _step(label: str, jobs: Sequence[Job], runs: Runs) -> Iterator[Line]:
    rival = _of_release(*jobs)
    yield Line(label, "s", runs.step_seconds(*jobs), runs.step_seconds(*rival), 2)
    ours, theirs = (runs.median(long).peak_bytes / 1e9 for _, long in (jobs, rival))
    yield Line("Its peak memory", "GB", ours, theirs, 1)


def _step_row(label: str, jobs: Sequence[Job]) -> Row:
    in_turns = [each for job in jobs for each in (job, *_of_release(job))]
    return Row(in_turns, partial(_step, label, jobs))


def _audit_row(label: str, job: Job, units: str, least_ratio: float) -> Row:
    jobs = job, *_of_release(job)

    def lines(runs: Runs) -> Iterator[Line]:
        medians = map(runs.median, jobs)
        ours, theirs = (run.cpu_seconds if units == "CPU s" else run.seconds for run in medians)
        yield Line(label, units, ours, theirs, least_ratio)

    return Row(jobs, lines)


def _four_checks(runs: Runs) -> Iterator[Line]:
    ours, label = runs.step_seconds(*FOUR), "A step of four checks, against"
    yield Line(f"{label} MetPy", "s", ours, runs.step_seconds(*BASELINE), 12)
    yield Line(f"{label} tuned MetPy", "s", ours, runs.step_seconds(*TUNED))
    yield Line(f"{label} the release", "s", ours, runs.step_seconds(*_of_release(*FOUR)))


def _cores(runs: Runs) -> Iterator[Line]:
    together, apart = runs.step_seconds(*REGULAR), runs.step_seconds(*SEPARATE) / CORES
    yield Line("A step on two cores, against two separate audits", "s", together, apart, 0.95)


def _agreement(runs: Runs) -> Iterator[Line]:
    pooled = {"metric": "main", "zone": "all", "band": "all", "lead_hours": None, "start": None}
    ours = {
        (row["check"], row["regime"], row["level_hpa"]): row["value"]
        for row in runs.results(FOUR[0])["results"]
        if pooled.items() <= row.items()
    }
    gaps = {
        address: abs((ours.get(address) or math.inf) / row["value"] - 1)
        for row in runs.results(BASELINE[0])
        if row["regime"] in SAME_REGIMES
        for address in [(row["check"], row["regime"], row["pressure"])]
    }
    if not gaps:
        raise Failed("the baseline gave no numbers")
    check, regime, level = worst = max(gaps, key=gaps.__getitem__)
    label = f"Largest of {len(gaps)} gaps to MetPy's RMS ({check}, {regime}, {level:g} hPa)"
    yield Line(f"{label}, against the 3% allowed", "%", 100 * gaps[worst], 3, 1)


def _formats(runs: Runs) -> Iterator[Line]:
    for jobs in FORMATS:
        yield Line(f"A step of four checks, {jobs[0].source}", "s", runs.step_seconds(*jobs))


def _length(runs: Runs) -> Iterator[Line]:
    short, long = map(runs.median, LENGTH)
    yield Line("40 steps, against ten times 4", "s", long.seconds, 10 * short.seconds, 0.9)
    peaks = long.peak_bytes / 1e9, short.peak_bytes / 1e9
    yield Line("Peak memory of 40 steps, against 4", "GB", *peaks, 0.9)


def _operators(runs: Runs) -> Iterator[Line]:
    runs.median(OPERATORS)  # raises any failure
    seconds = median(float(run.output) for run in runs.made[OPERATORS])
    yield Line("Building the stretched grid's operators", "s", seconds)


def _start_up(runs: Runs) -> Iterator[Line]:
    yield Line("A later audit of the GFS cyclone", "s", runs.median(WARM).seconds)


USUAL_ROWS = {
    "regular": _step_row("A 0.25 degree step", REGULAR),
    "cores": Row([*REGULAR, *SEPARATE], _cores),
    "stretched": _step_row("A step of the stretched grid", STRETCHED),
    "hourly": _audit_row("744 hourly times of 20 points", Job(source="hourly"), "CPU s", 10),
    "ensemble": _audit_row("50 members of 41 leads", Job(source="ensemble"), "CPU s", 5),
    "first_audit": _audit_row("The first audit", Job("first audit", "cyclone"), "s", 2),
    "four_checks": Row([*BASELINE, *FOUR, *_of_release(*FOUR), *TUNED], _four_checks),
    "agreement": Row([FOUR[0], BASELINE[0]], _agreement),
}
ROWS = USUAL_ROWS | {
    "start_up": Row([WARM], _start_up),
    "formats": Row([job for jobs in FORMATS for job in jobs], _formats),
    "length": Row(LENGTH, _length),
    "operators": Row([OPERATORS], _operators),
}
