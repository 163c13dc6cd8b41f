"""Days of a run, for the regimes that must last."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Literal

import numpy as np
import pydantic

from ..core.arrays import Field, Mask
from ..core.strict import StrictModel
from ..forecast.model import Moment
from ..snapshot.snapshot import Dataset

DAY = timedelta(hours=24)
Statistic = Literal["maximum", "mean", "minimum"]
Day = tuple["Moment", ...]


class SpellThresholds(StrictModel):
    """What counts as a heat wave or a cold spell."""

    celsius: float = pydantic.Field(ge=-100, le=70, description="Used without a climatology.")
    percentile: float
    daily: Statistic = pydantic.Field(description="What is compared with the climatology.")
    days: int = pydantic.Field(3, ge=1, le=60)
    season_days: int = pydantic.Field(
        15, ge=1, le=366, description="Of a record, around each date."
    )
    variable: str | None = pydantic.Field(
        None, description="The percentile's name in the climatology."
    )
    land_fraction: float = pydantic.Field(0.5, ge=0, le=1)

    @property
    def is_hot(self) -> bool:
        """Whether these are a heat wave's thresholds, rather than a cold spell's."""
        return self.percentile > 50


class Days:
    """A run cut into spans of 24 h from its first time, which need not be midnight.

    A last span that the run does not fill would miss part of the daily cycle, so its times take
    the verdict of the day before.
    """

    def __init__(self, run: Sequence[Moment]) -> None:
        self._first = run[0].valid
        self.by_number: dict[int, Day] = {
            number: tuple(moments) for number, moments in groupby(run, self._elapsed)
        }
        last = self._elapsed(run[-1])
        if last - 1 in self.by_number:
            next_time = run[-1].valid + (run[-1].valid - run[-2].valid)
            if next_time < self._first + (last + 1) * DAY:
                del self.by_number[last]

    def _elapsed(self, moment: Moment) -> int:
        return (moment.valid - self._first) // DAY

    def number(self, moment: Moment) -> int:
        """The day that a moment belongs to, counted from 0."""
        return min(self._elapsed(moment), max(self.by_number))

    def hold(self, count: int) -> bool:
        """Whether the run has `count` days in a row."""
        return any(
            all(first + later in self.by_number for later in range(count))
            for first in self.by_number
        )

    def lasting(
        self, today: int, found: Mask, count: int, holds: Callable[[Day, Mask], Mask]
    ) -> Mask:
        """The points of `found` that are in a spell of `count` days.

        `holds` gives those of some points at which the condition holds on another day.
        """
        length = found.astype(np.int16)
        for direction in (-1, 1):
            unbroken = found
            for distance in range(1, count):
                unbroken = unbroken & (length < count)
                day = self.by_number.get(today + direction * distance)
                if day is None or not unbroken.any():
                    break
                unbroken = holds(day, unbroken)
                length += unbroken
        return length >= count


def duration_note(dataset: Dataset, count: int, tested: str, untested: str) -> str:
    """`tested` if every run has `count` days in a row, `untested` if none has, and else both."""
    enough = [Days(run).hold(count) for run in dataset.timeline.runs]
    if all(enough):
        return tested
    return (
        f"{tested} In {enough.count(False)} shorter runs: {untested}" if any(enough) else untested
    )


def daily(fields: Iterable[Field], statistic: Statistic) -> Field:
    """The maximum, mean or minimum of some fields. It overwrites the first."""
    combine = {"maximum": np.maximum, "mean": np.add, "minimum": np.minimum}[statistic]
    remaining = iter(fields)
    total, count = next(remaining), 1
    with np.errstate(over="ignore", invalid="ignore"):
        for field in remaining:
            combine(total, field, out=total)
            count += 1
    if statistic == "mean":
        total /= count
    return total
