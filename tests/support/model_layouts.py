"""The sample atmosphere in the layouts that machine-learning models write."""

import numpy as np
import xarray as xr

from tests.support.samples import (
    LEADS,
    LEVELS,
    SHORT,
    TIMES,
    X,
    Y,
    box,
)

HOURS = TIMES - TIMES[0]


GROUND = {"msl": "mslp", "t2m": "t2m", "u10m": "u10", "v10m": "v10"}


def channels(sample=None, ground=GROUND):
    """By lead, channel, and the two axes of the grid."""
    sample = sample or box()
    fields = {
        f"{short}{level:.0f}": sample[name][:, number]
        for short, name in SHORT.items()
        for number, level in enumerate(LEVELS)
    }
    fields |= {short: sample[name] for short, name in ground.items()}
    if sample.geometry.form == "regular":
        space, places = ("lat", "lon"), {"lat": sample.latitude, "lon": sample.longitude}
    else:
        space, places = ("y", "x"), {"y": Y, "x": X}
    return xr.DataArray(
        np.stack(list(fields.values()), axis=1),
        {"lead_time": HOURS, "channel": list(fields), **places},
        ("lead_time", "channel", *space),
    ).expand_dims(time=TIMES[:1])


def rain_in_metres(sample, name):
    return sample[name] / np.float32(1000 if name == "precipitation" else 1)


def anemoi_fields(sample):
    fields = {
        f"{short}_{level:.0f}": sample[name][:, number]
        for short, name in SHORT.items()
        for number, level in enumerate(LEVELS)
    }
    surface = {"msl": "mslp", "2t": "t2m", "10u": "u10", "10v": "v10", "tp": "precipitation"}
    fields |= {short: rain_in_metres(sample, name) for short, name in surface.items()}
    return fields | {"100u": sample["u10"] * 2, "z": np.full_like(sample["u10"], 980.665)}


def anemoi(sample):
    variables = {name: (("time", "values"), field) for name, field in anemoi_fields(sample).items()}
    variables |= {
        "latitude": ("values", sample.latitude),
        "longitude": ("values", sample.longitude),
    }
    time = ("time", np.int32(LEADS) * 3600, {"units": "seconds since 2024-01-01 00:00:00"})
    return xr.Dataset(variables, {"time": time})
