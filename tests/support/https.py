"""An HTTP or HTTPS file server on the loopback address that can be told to misbehave."""

import ipaddress
import re
import threading
import zlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.servers import LOOPBACK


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
    """`server.troubles` go by turn, and `server.faults` by the name that is asked for."""

    def do_GET(self):
        server, name = self.server, self.path.partition("?")[0][1:]
        server.asked.append((name, self.headers))
        trouble = next(server.troubles, None) or server.faults.get(name)
        path = server.folder / name.removeprefix("whole/")
        content = path.read_bytes() if path.is_file() else b""
        usual = 200 if content else 301 if path.is_dir() else server.missing
        status = {"moved.nc": 302, "private.nc": 403}.get(name, usual)
        if not self.path.endswith(server.signature):
            status, content = 403, b""
        headers = {"Location": f"/{name}/" if status == 301 else "/elsewhere.nc"}
        ignores_ranges = name.startswith("whole/") or trouble == "streamed"
        if content and "Range" in self.headers and not ignores_ranges:
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            if trouble == "misplaced":
                first, last = first + 1, last + 1
            total = "*" if trouble == "no total" else len(content)
            status, content = 206, content[first : last + 1]
            content = content[: len(content) // 2] if trouble == "short" else content
            headers["Content-Range"] = f"bytes {first}-{first + len(content) - 1}/{total}"
        if trouble not in ("no length", "no total", "streamed"):
            headers["Content-Length"] = len(content)
        if server.has_etags and path.is_file():
            headers["ETag"] = f'"{zlib.crc32(path.read_bytes())}"'
        if trouble == "drop":
            return
        self.send_response(
            trouble if isinstance(trouble, int) else 503 if trouble == "busy" else status
        )
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            server.sent.append((name, len(content)))
            self.wfile.write(content[: len(content) // 2] if trouble == "cut" else content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, context=None):
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.folder, server.asked, server.missing, server.troubles = folder, [], 404, iter(())
        server.faults, server.sent, server.signature, server.has_etags = {}, [], "", False
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.base = f"{'https' if context else 'http'}://{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
