"""With no reference, each family of fault is named in real output, and nothing else is."""

import pytest

from benchmarks.detection.catalogue import FAMILIES, GROUP_OF
from benchmarks.detection.scoring import KINDS
from benchmarks.detection.subjects import subject
from tests.support.auditing import audited
from tests.support.views import Subset

SURFACE = ["sea_level", "terrain", "screen_temperature", "wind_profile", "surface_wind"]
ALOFT = ["nonlinear_balance", "thickness", "vertical_motion", "moisture", "copies"]
SCALES = ["patterns", "sharpness", "noise", "outliers"]


def sound(name):
    return subject("development", name).forecast


def globe():
    return Subset(sound("gfs_global"), levels=(1000, 925, 850, 700, 500))


def norway(times=6):
    whole = sound("era5_norway_early")
    return Subset(whole, moments=whole.moments[:times], levels=(850, 700))


CASES = {
    "sea_level_offset": (globe, SURFACE),
    "ground_pressure_offset": (globe, SURFACE),
    "screen_warm": (globe, [*SURFACE, "thickness"]),
    "surface_wind_strong": (globe, SURFACE),
    "omega_reversed": (globe, ALOFT),
    "omega_strong": (globe, ALOFT),
    "winds_weak": (globe, ALOFT),
    "winds_turned": (globe, ["nonlinear_balance", "thickness"]),
    "rain_mirrored": (globe, ALOFT),
    "rain_heavy": (globe, ["moisture"]),
    "air_at_the_poles": (globe, ["patterns"]),
    "frozen": (norway, ["evolution"]),
    "backwards": (norway, ["evolution"]),
    "air_oscillates": (norway, ["evolution"]),
    "blur_after_the_start": (norway, ["sharpness"]),
    "hot_spot": (norway, ["outliers", "nonlinear_balance"]),
    "air_in_patches": (lambda: norway(1), SCALES),
    "mesh_in_u": (lambda: norway(1), SCALES),
    "height_rim": (lambda: norway(2), SCALES),
    "height_ripples": (lambda: norway(2), SCALES),
    "longer_height_ripples": (lambda: norway(4), SCALES),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_named_and_no_sound_variable_is_blamed(data, name):
    family, (forecast, checks) = FAMILIES[name], CASES[name]
    findings = audited(checks, family.plant(forecast(), family.sizes[0])).findings
    blamed = {variable for finding in findings for variable in finding.variables}
    assert blamed, name
    assert blamed <= set(family.variables), [finding.message for finding in findings]
    assert findings[0].kind in KINDS[GROUP_OF[name]]


def test_the_sound_files_pass_and_say_what_that_is_worth(data):
    assert audited(["evolution", *SCALES], norway()).verdict == "pass"
    report = audited([*SURFACE, *ALOFT], globe())
    assert report.verdict == "pass"
    examined = {one.variable: one for one in report.examined}
    assert examined["u10"].held_against == ["u", "v", "mslp"]
    assert {"omega", "specific_humidity"} == set(examined["precipitation"].held_against)
    assert examined["precipitation"].needs is None


def test_a_variable_with_no_partner_is_said_to_have_none(data):
    examined = {one.variable: one for one in audited(["noise"], norway(1)).examined}
    assert (examined["t2m"].held_against, examined["t2m"].checks) == ([], ["noise"])
    assert "temperature" in examined["t2m"].needs
    assert examined["orography"].checks == []


@pytest.mark.parametrize("stride", [2, 4])
def test_long_steps_are_not_taken_for_disorder(data, stride):
    whole = sound("era5_norway_early")
    assert audited("evolution", Subset(whole, moments=whole.moments[::stride])).verdict == "pass"


def test_a_pattern_is_told_by_its_spacing_and_drawn(data):
    report = audited("patterns", FAMILIES["air_in_patches"].plant(norway(1), 0.7))
    assert "every 8 " in report.findings[0].message
    assert any(curve.name == "lattice in temperature" for curve in report.curves)


def test_mountains_out_of_place_name_the_two_variables_that_place_them(data):
    family = FAMILIES["terrain_mirrored"]
    (finding,) = audited(["terrain"], family.plant(globe(), family.sizes[0])).findings
    assert finding.variables == ["surface_pressure", "orography"]
    assert "No other variable shows which" in finding.message
