"""Fourteen nights of one model, on real processes, with all that can go wrong with a run."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from tests.support import faults, servers
from tests.support.deployment import Deployment, end_process, until
from tests.support.nights import Nightly, write_run
from wxaudit.app.store import schedules
from wxaudit.app.store.tables import Audit, Schedule
from wxaudit.physics.synthetic.faults import Fault

TOO_WARM = Fault(faults.offset, ("temperature",), 20.0)
LEADS = (0, 6)
STATES = [
    *("pass", "pass", "pass", "partial", "pass", "wrong_run", "absent", "absent"),
    *("pass", "fail", "pass", "pass", "pass", "pass"),
]
BADGES = {"partial": "incomplete", "wrong_run": "wrong run", "absent": "missed"}
NOTICES = [
    (2, "did not come"),
    (2, "passed"),
    (3, "is incomplete"),
    (4, "passed"),
    (5, "did not come; the files are another run's"),
    (6, "did not come"),
    (8, "passed"),
    (9, "failed"),
    (10, "passed"),
]


@pytest.fixture(params=["embedded", "postgresql and redis"])
def deployment(request, tmp_path):
    with ExitStack() as running:
        settings = {"source_roots": tmp_path / "runs", "webhook_private_networks": "127.0.0.1"}
        settings |= {"tick_seconds": 0.3, "dask_scheduler": "synchronous"}
        if request.param != "embedded":
            settings["broker_url"] = running.enter_context(servers.Redis()).url
            settings["database_url"] = running.enter_context(servers.postgres())
        yield running.enter_context(Deployment(tmp_path, **settings))


class Fortnight:
    """The nights up to today. The test stands in for the clock, at due times and deadlines."""

    def __init__(self, service, database, address):
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self.starts = [today - timedelta(days=13 - number) for number in range(14)]
        self.service, self.database = service, database
        terms = {"cron": "0 0 * * *", "deadline_hours": 1000, "settle_seconds": 0.5}
        self.model = Nightly(service, "bris", notify=[address], **terms)

    def write(self, number, leads=LEADS, holds=None, **arguments):
        start = self.starts[number if holds is None else holds].replace(tzinfo=None)
        write_run(self.model.root / f"{self.starts[number]:%Y%m%d}", start, leads, **arguments)

    def falls_due(self, number):
        with self.database.write() as session:
            schedule = session.get_one(Schedule, self.model.id, with_for_update=True)
            return schedules.make_due(session, schedule, self.starts[number]).id

    def comes(self, number, **arguments):
        self.write(number, **arguments)
        self.service.report(self.falls_due(number))

    def is_missed(self, number, lack):
        audit = self.falls_due(number)
        self.model.lacking(audit, lack)
        with self.database.write() as session:
            session.execute(update(Audit).filter_by(id=audit).values(deadline=datetime.now(UTC)))
        assert lack in self.service.finished(audit)["error"]["detail"]

    def becomes(self, number, state):
        until(lambda: self.model.states()[number : number + 1] == [state])


def start(service):
    if "broker_url" not in service.settings:
        service.start("serve")
    else:
        for role in ("worker", "scheduler", "api"):
            service.start(role)
    service.wait_until_ready()


def live_through(nights, service):
    nights.comes(0)
    nights.write(1, leads=[0])  # slow, but in time
    audit = nights.falls_due(1)
    nights.model.lacking(audit, "the lead 6 h")
    nights.write(1, leads=[6])
    service.report(audit)
    nights.is_missed(2, "nothing matched")  # late
    nights.write(2)
    nights.becomes(2, "pass")
    nights.write(3, leads=[0])  # partial
    nights.is_missed(3, "the run lacks the lead 6 h")
    nights.comes(4)
    nights.write(5, holds=4)  # stale
    nights.is_missed(5, f"hold the run of {nights.starts[4]:%F}")
    for number in (6, 7):  # missing
        nights.is_missed(number, "nothing matched")
    nights.comes(8)
    for number in (9, 10):  # faulty
        nights.comes(number, fault=TOO_WARM)
    nights.write(10)  # mended
    nights.becomes(10, "pass")

    waiting = nights.falls_due(11)
    until(lambda: not service.get("/v1/webhooks/deliveries", status="pending")["items"])
    for process in service.processes:
        end_process(process)
    for number in (11, 12, 13):
        nights.write(number)
    with nights.database.write() as session:
        session.execute(update(Schedule).values(next_due_at=nights.starts[12]))
    start(service)
    service.report(waiting)
    until(lambda: len(nights.model.states()) == 14)


def test_every_night_has_its_state_and_each_change_one_notice(deployment, open_service, browser):
    service = deployment
    start(service)
    store = open_service(
        data_dir=service.data_dir, database_url=service.settings.get("database_url")
    )
    with servers.mail_server() as (address, mails):
        nights = Fortnight(service, store.database, address)
        live_through(nights, service)
        until(lambda: not service.get("/v1/webhooks/deliveries", status="pending")["items"])

    history, days = nights.model.history(), [f"{start:%F} 00:00" for start in nights.starts]
    assert [datetime.fromisoformat(run["start"]) for run in history] == nights.starts
    assert nights.model.states() == STATES
    assert [len(run["audits"]) for run in history] == [1 + (n in (2, 10)) for n in range(14)]
    subjects = [f"bris: the run of {days[number]} UTC {said}" for number, said in NOTICES]
    assert [mail["subject"] for mail in mails] == subjects
    failure = mails[-2].get_body(["plain", "html"]).get_content()
    assert history[9]["reason"][:20] in failure
    assert f"{service.url}/#/audits/{history[9]['audit']}" in failure
    assert "s3cret" not in service.log
    assert '"level": "error"' not in service.log

    with browser.new_page() as page:
        page.goto(service.url)
        row = page.get_by_role("row").filter(has_text="bris")
        marks = [f"mark {'missed' if state in BADGES else state}" for state in STATES]
        expect(row.locator(".strip .mark")).to_have_class(marks)
        expect(row).to_contain_text(f"Run of {days[13]} came")
        expect(row).to_contain_text("No change.")
        expect(row.get_by_role("button", name="Run again")).to_have_count(4)
        expect(row.locator(".run").filter(has_text=f"Run of {days[3]}")).to_contain_text("lead 6 h")
        row.get_by_role("link", name="bris", exact=True).click()
        runs = page.locator("table").last.locator("tbody .badge")
        expect(runs).to_have_text([BADGES.get(state, state) for state in reversed(STATES)])
