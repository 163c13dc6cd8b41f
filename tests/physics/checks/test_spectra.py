from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.support import faults
from tests.support import geometries as g
from tests.support.atmospheres import ArrayForecast, Mountain
from tests.support.auditing import audited, kinds, reason, row, value
from tests.support.views import Coarsened, Repacked
from wxaudit.physics.core import sphere
from wxaudit.physics.core.constants import EARTH_RADIUS
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.core.options import Options
from wxaudit.physics.features.spectra import spectrum as spectral
from wxaudit.physics.features.spectra.transforms import spectra_of
from wxaudit.physics.snapshot.snapshot import Dataset, Snapshot
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import Fault, Planted, add_white_noise, height_noise
from wxaudit.physics.synthetic.features import Jet
from wxaudit.physics.synthetic.forecasts import SampledForecast
from wxaudit.physics.synthetic.waves import Weather

PATCH = g.lambert(20.0, (80, 96))


def shuffled(geometry):
    order = np.random.default_rng(0).permutation(geometry.size)
    return Geometry("points", *(axis[order] for axis in geometry.flat()))


def scattered(geometry):
    rng = np.random.default_rng(0)
    return Geometry("points", *(a + rng.uniform(-0.04, 0.04, a.size) for a in geometry.flat()))


GLOBES = {
    "poles": lambda: g.regular(3),
    "reversed": lambda: Geometry("regular", np.linspace(-90, 90, 61), np.arange(180, -180, -3.0)),
    "no south pole": lambda: Geometry("regular", np.arange(90, -90, -3.0), np.arange(0, 360, 3.0)),
    "no poles": lambda: Geometry("regular", np.arange(88.5, -90, -3), np.arange(1.5, 360, 3)),
    "gaussian": lambda: g.gaussian(32),
    "octahedral": lambda: shuffled(g.octahedral(32)),
    "fibonacci": lambda: g.fibonacci(9000),
}
REGIONS = {
    "lambert": lambda: PATCH,
    "box": lambda: g.regional(0.2, south=20, north=34, west=-9, east=9),
    "around the pole": lambda: g.rotated_pole(0.18, (80, 90), latitude=90),
    "point list": lambda: shuffled(PATCH),
    "stretched": lambda: shuffled(g.stretched(PATCH, g.octahedral(24)).geometry),
    "mesh": lambda: scattered(PATCH),
}
CARRIED = ("fibonacci", "mesh")


@cache
def geometry_of(name):
    return (GLOBES | REGIONS)[name]()


def spectrum_of(geometry, **fields):
    forecast = ArrayForecast(geometry, fields, levels=[500])
    snapshot = Snapshot(Dataset(forecast, Options()), forecast.moments[0])
    (spectrum,) = spectra_of(snapshot, list(fields), 500.0)
    return spectrum


def within(spectrum, wavelength, factor=1.3):
    return spectrum.parts[:, spectrum.band(wavelength / factor, wavelength * factor)].sum(axis=1)


@pytest.mark.parametrize("name", GLOBES)
def test_a_spherical_harmonic_keeps_its_variance_degree_and_kind(name):
    geometry, degree = geometry_of(name), 9
    position = sphere.unit_vectors(*geometry.flat())
    # A sectoral harmonic about a tilted axis, so that it has every order and crosses the poles.
    null = np.array([1, 0.6j, 0.8j])
    pattern = ((position @ null) ** degree).real
    slope = (degree * (position @ null)[:, None] ** (degree - 1) * null).real
    east, north = (sphere.dot(slope, axis) for axis in sphere.east_north(*geometry.flat()))
    variance = np.prod([2 * k / (2 * k + 1) for k in range(1, degree + 1)]) / 2
    energy, wavelength = degree * (degree + 1) * variance / 2, 2 * np.pi * EARTH_RADIUS / degree
    tolerance = 0.02 if name in CARRIED else 1e-4

    scalar = spectrum_of(geometry, geopotential=5e4 + 1e3 * pattern)
    assert scalar.domain.exact == (name not in CARRIED)
    assert within(scalar, wavelength) == pytest.approx([1e6 * variance], rel=tolerance)
    leaked = scalar.variance(scalar.band(0, wavelength / 1.3)) / (1e6 * variance)
    assert leaked < {"fibonacci": 1e-4, "no south pole": 3e-5}.get(name, 1e-8)
    wind = spectrum_of(geometry, u=east - 2 * north, v=north + 2 * east)
    assert within(wind, wavelength) == pytest.approx([4 * energy, energy], rel=tolerance)


@pytest.mark.parametrize("name", REGIONS)
def test_a_plane_wave_keeps_its_variance_wavelength_and_kind(name):
    geometry, wavelength = geometry_of(name), 240e3
    position = sphere.unit_vectors(*geometry.flat())
    centre = position.mean(axis=0) if name != "stretched" else sphere.unit_vectors(55, 10)
    heading = np.cross(centre, [0.5, 0.8, 0.3])
    heading /= np.linalg.norm(heading)
    wave = np.cos(2 * np.pi * EARTH_RADIUS / wavelength * position @ heading)
    east, north = (wave * (axis @ heading) for axis in sphere.east_north(*geometry.flat()))

    scalar = spectrum_of(geometry, geopotential=5e4 + 10 * wave + 1e4 * position @ heading)
    assert scalar.domain.exact == (name not in CARRIED)
    assert within(scalar, wavelength, 1.5) == pytest.approx([50], rel=0.04)
    wind = spectrum_of(geometry, u=east - 2 * north, v=north + 2 * east)
    assert within(wind, wavelength, 1.5) == pytest.approx([1, 0.25], rel=0.07)


@pytest.mark.parametrize("name", ["gaussian", "fibonacci", "lambert", "stretched", "mesh"])
def test_white_noise_is_not_smoothed_away(name):
    geometry = geometry_of(name)
    spectrum = spectrum_of(
        geometry, geopotential=np.random.default_rng(1).normal(size=geometry.size)
    )
    band = spectrum.band(3 * spectrum.domain.spacing, 6 * spectrum.domain.spacing)
    cell = 4 * np.pi * EARTH_RADIUS**2 / geometry.size if name in GLOBES else 20e3**2
    expected = cell * spectral.MODES_PER_AREA[band].sum()
    assert 0.75 < spectrum.variance(band) / expected < (1.5 if name in CARRIED else 1.25)
    assert spectrum.slope(band) == pytest.approx(1, abs=0.8)


def test_effective_resolution_is_where_half_of_the_cascade_is_left():
    domain = spectral.Domain("all", None, 5e14, 20e3, 1, True)
    resolved = np.where(spectral.CENTRES > 40e3, 1, np.nan)
    sharp = spectral.Spectrum(domain, (spectral.CENTRES**2 * resolved)[None], 0, True)
    damped = replace(sharp, parts=sharp.parts * 0.5 ** ((200e3 / spectral.CENTRES) ** 4))
    band = sharp.band(0, np.inf)
    assert spectral.effective_resolution(damped, "wind", band) == pytest.approx(200e3, rel=0.12)
    assert spectral.retained_wavelength(damped, sharp, band) == pytest.approx(200e3, rel=0.12)
    assert spectral.effective_resolution(sharp, "wind", band) == pytest.approx(40e3, rel=0.12)


def weather(geometry, seed=0, smallest_km=60.0, *more):
    atmosphere = Atmosphere((Jet(), Weather(seed, smallest_km), *more))
    return SampledForecast(atmosphere, geometry, levels=[500], variables=["geopotential", "u", "v"])


def test_blur_is_over_smoothing_only_against_a_reference():
    sharp = weather(PATCH)
    report = audited("spectra", Planted(sharp, Fault(faults.blurred, faults.CHANGING, 1.5)), sharp)
    assert kinds(report) == [("over_smoothing", "fail")]
    # A Gaussian halves the variance of waves 2 pi sigma / sqrt(ln 2) long.
    half = 2 * np.pi * 30 / np.sqrt(np.log(2))
    assert value(report, "retained_wavelength") == pytest.approx(half, rel=0.15)
    assert row(report).ratio > 1.5
    assert {(curve.name, curve.dataset) for curve in report.curves} >= {
        ("kinetic_energy", "forecast"),
        ("geopotential", "reference"),
    }
    assert (
        kinds(audited("spectra", Planted(sharp, Fault(faults.blurred, faults.CHANGING, 1.5)))) == []
    )


def test_noise_is_found_and_named():
    sound = weather(PATCH)
    noisy = Planted(sound, height_noise(2))
    assert kinds(audited("spectra", noisy)) == [("noise", "warn")]
    report = audited("spectra", noisy, sound)
    assert kinds(report) == [("noise", "fail")]
    assert report.findings[0].variables == ["geopotential"]
    assert (
        kinds(audited("spectra", sound, Planted(sound, Fault(add_white_noise, ["u", "v"], 3))))
        == []
    )


def test_sound_twins_pass():
    sound = weather(PATCH)
    box = weather(g.regional(0.25, south=45, north=65, west=-10, east=30), 0, 80)
    for twin in (sound, weather(PATCH, seed=1), Repacked(sound, 8), Coarsened(sound), box):
        for pair in ((sound, twin), (twin, sound)):
            report = audited("spectra", *pair)
            assert kinds(report) == []
            assert row(report, "short_waves").status == "pass"


def test_a_stretched_forecast_meets_a_region_in_its_fine_zone_and_a_globe_on_the_sphere():
    forecast = weather(geometry_of("stretched"), 0, 1800)
    on_globe = audited("spectra", forecast, weather(g.gaussian(24), 0, 1800))
    assert row(on_globe, "short_waves", zone="coarse").ratio == pytest.approx(1, abs=0.1)
    assert row(on_globe, "short_waves", zone="fine").ratio is None
    on_region = audited("spectra", weather(forecast.geometry), weather(PATCH))
    assert row(on_region, "short_waves", zone="fine").ratio == pytest.approx(1, abs=0.03)


def test_neither_terrain_nor_a_small_hole_leaves_a_mark():
    atmosphere = Atmosphere((Weather(0, 120), Mountain(55, 10, 6500, 100)))
    alpine = SampledForecast(atmosphere, PATCH, levels=[500])
    field = alpine.read("geopotential", alpine.moments[0], 500)
    whole = spectrum_of(PATCH, geopotential=field)
    amplitude = value(audited("spectra", alpine), "amplitude", variable="geopotential")
    assert amplitude**2 == pytest.approx(np.nansum(whole.total), rel=1e-4)
    field.reshape(PATCH.shape)[40:43, 40:43] = np.nan
    holed = spectrum_of(PATCH, geopotential=field)
    assert within(holed, 160e3) == pytest.approx(within(whole, 160e3), rel=0.05)


def test_a_tiny_region_is_not_assessed():
    assert "spacings across" in reason(
        audited("spectra", weather(g.lambert(20, (9, 9)))), "spectra"
    )


def test_real_winds_have_their_known_energy_and_are_mostly_rotational(opened):
    forecast = opened("real/ifs_global_0p5_20100304_uv200.grib")
    u, v = (forecast.read(name, forecast.moments[0], 200) for name in "uv")
    rms = np.sqrt(np.average(u**2 + v**2, weights=np.cos(np.radians(forecast.geometry.flat()[0]))))
    report = audited("spectra", forecast)
    assert value(report, "amplitude") == pytest.approx(rms, rel=1e-3)
    assert value(report, "divergent_share", band="synoptic") < 0.05
    assert value(report, "divergent_share", band="grid") > 0.3
