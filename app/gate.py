"""What every request passes through: an id, access, a size limit, a log line and metrics."""

import asyncio
import re
import secrets
import time
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import errors, logs
from .access import Access
from .metrics import Metrics
from .problems import Refusal
from .service import Service

JSON_LIMIT_BYTES = 4 * 2**20
TUS_VERSION = "1.0.0"
TUS_METHODS = ("POST", "HEAD", "PATCH", "DELETE", "OPTIONS", "GET", "PUT")
PROBES = ("/healthz", "/readyz")
PROBE_PATIENCE_SECONDS = 1


class Gate:
    """ASGI middleware that identifies the caller, limits the body, and logs each request."""

    def __init__(self, app: ASGIApp, service: Service, metrics: Metrics) -> None:
        self.app = app
        self.access = Access(service.database)
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        override = headers.get("x-http-method-override", "").upper()
        if override in TUS_METHODS and scope["path"].startswith("/v1/uploads"):
            # For clients that cannot send PATCH. A copy, since the server frames its answer by
            # the method that was really sent.
            scope = {**scope, "method": override}
        given = headers.get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.:-]{1,100}", given) else secrets.token_hex(8)
        state = scope.setdefault("state", {})
        state["body_limit"] = JSON_LIMIT_BYTES
        status, started = 0, time.perf_counter()

        async def send_labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                outgoing = MutableHeaders(scope=message)
                outgoing["X-Request-Id"] = request_id
                outgoing["X-Content-Type-Options"] = "nosniff"
                if scope["path"].startswith("/v1/uploads"):
                    outgoing["Tus-Resumable"] = TUS_VERSION
            await send(message)

        with logs.context(request_id=request_id):
            try:
                state["team"] = await self._admit(scope, headers)
                await self.app(scope, _limited(scope, receive), send_labelled)
            except Exception as error:
                if status:
                    raise
                await errors.respond(error)(scope, receive, send_labelled)
            finally:
                self._record(scope, status, time.perf_counter() - started)

    async def _admit(self, scope: Scope, headers: Headers) -> str | None:
        path, client = scope["path"], (scope.get("client") or [""])[0]
        team = None
        if path not in PROBES:
            team = await self.access.identify(
                headers, client, is_public=not path.startswith("/v1/")
            )
        else:
            # They must answer when the database, which holds the keys, does not.
            with suppress(TimeoutError, SQLAlchemyError):
                async with asyncio.timeout(PROBE_PATIENCE_SECONDS):
                    await self.access.identify(headers, client, is_public=True)
        if "\0" in path:
            raise Refusal("not_found", "No name holds a NUL character.")
        return team

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", None)
        self.metrics.observe(scope["method"] if route else "", route or "other", status, seconds)
        if scope["path"] not in PROBES:
            logs.info(
                "request",
                method=scope["method"],
                path=scope["path"],
                status=status,
                ms=round(seconds * 1000, 1),
                team=scope["state"].get("team"),
            )


def _limited(scope: Scope, receive: Receive) -> Receive:
    """`receive` with the body's size limited. Routes that take files raise the limit first."""
    received = 0

    async def receive_limited() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > (limit := scope["state"]["body_limit"]):
            # FastAPI turns any other exception met while reading a body into a 400.
            raise HTTPException(413, f"The body is larger than the limit of {limit} bytes.")
        return message

    return receive_limited
