"""A file can neither read other files, nor run code, nor exhaust the machine."""

import gzip
import io
import json
import pickle
import tarfile
import zipfile
import zlib

import h5py
import netCDF4
import numpy as np
import pytest

from tests.support.samples import plain, written
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.forecast.from_arrays import ArraySlabs
from wxaudit.physics.formats import limits


class Marker:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def store(tmp_path):
    return written(plain()[["t"]], tmp_path / "run.zarr")


@pytest.mark.parametrize(
    "way", ["external or symbolic link", "virtual dataset", "external storage"]
)
def test_hdf5_cannot_reach_other_files(read, tmp_path, way):
    other = str(written(plain(), tmp_path / "other.nc"))
    with h5py.File(written(plain(), tmp_path / "run.nc"), "a") as file:
        group = file.create_group("nested")
        if "link" in way:
            group["sp"] = h5py.ExternalLink(other, "msl")
        elif "virtual" in way:
            layout = h5py.VirtualLayout((3, 15, 23), "f4")
            layout[:] = h5py.VirtualSource(other, "msl", (3, 15, 23))
            group.create_virtual_dataset("sp", layout)
        else:
            group.create_dataset("sp", (4,), "f4", external=[(other, 0, 16)])
    with pytest.raises(InputError, match=rf"run\.nc: 'nested/sp' is .*{way}"):
        read(tmp_path / "run.nc")


@pytest.mark.parametrize("filters", [[{"id": "pickle"}], [{"id": "vlen-utf8"}, {"id": "pickle"}]])
def test_zarr_cannot_name_the_pickle_codec(read, tmp_path, store, filters):
    edit_json(store / "lat/.zarray", dtype="|O", filters=filters, compressor=None)
    (store / "lat/0").write_bytes(pickle.dumps(Marker(tmp_path / "ran")))
    with pytest.raises(InputError, match="codec 'pickle', which is not allowed"):
        read(store)
    assert not (tmp_path / "ran").exists()


def test_npz_is_not_unpickled(read, tmp_path):
    np.savez(tmp_path / "run.npz", date=np.array([Marker(tmp_path / "ran")]))
    with pytest.raises(InputError, match="pickled objects"):
        read(tmp_path / "run.npz")
    assert not (tmp_path / "ran").exists()


def test_zarr_names_stay_in_the_store(read, store):
    edit_json(store / ".zmetadata", metadata={"../.zarray": {}})
    with pytest.raises(InputError, match="is not allowed"):
        read(store)
    (store / ".zmetadata").unlink()
    edit_json(store / "t/.zarray", dimension_separator="/../")
    with pytest.raises(InputError, match="cannot be separated"):
        read(store)


@pytest.mark.parametrize("link", ["run.nc", "run.zarr/t/0.0.0.0", "run.zarr/more", "more"])
@pytest.mark.parametrize("pattern", ["", "*"])
def test_links_cannot_lead_out_of_a_folder(read, tmp_path, link, pattern):
    outside, folder = tmp_path / "outside", tmp_path / "folder"
    outside.mkdir()
    written(plain()[["t"]], folder / "run.zarr")
    target = written(plain(), outside / "other.nc")
    (folder / link).unlink(missing_ok=True)
    (folder / link).symlink_to(outside if link.endswith("more") else target)
    with pytest.raises(InputError, match="not followed"):
        read(folder / pattern)


@pytest.mark.parametrize("kind", ["zip", "tar"])
@pytest.mark.parametrize("name", ["../../escaped", "a/../../../escaped", "..\\..\\escaped", "/"])
def test_an_archive_cannot_write_outside_its_folder(read, tmp_path, kind, name):
    name = str(tmp_path / "escaped") if name == "/" else name
    if kind == "zip":
        with zipfile.ZipFile(tmp_path / "run", "w") as archive:
            archive.writestr(name, "text")
    else:
        with tarfile.open(tmp_path / "run", "w") as archive:
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(InputError, match="outside the archive's folder"):
        read(tmp_path / "run")
    assert not list(tmp_path.rglob("*escaped"))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_an_archive_holds_only_plain_files(read, tmp_path, kind):
    entry = tarfile.TarInfo("run.nc")
    entry.type, entry.linkname = kind, str(written(plain(), tmp_path / "other.nc"))
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        archive.addfile(entry)
    with pytest.raises(InputError, match="is a link or a device"):
        read(tmp_path / "run.tar")


@pytest.mark.parametrize(
    ("limit", "what"), [("FILES", "members"), ("UNPACKED_BYTES", "unpacked bytes")]
)
def test_an_archive_past_a_limit_is_not_unpacked(read, tmp_path, monkeypatch, limit, what):
    monkeypatch.setattr(limits, limit, 3)
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name in "abcd":
            archive.writestr(name, "text")
    with pytest.raises(InputError, match=f"{what}, over the limit of 3"):
        read(tmp_path / "run.zip")
    assert not [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()]


def test_compressed_streams_are_bounded(read, tmp_path, monkeypatch):
    content = written(plain(), tmp_path / "run.nc").read_bytes()
    (tmp_path / "deep").write_bytes(gzip.compress(gzip.compress(gzip.compress(content))))
    with pytest.raises(InputError, match="archives within archives"):
        read(tmp_path / "deep")
    monkeypatch.setattr(limits, "SMALL_BYTES", 10**6)
    (tmp_path / "zeros").write_bytes(gzip.compress(gzip.compress(bytes(5 * 10**6))))
    with pytest.raises(InputError, match="unpacked bytes"):
        read(tmp_path / "zeros")


def test_a_chunk_cannot_outgrow_its_shape(read, store):
    edit_json(store / "t/.zarray", compressor={"id": "zlib"})
    (store / "t/0.0.0.0").write_bytes(zlib.compress(bytes(10**7)))
    with pytest.raises(InputError, match="'t' cannot be read"):
        read(store)


@pytest.mark.parametrize(
    "sizes", [(1, 10**6, 10**6), (10**9, 3, 3), (1, 10**10, 2), (4 * 10**6, 3, 3, 10**3)]
)
def test_declared_sizes_are_refused_before_allocation(read, tmp_path, sizes):
    with netCDF4.Dataset(tmp_path / "huge.nc", "w") as file:
        dims = ("time", "lat", "lon", "number")[: len(sizes)]
        for dim, size in zip(dims, sizes, strict=True):
            file.createDimension(dim, size)
            file.createVariable(dim, "f8", (dim,), chunksizes=(min(size, 10**6),))
        file["time"].units = "hours since 2024-01-01"
        file.createVariable("msl", "f4", dims, chunksizes=(1,) * len(dims))
    with pytest.raises(InputError, match=r"huge\.nc: declares .* over the limit"):
        read(tmp_path / "huge.nc")


def test_millions_of_tiny_fields_are_refused_from_the_header(read, tmp_path, monkeypatch):
    with netCDF4.Dataset(tmp_path / "many.nc", "w") as file:
        for dim, size in {"time": 6000, "level": 100, "lat": 3, "lon": 3}.items():
            file.createDimension(dim, size)
            file.createVariable(dim, "f8", (dim,))[:] = range(1, size + 1)
        file["time"].units, file["level"].units = "hours since 2024-01-01", "hPa"
        for name in "tuvz":
            file.createVariable(name, "f4", tuple(file.dimensions), zlib=True)
    monkeypatch.setattr(ArraySlabs, "index", lambda *_: pytest.fail("a field was looked for"))
    with pytest.raises(InputError, match=r"many\.nc: declares 2,400,000 fields, over the limit"):
        read(tmp_path / "many.nc")


def test_a_declared_chunk_is_bounded(read, store):
    edit_json(store / "t/.zarray", chunks=[10**6] * 4)
    with pytest.raises(InputError, match="bytes in a chunk of 't', over the limit"):
        read(store)


@pytest.mark.parametrize(
    "address",
    [
        "file:///a.nc",
        "memory://a.nc",
        "zip::s3://b/a.zip",
        "s3://b/a.zip::file:///a",
        "s3://b/../a",
    ],
)
def test_only_plain_addresses_are_accepted(read, monkeypatch, address):
    monkeypatch.setattr("wxaudit.physics.formats.remote._connect", pytest.fail)
    with pytest.raises(InputError, match=r"only plain|may not contain"):
        read(address)
