"""Damaged input is refused, or reported, with the file's name and the cause."""

import shutil

import netCDF4
import numpy as np
import pytest

import wxaudit
from tests.support import grib_files
from tests.support.samples import SECONDS, TIMES, assumed, box, globe, lambert, plain, written
from wxaudit.physics.core.errors import InputError


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"<html>404</html>", "not recognised"), (bytes(5000), "not recognised")],
)
@pytest.mark.parametrize("in_folder", [False, True])
def test_a_file_that_is_no_forecast(read, tmp_path, content, cause, in_folder):
    (tmp_path / "step2.nc").write_bytes(content)
    written(plain(), tmp_path / "step1.nc")
    with pytest.raises(InputError, match=rf"step2\.nc: .*{cause}"):
        read(tmp_path if in_folder else tmp_path / "step2.nc")


def test_nothing_there(read, tmp_path):
    (tmp_path / "notes").mkdir()
    causes = {"absent.nc": "no such file", "*.nc": "no file matches", "notes": "holds no files"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)
    (tmp_path / "notes/README.md").write_text("The forecast is elsewhere.")
    with pytest.raises(InputError, match="no NetCDF, GRIB, Zarr or npz data"):
        read(tmp_path / "notes")


@pytest.mark.parametrize(
    "kind", ["NETCDF3_64BIT", "NETCDF4", "grib1", "grib2", "zip", "tar", "gztar"]
)
def test_every_cut_is_refused(read, tmp_path, kind):
    path = tmp_path / "run"
    if kind.startswith("grib"):
        grib_files.write(path, grib_files.upper_air(box(), ["u"], [0], edition=int(kind[-1])))
    elif kind.startswith("NETCDF"):
        written(plain(), path, format=kind, unlimited_dims=["time"])
    else:
        written(plain(), tmp_path / "a.nc")
        shutil.move(shutil.make_archive(tmp_path / "packed", kind, tmp_path, "a.nc"), path)
    content = path.read_bytes()
    content = content.rstrip(b"\0") if kind == "tar" else content
    for length in (5, 100, len(content) // 3, len(content) // 5 + 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"^run\b"):
            read(path)


def test_a_cut_between_grib_messages_is_a_finding(tmp_path):
    path = grib_files.write(tmp_path / "run.grib", grib_files.upper_air(box())[:-7])
    report = wxaudit.audit(path, options={"checks": ["geostrophic"], "regimes": ["all"]})
    messages = " ".join(
        finding.message for finding in report.findings if finding.kind == "bad_data"
    )
    assert "run.grib: 'q' is missing on level 500, 300 at 2024-01-01 00:00 +12 h" in messages
    assert report.verdict == "fail"


def test_steps_with_no_fields_at_all(read):
    data = plain()[["t"]]
    forecast = read(data.expand_dims(number=[0, 1]), data.isel(time=[0, 1]).expand_dims(number=[2]))
    assert forecast.damage[0].message.startswith("dataset 2: member 2 lacks the lead 12 h")
    later = data.isel(time=[0, 1]).assign_coords(time=TIMES[:2] + np.timedelta64(24, "h"))
    assert assumed(read(data, later), "no step at +18 h")


def test_a_member_that_lacks_a_variable_is_reported(read):
    data = plain()[["t", "z"]]
    forecast = read(data.expand_dims(number=[0, 1]), data[["t"]].expand_dims(number=[2]))
    assert "'z' is missing" in forecast.damage[0].message
    assert "member 2" in forecast.damage[0].message


@pytest.mark.parametrize(("zarr_format", "key"), [(2, "t/1.0.0.1"), (3, "t/c/1/0/0/1")])
@pytest.mark.parametrize("fill", [0.0, np.nan])
def test_a_missing_chunk(read, tmp_path, zarr_format, key, fill):
    encoding = {
        "t": {"chunks": (1, 5, 15, 12), "_FillValue" if zarr_format == 2 else "fill_value": fill}
    }
    settings = {"zarr_format": zarr_format, "consolidated": False, "encoding": encoding}
    path = written(plain()[["t"]], tmp_path / "run.zarr", **settings)
    (path / key).unlink()
    forecast = read(path)
    (damage,) = forecast.damage
    assert damage.message.startswith("run.zarr: chunks of 't' are missing")
    assert "2024-01-01 06:00" in damage.message
    values = forecast.read("temperature", forecast.moments[1], 500).reshape(15, 23)
    assert np.isnan(values).all(axis=0).tolist() == [False] * 12 + [True] * 11


def test_a_cut_chunk_and_a_lost_array(read, tmp_path):
    path = written(plain()[["t", "u"]], tmp_path / "run.zarr")
    chunk = path / "t/0.0.0.0"
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"run\.zarr: 't' cannot be read .*truncated"):
        read(path)
    shutil.rmtree(path / "t")
    with pytest.raises(InputError, match=r"run\.zarr: the array 't' .* missing"):
        read(path)


@pytest.mark.parametrize(
    ("kind", "variable"), [("NETCDF4", "time"), ("NETCDF4", "t"), ("NETCDF3_64BIT", "t")]
)
def test_a_run_that_stopped_while_writing(read, tmp_path, kind, variable):
    data = plain()[["t"]].assign_coords(
        time=("time", SECONDS, {"units": "seconds since 1970-01-01"})
    )
    encoding = {name: {"_FillValue": None} for name in ("time", "t")}
    path = written(
        data, tmp_path / "run.nc", format=kind, unlimited_dims=["time"], encoding=encoding
    )
    with netCDF4.Dataset(path, "a") as file:
        file[variable][3] = SECONDS[-1] + 21600 if variable == "time" else file["t"][0]
    (damage,) = read(path).damage
    assert damage.message.startswith("run.nc: ")
    assert "never written" in damage.message


def test_a_step_of_fill_values_is_a_finding(tmp_path):
    data = plain().where(plain().time < TIMES[2])
    encoding = {name: {"_FillValue": 9.96921e36} for name in data.data_vars}
    path = written(data, tmp_path / "run.nc", format="NETCDF3_64BIT", encoding=encoding)
    report = wxaudit.audit(path, options={"checks": ["geostrophic"], "regimes": ["all"]})
    assert report.findings[0].kind == "bad_data"
    assert "run.nc" in report.findings[0].message


@pytest.mark.parametrize(
    ("part", "cause"), [({"time": []}, "axis of length 0"), ({"lat": 3, "lon": 3}, "single point")]
)
def test_too_little_to_audit(read, part, cause):
    with pytest.raises(InputError, match=cause):
        read(plain().isel(part))


def test_duplicates(read, tmp_path):
    first, second = (written(plain(), tmp_path / name) for name in ("a.nc", "b.nc"))
    box().check(read(first, second, first), ["temperature"])
    data = plain()
    data.t[2, 4, 7, 7] += 0.1
    with pytest.raises(
        InputError, match=r"a\.nc and b\.nc: conflicting duplicates of 't' at .* 12:00"
    ):
        read(first, written(data, second))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: plain(globe()), "overlap"),
        (lambda: plain().assign_coords(lon=box().longitude + 1), "overlap"),
        (lambda: plain().assign_coords(lon=box().longitude + 120), "do not meet"),
        (lambda: plain(lambert()).isel(time=[0]), "different times"),
        (lambda: plain(lambert())[["msl"]].rename(msl="sp"), "different variables"),
    ],
)
def test_mismatched_grids(read, other, cause):
    with pytest.raises(InputError, match=rf"mismatched grids: .*dataset 1.*{cause}"):
        read(plain(), other())


def test_tiles_of_one_grid_join(read):
    box().check(read(plain().isel(lon=slice(10, None)), plain().isel(lon=slice(10))), ["u", "mslp"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lat": box().latitude + 30}, "beyond a pole"),
        ({"lat": np.full(15, 50.0)}, "repeats a latitude"),
        ({"lon": np.where(box().longitude == 0, np.nan, box().longitude)}, "missing coordinates"),
        ({"level": ("level", [850, 700, 600, 500, -1], {"units": "hPa"})}, "impossible pressures"),
        ({"time": ("time", [0, 6, 1e15], {"units": "hours since 2024-01-01"})}, "impossible time"),
    ],
)
def test_impossible_coordinates(read, change, cause):
    with pytest.raises(InputError, match=cause):
        read(plain().assign_coords(change))
