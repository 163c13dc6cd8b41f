"""Spherical-harmonic spectra of a whole globe."""

import ducc0
import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Field
from ...grids.cache import Arrays
from ...grids.grid import Grid
from .sampling import Extrapolated, carried_arrays, reader
from .spectrum import Domain, binned

SAME_ANGLE = 0.03  # of a step; files round their coordinates
SHORTEST_SPACINGS = 2.25  # quadrature on evenly spaced rows loses accuracy nearer to 2
SHORTEST_CARRIED_SPACINGS = 3.0


class Harmonics:
    """The spherical-harmonic transform of the globe."""

    def __init__(self, grid: Grid, arrays: Arrays) -> None:
        self._grid, self._reader = grid, reader(arrays)
        self._rings = {name: arrays[name] for name in ("theta", "nphi", "phi0", "ringfactor")}
        self._rings["ringstart"] = np.cumsum(arrays["nphi"]) - arrays["nphi"]
        spacing, exact = float(arrays["spacing"][0]), not isinstance(self._reader, Extrapolated)
        shortest = spacing * (SHORTEST_SPACINGS if exact else SHORTEST_CARRIED_SPACINGS)
        self._top = top = int(2 * np.pi * grid.radius / shortest)
        self._degrees = np.concatenate([np.arange(order, top + 1) for order in range(top + 1)])
        zone = "coarse" if grid.kind == "stretched" else "all"
        self.domain = Domain(zone, None, grid.total_area, spacing, grid.size, exact)

    def scalar(self, field: Field) -> Doubles:
        """A field's variance in each bin of wavelength."""
        values = self._reader.scalar(self._grid, field)
        values -= values[:: 1 + values.size // 1000].mean()  # spares the precision of float32
        return self._variance(values[None], spin=0)

    def wind(self, u: Field, v: Field) -> Doubles:
        """The wind's rotational and divergent energy in each bin."""
        east, north = self._reader.vector(self._grid, u, v)
        return self._variance(np.stack([-north, east]), spin=1)[::-1] / 2

    def _variance(self, maps: Field, spin: int) -> Doubles:
        transform = ducc0.sht.adjoint_synthesis(map=maps, spin=spin, lmax=self._top, **self._rings)
        power = np.square(np.abs(transform), dtype=np.float64) / (4 * np.pi)
        power[:, self._top + 1 :] *= 2  # orders above zero stand for their negatives too
        step = 1 / (2 * np.pi * self._grid.radius)
        by_degree = (np.bincount(self._degrees, part).astype(np.float64) for part in power)
        return np.stack([binned(variance, step, 1) for variance in by_degree])


def harmonic_arrays(grid: Grid) -> Arrays:
    """What `Harmonics` needs for a grid."""
    own = None if grid.kind == "stretched" else _own_rings(grid)
    return own or _gaussian_rings(grid)


def _own_rings(grid: Grid) -> Arrays | None:
    """Of a regular, Gaussian or reduced Gaussian grid, in whatever form and order it came."""
    by_latitude = np.argsort(-grid.latitude, kind="stable")
    apart = -np.diff(grid.latitude[by_latitude]) > 1e-4
    ring, longitude = np.append(0, np.cumsum(apart)), np.radians(grid.longitude) % (2 * np.pi)
    counts = np.bincount(ring)
    if np.median(counts) < 8:
        return None
    index = by_latitude[np.lexsort((longitude[by_latitude], ring))]
    starts = np.cumsum(counts) - counts
    first = longitude[index[starts]]
    steps = (longitude[index] - first[ring]) * counts[ring] / (2 * np.pi)
    if np.abs(steps - (np.arange(grid.size) - starts[ring])).max() > SAME_ANGLE:
        return None
    given, rows = np.radians(90 - grid.latitude[index[starts]]), counts.size
    for name, theta in _known_colatitudes(rows).items():
        if np.abs(given - theta).max() < SAME_ANGLE * np.pi / rows:
            widest = max((2 * np.pi * np.sin(theta) / counts).max(), np.diff(theta).max())
            return {
                "index": index.astype(np.int32),
                "theta": theta,
                "nphi": counts.astype(np.uint64),
                "phi0": first,
                "ringfactor": ducc0.sht.get_gridweights(name, rows) / counts,
                "spacing": np.array([widest * grid.radius]),
            }
    return None


def _known_colatitudes(rows: int) -> dict[str, Doubles]:
    """By ducc0's names: with both poles, with neither, with the north pole, and Gaussian."""
    count = np.arange(rows, dtype=np.float64)
    return {
        "CC": np.linspace(0, np.pi, rows),
        "F1": (count + 0.5) * np.pi / rows,
        "F2": (count + 1) * np.pi / (rows + 1),
        "DH": count * np.pi / rows,
        "GL": ducc0.misc.GL_thetas(rows),
    }


def _gaussian_rings(grid: Grid) -> Arrays:
    """A Gaussian grid that is as fine as the mesh, or as its coarse zone."""
    spacing = grid.zone_spacing[-1]
    rows = ducc0.fft.good_size(int(np.pi * grid.radius / spacing) + 1, True)
    theta = ducc0.misc.GL_thetas(rows)
    place = (
        np.repeat(90 - np.degrees(theta), 2 * rows),
        np.tile(np.arange(2 * rows), rows) * 180 / rows,
    )
    return carried_arrays(grid, sphere.unit_vectors(*place), sphere.east_north(*place)) | {
        "theta": theta,
        "nphi": np.full(rows, 2 * rows, np.uint64),
        "phi0": np.zeros(rows),
        "ringfactor": ducc0.sht.get_gridweights("GL", rows) / (2 * rows),
        "spacing": np.array([spacing]),
    }
