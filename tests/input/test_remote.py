"""Files read in place, from an HTTPS server and an S3 server on the loopback address."""

import gc
import ipaddress
import pickle
import re
import shutil
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, cycle, repeat

import fsspec
import h5py
import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.input import grib_files
from tests.input.samples import box, plain, written
from tests.service.servers import LOOPBACK, s3
from wxaudit.app.sources import SourceRoots
from wxaudit.physics.core.errors import InputError, Unreachable
from wxaudit.physics.core.public_sources import access_settings
from wxaudit.physics.formats import remote
from wxaudit.physics.formats.checksums import checksums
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


def certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, LOOPBACK)])
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    days = (now - timedelta(days=1), now + timedelta(days=1))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *days)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    return path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.partition("?")[0][1:]
        server.asked.append((name, self.headers))
        path = server.folder / name.removeprefix("whole/")
        content = path.read_bytes() if path.is_file() else b""
        usual = 200 if content else 301 if path.is_dir() else server.missing
        status = {"moved.nc": 302, "private.nc": 403}.get(name, usual)
        if content and "Range" in self.headers and not name.startswith("whole/"):
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            status, content = 206, content[first : last + 1]
        trouble = next(server.troubles, None)
        if trouble == "drop":
            return
        self.send_response(503 if trouble == "busy" else status)
        self.send_header("Location", f"/{name}/" if status == 301 else "/elsewhere.nc")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[: len(content) // 2] if trouble == "cut" else content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, context=None):
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.folder, server.asked, server.missing, server.troubles = folder, [], 404, iter(())
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.base = f"{'https' if context else 'http'}://{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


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
    for name in names:
        assert_read(found[name])
    assert len(found["*.nc"][1]) == 2
    assert "no such file" in found["absent.nc"]
