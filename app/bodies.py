"""What the API accepts."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from wxaudit.physics.core import times
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.core.strict import StrictModel, unknown
from wxaudit.physics.core.variables import UNITS

from . import timetable

MOST_FILES = 10_000
NO_CONTROLS = r"^[^\x00-\x1f\x7f]+$"
CURSOR = "^[0-9a-f]{32}$"
PRINTABLE = "^[ -~]*$"


def _check_options(options: dict[str, Any]) -> dict[str, Any]:
    # Python's JSON parser lets in NaN and half characters, which could not be sent back.
    json.dumps(options, allow_nan=False, ensure_ascii=False).encode()
    parse_options(options)
    return options


def _check_variable(name: str) -> str:
    if name not in UNITS:
        raise ValueError(unknown("variable", name, UNITS))
    return name


def _in_utc(time: datetime) -> datetime:
    if not 1800 <= time.year <= 2200:
        raise ValueError("give a time between the years 1800 and 2200")
    return time.replace(tzinfo=UTC)


Name = Annotated[str, StringConstraints(max_length=200, pattern=NO_CONTROLS)]
Uri = Annotated[str, StringConstraints(max_length=2000, pattern=NO_CONTROLS)]
Uris = Annotated[list[Uri], Field(min_length=1, max_length=MOST_FILES)]
Time = Annotated[times.Time, AfterValidator(_in_utc)]
AuditOptions = Annotated[
    dict[str, Any],
    AfterValidator(_check_options),
    Field(description="As in an options file; `/v1/schemas/options` has the schema."),
]
Template = Annotated[Uri, AfterValidator(timetable.check_template)]
Templates = Template | Annotated[list[Template], Field(min_length=1, max_length=100)]
NotifyOn = Literal["change", "every_run"]


class DatasetBody(StrictModel):
    """A dataset to make from files read in place or from uploads. Give `uris` or `parts`."""

    uris: Uris | None = Field(None, description="Paths, globs or URIs, read in place.")
    parts: list[Name] | None = Field(
        None, min_length=1, max_length=MOST_FILES, description="Uploaded datasets to join into one."
    )
    name: Name | None = None

    @model_validator(mode="after")
    def _one_source(self) -> "DatasetBody":
        if (self.uris is None) == (self.parts is None):
            raise ValueError("give either 'uris' or 'parts'")
        return self


class AuditTerms(StrictModel):
    """How to audit: the ids of the reference, truth and profile, the options, and a webhook."""

    reference: Name | None = None
    truth: Name | None = None
    model: Name | None = Field(None, description="Files the result in this model's history.")
    profile: Name | None = Field(None, description="The id of a profile that is ready.")
    options: AuditOptions | None = None
    webhook_url: Uri | None = None


class AuditBody(AuditTerms):
    """An audit to queue."""

    forecast: Name = Field(description="A dataset's id.")


class BatchItem(StrictModel):
    """One forecast of a batch. Give `forecast` or `uris`.

    A reference or truth here overrides the batch's.
    """

    forecast: Name | None = None
    uris: Uris | None = None
    reference: Name | None = None
    truth: Name | None = None

    @model_validator(mode="after")
    def _one_source(self) -> "BatchItem":
        if (self.forecast is None) == (self.uris is None):
            raise ValueError("give either 'forecast' or 'uris'")
        return self


class BatchBody(AuditTerms):
    """Many forecasts to audit on the same terms."""

    forecasts: list[Name | BatchItem] = Field(min_length=1, max_length=MOST_FILES)


class Expected(StrictModel):
    """What a schedule's run must hold. What is left out is taken from the model's earlier runs."""

    start_offset_hours: float | None = Field(
        None, ge=-100_000, le=100_000, description="From the run's `time` to the forecast's start."
    )
    lead_hours: list[Annotated[float, Field(ge=0)]] | None = Field(None, max_length=10_000)
    members: int | None = Field(None, ge=1, le=10**6, description="How many.")
    variables: list[Annotated[str, AfterValidator(_check_variable)]] | None = None
    levels_hpa: list[Annotated[float, Field(gt=0, le=1100)]] | None = Field(None, max_length=1000)


class ScheduleBody(StrictModel):
    """An audit that recurs at cron times, of files named by templates with `{time:FORMAT}`."""

    model: Name
    cron: Annotated[Name, AfterValidator(timetable.check_cron)] = Field(examples=["30 2 * * *"])
    timezone: Annotated[Name, AfterValidator(timetable.check_timezone)] = "UTC"
    forecast: Templates = Field(examples=["/runs/{time:%Y%m%d}/*.nc"])
    reference: Templates | None = None
    truth: Templates | None = None
    offset_hours: float = Field(0, ge=-100_000, le=100_000)
    cycle_hours: float | None = Field(None, ge=0.01, le=10_000)
    deadline_hours: float = Field(6, ge=0, le=10_000, description="How long to wait for files.")
    settle_seconds: float = Field(
        30, ge=0, le=86_400, description="How long the files must have stopped changing."
    )
    min_files: int = Field(1, ge=1, le=10**6, description="How many files a whole forecast has.")
    expect: Expected | None = None
    watch_hours: float = Field(
        72, ge=0, le=10_000, description="How long after the deadline new files are audited."
    )
    notify: list[Uri] | None = Field(
        None, max_length=20, description="Apprise URLs, or the labels of those to keep."
    )
    notify_on: NotifyOn = "change"
    options: AuditOptions | None = None
    webhook_url: Uri | None = None
    profile: Name | None = None
    paused: bool = False


class RunBody(StrictModel):
    """The run of a schedule to audit at once; by default, the latest that has been due."""

    time: Time | None = Field(None, description="Put into the templates unchanged.")
    force: bool = Field(False, description="Audit it again even if nothing has changed.")
    is_whole: bool = Field(
        False, description="Take what is there as the whole run, and expect the same of later ones."
    )


class BackfillBody(StrictModel):
    """The span to backfill: every due time from `start` to `end`, both included."""

    start: Time
    end: Time
    force: bool = Field(False, description="Audit runs again even if nothing has changed.")
