import netCDF4
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import wxaudit
from tests.support import faults
from tests.support.models import CHECKS, day, model
from wxaudit.physics.repair.conversion import load
from wxaudit.physics.synthetic.faults import Fault, add_white_noise, height_noise

ONE_CHECK = {"checks": ["geostrophic"], "regimes": []}


def test_of_two_sound_members_neither_is_recommended():
    models = {name: model(name) for name in ("sound", "twin")}
    comparison = wxaudit.compare(models, truth=model("truth"), options=CHECKS)
    assert comparison.recommended is None
    assert {row.closer for row in comparison.differences} == {None}


def test_the_smaller_residual_is_not_the_closer_one():
    models = {name: model(name) for name in ("blurred", "sound")}
    rows = wxaudit.compare(models, model("truth"), options=CHECKS).differences
    row = next(r for r in rows if (r.check, r.variable, r.level_hpa) == ("noise", "u", None))
    assert (row.ratio < 0.5, row.closer) == (True, "sound")


def test_many_starts_give_student_s_paired_interval_and_a_small_gain_counts():
    def season(fault):
        return [day(number, fault, lead=6) for number in range(5)]

    noises = {"a": Fault(add_white_noise, ("u",), 0.1), "b": Fault(add_white_noise, ("u",), 0.12)}
    comparison = wxaudit.compare(
        {name: season(fault) for name, fault in noises.items()}, season(None), options=ONE_CHECK
    )
    by_start = [
        [
            r.value
            for r in wxaudit.audit(season(f), options=ONE_CHECK).results
            if r.start and (r.metric, r.regime) == ("main", "all")
        ]
        for f in noises.values()
    ]
    logs = np.log(np.divide(*by_start))
    row = comparison.differences[0]
    assert row.paired_by == "start"
    reach = stats.t.ppf(0.975, 4) * stats.sem(logs)
    assert np.log(row.ratio_interval[1] / row.ratio) == pytest.approx(reach, rel=0.02)
    assert comparison.recommended == "a"


def test_repair_keeps_the_layout_and_touches_only_what_is_blamed(tmp_path):
    truth, noisy = model("truth"), model("noisy")
    noisy.geopotential[:, 0] = truth.geopotential[:, 0]
    noisy = noisy.transpose("longitude", "time", "latitude", "pressure").isel(
        latitude=slice(None, None, -1)
    )
    packing = {"dtype": "int16", "scale_factor": 1.25, "add_offset": 6e4, "_FillValue": -32768}
    noisy.to_netcdf(tmp_path / "in.nc", encoding={"geopotential": packing})
    before = xr.load_dataset(tmp_path / "in.nc")
    after = xr.load_dataset(
        wxaudit.repair(tmp_path / "in.nc", options=CHECKS, out=tmp_path / "out.nc")
    )
    assert after.geopotential.encoding["dtype"] == "int16"
    assert after.u.identical(before.u)
    assert after.geopotential.sel(pressure=700).identical(before.geopotential.sel(pressure=700))
    was, now = (float((each - truth).geopotential.std()) for each in (before, after))
    assert now < 0.7 * was
    with pytest.raises(wxaudit.InputError, match="never overwrites"):
        wxaudit.repair(tmp_path / "in.nc", out=tmp_path / "." / "in.nc")


def test_a_store_is_repaired_as_a_store(tmp_path):
    model("noisy").to_zarr(tmp_path / "in.zarr", zarr_format=2)
    out = wxaudit.repair(tmp_path / "in.zarr", options=CHECKS, out=tmp_path / "out.zarr")
    assert "filtered" in xr.open_zarr(out).attrs["history"]
    assert wxaudit.audit(out, options=CHECKS).verdict == "pass"


def test_what_no_filter_mends_is_said_and_left_as_it_is():
    reversed_winds = day(1, Fault(faults.scaled, ("u", "v"), -1))
    with pytest.warns(UserWarning, match="no filter can mend it"):
        repaired = wxaudit.repair(reversed_winds, options=CHECKS)
    assert repaired.equals(reversed_winds)
    assert "history" not in reversed_winds.attrs


def test_the_fine_zone_alone_is_repaired(data):
    sound = xr.load_dataset(data / "wave/wave_stretched_anemoi.nc").isel(time=[0])[
        ["z_500", "u_500", "v_500", "latitude", "longitude"]
    ]
    fine = np.arange(sound.sizes["values"]) < 42_500
    noise = 20 * np.random.default_rng(0).standard_normal(fine.size) * fine
    noisy = sound.assign(z_500=sound.z_500 + noise.astype("f4"))
    error = (wxaudit.repair(noisy, options=CHECKS) - sound).z_500.values[0]
    assert error[fine].std() < 0.25 * noise[fine].std()
    assert np.count_nonzero(error[~fine]) < 50  # on the seam


def test_residuals_are_those_of_fields_nc(tmp_path):
    forecast = xr.concat([day(1), day(2)], "time").drop_vars("forecast_reference_time")
    options = CHECKS | {"regimes": ["jet"]}
    wxaudit.audit(forecast, options=options, fields=tmp_path / "fields.nc")
    written, lazy = (
        xr.load_dataset(tmp_path / "fields.nc"),
        wxaudit.residuals(forecast, options=options),
    )
    assert set(lazy) == {name for name in written if not name.endswith("_bounds")}
    for name, values in lazy.compute().items():
        assert values.dims == written[name].dims
        np.testing.assert_array_equal(values, written[name])


def test_repair_changes_only_the_times_that_are_blamed():
    noise = height_noise(4)
    days = [day(0), day(1, noise), day(2)]
    forecast = xr.concat([each.drop_vars("forecast_reference_time") for each in days], "time")
    change = abs(wxaudit.repair(forecast, options=CHECKS) - forecast).geopotential
    assert (change.max(change.dims[1:]) > 0).values.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("source", "target"), [("in.nc", "out.nc"), ("in.nc", "out.zarr"), ("in.zarr", "out.nc")]
)
def test_a_variable_in_a_group_is_repaired_and_the_groups_stay(tmp_path, source, target):
    noisy = model("noisy")
    groups = {"/": noisy[["u", "v"]], "/mass": noisy[["geopotential"]]}
    tree = xr.DataTree.from_dict(groups | {"/about": xr.Dataset(attrs={"run": "7"})})
    write = tree.to_zarr if source == "in.zarr" else tree.to_netcdf
    write(tmp_path / source, write_inherited_coords=True)
    out = wxaudit.repair(tmp_path / source, options=CHECKS, out=tmp_path / target)
    repaired = load(out)
    assert repaired["about"].attrs == {"run": "7"}
    np.testing.assert_array_equal(repaired["u"], noisy.u)
    assert wxaudit.audit(out, options=CHECKS).verdict == "pass"


def test_a_change_of_format_keeps_the_packing_that_the_valid_range_is_stated_in(tmp_path):
    noisy = model("noisy").copy(deep=True)
    noisy.geopotential.attrs["valid_range"] = [-32766, 32767]
    packing = {"dtype": "int16", "scale_factor": 1.5, "add_offset": 5e4, "_FillValue": -32767}
    noisy.to_zarr(tmp_path / "in.zarr", encoding={"geopotential": packing}, zarr_format=2)
    out = wxaudit.repair(tmp_path / "in.zarr", options=CHECKS, out=tmp_path / "out.nc")
    with netCDF4.Dataset(out) as file:
        assert file["geopotential"].dtype == "int16"
        assert not np.ma.is_masked(file["geopotential"][:])


def test_a_store_of_version_3_stays_consolidated(tmp_path):
    model("noisy").to_zarr(tmp_path / "in.zarr", zarr_format=3, consolidated=True)
    out = wxaudit.repair(tmp_path / "in.zarr", options=CHECKS, out=tmp_path / "out.zarr")
    assert "filtered" in xr.open_zarr(out, consolidated=True).attrs["history"]


def test_a_change_that_harms_the_balances_is_undone(data):
    path = data / "learned/neuralgcm_demo_tl63.nc"
    options = {"checks": ["hydrostatic", "noise"], "regimes": []}
    with pytest.warns(UserWarning, match="raises the hydrostatic residual .* so it was undone"):
        repaired = wxaudit.repair(path, options=options)
    assert repaired.geopotential.equals(xr.load_dataset(path).geopotential)
