"""A comparison uses only what its models have in common."""

from datetime import timedelta

import pytest

import wxaudit
from tests.support import faults
from tests.support.forecasts import small_forecast
from tests.support.models import CHECKS, archive, model
from tests.support.seasons import cut_in_gales, storm_season
from wxaudit.cli import main
from wxaudit.physics.report.comparison.audits import Audited
from wxaudit.physics.report.comparison.comparing import compare_audits
from wxaudit.physics.report.comparison.page import render_comparison
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Fault, add_white_noise, height_noise
from wxaudit.physics.synthetic.features import Jet
from wxaudit.physics.synthetic.forecasts import EPOCH, SampledForecast
from wxaudit.physics.synthetic.geometries import regional

LEADS = (0, 6, 12, 18)
DRIFT = Fault(faults.growing(faults.offset), ("u",), 0.3)


def run(fault=None, leads=LEADS, day=0):
    start = EPOCH + timedelta(days=day)
    return to_dataset(small_forecast(fault=fault, leads=leads, start=start))


def audited(forecast, **terms):
    return Audited.of(wxaudit.audit(forecast, **{"options": CHECKS} | terms))


def compared(**models):
    return compare_audits({name: list(audits) for name, audits in models.items()})


def assert_alike(comparison):
    assert comparison.recommended is None
    assert comparison.differences
    ratios = [row.ratio for row in comparison.differences if row.ratio]
    assert ratios == pytest.approx([1] * len(ratios), rel=1e-3)


@pytest.mark.parametrize("kept", [[0, 1], [1]])
def test_an_unfinished_run_has_its_own_error_and_values(kept):
    whole = run(DRIFT)
    models = {"whole": whole, "cut": whole.isel(time=kept)}
    comparison = wxaudit.compare(models, truth=run(), options=CHECKS)
    assert_alike(comparison)
    assert [each.error for each in comparison.models] == pytest.approx([1, 1])
    assert any("Left out of whole" in note and "12 and 18 h" in note for note in comparison.notes)


def test_a_fault_at_leads_that_the_other_lacks_loses_nothing_but_is_told():
    whole = run(Fault(faults.from_halfway(add_white_noise), ("geopotential",), 60))
    models = {"whole": whole, "cut": whole.isel(time=[0, 1])}
    comparison = wxaudit.compare(models, truth=run(), options=CHECKS)
    assert_alike(comparison)
    assert [each.verdict for each in comparison.models] == ["fail", "pass"]
    assert "on what all have" in render_comparison(comparison)


def test_a_shorter_run_wins_where_it_is_better_on_the_common_leads():
    models = {"noisy": run(height_noise(6)), "short": run(leads=(0, 6))}
    comparison = wxaudit.compare(models, truth=run(), options=CHECKS)
    assert comparison.recommended == "short"
    assert "on what all the models have" in comparison.reason


def test_fewer_checks_or_variables_do_not_win():
    warm = run(Fault(faults.offset, ("temperature",), 20.0), leads=(0,))
    both = {"checks": ["hydrostatic", "geostrophic"], "regimes": []}
    whole = audited(warm, options=both)
    assert whole.verdict == "fail"
    for less, said in (
        (audited(warm, options=both | {"checks": ["geostrophic"]}), "checks hydrostatic"),
        (audited(warm.drop_vars("temperature"), options=both), "variables temperature"),
    ):
        comparison = compared(whole=[whole], less=[less])
        assert_alike(comparison)
        assert said in " ".join(comparison.notes)


def test_fewer_levels_do_not_win():
    spoilt = model("sound").copy(deep=True)
    spoilt.geopotential[:, 0] = model("noisy").geopotential[:, 0]
    models = {"whole": spoilt, "less": spoilt.isel(pressure=[1, 2])}
    comparison = wxaudit.compare(models, truth=model("truth"), options=CHECKS)
    assert [each.verdict for each in comparison.models] == ["fail", "pass"]
    assert_alike(comparison)


def test_an_audit_without_the_profile_or_the_reference_does_not_win():
    weak = model("sound")
    weak = weak.assign({name: weak[name].copy(data=0.88 * weak[name].values) for name in "uv"})
    profile, bare = wxaudit.calibrate(archive(0), options=CHECKS), audited(weak)
    for name, yardstick in (("profile", profile), ("reference", model("truth"))):
        held = audited(weak, **{name: yardstick})
        assert (bare.verdict, held.verdict != "pass") == ("pass", True)
        comparison = compared(held=[held], bare=[bare])
        assert_alike(comparison)
        assert f"The {name} is left out, since bare had none." in comparison.notes


def test_a_waiver_or_an_easier_truth_does_not_win():
    warm = run(Fault(faults.offset, ("temperature",), 20.0), leads=(0,))
    strict = {"checks": ["hydrostatic", "geostrophic"], "regimes": []}
    waived = strict | {"policy": {"waivers": [{"check": "hydrostatic", "reason": "known"}]}}
    audits = [audited(warm, options=options) for options in (strict, waived)]
    assert [audit.verdict for audit in audits] == ["fail", "pass"]
    assert_alike(compared(strict=audits[:1], waived=audits[1:]))
    sound = model("sound")
    comparison = compared(a=[audited(sound, truth=model("truth"))], b=[audited(sound, truth=sound)])
    assert (comparison.recommended, comparison.models[0].error) == (None, None)


def test_only_common_starts_count_and_with_none_there_is_no_winner():
    sound, noisy = audited(run(leads=(0,))), audited(run(height_noise(8), (0,), day=3))
    assert noisy.verdict == "fail"
    assert_alike(compared(longer=[sound, noisy], shorter=[sound]))
    apart = compared(a=[sound], b=[noisy])
    assert (apart.recommended, apart.differences) == (None, [])
    assert "no start and lead in common" in apart.reason


def test_one_worse_run_does_not_beat_a_season_whose_fault_shows_only_together():
    pairs, options = list(storm_season(100, runs_a_storm=1)), {"checks": ["geostrophic"]}

    def cut(pair, share):
        return audited(cut_in_gales(pair[0], share), reference=pair[1], options=options)

    comparison = compared(season=[cut(pair, 0.12) for pair in pairs], one=[cut(pairs[0], 0.14)])
    assert [each.verdict == "pass" for each in comparison.models] == [False, True]
    assert comparison.recommended is None
    assert "on what all the models have" in comparison.reason


def test_a_noisier_model_does_not_win_by_a_reference_that_the_other_lacks():
    less, more = (run(Fault(add_white_noise, ("u",), size)) for size in (4, 6))
    cleaner, noisier = audited(less), audited(more, reference=more)
    assert (cleaner.verdict, noisier.verdict) == ("warn", "pass")
    comparison = compared(cleaner=[cleaner], noisier=[noisier])
    assert comparison.recommended is None
    assert "no better values" in comparison.reason


def test_files_are_cut_to_the_common_area_and_reports_of_two_areas_have_no_winner():
    noisy, sound = model("noisy"), model("sound")
    spoilt = sound.assign(
        geopotential=sound.geopotential.where(sound.longitude < 10, noisy.geopotential)
    )
    west = spoilt.sel(longitude=slice(None, 9))
    comparison = wxaudit.compare({"whole": spoilt, "west": west}, model("truth"), options=CHECKS)
    assert_alike(comparison)
    assert "Left out of whole: the area that not every model covers." in comparison.notes
    reports = compared(whole=[audited(spoilt)], west=[audited(west)])
    assert reports.recommended is None
    assert "different areas" in reports.reason


def test_a_global_model_is_cut_to_a_region_that_crosses_its_first_meridian():
    globe, region = (
        to_dataset(SampledForecast(Atmosphere((Jet(),)), grid, levels=(500,)))
        for grid in (
            regional(3, south=-90, north=90, west=0, east=357),
            regional(3, south=30, north=69, west=-30, east=42),
        )
    )
    options = {"checks": ["geostrophic"], "regimes": []}
    assert_alike(wxaudit.compare({"globe": globe, "region": region}, options=options))


def test_one_unreadable_file_leaves_the_others_compared(tmp_path, capsys):
    (junk := tmp_path / "junk.nc").write_bytes(b"junk" * 99)
    models = {"junk": junk, "sound": model("sound"), "noisy": model("noisy")}
    comparison = wxaudit.compare(models, truth=model("truth"), options=CHECKS)
    assert (comparison.recommended, comparison.refused[0].name) == ("sound", "junk")
    assert "junk.nc" in comparison.refused[0].reason
    with pytest.raises(wxaudit.InputError, match=r"junk\.nc"):
        wxaudit.compare({name: model(name) for name in ("sound", "noisy")}, truth=junk)

    model("sound").to_netcdf(sound := tmp_path / "sound.nc")
    given = ["--model", "a", str(junk), "--model", "b", str(sound), "--checks", "geostrophic"]
    assert main(["compare", *given]) == 2
    printed = capsys.readouterr()
    assert ("Only b could be audited" in printed.out, "junk.nc" in printed.err) == (True, True)
