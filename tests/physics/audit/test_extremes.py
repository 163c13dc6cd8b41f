"""The table of extremes, its intervals, and the stress curves."""

from functools import cache

import numpy as np
import pytest

from benchmarks.detection.extremes import in_regime
from benchmarks.detection.subjects import GFS_GLOBAL, opened
from tests.support import faults
from tests.support.auditing import audit, audited
from tests.support.storm import row, storm
from tests.support.views import Subset
from wxaudit.physics.report import extremes
from wxaudit.physics.statistics.events import Squares, log_ratio_reach
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise
from wxaudit.physics.synthetic.places import Around, Place
from wxaudit.physics.synthetic.sphere import Points

BALANCES = ["hydrostatic", "geostrophic", "gradient_wind", "dry_mass", "noise"]


@cache
def globe():
    return Subset(opened(GFS_GLOBAL), levels=(850, 700, 600, 500, 400, 300))


def entry(report, check, regime):
    (found,) = (e for e in report.extremes if (e.check, e.regime) == (check, regime))
    return found


@pytest.mark.parametrize("events", [1, 4, 30])
def test_the_interval_covers_95_percent_whatever_the_number_of_events(events):
    random, covered = np.random.default_rng(events), []
    for _ in range(600):
        ratios = np.exp(random.normal(0, 0.13, events))
        reach = log_ratio_reach([Squares(1, r**2, 1) for r in ratios], 0.13)
        covered.append(abs(np.log(np.mean(ratios**2)) / 2 - 0.13**2 * (events > 4)) < reach)
    assert np.mean(covered) > 0.93
    assert reach == pytest.approx(2 * 0.13 / events**0.5, rel=0.65)


def test_more_times_of_one_storm_are_no_more_events():
    def of(leads):
        report = audited("geostrophic", *[storm(leads=leads)] * 2, regimes=["cyclone"])
        return entry(report, "geostrophic", "cyclone")

    few, many = of((0,)), of((0, 6, 12))
    assert (few.events, few.ratio, few.excess) == (many.events, 1, 1) == (1, 1, 1)
    assert few.ratio_interval == many.ratio_interval


@pytest.mark.usefixtures("data")
def test_a_fault_that_grows_with_a_storm_s_depth_has_an_excess_and_an_onset():
    sound, regimes = globe(), ["cyclone", "heat_wave"]
    deep = [e.deepest for e in audited("noise", sound, regimes=regimes).events if e.depth_hpa > 11]
    km = np.min([Points.of(sound.geometry).distance_km(p.lat, p.lon) for p in deep], axis=0)
    warm = Planted(sound, Fault(faults.offset, ["temperature"], 3), Place(points=km <= 500))
    report = audited(BALANCES, warm, sound, regimes=regimes)
    first = report.extremes[0]
    assert (first.check, first.regime, first.status) == ("hydrostatic", "cyclone", "fail")
    pooled, quiet = (row(report, "hydrostatic", regime=name) for name in ("cyclone", "quiet"))
    assert (first.value, first.ratio, first.quiet_value) == (
        pooled.value,
        pooled.ratio,
        quiet.value,
    )
    assert first.excess == pytest.approx(pooled.ratio / quiet.ratio, rel=1e-3)
    assert first.excess_interval[0] > 2
    assert first.events == len(report.events)
    low, high = entry(report, "hydrostatic", "heat_wave").excess_interval
    assert low < 1 < high
    assert [e.regime for e in report.extremes if e.check == "gradient_wind"] == ["cyclone"]
    assert {e.check for e in report.extremes} == {"hydrostatic", "geostrophic", "gradient_wind"}
    (curve,) = extremes.departing_curves(report)
    assert (curve.intensity, curve.behaviour) == ("depth", "catastrophic")
    assert 9 < curve.leaves_at < 13
    assert curve.points[0].ratio == pytest.approx(1, abs=0.1)


@pytest.mark.usefixtures("data")
def test_a_uniform_offset_is_not_catastrophic():
    warm = Planted(globe(), Fault(faults.offset, ["temperature"], 1.5))
    report = audit(warm, globe())
    assert report.findings
    assert not any("catastrophic" in finding.message for finding in report.findings)
    assert "catastrophic" not in [curve.behaviour for curve in report.stress_curves]


@pytest.mark.usefixtures("data")
def test_noise_around_cyclones_is_placed_in_them_and_not_in_their_fronts():
    weights = in_regime(globe(), "cyclone", globe().moments[0])
    report = audit(Planted(globe(), height_noise(25), Place(points=weights)), globe())
    assert report.findings[0].regimes == ["cyclone"]


def test_noise_shows_in_the_grid_band_and_fails_its_storm():
    sound = storm()
    track = {moment.valid: (50, 0) for moment in sound.moments}
    noisy = Planted(sound, height_noise(2), Place(points=Around(sound.geometry, track)))
    report = audited(BALANCES, noisy, sound, regimes=["cyclone", "jet"])
    found = entry(report, "geostrophic", "cyclone")
    assert found.grid_band.ratio > 2 * found.ratio
    assert extremes.line(found).check == "geostrophic, grid"
    assert report.events[0].status == "fail"


def test_with_no_reference_only_the_events_own_balance_has_a_ratio():
    report = audited(["geostrophic", "event_balance"], storm(), regimes=["cyclone"])
    own, other = report.extremes
    assert (own.check, own.yardstick, other.ratio) == ("event_balance", "built_in", None)
    assert own.ratio_interval[0] < 1 < own.ratio_interval[1]
