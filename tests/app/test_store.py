"""Leases, schedules and retention, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from itertools import islice, pairwise

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from tests.support import servers
from tests.support.rows import LONG_AGO, add, change, every, queued, succeed
from wxaudit.app import timetable, webhook_targets
from wxaudit.app.bodies import ScheduleBody
from wxaudit.app.problems import Refusal
from wxaudit.app.sources import SourceRoots
from wxaudit.app.store import audits, datasets, garbage, schedules, spool
from wxaudit.app.store.folders import work_folder
from wxaudit.app.store.tables import (
    Audit,
    Delivery,
    Run,
    RunRecord,
    Schedule,
    StoredDataset,
    Table,
    new_id,
)
from wxaudit.workers import arrival, leases, retention, timekeeping, webhooks


def test_the_migrations_build_the_tables_of_the_models(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_racing_workers_claim_each_audit_once(store):
    ids = [queued(store).id for _ in range(20)]
    with ThreadPoolExecutor(6) as pool:
        claimed = list(pool.map(lambda _: leases.claim(store, Audit), range(30)))
    assert sorted(audit.id for audit in claimed if audit) == ids


def test_a_worker_that_lost_its_lease_cannot_write(store):
    queued(store)
    stale = leases.Lease(store, leases.claim(store, Audit))
    timekeeping.reconcile(store)
    assert leases.claim(store, Audit) is None
    change(store, Audit, lease_until=LONG_AGO)
    timekeeping.reconcile(store)
    fresh = leases.Lease(store, leases.claim(store, Audit))
    with stale.writing() as (_, audit):
        assert audit is None
    with fresh.writing() as (_, audit):
        assert audit.attempts == 2


def hourly(store, folder, **terms):
    body = ScheduleBody(model="m", cron="0 * * * *", forecast=f"{folder}/*.nc", options={}, **terms)
    return add(store, Schedule(team="t", **body.model_dump()))


def test_racing_schedulers_make_one_audit_for_each_due_time_of_an_outage(store, tmp_path):
    hourly(store, tmp_path)
    first = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=30)
    for _ in range(2):  # the second time, as if the clock had been set back
        change(store, Schedule, next_due_at=first)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(timekeeping.make_due_audits, [store] * 3))
    due = sorted(audit.due_at for audit in every(store, Audit))
    assert due == [first + timedelta(hours=hour) for hour in range(len(due))]
    assert len(due) >= 31
    assert every(store, Schedule)[0].next_due_at == due[-1] + timedelta(hours=1)


@pytest.fixture
def awaiting(store, tmp_path):
    """Makes a scheduled audit, and gives a function that looks for its files once more."""
    (tmp_path / "run").mkdir()

    def look():
        with store.database.write() as session:
            waiting = update(Audit).where(Audit.next_look_at.is_not(None))
            session.execute(waiting.values(next_look_at=LONG_AGO))
        arrival.await_files(store)
        return every(store, Audit)[0]

    def make(**terms):
        schedule = hourly(store, tmp_path / "run", **terms)
        with store.database.write() as session:
            schedules.add_audit(session, schedule, LONG_AGO, waits_from=datetime.now(UTC))
        return look

    return make


def test_a_run_waits_for_all_its_files_and_again_if_they_change(store, awaiting, tmp_path):
    look = awaiting(min_files=2, settle_seconds=0)
    (tmp_path / "run/1.nc").write_bytes(b"a")
    assert look().stage == "waiting for files"
    assert look().lacking.startswith("only 1 of 2 files matched")
    assert leases.claim(store, Audit) is None
    (tmp_path / "run/2.nc").write_bytes(b"a")
    assert look().stage == "queued"
    audit = leases.claim(store, Audit)
    assert not arrival.has_changed(store, audit)
    (tmp_path / "run/3.nc").write_bytes(b"a")
    assert arrival.has_changed(store, audit)


def test_an_audit_that_an_earlier_release_left_waiting_goes_on(store, awaiting, tmp_path):
    look = awaiting(settle_seconds=0)
    uris = {"forecast": [f"{tmp_path}/run/*.nc"]}
    stored = {"uris": uris, "settle_seconds": 0, "min_files": 1, "archives": [], "fingerprint": ""}
    change(store, Audit, arrival=stored | {"unchanged_since": LONG_AGO.isoformat()})
    (tmp_path / "run/1.nc").write_bytes(b"a")
    assert look().arrival["starts"]
    assert look().stage == "queued"


def test_files_that_were_finished_during_an_outage_are_not_missed(store, awaiting, tmp_path):
    look = awaiting(settle_seconds=3600)
    (tmp_path / "run/1.nc").write_bytes(b"a")
    look()
    (tmp_path / "run/1.nc").write_bytes(b"ab")
    change(store, Audit, deadline=datetime.now(UTC))
    assert look().status == look().status == "queued"


def test_a_file_still_growing_at_the_deadline_is_missed(store, awaiting, tmp_path):
    look = awaiting(settle_seconds=3600, deadline_hours=0)
    (tmp_path / "run/1.nc").write_bytes(b"a")
    assert look().stage == look().stage == "waiting for files"
    (tmp_path / "run/1.nc").write_bytes(b"ab")
    error = look().error
    assert error["code"] == "missed"
    assert "still changing" in error["detail"]


def test_retention_spares_a_dataset_in_use_and_a_models_history(store, tmp_path):
    (source := tmp_path / "source").write_bytes(b"a")
    used, unused, fresh = (datasets.of_files("t", [{"name": "f", "size": 1}]) for _ in range(3))
    used.used_at = unused.used_at = LONG_AGO
    for dataset in (used, unused, fresh):
        store.storage.put(source, add(store, dataset).key(0))
    waiting = queued(store, truth=used.id)
    old = queued(store, model="m", forecast=unused.id)
    succeed(store, old, LONG_AGO)
    succeed(store, queued(store), LONG_AGO)
    with store.database.write() as session:
        session.execute(update(Audit).filter_by(status="succeeded").values(finished_at=LONG_AGO))
    store.storage.put(source, f"{old.output_prefix}/report.json")

    retention.clean(store)
    kept = [row.id for table in (StoredDataset, Audit, RunRecord) for row in every(store, table)]
    assert kept == [used.id, fresh.id, waiting.id, old.id]
    assert [run.audit for run in every(store, Run)] == [old.id]
    folders = {path.name for path in (tmp_path / "data/files").glob("*/*")}
    assert folders == {used.id, fresh.id}


def test_files_whose_row_was_never_committed_are_removed(store, tmp_path):
    (source := tmp_path / "source").write_bytes(b"a")
    with garbage.provisional(store, ["datasets/kept", "datasets/lost"]):
        store.storage.put(source, "datasets/kept/f")
        store.storage.put(source, "datasets/lost/f")
        retention.clean(store)
        with store.database.write() as session:
            garbage.keep(session, "datasets/kept")
    assert [path.parent.name for path in (tmp_path / "data/files").glob("*/*/f")] == ["kept"]


def test_only_abandoned_uploads_are_swept(store, monkeypatch):
    folder = store.settings.spool_dir
    (abandoned := work_folder(folder, new_id())).mkdir()
    (theirs := folder / new_id()).mkdir()
    spool.sweep(store)
    assert abandoned.exists()
    monkeypatch.setattr(spool, "QUIET_SECONDS", -1)
    spool.sweep(store)
    assert list(folder.iterdir()) == [theirs]


def test_a_name_for_a_private_address_is_refused_on_delivery(store):
    with servers.webhook_receiver() as (url, received):
        queued(store, webhook_url=url.replace("127.0.0.1", "localhost"))
        with store.database.write() as session:
            audits.finish(session, session.scalar(select(Audit)), "cancelled")
        webhooks.deliver_due(store)
    (delivery,) = every(store, Delivery)
    assert (delivery.status, received) == ("failed", [])
    assert "private address" in delivery.last_error


@pytest.mark.parametrize("uri", ["s3://b", "s3://b/*/datasets", "s3://b/wx/datasets/a.nc"])
def test_a_source_root_does_not_open_the_services_own_bucket_prefix(uri):
    roots = SourceRoots(["s3://b"], private=["s3://b/wx"])
    roots.require(["s3://b/runs/*.nc", "s3://b/wx2/a.nc"])
    with pytest.raises(Refusal):
        roots.require([uri])


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "2130706433", "127.1", "[::1]", "[::ffff:127.0.0.1]", "a.localhost"]
)
def test_loopback_in_any_spelling_needs_the_operators_leave(host):
    with pytest.raises(Refusal, match="private address"):
        webhook_targets.check_url(f"http://{host}/", [])
    webhook_targets.check_url(f"http://{host}/", [ip_network("127.0.0.0/8"), ip_network("::1")])


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("2025-03-29T12:00Z", ["03-30 01:00", "03-31 00:30"]),
        ("2025-10-25T12:00Z", ["10-26 00:30", "10-27 01:30"]),
        ("2025-10-26T01:10Z", ["10-27 01:30", "10-28 01:30"]),
    ],
)
def test_a_night_with_a_clock_change_is_due_once(after, expected):
    due = timetable.due_times("30 2 * * *", "Europe/Berlin", datetime.fromisoformat(after))
    assert [f"{time:%m-%d %H:%M}" for time in islice(due, 2)] == expected


@given(
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0 * * * *", "15 1,2,3 * * *"]),
    st.sampled_from(["Europe/Oslo", "Australia/Lord_Howe", "America/New_York"]),
    st.sampled_from(["2025-03-29", "2025-10-25", "2025-04-05", "2025-10-04", "2025-11-01"]),
    st.integers(0, 2880),
)
def test_a_restart_at_any_due_time_continues_the_same_series(cron, zone, day, minutes):
    after = datetime.fromisoformat(f"{day}T00:00Z") + timedelta(minutes=minutes)
    for earlier, later in pairwise(islice(timetable.due_times(cron, zone, after), 12)):
        assert next(timetable.due_times(cron, zone, earlier)) == later > earlier


def test_a_job_at_one_names_yesterdays_evening_run():
    run = timetable.run_time(datetime(2025, 1, 1, 1, tzinfo=UTC), -4, 6)
    assert timetable.fill("/runs/{time:%Y%m%d}/{time:%H}z*.nc", run) == "/runs/20241231/18z*.nc"
