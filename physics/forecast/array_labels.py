"""Labels the fields of a variable once its times are chosen, so a long archive costs little."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles
from ..core.read_options import ReadOptions
from ..formats import limits
from . import times
from .axes import Axis
from .model import Forecast
from .notes import Notes
from .stacks import Labels, make_labels, selected

LONG_ARCHIVE = 100  # times; a shorter dataset is opened whole, with the steps between those needed
TOO_LONG_TO_DESCRIBE, DESCRIBED_TIMES = 20_000, 3


@dataclass(frozen=True)
class Needed:
    """The times that an audit will ask of a dataset. With none, it is only being described."""

    starts: tuple[float, ...] = ()
    valid: tuple[float, ...] = ()

    @classmethod
    def by(cls, forecast: Forecast) -> "Needed":
        """The starts and valid times of a forecast, in seconds since 1970."""
        starts = {times.to_seconds(moment.start) for moment in forecast.moments}
        valid = {times.to_seconds(moment.valid) for moment in forecast.moments}
        return cls(tuple(starts), tuple(valid))


@dataclass(frozen=True)
class Chosen:
    """The labels of the fields that are to be read from one variable."""

    labels: Labels
    step_hours: float | None  # of the archive, where steps between the chosen ones are left out


def chosen_labels(
    file: str,
    axes: dict[str, Axis],
    outer: dict[str, int],
    is_static: bool,
    options: ReadOptions,
    needed: Needed | None,
    notes: Notes,
) -> Chosen:
    """Labels a variable's fields at the wanted times. `outer` sizes its non-spatial dimensions."""
    time_axes = {role: axis for role, axis in axes.items() if role in ("time", "start", "lead")}
    timed = {dim for axis in time_axes.values() for dim in axis.dims}
    labels = every = _labels(time_axes, outer, _offsets(file, outer, timed))
    dated, step = axes.get("time") or axes.get("start"), None
    labels = selected(_of_wanted_starts(labels, options), options)
    if needed and dated and not dated.calendar and not (options.period or options.starts):
        labels = _of_needed_times(labels, needed, notes)
        if labels.size < every.size and "lead" not in axes:
            step = float(np.nanmedian(np.abs(np.diff(every["valid"])))) / times.HOUR
    if is_static and not labels.size:
        labels = every[:LONG_ARCHIVE]
    within = _offsets(file, outer, outer.keys() - timed)
    limits.check(file, "fields", labels.size * within.size, limits.DECLARED_FIELDS)
    slabs = np.sort(np.add.outer(labels["slab"], within), axis=None)
    return Chosen(_labels(axes, outer, slabs), step)


def _offsets(file: str, outer: dict[str, int], dims: set[str]) -> NDArray[np.int64]:
    """The numbers of the fields along some dimensions, at the first position of the others."""
    count = math.prod(outer[dim] for dim in dims)
    limits.check(file, "fields", count, limits.DECLARED_FIELDS)
    offsets = np.zeros(1, np.int64)
    for dim, size in outer.items():
        offsets = np.add.outer(offsets * size, np.arange(size if dim in dims else 1)).ravel()
    return offsets


def _of_wanted_starts(labels: Labels, options: ReadOptions) -> Labels:
    if options.starts is None or options.start or np.isnan(labels["start"]).any():
        return labels
    wanted = np.isin(labels["start"], [times.to_seconds(start) for start in options.starts])
    return labels[wanted] if wanted.any() else labels


def _of_needed_times(labels: Labels, needed: Needed, notes: Notes) -> Labels:
    if not needed.valid:
        if labels.size <= TOO_LONG_TO_DESCRIBE:
            return labels
        notes.assume(f"This archive has {labels.size:,} times; a few of them are described.")
        # Stores are often made longer than what is written, at either end.
        return labels[:: labels.size // (DESCRIBED_TIMES + 1)][1 : DESCRIBED_TIMES + 1]
    wanted = np.isin(labels["valid"], needed.valid)
    if labels.size <= LONG_ARCHIVE or wanted.all() or np.isnan(labels["valid"]).all():
        return labels
    if np.isin(needed.starts, labels["start"][labels["start"] != labels["valid"]]).all():
        wanted = np.isin(labels["start"], needed.starts)  # whole runs, which totals need
        wanted &= labels["valid"] <= max(needed.valid)
    if np.nanmax(np.abs(labels["valid"])) < 1e10:
        notes.spans += [times.to_datetime(end(labels["valid"])) for end in (np.nanmin, np.nanmax)]
    notes.assume("Of this long archive, only the times that the forecast needs are read.")
    return labels[wanted]


def _labels(axes: dict[str, Axis], outer: dict[str, int], slabs: NDArray[np.int64]) -> Labels:
    places = dict(zip(outer, np.unravel_index(slabs, [*outer.values(), 1]), strict=False))

    def spread(axis: Axis, values: Doubles) -> Doubles:
        return np.broadcast_to(values[tuple(places[dim] for dim in axis.dims)], slabs.shape)

    columns = {role: spread(axis, axis.values) for role, axis in axes.items()}
    time, start, lead = (columns.pop(role, None) for role in ("time", "start", "lead"))
    if lead is not None and time is not None and start is None:
        is_valid = set(axes["lead"].dims) <= set(axes["time"].dims) and (
            axes["lead"].dims or axes["time"].is_stated or axes["time"].name == "valid_time"
        )
        time, start = (time, time - lead) if is_valid else (None, time)
    if time is not None and (bounds := axes["time"].since) is not None:
        columns["since"] = spread(axes["time"], bounds)
    if time is None and lead is not None:
        start = np.zeros_like(lead) if start is None else start
        time = start + lead
    for name, values in (("start", start), ("valid", start if time is None else time)):
        if values is not None:
            columns[name] = values
    labels = make_labels(slabs.size, **columns)
    labels["slab"] = slabs
    return labels
