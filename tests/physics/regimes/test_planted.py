"""Every regime is found where it was planted, on any grid, and nowhere in a calm."""

import numpy as np
import pytest

from tests.support import geometries
from tests.support.atmospheres import ArrayForecast
from tests.support.regime_search import Search
from tests.support.regime_weather import (
    LEVELS,
    Block,
    LowJet,
    Rain,
    ShearLine,
    forecast_of,
    grid_of,
    shuffled,
)
from tests.support.views import Repacked
from wxaudit.physics.regimes.contract import all_regimes
from wxaudit.physics.synthetic.features import HotRegion, Jet, Vortex
from wxaudit.physics.synthetic.forecasts import moments_of

LON = 179.0
CASES = {
    "cyclone": (55, lambda lat: Vortex(lat, LON)),
    "explosive_cyclone": (55, lambda lat: Vortex(lat, LON, deepening_hpa_per_day=30)),
    "tropical_cyclone": (45, lambda lat: Vortex(lat, LON, radius_km=250, core="warm")),
    "rapid_pressure_change": (55, lambda lat: Vortex(lat, LON, 5, 500, deepening_hpa_per_day=45)),
    "gale": (55, lambda lat: Vortex(lat, LON, depth_hpa=45, radius_km=400)),
    "heat_wave": (50, lambda lat: HotRegion(lat, LON, warming=25)),
    "cold_spell": (55, lambda lat: HotRegion(lat, LON, warming=-40)),
    "heavy_precipitation": (55, lambda lat: Rain(lat, LON, 50)),
    "atmospheric_river": (50, lambda lat: LowJet(lat, LON)),
    "jet": (50, lambda lat: Jet(lat, speed=60)),
    "front": (50, lambda lat: ShearLine(lat, LON)),
    "blocking": (58, lambda lat: Block(lat, LON)),
}
TWO_TIMES = {"explosive_cyclone", "rapid_pressure_change"}


def planted(name, geometry, sign=1):
    latitude, feature = CASES[name]
    leads = (0, 24) if name in TWO_TIMES else (0,)
    return forecast_of([feature(sign * latitude)], geometry, leads)


def test_every_regime_has_a_case():
    assert set(CASES) == set(all_regimes())


@pytest.mark.parametrize("sign", [1, -1], ids=["north", "south"])
@pytest.mark.parametrize("name", CASES)
def test_found_with_the_same_area_on_every_grid(name, sign):
    latitude = sign * CASES[name][0]
    areas = {}
    for kind in ("regular", "stretched", "lambert"):
        search = Search(planted(name, grid_of(kind, sign), sign), regimes=[name])
        found = search.mask(name)
        near, _ = search.grid.within(latitude, LON, 2200e3)
        if name == "jet":
            near = np.flatnonzero(np.abs(search.grid.latitude - latitude) < 10)
        assert found[near].sum() == found.sum() > 0
        assert search.holds(name, latitude + 3.6 * (name == "gale"), LON)
        areas[search.grid.kind] = search.area(name)
    assert areas["stretched"] == pytest.approx(areas["regular"], rel=0.1)
    if name != "jet":  # which circles the globe
        assert areas["curvilinear"] == pytest.approx(areas["regular"], rel=0.1)


@pytest.mark.parametrize("kind", ["regular", "stretched"])
def test_absent_from_a_calm(kind):
    search = Search(forecast_of([], grid_of(kind), leads=(0, 24)))
    assert {name: search.area(name) for name in CASES} == dict.fromkeys(CASES, 0)


def test_point_order_changes_nothing():
    """Coarse packing makes ties, which are what an order would settle."""
    listed = geometries.as_points(geometries.regional(1, south=30, north=80, west=150, east=210))
    mixed, order = shuffled(listed)
    for name in CASES:
        first, second = (Search(Repacked(planted(name, g), 7)).mask(name) for g in (listed, mixed))
        assert first.any(), name
        assert np.array_equal(first[order], second), name


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("cyclone", Vortex(55, LON, depth_hpa=1.8)),
        ("tropical_cyclone", Vortex(45, LON, core="cold")),
        ("tropical_cyclone", Vortex(55, LON, core="warm")),
        ("explosive_cyclone", Vortex(55, LON, deepening_hpa_per_day=20)),
        ("explosive_cyclone", Vortex(55, LON, depth_hpa=50, deepening_hpa_per_day=-30)),
        ("atmospheric_river", LowJet(50, LON, half_length_km=400)),
        ("front", ShearLine(50, LON, shear=-20)),
        ("blocking", Block(35, LON)),
    ],
)
def test_near_misses_are_absent(name, feature):
    search = Search(forecast_of([feature], grid_of("lambert"), leads=(0, 24)))
    assert search.area(name) == 0


SPOILED = {
    "missing": lambda noise: noise * np.nan,
    "zero": lambda noise: noise * 0,
    "constant": lambda noise: noise * 0 + 1e30,
    "infinite": lambda noise: noise * np.inf,
    "noise": lambda noise: 1e5 + 1e4 * noise,
    "blown_up": lambda noise: np.clip(noise, -3, 3) * 1e38,
    "holes": lambda noise: np.where(noise > 0, np.nan, 1e5 + 1e4 * noise),
}


@pytest.mark.parametrize("spoil", SPOILED)
def test_spoiled_fields_give_masks_and_strict_events(spoil):
    geometry, moments = geometries.regular(3), moments_of([0, 24])
    noise = np.random.default_rng(0).normal(size=(2, len(LEVELS), geometry.size))
    upper = ["geopotential", "temperature", "u", "v", "specific_humidity"]
    fields = dict.fromkeys(upper, SPOILED[spoil](noise))
    fields |= dict.fromkeys(["mslp", "t2m", "u10", "v10", "precipitation"], fields["u"][:, 0])
    forecast = ArrayForecast(
        geometry, fields, levels=LEVELS, moments=moments, accumulation_hours=24
    )
    search = Search(forecast, thresholds={"cyclone": {"most_centres": 40}})
    found = {name for name in CASES if search.mask(name).any()}
    assert len(search.events(search)) <= 80
    if spoil == "missing":
        assert not found
    if spoil in ("zero", "constant", "infinite"):
        assert not search.tracks
    if spoil == "noise":
        assert 70 < sum(len(track.centres) for track in search.tracks) <= 80
