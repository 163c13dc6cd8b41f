"""The one type for a time that a person or a program gives."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

_COMPACT = re.compile(r"((?:1[89]|2[01])\d\d)(\d\d)(\d\d)(?:[T_ ]?(\d\d)(\d\d)?(\d\d)?Z?)?")
# Digits that begin as a recent year does are a mistyped date, never a count of seconds.
_UNIX = re.compile(r"(?!19|2[01])(\d{9}|1\d{9})(?:(\d{3})|(\.\d*))?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}")


def _parse(given: Any) -> datetime:
    """A time from any usual form. Pydantic would take 2024010100 for seconds since 1970."""
    if isinstance(given, np.datetime64):
        given = given.astype("M8[us]").item()
    if isinstance(given, datetime):
        return given
    if isinstance(given, date):
        return datetime.combine(given, time())
    text = str(given).strip().removesuffix(".0")
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in compact.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    if unix := _UNIX.fullmatch(text):
        seconds = int(unix[1]) + float(unix[3] or 0) + int(unix[2] or 0) / 1000
        return datetime(1970, 1, 1) + timedelta(seconds=seconds)
    if re.match(r"\d{4}-\d\d-\d\d|\d{8}T", text):
        return datetime.fromisoformat(text.upper())
    raise ValueError(f"{given!r} is not a time; write it as 2023-07-05T06:00 or 2023070506")


def _end_of_day(given: Any) -> Any:
    return _parse(given) + timedelta(seconds=86399) if _DAY.fullmatch(str(given)) else given


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except OverflowError:
        raise ValueError(f"{moment} is outside the calendar") from None


Time = Annotated[datetime, BeforeValidator(_parse), AfterValidator(_in_utc)]
"""A time in UTC, without a time zone."""
End = Annotated[Time, BeforeValidator(_end_of_day)]
"""The end of a period. A day with no hour means the end of that day."""
