"""The sampling error of comparing two datasets that are in different weather.

Tiles cannot show it: where the weather differs, a whole weather system is one sample.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Doubles
from ..forecast.model import Moment

OTHER_WEATHER = (
    0.08,
    0.3,
)  # analyses differ by less, six hours of a storm by more
OTHER_FEATURES = (0.015, 0.05)  # a front or a gale is elsewhere long before the whole pattern is
SYSTEM_AREA = 4e12  # m2
BETWEEN_SYSTEMS = 0.13  # the standard deviation of a residual's log ratio, for two systems of ERA5


def weather_share(
    moments: Iterable[Moment],
    weather_distance: Mapping[Moment, float],
    span: tuple[float, float] = OTHER_WEATHER,
) -> float:
    """How much the two datasets' weather differs, from 0 to 1. It falls as days are pooled."""
    compared = [moment for moment in moments if moment in weather_distance]
    if not compared:
        return 0
    shares = np.interp([weather_distance[moment] for moment in compared], span, (0, 1))
    return float(np.sqrt(np.mean(shares**2) / days_of_weather(compared)))


def days_of_weather(moments: Iterable[Moment]) -> float:
    """How many independent samples of the weather some snapshots hold."""
    times = {moment.valid for moment in moments}
    return min(len(times), max(1, (max(times) - min(times)) / timedelta(days=1)))


def weather_error(share: ArrayLike, area: ArrayLike) -> Doubles:
    """The standard error over `area` m2, in units of how much two weather systems differ."""
    error: Doubles = np.asarray(share) / np.sqrt(np.maximum(np.asarray(area) / SYSTEM_AREA, 0.5))
    return error
