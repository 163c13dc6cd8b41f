"""Every way a request can go wrong, answered as a problem document."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from . import logs
from .bodies import CURSOR, NO_CONTROLS, PRINTABLE
from .problems import DISK_FULL, STATUS_OF_CODE, Refusal, is_disk_full

MEDIA_TYPE = "application/problem+json"
CODE_OF_STATUS = {status: code for code, status in reversed(STATUS_OF_CODE.items())}
IN_WORDS = {
    NO_CONTROLS: "give some text, on one line and with no tabs or control characters",
    CURSOR: "give the next_cursor of the page before, unchanged",
    PRINTABLE: "give only printable ASCII characters",
}
"""What to say in place of each pattern that a text must match."""


def invalid(errors: Sequence[Mapping[str, Any]]) -> Refusal:
    """The refusal for a request that failed validation, with its first errors."""

    def describe(error: Mapping[str, Any]) -> str:
        place = ".".join(str(step) for step in error["loc"] if "[" not in str(step))
        message: str = error["msg"].removeprefix("Value error, ")
        if error["type"] == "string_pattern_mismatch":
            message = IN_WORDS.get(error["ctx"]["pattern"], "that is not a value that it can have")
        return f"{place.removeprefix('body.') or 'body'}: {message}"

    return Refusal("invalid_request", "; ".join(dict.fromkeys(map(describe, errors[:10]))))


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return invalid(error.errors())
    if isinstance(error, HTTPException):
        code = CODE_OF_STATUS.get(error.status_code, "bad_request")
        return Refusal(code, error.detail, dict(error.headers or {}))
    if isinstance(error, ClientDisconnect):
        return Refusal("bad_request", "The connection closed before the whole body had arrived.")
    logs.exception("request failed")
    if is_disk_full(error):
        return Refusal("resource_limit", DISK_FULL)
    if isinstance(error, OperationalError | PoolTimeout):
        return Refusal("unavailable", "The database is not answering.", {"Retry-After": "5"})
    return Refusal("internal", "The service failed. Its log has the cause, under X-Request-Id.")


def respond(error: Exception) -> Response:
    """The problem document for any exception. Unexpected ones are logged."""
    refusal = _as_refusal(error)
    return Response(
        refusal.problem.model_dump_json(), refusal.problem.status, refusal.headers, MEDIA_TYPE
    )


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI entries for the refusals that a route can give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"content": content} for status in statuses}
