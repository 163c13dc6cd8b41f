"""Files read in place, from an HTTPS server and an S3 server on the loopback address."""

import ipaddress
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.input import grib_files
from tests.input.samples import box, plain, written
from tests.service.servers import LOOPBACK, s3

# A process of its own, since clients take their certificates and credentials once.
CLIENT = """
import json, pickle, sys
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.formats.checksums import checksums

def outcome(address):
    try:
        forecast = pickle.loads(pickle.dumps(open_forecast([address], scratch=sys.argv[1])))
        fields = [forecast.read("temperature", moment, 500) for moment in forecast.moments]
        return [float(fields[-1][7]), checksums([address])]
    except InputError as error:
        return str(error)

print(json.dumps([outcome(address) for address in sys.argv[2:]]))
"""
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


def outcomes(base, names, scratch, variables):
    command = [sys.executable, "-c", CLIENT, scratch, *(f"{base}/{name}" for name in names)]
    output = subprocess.check_output(command, env=os.environ | variables)
    return dict(zip(names, json.loads(output), strict=True))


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
        name = self.path.partition("?")[0][1:]
        self.server.asked.add(name)
        path = self.server.folder / name.removeprefix("whole/")
        content = path.read_bytes() if path.is_file() else b""
        status = {"moved.nc": 302, "private.nc": 403}.get(name, 200 if content else 404)
        if content and "Range" in self.headers and not name.startswith("whole/"):
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            status, content = 206, content[first : last + 1]
        self.send_response(status)
        self.send_header("Location", "/elsewhere.nc")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_https(folder, tmp_path):
    refusals = {
        "moved.nc": "redirects elsewhere",
        "absent.nc": "no such file",
        "private.nc?signature=secret": "cannot be fetched (Forbidden)",
        "whole/run.grib": "ignores byte ranges",
        "holed.zarr": "a chunk of 't' is missing",
    }
    grib = (folder / "run.grib").read_bytes()
    (folder / "run.grib").write_bytes(grib + bytes(2**16))  # longer than one block
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(trusted := certificate(tmp_path / "server.pem"))
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.folder, server.asked = folder, set()
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            base, variables = f"https://{LOOPBACK}:{server.server_port}", {"SSL_CERT_FILE": trusted}
            found = outcomes(base, [*READABLE, *refusals], tmp_path, variables)
        finally:
            server.shutdown()
    for name in READABLE:
        assert_read(found[name])
    for name, cause in refusals.items():
        assert cause in found[name]
        assert "secret" not in found[name]
    assert "elsewhere.nc" not in server.asked


def test_s3(folder, tmp_path):
    (tmp_path / "server").mkdir()
    with s3(tmp_path / "server", ["runs"]) as (variables, client):
        for path in (path for path in folder.rglob("*") if path.is_file()):
            client.pipe_file(f"runs/{path.relative_to(folder)}", path.read_bytes())
        client.pipe_file("runs/day/00/a.nc", (folder / "classic.nc").read_bytes())
        names = [*READABLE, "*.nc", "day"]
        found = outcomes("s3://runs", [*names, "absent.nc"], tmp_path, variables)
    for name in names:
        assert_read(found[name])
    assert len(found["*.nc"][1]) == 2
    assert "no such file" in found["absent.nc"]
