"""Parameters in a centre's own GRIB 1 table, such as 253 of HARMONIE-AROME or 200 of JMA."""

import re
from dataclasses import replace

from ..formats.grib_decoding import local_parameter
from ..formats.grib_index import NCEP
from .grib_parameters import FIRST_LOCAL, Entry, by_short_name, look_up
from .quantities import DIMENSIONS, FLOWS
from .units import conversion
from .vocabulary import LONG_NAMES

ALADIN_TABLE = 253  # shared by the centres that run ALADIN, ALARO, AROME or HARMONIE
NARR_TABLE = NCEP, 131  # of the North American Regional Reanalysis
WMO_TABLE = 3
WMO_PRECIPITATION = 61


def look_up_local(parameter: tuple[int, ...], centre: int) -> Entry | None:
    """A local parameter's short name and meaning, with a note of their source; None if unknown."""
    edition, table, number = parameter[0], parameter[1], parameter[-1]
    if edition != 1 or max(table, number) < FIRST_LOCAL:
        return None
    # ecCodes lacks NCEP's tables, and would answer from ECMWF's of the same number.
    entry = None if centre == NCEP else _from_eccodes(centre, table, number)
    source = "have the names and units that ecCodes gives them"
    if entry is None and (table == ALADIN_TABLE or (centre, table) == NARR_TABLE):
        entry = look_up((1, WMO_TABLE, number), centre)
        source = "that ecCodes does not name are taken to be numbered as in the WMO's table"
        if entry and entry[1].quantity in FLOWS and number != WMO_PRECIPITATION:
            return None  # their units differ from centre to centre
    if entry is None:
        return None
    note = f"The parameters in GRIB table {table} of centre {centre} {source}."
    return entry[0], replace(entry[1], note=note)


def _from_eccodes(centre: int, table: int, number: int) -> Entry | None:
    short_name, long_name, units = local_parameter(centre, table, number)
    words = re.sub(r"[\s_-]+", " ", re.sub(r"^absolute | \(.*\)$", "", long_name.lower()))
    meanings = [by_short_name(short_name)]
    meanings += [meaning for text, meaning in LONG_NAMES.items() if re.fullmatch(text, words)]
    for meaning in filter(None, meanings):
        # The sign of a flux or of evaporation is each centre's choice, and no table states it.
        has_known_sign = meaning.quantity not in FLOWS or meaning.quantity == "precipitation"
        if has_known_sign and conversion(DIMENSIONS[meaning.quantity], units):
            return short_name.lower(), replace(meaning, units=units)
    return None
