"""The team's signing secret, and what became of its webhooks."""

from fastapi import APIRouter

from ..bodies import Name
from ..store import teams
from ..store.tables import Delivery
from ..views import DeliveryStatus, DeliveryView, Page, WebhookSecret
from .common import Calling, Paged

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])


@router.get("/secret")
def get_webhook_secret(caller: Calling) -> WebhookSecret:
    """Gives the secret with which the team's webhooks are signed."""
    with caller.service.database.write() as session:
        return WebhookSecret(secret=teams.lock_team(session, caller.team).webhook_secret)


@router.post("/secret")
def replace_webhook_secret(caller: Calling) -> WebhookSecret:
    """Makes a new secret, which signs every delivery from now on, retries included."""
    secret = teams.new_webhook_secret()
    with caller.service.database.write() as session:
        teams.lock_team(session, caller.team).webhook_secret = secret
    return WebhookSecret(secret=secret)


@router.get("/deliveries")
def list_deliveries(
    caller: Calling,
    paging: Paged,
    status: DeliveryStatus | None = None,
    subject: Name | None = None,
) -> Page[DeliveryView]:
    """Lists the team's webhook deliveries, the newest first."""
    return paging.page(caller, Delivery, DeliveryView, status=status, subject=subject)
