"""The baseline and the pooled summary."""

import re
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy import stats

from tests.support import faults
from tests.support.views import Subset
from wxaudit.physics.audit.request import Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.report import DatasetSummary, GridSummary, Provenance, Report, Row
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.report.history.baseline import MIN_RUNS, against_baseline
from wxaudit.physics.report.history.pooling import pool
from wxaudit.physics.report.history.summary import summarise
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise
from wxaudit.physics.synthetic.places import Place

TIME = datetime(2024, 1, 1, tzinfo=UTC)


def report(everywhere, quiet=None, *, verdict="pass", points=100, is_global=False, ratio=None):
    values = {"all": everywhere, "quiet": quiet or everywhere}
    grid = GridSummary(kind="regular", points=points, zones=["all"], is_global=is_global)
    return Report(
        verdict=verdict,
        findings=[],
        scorecard={"geostrophic": dict.fromkeys(values, "pass")},
        results=[
            Row(check="geostrophic", regime=name, value=v, units="m/s", status="pass", ratio=ratio)
            for name, v in values.items()
        ],
        not_assessed=[],
        regimes=[],
        events=[],
        skill=[],
        forecast=DatasetSummary(
            grid=grid, levels_hpa=[500], times=[TIME], members=[], variables=[], assumptions=[]
        ),
        provenance=Provenance(version="0", options={}, checksums={}, timings={}),
    )


def runs(values):
    return [summarise(report(value), TIME) for value in values]


USUAL = runs([4.0, 4.2, 3.9, 4.1, 4.0, 3.8])


@pytest.mark.parametrize(
    ("value", "severity"), [(11, "warn"), (30, "fail"), (1.5, "warn"), (0.1, "warn")]
)
def test_a_departure_either_way_is_one_finding_that_reaches_the_verdict(value, severity):
    judged = against_baseline(report(value), USUAL)
    (finding,) = judged.findings
    assert (finding.kind, finding.yardstick, finding.severity) == (
        "regression",
        "baseline",
        severity,
    )
    assert f"is {value} m/s" in finding.message
    assert "usual 4 m/s" in finding.message
    assert re.fullmatch(r".*geostrophic.* is [\d.]+ times the model's usual\.", finding.headline)
    assert judged.verdict == judged.scorecard["geostrophic"]["all"] == severity
    assert {row.status for row in judged.results} == {severity}


def test_a_warning_does_not_hide_that_the_audit_was_inconclusive():
    assert against_baseline(report(11, verdict="inconclusive"), USUAL).verdict == "inconclusive"


def test_the_globe_is_held_tighter_than_a_region():
    assert against_baseline(report(7.5, is_global=True), USUAL).findings
    assert not against_baseline(report(7.5), USUAL).findings


def test_a_storm_that_leaves_the_quiet_part_alone_is_no_regression():
    assert not against_baseline(report(12, quiet=4.5), USUAL).findings


def test_two_bad_nights_do_not_become_the_baseline():
    assert against_baseline(report(30), USUAL + runs([30, 30])).verdict == "fail"


def test_too_short_a_history_is_said_and_not_judged():
    judged = against_baseline(report(40), USUAL[: MIN_RUNS - 1])
    assert (judged.verdict, judged.findings) == ("pass", [])
    assert "it has 4" in judged.not_assessed[0].reason


def test_another_grid_is_another_setup():
    assert summarise(report(9), TIME).setup == USUAL[0].setup
    assert summarise(report(4, points=400), TIME).setup != USUAL[0].setup


def test_three_years_of_persistent_weather_raise_no_alarm():
    random, anomaly, series = np.random.default_rng(0), 0.0, []
    for day in range(3 * 365):
        anomaly = 0.7 * anomaly + 0.15 * np.sqrt(1 - 0.7**2) * random.standard_normal()
        series.append(4 * np.exp(anomaly + 0.3 * np.cos(2 * np.pi * day / 365)))
    history = runs(series)
    assert not any(
        against_baseline(report(value), history[max(0, day - 30) : day]).findings
        for day, value in enumerate(series)
    )


def test_a_real_week_raises_no_alarm_and_planted_faults_do(data, tmp_path):
    """Each of 28 analyses over Norway is one run: no averaging, and a small, mountainous domain."""
    week = open_forecast(sorted(data.glob("real/era5_norway_*.nc")), scratch=tmp_path)

    def audited(forecast, moment):
        with run(Inputs(Source([Subset(forecast, moments=[moment])]))) as outcome:
            return outcome.report

    def regressions(audit, earlier):
        findings = against_baseline(audit, [summarise(each, TIME) for each in earlier]).findings
        return [finding for finding in findings if finding.kind == "regression"]

    reports = [audited(week, moment) for moment in week.moments]
    for series in (reports, reports[::-1]):
        assert not any(regressions(series[n], series[:n]) for n in range(MIN_RUNS, len(series)))
    for fault, check in (
        (height_noise(2), "geostrophic"),
        (Fault(faults.offset, ["temperature"], 2), "hydrostatic"),
        (Fault(faults.blurred, faults.CHANGING, 1.5), "noise"),
    ):
        (finding,) = regressions(audited(Planted(week, fault), week.moments[-1]), reports[:-1])
        assert check in finding.checks
    for index in range(MIN_RUNS, len(reports)):
        assert not regressions(reports[index], reports[index - MIN_RUNS : index])
    for level, kelvins in ((700, 2), (700, -2), (1000, 2), (1000, -2)):
        warm = Planted(week, Fault(faults.offset, ["temperature"], kelvins), Place(levels=[level]))
        (finding,) = regressions(audited(warm, week.moments[-1]), reports[:-1])
        assert level in finding.levels_hpa
        assert ("too thin" if kelvins > 0 else "too thick") in finding.headline


def test_pooled_intervals_are_students():
    values, ratios = [4.0, 5.5, 3.5, 6.0], [1.0, 2.0, 0.5, 4.0]
    summary = pool(summarise(report(v, ratio=r), TIME) for v, r in zip(values, ratios, strict=True))
    row = summary.results[0]
    assert (summary.runs, summary.verdicts, row.mean) == (4, {"pass": 4}, 4.75)
    assert row.interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    expected = np.exp(stats.ttest_1samp(np.log(ratios), 0).confidence_interval())
    assert row.ratio_interval == pytest.approx(expected)
    assert pool(USUAL[:1]).results[0].interval is None
