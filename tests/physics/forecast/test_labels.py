"""Labels that are absent or false, and faults that must not be explained away."""

import numpy as np
import pytest
import xarray as xr
from metpy.calc import saturation_vapor_pressure
from metpy.units import units

from tests.support.samples import ALOFT, LAMBERT, TIMES, assumed, box, lambert, plain
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.read_options import ReadOptions
from wxaudit.physics.forecast.units import conversion


def changed(name, change, label=None, data=None):
    data = plain() if data is None else data
    data[name] = data[name].copy(data=change(data[name].values))
    if label is not None:
        data[name].attrs["units"] = label
    return data


def field(forecast, name, step=0, level=500):
    return forecast.read(name, forecast.moments[step], level if name in ALOFT else None)


@pytest.mark.parametrize(
    ("dimension", "label", "oracle"),
    [
        ("geopotential", "m**2 s**-2", "m^2/s^2"),
        ("geopotential", "m² s⁻²", "m^2/s^2"),
        ("speed", "m.s-1", "m/s"),
        ("speed", "kts", "knot"),
        ("speed", "km per hour", "km/h"),
        ("speed", "meters/second", "m/s"),
        ("temperature", "deg F", "degF"),
        ("temperature", "°C", "degC"),
        ("pressure", "Millibars", "mbar"),
        ("pressure_tendency", "hPa h-1", "hPa/hour"),
        ("mass_fraction", "g kg^{-1}", "g/kg"),
    ],
)
def test_units_agree_with_pint(dimension, label, oracle):
    scale, offset, _ = conversion(dimension, label)
    assert 7 * scale + offset == pytest.approx(units.Quantity(7.0, oracle).to_base_units().m)


@pytest.mark.parametrize("label", [None, ""])
@pytest.mark.parametrize(
    ("name", "change", "truth"),
    [
        ("z", lambda z: z / GRAVITY, "m"),
        ("z", lambda z: z / GRAVITY / 10, "dam"),
        ("t", lambda t: t - 273.15, "degC"),
        ("q", lambda q: q * 1000, "g/kg"),
        ("msl", lambda p: p / 100, "hPa"),
    ],
)
def test_magnitudes_overrule_a_false_or_absent_label(read, name, change, truth, label):
    forecast = read(changed(name, change, label))
    box().check(forecast, [*ALOFT, "mslp"])
    assert assumed(forecast, f"those of {truth}," if label is None else f"'{name}' in {truth}")


def test_si_values_under_other_labels(read):
    data = plain()
    for name, label in {"z": "gpm", "t": "degC", "q": "g/kg", "msl": "hPa", "level": "Pa"}.items():
        data[name].attrs["units"] = label
    box().check(read(data), [*ALOFT, "mslp"])


def test_levels_that_could_be_either_unit_are_refused(read):
    data = plain().sel(level=[700, 500, 300])
    data.level.attrs["units"] = "Pa"
    with pytest.raises(InputError, match=r"units\.level"):
        read(data)
    assert read(data, units={"level": "hPa"}).variables["u"] == (700, 500, 300)


def late(values, factor):
    values[-1] *= factor
    return values


@pytest.mark.parametrize(
    ("short", "name", "fault"),
    [
        ("t", "temperature", lambda t: t + 60),
        ("t", "temperature", lambda t: t * 3),
        ("t", "temperature", np.zeros_like),
        ("t", "temperature", lambda t: t * np.nan),
        ("t", "temperature", lambda t: late(t, np.inf)),
        ("z", "geopotential", lambda z: z * 0.5),
        ("z", "geopotential", lambda z: late(z, 1 / GRAVITY)),
        ("q", "specific_humidity", lambda q: q * 8),
        ("q", "specific_humidity", lambda q: q * 40),
        ("q", "specific_humidity", lambda q: -q),
        ("q", "specific_humidity", lambda q: late(q, 1000)),
        ("u", "u", lambda u: u * 1.94),
    ],
)
def test_a_fault_is_read_as_it_is(read, short, name, fault):
    data = changed(short, fault)
    forecast = read(*(data.isel(time=[step]) for step in (2, 1, 0)))
    for step in (0, 2):
        np.testing.assert_array_equal(
            field(forecast, name, step), data[short][step, 3].values.ravel()
        )


def test_options_overrule_names_and_units(read):
    data = changed("u", lambda u: u * 3.6, "furlongs").rename(u="a", t="b", level="k", time="when")
    data["t"] = data.b * 2
    data.k.attrs.clear()
    options = {"names": {"u": "a", "temperature": "b", "level": "k"}, "units": {"u": "km/h"}}
    box().check(read(data, **options), ALOFT)
    with pytest.raises(InputError, match=r"'furlongs' is not a known unit.*units\.a"):
        read(data, names=options["names"])
    with pytest.raises(InputError, match=r"names\.v = 'wind' matches nothing"):
        read(plain(), names={"v": "wind"})
    with pytest.raises(InputError, match=r"units\.t2m = 'K' matches nothing"):
        read(plain(), units={"t2m": "K"})
    with pytest.raises(ValueError, match="did you mean 'temperature'"):
        ReadOptions(names={"temprature": "b"})


def test_a_name_in_the_options_covers_every_level(read):
    data = plain()
    split = {f"a_{level}": data.z.sel(level=level, drop=True) for level in (850, 500)}
    forecast = read(xr.Dataset(split), names={"geopotential": "a"})
    assert forecast.variables == {"geopotential": (850, 500)}


def test_lookalikes_are_not_taken(read):
    data = plain()[["z", "t"]]
    data.t.attrs["standard_name"] = "virtual_temperature"
    level = data.z.isel(level=0, drop=True)
    data["u100"] = level.assign_attrs(units="m/s", long_name="100 metre U wind component")
    data["gh"] = level
    data["mx2t"] = level.assign_attrs(
        standard_name="air_temperature", long_name="2 m temperature", cell_methods="time: maximum"
    )
    assert list(read(data).variables) == ["geopotential"]


def test_a_geopotential_that_lost_its_level_is_not_orography(read):
    forecast = read(plain()[["z", "msl"]].sel(level=850, drop=True))
    assert list(forecast.variables) == ["mslp"]
    assert assumed(forecast, "changes with time")


def test_an_unknown_dimension_is_refused_until_named(read):
    data = plain().expand_dims(draw=2)
    with pytest.raises(InputError, match=r"dimension 'draw'.*names\.member"):
        read(data)
    assert len(read(data, names={"member": "draw"}).moments) == 6


@pytest.mark.parametrize("counted", [False, True])
def test_a_time_axis_without_units_needs_its_step(read, counted):
    data = plain().drop_vars("time")
    if counted:
        data = data.rename(time="step").assign_coords(step=[0, 1, 2])
    with pytest.raises(InputError, match="step_hours"):
        read(data)
    box().check(read(data, step_hours=6, start="2024-01-01"), ALOFT)


def test_omega_labelled_as_a_speed_is_refused(read):
    data = changed("w", lambda w: w, "m/s").rename(w="omega")
    with pytest.raises(InputError, match=r"units\.omega"):
        read(data)
    box().check(read(data, units={"omega": "Pa/s"}), ALOFT)


@pytest.mark.parametrize(("saturation", "phase"), [("water", "liquid"), ("auto", "solid")])
def test_saturated_cold_air_agrees_with_metpy(read, saturation, phase):
    data = plain()[["t"]].sel(level=[300])
    data["r"] = xr.full_like(data.t, 100).assign_attrs(units="%")
    forecast = read(data, saturation=saturation)
    vapour = saturation_vapor_pressure(data.t.values[0].ravel() * units.K, phase=phase).m_as("Pa")
    truth = 0.622 * vapour / (30000 - 0.378 * vapour)
    np.testing.assert_allclose(field(forecast, "specific_humidity", level=300), truth, rtol=0.02)


def on_lambert(frame):
    data = plain(lambert())
    if frame == "grid":
        data["u"].values, data["v"].values = lambert().along_grid()
    return data


@pytest.mark.parametrize("frame", ["earth", "grid"])
@pytest.mark.parametrize(
    "layout",
    [
        lambda data: data,
        lambda data: data.transpose(..., "x", "y"),
        lambda data: data.isel(y=slice(None, None, -1)),
        lambda data: data.assign_coords(x=np.arange(24)).isel(x=slice(None, None, -1)),
    ],
)
def test_the_wind_frame_is_found_in_any_layout(read, frame, layout):
    lambert().check(read(layout(on_lambert(frame))), ALOFT, tolerance=1e-3)


@pytest.mark.parametrize("frame", ["earth", "grid"])
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("uv", lambda wind: wind * 0.8),
        ("uv", lambda wind: wind * 1.25),
        ("u", lambda wind: wind + 8),
        ("v", lambda wind: wind - 8),
        ("uv", lambda wind: np.roll(wind, 1, axis=-1)),
        ("uv", lambda wind: late(wind, 1e30)),
        ("z", lambda z: z + np.random.default_rng(0).normal(0, 20, z.shape).astype("f4")),
    ],
)
def test_a_fault_does_not_change_the_frame(read, frame, name, fault):
    data = on_lambert(frame)
    for each in name:
        data = changed(each, fault, data=data)
    np.testing.assert_array_equal(field(read(data), "u"), field(read(data, wind_frame=frame), "u"))


def test_a_recorded_frame_is_believed_so_that_its_fault_shows(read):
    data = on_lambert("grid")
    data.u.attrs["standard_name"], data.v.attrs["standard_name"] = "eastward_wind", "northward_wind"
    np.testing.assert_array_equal(field(read(data), "u"), data.u[0, 3].values.ravel())


def test_winds_alone_need_a_label_or_the_option(read):
    data = on_lambert("grid")[["u", "v"]].assign(crs=((), 0, LAMBERT))
    with pytest.raises(InputError, match="wind_frame"):
        read(data)
    lambert().check(read(data, wind_frame="grid"), ["u", "v"])
    lambert().check(read(data.rename(u="x_wind", v="y_wind")), ["u", "v"])


def test_empty_winds_are_read_as_they_are(read):
    data = changed("u", np.zeros_like, data=changed("v", np.zeros_like, data=on_lambert("grid")))
    assert not field(read(data), "u").any()


def with_rain(values, **attrs):
    data = plain()[["msl"]].assign_coords(forecast_reference_time=TIMES[0])
    return data.assign(tp=(data.msl.dims, values, attrs))


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize(
    ("scale", "label"), [(1, "mm"), (1e-3, "m"), (1e-3, ""), (1, ""), (1, "m")]
)
def test_rain_in_any_form_becomes_a_total_for_the_step(read, cumulative, scale, label):
    rain = box()["precipitation"]
    data = with_rain((rain.cumsum(axis=0) if cumulative else rain) * scale, units=label)
    box().check(read(data), ["precipitation"])


def test_a_falling_total_stays_negative(read):
    total = box()["precipitation"].cumsum(axis=0)
    total[2, 0, 0] = total[1, 0, 0] - 3
    assert field(read(with_rain(total, units="mm")), "precipitation", 2)[0] == pytest.approx(-3)


def test_the_option_settles_the_window(read):
    forecast = read(with_rain(box()["precipitation"], units="mm"), accumulation=1)
    assert forecast.accumulation_hours("precipitation", forecast.moments[2]) == 1


def test_ecmwf_fluxes_become_upward_means(read):
    data = with_rain(box()["precipitation"]).drop_vars("tp")
    seconds = xr.DataArray([0.0, 21600, 43200], dims="time") * xr.ones_like(data.msl)
    watts = {"sshf": -20, "slhf": -80, "tsr": 240, "ttr": -235, "ssr": 160, "str": -55}
    data = data.assign(
        {name: (seconds * w).assign_attrs(units="J m**-2") for name, w in watts.items()}
    )
    data["e"] = (seconds * -3e-8).assign_attrs(units="m of water equivalent")
    data.sshf.attrs["standard_name"] = "surface_upward_sensible_heat_flux"
    forecast = read(data)
    truths = {"surface_sensible_heat": 20, "surface_latent_heat": 80, "evaporation": 0.648}
    for name, truth in (truths | {"top_net_radiation": 5, "surface_net_radiation": 105}).items():
        np.testing.assert_allclose(field(forecast, name, 2), truth, rtol=1e-4)
        assert not forecast.has(name, forecast.moments[0])
