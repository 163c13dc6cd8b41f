"""Plants a fault in any forecast: `Planted(forecast, Fault(change, variables, size), place)`."""

import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.constants import GRAVITY
from ..forecast.model import Forecast, Moment
from ..forecast.view import View
from .places import Place


@dataclass(frozen=True)
class Request:
    """The field that is being read, the sound forecast it comes from, and the fault's seed."""

    source: Forecast
    variable: str
    moment: Moment
    level: float | None
    seed: int = 0

    def read(self, moment: Moment | None = None) -> Doubles:
        """The sound field, now or at another moment."""
        return self.source.read(self.variable, moment or self.moment, self.level).astype(np.float64)

    def white_noise(self, seed: int) -> Doubles:
        """Of unit variance, and the same whenever and wherever this field is read."""
        start, lead, member = self.moment
        address = f"{self.variable} {start} {lead:g} {member} {self.level or 0:g}"
        generator = np.random.default_rng([seed, zlib.crc32(address.encode())])
        return generator.standard_normal(self.source.geometry.size)


Change = Callable[[Request, float], Doubles]
"""Takes the field that is being read and the fault's size, and returns the faulty field."""


@dataclass(frozen=True)
class Fault:
    """A change to some variables. A size that is an amount of a variable is in SI units."""

    change: Change
    variables: Collection[str]
    size: float = 1.0
    seed: int = 0


class Planted(View):
    """A forecast with a fault in it, everywhere or only in one place."""

    def __init__(self, source: Forecast, fault: Fault, place: Place | None = None) -> None:
        super().__init__(source)
        if not set(fault.variables) & set(source.variables):
            raise ValueError(f"the forecast has none of {', '.join(fault.variables)}")
        self.fault, self.place = fault, place or Place()

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        if variable not in self.fault.variables or not self.place.holds(moment, level):
            return super().read(variable, moment, level)
        request = Request(self.source, variable, moment, level, self.fault.seed)
        field = self.fault.change(request, self.fault.size)
        if (weights := self.place.weights(moment)) is not None:
            sound = request.read()
            field = np.where(weights > 0, sound + weights * (field - sound), sound)
        return field.astype(np.float32)


def add_white_noise(request: Request, deviation: float) -> Doubles:
    """The field plus white noise of this standard deviation."""
    return request.read() + deviation * request.white_noise(request.seed)


def height_noise(metres: float, seed: int = 0) -> Fault:
    """White noise in geopotential, with a standard deviation in metres of height."""
    return Fault(add_white_noise, ("geopotential",), GRAVITY * metres, seed)
