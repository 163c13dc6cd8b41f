"""What the API answers with."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from wxaudit.physics.core.redaction import redact
from wxaudit.physics.core.report import Description, Verdict
from wxaudit.physics.report.history.pooling import PooledSummary
from wxaudit.physics.report.history.summary import Headline
from wxaudit.physics.report.season.model import Season

from .bodies import Expected, NotifyOn
from .problems import Problem

AuditStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
DatasetStatus = Literal["inspecting", "ready", "rejected"]
RunStatus = Literal["audited", "missed", "failed"]
Miss = Literal["absent", "wrong_run", "partial"]
RunReason = Literal[
    "new",
    "not_audited",
    "files_changed",
    "schedule_changed",
    "forced",
    "under_way",
    "unchanged",
    "files_gone",
]
DeliveryStatus = Literal["pending", "delivered", "failed"]

Item = TypeVar("Item", bound=BaseModel)
Shown = TypeVar("Shown")
Redacted = Annotated[Shown, AfterValidator(redact)]
"""A value without the passwords and signatures of any addresses in it."""


class ApiModel(BaseModel):
    """The base of the API's answers, which can be made from database rows."""

    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Page(ApiModel, Generic[Item]):
    """One page of a list."""

    items: list[Item]
    next_cursor: str | None = Field(description="Pass as `cursor` for the next page.")


class StoredFile(ApiModel):
    """An uploaded file's name, and its size in bytes."""

    name: str
    size: int


class DatasetView(ApiModel):
    """A dataset, and what it holds once it has been inspected."""

    id: str
    name: Redacted[str]
    status: DatasetStatus
    files: list[StoredFile]
    uris: Redacted[list[str]]
    description: Description | None
    error: Problem | None
    created_at: datetime


class UploadView(ApiModel):
    """A resumable upload, with its full length in bytes."""

    id: str = Field(description="Also the id of the dataset that the upload becomes.")
    name: str
    length: int
    expires_at: datetime


class BatchAudit(ApiModel):
    """The status of one audit in a batch."""

    id: str
    status: AuditStatus
    progress: float = Field(description="From 0 to 1.")
    verdict: Verdict | None
    error: Problem | None
    forecast: str | None = Field(description="Null while files are awaited, or once deleted.")
    forecast_name: Redacted[str]


class AuditView(BatchAudit):
    """An audit: its inputs, status and progress, and its verdict once it has one."""

    stage: str
    place: int | None = Field(None, description="Among those waiting for a slot; 1 is next.")
    lacking: Redacted[str | None] = Field(None, description="What a scheduled audit waits for.")
    miss: Miss | None = Field(None, description="How a run that was missed fell short.")
    follows: str | None = Field(None, description="The audit after which its run's files changed.")
    made_up_by: str | None = Field(None, description="The audit that saw the run this one did not.")
    model: str | None
    reference: str | None
    reference_name: Redacted[str | None]
    truth: str | None
    truth_name: Redacted[str | None]
    profile: str | None = None
    profile_name: Redacted[str | None] = None
    options: Redacted[dict[str, Any]]
    webhook_url: str | None
    outputs: list[str] = Field(description="The files that can be downloaded.")
    attempts: int
    batch: str | None
    schedule: str | None
    due_at: datetime | None
    time: datetime | None = Field(description="The time put into the schedule's templates.")
    deadline: datetime | None = Field(description="When files still absent count as missed.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class BatchSummary(PooledSummary, Season):
    """The pooled results of a batch's finished audits, with a count of the others."""

    total: int = Field(0, description="The members: `runs` and those in `not_run`.")
    not_run: dict[str, int] = Field(
        {}, description="By error code, or else by status: cancelled, queued or running."
    )


class BatchView(ApiModel):
    """A batch of audits, and how far they have come."""

    id: str
    status: Literal["running", "finished"]
    model: str | None
    total: int = 0
    ended: int = Field(0, description="How many of the `total` audits have a final status.")
    verdicts: dict[Verdict, int] = Field({}, description="How many audits have each so far.")
    audits: list[BatchAudit]
    summary: BatchSummary | None = Field(description="Of the audits so far. Null in a list.")
    created_at: datetime
    finished_at: datetime | None


def _labels(addresses: list[Any] | None) -> list[str]:
    return [each if isinstance(each, str) else each["label"] for each in addresses or ()]


class ScheduleView(ApiModel):
    """A schedule, and when it is next due."""

    id: str
    model: str
    cron: str
    timezone: str
    forecast: str | list[str]
    reference: str | list[str] | None
    truth: str | list[str] | None
    offset_hours: float
    cycle_hours: float | None
    deadline_hours: float
    settle_seconds: float
    min_files: int
    expect: Expected | None = None
    watch_hours: float = 72
    notify: Annotated[list[str], BeforeValidator(_labels)] = Field(
        [], description="A label for each address. The addresses themselves are never shown."
    )
    notify_on: NotifyOn = "change"
    revision: int = Field(1, description="Rises with each change of its fields.")
    options: dict[str, Any]
    webhook_url: str | None
    profile: str | None = None
    paused: bool
    next_due_at: datetime | None
    created_at: datetime


class PlannedFiles(ApiModel):
    """A path or URI that a scheduled run would read, and how many files it names now."""

    role: str
    uri: str
    found: int | None = Field(description="How many files match now; null if listing failed.")


class PlannedRun(ApiModel):
    """One run that a schedule would make."""

    due_at: datetime
    is_past: bool
    time: datetime
    files: list[PlannedFiles]


class SchedulePreview(ApiModel):
    """What a schedule would do if it were saved."""

    runs: list[PlannedRun] = Field(description="The last due time and the next three.")
    same_as: list[str] = Field(description="Schedules of this model with the same times and files.")


class RequestedRun(AuditView):
    """The audit of a run that was asked for, which may have been there already."""

    is_new: bool = Field(description="False if the run already had this audit.")
    reason: RunReason
    message: str = Field(description="Which run it is, and why it was queued or not.")


class Backfill(ApiModel):
    """The audits of a span of a schedule's due times."""

    audits: list[AuditView] = Field(description="One for each due time, new or already there.")
    queued: int = Field(0, description="How many runs got a new audit.")
    skipped: int = 0
    reasons: dict[RunReason, int] = Field({}, description="How many runs, for each reason.")
    message: str = ""


class UnauditedRun(ApiModel):
    """A run that was missed or could not be audited, and that has not been made up."""

    audit: str
    start: datetime
    status: RunStatus
    miss: Miss | None
    reason: str | None
    schedule: str | None
    time: datetime | None


class ModelView(ApiModel):
    """A model, with its number of runs and the outcome of the latest."""

    name: str
    runs: int
    latest_audit: str
    latest_start: datetime
    latest_status: RunStatus
    latest_verdict: Verdict
    latest_findings: list[str]
    next_due_at: datetime | None = Field(description="Of the model's schedules.")
    unaudited: list[UnauditedRun] = Field(description="Those of the 14 days up to the latest run.")


class RunView(ApiModel):
    """One run in a model's history: a start time, and the outcome of its audits."""

    audit: str = Field(description="The one that decides the verdict.")
    is_expired: bool = Field(description="Retention has removed that audit and its report.")
    audits: list[str] = Field(description="Every audit of this run, oldest first.")
    start: datetime = Field(description="The forecast's own start time; the schedule's if unseen.")
    status: RunStatus
    setup: str | None = Field(description="Changes with the grid, levels or leads.")
    audited_at: datetime
    verdict: Verdict = Field(description="`inconclusive` unless the run was audited.")
    findings: list[str] = Field(description="Their kinds, worst first.")
    miss: Miss | None = Field(description="How a run that was missed fell short.")
    reason: str | None = Field(description="The worst finding's headline, or why it has no audit.")
    regression: str | None = Field(description="How it departs from the model's earlier runs.")
    schedule: str | None = Field(description="The schedule that asked for it, if one did.")
    time: datetime | None = Field(description="What to give that schedule's `/run`.")
    values: list[Headline]


class History(Page[RunView], Season):
    """A page of a model's runs. The first pools the extremes of those with the latest setup."""


class DeliveryView(ApiModel):
    """One webhook message or notice, and the state of the attempts to send it."""

    id: str = Field(description="Sent as `webhook-id`.")
    url: str = Field(description="For a notice, the label of its address.")
    event: str
    subject: str = Field(description="The id of the audit or batch.")
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime | None
    last_error: str | None
    created_at: datetime


class TeamView(ApiModel):
    """The team that the caller's key belongs to."""

    name: str


class WebhookSecret(ApiModel):
    """The secret with which the team's webhooks are signed."""

    secret: str


class Health(ApiModel):
    """The answer of a live API process."""

    status: Literal["ok"] = "ok"
    version: str


class Readiness(ApiModel):
    """The answer of a service that can run audits, with its live workers and schedulers."""

    status: Literal["ready"] = "ready"
    workers: int
    schedulers: int
