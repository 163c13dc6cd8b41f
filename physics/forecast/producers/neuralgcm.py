"""NeuralGCM, as its own `data_to_xarray` lays a forecast out, with no units anywhere."""

from dataclasses import replace

import numpy as np

from ...formats.labelled import LabelledDataset, Variable
from ..notes import Notes
from ..quantities import Meaning
from . import Producer


def _wrote(dataset: LabelledDataset) -> bool:
    marks = {"sim_time", "precipitation_cumulative_mean"} & set(dataset.variables)
    return "longitude_wavenumbers" in dataset.attrs or bool(marks)


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    """Its time is whatever the caller passed, which by custom is whole hours."""
    time = dataset.variables.get("time")
    if time and time.array.dtype.kind in "iu" and np.all(np.diff(time.values().ravel()) > 1):
        dataset.relabel("time", likely_units="hours")


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    return replace(meaning, units="kg/m2/s") if variable.name == "evaporation" else meaning


PRODUCER = Producer("NeuralGCM", _wrote, adapt=_adapt, amend=_amend)
