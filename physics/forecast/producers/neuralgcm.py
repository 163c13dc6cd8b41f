"""NeuralGCM, as its own `data_to_xarray` lays a forecast out, with no units anywhere."""

from dataclasses import replace

import numpy as np

from wxaudit.physics.forecast.notes import Notes
from wxaudit.physics.forecast.producers import Producer
from wxaudit.physics.forecast.quantities import Meaning
from wxaudit.physics.formats.labelled import Dataset, Variable


def _wrote(dataset: Dataset) -> bool:
    marks = {"sim_time", "precipitation_cumulative_mean"} & set(dataset.variables)
    return "longitude_wavenumbers" in dataset.attrs or bool(marks)


def _adapt(dataset: Dataset, notes: Notes) -> None:
    """Its time is whatever the caller passed, which by custom is whole hours."""
    time = dataset.variables.get("time")
    if time and time.array.dtype.kind in "iu" and np.all(np.diff(time.values().ravel()) > 1):
        dataset.relabel("time", likely_units="hours")


def _amend(meaning: Meaning, variable: Variable, dataset: Dataset) -> Meaning:
    return replace(meaning, units="kg/m2/s") if variable.name == "evaporation" else meaning


PRODUCER = Producer("NeuralGCM", _wrote, adapt=_adapt, amend=_amend)
