from datetime import timedelta

import numpy as np
import pytest
import xarray as xr

import wxaudit
from tests.support import geometries
from wxaudit.physics.report.cf import cf_units
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.waves import Weather

OPTIONS = {"checks": ["hydrostatic", "geostrophic", "column_divergence", "noise"]}
CASES = {
    "regular": (geometries.regional(1, south=40, north=66, west=-15, east=25), {"leads": (0, 6)}),
    "ensemble": (
        geometries.lambert(80, (30, 30)),
        {"members": (1, 4), "starts": (EPOCH, EPOCH + timedelta(1)), "leads": (0, 6)},
    ),
    "stretched": (
        geometries.stretched(geometries.lambert(50, (30, 30)), geometries.octahedral(24)).geometry,
        {},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fields_give_back_the_reports_numbers(case, tmp_path):
    geometry, times = CASES[case]
    storm = Vortex(latitude=55.0, longitude=8.0, depth_hpa=26.0, radius_km=400.0)
    atmosphere = Atmosphere((Jet(), storm, Weather(0)))
    forecast = SampledForecast(
        atmosphere, geometry, levels=(850, 500, 300), errors=ErrorGrowth(), **times
    )
    report = wxaudit.audit(forecast, options=OPTIONS, fields=tmp_path / "fields.nc")
    fields = xr.load_dataset(tmp_path / "fields.nc", engine="netcdf4")

    def reported(check, **address):
        pooled = {"metric": "main", "regime": "all", "zone": "all", "band": "all"}
        unsplit = dict.fromkeys(("variable", "level_hpa", "lead_hours", "start", "member"))
        wanted = {"check": check} | pooled | unsplit | address
        (row,) = (row for row in report.results if wanted.items() <= vars(row).items())
        return pytest.approx(row.value, rel=1e-4)

    def rms(field):
        return float(np.sqrt((field.astype(float) ** 2).weighted(fields.cell_area).mean()))

    wind = np.hypot(fields.geostrophic_eastward, fields.geostrophic_northward)
    assert rms(wind.sel(pressure=500)) == reported("geostrophic", level_hpa=500)
    assert rms(wind.where(fields.regime_cyclone)) == reported("geostrophic", regime="cyclone")
    assert fields.layer_bounds.values.tolist() == [[850, 500], [500, 300]]
    assert rms(fields.hydrostatic.isel(layer=1)) == reported("hydrostatic", level_hpa=500)
    assert rms(fields.column_divergence) == reported("column_divergence")
    assert rms(fields.noise_mslp) == reported("noise", variable="mslp")
    assert fields.geostrophic_eastward.units == "m s-1"
    assert {"latitude", "longitude"} <= set(wind.coords)
    if case == "ensemble":
        assert rms(wind.sel(realization=4)) == reported("geostrophic", member=4)
        assert rms(wind.isel(forecast_period=1)) == reported("geostrophic", lead_hours=6)
    if case == "stretched":
        assert rms(wind.where(fields.zone == 0)) == reported("geostrophic", zone="fine")


@pytest.mark.parametrize(
    ("ours", "cf"),
    [("m2/s2", "m2 s-2"), ("1/s", "s-1"), ("1", "1"), ("K/day", "K day-1"), ("degrees", "degree")],
)
def test_units_are_written_as_cf_does(ours, cf):
    assert cf_units(ours) == cf
