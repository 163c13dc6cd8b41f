"""Keeps files and rows in step across crashes.

A prefix is marked before files are put under it, and unmarked by the transaction that gives them
an owner. Only marked prefixes are ever removed, so an empty or restored database deletes nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from .. import logs
from ..service import Service
from .database import now
from .tables import Garbage

GRACE = timedelta(days=1)


def discard(session: Session, prefix: str, after: timedelta = timedelta()) -> None:
    """Marks the files under a prefix for removal, once `after` has passed."""
    session.merge(Garbage(prefix=prefix, collect_at=now(session) + after))


def keep(session: Session, prefix: str) -> None:
    """Unmarks a prefix, so that its files stay."""
    session.execute(delete(Garbage).where(Garbage.prefix == prefix))


@contextmanager
def provisional(service: Service, prefixes: Sequence[str]) -> Iterator[None]:
    """Files put under the prefixes are removed at the end, unless `keep` was committed."""
    with service.database.write() as session:
        for prefix in prefixes:
            discard(session, prefix, GRACE)
    try:
        yield
    finally:
        collect(service, Garbage.prefix.in_(prefixes))


def collect(service: Service, which: ColumnElement[bool]) -> None:
    """Removes the marked files that `which` selects. What fails stays marked for a later try."""
    try:
        with service.database.read() as session:
            prefixes = session.scalars(select(Garbage.prefix).where(which)).all()
        for prefix in prefixes:
            service.storage.remove(prefix)
            with service.database.write() as session:
                keep(session, prefix)
    except Exception:
        logs.exception("files not removed")
