"""How fast a storm deepens, in the bergerons of Sanders and Gyakum (1980)."""

import math
from bisect import bisect_right
from datetime import timedelta
from typing import NamedTuple

from ...forecast.model import Moment
from ...snapshot.tracks import Track, hours_between
from .criteria import ExplosiveThresholds

REFERENCE_SINE = math.sin(math.radians(60))


class Deepening(NamedTuple):
    """A storm's rate of deepening between two moments, in bergerons."""

    first: Moment
    last: Moment
    bergerons: float

    @property
    def hours(self) -> float:
        return hours_between(self.first, self.last)


def deepenings(track: Track, thresholds: ExplosiveThresholds) -> list[Deepening]:
    """The deepening over each full window of a track, or else over the longest that it has."""
    inside = {moment: centre for moment, centre in track.centres.items() if not centre.on_the_rim}
    moments, centres = list(inside), list(inside.values())
    times = [moment.valid for moment in moments]
    window = timedelta(hours=thresholds.window_hours)
    spans = [(first, bisect_right(times, time + window) - 1) for first, time in enumerate(times)]
    longest = max(times[last] - times[first] for first, last in spans) if spans else None
    found = []
    for first, last in spans:
        if longest and times[last] - times[first] == longest:
            latitude = abs(centres[first].lat + centres[last].lat) / 2
            sine = math.sin(math.radians(max(latitude, thresholds.min_latitude)))
            rate = (centres[first].minimum - centres[last].minimum) / (longest / timedelta(hours=1))
            found.append(Deepening(moments[first], moments[last], rate * REFERENCE_SINE / sine))
    return found
