"""Liveness, readiness and metrics."""

from collections import Counter

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from .. import logs
from ..problems import Refusal
from ..service import Service
from ..store import heartbeats
from ..views import Health, Readiness
from .receiving import require_space

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def get_liveness(request: Request) -> Health:
    """Answers for as long as the API process runs."""
    return Health(version=request.app.version)


@router.get("/readyz")
def get_readiness(request: Request) -> Readiness:
    """Succeeds only if an audit submitted now would be stored, run and reported."""
    service: Service = request.app.state.service
    alive: Counter[str] = Counter()

    def count_processes() -> None:
        with service.database.read() as session:
            alive.update(heartbeats.alive(session, service.settings))

    faults = []
    for fault, check in (
        ("the database is not answering", count_processes),
        ("the broker is not answering", service.queue.check),
        ("the storage cannot be used", service.storage.check),
        ("the disk is full", lambda: require_space(service.settings, 0)),
    ):
        try:
            check()
        except Exception as error:
            # The cause may name hosts and users, and this route needs no key.
            logs.warning(fault, error=str(error))
            faults.append(fault)
    faults += [f"no {role} is running" for role in ("worker", "scheduler") if not alive[role]]
    if faults:
        raise Refusal("unavailable", f"Not ready: {'; '.join(faults)}.")
    return Readiness(workers=alive["worker"], schedulers=alive["scheduler"])


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request) -> PlainTextResponse:
    """Gives the service's metrics in Prometheus's text format."""
    text = generate_latest(request.app.state.metrics.registry)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
