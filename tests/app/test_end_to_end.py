"""Whole audits through `wxaudit serve`."""

import csv
import io
import json
import os
import shutil
import signal
from datetime import datetime

import jsonschema
import psutil
import pytest
import xarray as xr
from standardwebhooks import Webhook

from tests.support.deployment import PATIENCE, serving, until
from tests.support.forecasts import QUICK, write_forecast
from tests.support.servers import webhook_receiver
from wxaudit.physics.synthetic.faults import height_noise


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("end-to-end")
    (folder / "runs").mkdir()
    with serving(
        folder,
        source_roots=folder / "runs",
        webhook_private_networks="127.0.0.0/8",
        webhook_retry_seconds="0.1,0.1",
        dask_scheduler="synchronous",
    ) as service:
        # Made first, so that its minute passes while the other tests run.
        service.each_minute = schedule(service, cron="* * * * *", deadline_hours=0)
        yield service


def test_a_real_cyclone_with_every_output(service, data):
    dataset = service.upload(data / "real/gfs_cyclone_20101026_1deg.nc")
    options = {"checks": ["geostrophic", "hydrostatic"], "fields": True}
    audit = service.audit(dataset, options=options)
    report, path = service.report(audit), f"/v1/audits/{audit}"

    jsonschema.validate(report, service.get("/v1/schemas/report"))
    centres = [(p["lat"], p["lon"] % 360) for event in report["events"] for p in event["track"]]
    assert pytest.approx((47, 266), abs=1) in centres
    assert {"cyclone", "quiet"} <= {row["regime"] for row in report["results"]}
    assert report["forecast"]["files"] == ["gfs_cyclone_20101026_1deg.nc"]
    view = service.get(path)
    assert (view["verdict"], view["progress"]) == (report["verdict"], 1)

    for offer, coding in {"br, gzip;q=0.5": "gzip", "gzip;q=0": None, "identity": None}.items():
        sent = service.http.get(f"{path}/report", headers={"Accept-Encoding": offer})
        assert (sent.headers.get("content-encoding"), sent.json()) == (coding, report)
        assert (sent.num_bytes_downloaded < len(sent.content) / 3) == bool(coding)

    table = service.http.get(f"{path}/results.csv").text
    assert len(list(csv.DictReader(io.StringIO(table)))) == len(report["results"])
    page = service.http.get(f"{path}/report.html")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "geostrophic" in page.text
    (fields := service.folder / "fields.nc").write_bytes(
        service.http.get(f"{path}/fields.nc").content
    )
    with xr.open_dataset(fields) as opened:
        assert any("geostrophic" in name for name in opened.data_vars)
    description = service.get(f"/v1/datasets/{dataset}", wait=PATIENCE)["description"]
    assert description["grid"] == report["forecast"]["grid"]

    service.call("DELETE", path, 204)
    assert not (service.data_dir / "files/audits" / audit).exists()


def test_a_file_that_is_no_forecast_is_refused_by_its_own_name(service):
    dataset = service.call("POST", "/v1/datasets?name=notes.nc", 201, content=b"hello" * 99)["id"]
    audit = service.finished(service.audit(dataset))
    inspected = service.get(f"/v1/datasets/{dataset}", wait=PATIENCE)
    assert (audit["status"], inspected["status"]) == ("failed", "rejected")
    for error in (audit["error"], inspected["error"]):
        assert error["code"] == "input_refused"
        assert "notes.nc" in error["detail"]
        assert str(service.data_dir) not in error["detail"]


def test_read_options_succeed_where_inspection_failed(service, forecast_file, tmp_path):
    with xr.open_dataset(forecast_file) as opened:
        odd = opened[["geopotential", "temperature"]].rename(geopotential="aa", temperature="bb")
        for variable in odd.data_vars.values():
            del variable.attrs["standard_name"]
        odd.to_netcdf(tmp_path / "odd.nc")
    dataset = service.upload(tmp_path / "odd.nc")
    assert service.get(f"/v1/datasets/{dataset}", wait=PATIENCE)["status"] == "rejected"
    reading = {"forecast": {"names": {"geopotential": "aa", "temperature": "bb"}}}
    report = service.report(service.audit(dataset, options=QUICK | {"input": reading}))
    assert "hydrostatic" in {row["check"] for row in report["results"]}


def test_a_wildcard_cannot_follow_a_link_out_of_the_roots(service, forecast_file):
    (folder := service.folder / "runs/linked").mkdir()
    (folder / "a.nc").symlink_to(forecast_file)
    for uri in (f"{folder}/*.nc", str(folder)):
        audit = service.finished(service.audit(service.post("/v1/datasets", 201, uris=[uri])["id"]))
        assert "may not read" in audit["error"]["detail"]


def test_a_batch_is_its_own_baseline_though_its_last_run_is_listed_first(service, tmp_path):
    days = [
        write_forecast(
            tmp_path / f"day{day}.nc",
            seed=day,
            start=datetime(2024, 1, day),
            fault=height_noise(10) if day == 6 else None,
        )
        for day in (6, 3, 1, 2, 5, 4)
    ]
    with webhook_receiver() as (url, received):
        form = {"model": "bris/v2", "options": json.dumps(QUICK), "webhook_url": url}
        files = [("file", (day.name, day.read_bytes())) for day in days]
        made = service.call("POST", "/v1/batches", 202, data=form, files=files)
        batch = service.get(f"/v1/batches/{made['id']}", wait=PATIENCE)
        assert json.loads(until(lambda: received)[0][1])["data"] == batch
    assert [audit["forecast_name"] for audit in batch["audits"]] == [day.name for day in days]
    assert {a["attempts"] for a in service.get("/v1/audits", batch=made["id"])["items"]} == {1}

    history = service.get("/v1/models/bris/v2/history", check="geostrophic", regime="all")["items"]
    assert [run["start"][:10] for run in history] == [f"2024-01-0{d}" for d in range(6, 0, -1)]
    mean = sum(value["value"] for run in history for value in run["values"]) / 6
    pooled = {(row["check"], row["regime"]): row for row in batch["summary"]["results"]}
    low, high = pooled["geostrophic", "all"]["interval"]
    assert low < mean == pytest.approx(pooled["geostrophic", "all"]["mean"])
    assert high > mean

    noisy = batch["audits"][0]["id"]
    (finding,) = [f for f in service.report(noisy)["findings"] if f["kind"] == "regression"]
    assert "geostrophic" in finding["checks"]
    (model,) = [m for m in service.get("/v1/models")["items"] if m["name"] == "bris/v2"]
    assert (model["runs"], model["latest_audit"], model["latest_verdict"]) == (6, noisy, "fail")


def schedule(service, **terms):
    template = f"{service.folder}/runs/{{time:%Y%m%d}}/*.nc"
    body = {"model": "nightly", "cron": "0 1 1 1 *", "forecast": template, "options": QUICK}
    return f"/v1/schedules/{service.post('/v1/schedules', 201, **body | terms)['id']}"


def test_a_scheduled_audit_waits_for_its_files(service, forecast_file):
    audit = service.post(f"{schedule(service, settle_seconds=1)}/run", 202, time="2024-01-01")["id"]
    waiting = service.get(f"/v1/audits/{audit}", wait=1.5)
    assert (waiting["status"], waiting["stage"]) == ("queued", "waiting for files")
    (folder := service.folder / "runs/20240101").mkdir()
    shutil.copy(forecast_file, folder)
    assert service.report(audit)["forecast"]["levels_hpa"] == [700, 500, 300]


def test_a_missed_run_is_told_by_a_signed_webhook_with_retries(service):
    secret = service.get("/v1/webhooks/secret")["secret"]
    with webhook_receiver(500, 307) as (url, received):
        path = schedule(service, deadline_hours=0.0003, webhook_url=url)
        audit = service.post(f"{path}/run", 202, time="2024-02-02")["id"]
        until(
            lambda: service.get("/v1/webhooks/deliveries", subject=audit, status="delivered")[
                "items"
            ]
        )
    notices = [Webhook(secret).verify(body, headers) for headers, body in received]
    assert len(notices) == 3
    assert len({headers["webhook-id"] for headers, _ in received}) == 1
    assert (notices[0]["type"], notices[0]["data"]) == ("audit.failed", service.finished(audit))
    assert notices[0]["data"]["error"]["code"] == "missed"
    assert "runs/20240202/*.nc" in notices[0]["data"]["error"]["detail"]


def test_the_beat_makes_an_audit_at_each_due_time(service):
    id = service.each_minute.rpartition("/")[2]
    audits = until(
        lambda: service.get("/v1/audits", schedule=id, status="failed")["items"], pause=1
    )
    due = [datetime.fromisoformat(audit["due_at"]).timestamp() for audit in audits]
    assert due[0] % 60 == 0
    assert due == [due[0] - 60 * earlier for earlier in range(len(due))]
    assert {audit["error"]["code"] for audit in audits} == {"missed"}


def test_serve_restarts_a_child_and_stops_cleanly(service):
    """Last in this file, because it ends the service."""
    serve = service.processes[0]
    first = psutil.Process(serve.pid).children()
    assert {os.getpgid(child.pid) for child in first} == {os.getpgid(serve.pid)}
    first[0].kill()
    until(lambda: service.log.count('"event": "started"') == 3)
    family = psutil.Process(serve.pid).children(recursive=True)
    for member in (*family, serve):  # as Ctrl-C does
        member.send_signal(signal.SIGINT)
    assert serve.wait(60) == 0
    assert not any(member.is_running() for member in family)
    assert '"level": "error"' not in service.log
    assert [line for line in service.log.splitlines() if not line.startswith("{")] == []
