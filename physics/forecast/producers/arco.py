"""ERA5 as Google keeps it in Zarr: ARCO-ERA5, and WeatherBench 2's copies of that."""

from dataclasses import replace

from ...formats.labelled import LabelledDataset, Variable
from ..quantities import Meaning
from . import Producer

SHORT_NAMES = {
    "geopotential": "z",
    "temperature": "t",
    "total_precipitation": "tp",
    "evaporation": "e",
}


def _wrote(dataset: LabelledDataset) -> bool:
    held = dataset.variables
    is_named = any(
        held[n].text("short_name") == short for n, short in SHORT_NAMES.items() if n in held
    )
    return is_named and "prediction_timedelta" not in held


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    """Totals cover the hour before, also in the copies that keep every sixth hour."""
    sign = -1 if variable.text("short_name") == "e" else meaning.sign
    return replace(meaning, likely_accumulation=1.0, over_ice=True, sign=sign)


PRODUCER = Producer("ARCO-ERA5", _wrote, amend=_amend, is_source=True)
