"""The measures of water vapour, and how each gives the others.

Wallace and Hobbs (2006), Atmospheric Science, section 3.5.
"""

from typing import TypeVar

import numpy as np

from ..core.arrays import AnyArray, Doubles, Field
from ..core.compiled import inlined, kernel
from ..core.constants import MOLAR_MASS_RATIO, VIRTUAL_TEMPERATURE_FACTOR

Values = TypeVar("Values", Field, Doubles)


def vapour_pressure(humidity: Field, pressure: float) -> Field:
    """e = q p / (0.622 + 0.378 q), in the units of `pressure`, from q in kg/kg."""
    return np.asarray(
        humidity * np.float32(pressure) / (MOLAR_MASS_RATIO + (1 - MOLAR_MASS_RATIO) * humidity)
    )


def specific_humidity(vapour: Values, pressure: float) -> Values:
    """q = 0.622 e / (p - 0.378 e), in kg/kg, from two pressures in the same units."""
    return np.asarray(MOLAR_MASS_RATIO * vapour / (pressure - (1 - MOLAR_MASS_RATIO) * vapour))


def virtual_increment(temperature: AnyArray, humidity: AnyArray) -> AnyArray:
    """Tv - T = 0.608 T q, in K."""
    return temperature * np.float32(VIRTUAL_TEMPERATURE_FACTOR) * humidity


_virtual_increment = inlined(virtual_increment)


@kernel
def virtual_temperature(temperature: Field, humidity: Field) -> Field:
    """Tv = T (1 + 0.608 q), in K: the temperature of dry air that has the same density."""
    out = np.empty_like(temperature)
    for i in range(out.size):
        out[i] = temperature[i] + _virtual_increment(temperature[i], humidity[i])
    return out
