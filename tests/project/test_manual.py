"""The manual's examples run as written, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import wxaudit
from tests.support import faults
from tests.support.deployment import serving
from tests.support.forecasts import write_forecast
from tests.support.manual import ROOT, examples
from tests.support.storm import row, storm
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.synthetic.faults import Fault, Planted

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def shell(script):
    scripts = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": scripts, "no_proxy": "127.0.0.1"}
    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").symlink_to(Path(sys.executable).with_name("wxaudit"))
    for name in ("forecast.nc", "reference.nc"):
        write_forecast(tmp_path / name)
    return tmp_path


def test_the_command_line_example(folder):
    assert "Verdict: pass" in shell(examples("README.md", "sh")[1])
    assert json.loads((folder / "report.json").read_text())["reference"]
    assert "<html" in (folder / "report.html").read_text()


def test_the_python_example(folder):
    names = {}
    exec(examples("README.md", "python")[0], names)
    assert names["report"].verdict == "pass"
    assert "geostrophic" in set(names["rows"].check)


def test_the_curl_example(folder):
    with serving(folder / "service") as service:
        printed = shell(
            examples("README.md", "sh")[2].replace("http://127.0.0.1:8000", service.url)
        )
    assert json.loads(printed)["status"] == "succeeded"
    assert json.loads((folder / "served.json").read_text())["verdict"] == "pass"


def test_the_example_of_a_new_check(monkeypatch):
    names = {}
    exec(examples("docs/architecture.md", "python")[0], names)
    monkeypatch.setitem(all_checks(), "rossby", names["ROSSBY"])
    report = wxaudit.audit(storm(), storm(), options={"checks": ["rossby"]}, scheduler="threads")
    assert row(report, "rossby", regime="cyclone").value > row(report, "rossby").value
    assert report.verdict == "pass"


def test_the_example_of_a_rule_judges_with_no_reference(monkeypatch):
    names = {}
    exec("\n".join(examples("docs/architecture.md", "python")[:2]), names)
    monkeypatch.setitem(all_checks(), "rossby", replace(names["ROSSBY"], rules=names["rules"]))
    options = {"options": {"checks": ["rossby"]}, "scheduler": "threads"}
    assert wxaudit.audit(storm(), **options).verdict == "pass"
    spinning = wxaudit.audit(Planted(storm(), Fault(faults.scaled, ["u", "v"], 3)), **options)
    assert spinning.findings[0].message.startswith("The wind spins too fast")


def test_the_examples_of_a_new_yardstick_and_cause(monkeypatch):
    names, (yardstick, cause) = {}, examples("docs/architecture.md", "python")[2:4]
    exec(yardstick, names)
    monkeypatch.setattr("wxaudit.physics.audit.judging.ReferenceYardstick", names["Contract"])
    warm = Planted(storm(leads=(0,)), Fault(faults.offset, ["temperature"], 1.5))
    report = wxaudit.audit(warm, options={"checks": ["hydrostatic"]}, scheduler="threads")
    assert [(found.severity, found.yardstick) for found in report.findings] == [("fail", "policy")]
    *imports, cause_row = cause.strip().splitlines()
    exec("\n".join(imports), names)
    assert eval(cause_row, names).kind == "artefact"


@pytest.mark.parametrize("page", ["docs/options.md", "docs/one-storm.md"])
def test_the_options_shown_are_valid(page):
    assert parse_options(tomllib.loads(examples(page, "toml")[0])).cross


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
