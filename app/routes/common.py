"""What the routes share: the caller, paging, waiting, and creating work exactly once."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Header, Query, Request
from pydantic import BaseModel
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from wxaudit.physics.core.options import parse_options

from .. import errors, webhook_targets
from ..bodies import CURSOR
from ..lookups import Lookups
from ..problems import Refusal
from ..service import Service
from ..sources import SourceRoots
from ..store import reserve, teams
from ..store.database import Row, require_owned
from ..store.tables import Replay
from ..views import Page

View = TypeVar("View", bound=BaseModel)
Result = TypeVar("Result")

POLL_SECONDS = 0.2
LONGEST_WAIT_SECONDS = 3600
WRITE_REFUSALS = errors.documented(409, 413, 429, 507)


@cache
def _lookups(service: Service, table: type[Row]) -> Lookups[Row]:
    return Lookups(partial(service.database.rows, table))


@cache
def _one_at_a_time() -> CapacityLimiter:
    return CapacityLimiter(1)


async def in_turn(work: Callable[[], Result]) -> Result:
    """Runs slow work in a thread, one piece at a time, so that it cannot starve other calls."""
    return await to_thread.run_sync(work, limiter=_one_at_a_time())


@dataclass(frozen=True)
class Caller:
    """The team that made a request, and the service that answers it."""

    service: Service
    team: str

    async def find(self, table: type[Row], id: str) -> Row:
        """The team's row with this id. Raises Refusal if it has none."""
        return require_owned(await _lookups(self.service, table).get(id), table, self.team, id)

    @cached_property
    def source_roots(self) -> SourceRoots:
        """Where the team may read. Ask for it before a transaction, since it takes a connection."""
        return self.service.source_roots(self.team)

    def require_sources(self, uris: Iterable[str]) -> None:
        """Raises Refusal unless the team may read all of these paths and URIs."""
        self.source_roots.require(uris)

    def check_terms(self, options: dict[str, Any] | None, webhook_url: str | None) -> None:
        """Refuses invalid options, files in them that are out of bounds, and a bad webhook."""
        self.require_sources(map(str, parse_options(options or {}).paths()))
        webhook_targets.check_url(webhook_url, self.service.settings.webhook_private_networks)

    def create_once(
        self, key: str | None, request: object, view: type[View], make: Callable[[Session], View]
    ) -> View:
        """Runs `make` in a transaction, or replays its answer to the same key and request."""
        text = json.dumps([view.__name__, request], sort_keys=True, default=str)
        fingerprint = hashlib.sha256(text.encode()).hexdigest()
        with self.service.database.write() as session:
            teams.lock_team(session, self.team)
            if key is None:
                return make(session)
            first = session.scalar(select(Replay).filter_by(team=self.team, key=key))
            if first is None:
                made = make(session)
                response = made.model_dump(mode="json")
                session.add(
                    Replay(team=self.team, key=key, fingerprint=fingerprint, response=response)
                )
                return made
            if first.fingerprint != fingerprint:
                raise Refusal(
                    "invalid_request", "This Idempotency-Key was used for a different request."
                )
            return view.model_validate(first.response)


async def _caller(request: Request) -> Caller:
    return Caller(request.app.state.service, request.state.team)


Calling = Annotated[Caller, Depends(_caller)]
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="A repeat gets the first answer and creates nothing."),
]
Wait = Annotated[
    float,
    Query(ge=0, allow_inf_nan=False, description="Seconds to wait for a final status."),
]


def _lend_room(caller: Calling) -> Iterator[None]:
    with reserve.lent(caller.service.settings.data_dir):
        yield


FREES_SPACE = [Depends(_lend_room)]
"""The dependencies of routes that must work on a full disk."""


@dataclass
class Paging:
    """The query parameters of a list: where the page begins, and how long it is."""

    cursor: Annotated[str | None, Query(pattern=CURSOR)] = None
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def cut(self, rows: Sequence[Row], view: Callable[[Row], View]) -> Page[View]:
        """A page from `rows`, which holds one more than the limit if there is a next page."""
        cursor = rows[self.limit - 1].id if len(rows) > self.limit else None
        return Page(items=[view(row) for row in rows[: self.limit]], next_cursor=cursor)

    def rows(
        self, session: Session, table: type[Row], *conditions: ColumnElement[bool]
    ) -> Sequence[Row]:
        """The page's rows, the newest first, and one more if there is a next page."""
        query = select(table).where(*conditions).order_by(table.id.desc()).limit(self.limit + 1)
        return session.scalars(query.where(table.id < self.cursor) if self.cursor else query).all()

    def page(
        self, caller: Caller, table: type[Row], view: type[View], **equal: str | None
    ) -> Page[View]:
        """A page of the team's rows whose columns equal the values given."""
        conditions = [getattr(table, name) == value for name, value in equal.items() if value]
        with caller.service.database.read() as session:
            rows = self.rows(session, table, table.team == caller.team, *conditions)
            return self.cut(rows, view.model_validate)


Paged = Annotated[Paging, Depends()]


async def wait_for(
    request: Request, seconds: float, table: type[Row], id: str, is_final: Callable[[Row], bool]
) -> Row:
    """The caller's row, as soon as it is final or once `seconds` have passed."""
    caller = await _caller(request)
    return await polled(request, seconds, partial(caller.find, table, id), is_final)


async def polled(
    request: Request,
    seconds: float,
    fetch: Callable[[], Awaitable[Result]],
    is_final: Callable[[Result], bool],
) -> Result:
    """Repeats `fetch` until its result is final or time is up, holding no thread in between."""
    end = time.monotonic() + min(seconds, LONGEST_WAIT_SECONDS)
    while True:
        result = await fetch()
        left = end - time.monotonic()
        if left <= 0 or is_final(result) or await request.is_disconnected():
            return result
        await asyncio.sleep(min(POLL_SECONDS, left))
