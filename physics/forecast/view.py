"""The base of forecasts that wrap another and change part of it."""

from ..core.arrays import Field, Mask
from .model import Forecast, Moment


class View(Forecast):
    """A forecast that passes everything on to its source, unless a subclass overrides it."""

    def __init__(self, source: Forecast) -> None:
        self.source = source
        self.geometry, self.moments = source.geometry, source.moments
        self.variables, self.derived = source.variables, source.derived
        self.has_start = source.has_start
        self.files, self.assumptions, self.damage = source.files, source.assumptions, source.damage

    def _in_source(self, moment: Moment) -> Moment:
        return moment

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        return self.source.read(variable, self._in_source(moment), level)

    def has(self, variable: str, moment: Moment, level: float | None = None) -> bool:
        listed = super().has(variable, moment, level)
        return listed and self.source.has(variable, self._in_source(moment), level)

    def precision(self, variable: str, moment: Moment, level: float | None = None) -> float:
        return self.source.precision(variable, self._in_source(moment), level)

    def known_gaps(self, variable: str, moment: Moment, level: float | None = None) -> Mask | None:
        gaps = self.source.known_gaps(variable, self._in_source(moment), level)
        return gaps if self.geometry is self.source.geometry else None

    def accumulation_hours(self, variable: str, moment: Moment) -> float | None:
        return self.source.accumulation_hours(variable, self._in_source(moment))
