import base64
import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from tests.support import rows
from tests.support.dashboard import go, on_a_phone, press, reach
from tests.support.deployment import until
from tests.support.forecasts import QUICK, small_forecast
from tests.support.models import archive, model
from wxaudit.app.service import Service
from wxaudit.app.settings import ServiceSettings
from wxaudit.app.store.tables import Audit
from wxaudit.physics.synthetic.dataset import to_dataset

MODEL = '<img src=x onerror="document.title=1"> Ørland/b? #1'
DROP = """([name, content]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    return transfer;
}"""


def drop(page, name, content):
    transfer = page.evaluate_handle(DROP, [name, base64.b64encode(content).decode()])
    page.locator(".drop").first.dispatch_event("drop", {"dataTransfer": transfer})


def test_from_dropped_files_to_a_batch_its_reports_and_a_comparison(page, warm_file, tmp_path):
    sound, fields = tmp_path / "sound.nc", to_dataset(small_forecast())
    dates = {name: axis for name, axis in fields.coords.items() if axis.dtype.kind == "M"}
    a_day_earlier = {name: axis.variable - np.timedelta64(1, "D") for name, axis in dates.items()}
    fields.assign_coords(a_day_earlier).to_netcdf(sound)
    go(page, "Batches")
    for path in (sound, warm_file):
        drop(page, path.name, path.read_bytes())
    for name in ("junk.nc", "mistake.nc"):
        drop(page, name, b"no forecast")
    press(page, "Remove mistake.nc")
    page.get_by_label("Model (optional").fill(MODEL)
    with page.expect_request(re.compile("/v1/(uploads|audits/check)")) as first:
        page.get_by_label("Options").fill('{"checks": ["geostrofic"]}')
        press(page, "Start the batch")
    assert first.value.url.endswith("check")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("^Options: .*geostrophic"))
    page.get_by_label("Options").fill(json.dumps(QUICK))
    press(page, "Start the batch")
    press(page, "Follow the batch", "link")
    expect(page.locator(".card .badge").first).to_have_text(re.compile("[0-2] of 3"))
    expect(page.locator(".card .badge")).to_have_text(["1 fail", "1 pass", "1 not audited"])
    expect(page.get_by_text("Pooled over 2 of 3 forecasts; left out: 1 refused")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text=re.compile("^Hydrostatic"))).to_contain_text(
        "1 of 2"
    )
    on_a_phone(page)

    press(page, "warm.nc", "link")
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_contain_text("Fail")
    report.get_by_role("link", name="Evidence ↓").first.click()
    expect(report.locator("#finding-1")).to_be_in_viewport()
    assert report.locator("img").evaluate_all("all => all.every(image => image.naturalWidth)")
    with page.expect_download() as saved:
        page.get_by_role("button", name="CSV").click()
    assert saved.value.path().read_text().startswith("check,metric,")

    page.get_by_role("link", name="History of").click()
    expect(page.locator("h1")).to_have_text(MODEL)
    dots = page.locator("figure").filter(has_text="Hydrostatic").locator("circle")
    expect(dots).to_have_class(["pass", "fail"])
    assert dots.nth(1).bounding_box()["y"] < dots.nth(0).bounding_box()["y"]

    go(page, "Audits")
    listed = page.locator("tbody tr")
    expect(listed.filter(has_text="Batch of 3 forecasts")).to_have_count(1)
    page.get_by_label("Search").fill("øRLAND")
    expect(listed.locator(".badge")).to_have_text(["error", "fail", "pass"])
    on_a_phone(page)
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No audit matches.")).to_be_visible()
    page.get_by_label("To", exact=True).fill(f"{datetime.now(UTC):%Y-%m-%d}")
    for name in ("sound.nc", "warm.nc"):
        page.get_by_label(f"Compare {name}").check()
    press(page, "Compare two")
    expect(page.locator(".verdict h1")).to_have_text(["A: pass", "B: fail"])
    expect(page.get_by_role("row").filter(has_text="Geostrophic")).to_contain_text("1.00")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("øRLAND")
    expect(listed).to_have_count(3)
    assert page.title() == "Audits · wxaudit"


def test_an_upload_outlives_a_page_a_connection_and_a_reload(
    page, line, service, warm_file, tmp_path
):
    def stored():
        return sum(path.stat().st_size for path in service.data_dir.glob("incoming/*.tus"))

    def has_stalled():
        page.wait_for_timeout(50)
        return line.bytes_left <= 0

    junk = tmp_path / warm_file.name
    junk.write_bytes(b"junk" * 2**21)
    go(page, "Audits")
    page.get_by_label("Add forecast files").set_input_files(warm_file)
    page.get_by_label("Add truth files").set_input_files(junk)
    line.mend(bytes_left=2**21)
    press(page, "Start the audit")
    until(has_stalled)
    page.locator(".bar nav").get_by_role("link", name="Schedules").click()
    expect(page.get_by_label("Uploads")).to_contain_text("Sending: warm.nc and 1 more")
    line.cut()
    expect(page.get_by_label("Uploads")).to_contain_text("The connection was lost")
    expect(page.locator("#offline")).to_contain_text("keeps trying")
    before = stored()
    line.mend(bytes_left=2**21)
    until(has_stalled)
    line.cut()
    page.goto("about:blank")
    line.mend()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Schedules")
    on_a_phone(page)
    with page.expect_request(lambda request: request.method == "PATCH") as resumed:
        page.get_by_label("Choose warm.nc again").set_input_files(junk)
    assert int(resumed.value.headers["upload-offset"]) > before > 0
    expect(page.locator("#offline")).to_be_hidden()
    press(page, "Follow the audit", "link")
    expect(page.locator(".problem")).to_contain_text("The truth was refused. warm.nc")
    press(page, "Dismiss")


def test_a_schedule_is_looked_after_by_keyboard_on_a_phone(page, service):
    def fill(**typed):
        for label, text in typed.items():
            reach(page, page.locator(f"[name={label}]"))
            page.keyboard.press("Control+a")
            page.keyboard.insert_text(text)

    def made():
        return service.get("/v1/audits", model="nightly")["items"]

    runs, year = service.folder / "runs", datetime.now(UTC).year
    runs.mkdir(exist_ok=True)
    (runs / f"{year}0101.nc").write_bytes(b"one of two")
    given = {"model": "nightly", "cron": "0 0 1 1 *", "forecast": f"{runs}/{{time:%Y%m%d}}.nc"}
    on_a_phone(page)
    go(page, "Schedules")
    press(page, "New schedule")
    fill(**given | {"cron": "daily"})
    expect(page.locator(".preview")).to_contain_text("When: give five fields")
    fill(cron=given["cron"], min_files="2")
    expect(page.locator(".preview .badge")).to_have_text(["1 of 2 files", *["not there yet"] * 3])
    expect(page.locator(".preview")).to_contain_text(f"{year + 1}0101.nc")
    on_a_phone(page)
    press(page, "Add the schedule")
    expect(page.locator("h1")).to_have_text("Schedule of nightly")
    fill(deadline_hours="3", settle_seconds="5")
    press(page, "Save the changes")
    expect(page.get_by_text("Saved.")).to_be_visible()
    (schedule,) = service.get("/v1/schedules")["items"]
    assert [schedule[name] for name in ("deadline_hours", "min_files", "settle_seconds")] == [
        3,
        2,
        5,
    ]

    page.get_by_role("button", name="Run now").dblclick(delay=80)
    lack = re.compile(rf"{year}0101\.nc\. It waits until \d{{4}}-.* UTC")
    expect(page.locator(".heading")).to_contain_text(f"Run of {year}-01-01 00:00 UTC")
    expect(page.locator(".card .state")).to_contain_text(lack)
    assert [audit["status"] for audit in made()] == ["queued"]

    go(page, "Schedules")
    press(page, "New schedule")
    fill(**given)
    expect(page.locator(".preview")).to_contain_text("Another schedule already audits")
    press(page, "Add the schedule")
    press(page, "Go back")
    go(page, "Schedules")
    press(page, "Pause")
    expect(page.get_by_label("Also cancel 1 audit")).to_be_checked()
    press(page, "Pause", within=page.get_by_role("dialog"))
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    assert [audit["status"] for audit in made()] == ["cancelled"]
    on_a_phone(page)
    press(page, "Delete")
    press(page, "Delete", within=page.get_by_role("dialog"))
    expect(page.get_by_text("No schedules yet.")).to_be_visible()


@pytest.fixture
def nights(service):
    """Runs of `bris`: a gap after the fifth, another grid from the eighth, and the last warns."""
    store, ids = Service(ServiceSettings(data_dir=service.data_dir)), []
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    for night in (1, 2, 3, 4, 5, 8, 9, 10, 11, 12):
        audit = rows.queued(store, team="default", model="bris", status="cancelled")
        start, setup = today - timedelta(days=13 - night), "old" if night < 10 else "new"
        verdict, value = ("warn", 3.0) if night == 12 else ("pass", 1.0)
        ids.append(rows.succeed(store, audit, start, verdict, ["noise"], value, setup=setup))
    with store.database.write() as session:
        session.execute(delete(Audit).filter_by(id=ids[0]))
    yield ids
    store.queue.close()
    store.database.engine.dispose()


def test_the_morning_view_and_a_trend(page, line, service, nights):
    go(page, "Models")
    row = page.get_by_role("row").filter(has_text="bris")
    for text in ("came; audited", "Was pass.", "New: noise."):
        expect(row).to_contain_text(text)
    template = f"{service.folder}/runs/bris/{{time:%Y%m%d}}.nc"
    terms = {"model": "bris", "cron": "0 0 1 1 *", "forecast": template, "deadline_hours": 0}
    schedule = service.post("/v1/schedules", 201, **terms)["id"]
    missed = service.post(f"/v1/schedules/{schedule}/run", 202, time=f"{datetime.now(UTC):%F}")
    expect(row.locator(".badge").first).to_have_text("missed")
    on_a_phone(page)
    press(page, "Run again for")
    expect(page.locator(".card .badge")).to_have_text("missed")
    again = service.get(f"/v1/audits/{page.url.rpartition('/')[2]}")
    assert (again["time"], again["id"] == missed["id"]) == (missed["time"], False)

    press(page, "History of bris", "link")
    expect(page.locator(".track .mark")).to_have_class(
        ["mark pass"] * 9 + ["mark warn", "mark missed"]
    )
    chart = page.locator(".trends svg")
    expect(chart.locator("circle.warn")).to_have_count(1)
    expect(chart.locator(".gap")).not_to_have_count(0)
    expect(chart.locator(".change")).to_have_count(1)
    assert chart.locator("path").get_attribute("d").count("M") == 3
    expect(page.get_by_role("row").last).to_contain_text("The report has expired")
    on_a_phone(page)
    for id, says in ((nights[0], "have expired"), ("unheard-of", "There is no audit")):
        page.goto(f"{line.url}/#/audits/{id}")
        expect(page.locator("main")).to_contain_text(says)
    service.call("DELETE", f"/v1/schedules/{schedule}", 204)


def test_a_mistyped_key_leaves_the_working_one(page):
    press(page, "Team default", "link")
    page.get_by_label("API key").fill("wrong")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_have_text("That key is unknown or revoked.")
    go(page, "Batches")
    expect(page.locator("#team")).to_have_text("Team default")


def test_a_profile_is_learnt_and_then_tells_two_models_apart(page, service, tmp_path):
    files = {"archive": archive(0), "sound": model("sound"), "noisy": model("noisy")}
    for name, dataset in files.items():
        dataset.to_netcdf(tmp_path / f"{name}.nc")
    go(page, "Profiles")
    page.get_by_label("Add archive files").set_input_files(tmp_path / "archive.nc")
    press(page, "Calibrate")
    expect(page.get_by_text("8 times over 8 days")).to_be_visible()
    (made,) = (profile["id"] for profile in service.get("/v1/profiles")["items"])
    assert all(
        audit["forecast_name"] != "archive.nc" for audit in service.get("/v1/audits")["items"]
    )
    content = service.get(f"/v1/profiles/{made}/profile.json")
    assert service.post("/v1/profiles", 202, content=content)["status"] == "ready"

    terms = {"profile": made, "options": {"checks": ["noise"], "regimes": []}}
    sound, noisy = (service.upload(tmp_path / f"{name}.nc") for name in ("sound", "noisy"))
    batch = service.post("/v1/batches", 202, forecasts=[sound], **terms)["id"]
    models = [{"name": MODEL, "batch": batch}, {"name": "noisy", "forecasts": [noisy]}]
    comparison = service.post("/v1/comparisons", 202, models=models, **terms)["id"]
    go(page, "Comparisons")
    press(page, f"{MODEL} against noisy", "link")
    expect(page.frame_locator("iframe").locator("h1")).to_have_text(f"Recommended: {MODEL}")
    assert any(
        row["yardstick"]
        for row in service.get(f"/v1/comparisons/{comparison}/report")["differences"]
    )
    assert service.get(f"/v1/batches/{batch}/report")["models"][0]["results"]
    service.call("DELETE", f"/v1/profiles/{made}", 204)
    go(page, "Audits")
    page.get_by_label("Search").fill("sound")
    expect(page.locator("tbody")).to_contain_text("the profile ")
    service.post("/v1/audits", 404, forecast=sound, profile=made)
