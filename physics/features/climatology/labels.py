"""Tells from names and attributes what a climatology's variables hold."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError, Unavailable
from ...core.strict import unknown
from ...forecast.units import conversion, normalised
from ...formats.labelled import LabelledDataset, Variable
from ..days import SpellThresholds, Statistic

RANK_NAMES = ("quantile", "quantiles", "percentile", "percentiles", "pctl")
_RANK_IN_NAME = re.compile(
    r"(?:(?<![a-z])(?:p|q|pct|pctl|perc|percentile)|t[xng]|max|min)_?(\d\d?)(?![\dm])"
    r"|(?<!\d)(\d\d?)_?(?:th|p(?![a-z])|pct|perc)"
)
_STATISTIC_IN_NAME: dict[Statistic, str] = {
    "maximum": r"max|^tx|^mx2t",
    "minimum": r"min|^tn|^mn2t",
}
_DAILY_RECORDS: dict[Statistic, tuple[str, ...]] = {
    "maximum": ("tasmax", "tmax", "tx", "mx2t", "t2m_max"),
    "minimum": ("tasmin", "tmin", "tn", "mn2t", "t2m_min"),
}


class Labelled(NamedTuple):
    """A variable that holds a percentile, at `position` along any axis of percentiles."""

    container: LabelledDataset
    variable: Variable
    percentile: float
    position: dict[str, int]


def _may_be_temperature(variable: Variable) -> bool:
    units = variable.text("units")
    return not normalised(units) or conversion("temperature", units) is not None


def _percent(name: str, value: float) -> float:
    return round(100 * value if name.startswith("quantile") and value <= 1 else value, 4)


def _percentiles_of(container: LabelledDataset, variable: Variable) -> Iterator[Labelled]:
    """A variable's percentiles: by an axis, else an attribute, its name, or a scalar coordinate."""
    axes = [container.variables[name] for name in RANK_NAMES if name in container.variables]
    for axis in axes:
        if len(axis.dims) == 1 and axis.dims[0] in variable.dims:
            for position, value in enumerate(axis.values()):
                percentile = _percent(axis.name, float(value))
                yield Labelled(container, variable, percentile, {axis.dims[0]: position})
            return
    stated = [_percent(name, at) for name in RANK_NAMES if (at := variable.number(name))]
    if match := _RANK_IN_NAME.search(variable.name.lower()):
        stated.append(float(match[1] or match[2]))
    stated += [_percent(axis.name, axis.values().item()) for axis in axes if not axis.dims]
    if stated:
        yield Labelled(container, variable, stated[0], {})


def labelled_percentiles(containers: Sequence[LabelledDataset]) -> list[Labelled]:
    """Every percentile field among the variables that may be temperatures."""
    return [
        labelled
        for container in containers
        for variable in container.variables.values()
        if variable.dims
        and variable.name not in (*variable.dims, *RANK_NAMES)
        and np.issubdtype(variable.array.dtype, np.number)
        and not re.match(r"(nav_|x)?(lat|lon)", variable.name.lower())
        and _may_be_temperature(variable)
        for labelled in _percentiles_of(container, variable)
    ]


def _statistic_of(name: str) -> Statistic | None:
    found = (key for key, mark in _STATISTIC_IN_NAME.items() if re.search(mark, name.lower()))
    return next(found, None)


def choose(containers: Sequence[LabelledDataset], wanted: SpellThresholds) -> Labelled | None:
    """The percentile field that the thresholds ask for; None if the files hold no percentiles."""
    offered = labelled_percentiles(containers)
    if name := wanted.variable:
        holders = [container for container in containers if name in container.variables]
        if not holders:
            names = {name for container in containers for name in container.variables}
            raise InputError(f"climatology: {unknown('variable', name, names)}")
        offered = [found for found in offered if found.variable.name == name] or [
            Labelled(holder, holder.variables[name], wanted.percentile, {}) for holder in holders
        ]
    if not offered:
        return None
    suited = [
        found
        for found in offered
        if found.percentile == wanted.percentile
        and (name or _statistic_of(found.variable.name) in (None, wanted.daily))
    ]
    suited = [found for found in suited if _statistic_of(found.variable.name)] or suited
    if not suited:
        held = ", ".join(f"{found.variable.name} ({found.percentile:g})" for found in offered[:12])
        raise Unavailable(
            f"needs percentile {wanted.percentile:g} of the daily {wanted.daily}, and the "
            f"climatology holds {held}; add it, or change `percentile` or `daily` in thresholds"
        )
    if len(suited) > 1:
        held = ", ".join(f"{found.variable.name} in {found.variable.file}" for found in suited[:6])
        raise InputError(
            f"climatology: percentile {wanted.percentile:g} may be any of {held}. Give one file, "
            "and name one as `variable` in the regime's thresholds."
        )
    return suited[0]


def daily_record(containers: Sequence[LabelledDataset], statistic: Statistic) -> str | None:
    """The name of a variable that already holds the daily statistic."""
    names = {name.lower(): name for container in containers for name in container.variables}
    return next((names[name] for name in _DAILY_RECORDS.get(statistic, ()) if name in names), None)
