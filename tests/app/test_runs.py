"""A model's record and a batch's summary, on SQLite and on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import permutations

import pytest
from fastapi.testclient import TestClient

from tests.support.rows import LONG_AGO, add, change, day, every, queued, succeed
from wxaudit.app.api import create_app
from wxaudit.app.bodies import ScheduleBody
from wxaudit.app.problems import problem
from wxaudit.app.store import audits, headlines, runs, teams
from wxaudit.app.store.tables import Audit, Batch, Run, RunRecord, Schedule, StoredDataset
from wxaudit.physics.report.history.summary import Value
from wxaudit.workers import retention


@pytest.fixture
def api(store):
    with store.database.write() as session:
        _, key = teams.create_key(session, "t", "")
    return TestClient(create_app(store), headers={"Authorization": f"Bearer {key}"})


def look(store, start, *arguments, batch=None, time=None, **more):
    audit = queued(store, model="m", batch=batch, time=time)
    return succeed(store, audit, start, *arguments, **more)


def fail(store, code="missed", **columns):
    audit = queued(store, model="m", **columns)
    with store.database.write() as session:
        audits.finish(session, session.get_one(Audit, audit.id), "failed", problem(code, ""))
    return audit.id


def baseline(store, before):
    with store.database.read() as session:
        return runs.earlier(session, Audit(team="t", model="m"), "s", before, 3)


def state(store):
    return [(run.start, run.status, run.verdict) for run in every(store, Run)]


def test_one_file_audited_five_times_at_once_is_one_run(store):
    with ThreadPoolExecutor(5) as pool:
        ids = list(pool.map(lambda _: look(store, day(1)), range(5)))
    (run,) = every(store, Run)
    assert (run.audits, run.audit) == (sorted(ids), max(ids))
    assert [earlier.start for earlier in baseline(store, day(2))] == [day(1)]
    assert baseline(store, day(1)) == []


def test_the_baseline_is_the_latest_earlier_runs_of_the_setup_whenever_they_came(store):
    for number in (4, 9, 1, 3, 2):
        look(store, day(number))
    look(store, day(5), setup="another")
    fail(store, time=day(6))
    look(store, day(4), checks="a", value=2.0)
    found = baseline(store, day(7))
    assert [run.start for run in found] == [day(4), day(3), day(2)]
    assert {value.check: value.value for value in found[0].values} == {"a": 2.0, "b": 1.0}


@pytest.mark.parametrize("less", [{"checks": "a", "scope": ["reference"]}, {"scope": []}])
def test_only_a_look_that_sees_as_much_clears_a_failure(store, api, less):
    failed = look(store, day(1), "fail", scope=["reference"])
    look(store, day(1), **less)
    (model,) = api.get("/v1/models").json()["items"]
    assert (model["runs"], model["latest_verdict"], model["latest_audit"]) == (1, "fail", failed)
    mended = look(store, day(1), checks="abc", scope=["reference"])
    assert state(store) == [(day(1), "audited", "pass")]
    api.delete(f"/v1/audits/{mended}")
    assert state(store) == [(day(1), "audited", "fail")]


def test_members_of_a_batch_with_one_start_count_alike_in_any_order(store):
    for number, verdicts in enumerate(permutations(["pass", "fail"])):
        batch = add(store, Batch(team="t")).id
        for verdict in verdicts:
            look(store, day(number), verdict, batch=batch, value=len(verdict) + (verdict == "fail"))
    assert {run.verdict for run in every(store, Run)} == {"fail"}
    one, other = baseline(store, day(2))
    assert one.values == other.values


@pytest.mark.parametrize(("code", "status"), [("missed", "missed"), ("input_refused", "failed")])
def test_a_night_that_was_not_audited_is_in_the_record_until_it_is_made_up(
    store, api, code, status
):
    def latest():
        (model,) = api.get("/v1/models").json()["items"]
        return model["runs"], model["latest_status"], model["latest_verdict"]

    miss = fail(store, code, time=day(2))
    assert latest() == (1, status, "inconclusive")
    look(store, day(1))
    assert latest() == (2, status, "inconclusive")
    assert f'recent_failures{{code="{code}"}} 1.0' in api.get("/metrics").text

    late = look(store, day(2))
    assert latest() == (2, "audited", "pass")
    assert api.get(f"/v1/audits/{miss}").json()["made_up_by"] == late
    assert f'recent_failures{{code="{code}"}} 0.0' in api.get("/metrics").text
    api.delete(f"/v1/audits/{late}")
    assert api.get(f"/v1/audits/{miss}").json()["made_up_by"] is None
    api.delete(f"/v1/audits/{miss}")
    assert latest() == (1, "audited", "pass")


@pytest.mark.parametrize(
    ("template", "time", "is_made_up"),
    [
        ("/{time:%Y%m%d}.nc", None, True),
        ("/{time:%Y%m%d}.nc", day(1), True),
        ("/{time:%Y%m%d%H}.nc", None, False),
        ("/latest.nc", None, False),
        ("/latest.nc", day(1) + timedelta(hours=1), True),
    ],
)
def test_a_miss_at_one_may_be_the_run_of_midnight(store, template, time, is_made_up):
    body = ScheduleBody(model="m", cron="0 1 * * *", forecast=template, options={})
    schedule = add(store, Schedule(team="t", **body.model_dump()))
    fail(store, time=day(1) + timedelta(hours=1), schedule=schedule.id)
    look(store, day(1), time=time)
    assert len(every(store, Run)) == (1 if is_made_up else 2)


def test_a_history_is_filtered_paged_and_outlives_its_audits(store, api):
    ids = [look(store, day(number), value=number) for number in range(3)]
    fail(store, time=day(3))
    change(store, Audit, finished_at=LONG_AGO)
    retention.clean(store)

    def history(**asked):
        return api.get("/v1/models/m/history", params=asked).json()

    page = history(limit=2, check="b", regime="all")
    assert [run["status"] for run in page["items"]] == ["missed", "audited"]
    assert [[v["value"] for v in run["values"]] for run in page["items"]] == [[], [2]]
    assert [run["audit"] for run in history(cursor=page["next_cursor"])["items"]] == ids[1::-1]
    (missed,) = history(status="missed")["items"]
    assert (missed["start"], missed["is_expired"]) == ("2020-01-04T00:00:00Z", True)


@pytest.mark.parametrize("name", ["a", 'a","regime":"all', "a.", "å\n", ".*"])
def test_names_in_a_filter_are_only_text(name):
    lines = headlines.write(Value(check="c", regime=r, value=1, units="") for r in (name, "ab"))
    assert [v["regime"] for v in json.loads(headlines.picker(None, name)(lines))] == [name]
    assert headlines.picker(name, None)(lines) == "[]"


def test_a_batch_counts_every_member_and_is_pooled_once(store, api):
    batch = add(store, Batch(team="t")).id
    waiting = queued(store, batch=batch)
    first, _ = (look(store, day(n), value=n, batch=batch) for n in (1, 3))
    fail(store, "input_refused", batch=batch)

    def summary():
        found = api.get(f"/v1/batches/{batch}").json()["summary"]
        return found["total"], found["runs"], found["not_run"], found["results"][0]["mean"]

    assert summary() == (4, 2, {"input_refused": 1, "queued": 1}, 2)
    api.post(f"/v1/audits/{waiting.id}/cancel")
    api.delete(f"/v1/audits/{first}")
    assert summary() == (3, 1, {"input_refused": 1, "cancelled": 1}, 3)
    change(store, RunRecord, headlines="not to be read again")
    assert summary() == (3, 1, {"input_refused": 1, "cancelled": 1}, 3)


def test_audits_are_searched_by_part_of_a_name_and_by_date(store, api):
    north = queued(store, model="Ålesund", created_at=day(1)).id
    share = queued(store, forecast_name="50%_BRIS.nc", created_at=day(3)).id
    queued(store, team="u", model="bris")

    def found(**asked):
        return [audit["id"] for audit in api.get("/v1/audits", params=asked).json()["items"]]

    assert found(search="LESUND") == found(until="2020-01-03") == [north]
    assert found(search="bris") == found(search="%") == found(since="2020-01-03") == [share]
    assert api.get("/v1/team").json() == {"name": "t"}


@pytest.fixture
def dataset(store):
    return add(store, StoredDataset(team="t", name="d", status="ready")).id


def test_a_running_comparison_keeps_its_audits_and_cancels_only_its_own(store, api, dataset):
    done, other = look(store, LONG_AGO), queued(store).id
    models = [{"name": "a", "audits": [done, other]}, {"name": "b", "forecasts": [dataset]}]
    path = api.post("/v1/comparisons", json={"models": models}).headers["location"]
    assert "comparison that is still running" in api.delete(f"/v1/audits/{done}").json()["detail"]
    change(store, Audit, finished_at=None)
    with store.database.write() as session:
        session.get_one(Audit, done).finished_at = LONG_AGO
    retention.clean(store)
    view = api.post(f"{path}/cancel").json()
    assert (view["status"], view["models"][1]["forecast_names"]) == ("running", ["d"])
    assert [audit.status for audit in every(store, Audit)] == ["succeeded", "queued", "cancelled"]
    api.post(f"/v1/audits/{other}/cancel")
    assert api.delete(f"/v1/audits/{done}").status_code == 204
    report = api.get(f"{path}/report").json()
    assert (report["recommended"], len(report["refused"])) == (None, 2)
    assert "No model could be audited" in api.get(f"{path}/report.html").text


def test_a_calibration_is_cancelled_and_its_profile_stays_listed(api, dataset):
    path = api.post("/v1/profiles", json={"dataset": dataset}).headers["location"]
    view = api.post(f"{path}/cancel").json()
    assert (view["status"], view["is_usable"]) == ("cancelled", False)
    assert api.get("/v1/profiles").json()["items"] == [view]


def test_a_refusal_shows_no_pattern(api):
    waiver = {"policy": {"waivers": [{"check": "noise", "reason": " "}]}}
    for answer, said in (
        (api.get("/v1/audits", params={"cursor": "x"}), "next_cursor"),
        (api.post("/v1/audits/check", json={"model": "a\nb"}), "on one line"),
        (api.post("/v1/audits/check", json={"options": waiver}), "say why"),
    ):
        assert said in answer.json()["detail"]
        assert "pattern" not in answer.json()["detail"]
