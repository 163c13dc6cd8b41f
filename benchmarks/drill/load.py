"""The API's memory under a large upload, and its latency while audits run."""

import asyncio
import random
import re
import time
from contextlib import suppress
from pathlib import Path
from statistics import quantiles

import httpx
import psutil
import xxhash

from benchmarks.drill.stage import restart
from tests.support.conformance import TUS
from tests.support.deployment import until
from tests.support.forecasts import QUICK
from wxaudit.app.settings import ServiceSettings

BLOCK = random.Random(0).randbytes(10**6 - 8)
CLIENTS = 20
SECONDS = 20


def _blocks(start, end):
    """Each megabyte carries its number, so that a wrong offset cannot go unnoticed."""
    while start < end:
        number, skipped = divmod(start, 10**6)
        block = (number.to_bytes(8) + BLOCK)[skipped : skipped + end - start]
        start += len(block)
        yield block


def _peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def interrupted_upload(stage):
    """First the client drops the connection; later the API is killed in mid-request."""
    size = int(stage.arguments.upload_gb * 1e9)
    with stage.deployed(roles=["api"]) as deployment:
        made = deployment.call(
            "POST", "/v1/uploads", 201, headers=TUS | {"Upload-Length": str(size)}
        )
        url, peaks, offsets = f"/v1/uploads/{made['id']}", [], []

        def drop():
            raise httpx.WriteError("the client went away")

        def kill():
            peaks.append(_peak_mb(deployment.roles["api"]))
            restart(deployment, "api")
            drop()

        def body(start, end, interrupt):
            yield from _blocks(start, end)
            interrupt()

        def standing():
            offset = deployment.http.head(url, headers=TUS).headers["upload-offset"]
            headers = TUS | {
                "Content-Type": "application/offset+octet-stream",
                "Upload-Offset": offset,
            }
            return deployment.http.patch(url, headers=headers).status_code == 204 and headers

        began = time.monotonic()
        for end, interrupt in ((size // 3, drop), (2 * size // 3, kill), (size, lambda: None)):
            headers = until(standing)
            offsets.append(int(headers["Upload-Offset"]))
            with suppress(httpx.TransportError):
                deployment.http.patch(
                    url, headers=headers, content=body(offsets[-1], end, interrupt)
                )
        seconds = time.monotonic() - began
        peak = max(*peaks, _peak_mb(deployment.roles["api"]))

        sent, stored = xxhash.xxh3_128(), xxhash.xxh3_128()
        for block in _blocks(0, size):
            sent.update(block)
        with (deployment.data_dir / "files/datasets" / made["id"] / "0/upload").open("rb") as file:
            while block := file.read(2**24):
                stored.update(block)
    is_identical = sent.digest() == stored.digest()
    return is_identical and peak < 300 and offsets[2] > offsets[1] > 0, {
        "bytes": size,
        "resumed_at": offsets[1:],
        "identical": is_identical,
        "api_peak_mb": round(peak),
        "seconds": round(seconds),
    }


async def _poll(deployment, audit, latencies):
    """A bare client that never pauses, so that the figure is the service's own."""
    reader, writer = await asyncio.open_connection("127.0.0.1", deployment.settings["port"])
    request = (
        f"GET /v1/audits/{audit} HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {deployment.key}\r\n\r\n"
    ).encode()
    end = time.perf_counter() + SECONDS
    while (began := time.perf_counter()) < end:
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        latencies.append(1000 * (time.perf_counter() - began))
    writer.close()


def status_latency(stage):
    niceness = ServiceSettings.model_fields["audit_niceness"].default
    with stage.deployed(audit_niceness=niceness) as deployment:
        batch = deployment.post(
            "/v1/batches", 202, forecasts=[deployment.dataset] * 60, options=QUICK
        )
        until(lambda: deployment.get("/v1/audits", status="running")["items"])
        latencies = []

        async def crowd():
            audits = batch["audits"][:CLIENTS]
            await asyncio.gather(*(_poll(deployment, audit["id"], latencies) for audit in audits))

        api = psutil.Process(deployment.roles["api"].pid)
        before = sum(api.cpu_times()[:2])
        asyncio.run(crowd())
        spent = sum(api.cpu_times()[:2]) - before
        was_busy = bool(deployment.get("/v1/audits", status="queued")["items"])
    percentiles = quantiles(latencies, n=100)
    return was_busy and percentiles[98] < 100, {
        "requests": len(latencies),
        "api_cpu_ms_each": round(1000 * spent / len(latencies), 2),
        "median_ms": round(percentiles[49], 1),
        "p99_ms": round(percentiles[98], 1),
    }
