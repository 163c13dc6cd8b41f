"""Grids whose derivatives are stored weights."""

from functools import cached_property, partial

from ..core.arrays import Field
from .cache import cached
from .grid import Grid
from .stencil import Stencil


class SparseDerivatives(Grid):
    """The base of grids that take derivatives with a Stencil."""

    stencil: Stencil

    def gradient(self, field: Field) -> tuple[Field, Field]:
        return self.stencil.gradient(field, self.size)

    def sampled_gradient(self, field: Field) -> tuple[Field, Field]:
        return self._at_sample.gradient(field, self.size)

    @cached_property
    def _at_sample(self) -> Stencil:
        if self.sample.size == self.size:
            return self.stencil
        build = partial(self.stencil.arrays_at, self.sample)
        return Stencil.of(cached(self.geometry, "sampled_stencil", build))

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        return self.stencil.divergence_and_vorticity(u, v, self.size)
