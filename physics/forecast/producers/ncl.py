"""GRIB as NCL, `ncl_convert2nc` and PyNIO name it: parameter, grid and kind of level in one."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ...formats.labelled import LabelledDataset, Variable
from .. import times
from ..notes import Notes
from ..quantities import ALOFT, Meaning
from ..units import SECONDS, normalised
from ..vocabulary import NAMES
from . import Producer

# TMP_2_ISBL or T_GDS4_ISBL from GRIB 1, and TMP_P0_L100_GLL0 from GRIB 2.
_NAME = re.compile(
    r"(?P<what>[A-Z0-9_]+?)_(?:(?:GDS)?\d+_(?P<one>[A-Z]{3,4})|P\d+_(?P<two>2?L\d+)_G[A-Z]+\d+)"
    r"(?:_(?P<process>acc|ave|avg)(?:(?P<hours>\d+)h)?)?(?:_\d+)?"
)
SURFACES = {"ISBL": "pressure", "L100": "pressure", "HTGL": "height", "L103": "height"}
SURFACES |= {"SFC": "ground", "L1": "ground", "MSL": "sea", "L101": "sea"}
SURFACES |= {"HYBL": "model", "L105": "model"}


def _wrote(dataset: LabelledDataset) -> bool:
    matches = filter(None, map(_NAME.fullmatch, dataset.variables))
    return any((match["one"] or match["two"]) in SURFACES for match in matches)


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    for name, variable in list(dataset.variables.items()):
        if name.startswith("forecast_time"):
            dataset.relabel(name, standard_name="forecast_period")
        elif match := _NAME.fullmatch(name):
            known = match["what"].replace("_", "").lower()
            surface = SURFACES.get(match["one"] or match["two"])
            if known not in NAMES or surface is None:
                dataset.relabel(name, long_name="")  # or its long name would be recognised
                continue
            known = "mslp" if (known, surface) == ("pres", "sea") else known
            dataset.relabel(name, standard_name=known)
            _add_times(dataset, variable)


def _add_times(dataset: LabelledDataset, variable: Variable) -> None:
    """A start or a lead that has one value is an attribute of each variable."""
    with suppress(ValueError):
        start = times.to_seconds(
            datetime.strptime(variable.text("initial_time"), "%m/%d/%Y (%H:%M)")
        )
        if "time" not in dataset.variables:
            dataset.add("forecast_reference_time", (), start, units="seconds since 1970-01-01")
    lead, units = variable.number("forecast_time"), variable.text("forecast_time_units")
    if lead is not None and normalised(units) in SECONDS:
        dataset.add("forecast_period", (), lead, units=units)


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    match = _NAME.fullmatch(variable.name)
    if not match:
        return meaning
    surface, level = SURFACES.get(match["one"] or match["two"]), variable.number("level")
    if meaning.quantity in ALOFT and surface == "ground":
        meaning = replace(meaning, height_m=0)
    elif meaning.quantity in ALOFT and surface == "height":
        meaning = replace(meaning, height_m=level)
    elif surface == "pressure" and level:
        meaning = replace(meaning, level_hpa=level / 100 if match["two"] else level)
    window = float(match["hours"]) if match["process"] == "acc" and match["hours"] else None
    return replace(meaning, accumulation=window, likely_accumulation="buckets", over_ice=True)


PRODUCER = Producer("NCL", _wrote, adapt=_adapt, amend=_amend)
