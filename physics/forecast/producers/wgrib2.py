"""GRIB as `wgrib2 -netcdf` writes it."""

from dataclasses import replace

from ...formats.labelled import LabelledDataset, Variable
from ..notes import Notes
from ..quantities import Meaning
from . import Producer

ANALYSES = 1  # a reference_time_type: the reference time is only the first of many


def _wrote(dataset: LabelledDataset) -> bool:
    return "time" in dataset.variables and "reference_time" in dataset.variables["time"].attrs


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    time = dataset.variables["time"]
    if time.number("reference_time_type") != ANALYSES and (start := time.number("reference_time")):
        dataset.add("forecast_reference_time", (), start, units="seconds since 1970-01-01")


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    return replace(meaning, over_ice=True, likely_accumulation="buckets")


PRODUCER = Producer("wgrib2", _wrote, adapt=_adapt, amend=_amend)
