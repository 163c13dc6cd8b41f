"""Each slip of a pipeline is named as what it is, once, and never seen in sound data."""

import numpy as np
import pytest
import xarray as xr

import wxaudit

WEATHER = ["z", "t", "u", "v"]
QUICK = {"checks": ["hydrostatic", "geostrophic", "noise", "copies"], "regimes": []}


def load(data, name):
    return xr.load_dataset(data / f"real/{name}.nc").drop_encoding()


@pytest.fixture(scope="module")
def upper(data):
    return load(data, "era5_norway_202506_pl_newcds")[WEATHER].isel(valid_time=slice(2))


def changed(dataset, change, names=WEATHER):
    fields = {name: np.asarray(change(dataset[name]), "f4") for name in names}
    return dataset.assign({name: dataset[name].copy(data=v) for name, v in fields.items()})


def only_finding(dataset):
    (finding,) = wxaudit.audit(dataset, options=QUICK).findings
    return finding


def test_standardised_output(upper):
    over = ("valid_time", "latitude", "longitude")
    finding = only_finding(changed(upper, lambda f: (f - f.mean(over)) / f.std(over)))
    assert (finding.severity, "standardised" in finding.message) == ("fail", True)


@pytest.mark.parametrize("with_terrain", [False, True])
def test_latitudes_upside_down(data, upper, with_terrain):
    surface = load(data, "era5_norway_202506_sfc_newcds").isel(valid_time=slice(2))
    sound = upper.assign(orography=surface.z) if with_terrain else upper
    assert wxaudit.audit(sound, options=QUICK).findings == []
    flipped = sound.assign_coords(latitude=sound.latitude.copy(data=sound.latitude.values[::-1]))
    assert "upside down" in only_finding(flipped).message


def test_a_reversed_wind_component_is_not_called_upside_down(upper):
    report = wxaudit.audit(changed(upper, np.negative, ["u"]), options=QUICK)
    assert report.findings
    assert not any("upside down" in finding.message for finding in report.findings)


def test_bfloat16(upper):
    def rounded(field):
        return ((field.values.view("u4") + 2**15) >> 16 << 16).view("f4")

    assert "half precision" in only_finding(changed(upper, rounded)).message


def test_whole_numbers_are_not_called_half_precision(upper):
    report = wxaudit.audit(changed(upper, np.round), options=QUICK)
    assert not any("half precision" in finding.message for finding in report.findings)


def test_members_that_repeat_and_one_in_celsius(data):
    ensemble = load(data, "era5_eda_brazil_20190810_10mem").isel(time=[0, 1])
    repeated = ensemble.isel(number=[0, 1, 2, 3, 4] * 2).assign_coords(number=ensemble.number)
    assert "copies of others" in only_finding(repeated).message
    mixed = changed(ensemble, lambda t: t - 273.15 * (t.number == 7), ["t"])
    finding = only_finding(mixed)
    assert (finding.variables, "Celsius" in finding.message) == (["temperature"], True)


def test_the_dew_point_as_the_temperature(data):
    surface = load(data, "era5_heatwave_chicago_19950714_sfc")[["d2m", "t2m", "sp"]]
    assert "dew point" in only_finding(changed(surface, lambda _: surface.d2m, ["t2m"])).message


def test_standardised_output_with_no_pressure_among_it(upper):
    over = ("valid_time", "latitude", "longitude")
    scores = changed(upper, lambda f: (f - f.mean(over)) / f.std(over)).drop_vars("z")
    assert "standardised" in only_finding(scores).message


def test_later_times_in_celsius_are_no_blow_up(data):
    run = load(data, "era5_norway_202506_pl_newcds")[WEATHER].isel(valid_time=slice(4))
    mixed = changed(run, lambda t: t - 273.15 * (t.valid_time > t.valid_time[1]), ["t"])
    assert "Celsius" in only_finding(mixed).message


def test_half_precision_does_not_hide_a_fault(upper):
    warm = changed(changed(upper, lambda t: t + 15, ["t"]), lambda f: f.astype("f2"))
    findings = wxaudit.audit(warm).findings
    assert sorted(finding.kind for finding in findings) == ["bias", "noise"]


def test_a_run_in_celsius_does_not_blame_the_pressure_of_its_fronts(data):
    run = load(data, "era5_norway_202506_pl_newcds")[WEATHER]
    surface = load(data, "era5_norway_202506_sfc_newcds")[["msl"]]
    run = run.merge(surface, compat="override", join="inner").isel(valid_time=slice(6))
    mixed = changed(run, lambda t: t - 273.15 * (t.valid_time > t.valid_time[1]), ["t"])
    assert [finding.variables for finding in wxaudit.audit(mixed).findings] == [["temperature"]]
