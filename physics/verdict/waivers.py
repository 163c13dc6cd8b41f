"""The built-in limits, as a team's policy loosens or waives them."""

from collections.abc import Sequence

import numpy as np

from ..checks.evidence import Evidence
from ..checks.readings import Limits, Numbers, Reading, WarnFail
from ..core.arrays import Mask
from ..core.options import Waiver
from ..core.words import within
from .yardsticks import BuiltIn, Expectation


def _loosened(steps: WarnFail, factor: Numbers, sign: int) -> WarnFail:
    """Away from the sound side, whichever side of zero a limit is on."""
    return WarnFail(*(np.where(sign * step > 0, step * factor, step / factor) for step in steps))


class Waived(BuiltIn):
    def __init__(self, waivers: Sequence[Waiver], evidence: Evidence) -> None:
        self._waivers, self._evidence = waivers, evidence

    def expect(self, reading: Reading) -> Expectation | None:
        expected, address = super().expect(reading), reading.address
        for waiver in self._waivers:
            is_meant = (
                expected
                and waiver.check == address.check
                and waiver.metric in (None, address.metric)
                and waiver.variable in (None, *reading.variables)
                and waiver.level_hpa in (None, address.level, address.top)
            )
            if expected and is_meant:
                factor = np.where(self._cells(waiver, reading), waiver.factor or np.nan, 1)
                above, below = expected.limits
                limits = Limits(_loosened(above, factor, 1), _loosened(below, factor, -1))
                expected = expected._replace(limits=limits)
        return expected

    def _cells(self, waiver: Waiver, reading: Reading) -> Mask:
        regimes, zones = self._evidence.regimes, self._evidence.zones
        if reading.cell:
            regimes, zones = reading.cell[:1], reading.cell[1:]
        regimes = regimes[: len(np.atleast_2d(reading.value))]
        rows = [waiver.regime in (None, regime) for regime in regimes]
        return np.outer(rows, [waiver.zone in (None, zone) for zone in zones])


def told(waiver: Waiver) -> str:
    subject = " ".join(filter(None, (waiver.check, waiver.metric)))
    subject += f" for {waiver.variable}" if waiver.variable else ""
    subject += within([waiver.regime or "all"], [waiver.zone or "all"])
    subject += f" at {waiver.level_hpa:g} hPa" if waiver.level_hpa else ""
    done = f"loosened {waiver.factor:g} times" if waiver.factor else "waived"
    return f"The built-in limit of {subject} is {done}: {waiver.reason}"
