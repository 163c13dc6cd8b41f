import numpy as np
import pytest
import xarray as xr

import wxaudit
from tests.support import geometries
from tests.support.regime_weather import forecast_of
from wxaudit.physics.synthetic.features import HotRegion, Vortex


def test_regimes_and_events_reach_the_report(tmp_path):
    axes = {"lat": np.arange(30.0, 75, 5), "lon": np.arange(-30.0, 45, 5)}
    limit = xr.DataArray(np.full((9, 15), 25.0), axes, attrs={"units": "degC"})
    limit.to_dataset(name="tx90").to_netcdf(tmp_path / "climate.nc", engine="h5netcdf")
    geometry = geometries.regional(1, south=35, north=70, west=-20, east=35)
    forecast, reference = (
        forecast_of(
            [Vortex(58, 0, 10, deepening_hpa_per_day=rate), HotRegion(42, 20)],
            geometry,
            leads=(0, 24, 48),
        )
        for rate in (28, 10)
    )
    box = {"south": 51, "north": 61, "west": -4, "east": 9}
    options = {
        "checks": ["geostrophic"],
        "climatology": [str(tmp_path / "climate.nc")],
        "custom_regimes": [{"name": "North Sea / Nordsjø", "box": box}],
    }
    report = wxaudit.audit(forecast, reference, options=options).to_dict()

    regimes = {regime["name"]: regime for regime in report["regimes"]}
    for name in ("cyclone", "explosive_cyclone", "heat_wave", "North Sea / Nordsjø"):
        assert regimes[name]["status"] == "found"
    assert regimes["explosive_cyclone"]["reference_area_fraction"] == 0
    assert regimes["cold_spell"]["status"] == "not_assessed"
    (storm,) = report["events"]
    assert storm["regimes"] == ["cyclone", "explosive_cyclone"]
    assert storm["reference"]["pressure_difference_hpa"] == pytest.approx(-18, abs=1)
    (residual,) = storm["residuals"]
    assert residual["value"] > residual["reference_value"] > 0
