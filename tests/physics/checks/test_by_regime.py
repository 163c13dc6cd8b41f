"""Budgets of open areas, variance by scale, and a column with one broken level."""

import numpy as np
import pytest

from tests.support import faults
from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, row, value
from tests.support.geometries import regional
from tests.support.storm import storm
from wxaudit.physics.core.constants import EARTH_RADIUS
from wxaudit.physics.synthetic.faults import Fault, Planted, add_white_noise
from wxaudit.physics.synthetic.forecasts import moments_of
from wxaudit.physics.synthetic.places import Place

AREA = regional(0.5, south=35, north=55, west=0, east=30)
SPIN = 15 / EARTH_RADIUS  # radians a second


def carried(leads=(0, 1, 2), leak=0.0):
    """Moist air that turns with the globe, so that all its change comes through the rim."""
    lat, lon = np.radians(AREA.flat())
    hours = np.array(leads, float)[:, None, None]
    humidity = 0.004 * np.exp(-3 * (lon - SPIN * 3600 * hours) - leak * hours / 24)
    fields = {"specific_humidity": humidity, "u": 15 * np.cos(lat), "v": 1e-3 * lon}
    return ArrayForecast(AREA, fields, levels=(850, 700, 500, 300), moments=moments_of(leads))


def test_the_inflow_closes_a_region_s_budget():
    report, exact = audited("water", carried()), 100 * 3 * SPIN * 86400
    assert value(report) == pytest.approx(exact, rel=0.01)
    assert value(report, "inflow") == pytest.approx(exact, rel=0.01)
    assert value(report, "unclosed") == pytest.approx(0, abs=0.01 * exact)


def test_a_leak_shows_against_a_reference_if_the_steps_are_short():
    report = audited("water", carried(leak=0.5), carried())
    assert value(report, "unclosed") == pytest.approx(-50, abs=1)
    assert kinds(report) == [("drift", "warn")]
    seldom = audited("water", carried((0, 48), leak=0.5), carried((0, 48)))
    assert seldom.verdict == "inconclusive"
    assert any("too seldom" in note for note in seldom.forecast.assumptions)


def test_budgets_and_scales_have_rows_in_each_regime():
    report = audited(["energy", "spectra"], storm(), regimes=["cyclone"])
    assert any(r.check == "energy" and r.regime == "cyclone" for r in report.results)
    inside, outside = (
        value(report, "variation", variable="geopotential", regime=regime, band="meso")
        for regime in ("cyclone", "quiet")
    )
    assert inside > 1.5 * outside


def test_a_gross_excess_in_the_spectrum_fails():
    report = audited(
        "spectra", Planted(storm(), Fault(add_white_noise, ["geopotential"], 300)), storm()
    )
    assert report.scorecard["spectra"]["all"] == "fail"


def test_a_broken_level_keeps_its_own_row_and_spares_the_rest():
    sound = storm()
    broken = Planted(sound, Fault(faults.offset, ["geopotential"], 6e4), Place(levels=[300]))
    report, clean = audited("hydrostatic", broken), audited("hydrostatic", sound)
    assert row(report, "main", level_hpa=400, top_hpa=300).value > 100
    assert value(report) < 2 * value(clean)
    assert report.findings[0].kind == "bad_data"


def test_the_scorecard_is_given_by_layer():
    report = audited("hydrostatic", storm(levels=(925, 700, 500, 100, 70)))
    scores = {score.layer: score.value for score in report.layers if score.regime == "all"}
    assert list(scores) == ["boundary_layer", "free_troposphere", "stratosphere"]
    assert scores["free_troposphere"] == pytest.approx(value(report, level_hpa=700, top_hpa=500))
