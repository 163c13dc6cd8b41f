"""Grids whose derivatives are stored weights."""

from wxaudit.physics.core.arrays import Field
from wxaudit.physics.grids.grid import Grid
from wxaudit.physics.grids.stencil import Stencil


class SparseDerivatives(Grid):
    stencil: Stencil

    def gradient(self, field: Field) -> tuple[Field, Field]:
        east, north = self.blank(), self.blank()
        self.stencil.gradient(field, east, north)
        return east, north

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        both = self.blank(), self.blank()
        self.stencil.divergence_and_vorticity(u, v, *both)
        return both
