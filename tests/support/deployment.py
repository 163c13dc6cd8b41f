"""Real wxaudit processes on free loopback ports, for tests and the drill.

with serving(tmp_path) as service:  # `wxaudit serve`, ready; keywords are settings
    report = service.report(service.audit(service.upload(path)))
    service.url, service.http  # for a browser or a client; an httpx.Client
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

PATIENCE = 240


def until(condition, seconds=PATIENCE, pause=0.1):
    """The first true value of `condition()`."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"still waiting after {seconds} s"
        time.sleep(pause)
    return value


def end_process(process):
    """Asks, then insists, and leaves none of its descendants behind."""
    family = []
    with suppress(psutil.Error):
        if process.poll() is None:
            family = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(30)
    process.kill()
    process.wait()
    for member in family:
        with suppress(psutil.Error):
            member.kill()


class Deployment:
    """Settings are keywords, as in `max_queued=3`; those in capitals are set as they are."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.settings = {
            "data_dir": self.data_dir,
            "port": 0,
            "tick_seconds": 1,
            "audit_niceness": 0,
        } | settings
        self.processes = []
        self.url = None
        self.http = httpx.Client(timeout=PATIENCE + 30, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            end_process(process)

    def environment(self, **overrides):
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("WXAUDIT_", "AWS_")) or name == "WXAUDIT_CACHE_DIR"
        }
        return kept | {
            name if name.isupper() else f"WXAUDIT_{name.upper()}": str(value)
            for name, value in (self.settings | overrides).items()
        }

    def command(self, *arguments, **overrides):
        """Run a wxaudit command to its end, with this deployment's settings."""
        return subprocess.run(
            [sys.executable, "-P", "-m", "wxaudit", *arguments],
            env=self.environment(**overrides),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def start(self, role, *arguments, **overrides):
        """Start a role. A restarted API takes the port of the first."""
        with (self.folder / "service.log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wxaudit", role, *arguments],
                env=self.environment(**overrides),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.processes.append(process)
        if role in ("serve", "api"):
            announcement = process.stdout.readline()
            assert "http://" in announcement, self.log
            self.url = self.http.base_url = announcement.split()[-1]
            self.settings["port"] = self.http.base_url.port
        process.stdout.close()
        return process

    @property
    def log(self):
        return (self.folder / "service.log").read_text()

    def wait_until_ready(self):
        until(lambda: self.http.get("/readyz").status_code == 200, pause=0.3)

    def create_key(self, team="default"):
        done = self.command("keys", "create", "--team", team)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def call(self, method, path, expect=200, **arguments):
        response = self.http.request(method, path, **arguments)
        assert response.status_code == expect, response.text
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def post(self, path, expect, **body):
        return self.call("POST", path, expect, json=body)

    def upload(self, path):
        """The id of a dataset made of one file."""
        name = {"name": Path(path).name}
        with open(path, "rb") as file:
            return self.call("POST", "/v1/datasets", 201, params=name, content=file)["id"]

    def audit(self, forecast, **body):
        """The id of a newly queued audit."""
        return self.post("/v1/audits", 202, forecast=forecast, **body)["id"]

    def finished(self, audit):
        view = self.get(f"/v1/audits/{audit}", wait=PATIENCE)
        assert view["finished_at"], self.log[-5000:]
        return view

    def report(self, audit):
        view = self.finished(audit)
        assert view["status"] == "succeeded", (view["error"], self.log[-5000:])
        return self.get(f"/v1/audits/{audit}/report")


@contextmanager
def serving(folder, **settings):
    with Deployment(folder, **settings) as deployment:
        deployment.start("serve")
        deployment.wait_until_ready()
        yield deployment


def subprocesses(worker, kind="audit"):
    """The audits, or inspections, that a process or its children are running now."""
    found = []
    for child in psutil.Process(worker.pid).children(recursive=True):
        with suppress(psutil.Error):
            if child.name() == f"wx-{kind}" and child.status() != psutil.STATUS_ZOMBIE:
                found.append(child)
    return found
