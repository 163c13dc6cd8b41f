"""python -m benchmarks.history [--release FOLDER] [--runs N]"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import psutil

from benchmarks.history import years
from tests.support.deployment import Deployment

PAGE = "/v1/models/m/history?limit=400"
CROWD = 5
PAUSE_SECONDS = 0.005


def _get(connection, path):
    """Milliseconds, with a client that parses nothing."""
    began = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return 1000 * (time.perf_counter() - began)


def _beside_a_crowd(connection, url, path, rounds):
    """The milliseconds of each call made while five others fetch the model's page."""
    fetch = ["curl", "-sf", "--noproxy", "*", *["-o", os.devnull, url + PAGE] * rounds]
    crowd, calls = [subprocess.Popen(fetch) for _ in range(CROWD)], []
    while any(client.poll() is None for client in crowd):
        calls.append(_get(connection, path))
        time.sleep(PAUSE_SECONDS)
    assert not any(client.returncode for client in crowd)
    return calls


def measure(service, batch, audit, repeats, **settings):
    began = time.perf_counter()
    process = service.start("api", log_level="warning", **settings)
    service.get("/healthz")
    api, figures = psutil.Process(process.pid), {"start_s": round(time.perf_counter() - began, 1)}
    figures["start_cpu_s"] = round(sum(api.cpu_times()[:2]), 1)
    connection = HTTPConnection("127.0.0.1", service.settings["port"])
    for name, path, times in (
        ("page", PAGE, repeats),
        ("one_value", f"{PAGE}&check=geostrophic&regime=all", repeats),
        ("models", "/v1/models", repeats),
        ("batch_first", f"/v1/batches/{batch}", 1),
        ("batch", f"/v1/batches/{batch}", repeats),
    ):
        before = sum(api.cpu_times()[:2])
        figures[f"{name}_ms"] = round(median(_get(connection, path) for _ in range(times)), 1)
        figures[f"{name}_cpu_ms"] = round(1000 * (sum(api.cpu_times()[:2]) - before) / times)
    other, idle = f"/v1/audits/{audit}", []
    for _ in range(200):
        idle.append(_get(connection, other))
        time.sleep(PAUSE_SECONDS)
    rounds = max(1, round(500 / figures["page_ms"]))
    busy = _beside_a_crowd(connection, service.url, other, rounds)
    figures |= {"other_idle_ms": round(median(idle), 2), "other_busy_ms": round(median(busy), 2)}
    peak = Path(f"/proc/{api.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    process.terminate()
    process.wait()
    return figures | {"peak_mb": round(int(peak) / 1000), "load": round(os.getloadavg()[0], 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="a checkout of an earlier release, to compare")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--batch", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wxaudit-history-") as name, Deployment(name) as api:
        batch, audit, size = years.write(api.data_dir, arguments.runs, arguments.batch)
        print(json.dumps({"runs": arguments.runs, "summary_bytes": size}), flush=True)
        if arguments.release:
            figures = measure(api, batch, audit, 2, PYTHONPATH=arguments.release.resolve())
            print(json.dumps({"version": "release"} | figures), flush=True)
        print(json.dumps({"version": "this"} | measure(api, batch, audit, 20)))


main()
