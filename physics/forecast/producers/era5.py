"""ERA5 in NetCDF from the Climate Data Store, before and after its change in 2024."""

from dataclasses import replace

from ...formats.labelled import LabelledDataset, Variable
from ..quantities import Meaning
from . import Producer


def _wrote(dataset: LabelledDataset) -> bool:
    valid = dataset.variables.get("valid_time")
    is_new = valid is not None and valid.dims == ("valid_time",) and "GRIB_centre" in dataset.attrs
    return is_new or "grib_to_netcdf" in str(dataset.attrs.get("history"))


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    """Totals cover the hour before, however far apart the requested times are."""
    return replace(meaning, likely_accumulation=1.0, over_ice=True)


PRODUCER = Producer("the Climate Data Store or MARS", _wrote, amend=_amend, is_source=True)
