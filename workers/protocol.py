"""What a worker and its subprocess say to each other: one JSON object a message."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from wxaudit.app.problems import Problem
from wxaudit.physics.core.profile import Profile
from wxaudit.physics.core.report import Description, Time
from wxaudit.physics.report.history.summary import RunSummary


class Files(BaseModel):
    paths: list[str]
    names: list[str] | None = None


class Job(BaseModel):
    kind: Literal["audit", "inspection"]
    inputs: dict[str, Files]
    options: dict[str, Any] = {}
    calibrates: bool = False
    profile: str | None = None
    """As JSON: the one to judge by, or to extend."""
    folder: str
    checkpoint_folder: str
    checkpoint_seconds: float
    dask_scheduler: str
    dask_workers: int | None
    has_history: bool = False
    undated: Time
    """Stands for the start of a forecast that has no dates."""


class Progress(BaseModel):
    says: Literal["progress"] = "progress"
    stage: str
    fraction: float


class HistoryWanted(BaseModel):
    """Answered with `History`."""

    says: Literal["history_wanted"] = "history_wanted"
    start: Time
    setup: str


class History(BaseModel):
    runs: list[RunSummary]


class Audited(BaseModel):
    says: Literal["audited"] = "audited"
    summary: RunSummary
    outputs: list[str]


class Calibrated(BaseModel):
    says: Literal["calibrated"] = "calibrated"
    profile: Profile


class Described(BaseModel):
    says: Literal["described"] = "described"
    description: Description


class Failed(BaseModel):
    says: Literal["failed"] = "failed"
    error: Problem
    traceback: str | None = None


class Interrupted(BaseModel):
    """No fault of the input's, as far as anyone can tell: worth another attempt."""

    says: Literal["interrupted"] = "interrupted"
    cause: str
    counts: bool = True


Ending = Audited | Calibrated | Described | Failed | Interrupted
Message = Progress | HistoryWanted | Ending
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="says")])
