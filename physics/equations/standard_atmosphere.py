"""Heights in the U.S. Standard Atmosphere (1976), up to 71 km."""

from math import exp, log

from ..core.constants import (
    DRY_AIR_GAS_CONSTANT,
    GRAVITY,
    STANDARD_LAPSE_RATE,
    STANDARD_PRESSURE,
    STANDARD_TEMPERATURE,
)

# Each layer's top in geopotential metres, and its fall of temperature with height in K/m.
LAYERS = (
    (11e3, STANDARD_LAPSE_RATE),
    (20e3, 0.0),
    (32e3, -1e-3),
    (47e3, -2.8e-3),
    (51e3, 0.0),
    (71e3, 2.8e-3),
)


def standard_height(level_hpa: float) -> float:
    """The geopotential height of a pressure level, in m. The top layer is taken to go on."""
    base, kelvin, hpa = 0.0, STANDARD_TEMPERATURE, STANDARD_PRESSURE / 100
    for top, lapse in LAYERS:
        scale_height = DRY_AIR_GAS_CONSTANT * kelvin / GRAVITY
        if lapse:
            power = DRY_AIR_GAS_CONSTANT * lapse / GRAVITY
            height = base + kelvin / lapse * (1 - (level_hpa / hpa) ** power)
            hpa *= (1 - lapse * (top - base) / kelvin) ** (1 / power)
        else:
            height = base + scale_height * log(hpa / level_hpa)
            hpa *= exp((base - top) / scale_height)
        if height <= top:
            break
        base, kelvin = top, kelvin - lapse * (top - base)
    return float(height)
