"""Who is calling. Settled from the headers alone, before any of the body is read."""

from collections.abc import Collection
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from .lookups import Lookups
from .problems import Refusal
from .store import teams
from .store.database import Database

CREATE_A_KEY = "Create an API key with `wxaudit keys create` to serve other hosts."


def is_loopback(host: str) -> bool:
    """Whether a host name or address is this machine's own."""
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _require_local(headers: Headers, client: str) -> None:
    """Refuses all but local callers. Host stops DNS rebinding, and Origin other sites' pages."""
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        is_local = is_loopback(client) and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        is_local = False
    if not is_local:
        raise Refusal("forbidden", f"This service answers only as localhost. {CREATE_A_KEY}")
    if origin is not None and origin.partition("://")[2] != host:
        raise Refusal("forbidden", f"This service refuses other sites' pages. {CREATE_A_KEY}")


class _KeyOwner(NamedTuple):
    team: str
    is_keyless: bool


class Access:
    """Finds a caller's team by API key. Until a key is made, only local callers are served."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._owners = Lookups(self._fetch)

    def _fetch(self, keys: Collection[str]) -> dict[str, _KeyOwner]:
        with self._database.read() as session:
            valid = teams.teams_of_keys(session, keys) if any(keys) else {}
            if valid or teams.has_keys(session):
                return {key: _KeyOwner(team, is_keyless=False) for key, team in valid.items()}
        return dict.fromkeys(keys, _KeyOwner(teams.DEFAULT_TEAM, is_keyless=True))

    async def identify(self, headers: Headers, client: str, *, is_public: bool) -> str | None:
        """The caller's team; None for an anonymous caller of a public route."""
        scheme, _, given = headers.get("authorization", "").partition(" ")
        key = given.strip() if scheme.lower() == "bearer" else ""
        if owner := await self._owners.get(key):
            if owner.is_keyless:
                _require_local(headers, client)
            return owner.team
        if is_public:
            return None
        fault = "The API key is unknown or revoked." if key else "This service needs an API key."
        raise Refusal(
            "unauthorized",
            f"{fault} Send one as 'Authorization: Bearer KEY'.",
            {"WWW-Authenticate": "Bearer"},
        )
