"""Imitations of the files that physics models and their archives write."""

import zipfile

import ducc0
import numpy as np
import pytest
import xarray as xr
from scipy.spatial import ConvexHull

from tests.support.samples import (
    ALOFT,
    LAMBERT,
    LEVELS,
    SECONDS,
    START,
    SURFACE,
    TIMES,
    Sample,
    X,
    Y,
    assumed,
    box,
    globe,
    lambert,
    plain,
    scattered,
    written,
)
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.forecast.meshes import spherical, unit_vectors

PASCALS = np.array(LEVELS) * 100
DRY = ["geopotential", "temperature", "u", "v"]


def upward_velocity(sample):
    virtual = sample["temperature"] * (1 + 0.608 * sample["specific_humidity"])
    pressure = PASCALS.reshape(-1, *[1] * len(sample.geometry.shape))
    return -sample["omega"] * 287.05 * virtual / (pressure * GRAVITY)


@pytest.mark.parametrize("has_latitudes", [True, False])
def test_meps(read, tmp_path, has_latitudes):
    sample, dims = lambert(), ("time", "pressure", "y", "x")
    u, v = sample.along_grid()
    total = sample["precipitation"].cumsum(axis=0)[:, None]
    variables = {
        "geopotential_pl": (dims, sample["geopotential"], "m^2/s^2"),
        "air_temperature_pl": (dims, sample["temperature"], "K"),
        "specific_humidity_pl": (dims, sample["specific_humidity"], "kg/kg"),
        "x_wind_pl": (dims, u, "m/s"),
        "y_wind_pl": (dims, v, "m/s"),
        "upward_air_velocity_pl": (dims, upward_velocity(sample), "m/s"),
        "precipitation_amount_acc": (("time", "height0", "y", "x"), total, "kg/m^2"),
    }
    dataset = xr.Dataset(
        {
            name: (dims, values, {"units": units, "standard_name": name.rpartition("_")[0]})
            for name, (dims, values, units) in variables.items()
        },
        {"time": TIMES, "pressure": ("pressure", LEVELS, {"units": "hPa"}), "height0": [0.0]},
    ).assign(projection_lambert=((), 0, LAMBERT), forecast_reference_time=TIMES[0])
    dataset = dataset.assign_coords(x=("x", X, {"units": "m"}), y=("y", Y / 1e3, {"units": "km"}))
    if has_latitudes:
        dataset["latitude"] = (("y", "x"), sample.latitude, {"units": "degree_north"})
        dataset["longitude"] = (("y", "x"), sample.longitude, {"units": "degree_east"})
    forecast = read(written(dataset, tmp_path / "meps.nc"))
    sample.check(forecast, [*ALOFT, "precipitation"])
    assert forecast.derived == {"omega"}


def test_old_cds_with_two_versions(read, tmp_path):
    dataset = plain().rename(lat="latitude", lon="longitude")
    early = dataset.time < TIMES[2]
    dataset = xr.concat([dataset.where(early), dataset.where(~early)], "expver")
    dataset = dataset.assign_coords(expver=[1, 5]).transpose("time", "expver", ...)
    dataset.attrs["history"] = "2022-11-29 17:25:15 GMT by grib_to_netcdf-2.25.1"
    dataset.level.attrs["units"] = "millibars"
    for variable in dataset.data_vars.values():
        low, high = float(variable.min()), float(variable.max())
        variable.encoding = {"dtype": "i2", "_FillValue": -32767}
        variable.encoding |= {"scale_factor": (high - low) / 65000, "add_offset": (high + low) / 2}
    forecast = read(written(dataset, tmp_path / "era5.nc", format="NETCDF3_64BIT"))
    box().check(forecast, [*ALOFT, "mslp"], tolerance=2e-3)
    step = dataset.t.encoding["scale_factor"]
    assert forecast.precision("temperature", forecast.moments[0], 500) == pytest.approx(step)


def test_new_cds_zip_whose_rain_covers_one_hour(read, tmp_path):
    dataset = plain().rename(time="valid_time", level="pressure_level")
    dataset = dataset.assign_coords(number=0, expver=("valid_time", ["0001"] * 3))
    dataset["tp"] = (dataset.msl.dims, box()["precipitation"] / 1000, {"units": "m"})
    dataset.attrs["GRIB_centre"] = "ecmf"
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        archive.write(written(dataset.drop_vars("tp"), tmp_path / "instant.nc"), "instant.nc")
        archive.write(written(dataset[["tp"]], tmp_path / "accum.nc"), "accum.nc")
    forecast = read(tmp_path / "download.nc")
    box().check(forecast, [*ALOFT, "mslp"])
    assert forecast.accumulation_hours("precipitation", forecast.moments[2]) == 1
    assert forecast.moments[0].member is None


def test_cfgrib_layout(read):
    dataset = plain().rename(time="step", level="isobaricInhPa")
    dataset = dataset.assign_coords(
        step=TIMES - TIMES[0],
        time=((), TIMES[0], {"standard_name": "forecast_reference_time"}),
        valid_time=("step", TIMES, {"standard_name": "time"}),
    )
    forecast = read(dataset)
    box().check(forecast, [*ALOFT, "mslp"])
    assert forecast.moments[2] == (START, 12, None)
    assert forecast.has_start
    assert not read(plain()).has_start
    single = read(dataset.isel(step=1, isobaricInhPa=3))
    assert (single.moments, single.variables["geopotential"]) == (((START, 6, None),), (500,))


def test_thredds_with_mixed_intervals(read, tmp_path):
    sample, space = box(), ("lat", "lon")
    rain = sample["precipitation"]
    aloft, low = ("time", "isobaric2", *space), ("time", "height_above_ground1", *space)
    hours = {"units": "Hour since 2024-01-01T00:00:00Z", "standard_name": "time"}
    variables = {
        "Geopotential_height_isobaric": (aloft, sample["geopotential"] / GRAVITY, {"units": "gpm"}),
        "Geopotential_height_tropopause": (
            ("time", *space),
            sample["geopotential"][:, -1] / GRAVITY,
            {"units": "gpm", "Grib2_Parameter": [0, 3, 5]},
        ),
        "Temperature_isobaric": (aloft, sample["temperature"], {"units": "K"}),
        "Temperature_height_above_ground": (
            low,
            np.stack([sample["t2m"], rain], 1),
            {"units": "K"},
        ),
        "Pressure_reduced_to_MSL_msl": (("time", *space), sample["mslp"], {"units": "Pa"}),
        "MSLP_Eta_model_reduction_msl": (("time", *space), sample["mslp"] + 50, {"units": "Pa"}),
        "Total_precipitation_surface_Mixed_intervals_Accumulation": (
            ("time1", *space),
            np.stack([rain[1], rain[2], rain[1] + rain[2]]),
            {"units": "kg.m-2"},
        ),
        "time1_bounds": (("time1", "bounds"), [[0.0, 6], [6, 12], [0, 12]]),
    }
    axes = {
        "time": ("time", [0.0, 6, 12], hours),
        "time1": ("time1", [6.0, 12, 12], hours | {"bounds": "time1_bounds"}),
        "reftime": ((), 0.0, hours | {"standard_name": "forecast_reference_time"}),
        "isobaric2": ("isobaric2", PASCALS, {"units": "Pa"}),
        "height_above_ground1": ("height_above_ground1", [2.0, 80], {"units": "m"}),
    }
    dataset = xr.Dataset(variables, axes | {"lat": sample.latitude, "lon": sample.longitude})
    forecast = read(written(dataset, tmp_path / "gfs.nc"))
    sample.check(forecast, ["geopotential", "temperature", "t2m", "mslp", "precipitation"])
    assert "orography" not in forecast.variables


def test_wgrib2(read, tmp_path):
    sample, dims = box(), ("time", "latitude", "longitude")
    fields = {
        f"{short}_{level:.0f}mb": sample[name][:, number] / (GRAVITY if short == "HGT" else 1)
        for short, name in zip(("HGT", "TMP", "UGRD", "VGRD", "SPFH", "VVEL"), ALOFT, strict=True)
        for number, level in enumerate(LEVELS)
    }
    surface = ["PRMSL_meansealevel", "TMP_2maboveground", "UGRD_10maboveground"]
    surface += ["VGRD_10maboveground", "APCP_surface"]
    names = [*SURFACE, "precipitation"]
    fields |= {short: sample[name] for short, name in zip(surface, names, strict=True)}
    fields |= {"TMP_surface": sample["t2m"] + 3, "HGT_surface": np.full_like(sample["t2m"], 7)}
    time = {"units": "seconds since 1970-01-01 00:00:00.0 0:00", "reference_time": SECONDS[0]}
    dataset = xr.Dataset(
        {name: (dims, values) for name, values in fields.items()},
        {
            "time": ("time", SECONDS, time),
            "latitude": sample.latitude,
            "longitude": sample.longitude,
        },
    )
    forecast = read(written(dataset, tmp_path / "gfs.nc", format="NETCDF3_CLASSIC"))
    sample.check(forecast, ALOFT + names)
    np.testing.assert_allclose(forecast.read("orography", forecast.moments[0]), 7)


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_cmip_with_a_file_for_each_variable(read, tmp_path, calendar):
    sample = globe()
    time = {"units": "days since 2024-01-01", "calendar": calendar, "bounds": "time_bnds"}
    days = np.array([0, 0.25, 0.5])
    fields = {
        "zg": (sample["geopotential"] / GRAVITY, "geopotential_height", "m"),
        "ta": (sample["temperature"], "air_temperature", "K"),
        "tas": (sample["t2m"], "air_temperature", "K"),
        "pr": (sample["precipitation"] / 21600, "precipitation_flux", "kg m-2 s-1"),
    }
    for name, (values, standard, units) in fields.items():
        dims = ("time", *["plev"] * (values.ndim == 4), "lat", "lon")
        attrs = {"standard_name": standard, "units": units, "cell_methods": "area: time: mean"}
        axes = {"time": ("time", days, time), "plev": ("plev", PASCALS, {"units": "Pa"})}
        dataset = xr.Dataset(
            {
                name: (dims, values, attrs),
                "time_bnds": (("time", "bnds"), days[:, None] + [-0.125, 0.125]),
            },
            axes | {"lat": sample.latitude, "lon": sample.longitude},
        )
        encoding = {name: {"_FillValue": 1e20}}
        written(dataset, tmp_path / f"{name}_6hr_model_r1i1p1f1.nc", encoding=encoding)
    names = ["geopotential", "temperature", "t2m", "precipitation"]
    forecast = read(tmp_path)
    sample.check(forecast, names)
    assert assumed(forecast, calendar)
    assert assumed(forecast, "means over time")
    with xr.open_dataset(tmp_path / "ta_6hr_model_r1i1p1f1.nc") as decoded:
        sample.check(read(decoded), ["temperature"])


def test_mpas_diagnostics_with_a_static_file(read, tmp_path):
    sample = scattered()
    geopotential = sample["geopotential"].astype(float)
    fields = {
        "height": geopotential / GRAVITY,  # its gravity is constant
        "temperature": sample["temperature"],
        "uzonal": sample["u"],
        "umeridional": sample["v"],
    }
    variables = {
        f"{name}_{level:.0f}hPa": (("Time", "nCells"), values[:, number])
        for name, values in fields.items()
        for number, level in enumerate(LEVELS)
    }
    total = sample["precipitation"].cumsum(axis=0)
    variables |= dict.fromkeys(("rainc", "rainnc"), (("Time", "nCells"), total / 2))
    variables["u"] = (("Time", "nEdges"), np.zeros((3, 1194)))
    variables["xtime"] = ("Time", [f"2024-01-01_{hour:02}:00:00  ".encode() for hour in (0, 6, 12)])
    dataset = xr.Dataset(variables)
    static = {"latCell": sample.latitude, "lonCell": sample.longitude}
    grid = xr.Dataset({name: ("nCells", np.radians(values)) for name, values in static.items()})
    forecast = read(written(dataset, tmp_path / "diag.nc"), written(grid, tmp_path / "static.nc"))
    sample.check(forecast, [*DRY, "precipitation"])
    assert "geopotential" not in forecast.derived
    dataset["temperature_850hPa"][0, 5] = -9999
    holed = read(dataset, grid)
    assert np.isnan(holed.read("temperature", holed.moments[0], 850)).nonzero()[0] == [5]


def test_icon_needs_its_grid_file(read, tmp_path):
    sample = scattered()
    dataset = plain(sample).drop_vars(["lat", "lon"])
    dataset = dataset.rename(cell="ncells", level="plev", z="geopot", t="temp", q="qv", w="omega")
    dataset = dataset.rename(msl="pres_msl").assign_coords(
        time=("time", 20240101 + np.array([0, 0.25, 0.5]), {"units": "day as %Y%m%d.%f"})
    )
    path = written(dataset, tmp_path / "icon.nc")
    radians = {"units": "radian"}
    grid = xr.Dataset(
        {
            "vlat": ("vertex", np.zeros(202), radians),
            "vlon": ("vertex", np.zeros(202), radians),
            "clat": ("cell", np.radians(sample.latitude), radians),
            "clon": ("cell", np.radians(sample.longitude), radians),
        }
    )
    with pytest.raises(InputError, match=r"icon.nc: has no latitude.*grid_file"):
        read(path)
    sample.check(read(path, grid_file=str(written(grid, tmp_path / "grid.nc"))), [*ALOFT, "mslp"])
    wrong = written(grid.isel(cell=slice(10)), tmp_path / "other.nc")
    with pytest.raises(InputError, match=r"other.nc: has 10 points.*has 400"):
        read(path, grid_file=str(wrong))


def test_ugrid_with_values_on_faces(read, tmp_path):
    nodes = scattered().geometry
    vectors = unit_vectors(*nodes.flat())
    faces = ConvexHull(vectors).simplices
    sample = Sample(Geometry("points", *spherical(vectors[faces].sum(axis=1))))
    topology = {"cf_role": "mesh_topology", "node_coordinates": "node_x node_y"}
    padded = np.pad(faces + 1, ((0, 0), (0, 1)), constant_values=-999)
    dataset = (
        plain(sample)
        .drop_vars(["lat", "lon"])
        .assign(
            mesh=((), 0, topology | {"face_node_connectivity": "corners"}),
            node_x=("node", nodes.longitude),
            node_y=("node", nodes.latitude),
            corners=(("cell", "four"), padded, {"start_index": 1, "_FillValue": -999}),
        )
    )
    sample.check(read(written(dataset, tmp_path / "mesh.nc")), ALOFT)


@pytest.mark.parametrize("stacked", [False, True])
def test_cubed_sphere(read, tmp_path, stacked):
    a, b = np.meshgrid(*[np.tan((np.arange(6) - 2.5) * np.pi / 12)] * 2)
    face = np.stack([np.ones_like(a), a, b], axis=-1)
    faces = np.stack([sign * np.roll(face, turn, -1) for turn in range(3) for sign in (1, -1)])
    latitude, longitude = spherical(faces)
    sample = Sample(Geometry("points", latitude.ravel(), longitude.ravel()))
    space, shape = (("lat", "lon"), (36, 6)) if stacked else (("nf", "Ydim", "Xdim"), (6, 6, 6))
    fields = {"H": sample["geopotential"] / GRAVITY, "T": sample["temperature"]}
    fields |= {"U": sample["u"], "V": sample["v"]}
    dataset = xr.Dataset(
        {name: (("time", "lev", *space), v.reshape(3, 5, *shape)) for name, v in fields.items()},
        {"time": TIMES, "lev": ("lev", LEVELS, {"units": "hPa"})},
    )
    for dim, units in zip(space[-2:], ("degrees_north", "degrees_east"), strict=True):
        dataset[dim] = (dim, np.arange(1.0, dataset.sizes[dim] + 1), {"units": units})
    grid = xr.Dataset(
        {"lats": (space, latitude.reshape(shape)), "lons": (space, longitude.reshape(shape))}
    )
    if stacked:
        with pytest.raises(InputError, match="grid_file"):
            read(dataset)
        forecast = read(dataset, grid_file=str(written(grid, tmp_path / "grid.nc")))
    else:
        forecast = read(written(dataset.merge(grid), tmp_path / "geos.nc"))
    assert forecast.geometry.form == "points"
    sample.check(forecast, DRY)


@pytest.mark.parametrize("scheme", ["nest", "ring", "nested", "nuniq", "zuniq"])
def test_healpix(read, tmp_path, scheme):
    cells = np.arange(192) if scheme in ("nest", "ring") else np.arange(16, 80)
    grid = ducc0.healpix.Healpix_Base(4, "RING" if scheme == "ring" else "NEST")
    colatitude, longitude = np.degrees(grid.pix2ang(cells)).T
    sample = Sample(Geometry("points", 90 - colatitude, longitude))
    dataset = plain(sample).drop_vars(["lat", "lon"])
    if scheme in ("nest", "ring"):
        dataset["crs"] = ((), 0, {"healpix_nside": 4, "healpix_order": scheme})
    else:
        mapping = {"grid_mapping_name": "healpix", "refinement_level": 2, "indexing_scheme": scheme}
        codes = {"nested": cells, "nuniq": cells + 64, "zuniq": (2 * cells + 1) * 4**27}
        dataset = dataset.assign(crs=((), 0, mapping)).assign_coords(cell=codes[scheme])
    sample.check(read(written(dataset, tmp_path / "healpix.nc")), ALOFT)
