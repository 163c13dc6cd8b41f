"""The channels and the grids that the simulation and the networks share."""

import numpy as np
import xarray as xr
from scipy.interpolate import make_interp_spline

LEVELS = (850, 700, 500, 250)
ALOFT = {"z": "m2 s-2", "t": "K", "u": "m s-1", "v": "m s-1"}
CHANNELS = [(name, level) for name in ALOFT for level in LEVELS] + [("msl", None)]
STEP_HOURS, LEADS = 6, 13
LATITUDE = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(64)[0]))
LONGITUDE = np.arange(128) * 360 / 128
FINE_LATITUDE, FINE_LONGITUDE = np.arange(32, 64.1, 0.8), np.arange(150, 210.1, 1.2)

_rows = make_interp_spline(LATITUDE, np.eye(LATITUDE.size), k=7)(FINE_LATITUDE)
_waves = np.exp(1j * np.radians(np.outer(FINE_LONGITUDE, np.fft.fftfreq(128, 1 / 128))))
_columns = (_waves @ np.fft.fft(np.eye(128)) / 128).real
_lat, _lon = np.meshgrid(LATITUDE, LONGITUDE, indexing="ij")
_COARSE = (np.abs(_lat - FINE_LATITUDE.mean()) > 17) | (np.abs(_lon - FINE_LONGITUDE.mean()) > 31)
_fine = np.meshgrid(FINE_LATITUDE, FINE_LONGITUDE, indexing="ij")
FINE_POINTS = _fine[0].size
MESH = [np.append(fine, whole[_COARSE]) for fine, whole in zip(_fine, (_lat, _lon), strict=True)]
"""Latitude and longitude: a patch of 90 km, then the simulation's own points around it."""


def on_the_mesh(fields: np.ndarray) -> np.ndarray:
    fine = _rows.astype("f4") @ fields @ _columns.T.astype("f4")
    return np.concatenate([fine.reshape(*fields.shape[:-2], -1), fields[..., _COARSE]], axis=-1)


def as_dataset(run: np.ndarray, first_step: int = 0) -> xr.Dataset:
    """From an array by lead and channel, on either grid."""
    on_mesh = run.ndim == 3
    plane = ("cell",) if on_mesh else ("latitude", "longitude")
    lat, lon = (("cell", axis) for axis in MESH) if on_mesh else (LATITUDE, LONGITUDE)
    start = np.datetime64("2000-01-01", "ns") + first_step * np.timedelta64(STEP_HOURS, "h")
    aloft = run[:, :-1].reshape(len(run), len(ALOFT), len(LEVELS), *run.shape[2:])
    fields = {
        name: (("time", "level", *plane), aloft[:, index], {"units": units})
        for index, (name, units) in enumerate(ALOFT.items())
    }
    coords = {
        "time": start + np.arange(len(run)) * np.timedelta64(STEP_HOURS, "h"),
        "forecast_reference_time": start,
        "level": ("level", list(LEVELS), {"units": "hPa"}),
        "latitude": lat,
        "longitude": lon,
    }
    return xr.Dataset(fields | {"msl": (("time", *plane), run[:, -1], {"units": "Pa"})}, coords)
