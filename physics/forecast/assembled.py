"""The Forecast that `open_forecast` returns."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.arrays import Field, Mask
from ..core.geometry import Geometry
from ..core.variables import ON_LEVELS, STATIC
from .fields import SINGLE, Fields
from .model import Forecast, Moment
from .quantities import WINDS
from .repeated_points import RepeatedPoints


class AssembledForecast(Forecast):
    """A Forecast made of one `Fields` object for each canonical variable."""

    def __init__(
        self,
        geometry: Geometry,
        moments: tuple[Moment, ...],
        fields: Mapping[str, Fields],
        repeated: RepeatedPoints | None = None,
    ) -> None:
        self._repeated = repeated
        self.geometry, self.moments, self._fields = geometry, moments, fields
        self._numbers = {moment: number for number, moment in enumerate(moments)}
        self.variables = {
            name: source.levels if name in ON_LEVELS else () for name, source in fields.items()
        }

    def fields_of(self, variable: str) -> Fields:
        """The object that reads or computes a variable."""
        return self._fields[variable]

    def _find(self, variable: str, moment: Moment, level: float | None) -> tuple[int, float] | None:
        number = 0 if variable in STATIC else self._numbers.get(moment)
        source, level = self._fields.get(variable), SINGLE if level is None else level
        if number is None or source is None or not source.has(number, level):
            return None
        return number, level

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        """A new array, which is all NaN for a field that is not there."""
        if address := self._find(variable, moment, level):
            source = self._fields[variable]
            values = source.read(*address)
            if self._repeated:
                self._repeated.check(
                    values, variable, source.precision(*address), variable in WINDS
                )
            return values
        return np.full(self.geometry.size, np.nan, np.float32)

    def read_many(
        self, variable: str, moments: Sequence[Moment], level: float | None = None
    ) -> Field:
        found = [address for moment in moments if (address := self._find(variable, moment, level))]
        if self._repeated or len(found) < len(moments):
            return super().read_many(variable, moments, level)
        return self._fields[variable].read_many([number for number, _ in found], found[0][1])

    def has(self, variable: str, moment: Moment, level: float | None = None) -> bool:
        if level is None and (levels := self.variables.get(variable)):
            return any(self._find(variable, moment, each) for each in levels)
        return self._find(variable, moment, level) is not None

    def precision(self, variable: str, moment: Moment, level: float | None = None) -> float:
        address = self._find(variable, moment, level)
        return self._fields[variable].precision(*address) if address else 0.0

    def known_gaps(self, variable: str, moment: Moment, level: float | None = None) -> Mask | None:
        address = self._find(variable, moment, level)
        return self._fields[variable].known_gaps(*address) if address else None

    def accumulation_hours(self, variable: str, moment: Moment) -> float | None:
        address = self._find(variable, moment, None)
        return self._fields[variable].hours(address[0]) if address else None
