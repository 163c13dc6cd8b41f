"""Explosive cyclones: the surroundings of lows while they deepen fast."""

from ..core.arrays import Mask
from ..core.errors import Unavailable
from ..features.storms.criteria import (
    METRES_PER_HPA,
    ExplosiveThresholds,
    tracked_field,
)
from ..features.storms.deepening import Deepening, deepenings
from ..snapshot.snapshot import Dataset, Snapshot
from ..snapshot.tracks import LONGEST_STEP_HOURS, Track, hours_between
from . import cyclone
from .contract import Regime


def _window(dataset: Dataset, thresholds: ExplosiveThresholds) -> float:
    """The full window, or the longest run if that is shorter."""
    longest = max(hours_between(run[0], run[-1]) for run in dataset.timeline.runs)
    return min(longest, thresholds.window_hours)


def _shortest_window(dataset: Dataset, thresholds: ExplosiveThresholds) -> float:
    """The fewest hours of deepening that count. A briefer track is often a jump between lows."""
    least = min(thresholds.shortest_window_hours, thresholds.window_hours)
    return max(_window(dataset, thresholds) / 2, least)


def explosive_spans(
    track: Track, dataset: Dataset, thresholds: ExplosiveThresholds
) -> list[Deepening]:
    """The spans of a track in which it deepens fast enough, for long enough."""
    return [
        span
        for span in deepenings(track, thresholds)
        if span.bergerons >= thresholds.bergerons
        and span.hours >= _shortest_window(dataset, thresholds)
    ]


def define(dataset: Dataset, thresholds: ExplosiveThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    _, level = tracked_field(dataset.forecast)
    window, shortest = _window(dataset, thresholds), _shortest_window(dataset, thresholds)
    step = dataset.timeline.shortest_step_hours
    longest_step = min(LONGEST_STEP_HOURS, thresholds.window_hours)
    if step is None or step > longest_step or window < shortest:
        raise Unavailable(
            f"needs times that span {shortest:g} h or more, at most {longest_step:g} h apart"
        )
    text = (
        f"Around a cyclone while it deepens by {thresholds.bergerons:g} bergeron or more "
        f"(hPa an hour x sin 60 / sin latitude) over {window:g} h"
    )
    if window < thresholds.window_hours:
        text += f", a shorter window than {thresholds.window_hours:g} h since the data span no more"
    if shortest < window:
        text += f"; a track of {shortest:g} h or more is judged over its own, shorter window"
    if level is not None:
        text += f"; {METRES_PER_HPA:g} m of {level:g} hPa height count as 1 hPa"
    return text + "."


def mask(snapshot: Snapshot, thresholds: ExplosiveThresholds) -> Mask | None:
    """The points around the cyclones that are deepening explosively at this time."""
    now = snapshot.moment
    centres = [
        track.centres[now]
        for track in snapshot.tracks
        if any(
            span.first.valid <= now.valid <= span.last.valid
            for span in explosive_spans(track, snapshot.dataset, thresholds)
        )
    ]
    return cyclone.around(snapshot, centres)


EXPLOSIVE_CYCLONE = Regime(
    name="explosive_cyclone",
    rank=20,
    description="Around cyclones while they deepen by a bergeron or more.",
    citation="Sanders and Gyakum (1980), Monthly Weather Review 108, 1589-1606",
    thresholds=ExplosiveThresholds,
    define=define,
    mask=mask,
    uses_storms=True,
)
