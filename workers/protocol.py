"""What a worker and its subprocess say to each other: one JSON object a message."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from wxaudit.app.contents import Contents, Found
from wxaudit.app.problems import Problem
from wxaudit.physics.core.profile import Profile
from wxaudit.physics.core.report import Description, Time
from wxaudit.physics.report.history.summary import RunSummary


class Files(BaseModel):
    """The files of one dataset, and what to call them in messages."""

    paths: list[str]
    names: list[str] | None = None


class Job(BaseModel):
    """The worker's first message: all that the subprocess needs for its work."""

    kind: Literal["audit", "inspection", "map"]
    inputs: dict[str, Files]
    options: dict[str, Any] = {}
    calibrates: bool = False
    profile: str | None = None
    """The profile to judge by or to extend, as JSON."""
    profile_name: str | None = None
    folder: str
    checkpoint_folder: str
    checkpoint_seconds: float
    dask_scheduler: str
    dask_workers: int | None
    has_history: bool = False
    is_scheduled: bool = False
    undated: Time
    """Stands for the start of a forecast that has no dates."""


class Progress(BaseModel):
    """The job's stage, and the share of it that is done."""

    says: Literal["progress"] = "progress"
    stage: str
    fraction: float


class Opened(BaseModel):
    """What a scheduled audit's forecast holds. The worker ends the job if that is not its run."""

    says: Literal["opened"] = "opened"
    found: Found


class HistoryWanted(BaseModel):
    """A request for the model's earlier runs, which is answered with `History`."""

    says: Literal["history_wanted"] = "history_wanted"
    start: Time
    setup: str


class History(BaseModel):
    """The summaries of the model's earlier runs, the latest first."""

    runs: list[RunSummary]


class MapWanted(BaseModel):
    """A request to a job of the kind `map`, which answers any number of them."""

    view: str
    """A `MapView` as JSON."""
    notes: list[str]
    """What the worker knows of the datasets, for the map to tell."""


class Drawn(BaseModel):
    """The answer to `MapWanted`: a `DrawnMap` as JSON."""

    says: Literal["drawn"] = "drawn"
    content: str


class Audited(BaseModel):
    """The ending of an audit: its summary, and the files that it wrote."""

    says: Literal["audited"] = "audited"
    summary: RunSummary
    outputs: list[str]
    contents: Contents | None
    reason: str | None
    """The headline of its worst finding, or else what it was held against."""
    regression: str | None


class Calibrated(BaseModel):
    """The ending of a calibration."""

    says: Literal["calibrated"] = "calibrated"
    profile: Profile


class Described(BaseModel):
    """The ending of an inspection."""

    says: Literal["described"] = "described"
    description: Description


class Failed(BaseModel):
    """The ending of a job that another attempt would not help."""

    says: Literal["failed"] = "failed"
    error: Problem
    traceback: str | None = None


class Interrupted(BaseModel):
    """The ending of a job that is worth another attempt, which `counts` against the limit."""

    says: Literal["interrupted"] = "interrupted"
    cause: str
    counts: bool = True


Ending = Audited | Calibrated | Described | Failed | Interrupted
Message = Progress | Opened | HistoryWanted | Drawn | Ending
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="says")])
