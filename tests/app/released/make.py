"""Has an earlier release write a data folder, and packs it with what that release answered.

    git worktree add ../release c926393
    PYTHONPATH=../release .venv/bin/python tests/app/released/make.py c926393.tar.xz

Every import below is the release's own.
"""

import hashlib
import json
import sys
import tarfile
import tempfile
from datetime import datetime
from pathlib import Path

from physics.synthetic.faults import Offset
from tests.service.forecasts import write_forecast
from tests.service.harness import PATIENCE, Deployment, end_process

BOTH = {"checks": ["hydrostatic", "geostrophic"], "regimes": ["jet"]}
FEWER = {"checks": ["geostrophic"], "regimes": ["jet"]}
LISTS = ("datasets", "audits", "batches", "schedules", "models", "webhooks/deliveries")


def fill(service, folder):
    """A failed run seen again with fewer checks, a batch, a miss made up and a miss left open."""
    too_warm = Offset(("temperature",), 20.0)
    warm = write_forecast(folder / "warm.nc", start=datetime(2024, 1, 1), fault=too_warm)
    sound = write_forecast(folder / "sound.nc", start=datetime(2024, 1, 2))
    warm, sound = service.upload(warm), service.upload(sound)
    junk = service.call("POST", "/v1/datasets?name=junk.nc", 201, content=b"junk" * 99)["id"]
    for options in (BOTH, FEWER):
        service.report(service.audit(warm, model="m", options=options))
    terms = {"model": "m", "cron": "0 0 1 1 *", "deadline_hours": 0, "paused": True}
    schedule = service.post("/v1/schedules", 201, forecast="/runs/{time:%Y%m%d}.nc", **terms)
    for day in ("2024-01-02", "2024-01-03"):
        service.finished(service.post(f"/v1/schedules/{schedule['id']}/run", 202, time=day)["id"])
    batch = service.post("/v1/batches", 202, forecasts=[sound, junk], model="m", options=BOTH)
    service.get(f"/v1/batches/{batch['id']}", wait=PATIENCE)
    service.get(f"/v1/datasets/{junk}", wait=PATIENCE)
    return sound, batch["id"]


def answers(service, batch):
    paths = [f"/v1/{name}" for name in LISTS]
    paths += [f"/v1/batches/{batch}", "/v1/models/m/history", "/v1/webhooks/secret"]
    downloads = [
        f"/v1/audits/{audit['id']}/{name.removesuffix('.json')}"
        for audit in service.get("/v1/audits")["items"]
        for name in audit["outputs"]
    ]
    return {
        "json": {path: service.get(path) for path in paths},
        "sha256": {p: hashlib.sha256(service.http.get(p).content).hexdigest() for p in downloads},
    }


def main(target):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Deployment(folder, source_roots="/runs") as service:
            keys = {team: service.create_key(team) for team in ("north", "south", "gone")}
            revoked = service.command("keys", "list").stdout.splitlines()[-1].split("\t")[0]
            service.command("keys", "revoke", revoked)
            service.http.headers["Authorization"] = f"Bearer {keys['north']}"
            _, _, worker = (service.start(role) for role in ("api", "scheduler", "worker"))
            sound, batch = fill(service, folder)
            end_process(worker)
            queued = service.audit(sound, options=FEWER)
            told = answers(service, batch) | {"keys": keys, "queued": queued}
        (folder / "answers.json").write_text(json.dumps(told))
        with tarfile.open(target, "w:xz") as archive:
            for member in ("data", "answers.json"):
                archive.add(folder / member, member)


if __name__ == "__main__":
    main(sys.argv[1])
