"""Writes GRIB with ecCodes."""

import eccodes
import numpy as np

from tests.support.samples import LEADS, X, Y

PARAMETERS = {"geopotential": 129, "temperature": 130, "u": 131, "v": 132}
PARAMETERS |= {"specific_humidity": 133, "omega": 135}


def grid_keys(sample):
    latitude, longitude = sample.latitude, sample.longitude
    keys = {
        "jScansPositively": int(latitude.flat[-1] > latitude.flat[0]),
        "latitudeOfFirstGridPointInDegrees": latitude.flat[0],
        "longitudeOfFirstGridPointInDegrees": longitude.flat[0] % 360,
    }
    if sample.geometry.form == "regular":
        return keys | {
            "Ni": longitude.size,
            "Nj": latitude.size,
            "latitudeOfLastGridPointInDegrees": latitude[-1],
            "longitudeOfLastGridPointInDegrees": longitude[-1] % 360,
            "iDirectionIncrementInDegrees": longitude[1] - longitude[0],
            "jDirectionIncrementInDegrees": abs(latitude[1] - latitude[0]),
        }
    return {
        "gridDefinitionTemplateNumber": 30,
        "shapeOfTheEarth": 6,
        "Nx": X.size,
        "Ny": Y.size,
        "DxInMetres": X[1] - X[0],
        "DyInMetres": Y[1] - Y[0],
        **dict.fromkeys(("LaDInDegrees", "Latin1InDegrees", "Latin2InDegrees"), 63.3),
        "LoVInDegrees": 15,
        "uvRelativeToGrid": 1,
    } | keys


def message(sample, values, edition=2, **keys):
    handle = eccodes.codes_grib_new_from_samples(f"regular_ll_pl_grib{edition}")
    packing = keys.pop("packingType", None)
    settings = grid_keys(sample) | {"dataDate": 20240101, "dataTime": 0, "bitsPerValue": 24} | keys
    for key, value in settings.items():
        setter = eccodes.codes_set_array if np.ndim(value) else eccodes.codes_set
        setter(handle, key, value.item() if isinstance(value, np.generic) else value)
    if np.isnan(values).any():
        eccodes.codes_set(handle, "bitmapPresent", 1)
        eccodes.codes_set(handle, "missingValue", 1e20)
    values = np.nan_to_num(np.ravel(values).astype(float), nan=1e20)
    eccodes.codes_set_values(handle, values)
    if packing:
        eccodes.codes_set(handle, "packingType", packing)
        eccodes.codes_set_values(handle, values)  # repacking alone garbles second-order values
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


def upper_air(sample, names=tuple(PARAMETERS), leads=LEADS, **keys):
    return [
        message(
            sample,
            sample[name][LEADS.index(lead), number],
            **keys,
            paramId=PARAMETERS[name],
            level=int(level),
            step=lead,
        )
        for lead in leads
        for name in names
        for number, level in enumerate(sample.levels)
    ]


def numbered(category, number, surface, level=0):
    """The keys of a GRIB 2 field by its WMO numbers."""
    return {
        "parameterCategory": category,
        "parameterNumber": number,
        "typeOfFirstFixedSurface": surface,
        "scaleFactorOfFirstFixedSurface": 0,
        "scaledValueOfFirstFixedSurface": level,
    }


def write(path, messages):
    path.write_bytes(b"".join(messages))
    return path
