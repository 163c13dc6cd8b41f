"""The table of extremes over many runs."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.support import seasons
from tests.support.seasons import BALANCES, SUMMER_GALE_MS, SUMMER_GALES, cut_in_gales, pooled
from wxaudit.physics.core.report import Extreme
from wxaudit.physics.report.season.model import RunExtremes, Storm
from wxaudit.physics.report.season.pooling import pool_extremes

FIRST = datetime(2025, 1, 1, tzinfo=UTC)
ONE_EVENT = 1.512  # the factor to either end of the interval that an audit gives one event


def entry(ratio, quiet=1.05, regime="gale", check="geostrophic", **more):
    def ends(value):
        return value / ONE_EVENT, value * ONE_EVENT

    values = {"value": 3 * ratio, "quiet_value": 2, "units": "m/s", "events": 1, "status": "pass"}
    ratios = {"ratio": ratio, "ratio_interval": ends(ratio), "quiet_ratio": quiet}
    ratios |= {"excess": ratio / quiet, "excess_interval": ends(ratio / quiet)}
    return Extreme(
        check=check, regime=regime, **{"yardstick": "reference"} | values | ratios | more
    )


def season(tables, hours_apart=72, hours_long=0):
    starts = (FIRST + timedelta(hours=hours_apart * run) for run in range(len(tables)))
    length = timedelta(hours=hours_long)
    return pool_extremes(
        [
            (str(run), RunExtremes(first=start, last=start + length, table=table))
            for run, (start, table) in enumerate(zip(starts, tables, strict=True))
        ]
    )


def test_a_week_of_analyses_with_winds_cut_in_gales_is_found_and_the_sound_week_is_not(data):
    options, week = BALANCES | SUMMER_GALES, list(seasons.norway_week(data))
    cut = pooled(((cut_in_gales(a, speed=SUMMER_GALE_MS), b) for a, b in week), options)
    (finding,) = cut.pooled_findings
    assert (finding.kind, finding.regimes) == ("imbalance", ["gale"])
    assert finding.headline.startswith("In the gale regime")
    gale = next(e for e in cut.extremes if (e.regime, e.check) == ("gale", "geostrophic"))
    assert (gale.quiet_ratio, gale.periods) == (1, 4)
    assert 1.1 < gale.excess_interval[0] < gale.excess < gale.excess_interval[1] < 1.7
    assert gale.events < gale.runs / 2
    assert not pooled(seasons.norway_week(data, shift=4), options).pooled_findings


def test_synthetic_storms_in_other_weather_than_their_references():
    pairs = list(seasons.storm_season(0, storms=4))
    assert not pooled(pairs).pooled_findings
    cut = pooled((cut_in_gales(a), b) for a, b in pairs)
    assert [finding.regimes[0] for finding in cut.pooled_findings] == ["gale"]
    assert [event.runs for event in cut.worst_events if event.depth_hpa > 15] == [2] * 4


@pytest.mark.parametrize(("hours_apart", "hours_long"), [(1, 0), (12, 240)])
def test_runs_that_see_the_same_weather_are_one_sample(hours_apart, hours_long):
    tables = [[entry(1.4)]] * 16
    together = season(tables, hours_apart, hours_long)
    (one,) = together.extremes
    assert (one.runs, one.periods, one.events, together.pooled_findings) == (16, 1, 1, [])
    assert one.ratio_interval == pytest.approx(entry(1.4).ratio_interval, rel=1e-3)
    apart = season(tables)
    assert (apart.extremes[0].events, apart.extremes[0].status) == (16, "warn")
    assert "1.40 times the reference's, against 1.05" in apart.pooled_findings[0].headline


def test_sound_seasons_keep_the_budget_of_false_alarms_and_intervals_cover():
    """Thirty entries, whose log ratios scatter by 0.25 and stay alike for about a day."""
    random, alarms, covered = np.random.default_rng(0), 0, []
    for _ in range(100):
        logs = np.zeros((40, 30))
        for run in range(40):
            kept = 0.6 * bool(run)
            logs[run] = kept * logs[run - 1] + np.sqrt(1 - kept**2) * random.normal(0, 0.25, 30)
        tables = [[entry(1.05 * np.exp(x), regime=f"r{n}") for n, x in enumerate(r)] for r in logs]
        found = season(tables, hours_apart=12)
        alarms += bool(found.pooled_findings)
        covered += [e.excess_interval[0] < 1 < e.excess_interval[1] for e in found.extremes]
    print(f"{alarms} false alarms in 100 seasons; {np.mean(covered):.0%} of intervals cover")
    assert alarms <= 10
    assert np.mean(covered) > 0.88


def test_more_entries_need_more_evidence():
    gales = [[entry(1.05 * factor)] for factor in (1.1, 1.3) * 4]
    assert season(gales).pooled_findings
    others = [entry(1.05, regime=f"r{number}") for number in range(200)]
    assert not season([table + others for table in gales]).pooled_findings


@pytest.mark.parametrize(
    ("table", "found"),
    [
        ([entry(1.05 * 1.07)], []),
        ([entry(1.0, quiet=0.6)], []),
        ([entry(1.0, quiet=3)], []),
        ([entry(0.6)], [("warn", "over_smoothing", ["gale"])]),
        ([entry(2, check="hydrostatic")], [("fail", "inconsistency", ["gale"])]),
        ([entry(0.86, 1, check="event_balance")], [("warn", "imbalance", ["gale"])]),
        (
            [entry(1.3, regime="front"), entry(2), entry(0.5, check="thermal_wind")],
            [("fail", "imbalance", ["gale", "front"])],
        ),
    ],
)
def test_what_a_long_season_makes_of_an_excess(table, found):
    findings = season([table] * 100).pooled_findings
    assert [(each.severity, each.kind, each.regimes) for each in findings] == found


def test_yardsticks_do_not_mix_and_the_worst_run_is_named():
    bare = Extreme(check="geostrophic", regime="gale", value=9, units="m/s", events=1)
    tables = [[entry(1.1)], [entry(1.3, status="warn")], [entry(9, yardstick="profile")], [bare]]
    (one,) = season(tables).extremes
    assert (one.yardstick, one.runs, one.flagged_runs, one.worst_audit) == ("reference", 2, 1, "1")
    assert one.ratio == pytest.approx((1.1 * 1.3) ** 0.5, rel=1e-3)
    assert season([[bare]] * 3).extremes[0].ratio is None


def test_a_storm_that_several_runs_see_is_listed_once_as_its_worst():
    def run(hours, *storms):
        time = FIRST + timedelta(hours=hours)
        made = [Storm(kind="cyclone", time=time, lat=60, **each) for each in storms]
        return str(hours), RunExtremes(first=time, last=time, storms=made)

    runs = [
        run(0, {"lon": 358, "ratio": 1.1}, {"lon": 100, "ratio": 0.5}),
        run(12, {"lon": 6, "status": "fail"}),
        run(240, {"lon": 6, "ratio": 1.2}),
    ]
    events = pool_extremes(runs).worst_events
    assert [(e.audit, e.lon, e.runs) for e in events] == [
        ("12", 6, 2),
        ("0", 100, 1),
        ("240", 6, 1),
    ]
