"""Where the points and levels of a model's arrays are, and those arrays in one standard shape."""

from collections.abc import Mapping
from difflib import get_close_matches
from math import prod
from typing import Any

import array_api_compat as compat
import numpy as np

from ..core.arrays import AnyArray, Doubles
from ..core.errors import InputError
from ..core.variables import ON_LEVELS, UNITS, UPPER_AIR
from ..core.words import listed
from ..forecast.meshes import Mesh, arrange
from ..grids.building import grid_for
from .library import Library, without_gradient

Fields = Mapping[str, AnyArray]
SURFACE = ("surface_pressure", "orography", "mslp", "u10", "v10")
"""The single-level variables that are read: for the ground, and for gales."""
HIGHEST_PRESSURE = 1100  # hPa
SHORT_NAMES = {
    "z": "geopotential",
    "t": "temperature",
    "q": "specific_humidity",
    "w": "omega",
    "sp": "surface_pressure",
    "msl": "mslp",
    "10u": "u10",
    "10v": "v10",
    "u_component_of_wind": "u",
    "v_component_of_wind": "v",
    "vertical_velocity": "omega",
    "mean_sea_level_pressure": "mslp",
}
"""Other names that an error message can point from."""


def as_numbers(name: str, values: Any) -> Doubles:
    """Coordinates of any library, as NumPy's."""
    if compat.is_torch_array(values):
        values = without_gradient(values).cpu().double().numpy()
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if not numbers.size or not np.isfinite(numbers).all():
        raise InputError(f"{name} is empty or has missing values; give a number for each place")
    return numbers


def _are_axes(latitude: Doubles, longitude: Doubles) -> bool:
    """Whether two lists are rows and columns. Read as points, such lists would lie on a line."""
    if latitude.size != longitude.size:
        return True
    east = np.unwrap(longitude, period=360)
    in_order = all(abs(np.sign(np.diff(axis)).sum()) == axis.size - 1 for axis in (latitude, east))
    return in_order and bool(np.ptp(east) <= 360.01)


def _mesh(latitude: Doubles, longitude: Doubles) -> Mesh:
    if latitude.ndim == longitude.ndim == 1 and _are_axes(latitude, longitude):
        latitude, longitude = latitude[:, None], longitude[None]
    is_product = latitude.shape[1:] == longitude.shape[:-1] == (1,)
    if not is_product and (latitude.shape != longitude.shape or latitude.ndim not in (1, 2)):
        raise InputError(
            f"latitude has the shape {latitude.shape} and longitude {longitude.shape}; give both "
            "as (y, x), both as (points,), or the two axes of a regular grid"
        )
    if np.abs(latitude).max() > 90.01 or np.abs(longitude).max() > 720:
        raise InputError(
            f"latitude reaches {np.abs(latitude).max():g} and longitude "
            f"{np.abs(longitude).max():g}; give both in degrees, latitude first"
        )
    if np.abs(latitude).max() < np.pi / 2 + 1e-3 and np.abs(longitude).max() < 2 * np.pi + 1e-3:
        raise InputError("latitude and longitude look like radians; give them in degrees")
    if is_product and any(np.unique(axis).size < axis.size for axis in (latitude, longitude)):
        raise InputError(
            f"{latitude.size} latitudes and {longitude.size} longitudes are no list of points, and "
            "as the axes of a grid they repeat a value; give one of each for every point"
        )
    return Mesh("Balances", latitude, longitude)


def _checked_levels(levels: Doubles) -> Doubles:
    if levels.ndim != 1 or np.unique(levels).size < levels.size:
        raise InputError(f"levels_hpa must list each level once, and is {levels.tolist()}")
    if levels.min() <= 0 or levels.max() > HIGHEST_PRESSURE:
        raise InputError(
            f"levels_hpa runs from {levels.min():g} to {levels.max():g}; give pressures in hPa, "
            "not in Pa"
        )
    return levels


class Layout:
    """The grid that the audit would build on some coordinates, and the levels in order."""

    def __init__(self, latitude: Doubles, longitude: Doubles, levels: Doubles) -> None:
        given, mesh = _checked_levels(np.atleast_1d(levels)), _mesh(latitude, longitude)
        geometry, selections = arrange(mesh)
        self.shape, self.grid = mesh.shape, grid_for(geometry)
        self.plane = geometry.shape if geometry.form == "regular" else (1, geometry.size)
        """The rows and columns of a standard array. Any grid but a regular one is one row."""
        points: Any = np.arange(prod(self.shape))
        for selection in selections:
            points = selection.apply(points)
        self._points = points if selections else None
        # Every residual is as large from the top down as from the ground up, which saves a copy.
        is_monotonic = abs(np.sign(np.diff(given)).sum()) == given.size - 1
        self._level_order = None if is_monotonic else np.argsort(-given)
        self.levels: list[float] = (given if is_monotonic else np.sort(given)[::-1]).tolist()
        """In hPa, from the ground up or from the top down."""

    def batch_shape(self, fields: Fields, role: str) -> tuple[int, ...]:
        """The leading axes that the fields share. Raises InputError for a wrong name or shape."""
        if not isinstance(fields, Mapping) or not fields:
            raise InputError(f'{role} must be a dictionary such as {{"u": u, "v": v, ...}}')
        batches = {}
        for name, array in fields.items():
            _check_name_and_type(name, array, role)
            own = (len(self.levels), *self.shape) if name in ON_LEVELS else self.shape
            if name in (*UPPER_AIR, *SURFACE) and tuple(array.shape[-len(own) :]) != own:
                axes = "the levels and then the grid" if name in ON_LEVELS else "the grid"
                raise InputError(
                    f"{role}[{name!r}] has the shape {tuple(array.shape)}, but must end in {own}: "
                    f"{axes}. Transpose or reshape it."
                )
            if name in UPPER_AIR or (name in SURFACE and array.ndim > len(own)):
                batches[name] = tuple(array.shape[: -len(own)])
        if len(set(batches.values())) > 1:
            found = listed(f"{shape} for {name}" for name, shape in batches.items())
            raise InputError(f"the leading axes of {role} must be alike, and are {found}")
        if 0 in (batch := next(iter(batches.values()), ())):
            raise InputError(f"{role} is an empty batch; send at least one state")
        return batch

    def standard(self, library: Library, fields: Fields) -> dict[str, AnyArray]:
        """The fields that are read, as (batch, level, *plane). A surface has one level."""
        return {
            name: self.standard_field(library, array, on_levels=name in UPPER_AIR)
            for name, array in fields.items()
            if name in UPPER_AIR or name in SURFACE
        }

    def standard_field(self, library: Library, array: AnyArray, *, on_levels: bool) -> AnyArray:
        """One array as (batch, level, *plane), in the order of `levels` and `grid`."""
        shape = -1, len(self.levels) if on_levels else 1, prod(self.shape)
        array = library.xp.reshape(library.floats(array), shape)
        if self._points is not None:
            array = library.take(array, self._points)
        array = library.xp.reshape(array, (*array.shape[:2], *self.plane))
        if on_levels and self._level_order is not None:
            array = library.take(array, self._level_order, axis=1)
        return array


def _check_name_and_type(name: str, array: AnyArray, role: str) -> None:
    if name not in UNITS:
        word = str(name).lower()
        near = [SHORT_NAMES[word]] if word in SHORT_NAMES else get_close_matches(word, UNITS, 1)
        hint = f" Is it {near[0]!r}?" if near else ""
        raise InputError(
            f"{role} has the unknown name {name!r}.{hint} The names that are read are "
            f"{listed([*UPPER_AIR, *SURFACE])}."
        )
    check_type(array, f"{role}[{name!r}]")


def check_type(array: AnyArray, label: str) -> None:
    """Raises InputError for what is no array of a library that the array API covers."""
    if not compat.is_array_api_obj(array):
        raise InputError(
            f"{label} is a {type(array).__name__}; pass a NumPy, PyTorch or JAX array, such as "
            "the .values of an xarray variable"
        )
