"""The order in which waiting work gets a slot.

A free slot goes to the team that holds fewest, and among equals to the one served longest ago.
Within a team, single and scheduled audits pass batches and backfills. A series, which is a batch
of one model or the audits of one schedule, goes by start time, since each is the next's baseline.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from .datasets import UNFINISHED
from .tables import Audit, Leased, StoredDataset

NEVER = datetime.min.replace(tzinfo=UTC)


def _interleave_teams(
    session: Session, table: type[Leased], waiting: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    held = Counter(session.scalars(select(table.team).where(table.lease_until.is_not(None))))
    turns = []
    for team in waiting:
        served = session.scalar(select(func.max(table.started_at)).where(table.team == team))
        turns.append((held[team], served or NEVER, waiting[team][0], team, 0))
    heapq.heapify(turns)
    while turns:
        slots, served, first, team, index = heapq.heappop(turns)
        yield waiting[team][index]
        if index + 1 < len(waiting[team]):
            heapq.heappush(turns, (slots + 1, served, first, team, index + 1))


def of_inspections(session: Session) -> Iterator[str]:
    """The ids of the datasets that wait to be inspected, in the order in which they go."""
    is_bulk = select(Audit.id).where(Audit.forecast == StoredDataset.id, Audit.is_bulk).exists()
    query = select(StoredDataset.team, StoredDataset.id).filter_by(
        status="inspecting", lease_until=None
    )
    waiting = defaultdict(list)
    for team, id in session.execute(query.order_by(is_bulk, StoredDataset.id)):
        waiting[team].append(id)
    return _interleave_teams(session, StoredDataset, waiting)


def of_audits(session: Session, *, startable: bool = True) -> Iterator[str]:
    """The ids of the audits that wait for a slot, in the order in which they go.

    Unless `startable`, it includes those that wait to learn their turn in a series.
    """
    rows = session.execute(
        select(
            Audit.id,
            Audit.team,
            Audit.is_bulk,
            Audit.series,
            Audit.series_time,
            Audit.next_look_at.is_not(None).label("awaits_files"),
            (StoredDataset.status == "inspecting").label("is_uninspected"),
        )
        .outerjoin(StoredDataset, StoredDataset.id == Audit.forecast)
        .where(Audit.status == "queued", Audit.lacking.is_(None))
        .order_by(Audit.id)
    ).all()
    first: dict[str, str] = {}
    held_from: dict[str, datetime] = {}
    for row in rows:
        if row.series:
            first.setdefault(row.series, row.id)
            if row.awaits_files or (row.is_uninspected and row.series_time is None):
                time = row.series_time or NEVER
                held_from[row.series] = min(time, held_from.get(row.series, time))

    def is_held(row: Any) -> bool:
        return row.series in held_from and (row.series_time or NEVER) >= held_from[row.series]

    def turn(row: Any) -> tuple[bool, str, datetime]:
        return row.is_bulk, first.get(row.series, row.id), row.series_time or NEVER

    waiting = defaultdict(list)
    for row in sorted(rows, key=turn):
        if not row.awaits_files and not (startable and is_held(row)):
            waiting[row.team].append(row.id)
    return _interleave_teams(session, Audit, waiting)


def places(session: Session, ids: Collection[str]) -> dict[str, int]:
    """The place in the queue of each of these audits that waits for a slot; 1 is next."""
    order = of_audits(session, startable=False) if ids else ()
    return {id: place for place, id in enumerate(order, 1) if id in ids}


def ahead_in_series(session: Session, audit: Audit) -> set[str]:
    """The statuses of the unfinished audits that may belong in this one's baseline."""
    if audit.series is None:
        return set()
    ahead = select(Audit.status).where(
        Audit.series == audit.series,
        Audit.id != audit.id,
        Audit.status.in_(UNFINISHED),
        Audit.lacking.is_(None),
        or_(Audit.series_time.is_(None), Audit.series_time < audit.series_time),
    )
    return set(session.scalars(ahead.distinct()))
