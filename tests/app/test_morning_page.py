"""The Models page, a schedule's page and signing in, in a browser."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

import wxaudit
from tests.support import rows
from tests.support.dashboard import go, on_a_phone, press
from tests.support.deployment import until
from tests.support.nights import Nightly, night, write_run
from wxaudit.app.store.tables import Batch, StoredProfile


@pytest.fixture
def store(service, open_service):
    return open_service(data_dir=service.data_dir)


def profile(store, name):
    summary = {"times": 9, "days": 9}
    return rows.add(
        store, StoredProfile(team="default", name=name, status="ready", summary=summary)
    )


def audited(store, model, start, verdict="pass", value=1.0, **columns):
    audit = rows.queued(store, team="default", model=model, status="cancelled", **columns)
    return rows.succeed(store, audit, start.replace(tzinfo=UTC), verdict, value=value)


def test_a_miss_and_a_waiting_run_stay_in_sight_behind_later_runs(page, service, store):
    model = Nightly(service, "behind", cron="0 0 * * *", paused=True, watch_hours=0)
    model.audited(40)
    model.change(deadline_hours=1)
    model.run(41)
    for number, value in ((1, 1), (42, 1), (43, 2.4)):
        audited(store, "behind", night(number), value=value)
    go(page, "Models")
    row = page.get_by_role("row").filter(has_text="behind")
    missed, waiting = (row.locator(".run", has_text=f"Run of {night(n):%F}") for n in (40, 41))
    expect(missed).to_contain_text(f"nothing matched {model.folder(40)}")
    expect(missed.get_by_role("button", name="Run again")).to_be_visible()
    expect(waiting.locator(".badge")).to_have_text("waiting")
    expect(row.locator("td").last).to_have_text("No change.")
    on_a_phone(page)

    page.goto(f"{page.url.partition('#')[0]}#/schedules/{model.id}")
    press(page, "Audit past runs")
    page.get_by_label("From (UTC)").fill(f"{night(8):%F}")
    page.get_by_label("To", exact=True).fill(f"{night(41):%F}")
    press(page, "Audit them")
    expect(page.locator("main")).to_contain_text(re.compile("Queued 33 runs.* Skipped 1 run: 1 al"))
    times = page.locator("table").first.locator("tbody td:first-child")
    expect(times).to_have_count(30)
    page.get_by_role("button", name="Show more").click()
    expect(times).to_have_text([f"{night(number):%F} 00:00" for number in range(41, 7, -1)])
    service.call("DELETE", model.path, 204, params={"cancel_waiting": True})


def test_a_short_run_is_taken_as_whole_and_then_not_audited_twice(page, service):
    terms = {"cron": "0 0 2 1 *", "paused": True}
    model = Nightly(service, "short", "{time:%m%d}/*.nc", **terms)
    model.change(expect={"lead_hours": [0, 6]})
    time = service.post(f"{model.path}/run", 202)["time"]
    until(model.history)
    write_run(model.root / "0102", datetime.fromisoformat(time[:-1]), leads=[0])
    go(page, "Models")
    row = page.get_by_role("row").filter(has_text="short")
    row.get_by_role("button", name="Run again").click()
    expect(page.locator(".card .badge")).to_have_text("incomplete")
    page.get_by_role("button", name="as whole").click()
    page.get_by_role("button", name="Audit it as it is").click()
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("Pass")
    page.get_by_role("link", name="Its schedule").click()
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"run of {time[:10]} 00:00 UTC has been aud")
    page.get_by_role("link", name="See its report").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert len(model.audits()) == 3


def test_a_first_run_is_said_to_have_had_nothing_to_go_by(page, service, store):
    model = Nightly(service, "first")
    audited(store, "first", night(1), schedule=model.id)
    go(page, "Models")
    changes = page.get_by_role("row").filter(has_text="The first run. With none to go by")
    expect(changes.get_by_role("link", name="first", exact=True)).to_be_visible()


def test_a_model_named_with_dots_and_a_batch_with_its_failure_last(page, service, store):
    batch = rows.add(store, Batch(team="default")).id
    for number, verdict in enumerate(["pass", "warn", "fail"]):
        audited(store, "..", night(number), verdict, batch=batch)
    go(page, "Models")
    page.get_by_role("link", name="..", exact=True).click()
    expect(page.locator(".track .mark")).to_have_count(3)
    with wxaudit.Client(service.url, service.key) as client:
        assert len(list(client.history(".."))) == 3
    page.goto(f"{page.url.partition('#')[0]}#/batches/{batch}")
    expect(page.locator("table").last.locator(".badge")).to_have_text(["fail", "warn", "pass"])


def test_a_form_that_was_left_open_undoes_nothing(page, service, store):
    chosen = profile(store, "winter")
    model = Nightly(service, "edited", options=None, paused=True, notify=["slack://T1/B2/s3cret"])
    page.goto(f"{page.url.partition('#')[0]}#/schedules/{model.id}")
    page.get_by_label("Profile").select_option(label="winter")
    page.get_by_label("Leads of a whole run").fill("0, 6")
    model.change(min_files=7, expect={"members": 2})
    page.get_by_role("button", name="Save the changes").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    stored = service.get(model.path)
    assert (stored["profile"], stored["min_files"], len(stored["notify"])) == (chosen.id, 7, 1)
    assert (stored["expect"]["lead_hours"], stored["expect"]["members"]) == ([0, 6], 2)
    expect(page.locator("[name=notify]")).to_have_value(re.compile(r"^Slack \(saved as \w+\)$"))

    model.change(min_files=8)
    page.locator("[name=min_files]").fill("9")
    page.get_by_role("button", name="Save the changes").click()
    expect(page.get_by_role("alert")).to_contain_text("Files in a whole forecast is now “8”")
    assert service.get(model.path)["min_files"] == 8
    page.reload()
    expect(page.get_by_label("Profile").locator("option:checked")).to_have_text("winter")


def test_nothing_of_one_team_is_left_for_the_next(page, line, service, store, warm_file):
    """Last in this file, because a second team closes the source root."""

    def sign_in(key):
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Continue").click()

    def leave_things_about():
        go(page, "Audits")
        page.get_by_label("Add forecast files").set_input_files(warm_file)
        page.get_by_label("Profile").select_option(label="private")
        line.mend(bytes_left=2**14)
        page.get_by_role("button", name="Start the audit").click()
        expect(page.get_by_label("Uploads")).to_contain_text("Sending: warm.nc")
        page.get_by_label("Add reference files").set_input_files(warm_file)
        line.cut()
        page.locator("#team").click()

    profile(store, "private")
    other = service.create_key("south")
    leave_things_about()
    with page.expect_event("load"):
        page.route("**/v1/uploads/*", lambda route: route.abort())
        line.mend()
        page.get_by_role("button", name="Sign out").click()
    sign_in(other)
    expect(page.locator("#team")).to_have_text("Team south")
    go(page, "Audits")
    stored = page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}])")
    assert not re.search("warm|private", page.content() + stored)
    page.get_by_role("button", name="Start the audit").click()
    expect(page.get_by_role("alert")).to_have_text("Add the forecast files first.")

    page.get_by_label("Add forecast files").set_input_files(warm_file)
    service.command(
        "keys", "revoke", service.command("keys", "list").stdout.splitlines()[-1].split()[0]
    )
    expect(page.get_by_text("signed out because your key has been revoked")).to_be_visible()
    sign_in(service.key)
    expect(page.locator("h1")).to_have_text("Models")
    go(page, "Audits")
    expect(page.locator(".files li")).to_have_count(0)
