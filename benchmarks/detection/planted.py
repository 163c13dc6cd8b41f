"""The cases that hold a fault."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from benchmarks.detection.auditing import Result, audit
from benchmarks.detection.expectations import is_better
from benchmarks.detection.plantings import PLANTINGS, REAL, Planting
from benchmarks.detection.subjects import subject
from wxaudit.physics.core.report import Report
from wxaudit.physics.forecast.model import Forecast


class PlantedCase(NamedTuple):
    fault: str
    subject: str
    yardstick: str  # "alone"; "reference", the sound original; or "twin", another realisation
    size: float
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.fault}/{self.subject}/{self.yardstick}/{self.size:g}"

    def run(self) -> Result:
        sound = subject(self.subject)
        planting = PLANTINGS[self.fault]
        forecast, expected = planting.plant(sound, self.size, self.seed)
        if self.size in planting.smaller:  # a mild fault is caught if it is warned of
            expected = replace(expected, fails=False)
        report = audit(forecast, _reference(self.subject, self.yardstick), sound.truth)
        flaws = list(expected.flaws(report))
        if expected.kind == "over_smoothing":
            flaws += self._rewards(forecast, report)
        return Result.of(report, flaws)

    def _rewards(self, blurred: Forecast, report: Report) -> Iterator[str]:
        for yardstick, judged in ((self.yardstick, report), ("alone", audit(blurred))):
            if is_better(judged, _sound_report(self.subject, yardstick)):
                yield f"a better verdict than the sharp field ({yardstick})"


def _reference(name: str, yardstick: str) -> Forecast | None:
    sound = subject(name)
    return {"alone": None, "reference": sound.forecast, "twin": sound.twin}[yardstick]


@cache
def _sound_report(name: str, yardstick: str) -> Report:
    return audit(subject(name).forecast, _reference(name, yardstick))


def required_cases(planting: Planting, name: str, seeds: int = 1) -> Iterator[PlantedCase]:
    """Seeds differ between cases, and also choose the wind component or the sign."""
    yardsticks = list(planting.yardsticks)
    if "reference" in yardsticks and subject(name).twin:
        yardsticks.append("twin")
    settings = [(yardstick, size) for yardstick in yardsticks for size in planting.sizes] * seeds
    for seed, (yardstick, size) in enumerate(settings, planting.subjects.index(name)):
        yield PlantedCase(planting.name, name, yardstick, size, seed)


def ladders(planting: Planting, present: list[str]) -> Iterator[list[PlantedCase]]:
    """Ever milder cases, in the first real subject and in the last subject."""
    real = [name for name in present if name in (*REAL, "ifs_ensemble")]
    for name in dict.fromkeys(real[:1] + present[-1:]) if planting.smaller else ():
        for yardstick in planting.yardsticks:
            yield [PlantedCase(planting.name, name, yardstick, size) for size in planting.smaller]
