"""The option that a refusal names must lead to the file being read, and read rightly."""

import re

import numpy as np
import pytest
import xarray as xr

from tests.support.model_layouts import channels
from tests.support.samples import (
    LAMBERT,
    LEADS,
    LEVELS,
    START,
    TIMES,
    X,
    Y,
    box,
    lambert,
    plain,
    scattered,
    written,
)
from wxaudit.physics.core.errors import InputError

SINCE = "hours since 2024-01-01"


def t(sample=box):
    return plain(sample())[["t"]]


def unplaced():
    return t(lambert).drop_vars(["lat", "lon"])


def unknown_coordinates():
    data = t(lambert)
    return unplaced().assign(a=data.lat.variable.copy(), b=data.lon.variable.copy()).drop_attrs()


def drifting():
    data = t(lambert)
    drift = xr.DataArray([0, 0.1, 0.2], {"time": TIMES})
    return data.assign_coords(lat=(data.lat + drift).variable, lon=(data.lon + drift).variable)


def incomplete_projection():
    mapping = ((), 0, {"grid_mapping_name": "lambert_conformal_conic"})
    return unplaced().assign_coords(x=X, y=Y).assign(crs=mapping)


def healpix(**attrs):
    mapping = ((), 0, {"grid_mapping_name": "healpix", **attrs})
    return t(scattered).drop_vars(["lat", "lon"]).assign(crs=mapping)


def unknown_channels():
    array = channels().sel(channel=[f"t{level:.0f}" for level in LEVELS])
    return array.assign_coords(channel=[f"heat{level:.0f}" for level in LEVELS]).to_dataset(
        name="a"
    )


def repeated_cell():
    return xr.concat([t(scattered), t(scattered).isel(cell=[100]) + 9], "cell")


def counted_steps():
    return [t().isel(time=n, drop=True).assign(time=TIMES[0], step=n) for n in range(3)]


def winds_along_the_grid():
    data = plain(lambert())[["t", "u", "v"]]
    data["u"][:], data["v"][:] = lambert().along_grid()
    return data


def levels(values, **attrs):
    return t().assign_coords(level=("level", values, attrs))


CHANNELS = channels().channel.values.tolist()
GRID = {"grid_file": "grid.nc"}
# What is refused, the options that its message names, and the sample that it must then equal.
CASES = {
    "unknown variable": (lambda: t().rename(t="a"), {"names": {"temperature": "a"}}, box),
    "two variables": (
        lambda: t().assign(ta=t().t + 1),
        {"names": {"temperature": "t"}},
        box,
    ),
    "unknown member": (lambda: t().expand_dims(draw=2), {"names": {"member": "draw"}}, box),
    "unknown level": (
        lambda: levels(LEVELS).rename(level="surface"),
        {"names": {"level": "surface"}},
        box,
    ),
    "unknown time": (
        lambda: t().assign_coords(time=TIMES.astype("M8[s]").astype(str)).rename(time="when"),
        {"names": {"time": "when"}},
        box,
    ),
    "unknown unit": (
        lambda: t().assign(u=plain().u.assign_attrs(units="swiftness")),
        {"units": {"u": "m/s"}},
        box,
    ),
    "omega in m/s": (
        lambda: t().assign(omega=plain().w.assign_attrs(units="m/s")),
        {"units": {"omega": "Pa/s"}},
        box,
    ),
    "impossible levels": (
        lambda: levels(np.array(LEVELS) / 10, units="bar"),
        {"units": {"level": "kPa"}},
        box,
    ),
    "time units": (
        lambda: t().assign_coords(time=("time", LEADS, {"units": "ticks since 2024-01-01"})),
        {"units": {"time": SINCE}},
        box,
    ),
    "impossible time": (
        lambda: t().assign_coords(time=("time", LEADS, {"units": "days since 9999-12-31"})),
        {"units": {"time": SINCE}},
        box,
    ),
    "bare time": (lambda: t().assign_coords(time=LEADS), {"units": {"time": SINCE}}, box),
    "no times": (lambda: t().drop_vars("time"), {"step_hours": 6}, box),
    "no coordinates": (unplaced, GRID, lambert),
    "unknown coordinates": (
        unknown_coordinates,
        {"names": {"latitude": "a", "longitude": "b"}},
        lambert,
    ),
    "moving coordinates": (drifting, GRID, lambert),
    "impossible coordinates": (
        lambda: t(lambert).assign_coords(lat=t(lambert).lat * 9),
        GRID,
        lambert,
    ),
    "incomplete projection": (incomplete_projection, {"projection": LAMBERT}, lambert),
    "incomplete projection, grid file": (incomplete_projection, GRID, lambert),
    "incomplete HEALPix": (healpix, GRID, scattered),
    "mixed HEALPix": (
        lambda: healpix(indexing_scheme="nuniq").assign_coords(cell=np.arange(4, 404)),
        GRID,
        scattered,
    ),
    "wind frame": (winds_along_the_grid, {"wind_frame": "grid"}, lambert),
    "members as files": (
        lambda: [t(), t().assign(t=t().t + 1e-3)],
        {"files_are_members": True},
        box,
    ),
    "unknown channels": (unknown_channels, {"names": {"temperature": "heat"}}, box),
    "unnamed channels": (
        lambda: channels().drop_vars("channel").to_dataset(name="a"),
        {"channels": CHANNELS},
        box,
    ),
    "numbered channels": (
        lambda: channels().assign_coords(channel=range(len(CHANNELS))).to_dataset(name="a"),
        {"channels": CHANNELS},
        box,
    ),
    "channels of an unknown dimension": (
        lambda: channels().drop_vars("channel").rename(channel="c").to_dataset(name="a"),
        {"channels": CHANNELS},
        box,
    ),
    "channels with one name": (
        lambda: channels().assign_coords(channel=[n[0] for n in CHANNELS]).to_dataset(name="a"),
        {"channels": CHANNELS},
        box,
    ),
    "two arrays": (
        lambda: xr.Dataset({"target": channels() + 1, "prediction": channels()}),
        {"array": "prediction"},
        box,
    ),
    "repeated point": (repeated_cell, {"repeated_points": "first"}, None),
    "counted steps": (counted_steps, {"units": {"lead": "days"}}, None),
}


def spelled(options):
    """As a message names them: `names.member`, or `names` with an example."""
    for option, value in options.items():
        if option in ("names", "units"):
            yield from (rf"{option}(\.{key}\b|, as in)" for key in value)
        else:
            yield rf"\b{option}\b"


@pytest.mark.parametrize("case", CASES)
def test_following_the_advice_reads_the_file(read, tmp_path, case):
    make, options, sample = CASES[case]
    made = make()
    parts = made if isinstance(made, list) else [made]
    paths = [written(data, tmp_path / f"part_{'abc'[n]}.nc") for n, data in enumerate(parts)]
    with pytest.raises(InputError) as refusal:
        read(*paths)
    for pattern in spelled(options):
        assert re.search(pattern, str(refusal.value))

    if "grid_file" in options:
        grid = t(sample).drop_vars(["t", "time", "level"])
        options = {"grid_file": str(written(grid, tmp_path / options["grid_file"]))}
    forecast = read(*paths, **options, **({"start": START} if "step_hours" in options else {}))
    if sample:
        sample().check(forecast, ["temperature", *["u", "v"] * ("wind_frame" in options)])
    else:
        last = forecast.read("temperature", forecast.moments[-1], 500)
        truth = (scattered if case == "repeated point" else box)()["temperature"][2, 3].ravel()
        np.testing.assert_allclose(last[: truth.size], truth)
