"""Probes of the whole API, shared by the tests and the drill.

Run them with no worker or scheduler, so that no generated URI is read and no webhook is sent.
"""

import subprocess
import sys
from pathlib import Path

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
HOOKS = """
import schemathesis

schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")
"""
# Readiness rightly answers 503 here, and a generated `wait` would hold the run up. Real ids let
# generated requests past the 404.
CONFIG = """
hooks = "hooks.py"
checks.enabled = false
{checks}
parameters = {{ "query.wait" = 0, "path.name" = "{models}" }}

[[operations]]
include-path = "/readyz"
checks.not_a_server_error.enabled = false

[[operations]]
include-path-regex = "/audits/.*/(report|results|fields)"
parameters = {{ "path.id" = "{audits}" }}

[[operations]]
include-path-regex = "/schedules/.*/"
parameters = {{ "path.id" = "{schedules}" }}

[[operations]]
include-name = "POST /v1/audits"
parameters = {{ "body.forecast" = "{datasets}" }}
"""
TUS = {"Tus-Resumable": "1.0.0"}


def fuzz(deployment, ids, examples, phases):
    """Schemathesis's finished process."""
    checks = "\n".join(f"checks.{name}.enabled = true" for name in CHECKS)
    (deployment.folder / "schemathesis.toml").write_text(CONFIG.format(checks=checks, **ids))
    (deployment.folder / "hooks.py").write_text(HOOKS)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{deployment.url}/openapi.json"),
        *("--max-examples", str(examples), "--phases", phases, "--seed", "1"),
        *(
            "--header",
            f"Authorization: Bearer {deployment.key}",
            "--header",
            "Tus-Resumable: 1.0.0",
        ),
        *("--suppress-health-check", "all", "--generation-database", "none", "--no-color"),
    ]
    return subprocess.run(command, cwd=deployment.folder, capture_output=True, text=True)


def one_of_everything(deployment, root):
    """The id of a new thing of each kind, by the name of its collection."""
    dataset = deployment.call("POST", "/v1/datasets", 201, content=b"private")["id"]
    schedule = {"model": "private", "cron": "0 0 1 1 *", "forecast": f"{root}/a.nc"}
    upload = deployment.call("POST", "/v1/uploads", 201, headers=TUS | {"Upload-Length": "9"})
    rivals = [{"name": name, "forecasts": [dataset]} for name in "ab"]
    return {
        "datasets": dataset,
        "audits": deployment.audit(dataset, model="private"),
        "batches": deployment.post("/v1/batches", 202, forecasts=[dataset])["id"],
        "schedules": deployment.post("/v1/schedules", 201, **schedule)["id"],
        "profiles": deployment.post("/v1/profiles", 202, dataset=dataset)["id"],
        "comparisons": deployment.post("/v1/comparisons", 202, models=rivals)["id"],
        "uploads": upload["id"],
        "models": "private",
    }


def reach_across_teams(deployment, ids, other_key):
    """Tries every documented route with another team's ids. Returns the tries and the leaks."""
    headers = TUS | {"Authorization": f"Bearer {other_key}", "Upload-Offset": "0"}
    span = {"start": "2024-01-01T00:00:00Z", "end": "2024-01-02T00:00:00Z"}
    own = deployment.call("POST", "/v1/datasets", 201, content=b"own", headers=headers)["id"]
    theirs = ids["datasets"]
    by_id = [
        ("post", "/v1/audits", {"forecast": theirs}),
        ("post", "/v1/audits", {"forecast": own, "reference": theirs}),
        ("post", "/v1/audits", {"forecast": own, "truth": theirs}),
        ("post", "/v1/batches", {"forecasts": [theirs]}),
        ("post", "/v1/batches", {"forecasts": [{"forecast": own, "truth": theirs}]}),
        ("post", "/v1/audits", {"forecast": own, "profile": ids["profiles"]}),
        ("post", "/v1/profiles", {"dataset": theirs}),
        ("post", "/v1/comparisons", {"models": [{"name": n, "forecasts": [theirs]} for n in "ab"]}),
        ("post", "/v1/datasets", {"parts": [theirs]}),
    ]
    listings = [f"/v1/audits?batch={ids['batches']}", "/v1/audits?model=private"]
    for path, operations in deployment.get("/openapi.json")["paths"].items():
        if "{" in path:
            id = ids[path.split("/")[2]]
            body = span if path.endswith("backfill") else {}
            by_id += [(method, path.format(id=id, name=id), body) for method in operations]
        elif "get" in operations:
            listings.append(path)

    leaks = [
        (method, path)
        for method, path, body in by_id
        if deployment.http.request(method, path, json=body, headers=headers).status_code != 404
    ]
    private = [*ids.values(), deployment.get("/v1/webhooks/secret")["secret"]]
    for path in listings:
        text = deployment.http.get(path, headers=headers).text
        leaks += [("get", path) for value in private if f'"{value}"' in text]
    return len(by_id) + len(listings), leaks
