"""The balance checks on a real cyclone, against what a MetPy user would compute."""

import metpy.calc as calc
import numpy as np
import pytest
import xarray as xr
from metpy.units import units

import wxaudit
from tests.support.storm import row
from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT, EARTH_ROTATION, GRAVITY
from wxaudit.physics.equations import saturation
from wxaudit.physics.forecast.opening import open_forecast

CYCLONE = "real/gfs_cyclone_20101026_1deg.nc"


class Fields:
    def __init__(self, path, scratch):
        self.report = wxaudit.audit(path, options={"cross": [["level", "lead"]]})
        self.forecast = forecast = open_forecast([path], scratch=scratch)
        geometry = forecast.geometry
        self.coords = {"lat": geometry.latitude, "lon": geometry.longitude}
        self.f = 2 * EARTH_ROTATION * np.sin(np.radians(geometry.latitude))[:, None]
        self.extratropical = np.where(np.abs(geometry.latitude) >= 20, 1, np.nan)[:, None]

    def __call__(self, name, level):
        values = self.forecast.read(name, self.forecast.moments[0], level).astype(float)
        return values.reshape(self.forecast.geometry.shape)

    def labelled(self, values, unit):
        array = xr.DataArray(
            values * units(unit), self.coords, ("level", "lat", "lon")[-values.ndim :]
        )
        radius = self.forecast.geometry.radius
        return array.metpy.assign_crs(grid_mapping_name="latitude_longitude", earth_radius=radius)

    def wind(self, level):
        return self("u", level) + 1j * self("v", level)

    def of_wind(self, operator, level):
        return operator(*(self.labelled(self(name, level), "m/s") for name in "uv")).metpy.magnitude

    def geostrophic(self, potential):
        u, v = calc.geostrophic_wind(self.labelled(potential / GRAVITY, "m"))
        return (u.metpy.magnitude + 1j * v.metpy.magnitude) * self.extratropical

    def mean(self, values):
        inner = values[1:-1, 1:-1]
        weight = np.cos(np.radians(self.coords["lat"][1:-1]))[:, None] * np.isfinite(inner)
        return np.nansum(inner * weight) / weight.sum()

    def rms(self, values):
        return np.sqrt(self.mean(np.abs(values) ** 2))


@pytest.fixture(scope="module")
def cyclone(data, tmp_path_factory):
    return Fields(data / CYCLONE, tmp_path_factory.mktemp("cyclone"))


def test_geostrophic_metrics(cyclone):
    wind, balanced = cyclone.wind(300), cyclone.geostrophic(cyclone("geopotential", 300))
    regression = cyclone.mean(wind * balanced.conj()) / cyclone.rms(balanced) ** 2
    slow = np.abs(cyclone.of_wind(calc.vorticity, 300) / cyclone.f) < 0.1
    expected = {
        "main": cyclone.rms(wind - balanced),
        "relative": cyclone.rms(wind - balanced) / cyclone.rms(wind),
        "low_rossby": cyclone.rms(np.where(slow, wind - balanced, np.nan)),
        "gain": abs(regression),
        "angle": np.angle(regression, deg=True),
    }
    for metric, value in expected.items():
        found = row(cyclone.report, "geostrophic", metric=metric, level_hpa=300)
        assert found.value == pytest.approx(value, rel=2e-3), metric
    main = row(cyclone.report, "geostrophic", level_hpa=300)
    assert main.mean == pytest.approx(cyclone.mean(np.abs(wind - balanced)), rel=1e-3)
    assert main.points == 44 * 99
    assert 0.9 < main.coverage < 0.96


def test_thermal_wind(cyclone):
    virtual = [
        cyclone("temperature", level) * (1 + 0.608 * cyclone("specific_humidity", level))
        for level in (500, 450)
    ]
    thickness = DRY_AIR_GAS_CONSTANT * np.log(500 / 450) * np.mean(virtual, axis=0)
    residual = cyclone.wind(450) - cyclone.wind(500) - cyclone.geostrophic(thickness)
    found = row(cyclone.report, "thermal_wind", level_hpa=500)
    assert (found.top_hpa, found.value) == (450, pytest.approx(cyclone.rms(residual), rel=1e-3))


def test_divergence_ratio_and_column(cyclone):
    levels = cyclone.forecast.variables["u"]
    winds = (np.array([cyclone(name, level) for level in levels]) for name in "uv")
    stacked = calc.divergence(*(cyclone.labelled(wind, "m/s") for wind in winds)).metpy.magnitude
    divergence = dict(zip(levels, stacked, strict=True))
    ratio = cyclone.rms(divergence[500]) / cyclone.rms(cyclone.of_wind(calc.vorticity, 500))
    assert row(cyclone.report, "divergence_ratio", level_hpa=500).value == pytest.approx(
        ratio, 1e-3
    )
    # Where the lowest level lies under the sea, our column starts higher.
    column = np.trapezoid(list(divergence.values()), -100 * np.array(levels), axis=0)
    assert row(cyclone.report, "column_divergence").value == pytest.approx(
        cyclone.rms(column), 0.03
    )


def test_continuity(data, tmp_path):
    wave = Fields(data / "wave/wave_hourly_cf.nc", tmp_path)
    levels = np.array(wave.forecast.variables["omega"][:3])
    slope = calc.first_derivative(np.array([wave("omega", p) for p in levels]), x=100 * levels)[1]
    residual = wave.of_wind(calc.divergence, levels[1]) + slope.magnitude
    first = wave.forecast.moments[0].lead_hours
    found = row(wave.report, "continuity", level_hpa=levels[1], lead_hours=first)
    assert found.value == pytest.approx(wave.rms(residual), rel=0.01)


def test_the_cyclone_is_out_of_geostrophic_balance_and_still_passes(cyclone):
    report = cyclone.report
    inside, outside = (row(report, "geostrophic", regime=name) for name in ("cyclone", "quiet"))
    assert inside.value > 1.2 * outside.value
    assert (report.verdict, report.findings) == ("pass", [])


def test_saturation_is_metpys():
    kelvin = np.arange(170, 330, 0.5, dtype="f4")
    for ours, phase in ((saturation.over_water, "liquid"), (saturation.over_ice, "solid")):
        theirs = calc.saturation_vapor_pressure(kelvin.astype(float) * units.K, phase=phase)
        assert ours(kelvin).dtype == np.float32
        np.testing.assert_allclose(ours(kelvin), theirs.m_as("Pa"), rtol=2e-5)
