"""Settles whether a date beside a single lead is the valid time or the start.

CREDIT writes the valid time in `time` beside a scalar `forecast_hour`, while FuXi, or one lead cut
from WeatherBench, has the start there. The files of a run show which, if taken together.
"""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.read_options import ReadOptions
from ..formats.damage import parsing
from ..formats.labelled import LabelledDataset, Variable
from .axes import ROLE_NAMES, Axes, Axis
from .notes import Notes

_BESIDE_A_START = re.compile(r"steps?|lead_?time|prediction_timedelta")
"""The names of cfgrib, FuXi, Earth2Studio and WeatherBench, whose `time` is the start."""


class _Pair(NamedTuple):
    """A dataset's only date coordinate, and its lead of one value."""

    dataset: LabelledDataset
    time: Axis
    lead: Variable
    seconds: float | None  # None for a lead with no units


def settle_single_leads(
    datasets: list[LabelledDataset], options: ReadOptions, notes: Notes
) -> None:
    """Gives a start, in place, to each dataset that has one lead and does not name its start."""
    pairs = _pairs(datasets, options, notes)
    if _give_units([pair for pair in pairs if pair.seconds is None], notes):
        pairs = _pairs(datasets, options, notes)
    leads = [(pair, pair.seconds) for pair in pairs if pair.seconds is not None]
    # The wrong reading scatters the steps of each run over several starts.
    if_start = {time for pair, _ in leads for time in pair.time.values.flat}
    if_valid = {time - seconds for pair, seconds in leads for time in pair.time.values.flat}
    for pair, seconds in leads:
        time, lead = pair.time, pair.lead
        if options.names.get("time") == time.name or (time.is_stated and not lead.dims):
            _add_start(pair, seconds)
            continue
        is_lead_axis = lead.dims and _BESIDE_A_START.fullmatch(lead.name.lower())
        if len(if_start) != len(if_valid) and not is_lead_axis:
            is_valid, reason = len(if_valid) < len(if_start), "as the files then make whole runs"
        else:
            is_valid, reason = _by_labels(pair)
        if is_valid:
            _add_start(pair, seconds)
        else:
            pair.dataset.relabel(time.name, standard_name="forecast_reference_time")
        if is_valid or not lead.dims:
            role, option = ("valid time", "start") if is_valid else ("start", "time")
            notes.assume(
                f"'{time.name}' beside the lead '{lead.name}' is read as the {role}, {reason}. "
                f"The option names.{option} = {time.name} overrules this."
            )


def _pairs(datasets: list[LabelledDataset], options: ReadOptions, notes: Notes) -> list[_Pair]:
    pairs = []
    for dataset in datasets:
        with parsing(dataset.name, "its coordinates or attributes"):
            if pair := _pair(dataset, options, notes):
                pairs.append(pair)
    return pairs


def _pair(dataset: LabelledDataset, options: ReadOptions, notes: Notes) -> _Pair | None:
    def may_be_lead(variable: Variable) -> bool:
        name = variable.name.lower()
        return (
            (name != "time" and re.fullmatch(ROLE_NAMES["lead"], name) is not None)
            or variable.text("standard_name") == "forecast_period"
            or variable.name == options.names.get("lead")
        )

    leads = [v for v in dataset.variables.values() if may_be_lead(v)]
    if not leads or any(v.size != 1 or v.array.dtype.kind not in "iufm" for v in leads):
        return None
    axes = Axes(dataset, options, notes)
    dates = [name for name, role in axes.roles.items() if role in ("time", "start")]
    if len(dates) != 1 or axes.roles[dates[0]] == "start" or dates[0] in ("valid_time", "datetime"):
        return None
    time = axes.axis(dates[0])
    lead = min(leads, key=lambda variable: axes.roles.get(variable.name) != "lead")
    if set(lead.dims) & set(time.dims) or not np.isfinite(time.values).all():
        return None
    has_units = axes.roles.get(lead.name) == "lead"
    return _Pair(dataset, time, lead, axes.axis(lead.name).values.item() if has_units else None)


def _give_units(pairs: list[_Pair], notes: Notes) -> bool:
    """Labels unitless leads as hours if they differ between files of one date. True if so."""
    leads = defaultdict(set)
    for pair in pairs:
        leads[pair.time.values.tobytes()].add(pair.lead.values().item())
    runs = [sorted(held) for held in leads.values()]
    run = max(runs, key=len) if runs else []
    if len(run) < 2:
        for pair in (pair for pair in pairs if pair.lead.values().item()):
            notes.assume(
                f"'{pair.lead.name}' has no units, so it is not read as a lead. The option "
                "units.lead gives them."
            )
        return False
    if np.diff(run).min() == 1:
        raise InputError(
            f"{pairs[0].dataset.name}: '{pairs[0].lead.name}' has no units, and may count hours, "
            "days or steps. Set the option units.lead to something like 'hours' or 'days'."
        )
    for pair in pairs:
        pair.dataset.relabel(pair.lead.name, units="hours")
        notes.assume(f"'{pair.lead.name}' has no units; taken as hours.")
    return True


def _by_labels(pair: _Pair) -> tuple[bool, str]:
    """Whether the date is the valid time, and why."""
    words = pair.dataset.variables[pair.time.name].text("long_name").lower()
    if match := re.search(r"(valid)|init|reference|start|analysis|base", words):
        return bool(match[1]), "by its long name"
    is_start = pair.lead.dims or _BESIDE_A_START.fullmatch(pair.lead.name.lower())
    return not is_start, "as is usual with these names"


def _add_start(pair: _Pair, seconds: float) -> None:
    pair.dataset.add(
        "forecast_reference_time",
        pair.time.dims,
        pair.time.values - seconds,
        units="seconds since 1970-01-01",
        calendar=pair.time.calendar,
    )
