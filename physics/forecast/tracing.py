"""From a forecast's field back to the stored array that it was read from."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Field
from ..formats.labelled import Index
from .array_slabs import ArraySlabs
from .assembled import AssembledForecast
from .fields import SINGLE, Alternatives, Fields, Joined
from .model import Forecast, Moment
from .stored import Origin, Stored
from .winds import Turned


@dataclass(frozen=True)
class Piece:
    """One stored field, which holds all of a forecast's field or one part of its grid."""

    origin: Origin
    slabs: ArraySlabs
    slab: int

    @property
    def index(self) -> Index:
        """The field's position in the stored array."""
        return self.slabs.index(self.slab)

    def read(self) -> Field:
        """The field in SI units and in the grid's order of points."""
        return self.origin.read(self.slab)

    def as_stored(self, change: Field) -> Field:
        """A change to what `read` gives, in the file's units and order of points."""
        places = np.arange(self.slabs.read(self.slab).size)
        stored = np.zeros(places.size, np.float32)
        for selection in self.origin.selections:
            places = selection.apply(places)  # type: ignore[arg-type,assignment]
        stored[places] = change / self.origin.units.scale
        return self.slabs.as_stored(stored)


def _pieces(fields: Fields, moment: int, level: float) -> list[Piece] | None:
    if isinstance(fields, Turned):  # a wind is filtered in the frame that it was stored in
        return _pieces(fields.unturned, moment, level)
    if isinstance(fields, Alternatives):
        return _pieces(fields.source(moment, level), moment, level)
    if isinstance(fields, Joined):
        parts = [_pieces(part, moment, level) for part in fields.parts]
        return [piece for part in parts for piece in part or ()] if all(parts) else None
    if not isinstance(fields, Stored):
        return None
    origin, slab = fields.origin_of(moment, level)
    is_plain = isinstance(origin.slabs, ArraySlabs) and origin.slabs.is_as_stored
    return [Piece(origin, origin.slabs, slab)] if is_plain else None  # type: ignore[arg-type]


def pieces(
    forecast: Forecast, variable: str, moment: Moment, level: float | None
) -> list[Piece] | None:
    """The stored fields behind a field, in the grid's order; None if it is computed from others."""
    if not isinstance(forecast, AssembledForecast):
        return None
    number = forecast.moments.index(moment)
    return _pieces(forecast.fields_of(variable), number, SINGLE if level is None else level)
