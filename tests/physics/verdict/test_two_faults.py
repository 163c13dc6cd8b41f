"""No fault hides another, and an excuse is only a floor."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import wxaudit
from tests.support import faults
from tests.support.storm import in_memory, kinds, storm
from tests.support.views import Repacked
from wxaudit.physics.statistics.estimates import PairedEstimate
from wxaudit.physics.synthetic.faults import Fault, Planted, add_white_noise, height_noise
from wxaudit.physics.synthetic.places import Place

OPTIONS = {"checks": ["hydrostatic", "geostrophic", "thermal_wind", "noise"], "regimes": []}
LEVELS = (850, 700, 600, 500, 400, 300)
FAULTS = {
    "height noise": (height_noise(6), "noise", "geopotential"),
    "wind noise": (Fault(add_white_noise, ["v"], 3), "noise", "v"),
    "weak winds": (Fault(faults.scaled, ["u", "v"], 0.75), "imbalance", "u"),
    "reversed winds": (Fault(faults.scaled, ["u", "v"], -1), "imbalance", "u"),
    "warm air": (Fault(faults.offset, ["temperature"], 5), "bias", "temperature"),
    "blurred wind": (Fault(faults.blurred, ["u"], 2), "over_smoothing", "u"),
    "flat wind": (Fault(faults.constant, ["u"], 3), "bad_data", "u"),
}


def sound():
    return storm(leads=(0,), levels=LEVELS)


def names(report, kind, variable, level):
    return any(
        f.kind == kind and variable in f.variables and level in f.levels_hpa
        for f in report.findings
    )


@settings(max_examples=10)
@given(st.sampled_from(list(combinations(FAULTS, 2))), st.permutations([700, 300]))
def test_two_faults_on_different_levels_are_both_named(pair, levels):
    faulty = sound()
    for name, level in zip(pair, levels, strict=True):
        faulty = Planted(faulty, FAULTS[name][0], Place(levels=[level]))
    report = wxaudit.audit(faulty, sound(), options=OPTIONS)
    for name, level in zip(pair, levels, strict=True):
        assert names(report, *FAULTS[name][1:], level), [f.message for f in report.findings]


@pytest.mark.parametrize(
    "pair",
    [
        ("height noise", "reversed winds"),
        ("height noise", "warm air"),
        ("wind noise", "warm air"),
        ("weak winds", "warm air"),
        ("warm air", "blurred wind"),
        ("flat wind", "height noise"),
    ],
    ids=" and ".join,
)
def test_two_faults_in_different_variables_are_both_named(pair):
    faulty = Planted(Planted(sound(), FAULTS[pair[0]][0]), FAULTS[pair[1]][0])
    report = wxaudit.audit(faulty, sound(), options=OPTIONS)
    assert all(names(report, *FAULTS[name][1:], 500) for name in pair)


def test_coarse_packing_excuses_its_noise_but_not_reversed_winds():
    packed = in_memory(Repacked(sound(), bits=7))
    assert wxaudit.audit(packed, options=OPTIONS).verdict != "fail"
    report = wxaudit.audit(Planted(packed, Fault(faults.scaled, ["u", "v"], -1)), options=OPTIONS)
    assert (report.verdict, kinds(report)[0]) == ("fail", "imbalance")


@pytest.mark.parametrize("groups", [3.0, 4.5, 20.0])
def test_intervals_take_students_t(groups):
    comparison = PairedEstimate(None, None, np.array([groups]), None, None, None)
    assert comparison.errors_spanning(0.025) == pytest.approx(stats.t.ppf(0.975, groups - 1))
