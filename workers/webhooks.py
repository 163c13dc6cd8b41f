"""Delivers signed Standard Webhooks, and notices to people: at least once, with retries."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial

import httpx
from sqlalchemy import exists, select, update
from sqlalchemy.orm import aliased
from standardwebhooks import Webhook

from wxaudit.app import logs, webhook_targets
from wxaudit.app.problems import Refusal
from wxaudit.app.service import Service
from wxaudit.app.settings import ServiceSettings
from wxaudit.app.store.database import lock, now
from wxaudit.app.store.notices import TEST, Notice
from wxaudit.app.store.tables import Delivery, Team

from . import notices

TIMEOUT_SECONDS = 30
AT_ONCE = 8
# If the scheduler dies while sending, the delivery falls due again after this long.
HOLD = timedelta(seconds=3 * TIMEOUT_SECONDS)
LONGEST_WAIT_SECONDS = 86_400
GONE = "The receiver answered 410: it wants no more."


def _post(delivery: Delivery, secret: str, private: webhook_targets.Networks) -> httpx.Response:
    url, sent_at = httpx.URL(delivery.url), datetime.now(UTC)
    host = url.raw_host.decode()
    headers = {
        "host": url.netloc.decode(),
        "content-type": "application/json",
        "user-agent": "wxaudit",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery.id, sent_at, delivery.body),
    }
    addresses = webhook_targets.resolve(host, private)
    # A transport of our own keeps proxies out, which would do their own look-up of the address.
    with httpx.Client(timeout=TIMEOUT_SECONDS, transport=httpx.HTTPTransport()) as client:
        while True:
            try:
                with client.stream(
                    "POST",
                    url.copy_with(host=addresses.pop(0)),
                    content=delivery.body,
                    headers=headers,
                    extensions={"sni_hostname": host},
                ) as response:
                    return response
            except httpx.ConnectError:
                if not addresses:
                    raise


def _asked_wait(response: httpx.Response) -> float:
    """Retry-After, which is either seconds or a date."""
    given, seconds = response.headers.get("retry-after", "").strip(), 0.0
    with suppress(ValueError, OverflowError):
        if given.isdigit():
            seconds = float(given)
        else:
            date = parsedate_to_datetime(given)
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(seconds, LONGEST_WAIT_SECONDS)


def _send_notice(delivery: Delivery, address: str, settings: ServiceSettings) -> str | None:
    notice = Notice.model_validate_json(delivery.body)
    sending = notices.Sending(
        address=address,
        private=settings.webhook_private_networks,
        state=notice.state,
        title=notice.title,
        text=notice.text,
        link=f"{(settings.public_url or notice.dashboard_url).rstrip('/')}/{notice.page}",
    )
    return notices.send(sending, 2 * TIMEOUT_SECONDS)


def _deliver(service: Service, delivery: Delivery) -> None:
    settings = service.settings
    with service.database.read() as session:
        secret = session.get_one(Team, delivery.team).webhook_secret
    waits = settings.webhook_retry_seconds[delivery.attempts - 1 :]
    try:
        if delivery.address:
            error = _send_notice(delivery, delivery.address, settings)
        else:
            response = _post(delivery, secret, settings.webhook_private_networks)
            status = response.status_code
            error = None if response.is_success else f"The receiver answered {status}."
            waits = [max(wait, _asked_wait(response)) for wait in waits]
            if status == httpx.codes.GONE:
                error, waits = GONE, []
    except Refusal as refusal:
        error, waits = str(refusal), []
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as failure:
        error = f"{type(failure).__name__}: {failure}"
    kind = "notice" if delivery.address else "webhook"
    logs.info(f"{kind} sent", delivery_id=delivery.id, subject=delivery.subject, error=error)
    with service.database.write() as session:
        if error == GONE:
            lock(session, "ending deliveries")
            same = update(Delivery).filter_by(
                team=delivery.team, url=delivery.url, status="pending"
            )
            session.execute(same.values(status="failed", last_error=GONE, next_attempt_at=None))
        row = session.get(Delivery, delivery.id, with_for_update=True)
        if row is None or (error and row.status != "pending"):
            return
        row.last_error, row.next_attempt_at = error, None
        if error and waits:
            row.next_attempt_at = now(session) + timedelta(seconds=waits[0])
        else:
            row.status, row.address = "failed" if error else "delivered", None


def _claim(service: Service) -> list[Delivery]:
    with service.database.write() as session:
        # Notices to one address keep their order, or an old failure could follow the all-clear.
        # A test tells of no run, so it neither waits nor holds up another.
        other = aliased(Delivery)
        is_behind = exists().where(
            other.event != TEST,
            Delivery.event != TEST,
            other.next_attempt_at.is_not(None),
            other.team == Delivery.team,
            other.address == Delivery.address,
            other.id < Delivery.id,
        )
        due = select(Delivery).where(Delivery.next_attempt_at <= now(session), ~is_behind)
        first = due.order_by(Delivery.next_attempt_at).limit(AT_ONCE)
        claimed = list(session.scalars(first.with_for_update(skip_locked=True)))
        for delivery in claimed:
            delivery.attempts += 1
            delivery.next_attempt_at = now(session) + HOLD
        return claimed


def deliver_due(service: Service) -> None:
    """Sends every webhook and notice that is due, and plans a retry for each that fails."""
    while claimed := _claim(service):
        with ThreadPoolExecutor(AT_ONCE) as senders:
            list(senders.map(partial(_deliver, service), claimed))
