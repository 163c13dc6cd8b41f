"""Delivers notices as Standard Webhooks: signed, at least once, with retries."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial

import httpx
from sqlalchemy import select, update
from standardwebhooks import Webhook

from wxaudit.app import logs, webhook_targets
from wxaudit.app.problems import Refusal
from wxaudit.app.service import Service
from wxaudit.app.store.database import lock, now
from wxaudit.app.store.tables import Delivery, Team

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


def _deliver(service: Service, delivery: Delivery) -> None:
    settings = service.settings
    with service.database.read() as session:
        secret = session.get_one(Team, delivery.team).webhook_secret
    waits = settings.webhook_retry_seconds[delivery.attempts - 1 :]
    try:
        response = _post(delivery, secret, settings.webhook_private_networks)
        error = None if response.is_success else f"The receiver answered {response.status_code}."
        waits = [max(wait, _asked_wait(response)) for wait in waits]
        if response.status_code == httpx.codes.GONE:
            error, waits = GONE, []
    except Refusal as refusal:
        error, waits = str(refusal), []
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as failure:
        error = f"{type(failure).__name__}: {failure}"
    logs.info("webhook sent", delivery_id=delivery.id, subject=delivery.subject, error=error)
    with service.database.write() as session:
        if error == GONE:
            lock(session, "ending deliveries")
            same = update(Delivery).filter_by(
                team=delivery.team, url=delivery.url, status="pending"
            )
            session.execute(same.values(status="failed", last_error=GONE, next_attempt_at=None))
        row = session.get_one(Delivery, delivery.id, with_for_update=True)
        if error and row.status != "pending":
            return
        row.last_error, row.next_attempt_at = error, None
        if error and waits:
            row.next_attempt_at = now(session) + timedelta(seconds=waits[0])
        else:
            row.status = "failed" if error else "delivered"


def _claim(service: Service) -> list[Delivery]:
    with service.database.write() as session:
        due = select(Delivery).where(Delivery.next_attempt_at <= now(session))
        first = due.order_by(Delivery.next_attempt_at).limit(AT_ONCE)
        claimed = list(session.scalars(first.with_for_update(skip_locked=True)))
        for delivery in claimed:
            delivery.attempts += 1
            delivery.next_attempt_at = now(session) + HOLD
        return claimed


def deliver_due(service: Service) -> None:
    """Sends every webhook that is due, and plans a retry for each that fails."""
    while claimed := _claim(service):
        with ThreadPoolExecutor(AT_ONCE) as senders:
            list(senders.map(partial(_deliver, service), claimed))
