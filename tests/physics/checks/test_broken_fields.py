"""No field, however broken, may crash a check or put NaN in the report."""

import json
from datetime import timedelta
from functools import cache

import numpy as np
import pytest

from tests.support import faults
from tests.support import geometries as g
from tests.support.atmospheres import Humidity
from tests.support.auditing import audited
from tests.support.faults import CHANGING
from tests.support.views import OneMember
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.features import Jet
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Place
from wxaudit.physics.synthetic.waves import Weather

GLOBE = g.gaussian(24)
CHECKS = [name for name, check in all_checks().items() if check.rank >= 70 and name != "noise"]


@cache
def sound():
    weather = Weather(smallest_km=3000)
    return SampledForecast(
        Atmosphere((Jet(), Humidity(), weather)),
        GLOBE,
        levels=(850, 500, 250),
        leads=(0, 3),
        starts=(EPOCH, EPOCH + timedelta(hours=3)),
        members=range(2),
        errors=ErrorGrowth(weather),
    )


@pytest.mark.parametrize(
    ("fault", "place"),
    [
        (Fault(faults.constant, CHANGING, np.nan), None),
        (Fault(faults.constant, CHANGING, 0.0), None),
        (
            Fault(faults.constant, ["temperature", "u", "specific_humidity"], np.inf),
            Place(leads=[3]),
        ),
        (Fault(faults.constant, CHANGING, np.nan), Place(points=GLOBE.flat()[0] > 20, members=[1])),
        (Fault(faults.scaled, CHANGING, -1e30), Place(leads=[3], members=[0])),
        (Fault(faults.blowing_up(0), faults.DYNAMICS, 1e12), None),
    ],
    ids=["missing", "zero", "infinite", "half missing", "huge", "blown up"],
)
@pytest.mark.filterwarnings("error")
def test_broken_fields_give_a_strict_report(fault, place):
    broken, truth = Planted(sound(), fault, place), OneMember(sound(), 0)
    for pair in ((broken, sound()), (sound(), broken)):
        report = audited(CHECKS, *pair, truth)
        json.dumps(report.model_dump(mode="json"), allow_nan=False)
        assert {r.check for r in (*report.results, *report.not_assessed)} >= set(CHECKS)
        assert not any("nan" in finding.message.split() for finding in report.findings)
