"""Canonical variables from their other forms. A `level` is in hPa."""

import numpy as np

from ..core.arrays import Field
from ..core.constants import (
    DRY_AIR_GAS_CONSTANT,
    DRY_AIR_HEAT_CAPACITY,
    EARTH_RADIUS,
    GRAVITY,
    VIRTUAL_TEMPERATURE_FACTOR,
    ZERO_CELSIUS,
)
from ..equations.saturation import over_ice, over_water
from .fields import Fields, first_moments

KAPPA = DRY_AIR_GAS_CONSTANT / DRY_AIR_HEAT_CAPACITY
MASS_RATIO = 1 / (1 + VIRTUAL_TEMPERATURE_FACTOR)  # of water vapour to dry air
ALL_ICE = ZERO_CELSIUS - 23  # K
COLD = 240.0  # K; saturation over water is then 138% of that over ice
MOST_OVER_ICE = 1.35


def temperature_from_potential(level: float, theta: Field) -> Field:
    """T = theta (p / 1000 hPa)^kappa, in K. It overwrites `theta`."""
    theta *= (level / 1000) ** KAPPA
    return theta


def temperature_at(theta: Field, pressure: Field) -> Field:
    """T = theta (p / 1000 hPa)^kappa, in K, at a pressure in Pa."""
    return np.asarray(theta * (pressure / 1e5) ** KAPPA)


def geopotential_from_height(level: float, height: Field) -> Field:
    """Geopotential in m2/s2 from geometric height z in m: g z / (1 + z / Earth's radius)."""
    return np.asarray(GRAVITY * height / (1 + height / EARTH_RADIUS))


def omega_from_w(level: float, w: Field, temperature: Field, humidity: Field | float = 0) -> Field:
    """omega = -rho g w in Pa/s, which neglects the pressure's local change and its advection."""
    virtual = temperature * (1 + VIRTUAL_TEMPERATURE_FACTOR * humidity)
    return w * (-GRAVITY * level * 100 / DRY_AIR_GAS_CONSTANT) / virtual


def humidity_from_mixing_ratio(level: float, ratio: Field) -> Field:
    """Specific humidity q = r / (1 + r) from the mixing ratio r, both in kg/kg."""
    return ratio / (1 + ratio)


def pressure_from_logarithm(level: float, logarithm: Field) -> Field:
    """Pressure in Pa from its natural logarithm."""
    return np.asarray(np.exp(logarithm))


def _humidity(level: float, vapour_pressure: Field) -> Field:
    weighted_pressure = level * 100 - (1 - MASS_RATIO) * vapour_pressure
    return np.asarray(MASS_RATIO * vapour_pressure / weighted_pressure)


def humidity_over_water(level: float, relative: Field, temperature: Field) -> Field:
    """Specific humidity in kg/kg, from relative humidity over water (0 to 1) and T in K."""
    return _humidity(level, relative * over_water(temperature))


def humidity_mixed_phase(level: float, relative: Field, temperature: Field) -> Field:
    """Specific humidity in kg/kg, from relative humidity (0 to 1) as the IFS defines it.

    That is over water above 0 C, over ice below -23 C, and a quadratic blend between.
    """
    liquid = np.clip((temperature - ALL_ICE) / (ZERO_CELSIUS - ALL_ICE), 0, 1) ** 2
    ice = over_ice(temperature)
    return _humidity(level, relative * (ice + liquid * (over_water(temperature) - ice)))


def looks_over_ice(relative: Fields, temperature: Fields) -> bool:
    """Whether cold air, read as relative to water, would hold more vapour than it can."""
    for level in sorted(relative.levels, key=lambda level: abs(level - 275))[:2]:
        for moment in first_moments(relative, temperature, level=level, count=1):
            kelvin = temperature.read(moment, level)
            cold = (kelvin > 150) & (kelvin < COLD)
            ratio = over_water(kelvin[cold]) / over_ice(kelvin[cold])
            if (
                cold.any()
                and np.mean(relative.read(moment, level)[cold] * ratio > MOST_OVER_ICE) > 1e-3
            ):
                return True
    return False
