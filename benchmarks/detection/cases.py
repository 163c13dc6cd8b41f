"""A case is one audit: of a sound forecast or of a planted fault, alone or against a reference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from benchmarks.detection.catalogue import FAMILIES, GROUP_OF
from benchmarks.detection.family import Family
from benchmarks.detection.scoring import KINDS, Score, is_better
from benchmarks.detection.subjects import SAMPLES, SUBJECTS, Subject, subject
from tests.support.auditing import audit
from tests.support.geometries import octahedral
from tests.support.smoothing import closes
from tests.support.views import Coarsened, OneMember, Regridded, Relabelled, Repacked
from wxaudit.physics.core.report import Finding, Report
from wxaudit.physics.forecast.model import Forecast

SOUND = "sound"
"""Stands for the fault in a case that has none."""
SYNTHETIC = ("synthetic_storm", "synthetic_globe", "synthetic_ensemble", "synthetic_runs")
YARDSTICKS = ("alone", "imperfect", "original")
"""Those of every case in the development and test sets."""
FEWEST_TO_COARSEN = 24  # rows and columns


def _members(forecast: Forecast) -> list[int]:
    return sorted({moment.member for moment in forecast.moments if moment.member is not None})


def _can_halve(forecast: Forecast) -> bool:
    geometry = forecast.geometry
    return geometry.form != "points" and not (closes(geometry) and geometry.shape[1] % 2)


def _coarsened(forecast: Forecast) -> Forecast:
    points = forecast.geometry.form == "points"  # those here all cover the globe
    return Regridded(forecast, octahedral(32)) if points else Coarsened(forecast, 2)


def pair(sound: Subject, yardstick: str) -> tuple[Forecast, Forecast | None]:
    """The forecast, before any fault is planted in it, and its reference."""
    forecast = sound.forecast
    match yardstick:
        case "alone":
            return forecast, None
        case "original":
            return forecast, forecast
        case "imperfect":  # moved by 2 degrees, and at half the resolution where its rows allow
            coarser = Coarsened(forecast) if _can_halve(forecast) else forecast
            return forecast, Relabelled(coarser, 2.0)
        case "twin":
            return forecast, sound.twin
        case "repacked":
            return Repacked(forecast), forecast
        case "coarser_reference":
            return forecast, _coarsened(forecast)
        case "coarser_forecast":
            return _coarsened(forecast), forecast
        case "member":
            *_, one, other = _members(forecast)
            return OneMember(forecast, one), OneMember(forecast, other)
    raise ValueError(f"there is no yardstick {yardstick}")


class Result(NamedTuple):
    """What is kept of one case. It went as it should if it has no flaws."""

    flaws: tuple[str, ...]
    verdict: str = "none"
    findings: tuple[Finding, ...] = ()
    score: Score = Score()


class Case(NamedTuple):
    case_set: str
    fault: str
    subject: str
    yardstick: str
    size: float = 0
    seed: int = 0

    def __str__(self) -> str:
        size = "" if self.fault == SOUND else f"/{self.size:g}"
        return f"{self.fault}/{self.subject}/{self.yardstick}{size}"

    def run(self) -> Result:
        sound = subject(self.case_set, self.subject)
        forecast, reference = pair(sound, self.yardstick)
        if self.fault == SOUND:
            report = audit(forecast, reference, sound.truth)
            flaws = ["a sound forecast failed"] if report.verdict == "fail" else []
            if self.yardstick == "original" and report.findings:
                flaws.append("a finding against itself")
            return Result(tuple(flaws), report.verdict, tuple(report.findings))
        family = FAMILIES[self.fault]
        family = family.adjust(family, sound, self.seed)
        forecast = family.plant(forecast, self.size, self.seed)
        report = audit(forecast, reference, sound.truth)
        if expected := family.expected:
            score = Score.of(report, family.variables, [expected.kind])
            if self.size in family.sizes[family.counted :]:  # a warning is enough for a mild fault
                expected = replace(expected, fails=False)
            flaws = list(expected.flaws(report))
            if expected.kind == "over_smoothing":
                flaws += self._rewards_for_blur(forecast, report)
        else:
            score = Score.of(report, family.variables, KINDS[GROUP_OF[self.fault]])
            flaws = [] if score.kind else ["no finding of a right kind names a spoilt variable"]
        return Result(tuple(flaws), report.verdict, tuple(report.findings), score)

    def _rewards_for_blur(self, blurred: Forecast, report: Report) -> Iterator[str]:
        for yardstick, judged in ((self.yardstick, report), ("alone", audit(blurred))):
            if is_better(judged, _sound_report(self.case_set, self.subject, yardstick)):
                yield f"a better verdict than the sharp field ({yardstick})"


@cache
def _sound_report(case_set: str, name: str, yardstick: str) -> Report:
    return audit(*pair(subject(case_set, name), yardstick))


def planted_cases(case_set: str, family: Family, name: str, seeds: int = 1) -> Iterator[Case]:
    """Seeds differ between cases, and also choose the wind component or the sign."""
    yardsticks = list(family.yardsticks or YARDSTICKS)
    if "original" in yardsticks and subject(case_set, name).twin:
        yardsticks.append("twin")
    settings = [(y, size) for y in yardsticks for size in family.sizes[: family.counted]] * seeds
    first_seed = family.subjects.index(name) if family.subjects else 0
    for seed, (yardstick, size) in enumerate(settings, first_seed):
        yield Case(case_set, family.name, name, yardstick, size, seed)


def sound_subjects(case_set: str) -> tuple[str, ...]:
    return (*SAMPLES, *SYNTHETIC) if case_set == "regression" else tuple(SUBJECTS[case_set])


def sound_cases(case_set: str, name: str) -> list[Case]:
    if case_set != "regression":
        yardsticks = YARDSTICKS[:1] if case_set == "regimes" else YARDSTICKS
        return [Case(case_set, SOUND, name, yardstick) for yardstick in yardsticks]
    sound = subject(case_set, name)
    geometry = sound.forecast.geometry
    can_coarsen = geometry.form == "points" or (
        _can_halve(sound.forecast) and min(geometry.shape) >= FEWEST_TO_COARSEN
    )
    possible = {
        "alone": True,
        "original": True,
        "repacked": True,
        "coarser_reference": can_coarsen,
        "coarser_forecast": can_coarsen,
        "member": len(_members(sound.forecast)) > 1,
        "twin": sound.twin is not None,
    }
    return [Case(case_set, SOUND, name, yardstick) for yardstick in filter(possible.get, possible)]
