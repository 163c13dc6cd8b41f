"""RFC 9457 problem documents, for refused requests and for failed work alike."""

import errno
from http import HTTPStatus
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from wxaudit.physics.core.redaction import redact

STATUS_OF_CODE = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "stalled": 408,
    "conflict": 409,
    "gone": 410,
    "unsupported_version": 412,
    "too_large": 413,
    "unsupported_media_type": 415,
    "invalid_request": 422,
    "input_refused": 422,
    "locked": 423,
    "missed": 424,
    "queue_full": 429,
    "internal": 500,
    "unavailable": 503,
    "resource_limit": 507,
}
LONGEST_DETAIL = 4000


class Problem(BaseModel):
    """Why a request was refused or a piece of work failed, as in RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="What went wrong, for programs.")
    detail: Annotated[str, AfterValidator(redact)] = Field(
        description="The cause and the cure, for people."
    )


def problem(code: str, detail: str) -> Problem:
    """The problem document for a code, with its detail redacted and cut to a safe length."""
    status, detail = STATUS_OF_CODE[code], redact(detail)
    if len(detail) > LONGEST_DETAIL:
        # It may quote what was sent. The cause comes first and the cure last.
        detail = f"{detail[: LONGEST_DETAIL // 2]} [...] {detail[-LONGEST_DETAIL // 2 :]}"
    printable = detail.encode(errors="backslashreplace").decode()
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=printable)


class Refusal(Exception):
    """A request that the service will not carry out."""

    def __init__(self, code: str, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(detail)
        self.problem = problem(code, detail)
        self.headers = headers or {}


DISK_FULL = (
    "The service's disk is full. Nothing already stored was harmed; "
    "delete datasets or audits, or free some space, and try again."
)


def is_disk_full(error: BaseException | None) -> bool:
    """Whether the system, SQLite or PostgreSQL gave lack of space as the cause."""
    while error is not None:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
            or getattr(error, "sqlstate", None) == "53100"
        ):
            return True
        error = error.__cause__ or error.__context__
    return False
