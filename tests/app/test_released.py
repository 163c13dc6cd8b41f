"""What earlier releases stored opens whole. The scripts in `released/` had them write it."""

import hashlib
import json
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest
from alembic import command
from alembic.config import Config
from celery import Celery
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, create_engine, select

from tests.support.deployment import Deployment, until
from wxaudit.app.api import create_app
from wxaudit.app.store import expectations, teams
from wxaudit.app.store.database import MIGRATIONS
from wxaudit.app.store.tables import Audit

MODELS, HISTORY = "/v1/models", "/v1/models/m/history"


def unpack(release, folder):
    """What the release answered. Its data folder is then in `folder`."""
    with tarfile.open(Path(__file__).with_name("released") / f"{release}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text())


@pytest.fixture
def told(tmp_path):
    return unpack("c926393", tmp_path)


def copy_to_postgres(file, server):
    """The same rows, in the first revision's tables."""
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute("CREATE DATABASE released")
    url = f"{server.rpartition('/')[0]}/released"
    engines = [create_engine(u) for u in (f"sqlite:///{file}", url.replace(":", "+psycopg:", 1))]
    with engines[0].connect() as source, engines[1].begin() as target:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")
        (tables := MetaData()).reflect(source, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for row in source.execute(select(table)).mappings():
                target.execute(table.insert(), {k: v for k, v in row.items() if v is not None})
    for engine in engines:
        engine.dispose()
    return url


def assert_holds(now, before):
    """Fields may have been added."""
    if isinstance(before, dict):
        for key, value in before.items():
            assert_holds(now[key], value)
    elif isinstance(before, list):
        for pair in zip(now, before, strict=True):
            assert_holds(*pair)
    else:
        assert now == before


def test_every_answer_and_file_is_still_there(told, database_url, open_service, tmp_path):
    url = database_url and copy_to_postgres(tmp_path / "data/state.sqlite", database_url)
    api = TestClient(create_app(open_service(data_dir=tmp_path / "data", database_url=url)))

    def get(path, team="north"):
        return api.get(path, headers={"Authorization": f"Bearer {told['keys'][team]}"})

    for path in told["json"].keys() - {MODELS, HISTORY}:
        assert_holds(get(path).json(), told["json"][path])
    assert len(told["sha256"]) == 9
    for path, digest in told["sha256"].items():
        assert hashlib.sha256(get(path).content).hexdigest() == digest
        assert (get(path, "south").status_code, get(path, "gone").status_code) == (404, 401)

    sound, fewer, warm = told["json"][HISTORY]["items"]
    missed, made_up, twice = get(HISTORY).json()["items"]
    assert (missed["start"], missed["status"]) == ("2024-01-03T00:00:00Z", "missed")
    (schedule,) = get("/v1/schedules").json()["items"]
    assert (missed["schedule"], missed["time"]) == (schedule["id"], missed["start"])
    assert "nothing matched /runs/20240103.nc" in missed["reason"]
    with api.app.state.service.database.read() as session:
        tonight = Audit(team="north", model="m", options={}, time=datetime.now(UTC))
        tonight.arrival = {"uris": {}, "settle_seconds": 0, "min_files": 1}
        assert expectations.expected(session, tonight).levels_hpa == [300, 500, 700]
    assert_holds(made_up, sound)
    assert get(f"/v1/audits/{made_up['audits'][0]}").json()["made_up_by"] == sound["audit"]
    assert (warm["verdict"], fewer["verdict"]) == ("fail", "pass")
    assert_holds(twice, warm)
    assert twice["audits"] == [warm["audit"], fewer["audit"]]
    assert [model["latest_status"] for model in get(MODELS).json()["items"]] == ["missed"]


def test_its_queued_audit_and_its_task_names_still_run(told, tmp_path):
    """There is no scheduler, and the API calls another broker: only these wake the worker."""
    with Deployment(tmp_path) as service:
        service.http.headers["Authorization"] = f"Bearer {told['keys']['north']}"
        service.start("worker")
        service.start("api", broker_url=f"sqla+sqlite:///{tmp_path}/unheard.sqlite")
        assert service.report(told["queued"])["verdict"] == "pass"

        junk = service.call("POST", "/v1/datasets", 201, content=b"junk")["id"]
        audit = service.audit(junk)
        with Celery(broker=f"sqla+sqlite:///{service.data_dir}/broker.sqlite") as sender:
            sender.send_task("wxaudit.run_audits", queue="wxaudit.work")
            assert service.finished(audit)["status"] == "failed"
            sender.send_task("wxaudit.inspect_datasets", queue="wxaudit.work")
            until(lambda: service.get(f"/v1/datasets/{junk}")["status"] == "rejected")


def test_batches_profiles_and_comparisons_with_no_table_of_extremes(open_service, tmp_path):
    told = unpack("67c7d40", tmp_path)
    service = open_service(data_dir=tmp_path / "data")
    with service.database.write() as session:
        _, key = teams.create_key(session, "default", "")
    api = TestClient(create_app(service), headers={"Authorization": f"Bearer {key}"})
    for path, before in told["json"].items():
        assert_holds(api.get(path).json(), before)
    batch = f"/v1/batches/{told['batch']}"
    assert api.get(batch).json()["summary"]["extremes"] == api.get(HISTORY).json()["extremes"] == []
    assert api.get(f"{batch}/results.csv").text.count("\n") > 10
    for path in (batch, *(f"/v1/comparisons/{told[name]}" for name in ("read", "unread"))):
        assert "Verdict and error" in api.get(f"{path}/report.html").text
    unread = api.get(f"/v1/comparisons/{told['unread']}/report").json()
    assert (unread["recommended"], "leads 6 h" in unread["notes"][0]) == (None, True)

    assert api.get(f"/v1/profiles/{told['profile']}").json()["files"] == ["a.nc", "b.nc"]
    (found,) = api.get("/v1/audits", params={"search": "b.nc"}).json()["items"]
    assert found["forecast_name"] == "a.nc and 1 more"


def test_its_reports_can_be_summarised_and_explored(told, tmp_path):
    with Deployment(tmp_path) as service:
        service.http.headers["Authorization"] = f"Bearer {told['keys']['north']}"
        service.start("worker")
        service.start("api")
        failed = f"/v1/audits/{service.get('/v1/audits', verdict='fail')['items'][0]['id']}"
        assert service.get(f"{failed}/summary")["findings"][0]["headline"]
        address = f"{failed}/map?{service.get(f'{failed}/explorer')['findings'][0]['query']}"
        until(lambda: service.http.get(address).status_code != 503, 90)
        assert service.call("GET", address)["panels"][0]["statistics"]
