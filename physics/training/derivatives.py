"""A grid's own horizontal derivatives, for arrays of shape (..., *Layout.plane) of any library.

A NaN spreads as it does in the audit. But no weight is NaN, since that would spoil a gradient: on
the grid's `edge` the results mean nothing, and must be given no weight.
"""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import AnyArray, Field, Mask
from ..grids.grid import Grid
from ..grids.regular import RegularGrid
from ..grids.sparse import SparseDerivatives
from ..grids.stencil import Stencil
from .library import Library
from .sparse import SparseMatrices

Pair = tuple[AnyArray, AnyArray]
EVEN_STEPS = 1e-6  # the share by which two weights may differ and count as equal


class StencilDerivatives:
    """Derivatives as weighted sums over each point's neighbours."""

    def __init__(self, stencils: Sequence[Stencil], size: int) -> None:
        """Each stencil serves `size` points, and their results follow one another."""
        points, sources, scalar, vector = zip(*(s.entries() for s in stencils), strict=True)
        rows = np.concatenate([own + index * size for index, own in enumerate(points)])
        self._scalar, self._vector = (
            SparseMatrices(
                rows,
                np.concatenate(sources),
                np.nan_to_num(np.vstack(weights).T),
                size * len(points),
            )
            for weights in (scalar, vector)
        )

    def gradient(self, library: Library, field: AnyArray) -> Pair:
        """Eastward and northward derivatives, per metre."""
        east, north = self._scalar.times(library, field, relative=True)
        return east, north

    def divergence_and_vorticity(self, library: Library, u: AnyArray, v: AnyArray) -> Pair:
        """Horizontal divergence and relative vorticity in 1/s, from winds in m/s."""
        (ux, uy), (vx, vy) = (self._vector.times(library, part) for part in (u, v))
        return ux + vy, vx - uy


class _CentredDifference:
    """A derivative along one axis, from the weights of the backward and the forward step."""

    def __init__(self, back: Field, ahead: Field, axis: int) -> None:
        self._back, self._ahead, self._axis = np.nan_to_num(back), np.nan_to_num(ahead), axis
        self._is_even = np.allclose(self._back, self._ahead, rtol=EVEN_STEPS, atol=0)

    def __call__(self, library: Library, plane: AnyArray) -> AnyArray:
        before, after = (library.xp.roll(plane, shift, axis=self._axis) for shift in (1, -1))
        back = library.constant(self._back)
        if self._is_even:
            return back * (after - before)
        return back * (plane - before) + library.constant(self._ahead) * (after - plane)


class RegularDerivatives:
    """Centred differences on a latitude-longitude grid, with a fit at and next to a pole."""

    def __init__(self, grid: RegularGrid, fits_poles: bool) -> None:
        along_row, along_column, (secant, curvature), polar = grid.weights
        polar = polar if fits_poles else {}
        width, self._polar_ends = grid.geometry.shape[1], list(polar)
        secant = secant.copy()
        secant[[0, -1]] = 0  # these rows are the rim or fitted, and at a pole it is infinite
        self._east = _CentredDifference(
            secant[:, None] * along_row[0], secant[:, None] * along_row[1], -1
        )
        self._north = _CentredDifference(along_column[0, :, None], along_column[1, :, None], -2)
        self._curvature = np.pad(curvature[1:-1], 1)[:, None]
        self._polar = StencilDerivatives(list(polar.values()), width) if polar else None

    def gradient(self, library: Library, field: AnyArray) -> Pair:
        """Eastward and northward derivatives, per metre."""
        both = self._east(library, field), self._north(library, field)
        if not self._polar:
            return both
        return self._with_poles(
            library, both, self._polar.gradient(library, library.one_row(field))
        )

    def divergence_and_vorticity(self, library: Library, u: AnyArray, v: AnyArray) -> Pair:
        """Horizontal divergence and relative vorticity in 1/s, from winds in m/s."""
        curvature = library.constant(self._curvature)
        divergence = self._east(library, u) + self._north(library, v) - curvature * v
        vorticity = self._east(library, v) - self._north(library, u) + curvature * u
        if not self._polar:
            return divergence, vorticity
        polar = self._polar.divergence_and_vorticity(library, *map(library.one_row, (u, v)))
        return self._with_poles(library, (divergence, vorticity), polar)

    def _with_poles(self, library: Library, planes: Pair, polar: Pair) -> Pair:
        xp, (first, last) = library.xp, (int(end in self._polar_ends) for end in (0, -1))

        def joined(plane: AnyArray, fitted: AnyArray) -> AnyArray:
            rows = xp.reshape(fitted, (*plane.shape[:-2], -1, plane.shape[-1]))
            parts = rows[..., :first, :], plane[..., first : -last or None, :], rows[..., first:, :]
            return xp.concat(parts, axis=-2)

        return joined(planes[0], polar[0]), joined(planes[1], polar[1])


Derivatives = RegularDerivatives | StencilDerivatives


def derivatives_of(grid: Grid, fits_poles: bool) -> tuple[Derivatives, Mask]:
    """The derivatives that the audit takes on a grid, and the edge on which they mean nothing.

    Unless it `fits_poles`, the first and last rows of a latitude-longitude grid are edge too.
    """
    if isinstance(grid, RegularGrid):
        edge = grid.edge.reshape(grid.geometry.shape).copy()
        edge[[0, -1]] |= not fits_poles
        return RegularDerivatives(grid, fits_poles), edge.ravel()
    assert isinstance(grid, SparseDerivatives)
    return StencilDerivatives([grid.stencil], grid.size), grid.edge
