import pytest

import wxaudit
from tests.support.forecasts import small_forecast, write_forecast
from wxaudit.cli import main
from wxaudit.physics.synthetic.faults import Planted, height_noise
from wxaudit.physics.synthetic.places import Place


def audited(forecast, **policy):
    options = {"checks": ["noise"], "regimes": [], "policy": policy}
    return wxaudit.audit(forecast, options=options)


def test_a_limit_at_every_lead_finds_the_one_that_pooling_hides():
    forecast = Planted(small_forecast(leads=(0, 6, 12, 18)), height_noise(1), Place(leads=[12]))
    rows = [
        r for r in audited(forecast).results if (r.metric, r.variable) == ("main", "geopotential")
    ]
    worst = next(row.value for row in rows if row.lead_hours == 12)
    limit = {"check": "noise", "variable": "geopotential", "max": 0.97 * worst}
    assert "policy" not in [f.kind for f in audited(forecast, limits=[limit]).findings]
    findings = audited(forecast, limits=[limit | {"lead_hours": "every"}]).findings
    (finding,) = (finding for finding in findings if finding.kind == "policy")
    assert "at +12 h" in finding.message


@pytest.mark.parametrize(
    ("waiver", "verdict"),
    [
        ({"variable": "geopotential"}, "pass"),
        ({"factor": 30}, "pass"),
        ({"factor": 1.1}, "fail"),
        ({"level_hpa": 500}, "fail"),
        ({"variable": "temperature"}, "fail"),
    ],
)
def test_a_waiver_reaches_only_what_it_names(waiver, verdict):
    waiver = waiver | {"check": "noise", "reason": "Filtered downstream."}
    report = audited(small_forecast(fault=height_noise(8)), waivers=[waiver])
    assert report.verdict == verdict
    assert report.waivers[0].endswith(": Filtered downstream.")


def test_a_waiver_needs_its_reason():
    with pytest.raises(wxaudit.InputError, match="reason"):
        audited(small_forecast(), waivers=[{"check": "noise"}])


def test_fail_on_warn_gates_a_pipeline(tmp_path, capsys):
    options = tmp_path / "options.toml"
    options.write_text('[[policy.limits]]\ncheck = "hydrostatic"\nmax = 0\nseverity = "warn"')
    command = ["audit", str(write_forecast(tmp_path / "a.nc")), "--checks", "hydrostatic"]
    command += ["--options", str(options)]
    assert (main(command), main([*command, "--fail-on", "warn"])) == (0, 1)
    assert capsys.readouterr().out.startswith("Verdict: warn (policy")
