"""Patterns of unit size that are added to a field by `faults.added`."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter

from tests.support.faults import progress, step
from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.synthetic.faults import Request

Pattern = Callable[[Request], Doubles]


def white(request: Request) -> Doubles:
    return request.white_noise(3)


def cells(request: Request) -> tuple[Doubles, Doubles]:
    """Row and column of each point."""
    rows, columns = np.indices(request.source.geometry.shape)
    return rows.ravel(), columns.ravel()


def hot_spot(request: Request) -> Doubles:
    """Doubles with each step, and spreads, to a height of 1 at the last."""
    rows, columns = cells(request)
    apart = np.hypot(rows - 0.6 * rows.max(), columns - 0.4 * columns.max())
    late = step(request) - len(request.source.moments) + 1
    return 2.0**late * np.exp(-((apart / (1 + 2 * progress(request))) ** 2))


def spreading_checkerboard(request: Request) -> Doubles:
    rows, columns = cells(request)
    return hot_spot(request) * (-1) ** (rows + columns)


def ripples(narrow: float, wide: float) -> Pattern:
    """Noise between two scales, which are the widths of Gaussians in cells."""

    def pattern(request):
        noise = request.white_noise(5).reshape(request.source.geometry.shape)
        band = gaussian_filter(noise, narrow) - gaussian_filter(noise, wide)
        return band.ravel() / band.std()

    return pattern


def patches(width: int) -> Pattern:
    """Squares of `width` cells, each with its own random value."""

    def pattern(request):
        rows, columns = cells(request)
        return request.white_noise(7)[rows // width * (columns.max() + 1) + columns // width]

    return pattern


def waves(*wavevectors: tuple[float, float]) -> Pattern:
    """A sum of plane waves. Each wavevector is in cycles per row and cycles per column."""

    def pattern(request):
        rows, columns = cells(request)
        return sum(
            np.cos(2 * np.pi * (down * rows + along * columns)) for down, along in wavevectors
        )

    return pattern


hexagons = waves((0, 1 / 7), (0.124, 1 / 14), (-0.124, 1 / 14))


def rim(width: int) -> Pattern:
    """The outermost `width` rows and columns."""

    def pattern(request):
        rows, columns = cells(request)
        return np.min([rows, columns, rows.max() - rows, columns.max() - columns], axis=0) < width

    return pattern


def ramp(request: Request) -> Doubles:
    columns = cells(request)[1]
    return columns / columns.max() - 0.5


def one_row(request: Request) -> Doubles:
    rows = cells(request)[0]
    return rows == rows.max() // 3


def two_tiles(request: Request) -> Doubles:
    columns = cells(request)[1]
    return (columns > 0.55 * columns.max()) - 0.5


def at_the_poles(request: Request) -> Doubles:
    return request.white_noise(9) * (np.abs(request.source.geometry.flat()[0]) > 89.99)


def fixed_speckle(request: Request) -> Doubles:
    noise = np.random.default_rng(11).standard_normal(request.source.geometry.shape)
    smooth = gaussian_filter(noise, 1.0)
    return smooth.ravel() / smooth.std()


def in_the_fine_zone(wavelength_km: float, heading: float) -> Pattern:
    def pattern(request):
        grid = grid_for(request.source.geometry)
        direction = [np.sin(heading), 0, np.cos(heading)]
        phase = 2 * np.pi * grid.radius / 1e3 / wavelength_km * (grid.position @ direction)
        return np.sin(phase) * (grid.zone == 0)

    return pattern
