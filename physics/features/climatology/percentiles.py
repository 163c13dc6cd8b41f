"""A climatology of ready-made percentile fields: constant, or by month, day of year and hour."""

import calendar
from collections.abc import Sequence
from datetime import datetime

import cftime
import numpy as np

from ...core.arrays import Doubles, Field
from ...core.errors import InputError, Unavailable
from ...core.read_options import ReadOptions
from ...forecast.coordinates import Coordinates
from ...forecast.meshes import Meshes, arrange
from ...forecast.notes import Notes
from ...forecast.units import conversion, normalised
from ...formats.labelled import LabelledDataset, Variable
from ..days import Statistic, daily
from .contract import Climatology, middle, ordinal
from .labels import Labelled

AXES = {
    "day of year": ("dayofyear", "day_of_year", "doy", "yday"),
    "month": ("month", "month_of_year"),
    "hour": ("hour", "hour_of_day"),
}
RANGES = {"day of year": (1, 366), "month": (1, 12), "hour": (0, 23)}
LONGEST_STEPS = {"day of year": 31, "month": 1, "hour": 12}
COLDEST, HOTTEST = 170.0, 345.0  # K


class CalendarAxis:
    """A cycle of the calendar, of which a file may hold only some steps."""

    def __init__(self, kind: str, dim: str, values: Doubles) -> None:
        self.kind, self.dim, self._values = kind, dim, values
        steps = np.diff(np.unique(values))
        self._reach = min(float(np.median(steps)) if steps.size else 1, LONGEST_STEPS[kind]) / 2

    def position(self, time: datetime) -> int:
        """The index of the step nearest to a time. Raises Unavailable if none is near."""
        period, value = 24, time.hour + time.minute / 60
        if self.kind == "month":
            period, value = 12, time.month
        elif self.kind == "day of year":
            period, value = 366 if self._values.max() == 366 else 365, time.timetuple().tm_yday
            if period == 365 and calendar.isleap(time.year) and value >= 60:
                value -= 1
        apart = np.abs((self._values - value + period / 2) % period - period / 2)
        if apart.min() > self._reach:
            raise Unavailable(f"needs a climatology for the {self.kind} of {time:%Y-%m-%d %H:%M}")
        return int(apart.argmin())


class Percentiles(Climatology):
    """A climatology read from one variable that holds a percentile."""

    def __init__(self, labelled: Labelled, statistic: Statistic) -> None:
        container, self._variable, percentile, self._fixed = labelled
        self._statistic = statistic
        variable = self._variable
        place = Coordinates(container, ReadOptions(), Notes(), Meshes()).of(variable)
        if place is None:
            raise _refusal(variable, "has no latitude and longitude", "Add them as coordinates")
        self._horizontal, mesh = place
        self.geometry, self._selections = arrange(mesh)
        others = [dim for dim in variable.dims if dim not in (*self._horizontal, *self._fixed)]
        self._axes = [axis for dim in others if (axis := _axis(container, variable, dim))]
        by = " and ".join(axis.kind for axis in self._axes)
        self.description = (
            f"its {ordinal(percentile)} ({variable.name} in {variable.file}, "
            f"{f'by {by}' if by else 'the same all year'}"
        )
        units = normalised(variable.text("units"))
        if not units:
            units = "K" if (self._plane(self._fixed) > COLDEST).any() else "C"
            self.description += f", taken to be in {units} from its values"
        to_kelvin = conversion("temperature", units)
        if to_kelvin is None:
            raise _refusal(variable, f"is in {variable.text('units')!r}", "Give it in K or degC")
        self._to_kelvin = to_kelvin
        self.description += ")"

    def _plane(self, index: dict[str, int]) -> Field:
        variable = self._variable
        stored = variable.array.read(
            tuple(None if dim in self._horizontal else index.get(dim, 0) for dim in variable.dims)
        )
        order = [dim for dim in variable.dims if dim in self._horizontal]
        stored = np.transpose(stored, [order.index(dim) for dim in self._horizontal])
        plane: Field = variable.packing.unpack(stored, np.float32).ravel()
        for selection in self._selections:
            plane = selection.apply(plane)
        return plane

    def _indices(self, times: Sequence[datetime]) -> list[dict[str, int]]:
        by_hour = any(axis.kind == "hour" for axis in self._axes)
        return [
            self._fixed | {axis.dim: axis.position(time) for axis in self._axes}
            for time in (times if by_hour else [middle(times)])
        ]

    def require(self, times: Sequence[datetime]) -> None:
        self._indices(times)

    def limit(self, times: Sequence[datetime]) -> Field:
        limit = daily(map(self._plane, self._indices(times)), self._statistic)
        limit *= self._to_kelvin.scale
        limit += self._to_kelvin.offset
        known = limit[~np.isnan(limit)]
        if not known.size:
            raise _refusal(self._variable, f"is empty for {times[0]:%d %B}", "Write it again")
        if known.min() < COLDEST or known.max() > HOTTEST:
            cause = f"spans {known.min():.4g} to {known.max():.4g} K, which is no air temperature"
            raise _refusal(self._variable, cause, "Check its units and missing value")
        return limit


def _refusal(variable: Variable, cause: str, cure: str) -> InputError:
    return InputError(f"{variable.file}: the climatology's '{variable.name}' {cause}. {cure}.")


def _axis(container: LabelledDataset, variable: Variable, dim: str) -> CalendarAxis | None:
    """The calendar axis along a dimension; None for one of length 1 that is no such axis."""
    size, coordinate = variable.sizes[dim], container.variables.get(dim)
    kind = next((kind for kind, names in AXES.items() if dim.lower() in names), None)
    if kind and coordinate:
        values, (first, last) = coordinate.values(), RANGES[kind]
        if values.shape != (size,) or not size or not ((values >= first) & (values <= last)).all():
            raise _refusal(variable, f"has a '{dim}' outside {first} to {last}", "Renumber it")
        return CalendarAxis(kind, dim, values)
    if kind and size in {"day of year": (365, 366), "month": (12,), "hour": (24,)}[kind]:
        return CalendarAxis(kind, dim, np.arange(size, dtype=np.float64) + RANGES[kind][0])
    if size == 1:
        return None
    if coordinate and " since " in coordinate.text("units"):
        return _dated_axis(variable, coordinate)
    raise _refusal(
        variable,
        f"has an axis '{dim}' that is not understood",
        "Use dayofyear, month, hour or quantile, each with its coordinate",
    )


def _dated_axis(variable: Variable, time: Variable) -> CalendarAxis:
    """An axis of dates as CDO writes it: one step for each month or date, in any year."""
    try:
        dates = cftime.num2date(
            time.values(), time.text("units"), time.text("calendar") or "standard"
        )
        days = [datetime(2000, date.month, date.day) for date in dates]
    except (ValueError, OverflowError, AttributeError, TypeError) as error:
        raise _refusal(variable, f"has unreadable times ({error})", "Use dayofyear") from error
    if len({day.month for day in days}) == len(days):
        return CalendarAxis("month", time.name, np.array([day.month for day in days], np.float64))
    if len(set(days)) < len(days):
        raise _refusal(variable, "has a date more than once", "Give one field for each date")
    numbers = np.array([day.timetuple().tm_yday for day in days], np.float64)
    if 60 not in numbers:  # no 29 February
        numbers -= numbers > 60
    return CalendarAxis("day of year", time.name, numbers)
