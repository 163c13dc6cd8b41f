import numpy as np
import pytest

from tests.support import faults
from tests.support import geometries as g
from tests.support.atmospheres import ArrayForecast
from tests.support.auditing import audited, kinds, row, value
from tests.support.views import Subset
from wxaudit.physics.core.constants import DRY_AIR_HEAT_CAPACITY, EARTH_RADIUS, GRAVITY, LATENT_HEAT
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.forecasts import moments_of
from wxaudit.physics.synthetic.places import Place

GLOBE = g.gaussian(24)
AREA = 4 * np.pi * EARTH_RADIUS**2
LEVELS = np.arange(1000.0, 0, -50)
RIPPLE = np.cos(np.radians(GLOBE.flat()[1]))  # keeps fields from being constant, and averages to 0
BUDGETS = ["dry_mass", "water", "energy"]


def globe(leads=(0, 24, 48), members=None, geometry=GLOBE, **changes):
    """Isothermal air over a plateau, with humidity proportional to p^3."""
    fields = {
        "surface_pressure": 9e4 + 5e3 * RIPPLE,
        "orography": 1000,
        "temperature": 250 + 1e-3 * RIPPLE,
        "specific_humidity": 0.01 * (LEVELS[:, None] / 1000) ** 3 * (1 + 1e-4 * RIPPLE),
        "u": 30 + 1e-3 * RIPPLE,
        "v": 40 + 1e-3 * RIPPLE,
    } | changes
    moments = moments_of(leads, members=members)
    return ArrayForecast(geometry, fields, levels=LEVELS, moments=moments, accumulation_hours=24)


MASS = AREA * 9e4 / GRAVITY
VAPOUR = AREA * 0.01 * np.mean((9e4 + 5e3 * RIPPLE) ** 4) / 4e15 / GRAVITY
ENERGY = MASS * (DRY_AIR_HEAT_CAPACITY * 250 + 1250 + GRAVITY * 1000) + LATENT_HEAT * VAPOUR


def test_totals_match_their_closed_forms():
    report = audited(BUDGETS, globe())
    assert value(report, "total", check="water") == pytest.approx(VAPOUR, rel=0.01)
    assert value(report, "total", check="dry_mass") == pytest.approx(MASS - VAPOUR, rel=3e-5)
    assert value(report, "total", check="energy") == pytest.approx(ENERGY, rel=3e-4)
    assert [row(report, check=check).status for check in BUDGETS] == ["pass"] * 3


@pytest.mark.parametrize(
    ("check", "variable", "rate", "share", "found"),
    [
        ("dry_mass", "surface_pressure", 0.015, 1, []),
        ("dry_mass", "surface_pressure", -0.03, 1, [("drift", "warn")]),
        ("dry_mass", "surface_pressure", 0.05, 1, [("drift", "fail")]),
        ("water", "specific_humidity", 0.4, 1, []),
        ("water", "specific_humidity", 3, 1, [("drift", "fail")]),
        (
            "energy",
            "temperature",
            0.2,
            MASS * DRY_AIR_HEAT_CAPACITY * 250 / ENERGY,
            [("drift", "fail")],
        ),
    ],
)
def test_a_leak_is_measured_with_its_sign(check, variable, rate, share, found):
    report = audited(check, Planted(globe(), Fault(faults.leaking, [variable], rate)))
    for address in ({}, {"lead_hours": 48}):
        assert value(report, **address) == pytest.approx(-rate * share, rel=0.02)
    assert kinds(report) == found


def test_one_leaking_member_is_named():
    leaking = Planted(
        globe(members=range(3)), Fault(faults.leaking, faults.PRESSURES, 0.06), Place(members=[1])
    )
    report = audited("dry_mass", leaking)
    assert report.findings[0].members == [1]
    assert [row(report, member=m).status for m in range(3)] == ["pass", "fail", "pass"]
    assert row(report).status == "fail"


def test_a_reference_excuses_only_the_drift_that_it_shares():
    sound, leaking = globe(), Planted(globe(), Fault(faults.leaking, faults.PRESSURES, 0.05))
    assert kinds(audited("dry_mass", leaking, leaking)) == []
    assert kinds(audited("dry_mass", sound, leaking)) == []
    assert kinds(audited("dry_mass", leaking, sound)) == [("drift", "fail")]


def test_a_short_wobble_is_no_drift():
    assert (
        kinds(
            audited(
                "dry_mass",
                Planted(globe(leads=(0, 1, 2)), Fault(faults.leaking, faults.PRESSURES, 0.05)),
            )
        )
        == []
    )


@pytest.mark.parametrize(
    "evaporation", [{"evaporation": 2.5}, {"surface_latent_heat": 2.5 * LATENT_HEAT / 86400}]
)
def test_rain_that_the_air_never_loses_breaks_the_water_budget(evaporation):
    closed = audited("water", globe(precipitation=2.5 + RIPPLE, **evaporation))
    assert value(closed, "budget") == pytest.approx(0, abs=1e-3)
    report = audited("water", globe(precipitation=3.5 + RIPPLE, **evaporation))
    assert value(report, "budget") == pytest.approx(100 * AREA / VAPOUR, rel=0.01)
    assert kinds(report) == [("drift", "fail")]


def test_the_energy_budget_counts_each_flux_with_its_sign():
    fluxes = {"surface_net_radiation": 100, "surface_sensible_heat": 20, "surface_latent_heat": 80}
    assert kinds(audited("energy", globe(top_net_radiation=0, **fluxes))) == []
    report = audited("energy", globe(top_net_radiation=40, **fluxes))
    assert value(report, "budget") == pytest.approx(-100 * 40 * 86400 * AREA / ENERGY, rel=0.01)
    assert kinds(report) == [("drift", "fail")]


def test_what_is_inferred_is_said():
    bare = Subset(globe(mslp=1e5 + 100 * RIPPLE), variables=["mslp", "temperature"])
    said = " ".join(audited(BUDGETS, bare).forecast.assumptions)
    for words in ("q = 0", "0.014 %/day", "specific_humidity, u, v as 0"):
        assert words in said


def test_real_totals_agree_with_published_ones(opened):
    report = audited(BUDGETS, opened("real/gfs_global_2p5_20111008_f072.grib2"))
    assert value(report, "total", check="dry_mass") == pytest.approx(5.11e18, rel=0.01)
    assert value(report, "total", check="water") == pytest.approx(1.29e16, rel=0.1)
    assert value(report, "total", check="energy") == pytest.approx(1.34e24, rel=0.01)


@pytest.mark.parametrize("name", ["wave_global.zarr.zip", "wave_stretched_anemoi.nc"])
def test_the_simulated_wave_keeps_its_mass(opened, name):
    assert abs(value(audited("dry_mass", opened(f"wave/{name}")))) < 0.001
