"""Vectors and distances on the unit sphere."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Doubles


def unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> Doubles:
    """Latitudes and longitudes in degrees as unit vectors, with x, y and z on the last axis."""
    lat, lon = np.radians(latitude), np.radians(longitude)
    ring = np.cos(lat)
    return np.stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)], axis=-1)


def east_north(latitude: ArrayLike, longitude: ArrayLike) -> tuple[Doubles, Doubles]:
    """The unit vectors east and north at each point; at a pole, the limit along its meridian."""
    lat, lon = np.radians(latitude), np.radians(longitude)
    sine, cosine = np.sin(lon), np.cos(lon)
    east = np.stack([-sine, cosine, np.zeros_like(lon)], axis=-1)
    north = np.stack([-np.sin(lat) * cosine, -np.sin(lat) * sine, np.cos(lat)], axis=-1)
    return east, north


def coordinates(vectors: Doubles) -> tuple[Doubles, Doubles]:
    """Latitude, and longitude from -180 to 180, in degrees, of vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def dot(first: Doubles, second: Doubles) -> Doubles:
    """The dot product along the last axis."""
    product: Doubles = np.einsum("...i,...i", first, second)
    return product


def angle(first: Doubles, second: Doubles) -> Doubles:
    """Great-circle distance in radians, accurate for near points too."""
    chord = first - second
    between: Doubles = 2 * np.arcsin(np.minimum(np.sqrt(dot(chord, chord)) / 2, 1))
    return between


def cell_keys(latitude: Doubles, longitude: Doubles, size: ArrayLike) -> NDArray[np.int64]:
    """Numbers the cells, about `size` radians wide, of a lattice fixed to the globe."""
    rows = np.ceil(np.pi / np.asarray(size))
    # The odd offsets keep cell borders off the round coordinates where grid points lie.
    row = np.minimum(np.floor((latitude + 90.000137) / 180 * rows), rows - 1)
    columns = np.ceil(2 * rows * np.sin((row + 0.5) / rows * np.pi))
    column = np.floor((longitude + 0.000137) % 360 / 360 * columns)
    keys: NDArray[np.int64] = (row * (2 * rows + 1) + column).astype(np.int64)
    return keys


def search_tree(vectors: Doubles) -> Any:
    """A k-d tree for finding the nearest of these vectors."""
    from scipy.spatial import cKDTree  # slow to import, and cached grids do without it

    return cKDTree(vectors, balanced_tree=False)
