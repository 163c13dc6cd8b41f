"""Making and deleting datasets."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, exists, or_, select
from sqlalchemy.orm import Session

from wxaudit.app.problems import Refusal
from wxaudit.app.store import garbage
from wxaudit.app.store.tables import Audit, Dataset, Json, new_id
from wxaudit.physics.core.redaction import redact

UNFINISHED = ("queued", "running")


def name_for(names: Sequence[str]) -> str:
    first: str = redact(names[0])
    return first if len(names) == 1 else f"{first} and {len(names) - 1} more"


def of_uris(team: str, uris: Sequence[str], name: str | None = None) -> Dataset:
    name = name or name_for(uris)
    return Dataset(id=new_id(), team=team, name=name, status="inspecting", uris=[*uris], files=[])


def of_files(team: str, files: list[Json], name: str | None = None) -> Dataset:
    name = name or name_for([file["name"] for file in files])
    return Dataset(id=new_id(), team=team, name=name, status="inspecting", uris=[], files=files)


def add(session: Session, dataset: Dataset) -> Dataset:
    session.add(dataset)
    garbage.keep(session, dataset.prefix)
    session.flush()
    return dataset


def is_in_use() -> ColumnElement[bool]:
    roles = (Audit.forecast, Audit.reference, Audit.truth)
    return exists().where(Audit.status.in_(UNFINISHED), or_(*(r == Dataset.id for r in roles)))


def remove(session: Session, dataset: Dataset) -> None:
    """The caller holds the team's lock. Files named by URI are never touched."""
    if session.scalar(select(Dataset.id).where(Dataset.id == dataset.id, is_in_use())):
        raise Refusal(
            "conflict", "A queued or running audit uses this dataset. Wait for it, or cancel it."
        )
    garbage.discard(session, dataset.prefix)
    session.delete(dataset)
