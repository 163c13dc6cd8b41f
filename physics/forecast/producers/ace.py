"""ACE, the Ai2 Climate Emulator: numbered layers beside a few pressure levels, in NCEP's names."""

import re

import numpy as np

from ...formats.labelled import LabelledDataset
from ..notes import Notes
from ..quantities import Meaning
from ..vocabulary import RAIN_RATE, table
from . import Producer

# Each is a mean over the step.
NAMES = table(
    (RAIN_RATE, "surface_precipitation_rate"),
    (Meaning("surface_latent_heat"), "LHTFLsfc"),
    (Meaning("surface_sensible_heat"), "SHTFLsfc"),
    (Meaning("top_solar_down"), "DSWRFtoa"),
    (Meaning("top_solar_up"), "USWRFtoa"),
    (Meaning("top_thermal_up"), "ULWRFtoa"),
    (Meaning("surface_solar_down"), "DSWRFsfc"),
    (Meaning("surface_solar_up"), "USWRFsfc"),
    (Meaning("surface_thermal_down"), "DLWRFsfc"),
    (Meaning("surface_thermal_up"), "ULWRFsfc"),
)


def _wrote(dataset: LabelledDataset) -> bool:
    names = dataset.variables
    if any(re.fullmatch(r"specific_total_water_\d+", name) for name in names):
        return True
    has_its_names = {"PRESsfc", "PRATEsfc", "TMP2m", "TMP850", "h500"} & set(names)
    return bool(has_its_names) and "init_time" in names


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    """Numbers as members the entries of `sample` that share a start."""
    start = dataset.variables.get("init_time")
    if start is None or start.dims != ("sample",):
        return
    dataset.variables.pop("sample", None)
    starts = start.stored()
    members = np.array([np.count_nonzero(starts[:n] == starts[n]) for n in range(starts.size)])
    if members.any():
        dataset.add("member", ("sample",), members)
        notes.assume("Samples with the same start are read as the members of an ensemble.")


PRODUCER = Producer("ACE", _wrote, NAMES, _adapt)
