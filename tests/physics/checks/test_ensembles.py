"""Spread, the growth of differences, and successive runs."""

from datetime import timedelta

import numpy as np
import pytest

from benchmarks.detection.subjects import subject
from tests.support import faults
from tests.support import geometries as g
from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, reason, row, value
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.forecasts import EPOCH, moments_of
from wxaudit.physics.synthetic.places import Place

GLOBE = g.gaussian(24)
LATITUDE, LONGITUDE = np.radians(GLOBE.flat())
WAVE = np.sqrt(2) * np.cos(2 * LONGITUDE)  # RMS 1
MSLP = {"variable": "mslp"}


def drawn(seed, members=None):
    noise = np.random.default_rng(seed).normal(size=(members or 1, GLOBE.size))
    moments = moments_of([48], members=members and range(members))
    return ArrayForecast(GLOBE, {"mslp": 1e5 + 200 * noise}, moments=moments)


@pytest.mark.parametrize("members", [2, 4, 12])
def test_an_ensemble_drawn_like_the_truth_is_reliable_at_any_size(members):
    report = audited("ensemble_spread", drawn(0, members), truth=drawn(1))
    assert value(report) == pytest.approx(1, abs=0.04)
    assert value(report, "error", **MSLP) == pytest.approx(200 * np.sqrt(1 + 1 / members), rel=0.04)
    assert value(report, "outliers", **MSLP) == pytest.approx(2 / (members + 1), abs=0.02)
    assert report.curves[0].y == pytest.approx([1 / (members + 1)] * (members + 1), abs=0.02)
    assert kinds(report) == []


@pytest.mark.parametrize("factor", [0.5, 0])
def test_too_little_spread_is_overconfidence(factor):
    report = audited(
        "ensemble_spread",
        Planted(drawn(0, 6), Fault(faults.spread_scaled, faults.CHANGING, factor)),
        truth=drawn(1),
    )
    assert value(report) == pytest.approx(factor, abs=0.03)
    assert kinds(report) == [("overconfidence", "fail")]


def test_overconfidence_is_placed_in_its_regime():
    latitude, longitude = GLOBE.flat()
    inside = (abs(latitude - 45) <= 20) & (abs(longitude - 60) <= 30)
    narrow = Planted(
        drawn(0, 8), Fault(faults.spread_scaled, faults.CHANGING, 0.4), Place(points=inside)
    )
    box = {"name": "europe", "box": {"south": 25, "north": 65, "west": 30, "east": 90}}
    report = audited("ensemble_spread", narrow, truth=drawn(1), custom_regimes=[box])
    assert [finding.regimes for finding in report.findings] == [["europe"]]
    assert (row(report).status, row(report, regime="europe").status) == ("pass", "fail")


def test_a_real_ensemble_is_reliable_for_one_of_its_own_until_its_spread_is_halved(data):
    sound = subject("regression", "ifs_ensemble")
    assert kinds(audited("ensemble_spread", sound.forecast, truth=sound.truth)) == []
    halved = Planted(sound.forecast, Fault(faults.spread_scaled, faults.CHANGING, 0.5))
    assert (
        audited("ensemble_spread", halved, truth=sound.truth).findings[0].kind == "overconfidence"
    )


def diverging(amplitudes, leads=(0, 24, 48)):
    """Members at -1, 0 and 1 times a wave, whose variance is therefore the amplitude squared."""
    departure = np.outer(np.outer(amplitudes, [-1, 0, 1]), WAVE)[:, None]
    fields = {"u": 30 * np.cos(LATITUDE) + 0.6 * departure, "v": WAVE + 0.8 * departure}
    return ArrayForecast(GLOBE, fields, levels=[300], moments=moments_of(leads, members=range(3)))


def test_difference_energy_is_the_variance_of_the_wind():
    report = audited("perturbation_growth", diverging([1, 2, 3]))
    assert [value(report, lead_hours=h) for h in (0, 24, 48)] == pytest.approx([1, 4, 9], rel=1e-4)
    assert value(report, "growth") == pytest.approx(9, rel=1e-4)
    assert value(report, band="grid") < 0.05 * value(report, band="synoptic")
    assert row(report).status == "pass"


@pytest.mark.parametrize(
    ("forecast", "found"),
    [
        (
            Planted(diverging([1, 2, 3]), Fault(faults.spread_frozen, faults.CHANGING)),
            [("overconfidence", "fail")],
        ),
        (diverging([0, 0, 0]), [("overconfidence", "fail")]),
        (diverging([2, 1, 0.1]), [("overconfidence", "fail")]),
        (diverging([1, 2, 70]), [("instability", "fail")]),
        (diverging([0, 1, 2]), []),
        (diverging([15, 14, 15], leads=(240, 288, 336)), []),
        (diverging([15, 15, 15], leads=(240, 246, 252)), [("overconfidence", "fail")]),
    ],
    ids=["frozen", "identical", "vanishing", "blowing up", "from one state", "saturated", "stuck"],
)
def test_the_course_of_the_differences_is_judged(forecast, found):
    assert kinds(audited("perturbation_growth", forecast)) == found


def test_one_lead_shows_no_growth(opened):
    report = audited("perturbation_growth", opened("real/ifs_ens_storm_stjude_20131025.grib"))
    assert value(report) > 0
    assert "at least 24 h" in reason(report, "perturbation_growth")


def test_an_ensemble_of_analyses_need_not_diverge(opened):
    report = audited("perturbation_growth", opened("real/era5_eda_global_3deg_10mem.grib"))
    assert value(report, "growth") == pytest.approx(1, abs=0.1)
    assert kinds(report) == []
    assert any("geostrophic wind" in note for note in report.forecast.assumptions)


def runs(errors):
    """Daily starts that reach one time, the oldest first."""
    moments = [
        moments_of([24 * back], [EPOCH - timedelta(days=back)])[0]
        for back in range(len(errors), 0, -1)
    ]
    return ArrayForecast(
        GLOBE, {"mslp": 1e5 + 50 * np.sin(LATITUDE) + np.outer(errors, WAVE)}, moments=moments
    )


def test_runs_that_halve_their_error_converge():
    report = audited("run_consistency", runs([800, 400, 200]), truth=runs([0]))
    assert value(report, lead_hours=48, **MSLP) == pytest.approx(400, rel=1e-3)
    assert value(report, "convergence", **MSLP) == pytest.approx(0.5, rel=1e-3)
    assert value(report, "error_ratio", **MSLP) == pytest.approx(0.5, rel=1e-3)
    assert kinds(report) == []


def test_runs_that_double_their_error_fail():
    assert kinds(audited("run_consistency", runs([200, 400, 800]))) == [("instability", "fail")]


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("ensemble_spread", "2 members"),
        ("perturbation_growth", "2 members"),
        ("run_consistency", "starts"),
    ],
)
def test_one_run_is_not_assessed(check, words):
    assert words in reason(audited(check, drawn(0), truth=drawn(1)), check)
