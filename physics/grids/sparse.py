"""Grids whose derivatives are stored weights."""

from ..core.arrays import Field
from .grid import Grid
from .stencil import Stencil


class SparseDerivatives(Grid):
    """The base of grids that take derivatives with a Stencil."""

    stencil: Stencil

    def gradient(self, field: Field) -> tuple[Field, Field]:
        east, north = self.stencil.gradient(field, self.size)
        return east[:, : self.size].ravel(), north[:, : self.size].ravel()

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        divergence, vorticity = self.stencil.divergence_and_vorticity(u, v, self.size)
        return divergence[:, : self.size].ravel(), vorticity[:, : self.size].ravel()
