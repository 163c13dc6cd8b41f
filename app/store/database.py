"""Connections, transactions and the clock, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.orm import Session

from wxaudit.physics.core.errors import InputError

from ..problems import Refusal
from ..settings import ServiceSettings
from .tables import Owned

MIGRATIONS = Path(__file__).parent / "migrations"
MIGRATION_LOCK = 0x77786175

Row = TypeVar("Row", bound=Owned)


def _url(settings: ServiceSettings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir / "state.sqlite"))
    url = make_url(settings.database_url)
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    return url


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


class Database:
    """The SQLite or PostgreSQL database. Opening one brings its schema up to date."""

    def __init__(self, settings: ServiceSettings) -> None:
        url = _url(settings)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # Parameters are hidden since an error would otherwise log the secrets among them.
        if self._is_sqlite:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.engine = self._reader = create_engine(
                url, pool_size=10, max_overflow=-1, hide_parameters=True
            )
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            self.engine = create_engine(
                url,
                pool_size=10,
                pool_pre_ping=True,
                hide_parameters=True,
                connect_args={"connect_timeout": 10},
            )
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        with self.write() as session:
            if not self._is_sqlite:
                session.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            _migrate(session.connection())

    def read(self) -> Session:
        """A session for reading only."""
        return Session(self._reader)

    def rows(self, table: type[Row], ids: Collection[str]) -> dict[str, Row]:
        """The rows that have these ids, by id."""
        with self.read() as session:
            return {row.id: row for row in session.scalars(select(table).where(table.id.in_(ids)))}

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session in one transaction. SQLite has no row locks, so it takes the write lock."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self._is_sqlite:
                session.execute(text("BEGIN IMMEDIATE"))
            yield session


def _migrate(connection: Connection) -> None:
    known = sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if current == known[-1]:
            return
        if current not in known:
            raise InputError(
                f"The database is at revision {current}, from a later release of wxaudit. "
                "Upgrade wxaudit, or restore a backup."
            )
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def now(session: Session) -> datetime:
    """The database's clock, the only one that all hosts share."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    time: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return time.astimezone(UTC)


def lock(session: Session, name: str) -> None:
    """Takes a named lock until the transaction ends. On SQLite a writer is already alone."""
    if session.get_bind().dialect.name != "sqlite":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))


def owned(session: Session, table: type[Row], team: str, id: str, *, lock: bool = False) -> Row:
    """A team's row by its id, locked if asked. Raises Refusal if the team has no such row."""
    row = session.get(table, id, with_for_update={"key_share": True} if lock else None)
    return require_owned(row, table, team, id)


def require_owned(row: Row | None, table: type[Row], team: str, id: str) -> Row:
    """The row, if it is the team's. Another team's is refused as one that does not exist."""
    if row is None or row.team != team:
        noun = table.__name__.removeprefix("Stored").lower()
        raise Refusal("not_found", f"There is no {noun} with id {id!r}.")
    return row
