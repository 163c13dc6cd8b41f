"""Model levels, in an atmosphere whose temperature is linear in ln p."""

import numpy as np
import pytest
import xarray as xr

import wxaudit
from tests.support import grib_files
from tests.support.samples import PROJECTION, START, TIMES, X, Y, assumed, box, lambert, written
from wxaudit.physics.core.errors import InputError

R, G = 287.05, 9.80665
ETA = np.linspace(0.02, 1, 31)  # half levels, from the top
B = ETA**2
A = (ETA - B) * 1e5


def temperature(pressure):
    return 290 + 40 * np.log(pressure / 1e5)


def geopotential(pressure):
    x = np.log(pressure / 1e5)
    return -R * (290 * x + 20 * x**2)


def wind(pressure):
    return -20 * np.log(pressure / 1e5)


def middle(half):
    return (half[1:] + half[:-1]) / 2


def ground(shape):
    """A slope from 1020 hPa up to 800 hPa."""
    return np.linspace(102e3, 80e3, np.prod(shape)).reshape(shape)


def check(forecast, surface, metres=0.5):
    moment = forecast.moments[0]
    lowest = (middle(A)[-1] + middle(B)[-1] * surface).ravel()
    for level in (850, 500, 300):
        above = np.where(lowest >= level * 100, 1, np.nan)
        for name, truth, slack in (
            ("temperature", temperature, 1e-3),
            ("geopotential", geopotential, metres * G),
        ):
            values = forecast.read(name, moment, level)
            np.testing.assert_allclose(values, above * truth(level * 100), rtol=0, atol=slack)


def hybrid():
    surface = ground(box().geometry.shape)
    pressure = middle(A)[:, None, None] + middle(B)[:, None, None] * surface
    dims = ("lev", "lat", "lon")
    terms = {"standard_name": "atmosphere_hybrid_sigma_pressure_coordinate"}
    terms["formula_terms"] = "ap: hyam b: hybm ps: aps"
    return xr.Dataset(
        {
            "t": (dims, temperature(pressure)),
            "u": (dims, wind(pressure)),
            "aps": (dims[1:], surface),
            "z": (dims[1:], geopotential(surface)),
            "hyam": ("nhym", middle(A), {"units": "Pa"}),
            "hybm": ("nhym", middle(B)),
        },
        {"lev": ("lev", np.arange(1, 31), terms), "lat": box().latitude, "lon": box().longitude},
    ).assign_coords(time=TIMES[0])


@pytest.mark.parametrize("order", [1, -1])
def test_hybrid_levels_with_a_reference_pressure(read, order):
    data = hybrid().rename(nhym="lev").isel(lev=slice(None, None, order))
    data = data.assign(hyam=(data.hyam / 1e5).drop_attrs(), p0=1e5)
    data["lev"] = (
        "lev",
        (data.hyam + data.hybm).values,
        {"formula_terms": "a: hyam b: hybm p0: p0"},
    )
    check(read(data), data.aps.values)


def test_derived_geopotential_leaves_hydrostatic_unassessed(read):
    forecast = read(hybrid())
    check(forecast, hybrid().aps.values)
    assert "geopotential" in forecast.derived
    report = wxaudit.audit(hybrid(), options={"checks": ["hydrostatic", "lapse_rate"]})
    assert "hydrostatic" in {entry.check for entry in report.not_assessed}
    assert "hydrostatic" not in {row.check for row in report.results}


def test_upper_levels_alone_give_no_geopotential(read):
    forecast = read(hybrid().isel(lev=slice(5, 18)), levels_hpa=[850, 450, 400])
    assert forecast.variables["u"] == (450, 400)
    assert "geopotential" not in forecast.variables
    np.testing.assert_allclose(forecast.read("u", forecast.moments[0], 400), wind(4e4), rtol=1e-5)


def test_hybrid_levels_need_surface_pressure(read):
    with pytest.raises(InputError, match="for lack of surface pressure"):
        read(hybrid().drop_vars("aps"))


@pytest.mark.parametrize("edition", [1, 2])
def test_hybrid_grib(read, tmp_path, edition):
    data = hybrid()
    keys = {"typeOfLevel": "hybrid", "PVPresent": 1, "pv": np.concatenate([A, B])}
    fields = [(130, level, data.t.values[level - 1]) for level in range(1, 31)]
    fields += [(152, 1, np.log(data.aps.values)), (129, 1, data.z.values)]
    messages = [
        grib_files.message(box(), values, edition, **keys, paramId=parameter, level=level)
        for parameter, level, values in fields
    ]
    check(read(grib_files.write(tmp_path / "levels.grib", messages)), data.aps.values)


def test_icon_levels_with_w_on_half_levels(read):
    data = hybrid()
    half = A[:, None, None] + B[:, None, None] * data.aps.values
    generalised = {"standard_name": "height", "long_name": "generalized_height"}
    dims = ("height", "lat", "lon")
    icon = xr.Dataset(
        {
            "pres": (dims, middle(half)),
            "temp": (dims, data.t.values),
            "geopot": (dims, geopotential(middle(half))),
            "w": (("height_2", *dims[1:]), half / 1e5),
        },
        {"height": ("height", np.arange(1.0, 31), generalised), "lat": data.lat, "lon": data.lon},
        {"uuidOfHGrid": "0"},
    ).assign_coords(height_2=("height_2", np.arange(1.0, 32), generalised))
    forecast = read(icon)
    check(forecast, data.aps.values, metres=0.01)
    omega = -0.5 * G * 5e4 / (R * temperature(5e4))
    np.testing.assert_allclose(forecast.read("omega", forecast.moments[0], 500), omega, rtol=1e-3)


def wrf(shift=0):
    """A westerly that strengthens northward and with height, on a Lambert grid."""

    def located(x, y):
        longitude, latitude = PROJECTION(*np.meshgrid(x + shift * 90e3, y), inverse=True)
        return latitude, longitude, np.sin(np.radians(63.3)) * np.radians(longitude - 15)

    def edges(centres):
        return np.append(centres, centres[-1] + 90e3) - 45e3

    latitude, longitude, _ = located(X, Y)
    half = (A[:, None, None] + B[:, None, None] * ground(latitude.shape))[::-1]
    full = middle(half)
    west, south = located(edges(X), Y), located(X, edges(Y))
    space = ("south_north", "west_east")
    fields = {
        "XLAT": (space, latitude),
        "XLONG": (space, longitude),
        "P": (("bottom_top", *space), full * 0.01),
        "PB": (("bottom_top", *space), full * 0.99),
        "T": (("bottom_top", *space), temperature(full) * (1e5 / full) ** (2 / 7) - 300),
        "PH": (("bottom_top_stag", *space), geopotential(half) * 0.1),
        "PHB": (("bottom_top_stag", *space), geopotential(half) * 0.9),
        "U": (("bottom_top", space[0], "west_east_stag"), [west[0] * np.cos(west[2])] * 30),
        "V": (("bottom_top", "south_north_stag", space[1]), [south[0] * np.sin(south[2])] * 30),
        "RAINC": (space, np.full(latitude.shape, 1.0 + shift)),
        "RAINNC": (space, np.full(latitude.shape, 2.0)),
        "I_RAINNC": (space, np.ones(latitude.shape)),
    }
    attrs = {
        "MAP_PROJ": 1,
        "TRUELAT1": 63.3,
        "TRUELAT2": 63.3,
        "STAND_LON": 15.0,
        "BUCKET_MM": 10.0,
    }
    dataset = xr.Dataset(
        {
            name: (("Time", *dims), np.float32(values)[None])
            for name, (dims, values) in fields.items()
        },
        attrs=attrs | {"SIMULATION_START_DATE": "2024-01-01_00:00:00"},
    )
    return dataset.assign(Times=("Time", [f"2024-01-01_{6 + shift:02}:00:00".encode()]))


def test_wrf(read, tmp_path):
    forecast = read(written(wrf(), tmp_path / "wrfout_d01"))
    (moment,) = forecast.moments
    assert moment == (START, 6, None)
    check(forecast, ground(lambert().geometry.shape), metres=2)
    np.testing.assert_allclose(
        forecast.read("u", moment, 500), lambert().latitude.ravel(), atol=0.03
    )
    np.testing.assert_allclose(forecast.read("v", moment, 500), 0, atol=0.03)
    np.testing.assert_allclose(forecast.read("precipitation", moment), 13)
    assert forecast.derived == set()


@pytest.mark.parametrize("one_file", [True, False])
def test_a_moving_nest_is_read_where_it_always_is(read, one_file):
    steps = [wrf(0), wrf(3)]
    forecast = read(xr.concat(steps, "Time")) if one_file else read(*steps)
    assert forecast.geometry.shape == (Y.size, X.size - 3)
    assert assumed(forecast, "The nest moves")
    for moment in forecast.moments:
        np.testing.assert_allclose(
            forecast.read("u", moment, 500), forecast.geometry.flat()[0], atol=0.03
        )
    np.testing.assert_allclose(forecast.read("precipitation", forecast.moments[1]), 3)


def test_mpas_model_levels(read):
    data = hybrid().stack(nCells=("lat", "lon"), create_index=False)
    pressure = middle(A) + middle(B) * data.aps.values[:, None]
    dims = ("nCells", "nVertLevels")
    history = xr.Dataset(
        {
            "pressure": (dims, pressure[:, ::-1]),
            "theta": (dims, (temperature(pressure) * (1e5 / pressure) ** (2 / 7))[:, ::-1]),
            "surface_pressure": data.aps.variable,
            "ter": data.z.variable / G,
            "latCell": np.radians(data.lat.variable),
            "lonCell": np.radians(data.lon.variable),
        }
    )
    check(read(history), data.aps.values)


def test_a_direction_that_crosses_north_between_model_levels(read):
    data = hybrid()
    u = data.u - wind(500e2)  # changes sign at 500 hPa, where the wind is from due north
    data["wind_speed"] = np.hypot(u, 10)
    data["wind_direction"] = np.degrees(np.arctan2(-u, 10)) % 360
    forecast = read(data.drop_vars("u"))
    np.testing.assert_allclose(forecast.read("u", forecast.moments[0], 500), 0, atol=1e-3)
    np.testing.assert_allclose(forecast.read("v", forecast.moments[0], 500), -10, atol=1e-3)
