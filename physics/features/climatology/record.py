"""A climatology computed from 2 m temperatures of many years."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Field, Indices
from ...core.compiled import kernel
from ...core.errors import InputError, Unavailable
from ...forecast.model import Forecast, Moment
from ..days import DAY, SpellThresholds, daily
from .contract import Climatology, middle, ordinal

FEWEST_DAYS = 30  # behind one percentile
FEWEST_YEARS = 2


class Record(Climatology):
    """A climatology that ranks a day among the days around its date in every year.

    The days are compared at the same hours.
    """

    def __init__(self, record: Forecast, thresholds: SpellThresholds) -> None:
        self._record, self._thresholds, self.geometry = record, thresholds, record.geometry
        # Of several moments for one time, the shortest lead is nearest to an analysis.
        moments = sorted(record.moments, key=lambda moment: -moment.lead_hours)
        self._at = {moment.valid: moment for moment in moments if record.has("t2m", moment)}
        self._times = sorted(self._at)
        years = sorted({time.year for time in self._times})
        files = record.files[0] + " and others" * (len(record.files) > 1)
        if len(years) < FEWEST_YEARS:
            raise InputError(
                f"{files}: a climatology needs percentile fields, or 2 m temperature from "
                f"{FEWEST_YEARS} years or more. If these are percentiles, name them as in t2m_p90."
            )
        self._step = median_low(after - before for before, after in pairwise(self._times))
        if self._step > DAY:
            raise InputError(
                f"{files}: the record has one time in {self._step / DAY:.3g} days, which hides hot "
                "and cold days. Give daily or finer data, or percentile fields."
            )
        sampling = (
            f"whose one value a day is taken as the daily {thresholds.daily}"
            if self._step == DAY
            else "at the same hours"
        )
        self.description = (
            f"its {ordinal(thresholds.percentile)} over the {thresholds.season_days} days around "
            f"each date in {years[0]}-{years[-1]} ({files}, {sampling})"
        )

    def _nearest(self, time: datetime) -> Moment | None:
        if self._step == DAY:  # a daily value may be stamped with any hour of its date
            index = bisect_left(self._times, time.date(), key=datetime.date)
            same_date = [t for t in self._times[index : index + 1] if t.date() == time.date()]
            return self._at[same_date[0]] if same_date else None
        index = bisect_left(self._times, time)
        found = min(self._times[max(index - 1, 0) : index + 1], key=lambda t: abs(t - time))
        return self._at[found] if abs(found - time) <= self._step / 2 else None

    def _days_like(self, times: Sequence[datetime]) -> list[list[Moment]]:
        times = [middle(times)] if self._step == DAY else times
        first, width = times[0], self._thresholds.season_days
        days = []
        for year in range(self._times[0].year - 1, self._times[-1].year + 2):
            anniversary = first.replace(year=year, day=1) + timedelta(first.day - 1)
            for offset in range(-(width // 2), width - width // 2):
                found = [
                    self._nearest(anniversary + offset * DAY + (time - first)) for time in times
                ]
                if None not in found:
                    days.append(list(dict.fromkeys(filter(None, found))))
        return days

    def require(self, times: Sequence[datetime]) -> None:
        if (count := len(self._days_like(times))) < FEWEST_DAYS:
            raise Unavailable(
                f"needs a record with {FEWEST_DAYS} days around {times[0]:%d %B}, and the "
                f"climatology has {count}; add years, or widen `season_days` in thresholds"
            )

    def limit(self, times: Sequence[datetime]) -> Field:
        days, wanted = self._days_like(times), self._thresholds
        fields = (daily((self._record.read("t2m", m) for m in day), wanted.daily) for day in days)
        return percentile(fields, len(days), self.geometry.size, wanted.percentile)


def percentile(fields: Iterable[Field], count: int, size: int, rank: float) -> Field:
    """As NumPy's `nanpercentile` over `count` fields, holding only the tail beyond it."""
    sign, tail = (1, 1 - rank / 100) if rank > 50 else (-1, rank / 100)
    kept = np.full((size, math.floor(tail * (count - 1)) + 2), -np.inf, np.float32)
    known = np.zeros(size, np.int32)
    for field in fields:
        _keep_greatest(kept, known, sign * field)
    place = tail * np.maximum(known - 1, 0)
    outer = place.astype(np.int32)
    points, inner = np.arange(size), np.minimum(outer + 1, np.maximum(known - 1, 0))
    with np.errstate(invalid="ignore"):
        value = kept[points, outer] + (place - outer) * (kept[points, inner] - kept[points, outer])
    limit: Field = (sign * value).astype(np.float32)
    return limit


@kernel
def _keep_greatest(kept: NDArray[np.float32], known: Indices, field: Field) -> None:
    for point in range(field.size):
        value, row = field[point], kept[point]
        if abs(value) < np.inf:
            known[point] += 1
            slot = row.size - 1
            if value > row[slot]:
                while slot and value > row[slot - 1]:
                    row[slot] = row[slot - 1]
                    slot -= 1
                row[slot] = value
