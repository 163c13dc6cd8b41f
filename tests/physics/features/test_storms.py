from datetime import timedelta

import numpy as np
import pytest

from tests.support import geometries
from tests.support.atmospheres import ArrayForecast, Mountain
from tests.support.regime_search import Search
from tests.support.regime_weather import forecast_of
from tests.support.views import Subset
from wxaudit.physics.audit.events import describe_events
from wxaudit.physics.core import sphere
from wxaudit.physics.core.errors import Unavailable
from wxaudit.physics.snapshot.tracks import Centre, link
from wxaudit.physics.synthetic.faults import Planted, height_noise
from wxaudit.physics.synthetic.features import Vortex
from wxaudit.physics.synthetic.forecasts import moments_of

BOX = geometries.regional(0.5, south=40, north=70, west=-30, east=40)
DAY = (0, 6, 12, 18, 24)


def search_for(*components, geometry=BOX, leads=(0,), **options):
    return Search(forecast_of(components, geometry, leads), **options)


def kilometres(first, second):
    return 6371.229 * sphere.angle(sphere.unit_vectors(*first), sphere.unit_vectors(*second))


def test_centre_is_fitted_between_points_and_its_pressure_is_unsmoothed():
    search = search_for(Vortex(55.2, 10.2, radius_km=150))
    (track,) = search.tracks
    (centre,) = track.centres.values()
    lowest = search.dataset.forecast.read("mslp", search.moments[0]).min() / 100
    assert (centre.lat, centre.lon, centre.cut_by_edge) == (55, 10, False)
    assert centre.pressure_hpa == pytest.approx(lowest, abs=1e-3)
    assert kilometres((centre.fitted_lat, centre.fitted_lon), (55.2, 10.2)) < 5
    near, apart = search.grid.within(55, 10, 670e3)
    rim = search.dataset.forecast.read("mslp", search.moments[0])[near[apart > 600e3]] / 100
    assert centre.depth == pytest.approx(rim.mean() - lowest, abs=0.1)
    assert search.area("cyclone") == pytest.approx(np.pi * 500**2, rel=0.02)


@pytest.mark.parametrize("latitude", [90, 89.2, -90])
@pytest.mark.parametrize("geometry", [geometries.regular(2), geometries.gaussian(48)])
def test_one_low_over_a_pole(geometry, latitude):
    search = search_for(Vortex(latitude, 40), geometry=geometry)
    (event,) = search.events()
    assert kilometres((event.track[0].lat, event.track[0].lon), (latitude, 40)) < 170


def test_minima_that_share_a_contour_are_one_low():
    def twins(degrees):
        return search_for(Vortex(55, 0, 10, 150), Vortex(55, degrees, 9.5, 150)).events()

    assert len(twins(5.5)) == 1
    assert len(twins(10)) == 2


def test_edges_and_terrain():
    (event,) = search_for(Vortex(41, 10)).events()
    assert event.track[0].cut_by_edge
    assert not search_for(Vortex(37, 10)).events()
    assert not search_for(Vortex(55, 10), Mountain(55, 10, height=1200)).events()
    assert search_for(Vortex(55, 10), Mountain(55, 10, height=800)).events()


def test_a_slope_into_missing_values_is_no_low_but_a_stray_gap_hides_none():
    lat, lon = BOX.flat()
    mslp = forecast_of([Vortex(55, 10)], BOX).read("mslp", moments_of()[0])

    def events(missing):
        return Search(ArrayForecast(BOX, {"mslp": np.where(missing, np.nan, mslp)})).events()

    assert not events(lon > 8)
    assert len(events((lat == 55) & (lon == 10.5))) == 1


def test_a_noisy_hurricane_on_a_fine_grid_is_one_tropical_cyclone():
    geometry = geometries.lambert(4, (240, 240), latitude=-20, longitude=150)
    clean = forecast_of([Vortex(-20.3, 150.2, 70, 40, core="warm")], geometry)
    (event,) = Search(Planted(clean, height_noise(3, seed=1))).events()
    assert event.regimes == ["cyclone", "tropical_cyclone"]
    assert kilometres((event.track[0].lat, event.track[0].lon), (-20.3, 150.2)) < 5


def test_noise_gives_no_warm_core_to_a_cold_low():
    geometry = geometries.lambert(8, (160, 160), latitude=40, longitude=0)
    clean = forecast_of([Vortex(40, 0, 8)], geometry)
    (event,) = Search(Planted(clean, height_noise(5, seed=1))).events()
    assert event.regimes == ["cyclone"]


def test_height_stands_in_for_pressure():
    whole = forecast_of([Vortex(55, 10, deepening_hpa_per_day=30)], BOX, (0, 24))
    (expected,) = Search(whole).events()
    (event,) = Search(Subset(whole, variables=["geopotential"])).events()
    assert (event.min_pressure_hpa, event.track[0].pressure_hpa) == (None, None)
    assert event.deepening_bergerons == pytest.approx(expected.deepening_bergerons, rel=0.15)
    with pytest.raises(Unavailable, match="700 hPa or below"):
        Search(Subset(whole, variables=["geopotential"], levels=[500])).definition("cyclone")


def bowl(falls, leads, latitude=55):
    """A low whose central pressure has fallen by so many hPa at each lead."""
    lat, lon = BOX.flat()
    shape = np.exp(-((lat - latitude) ** 2 + (lon / 2) ** 2) / 18)
    mslp = 101_000 - 100 * (10 + np.array(falls))[:, None] * shape
    return Search(ArrayForecast(BOX, {"mslp": mslp}, moments=moments_of(leads)))


@pytest.mark.parametrize(("latitude", "explosive"), [(45, True), (60, False)])
def test_bergerons_follow_the_sine_of_latitude(latitude, explosive):
    (event,) = bowl([0, 11, 22], [0, 12, 24], latitude).events()
    expected = 22 / 24 * np.sin(np.radians(60)) / np.sin(np.radians(latitude))
    assert event.deepening_bergerons == pytest.approx(expected, abs=0.005)
    assert event.deepening_window_hours == 24
    assert ("explosive_cyclone" in event.regimes) == explosive


def test_explosive_only_while_it_deepens():
    search = bowl([0, 0, 15, 30, 30], [0, 12, 24, 36, 48])
    found = [search.area("explosive_cyclone", index) > 0 for index in range(5)]
    assert found == [False, True, True, True, False]


def test_a_shorter_window_is_labelled_and_a_tiny_one_refused():
    search = bowl([0, 14], [0, 12])
    assert "over 12 h, a shorter window than 24 h" in search.definition("explosive_cyclone")
    assert search.area("explosive_cyclone") > 0
    assert search.events()[0].deepening_window_hours == 12
    with pytest.raises(Unavailable, match="span 6 h"):
        bowl([0, 5], [0, 2]).definition("explosive_cyclone")


def linked(*steps, hours=6):
    """Each step lists the longitudes of like centres on one parallel."""
    moments = moments_of(hours * np.arange(len(steps)))
    found = {
        moment: [Centre(0, 50, lon, 50, lon, 990, 10, False, 990) for lon in step]
        for moment, step in zip(moments, steps, strict=True)
    }
    return [[c.lon for c in track.centres.values()] for track in link([moments], found, 130)]


def test_tracks_follow_motion_bridge_a_lapse_and_do_not_jump():
    assert linked([0], [8], [9, 16]) == [[0, 8, 16], [9]]
    assert linked([170], [178], [-174]) == [[170, 178, -174]]
    assert linked([0], [5], [], [15]) == [[0, 5, 15]]
    assert linked([0], [], [], [0]) == [[0], [0]]
    assert linked([0], [14]) == [[0], [14]]
    assert linked([0], [0], hours=48) == [[0], [0]]


def test_each_member_has_its_own_storm():
    forecast = forecast_of([Vortex(55, 0, eastward=15)], BOX, (0, 6), members=[1, 2])
    events = Search(forecast).events()
    assert [(event.member, len(event.track)) for event in events] == [(1, 2), (2, 2)]


def test_events_are_sorted_and_matched_with_the_reference():
    storms = Vortex(48, -20, 12), Vortex(58, 10, 30, eastward=10)
    forecast = search_for(*storms, leads=DAY)
    other_grid = geometries.lambert(40, (80, 120), latitude=56, longitude=10)
    reference = search_for(Vortex(59, 10, 35, eastward=10), geometry=other_grid, leads=DAY[1:])
    residuals = {t.number: {"geostrophic": 2.0, "hydrostatic": np.nan} for t in forecast.tracks}
    deep, shallow = describe_events(
        forecast.storms(residuals), reference.storms({0: {"geostrophic": 3.0}})
    )
    assert (deep.kind, deep.regimes) == ("cyclone", ["cyclone"])
    assert deep.min_pressure_hpa < shallow.min_pressure_hpa
    assert deep.track[-1].time - deep.track[0].time == timedelta(days=1)
    assert len(deep.reference.track) == 4
    assert deep.reference.mean_distance_km == pytest.approx(112, abs=5)
    assert deep.reference.pressure_difference_hpa == pytest.approx(5, abs=0.5)
    assert [tuple(r.model_dump().values()) for r in deep.residuals] == [
        ("geostrophic", 2, "m/s", 3)
    ]
    assert (shallow.reference, shallow.residuals[0].reference_value) == (None, None)
