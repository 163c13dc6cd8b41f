"""Times as seconds since 1970, in the file's own calendar."""

import calendar as civil
import re
from datetime import UTC, datetime, timedelta

import numpy as np

from ..core.arrays import Doubles
from ..core.errors import InputError
from ..formats.labelled import Variable
from .units import SECONDS, normalised

EPOCH = datetime(1970, 1, 1)
HOUR = 3600.0
CIVIL = ("", "standard", "gregorian", "proleptic_gregorian")
_EPOCH_UNITS = "seconds since 1970-01-01"
_DATE = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)(?:[T_ ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?)?(?:\.\d*)?(?:Z| ?UTC)?"
)


def to_seconds(time: datetime) -> float:
    """A time in UTC as seconds since 1970."""
    return (time - EPOCH).total_seconds()


def to_datetime(seconds: float, calendar: str = "") -> datetime:
    """A time from seconds since 1970. A day such as 30 February becomes the month's last."""
    if calendar in CIVIL:
        return EPOCH + timedelta(seconds=seconds)
    import cftime

    date = cftime.num2date(seconds, _EPOCH_UNITS, calendar)
    year = max(date.year, 1)
    day = min(date.day, civil.monthrange(year, date.month)[1])
    return datetime(year, date.month, day, date.hour, date.minute, date.second)


def parse_date(text: str) -> float:
    """A date in text as seconds since 1970; NaN for a blank, which is an unwritten time."""
    text = text.strip(" \0")
    if not text:
        return np.nan
    if match := _DATE.fullmatch(text):
        return to_seconds(datetime(*(int(part or 0) for part in match.groups())))  # type: ignore[arg-type]
    time = datetime.fromisoformat(text)
    return to_seconds(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time)


def parse_dates(variable: Variable) -> Doubles:
    """Dates written as text, or as rows of characters, as seconds since 1970."""
    stored = variable.stored()
    if stored.dtype == "S1":
        stored = np.ascontiguousarray(stored).view(f"S{stored.shape[-1]}")[..., 0]
    texts = (item.decode() if isinstance(item, bytes) else str(item) for item in stored.flat)
    return np.array([parse_date(text) for text in texts]).reshape(stored.shape)


def is_date(variable: Variable, units: str) -> bool:
    """Whether a variable holds dates, by its type or its units."""
    return variable.array.dtype.kind == "M" or " since " in units.lower() or "%Y%m%d" in units


def is_duration(variable: Variable, units: str) -> bool:
    """Whether a variable holds lengths of time, by its type or its units."""
    return variable.array.dtype.kind == "m" or normalised(units) in SECONDS


def calendar_of(variable: Variable) -> str:
    """A variable's calendar; empty for the ordinary one."""
    name = variable.text("calendar").lower()
    return "" if name in CIVIL else name


def durations(variable: Variable, units: str) -> Doubles:
    """A variable's lengths of time, in seconds."""
    if variable.array.dtype.kind == "m":
        return np.asarray(variable.stored() / np.timedelta64(1, "s"))
    return _rounded(variable, SECONDS[normalised(units)], 0.0)


def dates(variable: Variable, units: str, calendar: str) -> Doubles:
    """A variable's dates as seconds since 1970, from any form that they are stored in."""
    if variable.array.dtype.kind == "M":
        since = variable.stored().astype("M8[s]") - np.datetime64(0, "s")
        return np.asarray(since / np.timedelta64(1, "s"))
    if variable.array.dtype.kind in "SUO":
        return parse_dates(variable)
    if "%Y%m%d" in units:  # ICON and CDO: the date's digits, then the fraction of the day
        values = variable.values()
        days = [parse_date(f"{day:08.0f}") for day in np.floor(values).flat]
        return np.asarray(np.reshape(days, values.shape) + np.round(values % 1 * 1440) * 60)
    step = SECONDS.get(normalised(units.lower().partition(" since ")[0]))
    if step is None:
        raise InputError(
            f"{variable.file}: the time units {units!r} of '{variable.name}' are not understood. "
            "Set the option units.time to something like 'hours since 2025-01-01'."
        )
    return _rounded(variable, step, origin(units, calendar))


def origin(units: str, calendar: str) -> float:
    """The date in units such as `hours since 2025-01-01`, as seconds since 1970."""
    text = re.split(" since ", units, flags=re.IGNORECASE)[1].strip()
    if calendar in CIVIL and _DATE.fullmatch(text) and text >= "1583":
        return parse_date(text)
    import cftime

    date = cftime.num2date(0, f"seconds since {text}", calendar or "standard")
    return float(cftime.date2num(date, _EPOCH_UNITS, calendar or "standard"))


def _rounded(variable: Variable, step: float, offset: float) -> Doubles:
    """Seconds, rounded enough to remove the error of single precision."""
    values = variable.values() * step
    grain = 1.0
    if variable.array.dtype.kind == "f" and variable.array.dtype.itemsize == 4:
        error = np.abs(values[np.isfinite(values)]).max(initial=0) * 2.0**-24
        grain = next((g for g in (1.0, 60.0, 900.0) if error < g / 2), HOUR)
    return np.asarray(np.round((values + offset) / grain) * grain)
