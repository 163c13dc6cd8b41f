"""Rules, yardsticks, causes and blame, on readings that are written by hand."""

import ast
import random
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from wxaudit.physics import verdict
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.checks.rules import EVERYWHERE, Pair, Reading, Rule, Symptom
from wxaudit.physics.core.limits import Tolerance, at_least, at_most, either_sign
from wxaudit.physics.core.options import Waiver
from wxaudit.physics.core.words import literal
from wxaudit.physics.statistics.totals import Address
from wxaudit.physics.verdict import causes
from wxaudit.physics.verdict.departures import STATUSES, Results
from wxaudit.physics.verdict.findings import judge
from wxaudit.physics.verdict.norms import Norms
from wxaudit.physics.verdict.wording import sentence
from wxaudit.physics.verdict.yardsticks import (
    BuiltInYardstick,
    ReferenceYardstick,
    StartYardstick,
    around,
)

LEVELS = [1000, 850, 700, 500, 300, 200, 100]
EVIDENCE = SimpleNamespace(
    regimes=("all", "quiet", "cyclone"),
    zones=("all",),
    leads=[0],
    extremes=(),
    addresses={"noise": []},
    dataset=SimpleNamespace(
        levels=lambda name: LEVELS, forecast=SimpleNamespace(derived=(), moments=())
    ),
    own=lambda address: None,
    comparison=lambda address: None,
)
HIGH = Symptom("imbalance", "It is too ${low|high}$at: $measure.")
WIND, HEIGHT, WARMTH = ("u", "v"), ("geopotential",), ("temperature",)


def reading(value, rule, check="geostrophic", level=500, lead=None, **fields):
    address = Address(check, "main", level=level, lead=lead)
    return Reading(address, value, rule, **{"cell": EVERYWHERE} | fields)


def evaluated(*readings, waivers=()):
    results = Results(EVIDENCE.regimes, EVIDENCE.zones)
    built_in = BuiltInYardstick(waivers, EVIDENCE)
    results.evaluate(readings, [ReferenceYardstick(), StartYardstick(readings, [0]), built_in])
    return results


def grades(*readings, **more):
    return [(d.yardstick, STATUSES[d.grade]) for d in evaluated(*readings, **more).departures]


def failed(name, variables, **fields):
    return reading(9, Rule(Symptom(name, "Off."), at_most(1, 2), accuses=variables), **fields)


def passed(variables, **fields):
    return reading(0, Rule(HIGH, at_most(1, 2), accuses=variables, clears=variables), **fields)


def findings(*readings):
    found = judge(EVIDENCE, evaluated(*readings), Norms({}), lambda *_: None).findings
    return [(finding.kind, *finding.variables) for finding in found]


@pytest.mark.parametrize(
    ("limits", "value", "expected"),
    [
        (at_most(1, 2), 1, []),
        (at_most(1, 2), 1.5, ["warn"]),
        (at_most(1, 2), 3, ["fail"]),
        (at_most(1), 1e9, ["warn"]),
        (at_least(2, 1), 1.5, ["warn"]),
        (at_least(2, 1), 0, ["fail"]),
        (either_sign(1, 2), -3, ["fail"]),
    ],
)
def test_limits_grade_a_value(limits, value, expected):
    assert [grade for _, grade in grades(reading(value, Rule(HIGH, limits)))] == expected


@pytest.mark.parametrize(("value", "limit"), [(np.nan, 1), (5, np.nan)])
def test_no_value_or_no_limit_is_not_a_pass(value, limit):
    assert evaluated(reading(value, Rule(HIGH, at_most(limit)))).judged == []


def test_a_pooled_row_takes_the_worst_grade_in_each_regime():
    rule = Rule(HIGH, at_most(1, 2))
    lower = reading(np.array([[0.5], [np.nan], [1.5]]), rule, level=850, cell=None)
    upper = reading(np.array([[3.0], [np.nan], [0.5]]), rule, level=300, cell=None)
    results = evaluated(lower, upper)
    statuses = results.statuses(results.departures)
    assert [STATUSES[g] for g in statuses[Address("geostrophic", "main")].flat] == [
        "fail",
        "not_assessed",
        "warn",
    ]
    assert [STATUSES[g] for g in statuses[lower.address].flat] == ["pass", "not_assessed", "warn"]


def test_a_reference_replaces_the_limits_only_where_it_covers_and_the_rule_allows():
    rule = Rule(HIGH, at_most(1, 2), from_reference=Tolerance(1.5, 2))
    assert grades(reading(5, rule, pair=Pair(5, 5))) == []
    assert grades(reading(5, rule, pair=Pair(5, 3))) == [("reference", "warn")]
    assert grades(reading(5, rule, pair=Pair(5, 5, covers=False))) == [("built_in", "fail")]
    always = replace(rule, always_applies=True)
    assert grades(reading(5, always, pair=Pair(5, 5))) == [("built_in", "fail")]


@pytest.mark.parametrize(
    ("tolerance", "pair", "warns_below", "warns_above"),
    [
        (Tolerance(2, 4), Pair(0, 3), -np.inf, 6),
        (Tolerance(2, 4).both_ways(), Pair(0, 3), 1.5, 6),
        (Tolerance(2, 4, difference=True).both_ways(), Pair(0, 3), 1, 5),
        (Tolerance(1.1, 4, floor=4), Pair(0, 3), -np.inf, 7),
        (Tolerance(1.1, 4, floor=4, in_quadrature=True), Pair(0, 3), -np.inf, 5),
        (Tolerance(2, 4, difference=True), Pair(0, 3, error=1, sigmas=(3, 2)), -np.inf, 6),
        (Tolerance(2, 4, difference=True), Pair(0, 3, error=5, sigmas=(3, 2)), -np.inf, 13),
    ],
)
def test_a_departure_is_large_over_the_floor_and_beyond_chance(
    tolerance, pair, warns_below, warns_above
):
    limits = around(pair, tolerance)
    assert (limits.below.warn, limits.above.warn) == pytest.approx((warns_below, warns_above))


@pytest.mark.parametrize(("values", "leads"), [((1, 5, 1, 1), []), ((1, 1, 5, 5), [12, 18])])
def test_a_change_from_the_start_must_last(values, leads):
    rule = Rule(HIGH, from_start=Tolerance(2, 4))
    results = evaluated(*(reading(v, rule, lead=6 * step) for step, v in enumerate(values)))
    assert [departure.address.lead for departure in results.departures] == leads


def test_a_waiver_loosens_or_lifts_only_its_own_limit():
    def waived(**fields):
        waiver = Waiver(**{"check": "geostrophic", "reason": "known"} | fields)
        return grades(reading(3, Rule(HIGH, at_most(1, 2))), waivers=[waiver])

    assert waived() == []
    assert waived(factor=2) == [("built_in", "warn")]
    assert waived(level_hpa=850) == waived(check="hydrostatic") == [("built_in", "fail")]


@pytest.mark.parametrize(("value", "said"), [(3, "too high at 500 hPa: 3 m/s"), (-3, "too low at")])
def test_a_sentence_says_which_side(value, said):
    (departure,) = evaluated(reading(value, Rule(HIGH, either_sign(1, 2)))).departures
    assert said in sentence(departure, {})


def test_a_symptom_with_no_words_or_a_mistyped_blank_still_gives_a_sentence():
    plain, mistyped = (Rule(Symptom("shear", words), at_most(1)) for words in ("", "At $levle."))
    said = [sentence(d, {}) for d in evaluated(reading(3, plain), reading(3, mistyped)).departures]
    assert said[0].startswith("Geostrophic imbalance at 500 hPa is too high: it is 3 m/s, against")
    assert said[1] == "At $levle."


def test_a_users_text_in_a_sentence_stays_text():
    text = "run$at ${a|b} $$.nc"
    rule = Rule(Symptom("bad_data", f"{literal(text)} $note"), at_most(0))
    (departure,) = evaluated(reading(1, rule, notes={"note": text})).departures
    assert sentence(departure, {}) == f"{text} {text}"


def test_two_variables_that_disagree_are_both_named_until_a_third_decides():
    disagree = failed("imbalance", HEIGHT + WIND)
    assert findings(disagree) == [("imbalance", *HEIGHT, *WIND)]
    assert findings(disagree, passed(HEIGHT + WARMTH)) == [("imbalance", *WIND)]
    assert findings(disagree, failed("imbalance", HEIGHT + WARMTH)) == [("imbalance", *HEIGHT)]
    assert findings(disagree, passed(HEIGHT + WARMTH, level=100)) == findings(disagree)


def test_a_fault_explains_departures_only_at_its_own_variables_and_levels():
    noise = failed("noise", HEIGHT, check="noise")
    assert findings(noise, failed("imbalance", HEIGHT + WIND)) == [("noise", *HEIGHT)]
    assert len(findings(noise, failed("imbalance", HEIGHT + WIND, level=100))) == 2
    assert len(findings(noise, failed("imbalance", WARMTH + WIND))) == 2


def test_a_symptom_with_no_cause_is_a_kind_of_its_own():
    assert findings(failed("wobble", WARMTH)) == [("wobble", *WARMTH)]


def test_rank_decides_precedence_and_the_order_of_rows_and_readings_does_not(monkeypatch):
    readings = [failed(name, HEIGHT) for name in ("noise", "copy", "tails", "spike")]
    readings.append(failed("tails", WARMTH))
    expected = [("inconsistency", *HEIGHT), ("bias", *WARMTH)]
    shuffle = random.Random(0).sample
    for _ in range(5):
        monkeypatch.setattr(
            causes, "CAUSES", dict(shuffle([*causes.CAUSES.items()], len(causes.CAUSES)))
        )
        assert findings(*shuffle(readings, len(readings))) == expected
    causes.CAUSES[0] = next(cause for cause in causes.CAUSES.values() if "spike" in cause.shown_by)
    assert findings(*readings)[0] == ("artefact", *HEIGHT)


def test_the_verdict_names_checks_only_in_its_tables():
    for path in Path(verdict.__file__).parent.glob("*.py"):
        tree = ast.parse(path.read_text())
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        texts = {n.value for f in functions for n in ast.walk(f) if isinstance(n, ast.Constant)}
        assert texts.isdisjoint(all_checks()), path.name
