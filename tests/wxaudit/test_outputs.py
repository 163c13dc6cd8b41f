"""No output takes the place of an input, or of another output."""

import os

import pytest
import xarray as xr

import wxaudit
from tests.support.models import CHECKS, day
from wxaudit.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dir").mkdir()
    day(0).to_netcdf("dir/f.nc")
    day(0).to_netcdf("other.nc")
    day(0).to_zarr("store.zarr", zarr_format=2)
    os.link("dir/f.nc", "linked.nc")
    (tmp_path / "options.json").write_text("{}")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "audit dir --fields dir/f.nc",
        "audit dir/*.nc --out dir/f.nc",
        "audit dir --csv linked.nc",
        "audit dir --html dir/../dir/f.nc",
        "audit other.nc --reference dir --out dir/f.nc",
        "audit other.nc --truth dir --out dir/f.nc",
        "audit other.nc --options options.json --out options.json",
        "audit store.zarr --out store.zarr/.zattrs",
        "audit other.nc --out same --csv ./same",
        "calibrate dir --out dir/f.nc",
        "compare --model a dir --model b other.nc --out dir/f.nc",
        "repair dir --out dir/f.nc",
        "repair other.nc --reference dir --out dir/f.nc",
    ],
)
def test_an_output_that_would_destroy_a_file_is_refused(folder, capsys, command):
    before = contents(folder)
    assert main(command.split()) == 2
    assert "choose another name" in " ".join(capsys.readouterr().err.split())
    assert contents(folder) == before


def test_the_file_behind_an_open_dataset_is_an_input(folder):
    with xr.open_dataset("other.nc") as lazy, pytest.raises(wxaudit.InputError, match="an input"):
        wxaudit.audit(lazy, fields="other.nc")


def test_a_report_may_be_written_beside_the_forecast_night_after_night(folder):
    command = ["audit", "dir", "--checks", ",".join(CHECKS["checks"]), "--out", "dir/report.json"]
    assert [main(command), main(command)] == [0, 0]
