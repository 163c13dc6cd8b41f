"""Delivers notices as Standard Webhooks: signed, at least once, with retries."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx
from sqlalchemy import select
from standardwebhooks import Webhook

from wxaudit.app import logs, webhook_targets
from wxaudit.app.problems import Refusal
from wxaudit.app.service import Service
from wxaudit.app.store.database import now
from wxaudit.app.store.tables import Delivery, Team

TIMEOUT_SECONDS = 10
AT_ONCE = 8
# If the scheduler dies while sending, the delivery falls due again after this long.
HOLD = timedelta(minutes=1)


def _post(delivery: Delivery, secret: str, private: webhook_targets.Networks) -> int:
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
                    return response.status_code
            except httpx.ConnectError:
                if not addresses:
                    raise


def _deliver(service: Service, delivery: Delivery) -> None:
    settings = service.settings
    with service.database.read() as session:
        secret = session.get_one(Team, delivery.team).webhook_secret
    waits = settings.webhook_retry_seconds[delivery.attempts - 1 :]
    try:
        status = _post(delivery, secret, settings.webhook_private_networks)
        error = None if 200 <= status < 300 else f"The receiver answered {status}."
    except Refusal as refusal:
        error, waits = str(refusal), []
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as failure:
        error = f"{type(failure).__name__}: {failure}"
    logs.info("webhook sent", delivery_id=delivery.id, subject=delivery.subject, error=error)
    with service.database.write() as session:
        row = session.get_one(Delivery, delivery.id)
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
    while claimed := _claim(service):
        with ThreadPoolExecutor(AT_ONCE) as senders:
            list(senders.map(partial(_deliver, service), claimed))
