"""Each fault has the size that it is given, where it is planted and nowhere else."""

import pickle
from datetime import timedelta

import numpy as np
import pytest
import xarray as xr

from benchmarks.detection.extremes import storm_removed
from benchmarks.detection.subjects import deepest_low
from tests.support import faults, geometries
from tests.support.atmospheres import ArrayForecast, Humidity, Mountain
from tests.support.views import Coarsened, OneMember, Regridded, Repacked, Subset
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.demo import write_demo
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Around, Place
from wxaudit.physics.synthetic.sphere import Points

PATCH = geometries.lambert(50, (60, 60))
FORMS = {"rows": PATCH, "points": geometries.as_points(PATCH)}
STORMY = Atmosphere((Jet(), Vortex(eastward=5)))
each_form = pytest.mark.parametrize("geometry", FORMS.values(), ids=FORMS)


@pytest.fixture(scope="module")
def ensemble():
    return SampledForecast(STORMY, PATCH, leads=(0, 48), members=range(3), errors=ErrorGrowth())


def first(forecast, variable, level=None):
    return forecast.read(variable, forecast.moments[0], level)


def test_noise_is_seeded_and_stays_in_its_place(ensemble):
    half = np.arange(PATCH.size) % 2 == 0
    place = Place(levels=[500], points=half, leads=[48], members=[1])
    noisy = pickle.loads(pickle.dumps(Planted(ensemble, height_noise(2, seed=5), place)))
    added = (to_dataset(noisy) - to_dataset(ensemble)).stack(point=("y", "x"))
    planted = added.geopotential.sel(pressure=500, realization=1).values[1, half]
    assert planted.std() == pytest.approx(2 * GRAVITY, rel=0.06)
    assert sum(np.count_nonzero(field) for field in added.values()) == np.count_nonzero(planted)

    def noise(seed, level):
        spoiled = Planted(ensemble, height_noise(2, seed))
        return first(spoiled, "geopotential", level) - first(ensemble, "geopotential", level)

    assert np.array_equal(noise(0, 500), noise(0, 500.0))
    correlations = np.corrcoef([noise(0, 500), noise(1, 500), noise(0, 850)])
    assert np.abs(correlations - np.eye(3)).max() < 0.06


@each_form
def test_blur_damps_a_wave_as_a_gaussian_does_and_keeps_a_slope(geometry):
    rows, columns = np.indices(PATCH.shape).reshape(2, -1)
    wave, slope = np.sin(2 * np.pi * columns / 10), rows + columns
    blurred = Planted(
        ArrayForecast(geometry, {"t2m": wave, "mslp": slope}),
        Fault(faults.blurred, faults.CHANGING, 1.5),
    )
    inner = (np.abs(rows - 30) < 20) & (np.abs(columns - 30) < 20)
    gain = np.exp(-0.5 * (2 * np.pi * 1.5 / 10) ** 2)
    np.testing.assert_allclose(first(blurred, "t2m")[inner], gain * wave[inner], atol=0.02)
    np.testing.assert_allclose(first(blurred, "mslp"), slope, atol=0.05)


@each_form
def test_blur_does_not_spread_a_missing_value(geometry):
    field = np.where(np.arange(PATCH.size) == 1830, np.nan, 280.0)
    blurred = first(
        Planted(
            ArrayForecast(geometry, {"t2m": field}), Fault(faults.blurred, faults.CHANGING, 1.5)
        ),
        "t2m",
    )
    np.testing.assert_allclose(blurred, field, rtol=1e-6)


def test_blur_keeps_a_wind_across_the_pole():
    globe = geometries.octahedral(16)
    u, v = Points.of(globe).tangent(np.array([10.0, 0, 0]))
    blurred = Planted(
        ArrayForecast(globe, {"u10": u, "v10": v}), Fault(faults.blurred, faults.CHANGING, 1.5)
    )
    np.testing.assert_allclose(first(blurred, "u10"), u, atol=0.5)


@each_form
def test_shifted_winds_circle_a_point_east_of_the_low(geometry):
    shifted = Planted(
        SampledForecast(Atmosphere((Vortex(),)), geometry),
        Fault(faults.displaced, faults.WINDS, 200),
    )
    near = Points.of(geometry).distance_km(55, 10) < 350
    speed = np.where(near, np.hypot(first(shifted, "u", 850), first(shifted, "v", 850)), np.inf)
    assert Points.of(geometry).distance_km(55, 13.1)[speed.argmin()] < 50
    assert np.array_equal(first(shifted, "mslp"), first(shifted.source, "mslp"))


def test_removing_the_storm_leaves_no_low_and_the_rest_alone():
    forecast = SampledForecast(STORMY, PATCH, leads=(0, 12))
    track = deepest_low(forecast)
    assert track[EPOCH + timedelta(hours=12)] == pytest.approx((55, 13.4), abs=0.5)
    calm = Planted(forecast, Fault(storm_removed(track), faults.CHANGING))
    assert np.ptp(first(calm, "mslp")) < 0.1 * np.ptp(first(forecast, "mslp"))
    far = ~Around(PATCH, track, 1200)(forecast.moments[0])
    assert np.array_equal(first(calm, "u", 500)[far], first(forecast, "u", 500)[far])


def test_simple_faults_have_their_size(ensemble):
    early, late = ensemble.moments[0], ensemble.moments[-1]

    def both(fault, variable, level=None, moment=late):
        return [f.read(variable, moment, level) for f in (Planted(ensemble, fault), ensemble)]

    assert np.divide(
        *both(Fault(faults.leaking, faults.PRESSURES, 0.05), "surface_pressure")
    ) == pytest.approx(0.999)
    assert np.divide(*both(Fault(faults.scaled, faults.WINDS, 0.8), "v10")) == pytest.approx(0.8)
    step = np.subtract(
        *both(Fault(faults.offset, ["geopotential"], 5 * GRAVITY), "geopotential", 850)
    )
    assert step == pytest.approx(5 * GRAVITY, abs=0.01)
    assert np.isnan(both(Fault(faults.constant, ["u"], np.nan), "u", 500)[0]).all()
    assert np.ptp(both(Fault(faults.damped, ["u"], 0), "u", 500)[0]) == 0
    assert np.array_equal(
        *both(Fault(faults.blowing_up(42), faults.DYNAMICS, 0.5), "u", 500, early)
    )
    wild, sound = both(Fault(faults.blowing_up(42), faults.DYNAMICS, 0.5), "u", 500)
    assert (wild - sound).std() == pytest.approx(2 * sound.std(), rel=0.05)


def test_spread_faults_keep_the_mean(ensemble):
    sound, halved, frozen = (
        to_dataset(Subset(forecast, variables=["u"], levels=[500])).u
        for forecast in (
            ensemble,
            Planted(ensemble, Fault(faults.spread_scaled, faults.CHANGING, 0.5)),
            Planted(ensemble, Fault(faults.spread_frozen, faults.CHANGING)),
        )
    )
    spread = sound.std("realization").values
    np.testing.assert_allclose(halved.std("realization"), spread / 2, atol=1e-4)
    np.testing.assert_allclose(frozen.std("realization"), spread[[0, 0]], atol=1e-4)
    for spoiled in (halved, frozen):
        xr.testing.assert_allclose(
            spoiled.mean("realization"), sound.mean("realization"), atol=1e-4
        )


def test_a_fault_in_a_missing_variable_is_refused(ensemble):
    with pytest.raises(ValueError, match="none of specific_humidity"):
        Planted(ensemble, Fault(faults.scaled, ["specific_humidity"], 1.5))


def test_repacking_errs_by_half_its_stated_precision(ensemble):
    packed = Repacked(OneMember(ensemble, 2), bits=8)
    error = first(packed, "u", 500) - ensemble.read("u", ensemble.moments[2], 500)
    step = packed.precision("u", packed.moments[0], 500)
    assert np.abs(error).max() == pytest.approx(step / 2, rel=0.01)
    assert np.unique(first(packed, "u", 500)).size <= 256


def test_coarser_copies_hold_the_same_weather():
    forecast = SampledForecast(STORMY, PATCH)
    scattered = geometries.as_points(geometries.rotated_pole(0.9, (20, 20)))
    for copy in (Coarsened(forecast, 2), Regridded(forecast, scattered)):
        exact = SampledForecast(STORMY, copy.geometry)
        np.testing.assert_allclose(first(copy, "v", 500), first(exact, "v", 500), atol=0.6)


def test_a_dataset_holds_every_start_lead_and_member():
    forecast = SampledForecast(
        STORMY.plus(Humidity(), Mountain()),
        geometries.regular(15),
        starts=(EPOCH, EPOCH + timedelta(hours=12)),
        leads=(0, 6, 12),
        members=(3, 7),
        errors=ErrorGrowth(),
    )
    dataset, moment = to_dataset(forecast), forecast.moments[8]
    field = dataset.v.sel(forecast_reference_time=moment.start, forecast_period=6, realization=3)
    assert np.array_equal(field.sel(pressure=700).values.ravel(), forecast.read("v", moment, 700))
    assert dataset.v.attrs == {"standard_name": "northward_wind", "units": "m s-1"}
    assert dataset.orography.dims == ("latitude", "longitude")


def test_the_demo_has_every_extreme_and_two_forecasts_of_like_skill(tmp_path):
    truth, sound, noisy = map(xr.load_dataset, write_demo(tmp_path))
    errors = [
        np.sqrt(((f - truth).geopotential ** 2).mean(["time", "cell"])) for f in (sound, noisy)
    ]
    np.testing.assert_allclose(*errors, rtol=0.04)
    for dataset in (truth, sound, noisy):
        assert np.hypot(dataset.u10, dataset.v10).max() > 17.2
        assert np.hypot(dataset.u, dataset.v).max() > 40
        assert dataset.mslp.diff("time").min() < -600
        assert dataset.t2m.max() > 303.15
