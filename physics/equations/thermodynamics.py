"""The first law and static stability, in pressure coordinates.

Holton and Hakim (2013), An Introduction to Dynamic Meteorology, sections 2.7 and 3.1.
"""

import numpy as np

from ..core.arrays import Field
from ..core.compiled import kernel
from ..core.constants import DRY_AIR_GAS_CONSTANT, DRY_AIR_HEAT_CAPACITY, GRAVITY

KAPPA = DRY_AIR_GAS_CONSTANT / DRY_AIR_HEAT_CAPACITY
DAY = 86400.0  # s
OVERTURNING = 0.5  # K, the fall of virtual potential temperature across a layer


@kernel
def cooling_by_motion(
    motion: tuple[Field, Field, Field],
    temperature: Field,
    slopes: tuple[Field, Field, Field],
    pressure: float,
) -> tuple[Field, Field]:
    """V . grad(T), and omega (dT/dp - kappa T / p), in K/day.

    `motion` is u, v and omega, and `slopes` are dT/dx, dT/dy and dT/dp, all in SI. The results
    are written over the first and the last slope.
    """
    (u, v, omega), (east, north, down) = motion, slopes
    day, adiabat = np.float32(DAY), np.float32(KAPPA / pressure)
    for i in range(u.size):
        east[i] = day * (u[i] * east[i] + v[i] * north[i])
    for i in range(u.size):
        down[i] = day * omega[i] * (down[i] - adiabat * temperature[i])
    return east, down


@kernel
def layer_stability(
    temperatures: tuple[Field, Field], virtual: tuple[Field, Field], log_ratio: float
) -> tuple[Field, Field, Field]:
    """A layer's lapse rate in K/km; 1 where it is unstable; and 1 where it is overturned.

        lapse rate = (T_bottom - T_top) g / (Rd mean(Tv) ln(p_bottom / p_top))

    Each pair is at the bottom and the top, and `log_ratio` is ln(p_bottom / p_top). A layer is
    unstable where air that is lifted dry-adiabatically through it arrives warmer than the air
    there, and overturned where it arrives over 0.5 K warmer.
    """
    (bottom, top), (virtual_bottom, virtual_top) = temperatures, virtual
    lapse, unstable, overturned = np.empty_like(top), np.empty_like(top), np.empty_like(top)
    per_km = np.float32(2e3 * GRAVITY / (DRY_AIR_GAS_CONSTANT * log_ratio))
    lifted = np.float32(np.exp(-log_ratio * DRY_AIR_GAS_CONSTANT / DRY_AIR_HEAT_CAPACITY))
    for i in range(top.size):
        lapse[i] = per_km * (bottom[i] - top[i]) / (virtual_bottom[i] + virtual_top[i])
        buoyancy = lifted * virtual_bottom[i] - virtual_top[i]
        unstable[i], overturned[i] = buoyancy > 0, buoyancy > OVERTURNING
    return lapse, unstable, overturned
