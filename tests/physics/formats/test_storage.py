"""Every layout of bytes gives the same values, in any thread or process."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import xxhash
import zarr
from zarr import codecs

from tests.support.samples import ALOFT, box, lambert, plain, written
from wxaudit.physics.formats import chunked, hdf5
from wxaudit.physics.formats.checksums import checksums
from wxaudit.physics.formats.hdf5 import open_hdf5
from wxaudit.physics.formats.netcdf3 import open_netcdf3
from wxaudit.physics.formats.storage import Location
from wxaudit.physics.formats.zarr_store import open_zarr

VALUES = np.random.default_rng(0).normal(size=(2, 3, 9, 14)).round(2).astype("f4")
INDICES = [(1, 2, None, None), (None, 0, 3, None), (0, None, None, 5), (None,) * 4, (1, 1, 8, 13)]


def assert_reads(variable, values=VALUES, indices=INDICES):
    for index in indices:
        expected = values[tuple(slice(None) if at is None else at for at in index)]
        np.testing.assert_array_equal(variable.array.read(index), expected)


def located(path):
    return Location(str(path), path.name)


@pytest.mark.parametrize(
    "settings",
    [
        {"zarr_format": 2, "compressors": None, "order": "F"},
        {"zarr_format": 2, "compressors": numcodecs.Zlib(), "filters": [numcodecs.Shuffle(4)]},
        {"zarr_format": 2, "compressors": numcodecs.BZ2()},
        {"zarr_format": 2, "compressors": numcodecs.LZMA()},
        {
            "zarr_format": 2,
            "compressors": numcodecs.LZ4(),
            "filters": [numcodecs.AsType("f8", "f4")],
        },
        {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
        {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
        {"filters": [codecs.TransposeCodec(order=(2, 0, 3, 1))]},
        {"serializer": codecs.BytesCodec(endian="big")},
        {"shards": (2, 2, 10, 16), "compressors": codecs.BloscCodec()},
        # These are left to the zarr library.
        {
            "filters": [codecs.TransposeCodec(order=(1, 0, 2, 3))],
            "serializer": codecs.ShardingCodec(chunk_shape=(1, 1, 5, 8)),
            "compressors": None,
        },
        {
            "serializer": codecs.ShardingCodec(chunk_shape=(1, 1, 5, 4)),
            "compressors": codecs.GzipCodec(),
        },
        {"zarr_format": 2, "compressors": numcodecs.Base64()},
    ],
)
def test_zarr_codecs(tmp_path, settings):
    settings = dict(settings)
    store = zarr.open_group(tmp_path, mode="w", zarr_format=settings.pop("zarr_format", 3))
    store.create_array("a", data=VALUES, chunks=(1, 2, 5, 8), **settings)
    assert_reads(open_zarr(located(tmp_path))[0].variables["a"])


@pytest.mark.parametrize(
    "compressor",
    [
        None,
        numcodecs.Blosc("lz4"),
        numcodecs.Blosc("zstd", 1, numcodecs.Blosc.BITSHUFFLE, blocksize=50_000),
        numcodecs.Blosc("lz4", 0),
    ],
)
def test_one_level_of_a_large_chunk(tmp_path, compressor):
    values = np.random.default_rng(1).integers(0, 999, (5, 301, 500)).astype("f4")
    store = zarr.open_group(tmp_path, mode="w", zarr_format=2)
    store.create_array("a", data=values, chunks=values.shape, compressors=compressor)
    chunked.forget_chunks()
    variable = open_zarr(located(tmp_path))[0].variables["a"]
    assert_reads(variable, values, [(level, None, None) for level in range(5)])
    assert chunked._cache.load(threading.current_thread()) == 0


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("NETCDF3_CLASSIC", {}),
        ("NETCDF3_64BIT_DATA", {}),
        ("NETCDF4", {"endian": "native", "chunksizes": (1, 2, 5, 8)}),
        ("NETCDF4", {"compression": "zlib", "fletcher32": True}),
        ("NETCDF4", {"compression": "zstd"}),
        ("NETCDF4", {"compression": "bzip2"}),
        ("NETCDF4", {"compression": "szip"}),
    ],
)
def test_netcdf_layouts(tmp_path, kind, settings):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=kind) as file:
        for dim, size in zip("abcd", (None, *VALUES.shape[1:]), strict=True):
            file.createDimension(dim, size)
        file.createVariable("odd", "i2", ("a", "b"))[:2] = 1
        file.createVariable("values", "f4", tuple("abcd"), **settings)[:] = VALUES
    location = located(tmp_path / "a.nc")
    dataset = open_hdf5(location)[0] if kind == "NETCDF4" else open_netcdf3(location)
    assert dataset.variables["values"].dims == tuple("abcd")
    assert_reads(dataset.variables["values"])


def test_hdf5_with_a_user_block_and_many_chunks(tmp_path):
    values = np.arange(2100 * 2, dtype=">f4").reshape(2100, 2)
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file.create_dataset("chunked", data=values, chunks=(1, 2))
        file["contiguous"] = values
    for variable in open_hdf5(located(tmp_path / "a.h5"))[0].variables.values():
        assert_reads(variable, values, [(0, None), (2099, None)])


def test_variables_in_groups(read, tmp_path):
    path = written(plain().drop_vars(["u", "v"]), tmp_path / "groups.nc")
    plain()[["u", "v"]].drop_vars(["lat", "lon"]).to_netcdf(path, mode="a", group="winds")
    box().check(read(path), ALOFT)


def test_a_chunk_of_several_levels_is_decoded_once_and_then_freed(read, tmp_path, monkeypatch):
    encoding = {name: {"zlib": True, "chunksizes": (1, 5, 15, 23)} for name in "ztuv"}
    forecast = read(written(plain()[list("ztuv")], tmp_path / "a.nc", encoding=encoding))
    decoded, decode = [], chunked.decode
    monkeypatch.setattr(chunked, "decode", lambda *given: decoded.append(1) or decode(*given))
    monkeypatch.setattr(chunked, "ALWAYS_KEPT_BYTES", 0)
    for moment in forecast.moments:
        for level in forecast.variables["u"]:
            for name in forecast.variables:
                forecast.read(name, moment, level)
        assert chunked._cache.load(threading.current_thread()) == 0
    assert len(decoded) == 3 * 4


@pytest.mark.parametrize("name", ["a.nc", "a.zarr", None])
def test_reads_are_private_copies_in_any_thread(read, tmp_path, name):
    data = plain(lambert())
    data["u"].values, data["v"].values = lambert().along_grid()
    encoding = {each: {"zlib": True} for each in data.data_vars} if name == "a.nc" else None
    forecast = read(written(data, tmp_path / name, encoding=encoding) if name else data)
    forecast = pickle.loads(pickle.dumps(forecast))

    def spoil_then_check(_):
        for variable in ALOFT:
            forecast.read(variable, forecast.moments[0], 850)[:] = 0
        lambert().check(forecast, ALOFT, tolerance=1e-3)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(spoil_then_check, range(4)))


def test_a_file_written_again_is_read_again(read, tmp_path):
    for offset in (0, 5):
        data = plain()[["t"]] + offset
        forecast = read(written(data, tmp_path / "a.nc", encoding={"t": {"zlib": True}}))
        values = forecast.read("temperature", forecast.moments[0], 850)
        np.testing.assert_array_equal(values, data.t[0, 0].values.ravel())


def test_netcdf_and_grib_import_nothing_heavy(data, tmp_path):
    script = (
        "import sys; from physics.forecast.opening import open_forecast\n"
        "for path in sys.argv[2:]: open_forecast([path], scratch=sys.argv[1])\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    files = [data / "real/nam_lambert_florence_20180917.grib2", data / "wave/wave_bris_regional.nc"]
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path, *files], text=True)
    heavy = {"xarray", "pandas", "metpy", "pint", "pyproj", "fsspec", "zarr", "scipy", "numba"}
    assert "eccodes" in output.split()
    assert heavy.isdisjoint(output.split())


def test_checksums(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "run.nc").write_bytes(folder.encode() * 300_000)
    assert checksums([tmp_path / "a/run.nc", tmp_path / "b/run.nc"]) == {
        f"{folder}/run.nc": "xxh3-128:" + xxhash.xxh3_128_hexdigest(folder.encode() * 300_000)
        for folder in "ab"
    }
    assert list(checksums([tmp_path / "a/run.nc"], ["upload.nc"])) == ["upload.nc"]
    store = written(plain()[["t"]], tmp_path / "run.zarr")
    before = checksums([store, plain()])
    assert checksums([store, plain()]) == before
    (store / "t/0.0.0.0").write_bytes(b"changed")
    after = checksums([store, plain() + 1])
    assert all(after[name] != before[name] for name in ("run.zarr", "dataset 2"))


def test_checksums_stop_once_an_audit_is_abandoned(tmp_path):
    (tmp_path / "run.nc").write_bytes(b"x")
    (abandoned := threading.Event()).set()
    with pytest.raises(CancelledError):
        checksums([tmp_path / "run.nc"], abandoned=abandoned)


def test_a_filter_with_no_fast_path_goes_to_the_netcdf_library(tmp_path, monkeypatch):
    monkeypatch.delitem(hdf5.FILTERS, 32015)
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for dim, size in zip("abcd", VALUES.shape, strict=True):
            file.createDimension(dim, size)
        file.createVariable("v", "f4", tuple("abcd"), compression="zstd")[:] = VALUES
    assert_reads(open_hdf5(located(tmp_path / "a.nc"))[0].variables["v"])


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_times_as_text_in_zarr(read, tmp_path, zarr_format):
    data = plain()[["t"]]
    data["time"] = data.time.values.astype("M8[s]").astype(str).astype(object)
    box().check(
        read(written(data, tmp_path / "run.zarr", zarr_format=zarr_format)), ["temperature"]
    )
