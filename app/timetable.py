"""When a schedule is due, and which files a due time names."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

PLACEHOLDER = re.compile(r"\{time:([^{}]+)\}")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def check_cron(cron: str) -> str:
    """The cron expression, if it has five fields and is ever due. Raises ValueError if not."""
    # cronsim would read a sixth field as seconds.
    if len(cron.split()) != 5:
        raise ValueError("give five fields: minute, hour, day of month, month, day of week")
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"{str(error) or 'never due'}; an example is '30 2 * * *'") from None
    return cron


def check_timezone(name: str) -> str:
    """The name, if it is an IANA time zone. Raises ValueError if not."""
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("give an IANA time zone, such as 'Europe/Oslo' or 'UTC'") from None
    return name


def check_template(template: str) -> str:
    """The template, if its only placeholders are `{time:FORMAT}`. Raises ValueError if not."""
    if re.search("[{}]", PLACEHOLDER.sub("", template)):
        raise ValueError("the only placeholder is {time:FORMAT}, as in /runs/{time:%Y%m%d}/*.nc")
    return template


def due_times(cron: str, timezone: str, after: datetime) -> Iterator[datetime]:
    """The due times after `after`, in UTC. One that a clock change skips or repeats is due once."""
    for local in CronSim(cron, after.astimezone(ZoneInfo(timezone))):
        # From inside a repeated hour, the first pass of that hour lies in the past.
        if (due := local.astimezone(UTC)) > after:
            yield due


def last_due_time(cron: str, timezone: str, before: datetime) -> datetime | None:
    """The latest due time before `before`, in UTC."""
    earlier = CronSim(cron, before.astimezone(ZoneInfo(timezone)), reverse=True)
    return next((local.astimezone(UTC) for local in earlier), None)


def run_time(due: datetime, offset_hours: float, cycle_hours: float | None) -> datetime:
    """A due time moved by the offset, and rounded down to a whole cycle if there is one."""
    time = due.astimezone(UTC) + timedelta(hours=offset_hours)
    return time - (time - EPOCH) % timedelta(hours=cycle_hours) if cycle_hours else time


def fill(template: str, time: datetime) -> str:
    """A template with a time in UTC in place of each `{time:FORMAT}`."""
    return PLACEHOLDER.sub(lambda match: time.astimezone(UTC).strftime(match[1]), template)


def fill_all(templates: str | list[str], time: datetime) -> list[str]:
    """One template or several, each filled with the time."""
    return [fill(each, time) for each in ([templates] if isinstance(templates, str) else templates)]
