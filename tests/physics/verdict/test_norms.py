"""Norms and the budget of false alarms, on readings that are written by hand."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.checks.rules import EVERYWHERE, Reading, Rule, Symptom
from wxaudit.physics.core.limits import at_most
from wxaudit.physics.statistics.totals import Address
from wxaudit.physics.verdict.corroboration import corroborate
from wxaudit.physics.verdict.departures import STATUSES, Results
from wxaudit.physics.verdict.norms import Norms, WithNorms, built_in_norms
from wxaudit.physics.verdict.yardsticks import BuiltInYardstick

LARGE, SMALL, FINE = (25e3, 5e14), (25e3, 1e12), (2.5e3, 1e12)
CALM = {"gfs": -3, "ifs": -3}


def name(domain="large", check="geostrophic"):
    return f"{check} main - imbalance high built_in {domain}"


def reading(value, check="geostrophic", level=500, lead=None, **rule):
    """It warns at 10 and fails at 11, so a step is 1."""
    rule = Rule(Symptom("imbalance"), at_most(10, 11), **{"accuses": ("u", "v")} | rule)
    return Reading(Address(check, "main", level=level, lead=lead), value, rule, cell=EVERYWHERE)


def grades(*readings, margins=None, extent=LARGE):
    norms = Norms(margins or {name(): CALM, name(check="thermal_wind"): CALM})
    evidence = SimpleNamespace(extent=extent, regimes=("all",), zones=("all",))
    results = Results(evidence.regimes, evidence.zones)
    results.evaluate(readings, [WithNorms(BuiltInYardstick((), evidence), norms, evidence)])
    corroborate(results, norms, evidence)
    return [STATUSES[departure.grade] for departure in results.departures]


@pytest.mark.parametrize(("value", "expected"), [(10.9, []), (12, ["warn"]), (13.1, ["fail"])])
def test_a_lone_departure_from_a_norm_must_be_far_out_to_fail(value, expected):
    assert grades(reading(value)) == expected


@pytest.mark.parametrize(("value", "expected"), [(10.1, ["warn"]), (11.1, ["fail"])])
def test_a_law_needs_no_support_and_is_never_widened(value, expected):
    assert grades(reading(value, is_law=True), margins={name(): {"gfs": 9}}) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {"check": "thermal_wind"}, "fail"),
        ({}, {"check": "thermal_wind", "accuses": ("temperature",)}, "warn"),
        ({}, {"level": 300}, "fail"),
        ({}, {"level": 450}, "warn"),
        ({"lead": 0}, {"lead": 24}, "fail"),
        ({"lead": 0}, {"lead": 6}, "warn"),
    ],
)
def test_only_independent_evidence_supports_a_departure(first, second, expected):
    assert grades(reading(11.5, **first), reading(11.5, **second)) == [expected] * 2


@given(st.lists(st.floats(-3, 30), min_size=1, max_size=6))
def test_nothing_that_a_source_has_done_departs(steps):
    margins = {name(): {f"model{i}": own for i, own in enumerate(steps)}}
    worst = 10 + max(steps)
    assert grades(reading(worst), reading(worst, level=200), margins=margins) == []
    assert grades(reading(max(worst, 10) + 5), margins=margins)


def test_a_norm_with_one_source_only_warns():
    assert grades(reading(99), margins={name(): {"gfs": -3}}) == ["warn"]


def test_a_fine_grid_may_do_what_a_globe_has_done_but_not_the_reverse():
    calm = {name(domain): CALM for domain in ("fine", "small", "large")}
    wild = {"gfs": 8, "ifs": 8}
    assert grades(reading(15), margins=calm | {name("large"): wild}, extent=FINE) == []
    assert grades(reading(15), margins=calm | {name("fine"): wild}, extent=SMALL) == ["fail"]


def test_a_source_can_be_left_out():
    margins = Norms({name(): {"wrf": 8, **CALM}}).without("wrf").margins
    assert grades(reading(15), margins=margins) == ["fail"]


def test_another_package_s_check_keeps_its_limits():
    assert grades(reading(11.1), margins={name(check="noise"): CALM}) == ["fail"]


def test_the_shipped_norms_are_of_today_s_checks():
    agreement = {"nonlinear_balance", "thickness", "sea_level", "wind_profile", "moisture"}
    assert agreement | {"noise", "patterns"} <= built_in_norms().checks <= all_checks().keys()
