"""A number in a name may be a pressure, a height or a model level."""

import numpy as np
import pytest
import xarray as xr

from tests.support.samples import LEVELS, TIMES, assumed, box, plain, written
from wxaudit.physics.core.errors import InputError


def named(names):
    """Each variable is flat and holds its position in the list, over a usual value."""
    field = xr.zeros_like(plain().msl).drop_attrs()
    return xr.Dataset({name: field + 250 + at for at, name in enumerate(names.split())})


@pytest.mark.parametrize(
    ("names", "levels"),
    [
        ("t_500 t_850 t_105", (850, 500)),
        ("t_500 t_100 t_105 t_110", (500,)),
        ("t_500 t_200 t_100 t_50 t_130 t_137", (500, 200, 100, 50)),
        ("t_500 t_100 t_137 z_100", (500, 100)),
        ("t_500 t_200 t_175 t_125 t_75", (500, 200, 175, 125, 75)),
        ("t_500 t_50 t_10 t_7 t_5 t_3 t_2 t_1", (500, 50, 10, 7, 5, 3, 2, 1)),
        ("t500 t50 t10 t7 t5 t3 t2 t1", (500, 50, 10, 7, 5, 3, 2, 1)),
        ("TMP850 " + " ".join(f"T_{n}" for n in range(8)), (850,)),
        ("TMP850 TMP10 " + " ".join(f"air_temperature_{n}" for n in range(16)), (850, 10)),
        ("TMP850 air_temperature_7", (850,)),
        ("t_500 t_1 t_2 t_3", (500,)),
        ("t500 t100 t50 t25 z100 z50 z25", (500, 100, 50, 25)),
        ("t100 t50 t25 z100 z50 z25", (100, 50, 25)),
        ("t_500 t_80 t_60 z_80 z_60", (500, 80, 60)),
        ("t_500 t_59 t_60 z_60", (500,)),
        ("t_500 t_96 t_105 z_96 z_105", (500,)),
    ],
)
def test_only_pressures_become_levels(read, names, levels):
    forecast = read(named(names))
    assert forecast.variables["temperature"] == levels
    is_any_left_out = len(levels) < sum(name[0] != "z" for name in names.split())
    assert assumed(forecast, "in names are model levels") == is_any_left_out


def test_model_levels_are_told_across_files(read):
    forecast = read(*(named(name) for name in ("t_100", "t_105", "t_500")))
    assert forecast.variables["temperature"] == (500,)


def test_the_user_may_say_that_the_numbers_are_pressures(read):
    forecast = read(named("t_500 t_105"), units={"level": "hPa"})
    assert forecast.variables["temperature"] == (500, 105)


@pytest.mark.parametrize(
    ("names", "variable", "at_height", "aloft"),
    [
        ("u10 u50 u500 t10 t500", "u10", None, (10, "u10")),  # Earth2Studio
        ("u10 u10m u500", "u10", "u10m", (10, "u10")),
        ("u_10 10u u_500", "u10", "10u", (10, "u_10")),  # AIFS
        ("U10 U50 U500 T50 T500 T2M", "u10", "U10", None),  # FuXi
        ("u10 t500 t2m", "u10", "u10", None),
        ("ugrd10 ugrd850 tmp850", "u10", "ugrd10", None),
        ("ugrd10 ugrd100 msl", "u10", "ugrd10", None),
        ("ugrd10 ugrd850 temp10", "u10", None, (10, "ugrd10")),
        ("ugrd10 ugrd850 geopot10", "u10", None, (10, "ugrd10")),
        ("t2 t2m t10 t500", "t2m", "t2m", (2, "t2")),
        ("t2 t500", "t2m", "t2", None),
        ("t_2 t_65 t_500", "t2m", "t_2", None),  # neural-lam on MEPS
    ],
)
def test_ten_metres_or_ten_hectopascals(read, names, variable, at_height, aloft):
    data, upper = named(names), {"u10": "u", "t2m": "temperature"}[variable]
    forecast = read(data)
    first = forecast.moments[0]
    if at_height:
        assert forecast.read(variable, first)[0] == data[at_height][0, 0, 0]
    else:
        assert variable not in forecast.variables
    if aloft:
        assert forecast.read(upper, first, aloft[0])[0] == data[aloft[1]][0, 0, 0]
    else:
        assert not {2, 10} & set(forecast.variables.get(upper, ()))


def test_the_user_may_say_that_u10_is_at_ten_metres(read):
    data = named("u10 u500 t10 t500")
    assert assumed(read(data), "names.u10 = u10 overrules")
    forecast = read(data, names={"u10": "u10"})
    assert forecast.variables["u"] == (500,)
    assert "u10" in forecast.variables


def ace(starts):
    sample, fields = box(), {}
    for short, name in {
        "TMP": "temperature",
        "UGRD": "u",
        "VGRD": "v",
        "h": "geopotential",
    }.items():
        for number, level in enumerate(LEVELS):
            fields[f"{short}{level:.0f}"] = sample[name][:, number] / (
                9.80665 if short == "h" else 1
            )
    fields |= {f"air_temperature_{n}": sample["t2m"] - 8 * (7 - n) for n in range(8)}
    fields |= {"PRESsfc": sample["mslp"], "PRATEsfc": sample["precipitation"] / 21600}
    fields |= {"TMP2m": sample["t2m"], "UGRD10m": sample["u10"], "VGRD10m": sample["v10"]}
    flat = np.ones_like(sample["t2m"])
    fields |= {"HGTsfc": 100 * flat, "LHTFLsfc": 80 * flat}
    leads = TIMES - TIMES[0]
    data = xr.Dataset(
        {name: (("time", "lat", "lon"), values) for name, values in fields.items()},
        {"time": leads, "lat": sample.latitude, "lon": sample.longitude},
    ).expand_dims(sample=len(starts))
    return data.assign_coords(
        init_time=("sample", starts), valid_time=(("sample", "time"), starts[:, None] + leads)
    )


def test_ace(read, tmp_path):
    forecast = read(written(ace(TIMES[:1]), tmp_path / "autoregressive_predictions.nc"))
    names = ["geopotential", "temperature", "u", "v", "t2m", "u10", "v10", "precipitation"]
    box().check(forecast, names)
    last = forecast.moments[-1]
    np.testing.assert_allclose(forecast.read("surface_pressure", last), box()["mslp"][2].ravel())
    np.testing.assert_allclose(forecast.read("orography", last), 100)
    np.testing.assert_allclose(forecast.read("surface_latent_heat", last), 80)


def test_ace_samples_with_one_start_are_members(read):
    forecast = read(ace(TIMES[[0, 0, 1, 1]]))
    runs = {(moment.start.hour, moment.member) for moment in forecast.moments}
    assert runs == {(0, 0), (0, 1), (6, 0), (6, 1)}


def test_layers_alone_are_refused(read):
    with pytest.raises(InputError, match="model level"):
        read(named("air_temperature_1 air_temperature_2 air_temperature_3"))
