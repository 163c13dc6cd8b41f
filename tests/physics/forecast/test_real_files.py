"""Every file of the test data is audited or refused with what it lacks."""

import json

import numpy as np
import pytest

import wxaudit
from wxaudit.cli import main
from wxaudit.physics.core.errors import InputError

REFUSED = {
    "ifs_reduced_o96_q_ml137.grib2": "for lack of a second level and surface pressure",
    "meps_grid_coords": "holds no geopotential, temperature, wind",
}
ALL_ZERO = "ifs_reduced_n320_anemoi_template.grib2"


def test_every_file_is_read_or_told_what_it_lacks(data, read):
    paths = sorted(path for path in data.glob("*/*") if path.suffix != ".py")
    assert data / "learned/neuralgcm_demo_tl63.nc" in paths
    assert len(paths) >= 28
    for path in paths:
        if path.name in REFUSED:
            with pytest.raises(InputError, match=REFUSED[path.name]):
                read(path)
            continue
        forecast = read(path)
        assert forecast.damage == (), path.name
        for name, levels in forecast.variables.items():
            values = forecast.read(name, forecast.moments[-1], levels[-1] if levels else None)
            assert np.isfinite(values).all(), (path.name, name)
            assert path.name != ALL_ZERO or not values.any()


def test_the_expected_residuals(data):
    reports = {}
    for row in json.loads((data / "expected.json").read_text()):
        files = tuple(data / name for name in row["files"])
        if files not in reports:
            options = {"checks": ["geostrophic", "hydrostatic"], "regimes": ["all"]}
            reports[files] = wxaudit.audit(files, options=options, scheduler="synchronous")
        address = (row["check"], "main", "all", "all", "all", row["level_hpa"], row.get("top_hpa"))
        (value,) = (
            found.value
            for found in reports[files].results
            if (found.check, found.metric, found.regime, found.zone, found.band) == address[:5]
            and (found.level_hpa, found.top_hpa) == address[5:]
            and (found.lead_hours, found.start, found.member) == (None, None, None)
        )
        assert value == pytest.approx(row["value"], rel=row["tolerance"]), row
    assert all(report.verdict != "fail" for report in reports.values())


def test_bris_files_join_into_the_anemoi_grid(data, read):
    joined = read(*data.glob("wave/wave_bris_*.nc"))
    whole = read(data / "wave/wave_stretched_anemoi.nc")
    assert joined.moments == whole.moments[-1:]
    for name in ("u", "v", "omega"):
        fields = (forecast.read(name, joined.moments[0], 500) for forecast in (joined, whole))
        np.testing.assert_allclose(*fields, atol=0.02)


def test_inspect_prints_what_was_understood(data, capsys):
    path = str(data / "real/ifs_hybrid_l137_20181114.grib2")
    assert main(["inspect", path]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "regular, regional, 1,632 points" in text
    assert "137 model levels were interpolated" in text
    assert "hydrostatic" in text.partition("Cannot run")[2]

    assert main(["inspect", path, "--json"]) == 0
    description = json.loads(capsys.readouterr().out)
    assert "geostrophic" in description["checks"]
    assert "hydrostatic" not in description["checks"]


def test_inspect_takes_options_and_refuses_with_status_2(data, tmp_path, capsys):
    path, options = str(data / "wave/wave_hourly_cf.nc"), tmp_path / "options.yaml"
    options.write_text("input:\n  forecast:\n    levels_hpa: [500]\n")
    assert main(["inspect", path, "--json", "--options", str(options)]) == 0
    assert json.loads(capsys.readouterr().out)["levels_hpa"] == [500]
    assert main(["inspect", str(options)]) == 2
    assert "options.yaml: not recognised" in capsys.readouterr().err
