"""A quick part of `python -m benchmarks.detection`, and its scoring."""

import math
from functools import partial
from types import SimpleNamespace

import pytest

from benchmarks.detection.cases import SOUND, Case
from benchmarks.detection.catalogue import CATALOGUE, FAMILIES
from benchmarks.detection.scoring import Expected, Score
from wxaudit.physics.core.report import Finding

planted = partial(Case, "regression")
sound = partial(Case, "regression", SOUND)
PLANTED = [
    Case("regimes", "front_winds_weak", "gfs_stretched", "alone", 0.6),
    Case("regimes", "gale_wind_strong", "gfs_1_degree", "alone", 1.8),
    Case("regimes", "heat_wave_too_warm", "gfs_1_degree", "alone", 10),
    Case("regimes", "heavy_precipitation_air_dry", "gfs_1_degree", "alone", 0.4),
    planted("height_noise", "era5_upper", "alone", 1),
    planted("height_noise_on_a_level", "era5_upper", "original", 1),
    planted("height_noise_in_the_fine_zone", "synthetic_storm", "alone", 1),
    planted("height_noise_in_the_cyclone", "synthetic_storm", "twin", 1),
    planted("wind_noise", "era5_norway", "original", 3, seed=1),
    planted("wind_noise", "gfs_global", "original", 3),  # it spreads the poles' values too
    planted("blur", "nam_lambert", "original", 1.5),
    planted("temperature_offset", "ifs_joachim", "original", 2),
    planted("weak_winds", "era5_upper", "original", 0.8),
    planted("strong_winds", "nam_lambert", "original", 1.25),
    planted("shifted_winds", "gfs_cyclone", "original", 300),
    planted("seam_step", "synthetic_storm", "original", 5),
    planted("storm_removed", "gfs_cyclone", "original", 1),
    planted("all_nan", "gfs_cyclone", "alone", math.nan),
    planted("all_zero", "gfs_cyclone", "original", 0),
    planted("constant", "gfs_cyclone", "alone", 0),
    planted("blow_up", "ifs_joachim", "alone", 2),
    planted("mass_leak", "synthetic_globe", "alone", 0.05),
    planted("energy_leak", "synthetic_globe", "alone", 0.5),  # a drift, and no blow-up
    planted("humidity", "gfs_cyclone", "alone", 1.5),
    planted("narrow_spread", "ifs_ensemble", "alone", 0.5),
    planted("frozen_spread", "synthetic_ensemble", "alone", 1),
]
CLEAN = [
    Case("regimes", SOUND, "gfs_stretched", "alone"),
    sound("gfs_cyclone_20101026_1deg", "original"),
    sound("ifs_storm_joachim_20111215_fc", "repacked"),
    sound("nam_lambert_florence_20180917", "alone"),
    sound("era5_norway_202506_pl_newcds", "coarser_reference"),
    sound("era5_eda_brazil_20190810_10mem", "member"),
    sound("synthetic_storm", "twin"),
    sound("synthetic_runs", "alone"),  # coarse, and with no level in the boundary layer
]


@pytest.fixture
def inputs(request, case):
    if not case.subject.startswith("synthetic"):
        request.getfixturevalue("data")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("case", PLANTED, ids=str)
def test_a_planted_fault_is_found_in_a_handful_of_findings(case):
    result = case.run()
    assert result.flaws == (), result.findings
    assert len(result.findings) <= 6


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("case", CLEAN, ids=str)
def test_a_sound_forecast_is_not_blamed(case):
    result = case.run()
    assert result.flaws == (), result.findings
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


@pytest.mark.parametrize(
    ("findings", "score"),
    [
        ([], Score()),
        ([("noise", "t2m")], Score(found=True)),
        ([("bias", "u"), ("noise", "t2m")], Score(found=True, variable=True)),
        ([("noise", "u")], Score(found=True, variable=True, kind=True, only=True, alone=True)),
    ],
)
def test_a_score_tells_how_close_the_findings_come(findings, score):
    findings = [
        SimpleNamespace(kind=kind, variables=[variable], regimes=[]) for kind, variable in findings
    ]
    assert Score.of(SimpleNamespace(findings=findings), ["u"], ["noise"]) == score


def test_no_two_families_share_a_name():
    groups = [group for groups in CATALOGUE.values() for group in groups.values()]
    assert sum(map(len, groups)) == len(FAMILIES)
