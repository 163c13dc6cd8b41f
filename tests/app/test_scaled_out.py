"""The commands and settings of docker-compose.yml, as processes on Redis, PostgreSQL and S3."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from tests.support import servers
from tests.support.comparison import largest_difference
from tests.support.conformance import one_of_everything, reach_across_teams
from tests.support.deployment import PATIENCE, Deployment, end_process, until
from tests.support.forecasts import QUICK, write_forecast
from wxaudit.app.settings import ServiceSettings

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second"}


def compose_config(variables):
    command = [servers.program("docker-compose"), "-f", COMPOSE_FILE, "--env-file", os.devnull]
    return subprocess.run(
        [*command, "--profile", "dask", "config", "--format", "json"],
        env=variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("left_out", SECRETS)
def test_the_compose_file_has_no_default_secret(left_out):
    done = compose_config({name: value for name, value in SECRETS.items() if name != left_out})
    assert done.returncode != 0
    assert left_out in done.stderr


def test_the_compose_file_passes_on_every_setting_and_limits_dask():
    its_own = {"host", "port", "data_dir", "database_url", "broker_url"}
    given = {
        f"WXAUDIT_{name.upper()}": name for name in ServiceSettings.model_fields.keys() - its_own
    }
    # Whatever reads a file takes this from the environment, so it is no field of the settings.
    reading = {"WXAUDIT_ANONYMOUS_SOURCES": "s3://public"}
    given |= reading
    services = json.loads(compose_config(SECRETS | given).stdout)["services"]
    for role in ("api", "worker", "scheduler"):
        assert given.items() <= services[role]["environment"].items()
    assert reading.items() <= services["dask-worker"]["environment"].items()
    assert services["dask-worker"]["command"][-2:] == ["--memory-limit", "8GB"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with ExitStack() as running:
        redis = running.enter_context(servers.Redis())
        database = running.enter_context(servers.postgres())
        aws, s3 = running.enter_context(
            servers.s3(tmp_path_factory.mktemp("s3"), ["store", "runs"])
        )
        chosen = {
            "WXAUDIT_STORAGE_URL": "s3://store/wx",
            "WXAUDIT_SOURCE_ROOTS": "shared:s3://runs",
        }
        chosen["WXAUDIT_WEBHOOK_PRIVATE_NETWORKS"] = "127.0.0.1"
        done = compose_config(SECRETS | aws | chosen)
        assert done.returncode == 0, done.stderr
        services = json.loads(done.stdout)["services"]
        roles = [services[name] for name in ("api", "worker", "scheduler")]
        (environment,) = {json.dumps(role["environment"]) for role in roles}
        environment = environment.replace(
            "postgresql://wxaudit:first@postgres:5432/wxaudit", database
        )
        environment = environment.replace("redis://:second@redis:6379/0", redis.url)
        settings = {name: value for name, value in json.loads(environment).items() if value}

        folder = tmp_path_factory.mktemp("scaled-out")
        stack = running.enter_context(Deployment(folder, **aws | settings))
        stack.redis, stack.s3 = redis, s3
        # Together, so that they race to migrate; each with a folder of its own, as on three hosts.
        _, stack.worker = (
            stack.start(*role["command"], data_dir=folder / role["command"][0])
            for role in roles[:0:-1]
        )
        stack.start(*roles[0]["command"])
        stack.http.headers["Authorization"] = f"Bearer {stack.create_key()}"
        stack.wait_until_ready()
        yield stack


def test_a_stretched_grid_through_redis_postgresql_and_s3(stack, data):
    dataset = stack.upload(data / "wave/wave_stretched_anemoi.nc")
    audit = stack.audit(dataset, options={"checks": ["geostrophic"], "regimes": ["jet"]})
    report = stack.report(audit)
    assert {row["zone"] for row in report["results"]} == {"all", "fine", "seam", "coarse"}
    assert stack.get(f"/v1/datasets/{dataset}", wait=PATIENCE)["status"] == "ready"
    assert len(stack.s3.find("store/wx")) == 1 + len(stack.finished(audit)["outputs"])
    assert not list(stack.folder.glob("*/*.sqlite"))
    stack.call("DELETE", f"/v1/audits/{audit}", 204)
    stack.call("DELETE", f"/v1/datasets/{dataset}", 204)
    assert set(stack.s3.find("store/wx")) <= {"store/wx"}  # SeaweedFS lists the emptied folder


def test_a_run_from_s3_accepted_while_redis_is_down(stack, forecast_file):
    stack.s3.put_file(str(forecast_file), "runs/20240101/f.nc")
    terms = {"model": "m", "cron": "0 0 1 1 *", "options": QUICK, "settle_seconds": 0}
    schedule = stack.post("/v1/schedules", 201, forecast="s3://runs/{time:%Y%m%d}/*.nc", **terms)
    stack.redis.kill()
    assert "broker" in stack.call("GET", "/readyz", 503)["detail"]
    audit = stack.post(f"/v1/schedules/{schedule['id']}/run", 202, time="2024-01-01")["id"]
    stack.redis.start()
    assert stack.report(audit)["results"]
    assert [run["audit"] for run in stack.get("/v1/models/m/history")["items"]] == [audit]
    assert [model["runs"] for model in stack.get("/v1/models")["items"]] == [1]
    assert 'wxaudit_processes{role="worker"} 1.0' in stack.http.get("/metrics").text


def test_a_finished_batch_and_a_missed_run_are_told(stack, forecast_file):
    junk = stack.call("POST", "/v1/datasets", 201, content=b"junk")["id"]
    hook = Webhook(stack.get("/v1/webhooks/secret")["secret"])
    with servers.webhook_receiver() as (url, received):
        terms = {"model": "told", "options": QUICK, "webhook_url": url}
        stack.post("/v1/batches", 202, forecasts=[junk, stack.upload(forecast_file)], **terms)
        terms |= {"cron": "0 0 1 1 *", "forecast": "s3://runs/absent.nc", "deadline_hours": 0}
        stack.post(f"/v1/schedules/{stack.post('/v1/schedules', 201, **terms)['id']}/run", 202)
        until(lambda: len(received) == 2)
    notices = [hook.verify(body, headers) for headers, body in received]
    told = {notice["type"]: notice["data"] for notice in notices}
    summary = told["batch.finished"]["summary"]
    assert (summary["verdicts"], summary["not_run"]) == ({"pass": 1}, {"input_refused": 1})
    assert told["audit.failed"]["error"]["code"] == "missed"
    history = stack.get("/v1/models/told/history")["items"]
    assert [run["status"] for run in history] == ["missed", "audited"]


def test_a_dask_cluster_gives_the_local_results(stack, tmp_path):
    dataset = stack.upload(write_forecast(tmp_path / "f.nc", leads=range(0, 48, 6)))
    local = stack.report(stack.audit(dataset, options=QUICK))
    end_process(stack.worker)
    with servers.dask_cluster(2, stack.environment()) as cluster:
        stack.start("worker", dask_scheduler=cluster.scheduler.address)
        spread = stack.report(stack.audit(dataset, options=QUICK))
        assert all(servers.tasks_run(cluster))
    assert largest_difference(local, spread) < 1e-9


def test_teams_are_kept_apart_and_a_revoked_key_ends(stack):
    """Last in this file, because it leaves work queued with no worker."""
    for process in stack.processes:
        if "worker" in process.args:
            end_process(process)
    key = stack.create_key("other")
    tries, leaks = reach_across_teams(stack, one_of_everything(stack, "s3://runs"), key)
    assert (tries > 40, leaks) == (True, [])
    id = stack.command("keys", "list").stdout.splitlines()[-1].split("\t")[0]
    assert stack.command("keys", "revoke", id).returncode == 0
    stack.call("GET", "/v1/audits", 401, headers={"Authorization": f"Bearer {key}"})
    assert stack.get("/v1/audits")["items"]
