import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, value
from tests.support.geometries import regular
from wxaudit.physics.checks.tails.measuring import statistics

GLOBE = regular(3)


def weather(seed=0, rain=lambda mm: mm, speed=lambda speed: speed):
    """A Rayleigh wind, and exponential rain on half of the globe."""
    random = np.random.default_rng(seed)
    u, v = 6 * random.standard_normal((2, GLOBE.size))
    factor = speed(np.hypot(u, v)) / np.hypot(u, v)
    mm = random.exponential(6, GLOBE.size) * (random.random(GLOBE.size) < 0.5)
    fields = {"u10": factor * u, "v10": factor * v, "precipitation": rain(mm) / 4}
    return ArrayForecast(GLOBE, fields, accumulation_hours=6)


def test_quantiles_and_shares_are_those_of_the_distributions():
    report, rain = audited("tails", weather()), {"variable": "precipitation"}
    assert value(report, variable="u10") == pytest.approx(stats.rayleigh.ppf(0.99, 0, 6), rel=0.05)
    assert value(report, **rain) == pytest.approx(stats.expon.ppf(0.98, 0, 6), rel=0.1)
    assert value(report, "wet_share", **rain) == pytest.approx(np.exp(-0.1 / 6) / 2, abs=0.03)
    drizzle = (np.exp(-0.1 / 6) - np.exp(-2.4 / 6)) / 2
    assert value(report, "drizzle_share", **rain) == pytest.approx(drizzle, abs=0.02)
    assert report.verdict == "pass"


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(30, 400))
def test_equal_weights_give_numpy_s_quantiles(seed, count):
    values = np.random.default_rng(seed).gamma(2, size=count).astype("f4")
    found = statistics(values, np.ones(count, "f4"), is_rain=False)[:4]
    assert found == pytest.approx(np.quantile(values, [0.01, 0.5, 0.9, 0.99], method="hazen"), 1e-5)


def test_other_points_from_the_same_distribution_pass():
    assert audited("tails", weather(1), weather(2)).verdict == "pass"


@pytest.mark.parametrize(
    ("fault", "needs_reference", "words"),
    [
        ({"rain": lambda mm: np.maximum(mm, 0.5)}, False, "rains on too much"),
        ({"rain": lambda mm: mm**0.6}, True, "strongest rain"),
        ({"speed": lambda speed: np.minimum(speed, 14)}, False, "clipped"),
        ({"speed": lambda speed: 10 * np.tanh(speed / 10) + speed / 10}, True, "10 m wind"),
    ],
)
def test_a_spoilt_tail_is_named(fault, needs_reference, words):
    report = audited("tails", weather(**fault), weather() if needs_reference else None)
    assert kinds(report) == [("bias", "fail")]
    assert words in report.findings[0].message


def test_negative_cloud_water_is_called_negative():
    cloud = 1e-5 * (np.random.default_rng(0).random(GLOBE.size) - 0.25)
    report = audited("bounds", ArrayForecast(GLOBE, {"cloud_water": cloud}, levels=[700]))
    assert value(report, "negative", variable="cloud_water") == pytest.approx(0.24, abs=0.02)
    assert (
        "cloud_water is negative at 700 hPa: it is so at 700 hPa on 2" in report.findings[0].message
    )
