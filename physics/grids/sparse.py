"""Grids whose derivatives are stored weights."""

from ..core.arrays import Field
from .grid import Grid
from .stencil import Stencil


class SparseDerivatives(Grid):
    """The base of grids that take derivatives with a Stencil."""

    stencil: Stencil

    def gradient(self, field: Field) -> tuple[Field, Field]:
        east, north = self.stencil.gradient(field)
        return east[: self.size], north[: self.size]

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        divergence, vorticity = self.stencil.divergence_and_vorticity(u, v)
        return divergence[: self.size], vorticity[: self.size]
