"""No field, however broken, may crash a check or put NaN in the report."""

import json
from datetime import timedelta
from functools import cache

import numpy as np
import pytest

from tests.support.auditing import audited
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.synthetic import geometries as g
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import CHANGING, BlowUp, Constant, Planted, Scale
from wxaudit.physics.synthetic.features import Humidity, Jet
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Place
from wxaudit.physics.synthetic.twins import OneMember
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
        (Constant(CHANGING, np.nan), None),
        (Constant(CHANGING, 0.0), None),
        (Constant(["temperature", "u", "specific_humidity"], np.inf), Place(leads=[3])),
        (Constant(CHANGING, np.nan), Place(points=GLOBE.flat()[0] > 20, members=[1])),
        (Scale(CHANGING, -1e30), Place(leads=[3], members=[0])),
        (BlowUp(0, initial_share=1e12), None),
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
