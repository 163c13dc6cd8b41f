"""Files read in place, from an HTTPS server and an S3 server on the loopback address."""

import gc
import json
import pickle
import re
import shutil
import ssl
from itertools import chain, cycle, repeat

import fsspec
import h5py
import numpy as np
import pytest

from tests.support import grib_files
from tests.support.https import certificate, serving
from tests.support.samples import box, plain, written
from tests.support.servers import LOOPBACK, s3
from wxaudit.app.sources import SourceRoots
from wxaudit.physics.core.errors import InputError, Unreachable
from wxaudit.physics.core.memory import Cache
from wxaudit.physics.core.public_sources import access_settings
from wxaudit.physics.formats import chunked, grib_remote, remote
from wxaudit.physics.formats.checksums import checksums
from wxaudit.physics.formats.grib_index import index_grib
from wxaudit.physics.formats.storage import Location
from wxaudit.physics.formats.versions import versions
from wxaudit.workers.job import _ending_for
from wxaudit.workers.protocol import Interrupted

READABLE = ["deflated.nc", "classic.nc", "run.grib", "run.zarr", "run.zip"]


@pytest.fixture
def folder(tmp_path):
    folder, data = tmp_path / "served", plain()[["t"]]
    folder.mkdir()
    written(data, folder / "deflated.nc", encoding={"t": {"zlib": True}})
    written(data, folder / "classic.nc", format="NETCDF3_64BIT")
    written(data, folder / "run.zarr", encoding={"t": {"chunks": (1, 5, 15, 23)}})
    shutil.make_archive(folder / "run", "zip", folder, "run.zarr")
    shutil.copytree(folder / "run.zarr", folder / "holed.zarr")
    (folder / "holed.zarr/t/2.0.0.0").unlink()
    grib_files.write(folder / "run.grib", grib_files.upper_air(box(), ["temperature"]))
    return folder


@pytest.fixture(autouse=True)
def fresh_clients(monkeypatch):
    """A client takes its certificates and credentials once."""
    monkeypatch.setattr(remote, "FIRST_WAIT_SECONDS", 0.001)
    remote._connect.cache_clear()
    yield
    remote._connect.cache_clear()


def outcome(read, address, **options):
    try:
        forecast = pickle.loads(pickle.dumps(read(address, **options)))
        values = forecast.read("temperature", forecast.moments[-1], 500)
        return values[7], checksums([address], **options)
    except InputError as error:
        return str(error)


def assert_read(outcome):
    value, sums = outcome
    assert value == pytest.approx(box()["temperature"][2, 3].flat[7])
    assert all(re.fullmatch("size-etag:[0-9a-f]{32}", digest) for digest in sums.values())


@pytest.fixture
def web(folder, tmp_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(trusted := certificate(tmp_path / "server.pem"))
    own = {
        "ssl": ssl.create_default_context(cafile=trusted),
        "client_kwargs": {"headers": {"X-Team": "a"}},
    }
    monkeypatch.setitem(fsspec.config.conf, "https", own)
    with serving(folder, context) as server:
        yield server


def test_https(read, folder, web):
    refusals = {
        "moved.nc": "redirects elsewhere",
        "absent.nc": "no such file",
        "private.nc?signature=secret": "cannot be fetched (Forbidden)",
        "whole/run.grib": "ignores byte ranges",
    }
    grib = (folder / "run.grib").read_bytes()
    (folder / "run.grib").write_bytes(grib + bytes(2**16))  # longer than one block
    for name in READABLE:
        assert_read(outcome(read, f"{web.base}/{name}"))
    for name, cause in refusals.items():
        refusal = outcome(read, f"{web.base}/{name}")
        assert cause in refusal
        assert "secret" not in refusal
    assert np.isnan(outcome(read, f"{web.base}/holed.zarr")[0])
    assert "elsewhere.nc" not in dict(web.asked)
    assert all(headers["X-Team"] == "a" for _, headers in web.asked)


@pytest.mark.timeout(60)
def test_garbage_of_h5py_cannot_lock_a_remote_read(read, web, monkeypatch):
    def fetch(*arguments, real=remote.fetch):
        garbage = [h5py.h5p.create(h5py.h5p.FILE_ACCESS)]
        garbage.append(garbage)
        del garbage
        return real(*arguments)

    monkeypatch.setattr(remote, "fetch", fetch)
    thresholds = gc.get_threshold()
    gc.set_threshold(50, 10**6, 10**6)
    try:
        assert_read(outcome(read, f"{web.base}/deflated.nc"))
    finally:
        gc.set_threshold(*thresholds)
    assert gc.isenabled()


def test_a_server_that_forbids_what_is_missing(read, web):
    web.missing = 403
    assert_read(outcome(read, f"{web.base}/run.zarr/"))


@pytest.mark.parametrize("trouble", ["busy", "drop", "cut"])
def test_a_failing_server_is_asked_again_and_is_never_a_refusal(read, web, trouble):
    web.troubles = cycle([trouble] * 3 + [None] * 4)
    for name in ("run.zarr", "deflated.nc"):
        assert_read(outcome(read, f"{web.base}/{name}"))
    web.troubles = chain([None] * 2, repeat(trouble))
    with pytest.raises(Unreachable, match="try again later") as failure:
        read(f"{web.base}/deflated.nc")
    assert isinstance(_ending_for(failure.value), Interrupted)


def test_one_source_is_read_without_credentials(read, folder, monkeypatch):
    def signatures(**options):
        server.asked.clear()
        assert_read(outcome(read, "s3://served/classic.nc", **options))
        return {"Authorization" in headers for _, headers in server.asked}

    with serving(folder.parent) as server:
        variables = {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "ENDPOINT_URL": server.base}
        for name, value in (variables | {"EC2_METADATA_DISABLED": "true"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        assert signatures(anonymous=True) == {False}
        monkeypatch.setenv("WXAUDIT_ANONYMOUS_SOURCES", "s3://serve,gs://open/")
        assert signatures() == {True}
        assert access_settings("gs://open/era5.zarr") == {"token": "anon"}
        monkeypatch.setenv("WXAUDIT_ANONYMOUS_SOURCES", "s3://served")
        assert signatures() == {False}


def test_s3(read, folder, tmp_path, monkeypatch):
    (tmp_path / "server").mkdir()
    with s3(tmp_path / "server", ["runs"]) as (variables, client):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        files = (path for path in folder.rglob("*") if path.is_file() and "holed" not in str(path))
        client.pipe({f"runs/{path.relative_to(folder)}": path.read_bytes() for path in files})
        client.pipe_file("runs/day/00/a.nc", (folder / "classic.nc").read_bytes())
        roots = SourceRoots(["s3://runs"], [])
        assert (
            len(roots.top_files("s3://runs/run.zarr")) == 1 < len(roots.files("s3://runs/run.zarr"))
        )
        assert roots.top_files("s3://runs/day") == roots.files("s3://runs/day") != []
        names = [*READABLE, "*.nc", "day"]
        found = {name: outcome(read, f"s3://runs/{name}") for name in [*names, "absent.nc"]}
        store = ["s3://runs/run.zarr"]
        before = versions(store)
        assert before == versions(store) is not None
        client.pipe_file("runs/run.zarr/t/2.0.0.0", (folder / "run.zarr/t/1.0.0.0").read_bytes())
        assert versions(store) not in (before, None)
    for name in names:
        assert_read(found[name])
    assert len(found["*.nc"][1]) == 2
    assert "no such file" in found["absent.nc"]


CHUNK = "run.zarr/t/2.0.0.0"


@pytest.mark.parametrize("fault", ["no length", "no total", "streamed"])
def test_an_answer_with_no_length_is_read(read, folder, web, fault, monkeypatch):
    monkeypatch.setattr(chunked, "PARTIAL_READ_BYTES", 1)  # as for a large field
    web.faults = dict.fromkeys([CHUNK, "run.zarr/.zmetadata"], fault)
    assert_read(outcome(read, f"{web.base}/run.zarr"))
    if fault != "streamed":
        web.faults = dict.fromkeys(READABLE, fault)
        for name in READABLE:
            assert_read(outcome(read, f"{web.base}/{name}"))


@pytest.mark.parametrize("missing", [403, 404])
@pytest.mark.parametrize("fault", [401, 403, 410, 501, "misplaced"])
def test_a_chunk_that_is_denied_is_not_absent(read, web, fault, missing):
    web.faults, web.missing = {CHUNK: fault}, missing
    refusal = outcome(read, f"{web.base}/run.zarr")
    assert re.search(f"{CHUNK}: (cannot be fetched|the server ignores byte ranges)", refusal)


@pytest.mark.parametrize("fault", [500, 503, "short", "cut", "drop"])
def test_a_chunk_that_keeps_failing_is_not_absent(read, web, fault):
    web.faults = {CHUNK: fault}
    with pytest.raises(Unreachable, match=f"{CHUNK}: cannot be fetched"):
        outcome(read, f"{web.base}/run.zarr")


def test_a_chunk_that_s3_denies_is_not_absent(read, folder, monkeypatch):
    with serving(folder.parent) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.base)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server.faults = {f"served/{CHUNK}": 403}
        with pytest.raises(InputError, match=f"{CHUNK}: cannot be fetched"):
            Location(f"s3://served/{CHUNK}", "chunk", anonymous=True).size(probing=True)


def test_denied_metadata_loses_no_variable(read, folder, web):
    web.faults = {"run.zarr/.zmetadata": 403}
    assert "no consolidated metadata that can be fetched" in outcome(read, f"{web.base}/run.zarr")
    for version in (2, 3):
        plain()[["t"]].to_zarr(folder / f"{version}.zarr", group="upper", zarr_format=version)
        (folder / f"{version}.zarr/upper/.zmetadata").unlink(missing_ok=True)
        assert_read(outcome(read, f"{web.base}/{version}.zarr"))


def test_a_signature_reaches_every_request_and_no_message(read, folder, web):
    web.signature = "?sig=secret/"
    for name in READABLE:
        assert_read(found := outcome(read, f"{web.base}/{name}{web.signature}"))
        assert "secret" not in str(found)
    (folder / "cut.grib").write_bytes((folder / "run.grib").read_bytes()[:-9])
    web.faults = {CHUNK: 403}
    with_password = web.base.replace("//", "//me:secret@")
    addresses = [f"{with_password}/{n}{web.signature}" for n in ("run.zarr", "cut.grib", "no.nc")]
    addresses += ["s3://me:secret@runs/a.nc", f"ftp://me:secret@{LOOPBACK}/a.nc"]
    for address in [*addresses, f"{web.base}/../a.nc?a=b c&sig=secret"]:
        assert isinstance(refusal := outcome(read, address), str)
        assert "secret" not in refusal


def test_what_could_change_unseen_has_no_version(folder, web):
    file = [f"{web.base}/classic.nc"]
    assert versions(file) is None
    web.has_etags = True
    before = versions(file)
    (folder / "classic.nc").write_bytes((folder / "classic.nc").read_bytes()[::-1])
    assert versions(file) not in (before, None)
    assert versions([f"{web.base}/run.zarr"]) is None


def assert_all_read(read, address):
    box().check(pickle.loads(pickle.dumps(read(address))), ["temperature", "u"])


def requests_for(web, name):
    return [size for asked, size in web.sent if asked == name]


@pytest.mark.parametrize("kept_bytes", [2**27, 1])
def test_neighbouring_grib_messages_share_a_request(read, folder, web, monkeypatch, kept_bytes):
    monkeypatch.setattr(grib_remote, "LARGEST_REQUEST", 2**16)
    monkeypatch.setattr(grib_remote, "_cache", Cache(kept_bytes, len))
    messages = grib_files.upper_air(box())
    size = grib_files.write(folder / "all.grib", messages).stat().st_size
    assert_all_read(read, f"{web.base}/all.grib")
    sent = requests_for(web, "all.grib")
    assert len(sent) < len(messages) / 5 or kept_bytes == 1
    assert sum(sent) < 5 * size


@pytest.mark.parametrize("kind", ["wgrib2", "ECMWF", "stale", "incomplete", "garbage", "denied"])
def test_an_index_saves_requests_and_is_never_trusted(read, folder, web, monkeypatch, kind):
    messages = grib_files.upper_air(box(), ["temperature", "u"])
    messages = [content + bytes(200) * (kind == "stale") for content in messages]
    grib_files.write(folder / "all.grib2", messages)
    offsets = np.cumsum([0, *map(len, messages[:-1])])
    if kind == "stale":  # only its last line is still right
        offsets[1:-1] -= 200 * np.arange(1, offsets.size - 1)
    lines = [f"{n}:{at}:d=2024010100:ABSV:500 mb:anl:" for n, at in enumerate(offsets, 1)]
    if kind == "ECMWF":
        lines = [json.dumps({"param": "vo", "_offset": int(at), "_length": 1}) for at in offsets]
    lines = {"incomplete": lines[:3], "garbage": ["1:99999999999:d="]}.get(kind, lines)
    index = "all.index" if kind == "ECMWF" else "all.grib2.idx"
    (folder / index).write_text("\n".join(lines))
    web.faults = {index: 403} if kind == "denied" else {}
    monkeypatch.setattr(grib_remote, "LARGEST_GAP", 2**10)
    location = Location(f"{web.base}/all.grib2", "all.grib2")
    assert index_grib(location).fields == index_grib(Location(str(folder / "all.grib2"), "")).fields
    if kind in ("wgrib2", "ECMWF"):
        assert len(requests_for(web, "all.grib2")) == 2  # one tests the index
    assert_all_read(read, location.path)
