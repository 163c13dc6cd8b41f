"""GRIB as `wgrib2 -netcdf` writes it."""

from dataclasses import replace

from wxaudit.physics.forecast.notes import Notes
from wxaudit.physics.forecast.producers import Producer
from wxaudit.physics.forecast.quantities import Meaning
from wxaudit.physics.formats.labelled import Dataset, Variable

ANALYSES = 1  # a reference_time_type: the reference time is only the first of many


def _wrote(dataset: Dataset) -> bool:
    return "time" in dataset.variables and "reference_time" in dataset.variables["time"].attrs


def _adapt(dataset: Dataset, notes: Notes) -> None:
    time = dataset.variables["time"]
    if time.number("reference_time_type") != ANALYSES and (start := time.number("reference_time")):
        dataset.add("forecast_reference_time", (), start, units="seconds since 1970-01-01")


def _amend(meaning: Meaning, variable: Variable, dataset: Dataset) -> Meaning:
    return replace(meaning, over_ice=True, likely_accumulation="buckets")


PRODUCER = Producer("wgrib2", _wrote, adapt=_adapt, amend=_amend)
