"""GRIB as a THREDDS server or netCDF-Java turns it into NetCDF."""

import re
from dataclasses import replace

from ...formats.labelled import LabelledDataset, Variable
from ..notes import Notes
from ..quantities import Meaning
from ..vocabulary import table
from . import Producer

NAMES = table(
    (Meaning("mslp"), "pressure_reduced_to_msl_msl"),
    (Meaning("mslp", rank=1), "mslp_eta_model_reduction_msl mslp_maps_system_reduction_msl"),
    (Meaning("land_fraction"), "land_cover_0__sea_1__land_surface land_cover_0_sea_1_land_surface"),
)
_RAIN = re.compile(r"Total_precipitation_surface_\w+_Accumulation")


def _wrote(dataset: LabelledDataset) -> bool:
    endings = ("_isobaric", "_height_above_ground", "_MSL_msl")
    return any(name[:1].isupper() and name.endswith(endings) for name in dataset.variables) or any(
        "Grib_Variable_Id" in variable.attrs for variable in dataset.variables.values()
    )


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    for name in list(filter(_RAIN.fullmatch, dataset.variables)):
        dataset.relabel(name, standard_name="precipitation_amount")


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    return replace(meaning, over_ice=True, likely_accumulation="buckets")


PRODUCER = Producer("THREDDS", _wrote, NAMES, _adapt, _amend)
