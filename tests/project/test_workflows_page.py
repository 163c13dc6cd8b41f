"""The page on calibrate, compare and repair runs as it is written."""

import csv
import json
import re
import shlex

import pytest
import xarray as xr

import wxaudit
from tests.support.manual import examples
from tests.support.models import CHECKS, FAULTS, archive, model
from wxaudit.cli import main

PAGE = "docs/workflows.md"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {name: model(name) for name in FAULTS} | {"archive": archive(0), "more": archive(8, 1)}
    for name, dataset in files.items():
        dataset.to_netcdf(f"{name}.nc")
    (tmp_path / "quick.json").write_text(json.dumps(CHECKS))
    return tmp_path


def test_the_commands(folder, capsys):
    for line in "".join(examples(PAGE, "sh")).splitlines():
        assert main([*shlex.split(line)[1:], "--options", "quick.json"]) == 0, line
    printed = capsys.readouterr().out
    assert re.search("Verdict: fail before, (pass|warn) after.", printed)
    assert max(map(len, printed.splitlines())) <= 80
    assert json.loads((folder / "comparison.json").read_text())["recommended"] == "sound"
    assert "Skill against consistency" in (folder / "comparison.html").read_text()
    assert "repair: filtered" in xr.load_dataset("repaired.nc").attrs["history"]


def test_each_figure_comes_with_its_data(tmp_path):
    folder, options = tmp_path, {"checks": ["tails"], "regimes": []}
    wxaudit.audit(model("noisy"), model("truth"), options=options, figures=folder / "figures")
    stems = [
        {path.stem for path in folder.glob(f"figures/*.{end}")} for end in ("png", "pdf", "csv")
    ]
    assert stems[0] == stems[1] == stems[2]
    with next(folder.glob("figures/difference*.csv")).open() as file:
        rows = [[float(cell) for cell in row[2:]] for row in list(csv.reader(file))[1:]]
    assert all(ours - theirs == pytest.approx(gap, abs=0.05) for ours, theirs, gap in rows)


def test_the_python(folder):
    names = {}
    exec(examples(PAGE, "python")[0], names)
    assert names["report"].verdict == "pass"
    assert names["comparison"].recommended == "new"
    assert names["repaired"].geopotential.shape == model("noisy").geopotential.shape
    assert names["fields"].geostrophic_eastward.chunks
