"""A peak in the two-dimensional spectrum: stripes, a checkerboard or a printed mesh.

Weather has a slope there, and a front has a ridge. Only a wave that keeps its length, direction and
phase over many crests stands above the spectrum on every side.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Doubles, Field, Indices
from ...core.constants import GOLDEN
from ...core.pointwise import take
from ...grids.grid import GRID_BAND_SPACINGS

WINDOW = 98  # points a side, of which the Laplacian leaves 96
SMALLEST_WINDOW = 32
LONGEST_WAVE, FEWEST_CRESTS = 16, 5  # spacings; and crests in the window
ROSSBY_WAVE = 2500e3  # m; trains of longer waves are weather, once a grid resolves them
CLEAR = 3  # wavenumbers from a peak, beyond what the taper spreads it over
LEAST_KNOWN = 0.7  # of the window
SHAPES_KEPT = 8


class Peak(NamedTuple):
    """A wave that stands out of the spectrum, near the point `centre`."""

    height: float
    """Its amplitude over the highest of the spectrum around it."""
    amplitude: float
    across: float
    """Cycles per column."""
    up: float
    """Cycles per row."""
    centre: int


def window(points: Indices, turn: int) -> Indices | None:
    """A square part of a block of points. Each `turn` gives another part of a large block."""
    sides = [min(side, WINDOW) for side in points.shape]
    if min(sides) < SMALLEST_WINDOW:
        return None
    # Rows near a pole are left out, where a small room to move is all pole.
    shares = 0.15 + 0.7 * ((turn * GOLDEN + 0.8) % 1), (turn * GOLDEN**2 + 0.5) % 1
    row, column = (
        round(share * (whole - side))
        for share, whole, side in zip(shares, points.shape, sides, strict=True)
    )
    return points[row : row + sides[0], column : column + sides[1]]


@lru_cache(maxsize=SHAPES_KEPT)
def _frequencies(rows: int, columns: int, longest: int) -> tuple[Field, Doubles, Doubles, Doubles]:
    """The taper, and for each wave its frequencies and what the Laplacian multiplies it by."""
    taper = np.outer(np.hanning(rows + 2)[1:-1], np.hanning(columns + 2)[1:-1])
    up, across = np.meshgrid(np.fft.fftfreq(rows), np.fft.fftfreq(columns), indexing="ij")
    response = 4 * (np.sin(np.pi * up) ** 2 + np.sin(np.pi * across) ** 2)
    short = np.hypot(up, across) >= 1 / longest
    short &= np.hypot(up * rows, across * columns) >= FEWEST_CRESTS
    return (
        (2 * taper / taper.sum()).astype(np.float32),
        up,
        across,
        np.where(short, response, np.inf),
    )


def highest_peak(field: Field, points: Indices, least: float, spacing: float) -> Peak | None:
    """The wave that stands out most, of those whose amplitude is at least `least`."""
    from scipy.fft import fft2

    x = take(field, points.ravel()).reshape(points.shape)
    # The Laplacian flattens the spectrum, so that long waves do not leak over the short.
    curved = 4 * x[1:-1, 1:-1] - x[2:, 1:-1] - x[:-2, 1:-1] - x[1:-1, 2:] - x[1:-1, :-2]
    if np.count_nonzero(known := np.isfinite(curved)) < LEAST_KNOWN * known.size:
        return None
    longest = min(max(int(ROSSBY_WAVE / spacing), GRID_BAND_SPACINGS), LONGEST_WAVE)
    taper, up, across, response = _frequencies(*curved.shape, longest)
    spectrum = np.abs(fft2(np.where(known, curved, 0) * taper))
    amplitude = spectrum / response
    centre = points.item(len(points) // 2, points.shape[1] // 2)
    if not (waves := np.flatnonzero(amplitude > least)).size:
        return Peak(0.0, 0.0, 0.5, 0.0, centre)
    waves = waves[spectrum.take(waves).argsort()[-64:]]
    around = spectrum.take(_rings(*spectrum.shape).take(waves, axis=0))
    around.sort(axis=1)
    # The fourth highest, since another wave of the same pattern may lie on the ring.
    heights = spectrum.take(waves) / around[:, -4]
    at = waves.item(best := heights.argmax())
    return Peak(heights.item(best), amplitude.item(at), across.item(at), up.item(at), centre)


@lru_cache(maxsize=SHAPES_KEPT)
def _rings(rows: int, columns: int) -> NDArray[np.int16]:
    """For each wave of a flattened spectrum, the waves on a ring around it."""
    i, j = np.mgrid[-CLEAR - 1 : CLEAR + 2, -CLEAR - 1 : CLEAR + 2]
    on = np.maximum(np.abs(i), np.abs(j)) >= CLEAR
    row, column = np.divmod(np.arange(rows * columns)[:, None], columns)
    return np.asarray((row + i[on]) % rows * columns + (column + j[on]) % columns, np.int16)
