"""Has an earlier release store a batch, a profile and two comparisons, and packs its data folder.

    git worktree add ../release 67c7d40
    .venv/bin/python -m tests.app.released.make_comparisons ../release 67c7d40.tar.xz

Only the service is the release's own. One comparison is read, which made that release store it.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.deployment import PATIENCE, serving
from tests.support.forecasts import QUICK, write_forecast


def fill(service, folder):
    files = [
        write_forecast(folder / f"{name}.nc", leads=(lead,)) for name, lead in (("a", 0), ("b", 6))
    ]
    first, second = map(service.upload, files)
    both = service.post("/v1/datasets", 201, parts=[first, second])["id"]
    terms = {"reference": both, "options": QUICK}
    batch = service.post("/v1/batches", 202, forecasts=[both], model="m", **terms)["id"]
    profile = service.post("/v1/profiles", 202, dataset=both, options=QUICK)["id"]
    models = [{"name": "whole", "batch": batch}, {"name": "cut", "forecasts": [first]}]
    read = service.post("/v1/comparisons", 202, models=models, **terms)["id"]
    paths = [f"/v1/batches/{batch}", f"/v1/profiles/{profile}", f"/v1/comparisons/{read}"]
    for path in paths:
        service.get(path, wait=PATIENCE)
    unread = service.post("/v1/comparisons", 202, models=service_models(service, read))["id"]
    paths += [f"/v1/comparisons/{read}/report", "/v1/models/m/history"]
    ids = {"batch": batch, "read": read, "unread": unread, "profile": profile}
    return ids | {"json": {path: service.get(path) for path in paths}}


def service_models(service, comparison):
    return service.get(f"/v1/comparisons/{comparison}")["models"]


def main(release, target):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with serving(folder, PYTHONPATH=Path(release).resolve()) as service:
            told = fill(service, folder)
        (folder / "answers.json").write_text(json.dumps(told))
        with tarfile.open(target, "w:xz") as archive:
            needed = [*folder.glob("data/state.sqlite*"), *folder.glob("data/**/report.json")]
            for path in (*needed, *folder.glob("data/**/results.csv"), folder / "answers.json"):
                archive.add(path, path.relative_to(folder), filter=_anonymous)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
