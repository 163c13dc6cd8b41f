"""One array with a field in each channel."""

import numpy as np
import pytest
import xarray as xr

from tests.support.model_layouts import channels
from tests.support.samples import (
    ALOFT,
    LAMBERT,
    LEADS,
    LEVELS,
    SHORT,
    START,
    SURFACE,
    TIMES,
    assumed,
    box,
    lambert,
    written,
)
from wxaudit.physics.core.errors import InputError


@pytest.mark.filterwarnings("ignore")  # Zarr 3 has no settled type for text
@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("a.nc", {}),
        ("a.nc", {"format": "NETCDF3_64BIT"}),
        ("a.zarr", {}),
        ("a.zarr", {"zarr_format": 3}),
    ],
)
@pytest.mark.parametrize("dim", ["variable", "c"])
def test_named_channels_in_any_format(read, tmp_path, file, settings, dim):
    data = channels().rename(channel=dim).to_dataset(name="fields")
    forecast = read(written(data, tmp_path / file, **settings))
    box().check(forecast, ALOFT + SURFACE)
    assert assumed(forecast, f"each entry of '{dim}'")


def test_neural_lam_with_units_by_feature_and_points_on_a_projection(read, tmp_path):
    state = channels(lambert()).rename(
        channel="state_feature", lead_time="elapsed_forecast_duration", time="start_time"
    )
    state.loc[{"state_feature": "msl"}] /= 1000
    units = ["kPa" if name == "msl" else "" for name in state.state_feature.values]
    state = state.assign_coords(state_feature_units=("state_feature", units))
    state = state.stack(grid_index=("x", "y")).reset_index("grid_index")
    data = state.transpose(..., "state_feature").to_dataset(name="state")
    data["state__train__mean"] = state.mean(
        ["start_time", "elapsed_forecast_duration", "grid_index"]
    )
    forecast = read(written(data, tmp_path / "lam.zarr"), projection=LAMBERT)
    lambert().check(forecast, ALOFT + SURFACE)


@pytest.mark.parametrize("steps", [[1, 2], [2]])
def test_fuxi_with_a_file_for_each_step(read, tmp_path, steps):
    ground = {"T2M": "t2m", "U10": "u10", "V10": "v10", "MSL": "mslp", "TP": "precipitation"}
    array = channels(ground=ground).rename(channel="level", lead_time="step")
    array = array.assign_coords(step=LEADS, level=np.char.upper(array.level.values))
    for step in steps:
        array.isel(step=[step]).to_netcdf(tmp_path / f"{LEADS[step]:03d}.nc")
    forecast = read(tmp_path)
    rain = ["precipitation"] * (len(steps) > 1)
    box().check(forecast, ALOFT + SURFACE + rain, leads=[LEADS[step] for step in steps])
    assert {moment.start for moment in forecast.moments} == {START}


def test_channels_beside_a_level_axis(read):
    values = np.stack([box()[name] for name in ALOFT], axis=1)
    axes = {"time": TIMES, "vars": list(SHORT), "level": LEVELS}
    array = xr.DataArray(values, axes | {"lat": box().latitude, "lon": box().longitude})
    box().check(read(array.to_dataset(name="upper")), ALOFT)
    stacked = array.stack(feature=("vars", "level")).reset_index("feature")
    box().check(read(stacked.to_dataset(name="upper")), ALOFT)


def test_channel_names_in_an_attribute(read):
    array = channels()
    array = array.drop_vars("channel").assign_attrs(channel_names=array.channel.values.tolist())
    box().check(read(array.to_dataset(name="fields")), ALOFT + SURFACE)


def test_the_array_s_units_are_not_each_channel_s(read):
    box().check(read(channels().assign_attrs(units="K").to_dataset(name="a")), ALOFT + SURFACE)


@pytest.mark.parametrize(
    ("dim", "name", "names"),
    [
        ("member", "t2m", {}),
        ("version", "t2m", {"member": "version"}),
        ("version", "a", {"member": "version", "t2m": "a"}),
    ],
)
def test_named_members_are_not_channels(read, dim, name, names):
    array = channels().sel(channel="t2m", drop=True).expand_dims({dim: ["v1", "v2"]})
    assert len(read(array.to_dataset(name=name), names=names).moments) == 6


@pytest.mark.parametrize("options", [{"channels": ["z500", "t850"]}, {"array": "truth"}])
def test_a_channel_option_that_fits_nothing_is_refused(read, options):
    with pytest.raises(InputError, match=f"the option {next(iter(options))}"):
        read(channels().to_dataset(name="fields"), **options)


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name + "hPa"])
def test_a_model_dimension_is_not_channels(read, spell):
    fields = channels(ground={}).to_dataset("channel")
    fields = fields.rename({name: spell(name) for name in fields}).expand_dims(model=["pangu"])
    fields["msl"] = channels().sel(channel="msl", drop=True)
    box().check(read(fields), [*ALOFT, "mslp"])


def test_a_model_dimension_on_a_field_known_by_its_long_name(read):
    array = channels().sel(channel="msl", drop=True).expand_dims(model=["aifs"])
    array.attrs = {"long_name": "Mean sea level pressure", "units": "Pa"}
    box().check(read(array.to_dataset(name="var151")), ["mslp"])


def test_unnamed_channels_may_be_left_out_only_if_the_upper_air_is_found(read):
    fields, unnamed = channels().to_dataset("channel"), channels().drop_vars("channel")
    with pytest.raises(InputError, match="'upper' have no names"):
        read(fields[["msl", "t2m"]].assign(upper=unnamed))
    assert assumed(read(fields.assign(upper=unnamed)), "'upper' have no names")
