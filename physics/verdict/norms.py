"""The built-in norms: how far sound models go, as measured by `python -m benchmarks.norms fit`.

A rule's own limits give a norm its shape: how it depends on area, level and spacing. The data say
how many steps beyond those limits each source of sound data has gone, where a step is the distance
from the limit that warns to the one that fails. The norm lies a little beyond the furthest.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from math import sqrt

import numpy as np

from ..checks.evidence import Evidence
from ..checks.rules import WHOLE, Reading
from ..core.arrays import Doubles
from ..core.limits import Limits, WarnFail
from ..statistics.totals import TIME_AXES
from .yardsticks import Expectation, Yardstick

FINE_SPACING = 10e3  # m; finer grids resolve convection and mountain waves
SMALL_AREA = 1e13  # m2; a smaller domain holds only a few weather systems
SAFETY = 1.0  # steps beyond the furthest source, over the root of the number of sources
FAR_INSIDE = -3.0  # steps; how much further inside a limit a value lies does not matter

Margins = Mapping[str, Mapping[str, float]]
"""By the name of a norm and then by source: the most steps beyond the rule's own limit."""


def domains(spacing: float, area: float) -> tuple[str, ...]:
    """The forecast's kind of domain, and then those that stray less, whose norms bind it too."""
    if spacing < FINE_SPACING:
        return "fine", "small", "large"
    return ("small", "large") if area < SMALL_AREA else ("large",)


@dataclass(frozen=True)
class Norms:
    """What sound data have done."""

    margins: Margins

    @cached_property
    def checks(self) -> set[str]:
        """The checks that were measured. Another package's limits apply as they are written."""
        return {name.split()[0] for name in self.margins}

    def without(self, source: str) -> "Norms":
        """The norms without what one source has done. They may still fail what they now may."""
        return Norms(
            {
                name: {s: FAR_INSIDE if s == source else steps for s, steps in own.items()}
                for name, own in self.margins.items()
            }
        )

    def names(self, reading: Reading, yardstick: str, sign: int, evidence: Evidence) -> list[str]:
        """The norms that bear on one side of a reading, its own first; none for a law."""
        check, metric, variable = reading.address[:3]
        if (
            reading.rule.is_law
            or yardstick not in ("built_in", "start")
            or check not in self.checks
        ):
            return []
        side = "high" if sign > 0 else "low"
        name = f"{check} {metric} {variable or '-'} {reading.rule.symptom.name} {side} {yardstick}"
        return [f"{name} {domain}" for domain in domains(*evidence.extent)]

    def sources(self, name: str) -> int:
        """How many independent sources stand behind a norm."""
        return len(self.margins.get(name, ()))

    def widened(
        self, names: Sequence[str], limits: WarnFail, sign: int, value: Doubles
    ) -> WarnFail:
        """A rule's limits on one side, moved out beyond what sound data have done."""
        if not (sign * value > sign * limits.warn).any():  # as nearly always, so spare the work
            return limits
        known = [own.values() for name in names if (own := self.margins.get(name))]
        steps = max([0, *(max(own) + SAFETY / sqrt(len(own)) for own in known)])
        step = sign * np.nan_to_num(limits.step, posinf=0)
        warn = limits.warn + steps * step
        return WarnFail(warn, np.where(np.isinf(limits.fail), limits.fail, warn + step))


@cache
def built_in_norms() -> Norms:
    """The norms that ship with wxaudit."""
    return Norms(json.loads((files(__package__) / "norms.json").read_bytes())["margins"])


class WithNorms(Yardstick):
    """Another yardstick, whose limits are widened wherever they are norms."""

    def __init__(self, yardstick: Yardstick, norms: Norms, evidence: Evidence) -> None:
        self._yardstick, self._norms, self._evidence = yardstick, norms, evidence
        self.name = yardstick.name

    def expect(self, reading: Reading) -> Expectation | None:
        if (expected := self._yardstick.expect(reading)) is None:
            return None
        value = np.atleast_2d(np.where(expected.judged, expected.value, np.nan))
        if reading.address.axes & TIME_AXES:  # through time, only the regime `all` is judged
            value[..., WHOLE + 1 :, :] = np.nan
        sides = []
        for sign, limits in zip((1, -1), expected.limits, strict=True):
            names = self._norms.names(reading, expected.name or self.name, sign, self._evidence)
            sides.append(self._norms.widened(names, limits, sign, value) if names else limits)
        return expected._replace(limits=Limits(*sides))
