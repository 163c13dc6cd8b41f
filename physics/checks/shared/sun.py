"""Where the sun stands."""

import numpy as np

from wxaudit.physics.core.arrays import Doubles, Field
from wxaudit.physics.forecast.model import Moment

TILT = np.radians(23.44)
LAG_HOURS = 2  # of the air's warmth behind the sun


def warming(latitude: Doubles, longitude: Doubles, moment: Moment) -> Field:
    """The cosine of the sun's zenith angle two hours ago, and 0 at night. Good to 4 degrees."""
    time = moment.valid
    declination = -TILT * np.cos(2 * np.pi * (time.timetuple().tm_yday + 10) / 365.25)
    from_noon = 15 * (time.hour + time.minute / 60 - LAG_HOURS - 12)
    north, hour = (
        np.radians(angle, dtype=np.float32) for angle in (latitude, longitude + from_noon)
    )
    high = np.sin(north) * float(np.sin(declination))
    swing = np.cos(north) * float(np.cos(declination))
    return np.maximum(high + swing * np.cos(hour), 0)
