"""Each variable against the reference's own."""

import numpy as np
import pytest

from tests.support import faults
from tests.support.auditing import audited, reason, value
from tests.support.storm import storm
from tests.support.views import Coarsened, Subset
from wxaudit.physics.synthetic.faults import Fault, Planted

CHECK = "bias_and_pattern"
WIND = ("u", "v")


@pytest.mark.parametrize(
    ("fault", "metric", "expected", "words"),
    [
        (Fault(faults.offset, ("temperature",), 15), "main", 15, "too high"),
        (Fault(faults.offset, ("geopotential",), -2000), "main", -2000, "too low"),
        (Fault(faults.scaled, WIND, 0.5), "spread_ratio", 0.5, "too weak"),
        (Fault(faults.scaled, WIND, -1), "correlation", -1, "not the reference's"),
    ],
)
def test_a_spoilt_variable_is_measured_and_named_alone(fault, metric, expected, words):
    report = audited(CHECK, Planted(storm(), fault), storm())
    found = value(report, metric, variable=fault.variables[0], level_hpa=500)
    assert found == pytest.approx(expected, rel=1e-3)
    (finding,) = report.findings
    assert (finding.severity, *finding.variables) == ("fail", *fault.variables)
    assert (finding.yardstick, words in finding.message) == ("reference", True)


def test_the_correlation_is_numpy_s():
    ours, theirs = (Subset(storm(seed=s), moments=storm().moments[:1]) for s in (0, 1))
    fields = [side.read("temperature", side.moments[0], 500) for side in (ours, theirs)]
    moments = np.cov(fields, aweights=np.cos(np.radians(ours.geometry.flat()[0])))
    found = value(
        audited(CHECK, ours, theirs), "correlation", variable="temperature", level_hpa=500
    )
    assert found == pytest.approx(moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1]), abs=2e-3)


@pytest.mark.parametrize("reference", [lambda: storm(seed=1), lambda: Coarsened(storm(), 3)])
def test_other_weather_or_another_grid_is_no_fault(reference):
    assert audited(CHECK, storm(), reference()).verdict == "pass"


def test_it_says_that_it_needs_a_reference():
    assert "reference" in reason(audited([CHECK, "hydrostatic"], storm()), CHECK)


def test_lead_excuses_nothing_while_the_other_variables_are_the_reference_s():
    late = storm(leads=(240,))
    (finding,) = audited(CHECK, Planted(late, Fault(faults.scaled, WIND, 0.5)), late).findings
    assert finding.variables == ["u", "v"]
