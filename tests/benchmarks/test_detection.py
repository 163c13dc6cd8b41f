"""A quick part of `python -m benchmarks.detection`, and its scoring."""

from types import SimpleNamespace

import pytest

from benchmarks.detection.clean import CleanCase
from benchmarks.detection.expectations import Expected
from benchmarks.detection.planted import PlantedCase
from wxaudit.physics.core.report import Finding

PLANTED = [
    PlantedCase("height_noise", "era5_upper", "alone", 1),
    PlantedCase("height_noise_on_a_level", "era5_upper", "reference", 1),
    PlantedCase("height_noise_in_the_fine_zone", "synthetic_storm", "alone", 1),
    PlantedCase("height_noise_in_the_cyclone", "synthetic_storm", "twin", 1),
    PlantedCase("wind_noise", "era5_norway", "reference", 3, seed=1),
    PlantedCase("wind_noise", "gfs_global", "reference", 3),  # it spreads the poles' values too
    PlantedCase("blur", "nam_lambert", "reference", 1.5),
    PlantedCase("temperature_offset", "ifs_joachim", "reference", 2),
    PlantedCase("weak_winds", "era5_upper", "reference", 0.8),
    PlantedCase("strong_winds", "nam_lambert", "reference", 1.25),
    PlantedCase("shifted_winds", "gfs_cyclone", "reference", 300),
    PlantedCase("seam_step", "synthetic_storm", "reference", 5),
    PlantedCase("storm_removed", "gfs_cyclone", "reference", 1),
    PlantedCase("all_nan", "gfs_cyclone", "alone", 1),
    PlantedCase("all_zero", "gfs_cyclone", "reference", 1),
    PlantedCase("constant", "gfs_cyclone", "alone", 1),
    PlantedCase("blow_up", "ifs_joachim", "alone", 2),
    PlantedCase("mass_leak", "synthetic_globe", "alone", 0.05),
    PlantedCase("energy_leak", "synthetic_globe", "alone", 0.5),  # a drift, and no blow-up
    PlantedCase("humidity", "gfs_cyclone", "alone", 1.5),
    PlantedCase("narrow_spread", "ifs_ensemble", "alone", 0.5),
    PlantedCase("frozen_spread", "synthetic_ensemble", "alone", 1),
]
CLEAN = [
    CleanCase("gfs_cyclone_20101026_1deg", "itself"),
    CleanCase("ifs_storm_joachim_20111215_fc", "repacked"),
    CleanCase("nam_lambert_florence_20180917", "alone"),
    CleanCase("era5_norway_202506_pl_newcds", "coarser_reference"),
    CleanCase("era5_eda_brazil_20190810_10mem", "member"),
    CleanCase("synthetic_storm", "twin"),
    CleanCase("synthetic_runs", "alone"),  # coarse, and with no level in the boundary layer
]


@pytest.fixture
def inputs(request, case):
    if not case.subject.startswith("synthetic"):
        request.getfixturevalue("data")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("case", PLANTED, ids=str)
def test_a_planted_fault_is_found_in_a_handful_of_findings(case):
    result = case.run()
    assert result.flaws == (), result.messages
    assert len(result.findings) <= 6


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("case", CLEAN, ids=str)
def test_a_sound_forecast_is_not_blamed(case):
    result = case.run()
    assert result.flaws == (), result.messages
    assert result.verdict in ("pass", "warn")


RIGHT = {
    "kind": "noise",
    "checks": ["noise", "geostrophic"],
    "variables": ["geopotential"],
    "levels_hpa": [500],
    "zones": ["fine", "seam"],
    "regimes": ["cyclone", "gale"],
    "first_lead_hours": 6,
}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"kind": "imbalance"},
        {"checks": ["spectra"]},
        {"variables": ["geopotential", "u"]},
        {"levels_hpa": [500, 700]},
        {"levels_hpa": []},
        {"zones": ["fine", "coarse"]},
        {"zones": ["seam"]},
        {"regimes": ["cyclone", "quiet"]},
        {"regimes": ["gale"]},
        {"first_lead_hours": 0},
        {"severity": "warn"},
    ],
    ids=str,
)
def test_only_the_right_kind_in_the_right_place_counts(change):
    expected = Expected("noise", "noise", "geopotential", 500, "fine", "cyclone", 6, fails=True)
    finding = Finding(**{"severity": "fail", "message": "", **RIGHT, **change})
    report = SimpleNamespace(findings=[finding], verdict=finding.severity)
    assert len(list(expected.flaws(report))) == len(change)
