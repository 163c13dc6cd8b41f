"""An atmosphere as a sum of separable terms, from which every variable follows.

Components give geopotential and never temperature. Virtual temperature is derived as
-(1/Rd) dPhi/dln(p), so any sum of components is hydrostatic.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.constants import (
    DRY_AIR_GAS_CONSTANT,
    GRAVITY,
    STANDARD_LAPSE_RATE,
    VIRTUAL_TEMPERATURE_FACTOR,
    ZERO_CELSIUS,
)
from ..core.variables import UNITS
from ..equations.humidity import specific_humidity
from .sphere import Points

BASE_HPA = 1000.0  # the level that surface fields are extrapolated from
LAPSE_EXPONENT = DRY_AIR_GAS_CONSTANT * STANDARD_LAPSE_RATE / GRAVITY  # T ~ p ** this
FRICTION_SPEED_RATIO = 0.7
FRICTION_TURN_DEGREES = 25.0

Profile = Callable[[float], float]
"""A smooth function of pressure in hPa."""


def uniform(hpa: float) -> float:
    """A vertical profile that is 1 at every level."""
    return 1.0


def bell(peak_hpa: float, width: float) -> Profile:
    """A Gaussian in ln(p) that is 1 at its peak."""
    return lambda hpa: math.exp(-0.5 * (math.log(hpa / peak_hpa) / width) ** 2)


class Term(NamedTuple):
    """Adds `pattern * profile(p)`, in SI units, to a variable or to `relative_humidity` (0 to 1).

    Terms cannot add to `temperature`, `mslp` or `surface_pressure`, which follow from geopotential.
    """

    variable: str
    pattern: Doubles | float
    profile: Profile = uniform


class Component(Protocol):
    """One feature of the weather. It must pickle; its terms need not."""

    def terms(self, points: Points, hours: float) -> Iterable[Term]: ...


@dataclass(frozen=True)
class Resting:
    """The standard lapse rate up to the tropopause, isothermal above it."""

    temperature: float = 288.15  # K, virtual, at sea level
    pressure_hpa: float = 1013.25  # at sea level
    tropopause_hpa: float | None = 200.0

    def geopotential(self, hpa: float) -> float:
        below = max(hpa, self.tropopause_hpa or 0.0)
        temperature: float = self.temperature * (below / self.pressure_hpa) ** LAPSE_EXPONENT
        troposphere = GRAVITY * (self.temperature - temperature) / STANDARD_LAPSE_RATE
        return troposphere + DRY_AIR_GAS_CONSTANT * temperature * math.log(below / hpa)

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        yield Term("geopotential", 1.0, self.geopotential)


@dataclass(frozen=True)
class Atmosphere:
    """A balanced atmosphere in closed form: a standard one, plus some features."""

    components: tuple[Component, ...] = ()
    resting: Resting = Resting()

    def plus(self, *components: Component) -> "Atmosphere":
        return replace(self, components=self.components + components)

    def state(self, points: Points, hours: float = 0.0) -> "State":
        parts = (self.resting, *self.components)
        return State(points, [term for part in parts for term in part.terms(points, hours)])


def saturation_humidity(temperature: Doubles, hpa: float) -> Doubles:
    """By Magnus's formula, over water above 0 C and over ice below."""
    celsius = temperature - ZERO_CELSIUS
    exponent = np.minimum(
        17.62 * celsius / (243.12 + celsius), 22.46 * celsius / (272.62 + celsius)
    )
    vapour_hpa = 6.112 * np.exp(exponent)
    humidity: Doubles = specific_humidity(vapour_hpa, hpa)
    return humidity


class State:
    """An atmosphere at given points at one time. Any level costs only a weighted sum."""

    _ALWAYS = frozenset(
        {"geopotential", "temperature", "u", "v", "omega"}
        | {"mslp", "surface_pressure", "t2m", "u10", "v10"}
    )

    def __init__(self, points: Points, terms: Iterable[Term]) -> None:
        self._points = points
        self._terms: dict[str, list[Term]] = defaultdict(list)
        for term in terms:
            if term.variable in ("temperature", "mslp", "surface_pressure"):
                raise ValueError(f"{term.variable} follows from geopotential: add to that instead")
            if term.variable not in UNITS and term.variable != "relative_humidity":
                raise ValueError(f"no variable is called {term.variable}")
            self._terms[term.variable].append(term)

    @property
    def variables(self) -> list[str]:
        given = {name.replace("relative", "specific") for name in self._terms}
        return [name for name in UNITS if name in given or name in self._ALWAYS]

    def read(self, variable: str, hpa: float | None = None) -> Field:
        return self.exact(variable, hpa).astype(np.float32)

    def exact(self, variable: str, hpa: float | None = None) -> Doubles:
        """As `read`, before rounding to single precision."""
        level = BASE_HPA if hpa is None else hpa
        match variable:
            case "temperature":
                return self._temperature_and_humidity(level)[0]
            case "specific_humidity":
                return self._temperature_and_humidity(level)[1]
            case "mslp":
                return self._pressure_at(0.0)
            case "surface_pressure":
                return self._pressure_at(self._sum("orography"))
            case "t2m":
                warming = STANDARD_LAPSE_RATE * (self._base_height - self._sum("orography"))
                return self.exact("temperature") + warming + self._sum("t2m")
            case "u10" | "v10":
                return self._surface_wind()[variable == "v10"] + self._sum(variable)
        return self._sum(variable, level)

    def _combine(self, variable: str, weight: Callable[[Profile], float]) -> Doubles:
        total = np.zeros(self._points.latitude.size)
        for term in self._terms.get(variable, ()):
            total += weight(term.profile) * term.pattern
        return total

    def _sum(self, variable: str, hpa: float = BASE_HPA) -> Doubles:
        return self._combine(variable, lambda profile: profile(hpa))

    def _virtual_temperature(self, hpa: float) -> Doubles:
        step = 1e-5  # in ln(p); the centred difference is then good to about 1e-10
        above, below = hpa * math.exp(-step), hpa * math.exp(step)
        scale = 2 * step * DRY_AIR_GAS_CONSTANT
        return self._combine("geopotential", lambda z: (z(above) - z(below)) / scale)

    def _temperature_and_humidity(self, hpa: float) -> tuple[Doubles, Doubles]:
        virtual = self._virtual_temperature(hpa)
        added = humidity = self._sum("specific_humidity", hpa)
        if "relative_humidity" in self._terms:
            relative = np.clip(self._sum("relative_humidity", hpa), 0.0, 1.0)
            # Saturation depends on T, which depends on q. An even count errs on the dry side.
            for _ in range(2):
                temperature = virtual / (1 + VIRTUAL_TEMPERATURE_FACTOR * humidity)
                humidity = added + relative * saturation_humidity(temperature, hpa)
        return virtual / (1 + VIRTUAL_TEMPERATURE_FACTOR * humidity), humidity

    @cached_property
    def _base_height(self) -> Doubles:
        return self._sum("geopotential") / GRAVITY

    def _pressure_at(self, height: Doubles | float) -> Doubles:
        warming = STANDARD_LAPSE_RATE * (self._base_height - height)
        ratio = 1 + warming / self._virtual_temperature(BASE_HPA)
        pressure: Doubles = 100 * BASE_HPA * ratio ** (1 / LAPSE_EXPONENT)
        return pressure

    def _surface_wind(self) -> tuple[Doubles, Doubles]:
        """The lowest wind, slowed and turned towards low pressure."""
        turn = np.radians(FRICTION_TURN_DEGREES) * np.tanh(self._points.latitude / 5)
        cos, sin = FRICTION_SPEED_RATIO * np.cos(turn), FRICTION_SPEED_RATIO * np.sin(turn)
        u, v = self._sum("u"), self._sum("v")
        return u * cos - v * sin, u * sin + v * cos
