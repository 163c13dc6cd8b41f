"""A reference, truth or profile that was asked for and cannot be used never leads to a pass."""

import numpy as np
import pytest

import wxaudit
from tests.support import faults
from tests.support.models import CHECKS, archive, day
from wxaudit.cli import main
from wxaudit.physics.synthetic.faults import Fault


@pytest.mark.parametrize("role", ["reference", "truth"])
@pytest.mark.parametrize(
    ("unwritten", "status"), [(["u", "v"], 3), (["geopotential", "temperature", "u", "v"], 2)]
)
def test_a_store_that_is_not_written_yet_gives_no_pass(tmp_path, role, unwritten, status):
    whole = day(0)
    lagging = whole.assign({name: whole[name] * np.nan for name in unwritten})
    lagging.to_zarr(tmp_path / "era5.zarr", zarr_format=2)
    day(0, Fault(faults.scaled, ("u", "v"), 0.95)).to_netcdf(tmp_path / "weak.nc")
    arguments = ["audit", str(tmp_path / "weak.nc"), "--checks", "geostrophic,noise"]
    assert main(arguments) == 0
    assert main([*arguments, f"--{role}", str(tmp_path / "era5.zarr")]) == status


def test_a_profile_without_normals_is_refused():
    empty = wxaudit.calibrate(archive(0), CHECKS).model_copy(update={"normals": []})
    with pytest.raises(wxaudit.InputError, match="holds no normals"):
        wxaudit.audit(day(20), options=CHECKS, profile=empty)


def test_a_profile_of_other_checks_gives_no_pass():
    profile = wxaudit.calibrate(archive(0), CHECKS)
    report = wxaudit.audit(day(20), options={"checks": ["hydrostatic"]}, profile=profile)
    assert report.verdict == "inconclusive"
