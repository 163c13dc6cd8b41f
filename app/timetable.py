"""When a schedule is due, which run a due time names, and which files and starts are that run's."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

PLACEHOLDER = re.compile(r"\{time:([^{}]+)\}")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECOND, HOUR, DAY = timedelta(seconds=1), timedelta(hours=1), timedelta(days=1)


def in_words(time: datetime) -> str:
    """A time as messages give it."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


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


class Timetable(NamedTuple):
    """The fields of a schedule that say when its runs are, and where their forecasts lie."""

    cron: str
    timezone: str
    offset_hours: float
    cycle_hours: float | None
    forecast: str | list[str]

    def time_of(self, due: datetime) -> datetime:
        """The time of the run that is due then, which goes into the templates."""
        return run_time(due, self.offset_hours, self.cycle_hours)

    def paths(self, time: datetime) -> list[str]:
        """Where the forecast of the run of this time lies."""
        return fill_all(self.forecast, time)

    def _around(self, time: datetime) -> tuple[datetime | None, datetime | None]:
        """The times of the runs before and after. Both are None unless `time` is itself a run's."""
        due = time - timedelta(hours=self.offset_hours)
        later = map(self.time_of, due_times(self.cron, self.timezone, due - SECOND))
        if next(later, None) != time:
            return None, None
        before = last_due_time(self.cron, self.timezone, due)
        return before and self.time_of(before), next((t for t in later if t != time), None)

    def shares_paths(self, time: datetime) -> bool:
        """Whether a later run is written to the same paths, as with a folder `latest`."""
        later = filter(None, (self._around(time)[1], time + DAY))
        return any(self.paths(other) == self.paths(time) for other in later)

    def starts_of(self, time: datetime) -> tuple[datetime, datetime]:
        """The earliest and the latest start that a forecast of the run of this time can have.

        That is its cycle, if there are cycles. Otherwise it is the starts within a day that give
        the same paths, less those that belong to the runs before and after.
        """
        if self.cycle_hours:
            first = run_time(time, 0, self.cycle_hours)
            return first, first + timedelta(hours=self.cycle_hours) - SECOND
        hours = (run_time(time, hour, 1) for hour in range(-23, 24))
        alike = [time, *(hour for hour in hours if self.paths(hour) == self.paths(time))]
        first, before = min(alike), self._around(time)[0]
        if before and before >= first:
            first = before + SECOND
        return first, time if self.shares_paths(time) else max(alike)

    def is_one_run(self, one: datetime, other: datetime) -> bool:
        """Whether two times name one run, as 00:00 and 01:00 do if each day has one folder."""
        first, last = self.starts_of(other)
        return first <= one <= last and self.paths(one) == self.paths(other)
