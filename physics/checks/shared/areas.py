"""The areas by which limits are set. One weather system strays further than a hemisphere does."""

import numpy as np

from ...core.arrays import Doubles
from ...core.limits import Numbers

SYSTEM_AREA = 6e11  # m2; a smaller area may be all eye wall, or one mountain wave
WIDE_AREA = 1e13  # m2; it holds troughs and ridges both
CONTINENT_AREA = 2e13  # m2
GLOBE_AREA = 2e14  # m2; enough of the globe to hold deserts, oceans and subtropical highs


def by_area(
    area: Numbers,
    system: float,
    continent: float,
    globe: float | None = None,
    *,
    smallest: float = np.nan,
) -> Doubles:
    """Interpolates, in log area, the limits for one weather system, a continent and the globe.

    `smallest` is the limit for less than one weather system.
    """
    areas = np.log([SYSTEM_AREA, CONTINENT_AREA, GLOBE_AREA])
    limits = system, continent, continent if globe is None else globe
    return np.asarray(np.interp(np.log(area), areas, limits, smallest))
