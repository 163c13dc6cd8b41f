"""Finds the time, level and member of each field of a labelled variable."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import Doubles
from ..core.errors import InputError
from ..core.read_options import AXES, ReadOptions
from ..formats.labelled import LabelledDataset, Variable
from . import times
from .notes import Notes
from .vertical import Coefficients, level_kind, level_values

ROLE_NAMES = {
    "start": r"forecast_reference_time|reftime\d*|(init(ial)?|base|ref(erence)?|start)"
    r"(_?(time|date)s?)?|initialization_time|analysis_time",
    "lead": r"steps?|lead(_?time)?|lead_hours|prediction_timedelta|forecast_(period|time|hour)"
    r"|fhour|elapsed_forecast_duration|time",
    "member": r"number|(ens(emble)?_?)?members?(_id)?|ens(emble)?\d*|realization|sample|mem",
    "time": r"valid_?time|datetime|dates?|x?times?\d*",
}
_MODEL_DIMENSION = re.compile(r"bottom_top|nvertlevels|lev(el)?s?|hybrid\d*|height(_\d)?|mlev|k")


@dataclass
class Axis:
    """A coordinate and its role: time, start, lead, member, pressure, height or model."""

    role: str
    name: str
    dims: tuple[str, ...]
    values: Doubles
    calendar: str = ""
    since: Doubles | None = None  # each time less the width of its bounds
    coefficients: Coefficients = field(default_factory=dict)
    is_stated: bool = False  # its standard name gives its role


class Axes:
    """The coordinates of one dataset, each decoded when first needed."""

    def __init__(self, dataset: LabelledDataset, options: ReadOptions, notes: Notes) -> None:
        self._dataset, self._options, self._notes = dataset, options, notes
        self._decoded: dict[str, Axis] = {}
        self._given = {name: role for role, name in options.names.items() if role in AXES}

    @cached_property
    def roles(self) -> dict[str, str]:
        """The role of each variable that is a coordinate of time, level or member, by its name."""
        found = {name: self._role(v) for name, v in self._dataset.variables.items()}
        return {name: role for name, role in found.items() if role}

    def of(self, variable: Variable, space: tuple[str, ...]) -> dict[str, Axis]:
        """A variable's axes other than `space`, by role, with `level` for any vertical one."""
        named = variable.text("coordinates").split()
        dims = set(variable.dims) - set(space)
        candidates = []
        for name, role in self.roles.items():
            coordinate = self._dataset.variables[name]
            own = coordinate.dims[:-1] if coordinate.array.dtype == "S1" else coordinate.dims
            is_level = role in ("pressure", "height", "model")
            if set(own) <= dims and (own or name in named or not (is_level and named)):
                preference = (name not in self._given, name not in ("valid_time", "datetime"))
                order = (*preference, not own, name not in named, name not in own, role)
                candidates.append((order, "level" if is_level else role, name))
        axes: dict[str, Axis] = {}
        for _, slot, name in sorted(candidates):
            if slot not in axes:
                axes[slot] = self.axis(name)
            elif slot == "time" and "start" not in axes and _is_start(self.axis(name), axes[slot]):
                axes["start"] = self.axis(name)
        claimed = {dim for axis in axes.values() for dim in axis.dims}
        for dim in sorted(dims - claimed):
            axis = self._axis_without_coordinate(dim, variable.sizes[dim])
            slot = "level" if axis and axis.role == "model" else axis.role if axis else ""
            if axis and (slot not in axes or not axes[slot].dims):
                axes[slot] = axis
        return axes

    def _units(self, variable: Variable, role: str) -> str:
        for key in (variable.name, role):
            if key in self._options.units:
                self._notes.applied.add(f"units.{key}")
                return self._options.units[key]
        return variable.text("units")

    def _role(self, variable: Variable) -> str | None:
        name, standard = variable.name.lower(), variable.text("standard_name")
        if given := self._given.get(variable.name):
            self._notes.applied.add(f"names.{given}")
            if given == "level":
                return level_kind(variable, self._units(variable, "level"), is_given=True)
            return None if given in ("latitude", "longitude") else given
        if len(variable.dims) > 2:
            return None

        def called(role: str) -> bool:
            return re.fullmatch(ROLE_NAMES[role], name) is not None

        is_text = variable.array.dtype.kind in "SUO"
        units = self._units(
            variable, "time" if called("time") else "lead" if called("lead") else ""
        )
        is_coordinate = variable.dims == (variable.name,)
        if times.is_date(variable, units) or (is_text and (called("time") or called("start"))):
            if standard == "forecast_reference_time" or called("start"):
                return "start"
            return "time" if called("time") or standard == "time" or is_coordinate else None
        if called("lead") or standard == "forecast_period":
            if is_text or times.is_duration(variable, units):
                return None if is_text else "lead"
            return None if units or name == "time" or _counts_steps(variable) else "lead"
        if len(variable.dims) > 1:
            return None
        if called("member") or standard == "realization":
            return "member"
        return None if is_text else level_kind(variable, variable.text("units"))

    def axis(self, name: str) -> Axis:
        """The decoded coordinate of one of `roles`."""
        if name not in self._decoded:
            self._decoded[name] = self._decode(self._dataset.variables[name], self.roles[name])
        return self._decoded[name]

    def _decode(self, variable: Variable, role: str) -> Axis:
        axis = Axis(role, variable.name, variable.dims, np.empty(0))
        axis.is_stated = variable.text("standard_name") == role
        if role in ("time", "start"):
            self._decode_dates(axis, variable)
        elif role == "lead":
            units = self._units(variable, "lead") or self._options.units.get("time", "")
            if not times.is_duration(variable, units):
                units = "hours"
                self._notes.assume(f"'{variable.name}' has no units; taken as hours.")
            axis.values = times.durations(variable, units)
        elif role == "member":
            axis.values = _member_numbers(variable)
        else:
            units = self._units(variable, "level")
            is_given = bool({variable.name, "level"} & set(self._options.units))
            axis.role, axis.values, axis.coefficients = level_values(
                variable, role, units, is_given, self._dataset, self._notes
            )
        return axis

    def _decode_dates(self, axis: Axis, variable: Variable) -> None:
        units = self._units(variable, axis.role)
        axis.calendar = times.calendar_of(variable)
        calendar = variable.text("calendar").lower()
        axis.values = times.dates(variable, units, calendar)
        axis.dims = variable.dims[: axis.values.ndim]
        bounds = self._dataset.variables.get(variable.text("bounds"))
        if bounds and bounds.array.shape == (*axis.values.shape, 2):
            axis.since = axis.values - np.ptp(times.dates(bounds, units, calendar), axis=-1)
        if self._dataset.format == "Zarr" and variable.array.dtype.kind in "iuf" and axis.dims:
            axis.values[_unwritten_tail(variable.values())] = np.nan

    def _axis_without_coordinate(self, dim: str, size: int) -> Axis | None:
        """A dimension with no usable coordinate, known by its name."""
        role, name, count = self._given.get(dim), dim.lower(), np.arange(size, dtype=np.float64)
        if role:
            self._notes.applied.add(f"names.{role}")
        if role == "member" or re.fullmatch(ROLE_NAMES["member"], name):
            return Axis("member", dim, (dim,), count)
        if size == 1:
            return None
        if role == "level" or _MODEL_DIMENSION.fullmatch(name):
            return Axis("model", dim, (dim,), count + 1)
        if role in ("time", "lead") or re.fullmatch(ROLE_NAMES["lead"], name):
            coordinate = self._dataset.variables.get(dim)
            units = coordinate.text("likely_units") if coordinate else ""
            if self._options.step_hours is None and coordinate and units:
                self._notes.assume(
                    f"'{dim}' has no units; taken as {units}. The option step_hours overrules this."
                )
                return Axis("lead", dim, (dim,), times.durations(coordinate, units))
            if self._options.step_hours is None:
                raise InputError(
                    f"{self._dataset.name}: the dimension '{dim}' has no dates or leads. Set the "
                    "option step_hours, or units.time to something like 'hours since 2025-01-01'."
                )
            return Axis("lead", dim, (dim,), count * self._options.step_hours * times.HOUR)
        return None


def _is_start(axis: Axis, valid: Axis) -> bool:
    """Whether `axis` is the start: `time` beside `valid_time`, as cfgrib lays them out."""
    return axis.name == "time" and valid.name in ("valid_time", "datetime")


def _counts_steps(variable: Variable) -> bool:
    """Whether a lead with no units runs 0, 1, 2, which may as well be steps as hours."""
    if "hour" in variable.name.lower():
        return False
    return bool(np.all(np.diff(np.sort(variable.values().ravel())) == 1))


def _member_numbers(variable: Variable) -> Doubles:
    if variable.array.dtype.kind in "iuf":
        values = variable.values()
        if np.all((values >= 0) & (values < 2**31) & (values == np.round(values))):
            return values
    return np.arange(variable.size, dtype=np.float64).reshape(variable.array.shape)


def _unwritten_tail(stored: Doubles) -> slice:
    """The zeros at the end of a preallocated time axis, which no run of real times has."""
    if stored.ndim != 1:
        return slice(0)
    written = max(len(np.trim_zeros(stored, "b")), 1)
    is_tail = np.count_nonzero(stored == 0) > 1 or stored[:written].min(initial=np.inf) > 1e8
    return slice(written, None) if is_tail else slice(0)
