"""How pressure, height and temperature fit together in a column: dPhi/dlnp = -Rd Tv.

Wallace and Hobbs (2006), Atmospheric Science, section 3.2.
"""

from math import log

import numpy as np

from ..core.arrays import AnyArray, Field, plain
from ..core.compiled import kernel
from ..core.constants import (
    DRY_AIR_GAS_CONSTANT,
    GRAVITY,
    STANDARD_LAPSE_RATE,
)

# T is proportional to p to this power, at 6.5 K/km.
STANDARD_EXPONENT = DRY_AIR_GAS_CONSTANT * np.float32(STANDARD_LAPSE_RATE) / np.float32(GRAVITY)


def thickness_per_kelvin(bottom: float, top: float) -> float:
    """Rd ln(p_bottom / p_top): a layer's thickness in m2/s2 for each kelvin of its mean Tv."""
    return DRY_AIR_GAS_CONSTANT * log(bottom / top)


def thickness_temperature(geopotentials: tuple[Field, Field], bottom: float, top: float) -> Field:
    """The mean virtual temperature in K that a layer's thickness implies: the hypsometric equation.

        (Phi_top - Phi_bottom) / (Rd ln(p_bottom / p_top))

    `geopotentials` are in m2/s2 at the pressures `bottom` and `top`, which may be in any one unit.
    """
    lower, upper = geopotentials
    return (upper - lower) / np.float32(thickness_per_kelvin(bottom, top))


def hydrostatic_residual(
    geopotentials: tuple[Field, Field], temperature: Field, bottom: float, top: float
) -> Field:
    """The temperature that a layer's thickness implies, minus its own mean Tv, in K.

    Positive means too thick. It is taken in float64, since the two nearly cancel.
    """
    lower, upper = map(plain, geopotentials)
    return _excess_kelvins(lower, upper, 1 / thickness_per_kelvin(bottom, top), plain(temperature))


@kernel
def _excess_kelvins(lower: Field, upper: Field, per_thickness: float, temperature: Field) -> Field:
    out = np.empty(temperature.size, np.float32)
    for i in range(out.size):
        out[i] = (np.float64(upper[i]) - lower[i]) * per_thickness - temperature[i]
    return out


def pressure_below(pressure: AnyArray, temperature: AnyArray, depth: AnyArray) -> AnyArray:
    """The pressure `depth` metres under air of a pressure and temperature, at 6.5 K/km.

    p (1 + lapse depth / T)^(g / (Rd lapse))
    """
    exponent = np.float32(GRAVITY / (DRY_AIR_GAS_CONSTANT * STANDARD_LAPSE_RATE))
    warming = 1 + depth * np.float32(STANDARD_LAPSE_RATE) / temperature
    return pressure * warming**exponent


def depth_below(pressure: Field, temperature: Field, lower: Field) -> Field:
    """The metres from air of a pressure and temperature down to the pressure `lower`.

    This is the inverse of `pressure_below`.
    """
    warming = (lower / pressure) ** STANDARD_EXPONENT
    return np.asarray(temperature / np.float32(STANDARD_LAPSE_RATE) * (warming - 1))


def temperature_below(pressure: Field | float, temperature: Field | float, lower: Field) -> Field:
    """The temperature in K at the pressure `lower`, if it rises by 6.5 K/km on the way down."""
    return np.asarray(temperature * (lower / pressure) ** STANDARD_EXPONENT, np.float32)
