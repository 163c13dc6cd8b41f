import numpy as np
import pytest

from tests.support.regime_search import Search
from wxaudit.physics.features.shapes.vapour import vapour_transport
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.snapshot.snapshot import Snapshot


@pytest.fixture
def search_in(data, tmp_path):
    return lambda name, **options: Search(open_forecast([data / name], scratch=tmp_path), **options)


def place(point):
    return point.lat, point.lon


def test_gfs_cyclone_is_found_and_is_not_tropical(search_in):
    search = search_in("real/gfs_cyclone_20101026_1deg.nc")
    storm = search.events()[0]
    assert place(storm.track[0]) == (47, -94)
    assert storm.min_pressure_hpa == pytest.approx(967.6, abs=0.05)
    assert storm.regimes == ["cyclone"]
    assert search.area("tropical_cyclone") == 0


def test_vapour_transport_is_the_trapezoid_rule(search_in):
    search = search_in("real/gfs_cyclone_20101026_1deg.nc")
    snapshot = Snapshot(search.dataset, search.moments[0])
    levels = [level for level in snapshot.levels("specific_humidity") if level >= 300]
    q, u, v = (
        np.array([snapshot.forecast.read(name, snapshot.moment, level) for level in levels])
        for name in ("specific_humidity", "u", "v")
    )
    expected = np.abs(np.trapezoid(q * (u + 1j * v), 100 * np.array(levels), axis=0)) / 9.80665
    found, clear = vapour_transport(snapshot, levels), snapshot.ground >= 100_000
    assert found[clear] == pytest.approx(expected[clear], rel=1e-4, abs=0.01)
    assert np.abs(found - expected).max() < 0.1 * expected.max()


def test_fronts_agree_with_metpy_and_scipy(search_in):
    import metpy.calc
    from metpy.units import units
    from scipy.spatial.distance import cdist

    search = search_in("real/gfs_cyclone_20101026_1deg.nc")
    grid, forecast = search.grid, search.dataset.forecast
    t, u, v = (
        forecast.read(name, search.moments[0], 900).reshape(grid.geometry.shape)
        for name in ("temperature", "u", "v")
    )
    dx, dy = metpy.calc.lat_lon_grid_deltas(grid.geometry.longitude, grid.geometry.latitude)
    vorticity = metpy.calc.vorticity(u * units("m/s"), v * units("m/s"), dx=dx, dy=dy).m.ravel()
    vorticity += u.ravel() * np.tan(np.radians(grid.latitude)) / grid.radius
    north, east = (part.m.ravel() for part in metpy.calc.gradient(t * units.K, deltas=(dy, dx)))
    inner = np.flatnonzero(~grid.edge)[::3]
    weights = np.exp(-0.5 * (cdist(grid.position[inner], grid.position) * grid.radius / 50e3) ** 2)
    east, north, vorticity = (weights @ part / weights.sum(1) for part in (east, north, vorticity))
    expected = vorticity * np.hypot(east, north) / (grid.coriolis[inner] * 0.45e-5) > 1
    found = search.mask("front")[inner]
    assert (found & expected).sum() > 0.9 * (found | expected).sum()


def test_joachim_is_tracked_without_sea_level_pressure(search_in):
    events = search_in("real/ifs_storm_joachim_20111215_fc.grib").events()
    (joachim,) = (event for event in events if (50, -2) in map(place, event.track))
    by_lead = {(p.time - joachim.start).total_seconds() / 3600: place(p) for p in joachim.track}
    assert (by_lead[24], by_lead[42]) == ((50, -2), (52, 12))
    assert joachim.regimes == ["cyclone", "explosive_cyclone"]
    assert joachim.min_pressure_hpa is None


@pytest.mark.parametrize("name", ["wave_global.zarr.zip", "wave_stretched_anemoi.nc"])
def test_the_wave_s_main_low_falls_31_hpa(search_in, name):
    main, *others = search_in(f"wave/{name}").events()
    assert main.track[0].pressure_hpa - main.track[4].pressure_hpa == pytest.approx(31, abs=0.5)
    assert place(main.track[4]) == pytest.approx((62, -150), abs=0.7)
    assert main.regimes == ["cyclone", "explosive_cyclone"]
    assert all(event.regimes == ["cyclone"] for event in others)


def test_hurricanes_jova_and_irwin_lead_the_globe_s_few_tropical_cyclones(search_in):
    events = search_in("real/gfs_global_2p5_20111008_f072.grib2").events()
    tropical = [place(event.track[0]) for event in events if "tropical_cyclone" in event.regimes]
    assert tropical == [(17.5, -105), (17.5, -117.5), (17.5, 115)]


def test_florence_as_a_filling_depression_keeps_its_warm_core(search_in):
    """After smoothing, its +2 hPa contour opens into a trough."""
    name = "real/nam_lambert_florence_20180917.grib2"
    assert not search_in(name, thresholds={"cyclone": {"warm_core_share": 1}}).area(
        "tropical_cyclone"
    )
    events = search_in(name).events()
    (florence,) = (event for event in events if "tropical_cyclone" in event.regimes)
    assert place(florence.track[0]) == pytest.approx((34.5, -81.9), abs=0.1)


def test_katrina_is_found_on_the_rim_of_its_nest(search_in):
    (katrina,) = search_in("real/wrf_hurricane_katrina_20050828.nc").events()
    assert len(katrina.track) == 4
    assert place(katrina.track[0]) == pytest.approx((25.5, -88.8), abs=0.1)


def test_chicago_s_heat_wave_shows_in_its_warm_night(search_in):
    name = "real/era5_heatwave_chicago_19950714_sfc.nc"
    search = search_in(name)
    assert "Duration was not tested" in search.definition("heat_wave")
    assert search.holds("heat_wave", 41.75, -88)
    assert not search.holds("heat_wave", 47.5, -122)
