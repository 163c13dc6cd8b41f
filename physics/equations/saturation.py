"""Saturation vapour pressure, by the formula that MetPy uses (Ambaum 2020, equations 13 and 17).

    e = e0 (T0 / T)^(dc / Rv) exp((L0 / T0 - L / T) / Rv),    L = L0 - dc (T - T0)

T0 is the triple point, L the latent heat, and dc the heat capacity of the water or ice less that
of the vapour. MetPy takes seconds to import, so it is only the tests that call it.
"""

import numpy as np

from ..core.arrays import Field

TRIPLE_POINT = 273.16  # K
PRESSURE_AT_TRIPLE_POINT = 611.2  # Pa
VAPOUR_GAS_CONSTANT = 461.523116  # J/kg/K
VAPOUR_HEAT_CAPACITY, WATER_HEAT_CAPACITY, ICE_HEAT_CAPACITY = 1860.078, 4219.4, 2090.0  # J/kg/K
VAPORISATION, SUBLIMATION = 2.50084e6, 2.83454e6  # J/kg, at the triple point


def over_water(kelvin: Field) -> Field:
    """The saturation vapour pressure over liquid water, in Pa."""
    return _saturation(kelvin, VAPORISATION, WATER_HEAT_CAPACITY - VAPOUR_HEAT_CAPACITY)


def over_ice(kelvin: Field) -> Field:
    """The saturation vapour pressure over ice, in Pa."""
    return _saturation(kelvin, SUBLIMATION, ICE_HEAT_CAPACITY - VAPOUR_HEAT_CAPACITY)


def _saturation(kelvin: Field, latent_heat: float, capacity: float) -> Field:
    ratio = TRIPLE_POINT / kelvin
    exponent = (latent_heat / TRIPLE_POINT + capacity) * (1 - ratio) + capacity * np.log(ratio)
    return np.asarray(PRESSURE_AT_TRIPLE_POINT * np.exp(exponent / VAPOUR_GAS_CONSTANT))
