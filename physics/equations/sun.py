"""The height of the sun."""

from datetime import datetime

import numpy as np

from ..core.arrays import Doubles, Field

OBLIQUITY = np.radians(23.44)
HEATING_LAG = 2  # hours by which the temperature of the air follows the sun


def cos_zenith_angle(
    latitude: Doubles, longitude: Doubles, time: datetime, lag: float = 0
) -> Field:
    """The cosine of the sun's zenith angle `lag` hours before a UTC time; 0 at night.

    Latitude and longitude are in degrees. The angle is good to 4 degrees.
    """
    declination = -OBLIQUITY * np.cos(2 * np.pi * (time.timetuple().tm_yday + 10) / 365.25)
    from_noon = 15 * (time.hour + time.minute / 60 - lag - 12)
    north, hour = (
        np.radians(angle, dtype=np.float32) for angle in (latitude, longitude + from_noon)
    )
    high = np.sin(north) * float(np.sin(declination))
    swing = np.cos(north) * float(np.cos(declination))
    return np.maximum(high + swing * np.cos(hour), 0)
