"""`wxaudit audit`: its exit statuses and what it writes."""

import csv
import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support.storm import storm
from wxaudit.cli import main
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Planted, height_noise

QUICK = ["--checks", "geostrophic,noise", "--regimes", "cyclone"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    to_dataset(storm()).to_netcdf("sound.nc")
    to_dataset(Planted(storm(), height_noise(2))).to_netcdf("[red]noisy.nc")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "status", "verdict"),
    [
        (["sound.nc", *QUICK], 0, "pass"),
        (["[red]noisy.nc", "--reference", "sound.nc", *QUICK], 1, "fail"),
        (["sound.nc", "--checks", "column_divergence"], 3, "inconclusive"),
    ],
)
def test_a_verdict_is_printed_written_and_returned(folder, capsys, arguments, status, verdict):
    assert main(["audit", *arguments, "--out", "report.json", "--csv", "rows.csv"]) == status
    report = json.loads((folder / "report.json").read_text())
    printed = capsys.readouterr().out
    assert report["verdict"] == verdict
    assert f"Verdict: {verdict}" in printed
    assert "cyclone" in printed
    assert verdict == "fail" or len(printed.splitlines()) <= 30
    assert list(report["provenance"]["checksums"]["forecast"]) == [arguments[0]]
    rows = list(csv.DictReader((folder / "rows.csv").read_text().splitlines()))
    assert [float(row["value"] or 0) for row in rows] == [
        r["value"] or 0 for r in report["results"]
    ]


def test_the_scorecard_is_printed_on_request(folder, capsys):
    for flags in ([], ["--full"]):
        assert main(["audit", "sound.nc", *QUICK, *flags]) == 0
        assert ("Check by regime" in capsys.readouterr().out) == bool(flags)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["absent.nc"], "absent.nc"),
        (["sound.nc", "--checks", "nois"], "'noise'"),
        (["sound.nc", "--options", "absent.toml"], "absent.toml"),
        (["sound.nc", "--out", "sound.nc"], "is an input"),
        (["sound.nc", "--out", "nowhere/report.json"], "cannot be written"),
    ],
)
def test_a_refusal_is_status_2(folder, capsys, arguments, named):
    assert main(["audit", *arguments]) == 2
    assert named in capsys.readouterr().err


@pytest.mark.parametrize(
    ("statement", "heavy"),
    [
        ("import wxaudit.cli", {"numpy", "pydantic"}),
        (
            "import wxaudit.physics.report.catalogue as c; c.checks()",
            {"numba", "xarray", "metpy"},
        ),
    ],
)
def test_light_modules_stay_light(statement, heavy):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert heavy.isdisjoint(loaded.stdout.split())


def test_the_version_is_that_of_the_package():
    said = subprocess.check_output([sys.executable, "-m", "wxaudit", "--version"], text=True)
    assert said.split() == ["wxaudit", version("wxaudit")]
