"""Ways to spoil a forecast. Each takes a size, and gives the field that is read in its place."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.synthetic.faults import Blur, Request, Shift

Change = Callable[[Request, float], Doubles]
PARTNERS = {"u": "v", "v": "u", "u10": "v10", "v10": "u10"}


@dataclass(frozen=True)
class Edit:
    variables: Collection[str]
    change: Change
    size: float

    def spoil(self, request: Request) -> Doubles:
        return self.change(request, self.size)


def run_of(request: Request) -> list:
    source, now = request.source, request.moment
    return [
        m
        for m in source.moments
        if source.has(request.variable, m, request.level) and m.member == now.member
    ]


def step(request: Request) -> int:
    return request.source.moments.index(request.moment)


def progress(request: Request) -> float:
    """0 at the first time and 1 at the last."""
    return step(request) / max(len(request.source.moments) - 1, 1)


def other(request: Request, variable: str, level: float | None = None) -> Doubles:
    return request.source.read(variable, request.moment, level).astype(np.float64)


def cells(request: Request) -> tuple[Doubles, Doubles]:
    """Row and column of each point."""
    rows, columns = np.indices(request.source.geometry.shape)
    return rows.ravel(), columns.ravel()


def offset(request, size):
    return request.read() + size


def scaled(request, size):
    return request.read() * size


def damped(request, size):
    field = request.read()
    return np.nanmean(field) + size * (field - np.nanmean(field))


def displaced(request, km):
    return Shift(km).spoil(request)


def mirrored(request, _):
    return request.read().reshape(request.source.geometry.shape)[:, ::-1].ravel()


def upside_down(request, _):
    return request.read().reshape(request.source.geometry.shape)[::-1].ravel()


def turned(request, degrees):
    sign = -1 if request.variable.startswith("u") else 1
    partner = other(request, PARTNERS[request.variable], request.level)
    return (
        np.cos(np.radians(degrees)) * request.read() + sign * np.sin(np.radians(degrees)) * partner
    )


def partner(request, _):
    return other(request, PARTNERS[request.variable], request.level)


def level_below(request, _):
    levels = request.source.variables[request.variable]
    return other(request, request.variable, levels[max(levels.index(request.level) - 1, 0)])


def lowest_of(variables: dict[str, str]) -> Change:
    def change(request, _):
        aloft = variables[request.variable]
        return other(request, aloft, request.source.variables[aloft][0])

    return change


def retimed(order: Callable[[int, int, float], int]) -> Change:
    """`order` gives the step to read, from this step, their number and the size."""

    def change(request, size):
        run = run_of(request)
        return request.read(run[int(order(run.index(request.moment), len(run), size))])

    return change


def blurred(request, size):
    return Blur(size).spoil(request) if size else request.read()


def noisy(request, size):
    return request.read() + size * request.white_noise(3)


def after_start(change: Change) -> Change:
    return lambda request, size: change(request, size) if step(request) else request.read()


def growing(change: Change, neutral: float = 0.0) -> Change:
    return lambda request, size: change(request, neutral + (size - neutral) * progress(request))


def from_halfway(change: Change) -> Change:
    return lambda request, size: (
        change(request, size) if progress(request) > 0.5 else request.read()
    )


def alternating(request, size):
    return request.read() + size * (-1) ** step(request)


def added(pattern: Callable[[Request], Doubles]) -> Change:
    return lambda request, size: request.read() + size * pattern(request)


def hot_spot(request: Request) -> Doubles:
    """Doubles with each step, and spreads, to a height of 1 at the last."""
    rows, columns = cells(request)
    apart = np.hypot(rows - 0.6 * rows.max(), columns - 0.4 * columns.max())
    late = step(request) - len(request.source.moments) + 1
    return 2.0**late * np.exp(-((apart / (1 + 2 * progress(request))) ** 2))


def spreading_checks(request: Request) -> Doubles:
    rows, columns = cells(request)
    return hot_spot(request) * (-1) ** (rows + columns)


def ripples(narrow: float, wide: float) -> Callable[[Request], Doubles]:
    def pattern(request):
        white = request.white_noise(5).reshape(request.source.geometry.shape)
        band = gaussian_filter(white, narrow) - gaussian_filter(white, wide)
        return band.ravel() / band.std()

    return pattern


def patches(width: int) -> Callable[[Request], Doubles]:
    def pattern(request):
        rows, columns = cells(request)
        return request.white_noise(7)[rows // width * (columns.max() + 1) + columns // width]

    return pattern


def waves(*wavevectors: tuple[float, float]) -> Callable[[Request], Doubles]:
    """In cycles for each row and column."""

    def pattern(request):
        rows, columns = cells(request)
        return sum(
            np.cos(2 * np.pi * (down * rows + along * columns)) for down, along in wavevectors
        )

    return pattern


def rim(width: int) -> Callable[[Request], Doubles]:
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
    white = np.random.default_rng(11).standard_normal(request.source.geometry.shape)
    smooth = gaussian_filter(white, 1.0)
    return smooth.ravel() / smooth.std()


def in_the_fine_zone(wavelength_km: float, heading: float) -> Callable[[Request], Doubles]:
    def pattern(request):
        grid = grid_for(request.source.geometry)
        direction = [np.sin(heading), 0, np.cos(heading)]
        phase = 2 * np.pi * grid.radius / 1e3 / wavelength_km * (grid.position @ direction)
        return np.sin(phase) * (grid.zone == 0)

    return pattern
