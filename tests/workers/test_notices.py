"""Notices by chat and e-mail, sent to servers on loopback."""

import json

import pytest
from fastapi.testclient import TestClient

from tests.support import servers
from tests.support.rows import LONG_AGO, change, day, every, queued, succeed
from wxaudit.app.api import create_app
from wxaudit.app.store import teams
from wxaudit.app.store.tables import Delivery
from wxaudit.workers import webhooks


@pytest.fixture
def open_api(open_service, tmp_path):
    def open_one(**settings):
        service = open_service(data_dir=tmp_path / "data", source_roots=[str(tmp_path)], **settings)
        with service.database.write() as session:
            _, key = teams.create_key(session, "t", "")
        api = TestClient(create_app(service), headers={"Authorization": f"Bearer {key}"})
        body = {"model": "m", "cron": "0 0 * * *", "forecast": f"{tmp_path}/a.nc"}
        api.service = service
        api.schedule = lambda **more: api.post("/v1/schedules", json=body | more)
        return api

    return open_one


@pytest.fixture
def api(open_api):
    return open_api(webhook_private_networks="127.0.0.1", public_url="https://wx.example.org/a/")


def chat(url):
    return f"mmost://{url.split('/')[2]}/s3cret"


def test_chat_and_mail_get_text_and_a_link_and_no_answer_has_their_secrets(api):
    name = "@all <!here> [a](b)"
    with servers.webhook_receiver(200) as (url, posts), servers.mail_server() as (address, mails):
        made = api.schedule(model=name, notify=[chat(url), address])
        path, labels = made.headers["location"], made.json()["notify"]
        assert labels[1].startswith("E-Mail to team@example.org")
        kept = api.patch(path, json={"notify": labels, "min_files": 2})
        sent = api.post(f"{path}/notify")
        webhooks.deliver_due(api.service)
    deliveries = api.get("/v1/webhooks/deliveries")
    assert {each["status"] for each in deliveries.json()["items"]} == {"delivered"}
    assert kept.json()["notify"] == labels
    assert "s3cret" not in "".join(a.text for a in (made, kept, sent, deliveries, api.get(path)))
    assert [each.address for each in every(api.service, Delivery)] == [None, None]
    text = json.loads(posts[0][1])["text"]
    assert f"https://wx.example.org/a/#/schedules/{made.json()['id']}" in text
    assert not any(markup in text for markup in ("@all", "<!here", "](b"))
    assert mails[0]["subject"].replace("\N{ZERO WIDTH SPACE}", "") == f"{name}: a test notice"


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("s3cret", "mailtos://example.org?user=NAME&pass=WORD&to="),
        ("syslog://s3cret", "one of these kinds"),
        ("slack://s3cret", "missing or malformed"),
        ("slack://T1/B2/s3cret?template=a.json", "leave out the settings"),
        ("json://localhost/s3cret?redirect=yes", "leave out the settings"),
        ("mmost://127.0.0.1/s3cret", "private address"),
        ("mailto://u:s3cret@example.org?smtp=localhost", "private address"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(open_api, address, said, caplog):
    answer = open_api().schedule(notify=[address])
    assert (answer.status_code, said in answer.json()["detail"]) == (422, True), answer.text
    assert "s3cret" not in answer.text + caplog.text


def test_a_private_address_is_refused_again_at_each_connection(api, open_api):
    with servers.webhook_receiver() as (url, posts), servers.mail_server() as (address, mails):
        path = api.schedule(notify=[chat(url).replace("127.0.0.1", "localhost"), address])
        api.post(f"{path.headers['location']}/notify")
        webhooks.deliver_due(open_api().service)
    ends = {(each.status, "private" in each.last_error) for each in every(api.service, Delivery)}
    assert (ends, posts, mails) == ({("failed", True)}, [], [])


def audited(api, schedule, number, verdict, **more):
    audit = queued(api.service, model="m", schedule=schedule, time=day(number), **more)
    succeed(api.service, audit, day(number), verdict)


@pytest.mark.parametrize(
    ("notify_on", "events"),
    [("change", ["fail", "pass"]), ("every_run", ["pass", "fail", "fail", "pass"])],
)
def test_only_a_change_is_told_unless_every_run_is_wanted(api, notify_on, events):
    id = api.schedule(notify=["json://127.0.0.1"], notify_on=notify_on).json()["id"]
    audited(api, id, 1, "pass")
    audited(api, id, 2, "fail", is_bulk=True)
    for number, verdict in ((3, "fail"), (4, "fail"), (3, "pass")):
        audited(api, id, number, verdict)
    made = every(api.service, Delivery)
    assert [each.event for each in made] == [f"run.{event}" for event in events]
    assert "Earlier, it failed.\\nThe latest run, of 2020-01-05 00:00 UTC, failed." in made[-1].body


def test_a_notice_is_retried_before_a_later_one_and_follows_no_redirect(api):
    with servers.webhook_receiver(307) as (url, posts):
        id = api.schedule(notify=[url.replace("http", "json")]).json()["id"]
        audited(api, id, 1, "fail")
        audited(api, id, 2, "pass")
        webhooks.deliver_due(api.service)
        assert len(posts) == 1
        change(api.service, Delivery, next_attempt_at=LONG_AGO)
        webhooks.deliver_due(api.service)
    assert [json.loads(body)["type"] for _, body in posts] == ["failure", "failure", "success"]


def test_a_test_notice_neither_waits_for_a_retry_nor_holds_up_a_run(open_api):
    api = open_api(webhook_private_networks="127.0.0.1", webhook_retry_seconds="3600")
    with servers.webhook_receiver(503, 503) as (url, posts):
        id = api.schedule(notify=[url.replace("http", "json")]).json()["id"]
        api.post(f"/v1/schedules/{id}/notify")
        webhooks.deliver_due(api.service)
        audited(api, id, 1, "fail")
        webhooks.deliver_due(api.service)
        api.post(f"/v1/schedules/{id}/notify")
        webhooks.deliver_due(api.service)
    assert [json.loads(body)["type"] for _, body in posts] == ["info", "failure", "info"]
