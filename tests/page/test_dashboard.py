import base64
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.forecasts import QUICK, small_forecast
from tests.service.harness import PATIENCE
from wxaudit.physics.synthetic.dataset import to_dataset

MODEL = '<img src=x onerror="document.title=1"> a/b #1'
DROP = """([name, content]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    return transfer;
}"""

expect.set_options(timeout=1000 * PATIENCE / 2)


@pytest.fixture(scope="module")
def tab(browser, service):
    """Signed in. It notes console errors, and blocks and notes requests to anywhere else."""
    page = browser.new_page()
    page.set_default_timeout(1000 * PATIENCE / 2)
    page.faults = []

    def block(route):
        page.faults.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.removeprefix("blob:").startswith(service.url), block)
    page.on("console", lambda line: line.type == "error" and page.faults.append(line.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(service.url)
    page.get_by_label("API key").fill(service.key)
    page.get_by_role("button", name="Continue").click()
    return page


@pytest.fixture
def page(tab):
    tab.faults.clear()
    return tab


def go(page, section):
    page.locator(".bar nav").get_by_role("link", name=section).click()


def test_from_a_dropped_file_to_reports_history_and_a_comparison(
    page, service, warm_file, tmp_path
):
    sound, fields = tmp_path / "sound.nc", to_dataset(small_forecast())
    dates = {name: axis for name, axis in fields.coords.items() if axis.dtype.kind == "M"}
    a_day_earlier = {name: axis.variable - np.timedelta64(1, "D") for name, axis in dates.items()}
    fields.assign_coords(a_day_earlier).to_netcdf(sound)
    for path in (sound, warm_file):
        dropped = [f"dropped_{path.name}", base64.b64encode(path.read_bytes()).decode()]
        transfer = page.evaluate_handle(DROP, dropped)
        page.locator(".drop").first.dispatch_event("drop", {"dataTransfer": transfer})
        page.get_by_label("Model (optional").fill(MODEL)
        page.get_by_label("Options").fill(json.dumps(QUICK))
        page.get_by_role("button", name="Start the audit").click()
        expect(page.get_by_role("link", name=dropped[0])).to_be_visible()
    rows = page.get_by_role("row").filter(has_text="dropped_")
    expect(rows.locator(".badge")).to_have_text(["fail", "pass"])

    page.get_by_label("Verdict").select_option("pass")
    expect(rows).to_contain_text(["dropped_sound.nc"])
    expect(rows).to_have_count(1)
    page.get_by_label("Verdict").select_option("")

    page.get_by_role("link", name="dropped_warm.nc").click()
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
    expect(dots).to_have_count(2)
    assert dots.nth(1).bounding_box()["y"] < dots.nth(0).bounding_box()["y"]

    go(page, "Audits")
    for name in ("dropped_sound.nc", "dropped_warm.nc"):
        page.get_by_label(f"Compare {name}").check()
    page.get_by_role("button", name="Compare two").click()
    expect(page.locator(".verdict h1")).to_have_text(["A: pass", "B: fail"])
    expect(page.get_by_role("row").filter(has_text="Geostrophic")).to_contain_text("1.00")
    assert (page.faults, page.title()) == ([], "wxaudit")


def test_a_schedule_is_added_paused_run_and_deleted(page, service):
    go(page, "Schedules")
    page.get_by_label("When").fill("30 2 1 1 *")
    page.get_by_label("Model", exact=True).fill("nightly")
    page.get_by_label("Forecast files").fill(f"{service.folder}/runs/{{time:%Y%m%d}}.nc")
    page.get_by_label("Offset").fill("-6")
    page.get_by_role("button", name="Add the schedule").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".badge")).to_have_text("paused")
    (schedule,) = service.get("/v1/schedules")["items"]
    assert (schedule["offset_hours"], schedule["paused"]) == (-6, True)

    page.get_by_role("button", name="Run now").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".badge")).to_have_text("cancelled")
    go(page, "Schedules")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No schedules yet.")).to_be_visible()
    assert page.faults == []


def test_a_wrong_key_is_refused_in_the_services_words(page, service):
    go(page, "Key")
    page.get_by_label("API key").fill("wrong")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.get_by_label("API key").fill(service.key)
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("h1")).to_have_text("Audits")
