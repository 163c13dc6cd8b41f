"""Spectra of a region or a fine zone, by a two-dimensional cosine transform under a taper."""

import ducc0
import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Field, Indices, Mask
from ...grids.cache import Arrays
from ...grids.grid import Grid
from ...grids.walking import ABSENT, rows_under
from .sampling import Extrapolated, Singles, carried_arrays, reader
from .spectrum import Domain, binned
from .window import Window, window_in

FEWEST_SPACINGS = 12  # across the window
MOST_UNEVEN = 3.0  # the longest step along an axis over the shortest
FIRST_SHELL = 2  # longer waves are the taper's own


class Cosines:
    """The tapered cosine transform of a region."""

    def __init__(self, grid: Grid, arrays: Arrays) -> None:
        self._grid, self._reader = grid, reader(arrays)
        self._slots, self._taper = arrays["slots"], arrays["taper"]
        self._place, self._fit = arrays["place"], arrays["fit"]
        self._shape, steps = tuple(arrays["shape"]), arrays["steps"]
        ky, kx = (np.arange(n) / (2 * n * step) for n, step in zip(self._shape, steps, strict=True))
        wavenumber = np.hypot(ky[:, None], kx)
        self._step = max(ky[1], kx[1])
        self._shells = np.rint(wavenumber / self._step).astype(np.intp).ravel()
        self._whole_shells = int(min(ky[-1], kx[-1]) / self._step + 0.5)
        wavenumber[0, 0] = 1
        self._heading = [(k / wavenumber).astype(np.float32) for k in (kx, ky[:, None])]
        self._weight = float(np.square(self._taper, dtype=np.float64).sum())
        self.domain = Domain(
            "fine" if arrays["fine"].any() else "all",
            tuple(arrays["centre"].tolist()),
            self._weight * float(steps.prod()),
            float(steps.max()),
            self._slots.size,
            exact=not isinstance(self._reader, Extrapolated),
        )

    def scalar(self, field: Field) -> Doubles:
        """A field's variance in each bin of wavelength."""
        plane = self._tapered(self._reader.scalar(self._grid, field))
        return self._variance(ducc0.fft.dct(plane, 2, inorm=1))[None]

    def wind(self, u: Field, v: Field) -> Doubles:
        """Rotational and divergent energy by bin. Sines along each part split modes exactly."""
        along_x, along_y = map(self._tapered, self._reader.vector(self._grid, u, v))
        x, y = _sines_and_cosines(along_x, 1), _sines_and_cosines(along_y, 0)
        kx, ky = self._heading
        return np.stack([self._variance(kx * y - ky * x), self._variance(kx * x + ky * y)]) / 2

    def _tapered(self, values: Field) -> Singles:
        """Without the plane that fits them best."""
        values = values - values[values.size // 2]
        for basis, fit in zip(self._place, self._fit, strict=True):
            values -= np.einsum("i,i", fit, values) * basis
        plane = np.zeros(self._shape, np.float32)
        plane.ravel()[self._slots] = values * self._taper
        return plane

    def _variance(self, modes: Singles) -> Doubles:
        shells = np.bincount(self._shells, np.square(modes, dtype=np.float64).ravel())
        return binned(shells[: self._whole_shells] / self._weight, self._step, FIRST_SHELL)


def _sines_and_cosines(plane: Singles, sine_axis: int) -> Singles:
    cosines = ducc0.fft.dct(plane, 2, axes=[1 - sine_axis], inorm=1)
    # Sines start at the first mode and cosines at the zeroth.
    modes: Singles = np.roll(ducc0.fft.dst(cosines, 2, axes=[sine_axis], inorm=1), 1, sine_axis)
    modes.swapaxes(0, sine_axis)[0] = 0
    return modes


def cosine_arrays(grid: Grid, usable: Mask, fine: bool) -> Arrays:
    """What `Cosines` needs for an area; empty where it is too small for a spectrum."""
    window = window_in(grid, usable)
    if window is None:
        return {}
    spacing = float(np.median(grid.spacing[usable]))
    if 2 * window.radii[0] * grid.radius < FEWEST_SPACINGS * spacing:
        return {}
    covered = usable & (window.weight(window.project(grid.position)) > 0)
    index = rows_under(grid, covered, usable, window.axes[2])
    own = None if index is None else _own_points(grid, index, covered, window)
    arrays = own or _square_lattice(grid, window, spacing)

    place, inside = arrays.pop("place"), arrays.pop("inside")
    taper = window.weight(place)
    shape = np.array([ducc0.fft.good_size(int(count), True) for count in inside.shape])
    # Three functions that span all planes and are orthonormal under the taper.
    basis = np.vstack([np.ones(taper.size), place.T / window.radii[1]])
    basis = np.linalg.solve(np.linalg.cholesky((basis * taper) @ basis.T), basis)
    return arrays | {
        "slots": np.ravel_multi_index(np.nonzero(inside), tuple(shape)),
        "shape": shape,
        "taper": taper.astype(np.float32),
        "place": basis.astype(np.float32),
        "fit": (basis * taper).astype(np.float32),
        "centre": np.array(window.centre),
        "fine": np.array([fine]),
    }


def _own_points(grid: Grid, index: Indices, covered: Mask, window: Window) -> Arrays | None:
    inside = (index != ABSENT) & covered[index]
    points = index[inside]
    position = np.where((index != ABSENT)[..., None], grid.position[index], np.nan)
    frames = sphere.east_north(grid.latitude[points], grid.longitude[points])
    turn, steps = [], []
    for axis in (1, 0):
        ahead = np.diff(position, axis=axis, append=np.nan)
        step = np.where(np.isnan(ahead), np.roll(ahead, 1, axis), ahead)[inside]
        length = np.linalg.norm(step, axis=1)
        if not np.nanmax(length) < MOST_UNEVEN * np.nanmin(length):
            return None
        turn.append(np.nan_to_num([sphere.dot(step, frame) / length for frame in frames]))
        steps.append(grid.radius * np.nanmean(length))
    return {
        "index": points,
        "turn": np.array(turn, np.float32),
        "inside": inside,
        "place": window.project(grid.position[points]),
        "steps": np.array(steps[::-1]),
    }


def _square_lattice(grid: Grid, window: Window, spacing: float) -> Arrays:
    step = spacing / grid.radius
    reach = np.ceil(np.linalg.norm(np.linalg.inv(window.shape), axis=0) / step)
    x, y = np.meshgrid(*(step * np.arange(-count, count + 1) for count in reach))
    place = np.stack([x.ravel(), y.ravel()], axis=1)
    inside = window.weight(place) > 0
    place = place[inside]
    targets = window.lift(place)
    along = window.lift(place + np.array([1e-6, 0])) - targets
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    return carried_arrays(grid, targets, (along, np.cross(targets, along))) | {
        "inside": inside.reshape(x.shape),
        "place": place,
        "steps": np.array([spacing, spacing]),
    }
