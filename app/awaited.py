"""The files that a scheduled audit waits for, and what a listing of them shows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from .bodies import Expected
from .problems import Refusal
from .sources import Listed, SourceRoots


class Listing(BaseModel):
    """One look at a run's files: what is lacking, or hashes of their names, sizes and times."""

    lacking: str | None = None
    fingerprint: str = ""
    last_change: datetime | None = None
    by_role: dict[str, str] = {}
    """The fingerprints of the run's own files, which leaves out the archives."""
    count: int = 0
    """How many those are."""

    def has_more_than(self, earlier: "Listing") -> bool:
        """Whether any of the run's files is new or rewritten, and not merely deleted."""
        if self.by_role == earlier.by_role:
            return False
        ours, theirs = self.last_change, earlier.last_change
        return self.count >= earlier.count or bool(ours and theirs and ours > theirs)


class Shortfall(BaseModel):
    """Why files that are there are not the whole run."""

    kind: Literal["wrong_run", "partial", "unreadable"]
    text: str
    is_replaced: bool = False
    """Whether a later run has taken the run's place."""


class Arrival(BaseModel):
    """A schedule's terms for one run, which outlive it, and what was seen of the run's files."""

    uris: dict[str, list[str]]
    settle_seconds: float
    min_files: int
    archives: list[str] = []
    """References and truths whose templates name no time, so that no run writes them."""
    expect: Expected = Expected()
    starts: tuple[datetime, datetime] | None = None
    """The earliest and the latest start that a forecast of this run can have."""
    shares_paths: bool = False
    """Whether a later run is written to the same paths."""
    is_whole: bool = False
    """Whether a user has said that the run is whole as it is."""
    revision: int = 0
    waits_from: datetime | None = None

    fingerprint: str | None = None
    unchanged_since: datetime | None = None
    seen: Listing = Listing()
    """The last listing before the audit."""
    watched: Listing | None = None
    """The last listing that started another audit, after this one had ended."""
    shortfall: Shortfall | None = None
    """What a worker found wrong when it last opened the files."""
    is_opened: bool = False
    """Whether that was since they last changed."""


def _fingerprint(files: Iterable[Listed]) -> str:
    return hashlib.sha256(repr(list(files)).encode()).hexdigest()


def list_files(roots: SourceRoots, arrival: Arrival) -> Listing:
    """Lists a run's files. Raises Refusal if any is out of bounds."""
    everything, own = [], defaultdict[str, list[Listed]](list)
    for role, uris in arrival.uris.items():
        for uri in uris:
            is_archive = role != "forecast" and uri in arrival.archives
            try:
                files = roots.top_files(uri) if is_archive else roots.files(uri)
            except Refusal:
                raise
            except Exception as error:
                return Listing(lacking=f"{uri} could not be listed ({type(error).__name__})")
            if not files:
                return Listing(lacking=f"nothing matched {uri}")
            everything += files
            own[role] += [] if is_archive else files
        if role == "forecast" and (count := len(own[role])) < arrival.min_files:
            lack = f"only {count} of {arrival.min_files} files matched {', '.join(uris)}"
            return Listing(lacking=lack, count=count)
    changes = [file.changed for file in everything if file.changed]
    is_dated = len(changes) == len(everything)
    return Listing(
        fingerprint=_fingerprint(everything),
        last_change=datetime.fromtimestamp(max(changes), UTC) if is_dated else None,
        by_role={role: _fingerprint(files) for role, files in own.items()},
        count=sum(map(len, own.values())),
    )
