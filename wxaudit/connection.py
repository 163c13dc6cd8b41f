"""Requests to a service, repeated for as long as the failure may pass."""

import secrets
import time
from collections.abc import Callable
from typing import IO, Any, TypeVar

import httpx

from wxaudit.physics.core.errors import InputError

Result = TypeVar("Result")

TRANSIENT_STATUSES = frozenset({408, 423, 429, 502, 503, 504})
REFUSALS = frozenset({"input_refused", "invalid_request"})
LOOPBACK = ("localhost", "127.0.0.1", "::1")
FIRST_CONTACT_SECONDS = 8.0
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 15.0
TIMEOUT = httpx.Timeout(120, connect=10)


class ServiceError(RuntimeError):
    """The service could not be reached, or could not do what was asked."""

    def __init__(self, message: str, code: str = "unreachable", status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        """The problem document's code, or `unreachable`, `timeout`, `cancelled`."""
        self.status = status


class TransientError(ServiceError):
    """A failure that may go away."""

    pause = 0.0


def error_from(problem: dict[str, Any]) -> Exception:
    """The exception for a problem document: InputError for a refused input, else ServiceError."""
    if problem["code"] in REFUSALS:
        return InputError(problem["detail"])
    return ServiceError(problem["detail"], problem["code"], problem["status"])


def _problem(response: httpx.Response) -> dict[str, Any]:
    if response.content and response.headers.get("content-type") == "application/problem+json":
        return dict(response.json())
    moved = f"; use {response.headers['location']}" if response.has_redirect_location else ""
    detail = f"{response.url.path} answered {response.status_code} {response.reason_phrase}{moved}"
    return {"code": "unexpected", "detail": detail, "status": response.status_code}


class Connection:
    """An HTTP session with a service, which retries for up to `patience` seconds."""

    def __init__(self, url: str, api_key: str | None, patience: float) -> None:
        try:
            base = httpx.URL(url)
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise InputError(f"{url!r} is no server's address; write it as http://HOST:PORT")
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("the API key holds characters that no key has; copy it again")
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        self.patience = patience
        self._has_answered = False
        self.http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT,
            trust_env=base.host not in LOOPBACK,  # a site's proxy cannot reach this machine
        )

    def once(
        self, method: str, path: str, into: IO[bytes] | None = None, **arguments: Any
    ) -> httpx.Response:
        """Makes one request, with no retry. A success's body goes `into` a file, if given."""
        try:
            with self.http.stream(method, path, **arguments) as response:
                if into and response.is_success:
                    into.seek(0)
                    into.writelines(response.iter_bytes())
                else:
                    response.read()
        except httpx.TransportError as error:
            raise TransientError(
                f"cannot reach {self.url}: {str(error) or type(error).__name__}"
            ) from None
        self._has_answered = True
        if response.is_success:
            return response
        problem = _problem(response)
        if response.status_code not in TRANSIENT_STATUSES:
            raise error_from(problem)
        failure = TransientError(problem["detail"], problem["code"], problem["status"])
        asked = response.headers.get("retry-after", "")
        failure.pause = float(asked) if asked.isdecimal() else 0.0
        raise failure

    def persist(self, attempt: Callable[[], Result]) -> Result:
        """Retries `attempt` while it fails transiently; only briefly if nothing ever answered."""
        pause, failing_since = FIRST_PAUSE, None
        while True:
            try:
                return attempt()
            except TransientError as failure:
                failing_since = failing_since or time.monotonic()
                patience = self.patience
                if not self._has_answered:
                    patience = min(patience, FIRST_CONTACT_SECONDS)
                if (left := failing_since + patience - time.monotonic()) <= 0:
                    raise ServiceError(str(failure), failure.code, failure.status) from None
                time.sleep(min(max(pause, failure.pause), left))
                pause = min(2 * pause, LONGEST_PAUSE)

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Makes a request with retries. A POST has an idempotency key, so it is safe to repeat."""
        if method == "POST":
            given = arguments.get("headers", {})
            arguments["headers"] = {"Idempotency-Key": secrets.token_hex(16)} | given
        return self.persist(lambda: self.once(method, path, **arguments))

    def json(self, method: str, path: str, **arguments: Any) -> dict[str, Any]:
        """Makes a request with retries, and parses its JSON answer."""
        try:
            return dict(self.request(method, path, **arguments).json())
        except InputError:
            raise
        except (ValueError, TypeError):
            raise ServiceError(f"{self.url} is no wxaudit service", "unexpected") from None
