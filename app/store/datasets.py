"""Making and deleting datasets."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, exists, or_, select
from sqlalchemy.orm import Session

from wxaudit.physics.core.redaction import redact

from ..problems import Refusal
from . import garbage
from .tables import Audit, Json, StoredDataset, new_id

UNFINISHED = ("queued", "running")


def name_for(names: Sequence[str]) -> str:
    """A dataset's default name, from its files or URIs."""
    first: str = redact(names[0])
    return first if len(names) == 1 else f"{first} and {len(names) - 1} more"


def of_uris(team: str, uris: Sequence[str], name: str | None = None) -> StoredDataset:
    """A new dataset, not yet stored, of files that are read in place."""
    name = name or name_for(uris)
    return StoredDataset(
        id=new_id(), team=team, name=name, status="inspecting", uris=[*uris], files=[]
    )


def of_files(team: str, files: list[Json], name: str | None = None) -> StoredDataset:
    """A new dataset, not yet stored, of uploaded files."""
    name = name or name_for([file["name"] for file in files])
    return StoredDataset(
        id=new_id(), team=team, name=name, status="inspecting", uris=[], files=files
    )


def add(session: Session, dataset: StoredDataset) -> StoredDataset:
    """Stores a new dataset, which makes it the owner of its files."""
    session.add(dataset)
    garbage.keep(session, dataset.prefix)
    session.flush()
    return dataset


def is_in_use() -> ColumnElement[bool]:
    """The SQL condition that a queued or running audit uses a dataset."""
    roles = (Audit.forecast, Audit.reference, Audit.truth)
    return exists().where(
        Audit.status.in_(UNFINISHED), or_(*(r == StoredDataset.id for r in roles))
    )


def remove(session: Session, dataset: StoredDataset) -> None:
    """Deletes a dataset and its uploaded files. The caller holds the team's lock."""
    if session.scalar(select(StoredDataset.id).where(StoredDataset.id == dataset.id, is_in_use())):
        raise Refusal(
            "conflict", "A queued or running audit uses this dataset. Wait for it, or cancel it."
        )
    garbage.discard(session, dataset.prefix)
    session.delete(dataset)
