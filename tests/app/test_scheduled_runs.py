"""A schedule audits the right run, the whole of it, and once, through `wxaudit serve`."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import grib_files, samples
from tests.support.deployment import serving, until
from tests.support.forecasts import QUICK, small_forecast
from tests.support.nights import Nightly, night, write_run
from wxaudit.app.store import schedules
from wxaudit.app.store.tables import Schedule
from wxaudit.physics.synthetic.dataset import to_dataset

HOURLY = "{time:%Y%m%d%H}/*.nc"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scheduled")
    settings = {"tick_seconds": 0.3, "dask_scheduler": "synchronous"}
    with serving(folder, source_roots=folder / "runs", **settings) as service:
        yield service
        assert '"level": "error"' not in service.log


def test_a_folder_with_another_nights_forecast_has_not_come(service):
    model = Nightly(service, "stale", watch_hours=0)
    model.write(2, start=night(1))
    missed = model.audited(2)
    assert (missed["error"]["code"], missed["miss"]) == ("missed", "wrong_run")
    assert "run of 2024-01-02 00:00 UTC, not that of 2024-01-03" in missed["error"]["detail"]
    assert model.states() == ["wrong_run"]
    assert not service.get("/v1/datasets")["items"]
    model.change(expect={"start_offset_hours": -24})
    assert model.audited(2)["verdict"] == "pass"
    assert model.states() == ["pass"]


def test_a_fixed_folder_passes_once_for_each_run_that_it_holds(service):
    model = Nightly(service, "fixed", "latest/*.nc")
    write_run(model.root / "latest", night(1), leads=[0])
    first = model.audited(1)
    write_run(model.root / "latest", night(2), leads=[0])
    until(
        lambda: "waiting for files again" in service.log.partition(f'"follows": "{first["id"]}')[2]
    )
    until(lambda: len(model.audits()) == 1)
    assert [model.audited(number)["miss"] for number in (2, 21)] == [None, "wrong_run"]
    assert model.run(1)["reason"] == "files_gone"
    # An earlier cycle is within the day, but older than this schedule's runs have been.
    model.change(watch_hours=0)
    write_run(model.root / "latest", night(3) - timedelta(hours=6), leads=[0])
    model.audited(3)
    assert model.states() == ["pass", "pass", "wrong_run", "wrong_run"]


def test_a_fixed_folder_loses_no_night_when_its_schedule_is_moved_earlier(service, open_service):
    model = Nightly(service, "moved", "latest/*.nc", paused=True, watch_hours=0)
    database = open_service(data_dir=service.data_dir).database

    def falls_due(number, hour):
        model.change(cron=f"0 {hour} * * *")
        due = night(number).replace(hour=hour, tzinfo=UTC)
        with database.write() as session:
            audit = schedules.make_due(session, session.get_one(Schedule, model.id), due)
        return audit and service.finished(audit.id)["verdict"]

    for number, hour in ((1, 6), (2, 4)):
        write_run(model.root / "latest", night(number), leads=[0])
        assert falls_due(number, hour) == "pass"
    assert falls_due(2, 6) is None


def test_files_with_no_dates_must_have_changed(service):
    def undated(dataset):
        return dataset.squeeze().drop_vars(
            [n for n, c in dataset.coords.items() if c.dtype.kind in "Mm"]
        )

    model = Nightly(service, "undated", "latest/*.nc")
    write_run(model.root / "latest", night(1), leads=[0], change=undated)
    assert model.audited(1)["verdict"] == "pass"
    assert "not changed since the run of 2024-01-02" in model.audited(2)["error"]["detail"]


def test_the_mornings_run_does_not_make_up_the_evenings_in_the_same_folder(service):
    model = Nightly(service, "twice", cron="0 0,12 * * *", paused=True)
    model.write(1, leads=[0])
    assert [model.audited(number)["made_up_by"] for number in (1, 1.5)] == [None, None]
    assert model.states() == ["pass", "wrong_run"]


def test_the_next_delivery_does_not_make_up_a_missed_one(service):
    model = Nightly(service, "delivered", expect={"start_offset_hours": -24})
    model.audited(2)
    model.write(3, start=night(2), leads=[0])
    model.audited(3)
    assert model.states() == ["absent", "pass"]
    assert [run["start"][:10] for run in model.history()] == ["2024-01-02", "2024-01-03"]


def without_start(dataset):
    return dataset.drop_vars("forecast_reference_time")


def test_runs_with_no_start_and_no_step_0_are_told_apart(service):
    model = Nightly(service, "late", HOURLY, cycle_hours=6, watch_hours=0)
    model.by_hour(0, [6, 12], change=without_start)
    model.by_hour(12, [6, 12], change=without_start, start=night(1.25))
    *_, stale = [model.audited(number) for number in (1, 1.25, 1.5)]
    assert model.states() == ["pass", "absent", "wrong_run"]
    assert "this run should begin at 2024-01-02 18:00 UTC" in stale["error"]["detail"]


def test_the_next_analyses_in_a_fixed_folder_do_not_make_up_missed_ones(service):
    model = Nightly(service, "analyses", "latest/*.nc", cycle_hours=6, watch_hours=0)
    for asked, held in ((1, 1), (1.25, 1.5)):
        write_run(model.root / "latest", night(held), [0, 6], without_start)
        model.audited(asked)
    assert model.states() == ["pass", "wrong_run"]


def test_one_schedules_pass_does_not_hide_anothers_miss(service):
    control = Nightly(service, "two")
    ensemble = Nightly(service, "two", "ensemble/{time:%Y%m%d}/*.nc")
    ensemble.audited(1)
    control.write(1)
    control.audited(1)
    assert (control.states(), control.history()[0]["schedule"]) == (["absent"], ensemble.id)
    write_run(ensemble.root / "ensemble/20240102", night(1), leads=[0])  # shorter, on purpose
    until(lambda: control.states() == ["pass"], 60)


def test_shorter_runs_at_06_and_18_are_taken_as_whole_once(service):
    model = Nightly(service, "lengths", HOURLY, watch_hours=0)
    for hour in (0, 6, 12, 18, 24, 30):
        model.by_hour(hour, [0] if hour else [0, 6])
    model.audited(1)
    assert "as none of 06:00 UTC has been audited" in model.audited(2.25)["error"]["detail"]
    model.audited(2.25, is_whole=True)
    for number in (1.25, 1.5, 1.75):
        model.audited(number)
    assert model.states() == ["pass", "pass", "partial", "pass", "pass"]
    model.change(model="lengths, renamed")
    assert model.audited(2)["miss"] == "partial"


def test_a_run_is_awaited_step_by_step_and_audited_again_when_more_comes(service):
    model = Nightly(service, "steps", deadline_hours=1)
    model.write(1)
    model.audited(1)
    model.write(2, leads=[0])
    audit = model.run(2)["id"]
    model.lacking(audit, "the run lacks the leads 6, 12 h")
    model.write(2, leads=[6])
    (model.folder(2) / "012.nc").write_bytes((model.folder(1) / "012.nc").read_bytes()[:9000])
    model.lacking(audit, "012.nc")
    model.write(2, leads=[12])
    assert len(service.report(audit)["forecast"]["times"]) == 3

    model.write(2, leads=[18])
    again = until(lambda: [each for each in model.audits() if each["follows"] == audit])[0]
    assert len(service.report(again["id"])["forecast"]["times"]) == 4
    assert model.history()[-1]["audit"] == again["id"]

    model.change(deadline_hours=0)
    model.write(2, leads=[18], change=lambda dataset: dataset.drop_vars("temperature"))
    until(lambda: model.states() == ["pass", "partial"])
    assert "fields of temperature at the lead 18 h" in model.history()[-1]["reason"]


def test_a_grib_file_cut_after_a_step_is_not_a_short_run(service):
    sample = samples.box()
    model = Nightly(service, "grib", "{time:%Y%m%d}.grib", watch_hours=0)
    model.root.mkdir(parents=True)

    def audited(number, leads, **body):
        day = f"{night(number):%Y%m%d}"
        messages = grib_files.upper_air(
            sample, ("geopotential", "temperature"), leads, dataDate=int(day)
        )
        grib_files.write(model.root / f"{day}.grib", messages)
        return model.audited(number, **body)

    cut = samples.LEADS[:-1]
    assert audited(1, samples.LEADS)["status"] == "succeeded"
    assert f"lacks the lead {samples.LEADS[-1]} h" in audited(2, cut)["error"]["detail"]
    by_hand = service.upload(model.root / "20240103.grib")
    service.report(service.audit(by_hand, model="grib", options={"checks": ["bounds"]}))
    assert model.states()[-1] == "partial"

    assert audited(2, cut, is_whole=True)["status"] == "succeeded"
    assert audited(3, cut)["status"] == "succeeded"
    model.change(expect={"members": 3, "levels_hpa": [10]})
    assert "the level 10 hPa; 2 of 3 members" in audited(4, cut)["error"]["detail"]


def test_a_zarr_store_that_is_made_in_full_is_awaited_until_it_is_filled(service):
    model = Nightly(service, "zarr", "{time:%Y%m%d}.zarr", expect={"lead_hours": [0, 6]})
    whole = to_dataset(small_forecast(start=night(1), leads=(0, 6))).chunk(time=1)
    whole.to_zarr(store := model.root / "20240102.zarr", compute=False, zarr_format=2)

    def fill(step):
        region = {"time": slice(step, step + 1)}
        whole.drop_vars(whole.coords).isel(region).to_zarr(store, region=region)

    fill(0)
    assert "lacks the lead 6 h" in model.audited(1)["error"]["detail"]
    fill(1)
    until(lambda: model.states() == ["pass"], 60)


def test_a_run_is_audited_once_until_its_files_or_its_schedule_change(service, open_service):
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    days = [today - timedelta(days=back) for back in (1, 0)]
    terms = {"cron": "0 0 * * *", "paused": True, "watch_hours": 0}
    model = Nightly(service, "once", HOURLY, **terms)
    for day in days:
        write_run(model.root / f"{day:%Y%m%d%H}", day, leads=[0])

    def backfill(**more):
        span = {"start": days[0].isoformat(), "end": today.isoformat()}
        answer = service.post(f"{model.path}/backfill", 202, **span | more)
        assert {service.finished(audit["id"])["verdict"] for audit in answer["audits"]} == {"pass"}
        return answer

    now = service.post(f"{model.path}/run", 202)
    assert now["message"] == f"Queued the run of {today:%F} 00:00 UTC: not audited before."
    service.report(now["id"])
    again = service.post(f"{model.path}/run", 202)
    assert (again["id"], again["is_new"], again["reason"]) == (now["id"], False, "unchanged")
    assert backfill()["message"] == (
        "Queued 1 run: 1 not audited before. "
        "Skipped 1 run: 1 already audited, with the same files and settings."
    )
    write_run(model.root / f"{today:%Y%m%d%H}", today, leads=[0], seed=1)
    assert backfill()["reasons"] == {"unchanged": 1, "files_changed": 1}
    model.change(model="renamed")
    assert backfill()["reasons"] == {"schedule_changed": 2}
    assert len(service.get("/v1/models/renamed/history")["items"]) == 2
    assert service.post(f"{model.path}/run", 202, force=True)["reason"] == "forced"

    ahead = service.post(f"{model.path}/run", 202, time=f"{today + timedelta(days=1):%F}")
    model.change(deadline_hours=1)
    ahead = service.post(f"{model.path}/run", 202, time=ahead["time"])
    with open_service(data_dir=service.data_dir).database.write() as session:
        due = datetime.fromisoformat(ahead["time"])
        assert schedules.make_due(session, session.get_one(Schedule, model.id), due) is None
    deadline = service.get(f"/v1/audits/{ahead['id']}")["deadline"]
    assert datetime.fromisoformat(deadline) == due + timedelta(hours=1)


def test_two_times_that_name_one_folder_are_one_run(service):
    model = Nightly(service, "daily", cron="0 1 * * *", paused=True, deadline_hours=1)
    first = model.run(1)
    span = {"start": "2024-01-02T00:00Z", "end": "2024-01-02T12:00Z"}
    answer = service.post(f"{model.path}/backfill", 202, **span)
    assert (answer["audits"][0]["id"], answer["reasons"]) == (first["id"], {"under_way": 1})


def test_a_corrected_path_reaches_the_waiting_audit_and_the_missed_one(service):
    model = Nightly(service, "typo", "{time:%Y%m%d}/*.cn")
    for number in (1, 2):
        model.write(number, leads=[0])
    assert model.audited(1)["miss"] == "absent"
    stale = model.change(deadline_hours=1)["revision"]
    waiting = model.run(2)["id"]
    model.lacking(waiting, "*.cn")
    model.change(forecast=f"{model.root}/{{time:%Y%m%d}}/*.nc")
    assert service.finished(waiting)["verdict"] == "pass"
    until(lambda: model.states() == ["pass", "pass"])
    service.call("PATCH", model.path, 409, params={"revision": stale}, json={"options": QUICK})
