"""What findings say, and when a comparison is refused. The detection benchmark tests breadth."""

import numpy as np
import pytest

import wxaudit
from tests.support import faults
from tests.support.geometries import lambert, regional
from tests.support.storm import AREA, QUICK, in_memory, kinds, row, storm
from tests.support.views import OneMember, Repacked, Subset
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise
from wxaudit.physics.synthetic.places import Place


def audit(*datasets, **options):
    return wxaudit.audit(*datasets, options=QUICK | options)


def test_noise_is_located_tested_and_shown_to_hide_from_rmse():
    truth, sound = storm(seed=1), storm()
    noisy = Planted(sound, height_noise(2), Place(levels=[700], leads=[6, 12]))
    report = audit(noisy, sound, truth)
    assert (report.verdict, kinds(report)) == ("fail", ["noise", "benchmark_violation"])
    finding = report.findings[0]
    assert (finding.variables, finding.levels_hpa) == (["geopotential"], [700])
    assert (finding.first_lead_hours, finding.bands) == (6, ["grid"])
    assert finding.intervention.excess_removed > 0.85
    assert abs(finding.intervention.rmse_change) < 0.05
    assert "times the reference" in finding.message
    assert report.scorecard["geostrophic"]["all"] == "fail"
    assert [row(report, "geostrophic", level_hpa=p).status for p in (700, 500)] == ["fail", "pass"]


def test_noise_that_rmse_shows_is_no_benchmark_violation():
    report = audit(Planted(storm(), height_noise(30)), storm(), storm(seed=1))
    assert kinds(report) == ["noise"]


def test_two_faults_are_two_findings():
    faulty = Planted(Planted(storm(), height_noise(2)), Fault(faults.offset, ["temperature"], 2))
    report = audit(faulty, storm())
    assert kinds(report) == ["noise", "bias"]
    assert report.findings[1].variables == ["temperature"]
    skill = next(s for s in report.skill if (s.variable, s.level_hpa) == ("temperature", 500))
    assert (skill.rmse, skill.bias, skill.against) == (
        pytest.approx(2),
        pytest.approx(2),
        "reference",
    )


def test_a_temperature_offset_needs_no_reference():
    assert kinds(audit(Planted(storm(), Fault(faults.offset, ["temperature"], 2)))) == ["bias"]


def test_scaled_winds_are_named_with_their_cure():
    (finding,) = audit(Planted(storm(), Fault(faults.scaled, ["u", "v"], 0.8)), storm()).findings
    assert (finding.kind, finding.variables) == ("imbalance", ["u", "v"])
    assert "Multiplying the winds by 1.25" in finding.message


@pytest.mark.parametrize(
    ("metres", "behaviour"), [((2, 2, 2, 2), "graceful"), ((1, 1.5, 3.5, 6), "catastrophic")]
)
def test_growth_with_lead_time(metres, behaviour):
    faulty = sound = storm(leads=(0, 6, 12, 18))
    for lead, size in zip((0, 6, 12, 18), metres, strict=True):
        faulty = Planted(faulty, height_noise(size), Place(leads=[lead]))
    assert audit(faulty, sound, regimes=[]).findings[0].growth.behaviour == behaviour


def test_a_reference_on_another_grid_is_compared_on_what_both_have():
    other = lambert(90, (26, 26), latitude=50, longitude=0)
    reference = storm(other, leads=(6, 12, 18), levels=(850, 500, 300, 250))
    report = audit(storm(), reference)
    assert (report.verdict, report.findings) == ("pass", [])
    assert row(report, "geostrophic", level_hpa=500).ratio == pytest.approx(1, abs=0.15)
    assert row(report, "hydrostatic").ratio == pytest.approx(1, abs=0.05)
    for uncompared in ({"level_hpa": 700}, {"lead_hours": 0}, {"band": "grid"}):
        assert row(report, "geostrophic", **uncompared).ratio is None
    assert any("wavelengths over" in text for text in report.reference.assumptions)
    assert kinds(audit(Planted(storm(), height_noise(2)), reference)) == ["noise"]
    assert kinds(audit(Planted(storm(), Fault(faults.scaled, ["u", "v"], 0.75)), reference)) == [
        "imbalance"
    ]


@pytest.mark.parametrize(
    ("change", "lacking"),
    [
        ({"leads": (24,)}, "valid time"),
        ({"geometry": regional(1, south=-60, north=-40, west=0, east=30)}, "area"),
    ],
)
def test_no_overlap_is_refused(change, lacking):
    with pytest.raises(wxaudit.InputError, match=f"reference.* shares no {lacking}"):
        audit(storm(), storm(**change))


def test_the_forecast_is_not_blamed_for_its_reference():
    broken = audit(storm(), Planted(storm(), Fault(faults.constant, ["u"], 0)))
    assert (broken.verdict, kinds(broken)) == ("inconclusive", ["bad_data"])
    assert "In the reference" in broken.findings[0].message
    noisy = audit(storm(), Planted(storm(), height_noise(2)))
    assert (noisy.verdict, noisy.findings) == ("pass", [])
    assert any("reference has grid-scale noise" in text for text in noisy.forecast.assumptions)


def test_packing_is_recognised_even_after_unpacking():
    report = audit(in_memory(Repacked(storm(), bits=8)), storm())
    assert report.verdict != "fail"
    said = [*report.forecast.assumptions, *(finding.message for finding in report.findings)]
    assert any("packing" in text for text in said)


def test_holes_above_ground_are_bad_data():
    hole = Place(levels=[300], points=AREA.flat()[1] > 10)
    (finding,) = audit(
        Planted(storm(), Fault(faults.constant, ["temperature"], np.nan), hole)
    ).findings
    assert (finding.kind, finding.variables, finding.levels_hpa) == (
        "bad_data",
        ["temperature"],
        [300],
    )


@pytest.mark.parametrize(
    "fault",
    [Fault(faults.constant, ["u"], 0), Fault(faults.constant, [*storm().variables], np.nan)],
)
def test_a_half_written_step_is_bad_data_but_a_fixed_mask_is_not(fault):
    north = AREA.flat()[0] > 52
    (finding,) = audit(Planted(storm(), fault, Place(points=north, leads=[12]))).findings
    assert (finding.kind, finding.first_lead_hours) == ("bad_data", 12)
    assert "bad_data" not in kinds(audit(Planted(storm(), fault, Place(points=north))))


def test_a_level_that_one_variable_lacks_is_bad_data_and_passes_nothing():
    forecast = storm(levels=(1000, 850, 700))
    report = audit(
        Planted(forecast, Fault(faults.constant, ["temperature"], np.nan), Place(levels=[1000]))
    )
    assert kinds(report) == ["bad_data"]
    assert {r.status for r in report.results if r.check == "hydrostatic"} == {"not_assessed"}
    assert report.scorecard["geostrophic"]["all"] == "pass"


@pytest.mark.parametrize(("leads", "kind"), [([6], "bad_data"), ([6, 12], "instability")])
def test_only_what_never_recovers_is_a_blow_up(leads, kind):
    assert kinds(audit(Planted(storm(), Fault(faults.scaled, ["u"], 100), Place(leads=leads)))) == [
        kind
    ]


@pytest.mark.parametrize("factor", [-1, 3])
def test_grossly_wrong_winds_in_a_region_need_no_reference(factor):
    assert kinds(audit(Planted(storm(), Fault(faults.scaled, ["u", "v"], factor)))) == ["imbalance"]


def test_other_weather_is_no_fault_but_noise_in_it_is(data, tmp_path):
    week = open_forecast(sorted(data.glob("real/era5_norway_*")), scratch=tmp_path)

    def as_first(index):
        return in_memory(Subset(week, moments=[week.moments[index]]), moments=week.moments[:1])

    for index in (1, 5, 12, 19, 27):
        assert wxaudit.audit(as_first(index), as_first(0)).verdict != "fail"
    assert "noise" in kinds(audit(Planted(as_first(19), height_noise(1)), as_first(0)))


def test_a_member_with_a_weaker_storm_is_sound(data, tmp_path):
    members = open_forecast([data / "real/ifs_ens_storm_stjude_20131025.grib"], scratch=tmp_path)
    for member in range(1, 51):
        assert not audit(OneMember(members, member), OneMember(members, 0)).findings


def test_nothing_to_judge_is_inconclusive():
    report = audit(storm(), checks=["column_divergence"])
    assert report.verdict == "inconclusive"
    assert [entry.check or entry.regime for entry in report.unjudged] == [
        "column_divergence",
        "cyclone",
        "jet",
    ]
    assert row(report, "column_divergence").value > 0


def test_points_below_ground_are_masked():
    dataset = to_dataset(storm())
    name = next(n for n, v in dataset.items() if v.attrs["standard_name"] == "surface_air_pressure")
    dataset[name][..., :50] = 800e2 + np.arange(50)
    report = audit(dataset)
    coverage = [row(report, "hydrostatic", level_hpa=level).coverage for level in (850, 700)]
    assert coverage == [pytest.approx(51 / 101), 1]


class TestPolicy:
    def audit(self, *datasets, **policy):
        return audit(*datasets, policy=policy)

    def test_a_limit_fails_its_row(self):
        limit = {"check": "geostrophic", "regime": "cyclone", "level_hpa": 500, "band": "meso"}
        report = self.audit(storm(), limits=[limit | {"max": 0.01}])
        assert (report.verdict, kinds(report)) == ("fail", ["policy"])
        assert row(report, **limit).status == report.scorecard["geostrophic"]["cyclone"] == "fail"
        assert self.audit(storm(), limits=[limit | {"max": 50}]).verdict == "pass"

    def test_a_limit_can_warn_on_a_ratio(self):
        limits = [{"check": "hydrostatic", "min_ratio": 1.5, "severity": "warn"}]
        assert self.audit(storm(), storm(), limits=limits).verdict == "warn"
        assert self.audit(storm(), limits=limits).verdict == "inconclusive"

    def test_a_required_check_that_cannot_run_is_inconclusive_unless_something_fails(self):
        windless = Subset(storm(), variables=["geopotential", "temperature"])
        assert self.audit(windless, require=["geostrophic"]).verdict == "inconclusive"
        assert (
            self.audit(Planted(windless, height_noise(3)), require=["geostrophic"]).verdict
            == "fail"
        )
