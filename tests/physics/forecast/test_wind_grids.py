"""Winds on every GRIB grid that has axes of its own, and on staggered grids."""

from types import SimpleNamespace

import eccodes
import numpy as np
import pyproj
import pytest
import xarray as xr

from tests.support import grib_files
from tests.support.samples import LAMBERT, X, Y, assumed, box, lambert, plain
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.forecast.meshes import wrapped

RADIUS, STEP, WIND = 6371229, 1e5, 20 + 5j


def projected(definition, template, **keys):
    size = {"xDirectionGridLengthInMillimetres": 10**8, "yDirectionGridLengthInMillimetres": 10**8}
    keys |= size if template == 140 else {"DxInMetres": STEP, "DyInMetres": STEP}
    inverse = pyproj.Proj(f"{definition} +R={RADIUS}")
    return SimpleNamespace(
        place=lambda i, j: inverse((i + 3) * STEP, (j - 12) * STEP, inverse=True),
        keys={"gridDefinitionTemplateNumber": template, "Nx": 9, "Ny": 7} | keys,
    )


def rotated_place(i, j):
    """Steps of one degree about 54 N, 254 E, by turning the sphere."""
    lon, lat, tilt = np.radians(i - 4), np.radians(j - 3), np.radians(54)
    x, y, z = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
    x, z = x * np.cos(tilt) - z * np.sin(tilt), x * np.sin(tilt) + z * np.cos(tilt)
    return 254 + np.degrees(np.arctan2(y, x)), np.degrees(np.arcsin(z))


GRIDS = {
    "north polar": projected(
        "+proj=stere +lat_0=90 +lat_ts=60 +lon_0=255",
        20,
        LaDInDegrees=60,
        orientationOfTheGridInDegrees=255,
    ),
    "south polar": projected(
        "+proj=stere +lat_0=-90 +lat_ts=-60 +lon_0=20",
        20,
        LaDInDegrees=-60,
        orientationOfTheGridInDegrees=20,
        projectionCentreFlag=128,
    ),
    "lambert": projected(
        "+proj=lcc +lat_1=50 +lat_2=50 +lat_0=50 +lon_0=15",
        30,
        LaDInDegrees=50,
        Latin1InDegrees=50,
        Latin2InDegrees=50,
        LoVInDegrees=15,
    ),
    "equal area": projected(
        "+proj=laea +lat_0=55 +lon_0=10",
        140,
        standardParallelInDegrees=55,
        centralLongitudeInDegrees=10,
    ),
    "ncep rotated": SimpleNamespace(
        place=rotated_place,
        keys={
            "centre": 7,
            "gridDefinitionTemplateNumber": 32769,
            "Ni": 9,
            "Nj": 7,
            "centreLatitude": 54 * 10**6,
            "centreLongitude": 254 * 10**6,
        },
    ),
    "rotated": SimpleNamespace(
        place=rotated_place,
        keys={
            "gridDefinitionTemplateNumber": 1,
            "Ni": 9,
            "Nj": 7,
            "iDirectionIncrementInDegrees": 1,
            "jDirectionIncrementInDegrees": 1,
            "latitudeOfSouthernPoleInDegrees": -36,
            "longitudeOfSouthernPoleInDegrees": 254,
        },
    ),
}


def bare(values, **keys):
    handle = eccodes.codes_grib_new_from_samples("GRIB2")
    for key, value in (keys | {"bitsPerValue": 24}).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, np.ravel(values))
    return eccodes.codes_get_message(handle)


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("northward", [True, False])
@pytest.mark.parametrize("flagged", [True, False])
def test_the_frame_flag_on_every_template(read, tmp_path, name, northward, flagged):
    grid, order = GRIDS[name], 1 if northward else -1
    i, j = np.meshgrid(np.arange(9.0), np.arange(7.0)[::order])
    lon, lat = grid.place(i, j)
    bearing = pyproj.Geod(a=RADIUS, f=0).inv(lon, lat, *grid.place(i + 1e-3, j))[0]
    wind = WIND * np.exp(-1j * np.radians(90 - bearing) * flagged)
    corners = {"First": (lat[0, 0], lon[0, 0] % 360)}
    if name == "rotated":
        corners = {"First": (-3 * order, 356), "Last": (3 * order, 4)}
    keys = grid.keys | {"shapeOfTheEarth": 6, "scanningMode": 64 * northward}
    keys |= {
        "resolutionAndComponentFlags": 48 + 8 * flagged,
        "typeOfLevel": "isobaricInhPa",
        "level": 500,
    }
    for corner, (north, east) in corners.items():
        keys |= {
            f"latitudeOf{corner}GridPoint": round(north * 1e6),
            f"longitudeOf{corner}GridPoint": round(east * 1e6),
        }
    messages = [bare(part, **keys, shortName=n) for n, part in (("u", wind.real), ("v", wind.imag))]
    forecast = read(grib_files.write(tmp_path / "run.grib2", messages))
    assert np.abs(forecast.geometry.latitude - lat).max() < 1e-3
    assert np.abs(wrapped(forecast.geometry.longitude - lon)).max() < 1e-3
    u, v = (forecast.read(part, forecast.moments[0], 500) for part in "uv")
    assert np.abs(u + 1j * v - WIND).max() < 0.05


@pytest.mark.parametrize("template", [12, 31, 110])
def test_a_grid_that_cannot_be_decoded_is_not_called_damaged(read, tmp_path, template):
    size = (
        {"Ni": 9, "Nj": 7}
        if template == 12
        else {"numberOfPointsAlongXAxis": 9, "numberOfPointsAlongYAxis": 7}
    )
    size = {"Nx": 9, "Ny": 7} if template == 31 else size
    content = bare(np.arange(63.0), gridDefinitionTemplateNumber=template, **size, shortName="2t")
    with pytest.raises(
        InputError, match=rf"grid template 3\.{template} is not supported"
    ) as refusal:
        read(grib_files.write(tmp_path / "run.grib2", [content]))
    assert "damaged" not in str(refusal.value)


def wave(lat, lon):
    return 20 * np.sin(np.radians(2 * lon))[None, :] * np.cos(np.radians(lat))[:, None] ** 2


@pytest.mark.parametrize("arakawa", ["B", "C"])
@pytest.mark.parametrize("area", ["globe", "region"])
def test_staggered_winds_come_to_the_mass_points(read, arakawa, area):
    lat, lon = np.arange(-87.5, 90, 5), np.arange(2.5, 360 if area == "globe" else 100, 5)
    edges = {"lat_0": np.arange(-90.0, 91, 5), "lon_0": lon - 2.5}
    dims = {"t": ("lat", "lon"), "u": ("lat_0", "lon_0"), "v": ("lat_0", "lon_0")}
    if arakawa == "C":
        dims |= {"u": ("lat", "lon_0"), "v": ("lat_0", "lon")}
    lines = edges | {"lat": lat, "lon": lon}
    fields = {
        n: (("level", *d), [wave(*map(lines.get, d)) + 250 * (n == "t")]) for n, d in dims.items()
    }
    forecast = read(
        xr.Dataset(fields, lines | {"level": [500], "time": np.datetime64("2024-01-01")})
    )
    assert assumed(forecast, "staggered")
    for name in "uv":
        error = forecast.read(name, forecast.moments[0], 500).reshape(lat.size, -1) - wave(lat, lon)
        assert np.abs(error[2:-2] if area == "globe" else error[2:-2, 2:-2]).max() < 0.005
        assert np.abs(error).max() < 0.3


def stretched_line(first):
    """Centres and edges of cells that shrink from 0.8 to 0.3 degrees."""
    points = first + np.cumsum(np.interp(np.arange(320), [100, 180], [0.05, 0.01875]))
    return points[1::2], points[::2]


@pytest.mark.parametrize("every", [1, 2, 8])
@pytest.mark.parametrize("rotated", [False, True])
def test_staggered_winds_on_a_thinned_grid_of_variable_resolution(read, every, rotated):
    (lat, lat_0), (lon, lon_0) = (
        [line[::every] for line in stretched_line(first)] for first in (-20, 20)
    )
    y, x = ("grid_latitude", "grid_longitude") if rotated else ("latitude", "longitude")
    lines = {y: lat, x: lon, f"{y}_0": lat_0, f"{x}_0": lon_0}
    on_edges = ("level", f"{y}_0", f"{x}_0"), wave(8 * lat_0, 8 * lon_0)[None]
    fields = {"u": on_edges, "v": on_edges, "w": on_edges}
    fields["t"] = ("level", y, x), np.full((1, lat.size, lon.size), 250.0)
    data = xr.Dataset(fields, lines | {"level": [500], "time": np.datetime64("2024-01-01")})
    for name in lines:
        data[name].attrs["standard_name"] = name.removesuffix("_0")
    if rotated:
        pole = {"grid_north_pole_latitude": 37.5, "grid_north_pole_longitude": 177.5}
        data["pole"] = ((), 0, {"grid_mapping_name": "rotated_latitude_longitude", **pole})
    forecast = read(data, wind_frame="earth")
    assert assumed(forecast, "along with 'w'")
    for name in ("u", "omega"):
        values = forecast.read(name, forecast.moments[0], 500).reshape(lat.size, -1)
        assert np.abs(values - wave(8 * lat, 8 * lon))[1:-1, 1:-1].max() < 0.01


def test_winds_on_another_grid_are_not_taken_for_staggered(read):
    with pytest.raises(InputError, match="mismatched grids"):
        read(plain()[["t"]], plain()[["u", "v"]].assign_coords(lon=box().longitude + 0.5))


def test_a_projection_places_points_as_metpy_does(read):
    import metpy.xarray  # noqa: F401

    metres = {"units": "m"}
    data = plain(lambert())[["t"]].drop_vars(["lat", "lon"])
    data = data.assign_coords(x=("x", X, metres), y=("y", Y, metres))
    theirs = data.t.metpy.assign_crs(LAMBERT).metpy.assign_latitude_longitude()
    ours = read(data, projection=LAMBERT).geometry
    np.testing.assert_allclose([ours.latitude, ours.longitude], [theirs.latitude, theirs.longitude])
