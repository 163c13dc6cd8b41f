"""Levels, names and units as particular producers write them."""

import numpy as np
import pytest
import xarray as xr

from tests.support import grib_files
from tests.support.samples import ALOFT, LEADS, START, TIMES, assumed, box, plain, scattered
from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY
from wxaudit.physics.core.errors import InputError

KELVIN = 260.0
SCALE_HEIGHT = DRY_AIR_GAS_CONSTANT * KELVIN / GRAVITY
HALF_LEVELS = np.linspace(9000, 0, 19)  # m, from the top down
HEIGHTS = (HALF_LEVELS[1:] + HALF_LEVELS[:-1]) / 2
PRESSURES = 1e5 * np.exp(-HEIGHTS / SCALE_HEIGHT)


def assert_isothermal_heights(forecast):
    assert forecast.damage == ()
    assert "geopotential" not in forecast.derived
    for moment in forecast.moments:
        height = forecast.read("geopotential", moment, 500) / GRAVITY
        np.testing.assert_allclose(height, SCALE_HEIGHT * np.log(2), atol=0.1)


def column(values, dim, timed=True, cells="ncells", **attrs):
    shape = (3,) * timed + (len(values), 400)
    return (
        ("time",) * timed + (dim, cells),
        np.broadcast_to(np.float32(values)[:, None], shape),
        attrs,
    )


def on_cells(cells="ncells", **fields):
    places = {"lat": (cells, scattered().latitude), "lon": (cells, scattered().longitude)}
    return xr.Dataset(fields, places | {"time": TIMES})


@pytest.mark.parametrize(
    ("name", "cells", "full", "half"),
    [("HHL", "ncells", "height", "height_2"), ("zgrid", "nCells", "nVertLevels", "nVertLevelsP1")],
)
def test_heights_of_levels_hold_at_every_time(read, name, cells, full, half):
    fields = {
        "temp": column(np.full(18, KELVIN), full, cells=cells, units="K"),
        "pres": column(PRESSURES, full, cells=cells, units="Pa"),
        name: column(HALF_LEVELS, half, timed=False, cells=cells, units="m"),
    }
    assert_isothermal_heights(read(on_cells(cells, **fields)))


def test_icon_grib_with_its_constant_fields(read, tmp_path):
    def message(value, category, number, surface, level, second, **keys):
        keys |= grib_files.numbered(category, number, 105, level)
        if surface == 150:  # the count of half levels, the vertical grid's number, and its UUID
            keys |= {"PVPresent": 1, "pv": [19.0, 4, 1, 2, 3, 4]}
        values = np.full(15 * 23, float(value))
        content = bytearray(grib_files.message(box(), values, centre=78, **keys))
        at = 16
        while content[at + 4] != 4:
            at += int.from_bytes(content[at : at + 4])
        content[at + 22], content[at + 28] = surface, second  # ecCodes cannot change to type 150
        return bytes(content)

    fixed = [message(z, 3, 6, 150, n, 101, dataDate=20230101) for n, z in enumerate(HALF_LEVELS, 1)]
    fixed.append(message(12, 3, 6, 1, 0, 101, dataDate=20230101))
    steps = [
        message(value, category, 0, 150, level, 150, step=step)
        for step in (6, 12)
        for level, pressure in enumerate(PRESSURES, 1)
        for category, value in ((0, KELVIN), (3, pressure))
    ]
    forecast = read(grib_files.write(tmp_path / "icon.grib2", fixed + steps))
    assert [moment.lead_hours for moment in forecast.moments] == [6, 12]
    assert_isothermal_heights(forecast)
    assert (forecast.read("orography", forecast.moments[0]) == 12).all()


def test_hybrid_height_is_not_hybrid_pressure(read):
    terms = {
        "standard_name": "atmosphere_hybrid_height_coordinate",
        "formula_terms": "a: lev b: b orog: orog",
    }
    data = on_cells("cell", ta=column(250 + HEIGHTS / 1e3, "lev", cells="cell", units="K"))
    data = data.assign(
        b=("lev", np.linspace(0, 1, 18)), ps=xr.full_like(data.ta[:, 0], 1e5).drop_attrs()
    )
    data = data.assign_coords(lev=("lev", HEIGHTS, terms))
    with pytest.raises(InputError, match="hybrid coefficients or a pressure field"):
        read(data)
    forecast = read(data.assign(pfull=column(PRESSURES, "lev", cells="cell", units="Pa")))
    expected = 250 + SCALE_HEIGHT * np.log(2) / 1e3
    np.testing.assert_allclose(
        forecast.read("temperature", forecast.moments[0], 500), expected, atol=1e-3
    )


def test_model_level_numbers_are_not_pressures(read):
    kelvin = plain().t.drop_vars("level")
    named = xr.Dataset({f"t_{n}": kelvin[:, at] for at, n in enumerate((114, 100, 96))})
    for data in (named, plain()[["t"]].assign_coords(level=[114, 106, 100, 96, 83])):
        with pytest.raises(InputError, match="model level"):
            read(data)
    assert read(named.drop_vars("t_100").assign(t_500=kelvin[:, 3])).variables["temperature"] == (
        500,
    )
    assert read(named.rename(t_114="t_70", t_96="t_50")).variables["temperature"] == (100, 70, 50)


@pytest.mark.parametrize("name", ["lnsp", "surface_air_pressure"])
@pytest.mark.parametrize(("units", "pascals"), [("1 ln(re 1Pa)", 1), ("ln(re 1 hPa)", 100)])
def test_the_logarithm_of_surface_pressure(read, name, units, pascals):
    attrs = {"units": units, "standard_name": "surface_air_pressure"}
    forecast = read(np.log(plain().msl / pascals).assign_attrs(attrs).to_dataset(name=name))
    values = forecast.read("surface_pressure", forecast.moments[0])
    np.testing.assert_allclose(values, box()["mslp"][0].ravel(), rtol=1e-5)


@pytest.mark.parametrize(
    "names",
    [
        "HGT_2_ISBL TMP_2_ISBL U_GRD_2_ISBL V_GRD_2_ISBL SPF_H_2_ISBL V_VEL_2_ISBL PRMSL_2_MSL "
        "TMP_2_HTGL TMP_2_TRO",
        "Z_GDS0_ISBL T_GDS0_ISBL U_GDS0_ISBL V_GDS0_ISBL Q_GDS0_ISBL W_GDS0_ISBL MSL_GDS0_SFC "
        "2T_GDS0_SFC T_GDS0_TRO",
        " ".join(
            f"{n}_P0_L{s}_GLL0"
            for n, s in zip(
                ["HGT", "TMP", "UGRD", "VGRD", "SPFH", "VVEL", "PRMSL", "TMP", "TMP"],
                [100] * 6 + [101, 103, 7],
                strict=True,
            )
        ),
    ],
)
def test_names_that_ncl_gives(read, names):
    data = plain().isel(time=1, drop=True)
    data["t2"] = (("lat", "lon"), box()["t2m"][1], {"units": "K", "level": 2})
    data["top"] = (data.t2 - 70).assign_attrs(long_name="Temperature", units="K")
    for variable in data.values():
        variable.attrs |= {
            "initial_time": "01/01/2024 (00:00)",
            "forecast_time": 6,
            "forecast_time_units": "hours",
        }
    data = data.rename(dict(zip(data, names.split(), strict=True)) | {"level": "lv_ISBL0"})
    forecast = read(data.rename(lat="g0_lat_1", lon="g0_lon_2"))
    box().check(forecast, [*ALOFT, "mslp", "t2m"], leads=[6])
    assert forecast.moments[0].start == START


@pytest.mark.parametrize(
    ("keys", "members"),
    [
        ({"productDefinitionTemplateNumber": 15, "statisticalProcess": 0}, [None]),
        ({"productDefinitionTemplateNumber": 117}, [1, 70000]),
    ],
)
def test_rarer_product_templates(read, tmp_path, keys, members):
    variants = [keys | ({"perturbationNumber": m} if m else {}) for m in members]
    messages = [
        grib_files.message(
            box(), box()["temperature"][0, 3], **variant, **grib_files.numbered(0, 0, 100, 50000)
        )
        for variant in variants
    ]
    forecast = read(grib_files.write(tmp_path / "run.grib2", messages))
    assert [moment.member for moment in forecast.moments] == members
    assert forecast.variables == {"temperature": (500,)}


@pytest.mark.parametrize("packing", ["png", "ieee", "jpeg", "second_order", "complex"])
def test_every_packing_reads_in_silence(read, tmp_path, capfd, packing):
    messages = grib_files.upper_air(box(), ["temperature"], [0], packingType=f"grid_{packing}")
    capfd.readouterr()
    box().check(
        read(grib_files.write(tmp_path / "run.grib2", messages)), ["temperature"], leads=[0]
    )
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "names",
    [
        "clwc ciwc",
        "specific_cloud_liquid_water_content specific_cloud_ice_water_content",
        "CLWMR ICMR",
    ],
)
def test_cloud_water_and_ice(read, names):
    grams = (plain().q * 10).assign_attrs(units="g/kg")
    forecast = read(plain().assign(dict(zip(names.split(), (grams, grams), strict=True))))
    for name in ("cloud_water", "cloud_ice"):
        expected = box()["specific_humidity"][1, 3].ravel() / 100
        np.testing.assert_allclose(
            forecast.read(name, forecast.moments[1], 500), expected, rtol=1e-5
        )


def test_neuralgcm_counts_whole_hours(read, data):
    forecast = read(data / "learned/neuralgcm_demo_tl63.nc")
    assert [moment.lead_hours for moment in forecast.moments] == list(range(0, 73, 12))
    assert assumed(forecast, "taken as hours")
    hourly = plain().assign_coords(time=[0, 2, 4]).assign_attrs(longitude_wavenumbers=64)
    assert [moment.lead_hours for moment in read(hourly, step_hours=6).moments] == LEADS


@pytest.mark.parametrize(
    ("short", "name", "units", "factor"),
    [
        ("u", "u", "feet/second", 0.3048),
        ("msl", "mslp", "inHg", 3386.389),
        ("t", "temperature", "degR", 5 / 9),
    ],
)
def test_metpy_reads_the_rarer_units(read, short, name, units, factor):
    data = plain().assign({short: (plain()[short] / factor).assign_attrs(units=units)})
    box().check(read(data), [name])


@pytest.mark.parametrize("units", ["m**9**9**9", "9**9 m/s", "kg"])
def test_a_label_that_is_no_speed_is_refused(read, units):
    with pytest.raises(InputError, match="not a known unit"):
        read(plain().assign(u=plain().u.assign_attrs(units=units)))
