"""Real Redis, PostgreSQL, S3, Dask, mail and webhook servers, each on free loopback ports."""

import email.policy
import glob
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.deployment import end_process, until

LOOPBACK = "127.0.0.1"
# Where .ci/run puts what Debian does not package.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "wxaudit-test-tools", "bin")


def program(name):
    folders = [os.environ["PATH"], str(TOOLS), *glob.glob("/usr/lib/postgresql/*/bin")]
    if path := shutil.which(name, path=os.pathsep.join(folders)):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{name} is missing; .ci/run installs it"
    )


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def _start(command, port, **arguments):
    """Returns once the process listens."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **arguments)

        def listens():
            assert process.poll() is None, os.pread(log.fileno(), 10_000, 0).decode()
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        until(listens)
        return process


class Redis:
    def __init__(self):
        (self.port,) = free_ports(1)
        self.password = secrets.token_hex(8)
        self.url = f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def start(self):
        address = ["--bind", LOOPBACK, "--port", self.port, "--requirepass", self.password]
        self.process = _start([program("redis-server"), *address, "--save", ""], self.port)
        return self

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, kill


@contextmanager
def postgres():
    """Yields the URL of an empty database."""
    initdb, server = program("initdb"), program("postgres")
    (port,) = free_ports(1)
    password = secrets.token_hex(8)
    # PostgreSQL refuses to run as root.
    owner = {"user": "nobody"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if owner:
            shutil.chown(folder, **owner)
        options = ["-U", "wxaudit", "-E", "UTF8", "-A", "password", "--pwfile=password", "-N"]
        subprocess.run(
            [initdb, "-D", "data", *options], cwd=folder, check=True, capture_output=True, **owner
        )
        command = [server, "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-F"]
        process = _start(command, port, cwd=folder, **owner)
        address = f"postgresql://wxaudit:{password}@{LOOPBACK}:{port}"

        def create_database():
            with (
                suppress(psycopg.OperationalError),
                psycopg.connect(f"{address}/postgres", autocommit=True) as connection,
            ):
                return connection.execute("CREATE DATABASE wxaudit") is not None

        try:
            until(create_database)
            yield f"{address}/wxaudit"
        finally:
            process.send_signal(signal.SIGINT)
            end_process(process)


@contextmanager
def s3(folder, buckets):
    """Yields the AWS_* variables for a SeaweedFS server, and a client of it."""
    import s3fs

    weed, (key, secret) = program("weed"), (secrets.token_hex(8) for _ in range(2))
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [
        f"-{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = free_ports(len(flags))
    command = [
        *(weed, "server", "-s3", "-dir=.", "-s3.config=s3.json", f"-ip={LOOPBACK}"),
        *(f"-ip.bind={LOOPBACK}", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=64"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
    ]
    process = _start(command, ports[0], cwd=folder)
    endpoint = f"http://{LOOPBACK}:{ports[0]}"
    variables = {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    try:
        client = s3fs.S3FileSystem(
            key=key,
            secret=secret,
            endpoint_url=endpoint,
            client_kwargs={"region_name": "us-east-1"},
            use_listings_cache=False,
        )
        for bucket in buckets:
            client.call_s3("create_bucket", Bucket=bucket)
        yield variables, client
    finally:
        process.kill()
        process.wait()


@contextmanager
def dask_cluster(workers, environment=None):
    """Yields a client of a scheduler with that many single-threaded worker processes."""
    from distributed import Client

    (port,) = free_ports(1)
    address, dask = f"tcp://{LOOPBACK}:{port}", Path(sys.executable).with_name("dask")
    local = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    with ExitStack() as stack:
        scheduler = _start([dask, "scheduler", "--port", port, *local], port)
        stack.callback(end_process, scheduler)
        for _ in range(workers):
            command = [dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
            worker = subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment)
            stack.callback(end_process, worker)
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(workers, timeout=120)
        yield client


def tasks_run(cluster):
    """How many tasks each worker of a Dask cluster has run."""
    return list(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())


@contextmanager
def http_server(handler):
    server = ThreadingHTTPServer((LOOPBACK, 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://{LOOPBACK}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def webhook_receiver(*statuses, headers=None):
    """Yields a URL and the (headers, body) it receives. Answers with `statuses`, then with 204."""
    received, answers = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append((dict(self.headers), body))
            self.send_response(next(answers, 204))
            for name, value in ({"Location": "/elsewhere"} | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http_server(Handler) as url:
        yield f"{url}/hook", received


@contextmanager
def mail_server():
    """Yields an Apprise URL with the password `s3cret`, and the messages that it receives."""
    received, (port,) = [], free_ports(1)

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(
        Handler(),
        hostname=LOOPBACK,
        port=port,
        ready_timeout=60,
        auth_require_tls=False,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"s3cret"),
    )
    server.start()
    try:
        people = "from=wx@example.org&to=team@example.org"
        yield f"mailto://wx:s3cret@{LOOPBACK}:{port}?{people}", received
    finally:
        server.stop()


@contextmanager
def small_disk(folder):
    """A real file system of 64 MB. Needs root, on Linux."""
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]).returncode:
        pytest.skip("mounting a small disk needs root, on Linux")
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
