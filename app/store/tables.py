"""The SQL tables. Any change needs a migration in migrations/versions."""

import secrets
import threading
import time
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    TypeDecorator,
    UniqueConstraint,
    literal_column,
    select,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, mapped_column

from wxaudit.physics.core.redaction import redact
from wxaudit.physics.report.history.summary import NO_DATE

Json = dict[str, Any]

_id_lock = threading.Lock()
_last_microsecond = 0


def new_id() -> str:
    """A new id. It is unguessable, and sorts by time so that it can serve as a page cursor."""
    global _last_microsecond
    with _id_lock:
        _last_microsecond = max(_last_microsecond + 1, time.time_ns() // 1000)
        return f"{_last_microsecond:014x}{secrets.token_hex(9)}"


class UtcTime(TypeDecorator[datetime]):
    """A column of times in UTC, stored with no zone since SQLite keeps none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Table(DeclarativeBase):
    """The base of all tables, which sets the names of constraints and the types of columns."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcTime,
        float: Double,
        Json: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
        list[Json]: JSON(none_as_null=True),
    }


class Team(Table):
    """A team, which owns its keys, datasets and audits and sees no other's."""

    __tablename__ = "teams"

    name: Mapped[str] = mapped_column(primary_key=True)
    webhook_secret: Mapped[str]


class Owned(Table):
    """Something that only its team may see."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id, sort_order=-1)
    team: Mapped[str] = mapped_column(ForeignKey("teams.name"), index=True, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=lambda: datetime.now(UTC), sort_order=-1)


class Leased(Owned):
    """Work that one worker holds at a time. Only the holder of the latest attempt may write."""

    __abstract__ = True

    status: Mapped[str] = mapped_column(index=True)
    error: Mapped[Json | None]
    attempts: Mapped[int] = mapped_column(default=0)
    interruptions: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[datetime | None] = mapped_column(index=True)
    started_at: Mapped[datetime | None]


class ApiKey(Owned):
    """A team's API key. Only its SHA-256 digest is stored."""

    __tablename__ = "api_keys"

    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[datetime | None]


class StoredDataset(Leased):
    """Uploaded files, or paths and URIs, with what an inspection found in them."""

    __tablename__ = "datasets"
    __table_args__ = (Index(None, "team", "started_at"),)

    name: Mapped[str]
    files: Mapped[list[Json]] = mapped_column(default=list)
    uris: Mapped[list[str]] = mapped_column(default=list)
    description: Mapped[Json | None]
    used_at: Mapped[datetime] = mapped_column(default=lambda: datetime.now(UTC))

    @property
    def start(self) -> datetime | None:
        """The forecast's first start, once an inspection has found it."""
        found = self.description or {}
        times = found.get("starts") or found.get("times")
        start = min(map(datetime.fromisoformat, times)) if times else None
        return self.created_at if start == NO_DATE else start

    @property
    def file_names(self) -> str:
        """Its uploads, or its URIs and the files found at them so far, one a line."""
        found = (self.description or {}).get("files", []) if self.uris else []
        names = [*(file["name"] for file in self.files), *self.uris, *found]
        return "\n".join(dict.fromkeys(map(redact, names)))

    @property
    def prefix(self) -> str:
        """The storage prefix of its uploaded files."""
        return f"datasets/{self.id}"

    def key(self, index: int) -> str:
        """The storage key of one file. Each has a folder, so that two may share a base name."""
        return f"{self.prefix}/{index}/{self.files[index]['name']}"


class Upload(Owned):
    """A tus upload. Its offset is the size of its spool file; its dataset takes its id."""

    __tablename__ = "uploads"

    name: Mapped[str]
    length: Mapped[int] = mapped_column(BigInteger)
    tus_metadata: Mapped[str]
    is_complete: Mapped[bool] = mapped_column(default=False)
    expires_at: Mapped[datetime]


class Batch(Owned):
    """Audits that were requested together, with a cached summary of them."""

    __tablename__ = "batches"

    model: Mapped[str | None]
    webhook_url: Mapped[str | None]
    finished_at: Mapped[datetime | None]
    pooled: Mapped[Json | None] = mapped_column(deferred=True)
    pooled_from: Mapped[str | None]
    """A digest of the members that `pooled` covers."""


class StoredProfile(Owned):
    """A profile as JSON, or the state of its calibration."""

    __tablename__ = "profiles"

    name: Mapped[str]
    status: Mapped[str]
    error: Mapped[Json | None]
    summary: Mapped[Json | None]
    content: Mapped[str | None] = mapped_column(deferred=True)
    files: Mapped[str | None]
    """The names of the archive's files, one a line."""

    @property
    def is_usable(self) -> bool:
        """Whether it is ready, and from enough times for an audit."""
        return self.status == "ready" and not (self.summary or {}).get("shortfall")


class StoredComparison(Owned):
    """The audits of several models, and their comparison as JSON once it is made."""

    __tablename__ = "comparisons"

    name: Mapped[str]
    models: Mapped[list[Json]]
    """Each model's name, the ids of its audits and of those `queued` for it, and their files."""
    result: Mapped[str | None] = mapped_column(deferred=True)


class Schedule(Owned):
    """An audit that recurs at cron times, of files named by templates."""

    __tablename__ = "schedules"

    model: Mapped[str]
    cron: Mapped[str]
    timezone: Mapped[str]
    forecast: Mapped[str | list[str]] = mapped_column(JSON)
    reference: Mapped[str | list[str] | None] = mapped_column(JSON)
    truth: Mapped[str | list[str] | None] = mapped_column(JSON)
    offset_hours: Mapped[float]
    cycle_hours: Mapped[float | None]
    deadline_hours: Mapped[float]
    settle_seconds: Mapped[float]
    min_files: Mapped[int]
    expect: Mapped[Json | None]
    watch_hours: Mapped[float]
    notify: Mapped[list[Json] | None]
    """The `url` of each address for notices, which is a secret, and the `label` that is shown."""
    notify_on: Mapped[str]
    dashboard_url: Mapped[str | None]
    """The address at which the schedule's notices were set up, for their links."""
    revision: Mapped[int] = mapped_column(default=1)
    options: Mapped[Json]
    webhook_url: Mapped[str | None]
    profile: Mapped[str | None]
    paused: Mapped[bool]
    next_due_at: Mapped[datetime | None] = mapped_column(index=True)


class RunRecord(Owned):
    """The summary of one audit of a run, or its failure. It has the audit's id, and outlives it."""

    __tablename__ = "looks"
    __table_args__ = (
        Index(None, "team", "model", "start"),
        Index(None, "team", "model", "time"),
        Index(None, "team", "model", "setup", "stands", "start"),
    )

    model: Mapped[str | None]
    start: Mapped[datetime]
    setup: Mapped[str]
    verdict: Mapped[str]
    summary: Mapped[Json] = mapped_column(deferred=True)
    status: Mapped[str]
    is_filed: Mapped[bool] = mapped_column(index=True, default=False)
    stands: Mapped[bool] = mapped_column(default=True)
    """False once a later audit of the run has covered all that this one did."""
    batch: Mapped[str | None]
    time: Mapped[datetime | None]
    made_up_by: Mapped[str | None]
    headlines: Mapped[str] = mapped_column(default="")
    contents: Mapped[Json | None] = mapped_column(deferred=True)
    """The leads, members, variables and levels that it found; if it failed, those it expected."""
    is_called_whole: Mapped[bool] = mapped_column(default=False)
    schedule: Mapped[str | None]
    terms: Mapped[str | None]
    """A digest of a scheduled audit's options, profile and paths."""
    is_rewritten: Mapped[bool] = mapped_column(default=False)
    """Whether it failed on files that were written after its run had been audited."""
    miss: Mapped[str | None]
    reason: Mapped[str | None]
    regression: Mapped[str | None]
    told: Mapped[str | None]
    """The state that notices gave for its run, or left standing since it had not changed."""


def _link(table: str) -> Mapped[str | None]:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="SET NULL"), index=True)


class Audit(Leased):
    """One requested audit: its inputs, its place in the queue, its progress and its outcome."""

    __tablename__ = "audits"
    __table_args__ = (
        UniqueConstraint("schedule", "due_at"),
        Index(None, "team", "model"),
        Index(None, "schedule", "time"),
        Index(None, "team", "started_at"),
    )

    model: Mapped[str | None]
    forecast: Mapped[str | None] = _link("datasets")
    reference: Mapped[str | None] = _link("datasets")
    truth: Mapped[str | None] = _link("datasets")
    forecast_name: Mapped[str]
    forecast_files: Mapped[str | None] = mapped_column(deferred=True)
    """The names of all the forecast's files, one a line, to search in."""
    reference_name: Mapped[str | None]
    truth_name: Mapped[str | None]
    options: Mapped[Json]
    webhook_url: Mapped[str | None]
    profile: Mapped[str | None]
    profile_name: Mapped[str | None]
    calibrates: Mapped[str | None]
    """The profile that it learns, in place of a report; `profile` is then the one it extends."""
    batch: Mapped[str | None] = _link("batches")
    is_bulk: Mapped[bool] = mapped_column(default=False)
    """Whether it is part of a batch or a backfill, which the team's other audits go ahead of."""
    series: Mapped[str | None] = mapped_column(index=True)
    """Audits that share it are judged in order of `series_time`."""
    series_time: Mapped[datetime | None]

    schedule: Mapped[str | None] = _link("schedules")
    due_at: Mapped[datetime | None]
    time: Mapped[datetime | None]
    deadline: Mapped[datetime | None]
    arrival: Mapped[Json | None]
    """What a scheduled audit waits for, and what was last seen of it."""
    next_look_at: Mapped[datetime | None] = mapped_column(index=True)
    """When to check for its files again. It is set only while the audit waits for them."""
    lacking: Mapped[str | None]
    miss: Mapped[str | None]
    next_watch_at: Mapped[datetime | None] = mapped_column(index=True)
    """When to check whether its run's files have changed since it ended."""
    follows: Mapped[str | None]
    """The audit whose watch found such a change, and so started this one."""
    made_up_by: Mapped[str | None] = column_property(
        select(RunRecord.made_up_by)
        .where(RunRecord.id == literal_column("audits.id"))
        .correlate_except(RunRecord)
        .scalar_subquery()
    )

    stage: Mapped[str] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    verdict: Mapped[str | None]
    outputs: Mapped[list[str]] = mapped_column(default=list)
    finished_at: Mapped[datetime | None]

    @property
    def prefix(self) -> str:
        """The storage prefix of the outputs of all its attempts."""
        return f"audits/{self.id}"

    @property
    def output_prefix(self) -> str:
        """The storage prefix of this attempt, which a worker that lost its lease cannot touch."""
        return f"{self.prefix}/{self.attempts}"


class MapRequest(Owned):
    """A map that a caller waits for. The row is deleted once its answer has been collected."""

    __tablename__ = "map_requests"
    __table_args__ = (UniqueConstraint("audit", "view"),)

    audit: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"))
    view: Mapped[str]
    """What to draw, as JSON."""
    worker: Mapped[str | None]
    """The heartbeat of the worker that draws it. If that stops, another worker may."""
    is_answered: Mapped[bool] = mapped_column(default=False)
    error: Mapped[Json | None]
    drawn: Mapped[str | None] = mapped_column(deferred=True)


class Run(Owned):
    """A model and a start time, with the verdict and headlines that its records add up to."""

    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("team", "model", "start"),)

    model: Mapped[str]
    start: Mapped[datetime]
    status: Mapped[str]
    verdict: Mapped[str]
    audit: Mapped[str]
    audited_at: Mapped[datetime]
    setup: Mapped[str | None]
    audits: Mapped[list[str]]
    findings: Mapped[list[str]]
    schedule: Mapped[str | None]
    time: Mapped[datetime | None]
    miss: Mapped[str | None]
    reason: Mapped[str | None]
    regression: Mapped[str | None]
    headlines: Mapped[str] = mapped_column(deferred=True)


class Delivery(Owned):
    """One webhook message or notice, and the state of the attempts to send it."""

    __tablename__ = "deliveries"

    url: Mapped[str]
    address: Mapped[str | None]
    """A notice's secret address, until it is sent or given up. `url` is then only its label."""
    event: Mapped[str]
    subject: Mapped[str]
    body: Mapped[str]
    status: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[int] = mapped_column(default=0)
    next_attempt_at: Mapped[datetime | None] = mapped_column(index=True)
    last_error: Mapped[str | None]


class Replay(Owned):
    """The first answer to a request that carried an Idempotency-Key."""

    __tablename__ = "replays"
    __table_args__ = (UniqueConstraint("team", "key"),)

    key: Mapped[str]
    fingerprint: Mapped[str]
    response: Mapped[Json]


class Garbage(Table):
    """Stored files that no row owns, or will not own unless a transaction commits."""

    __tablename__ = "garbage"

    prefix: Mapped[str] = mapped_column(primary_key=True)
    collect_at: Mapped[datetime]


class Heartbeat(Table):
    """When a worker or scheduler was last alive."""

    __tablename__ = "heartbeats"

    id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    seen_at: Mapped[datetime]
