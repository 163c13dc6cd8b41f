"""Seeded cuts and flipped header bytes never give a traceback, a crash or a hang."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import eccodes
import numpy as np

from tests.support.grib_files import message, upper_air, write
from tests.support.samples import box, lambert, plain, written

CASES = 20
PACKINGS = ["simple", "ccsds", "jpeg", "complex", "complex_spatial_differencing", "second_order"]


def small_files(folder):
    data = plain()[["z", "t", "u", "v"]].isel(time=[0, 1], level=[0, 3], lat=slice(6), lon=slice(7))
    deflated = {name: {"zlib": True} for name in data.data_vars}
    written(data, folder / "classic.nc", format="NETCDF3_64BIT", unlimited_dims=["time"])
    written(data, folder / "deflated.nc", encoding=deflated)
    written(data, folder / "two.zarr")
    written(data, folder / "three.zarr", zarr_format=3, consolidated=False)
    points = data.isel(time=0, level=0).stack(cell=("lat", "lon"))
    fields = {"latitudes": points.lat, "longitudes": points.lon, "field_t_850": points.t}
    np.savez(folder / "step.npz", date="2024-01-01", **fields)
    shutil.make_archive(folder / "store", "zip", folder, "two.zarr")
    shutil.make_archive(folder / "files", "tar", folder, "classic.nc")
    write(folder / "one.grib", upper_air(box(), ["u"], [6], edition=1)[:2])
    write(folder / "lambert.grib", upper_air(lambert(), ["temperature"], [6])[:1])
    holed = np.where(box()["t2m"][0] > box()["t2m"].mean(), box()["t2m"][0], np.nan)
    for edition in (1, 2):
        write(folder / f"bitmap{edition}.grib", [message(box(), holed, edition, paramId=167)])
        for grid in (
            "reduced_gg_pl_32",
            "regular_gg_pl",
            "rotated_ll_pl",
            "polar_stereographic_pl",
        ):
            handle = eccodes.codes_grib_new_from_samples(f"{grid}_grib{edition}")
            write(folder / f"{grid}{edition}.grib", [eccodes.codes_get_message(handle)])
            eccodes.codes_release(handle)
    for packing in PACKINGS:
        keys = {"packingType": f"grid_{packing}", "edition": 1 if "order" in packing else 2}
        write(folder / f"{packing}.grib", upper_air(box(), ["u"], [6], **keys)[:1])
    return sorted(folder.iterdir())


def test_corruption_is_refused_or_read(tmp_path):
    paths = small_files(tmp_path)
    command = [sys.executable, "-m", "tests.support.corruption", str(CASES), *paths]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[3])
    assert result.returncode == 0, (result.stdout[-100:], result.stderr[-3000:])
    assert "Traceback" not in result.stderr
    outcomes = Counter(tuple(line.split()[::2]) for line in result.stdout.splitlines())
    assert outcomes.total() == CASES * len(paths)
    assert all(outcomes[path.name, "refused"] for path in paths)
