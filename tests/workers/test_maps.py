"""Maps through real processes: who draws them, and what happens when files or processes go."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psutil
import pytest

from tests.support import rows
from tests.support.deployment import Deployment, subprocesses, until
from tests.support.forecasts import QUICK
from wxaudit.app.problems import Refusal
from wxaudit.app.store import heartbeats, map_requests
from wxaudit.app.store.tables import Audit, Heartbeat, MapRequest, StoredDataset


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    (folder / "runs").mkdir()
    with Deployment(folder, source_roots=folder / "runs", map_slots=1) as service:
        service.api, service.worker = service.start("api"), service.start("worker")
        yield service


def audited(service, forecast, **more):
    audit = service.audit(forecast, options=QUICK, **more)
    service.report(audit)
    return audit


def drawn(service, audit, expect=200, **view):
    """The answer, once the worker has got to it."""

    def ask():
        response = service.http.get(f"/v1/audits/{audit}/map", params=view)
        return response.status_code != 503 and [response]

    (response,) = until(ask)
    assert response.status_code == expect, response.text
    return response.json()


def test_one_warm_process_of_the_worker_draws_every_map(service, forecast_file):
    audit = audited(service, service.upload(forecast_file))
    assert drawn(service, audit, variable="u")["title"] == "Eastward wind, 500 hPa"
    (process,) = subprocesses(service.worker, "map")
    levels = [700, 500, 300, 300, 300, 700]
    with ThreadPoolExecutor(len(levels)) as callers:
        maps = callers.map(lambda at: drawn(service, audit, variable="v", level_hpa=at), levels)
    assert [each["view"]["level_hpa"] for each in maps] == levels
    assert "no regime 'gale'" in drawn(service, audit, 422, regime="gale")["detail"]
    assert subprocesses(service.worker, "map") == [process]
    loaded = " ".join(part.path for part in psutil.Process(service.api.pid).memory_maps())
    assert not any(library in loaded for library in ("matplotlib", "h5py", "llvmlite"))

    process.kill()
    assert drawn(service, audit, variable="temperature")["units"] == "K"


def test_a_deleted_reference_is_noted_and_a_deleted_forecast_is_gone(service, forecast_file):
    forecast, reference = service.upload(forecast_file), service.upload(forecast_file)
    audit = audited(service, forecast, reference=reference)
    assert len(drawn(service, audit)["panels"]) == 3
    service.call("DELETE", f"/v1/datasets/{reference}", 204)
    alone = drawn(service, audit)
    assert (len(alone["panels"]), "reference's dataset" in alone["notes"][0]) == (1, True)
    service.call("DELETE", f"/v1/datasets/{forecast}", 204)
    assert "has been deleted" in drawn(service, audit, 410)["detail"]
    assert service.get(f"/v1/audits/{audit}/summary")["verdict"] == "pass"


def test_a_file_read_in_place_may_be_rewritten_damaged_or_removed(service, forecast_file):
    path = shutil.copy(forecast_file, service.folder / "runs/run.nc")
    audit = audited(service, service.post("/v1/datasets", 201, uris=[str(path)])["id"])
    assert drawn(service, audit)["notes"] == []
    shutil.copy(forecast_file, path)
    assert "changed since the audit" in drawn(service, audit)["notes"][0]
    path.write_bytes(b"junk")
    assert "run.nc" in drawn(service, audit, 422)["detail"]
    path.unlink()
    assert "no longer there" in drawn(service, audit, 410)["detail"]


def test_a_worker_closes_idle_files_and_holds_a_map_to_its_time(service, forecast_file):
    """Last of those that share the service, because it replaces the worker."""
    audit = audited(service, service.upload(forecast_file))
    for settings, status, said in (
        ({"map_idle_seconds": 0.5}, 200, "Geopotential"),
        ({"map_timeout_seconds": 1e-9}, 507, "WXAUDIT_MAP_TIMEOUT_SECONDS"),
    ):
        service.worker.terminate()
        service.worker.wait()
        assert "No worker" in service.call("GET", f"/v1/audits/{audit}/map", 503)["detail"]
        service.worker = service.start("worker", **settings)
        assert said in str(drawn(service, audit, status, regime="jet"))
        until(lambda: not list(service.data_dir.glob("scratch/wxaudit-maps-*")))
        assert subprocesses(service.worker, "map") == []


@pytest.fixture
def waiting(store):
    """An audit's id, with two living workers."""
    dataset = rows.add(store, StoredDataset(team="t", name="f", status="ready"))
    terms = {"forecast": dataset.id, "forecast_name": "f", "options": {}}
    with store.database.write() as session:
        for worker in ("first", "second"):
            heartbeats.beat(session, worker, "worker")
    return rows.add(store, Audit(team="t", status="succeeded", **terms)).id


def test_a_request_goes_to_the_slot_that_has_it_open_until_that_one_dies(store, waiting):
    one, two = (map_requests.add(store, "t", waiting, view) for view in ("one", "two"))
    assert map_requests.add(store, "t", waiting, "one") == one
    assert map_requests.claim(store, "second", None, 60) is None
    assert map_requests.claim(store, "first", waiting, 60).id == one
    assert map_requests.claim(store, "second", None, 0) is None
    with store.database.write() as session:
        session.get_one(Heartbeat, "first").seen_at = rows.LONG_AGO
    assert map_requests.claim(store, "second", None, 0).id == one
    map_requests.answer(store, one, "{}")
    assert (map_requests.collect(store, one).drawn, map_requests.collect(store, one)) == (
        "{}",
        None,
    )
    assert [request.id for request in rows.every(store, MapRequest)] == [two]


def test_requests_are_limited_and_expire(store, waiting):
    for number in range(map_requests.MOST_WAITING):
        map_requests.add(store, "t", waiting, str(number))
    with pytest.raises(Refusal, match="maps at once"):
        map_requests.add(store, "t", waiting, "one more")
    first, *others = rows.every(store, MapRequest)
    with store.database.write() as session:
        session.get_one(MapRequest, first.id).created_at -= timedelta(hours=1)
        session.flush()
        map_requests.expire(session, 600)
    assert len(rows.every(store, MapRequest)) == len(others)
