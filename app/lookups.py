"""Concurrent look-ups by key, answered by one query.

Clients poll, so most requests are a key check and a status read. A thread and a query for each
would make their cost grow with the number of clients.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar

from starlette.concurrency import run_in_threadpool

Value = TypeVar("Value")


class Lookups(Generic[Value]):
    """Batches concurrent look-ups. Each is answered by a query that began after it was made."""

    def __init__(self, fetch: Callable[[Collection[str]], Mapping[str, Value]]) -> None:
        self._fetch = fetch
        self._waiting: list[tuple[str, asyncio.Future[Value | None]]] = []
        self._fetching: asyncio.Task[None] | None = None

    async def get(self, key: str) -> Value | None:
        """The value for a key; None if there is none."""
        answer: asyncio.Future[Value | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((key, answer))
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._answer_all())
        return await answer

    async def _answer_all(self) -> None:
        while self._waiting:
            asked, self._waiting = self._waiting, []
            found: Mapping[str, Value] | Exception
            try:
                found = await run_in_threadpool(self._fetch, {key for key, _ in asked})
            except Exception as error:
                found = error
            for key, answer in asked:
                if answer.cancelled():
                    continue
                if isinstance(found, Exception):
                    answer.set_exception(found)
                else:
                    answer.set_result(found.get(key))
