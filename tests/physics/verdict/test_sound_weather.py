"""Sound weather passes, a pass is earned, and a fault in a fine grid is still found."""

import numpy as np
import pytest
import xarray as xr

import wxaudit
from benchmarks.detection import patterns
from benchmarks.norms.cases import SoundCase
from benchmarks.norms.datasets import opened, sound_datasets
from tests.support import faults
from tests.support.auditing import audit, audited, kinds
from tests.support.storm import storm
from tests.support.views import Subset
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.grids.elevation import elevation_at
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise


def sound(data, name):
    (found,) = (d for d in sound_datasets([data / "../sound"]) if d.name.startswith(name))
    return found


@pytest.mark.parametrize(
    "name", ["wrf_30km_katrina", "ncepr2_catarina", "ncep_r1_climatology", "era5_mexico", "eta_"]
)
def test_mountains_tides_and_time_means_are_not_blamed(data, name):
    assert audit(opened(sound(data, name))).findings == []


@pytest.mark.parametrize("seed", range(200_000, 200_010))
def test_each_kind_of_cut_is_not_blamed(data, seed):
    assert audit(SoundCase(sound(data, "gfs_global_2p5"), seed).forecast()).findings == []


@pytest.mark.parametrize(
    ("fault", "kinds"),
    [
        (None, []),
        (height_noise(1), ["noise"]),
        (Fault(faults.added(patterns.ripples(0.9, 2.2)), ["geopotential"], 2 * GRAVITY), None),
    ],
)
def test_at_2_5_km_the_model_passes_and_noise_in_its_heights_does_not(data, fault, kinds):
    whole = opened(sound(data, "arome_arctic"))
    run = Subset(whole, moments=whole.moments[2:4])
    report = audit(Planted(run, fault) if fault else run)
    assert report.verdict == ("fail" if fault else "pass")
    assert all(finding.variables == ["geopotential"] for finding in report.findings)
    assert kinds in (None, [finding.kind for finding in report.findings])


def test_one_field_is_inconclusive_unless_it_has_a_yardstick():
    one = Subset(storm(), variables=["temperature"], levels=[500])
    assert audit(one).verdict == "inconclusive"
    assert audit(one, one).verdict == "pass"


def test_a_broken_level_leaves_the_others_judged_and_a_blocky_start_is_not_the_model_s(data):
    report = wxaudit.audit(data / "learned/neuralgcm_demo_tl63.nc")
    assert report.verdict == "fail"
    assert report.scorecard["hydrostatic"]["all"] == "pass"
    assert "over_smoothing" not in [finding.kind for finding in report.findings]
    assert not any("network's patches" in finding.message for finding in report.findings)


def test_a_profile_does_not_blame_a_file_for_lacking_humidity(data):
    upper = xr.load_dataset(data / "real/era5_norway_202506_pl_newcds.nc").drop_encoding()
    options = {"checks": ["hydrostatic", "geostrophic"], "regimes": []}
    profile = wxaudit.calibrate(upper.isel(valid_time=slice(16)), options)
    dry = upper.isel(valid_time=slice(20, 24)).drop_vars("q")
    report = wxaudit.audit(dry, options=options, profile=profile)
    assert report.verdict == "pass"
    assert any("has specific_humidity, so" in note for note in report.forecast.assumptions)


def test_the_terrain_has_tibet_greenland_and_the_sea_in_either_convention_of_longitude():
    latitude, longitude = np.array([33.0, 72, 0, 90, -90]), np.array([88.0, -40, -150, 180, 0])
    tibet, greenland, pacific, north, south = heights = elevation_at(latitude, longitude)
    assert (tibet > 4500, greenland > 2800, pacific, north, south > 2500) == (1, 1, 0, 0, 1)
    assert (elevation_at(latitude, longitude % 360) == heights).all()


def test_a_file_passes_against_itself_without_its_terrain(data):
    whole = Subset(opened(sound(data, "gfs_global_2p5")), levels=[1000, 850, 700, 500])
    whole = Subset(whole, moments=whole.moments[:1])
    bare = Subset(whole, variables=whole.variables.keys() - {"surface_pressure", "orography"})
    assert whole.variables != bare.variables
    assert audit(whole, bare).findings == audit(bare, whole).findings == []


def test_a_broken_reference_fails_nothing():
    broken = Planted(storm(), Fault(faults.constant, ["temperature"], 250))
    report = audited(["lapse_rate", "tails", "bias_and_pattern"], storm(), broken)
    assert kinds(report) == [("bad_data", "warn")]
