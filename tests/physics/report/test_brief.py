"""The short forms of a report: headlines, the summary, scalars and the terminal."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wxaudit
from tests.support.models import CHECKS, archive, day
from tests.support.storm import QUICK, row, storm
from wxaudit.physics.core.report import Finding, NotAssessed
from wxaudit.physics.report.brief import cautions_in_words
from wxaudit.terminal import print_report


@pytest.fixture(scope="module")
def sound():
    return wxaudit.audit(storm(), storm(), options=QUICK, scheduler="threads")


def finding(message="It is wrong.", **fields):
    return Finding(**{"severity": "fail", "kind": "noise", "message": message} | fields)


def with_findings(report, *findings):
    return report.model_copy(update={"verdict": "fail", "findings": list(findings)})


@pytest.mark.parametrize(
    ("message", "headline", "details"),
    [
        ("It is 2.5 K too warm. Look at it.", "It is 2.5 K too warm.", "Look at it."),
        ("It is too warm", "It is too warm.", ""),
        (f"It is noisy: the {'long ' * 30}tail.", "It is noisy.", f"The {'long ' * 30}tail."),
        (f"It is noisy: u {'long ' * 30}tail.", "It is noisy.", f"u {'long ' * 30}tail."),
    ],
)
def test_a_finding_stored_with_no_headline_takes_its_first_sentence(message, headline, details):
    stored = {"severity": "fail", "kind": "noise", "message": message, "variables": ["u"]}
    found = Finding.model_validate_json(json.dumps(stored))
    assert (found.headline, found.details) == (headline, details)


@given(st.text(max_size=400) | st.text("a :.", min_size=130, max_size=160))
def test_no_headline_is_over_140_characters(message):
    assert len(Finding.model_validate(finding(message).model_dump()).headline) <= 140


def test_scalars_are_the_pooled_main_values(sound):
    scalars = sound.scalars()
    assert scalars["geostrophic/cyclone"] == row(sound, "geostrophic", regime="cyclone").value
    assert scalars["noise_u/all"] == row(sound, "noise", variable="u").value
    assert {name.partition("/")[2] for name in scalars} <= {"all", "quiet", "cyclone", "jet"}


def test_a_pass_says_what_it_was_held_against_and_how_much_was_judged(sound):
    summary = sound.summary()
    assert summary.headline.startswith("Held against the reference")
    assert "Judged by 3 of 3 checks, on 5 levels and 3 times." in summary.headline


def test_a_failure_says_what_to_distrust_where_and_from_when(sound):
    deep = {"levels_hpa": [850, 700, 500], "regimes": ["cyclone"], "first_lead_hours": 6}
    report = with_findings(
        sound,
        finding(variables=["u", "v"], **deep),
        finding(variables=["u"], **deep | {"levels_hpa": [700], "first_lead_hours": 12}),
        finding(variables=["mslp"], zones=["seam"], members=[2, 3], severity="warn"),
    )
    assert cautions_in_words(report) == [
        "Distrust u and v at 850-500 hPa inside the cyclone from +6 h.",
        "Take care with mslp along the seam in members 2 and 3.",
    ]


def test_a_summary_stays_under_20_kb_and_keeps_the_worst_findings(sound):
    many = [
        finding(f"Fault {n}. " + "Ørland. " * 200, variables=["u"], members=list(range(n + 50)))
        for n in range(60)
    ]
    summary = with_findings(sound, *many).summary()
    assert len(summary.model_dump_json().encode()) < 20_000
    assert summary.findings == many[: 60 - summary.findings_left_out] != []


def test_a_pass_prints_few_lines_however_much_there_is_to_say(sound, capsys):
    report = sound.model_copy(deep=True)
    report.forecast.assumptions = [f"Assumption {n} \x1b[31m is long. " * 9 for n in range(40)]
    report.waivers = ["A waiver. " * 30] * 9
    report.not_assessed = report.unjudged = [
        NotAssessed(check=f"check_{n}", reason=f"reason {n}") for n in range(40)
    ]
    print_report(report)
    short = capsys.readouterr().out
    assert len(short.splitlines()) <= 24
    assert all(text in short for text in ("Assumed (4", "Waived (9)", "--full"))
    print_report(report, full=True)
    full = capsys.readouterr().out
    assert all(text in full for text in ("Assumption 39", "reason 39", "Check by regime"))
    assert "\x1b" not in short + full


def test_the_report_names_its_profile(tmp_path, capsys):
    wxaudit.calibrate(archive(0), CHECKS).save(tmp_path / "<winter>.json")
    page = tmp_path / "page.html"
    report = wxaudit.audit(day(20), options=CHECKS, profile=tmp_path / "<winter>.json", html=page)
    assert (report.profile.name, report.profile.times) == ("<winter>.json", 8)
    assert "the profile <winter>.json" in report.summary().headline
    assert "&lt;winter&gt;.json, from 8 times" in page.read_text()
