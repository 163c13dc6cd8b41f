"""What a receiver's answer does to a delivery."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.support.rows import LONG_AGO, add, every
from tests.support.servers import webhook_receiver
from wxaudit.app.store import teams
from wxaudit.app.store.tables import Delivery
from wxaudit.workers import webhooks

HOUR = timedelta(hours=1)


@pytest.fixture
def service(open_service, tmp_path):
    service = open_service(data_dir=tmp_path, webhook_private_networks="127.0.0.1")
    with service.database.write() as session:
        teams.lock_team(session, "t")
    return service


def notice(service, url, due=LONG_AGO):
    add(service, Delivery(team="t", url=url, event="", subject="", body="{}", next_attempt_at=due))


def test_gone_ends_every_delivery_to_that_address(service):
    with webhook_receiver(410) as (url, received):
        notice(service, url)
        for address in (url, f"{url}/other"):
            notice(service, address, datetime.now(UTC) + HOUR)
        webhooks.deliver_due(service)
    assert len(received) == 1
    ends = [(row.status, row.next_attempt_at is None) for row in every(service, Delivery)]
    assert ends == [("failed", True), ("failed", True), ("pending", False)]


@pytest.mark.parametrize(
    ("asked", "wait"),
    [("3600", HOUR), (None, HOUR), ("9" * 400, 24 * HOUR), ("0", HOUR / 720), ("soon", HOUR / 720)],
    ids=["seconds", "date", "too long", "too short", "nonsense"],
)
def test_retry_after_is_honoured(service, asked, wait):
    before = datetime.now(UTC).replace(microsecond=0)
    headers = {"Retry-After": asked or format_datetime(before + HOUR, usegmt=True)}
    with webhook_receiver(429, headers=headers) as (url, _):
        notice(service, url)
        webhooks.deliver_due(service)
    (delivery,) = every(service, Delivery)
    assert before + wait <= delivery.next_attempt_at <= datetime.now(UTC) + wait
