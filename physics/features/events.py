"""Splits a regime's mask into events, such as one storm or one jet, and links them in time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import asin, dist, pi, sqrt
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Mask
from ..core.constants import EARTH_RADIUS
from ..forecast.model import Moment
from ..grids.grid import SEAM
from ..snapshot.snapshot import Snapshot
from ..snapshot.tracks import Centre
from .shapes.patches import patch_labels

NONE = -1
SMALLEST_AREA = 2e10  # m2; a smaller patch is a threshold that was barely crossed
MOST_STORMS, MOST_PATCHES = 40, 15  # in one regime at one time: the deepest, and the largest
SAME_PLACE = 1000e3  # m; a storm travels this far in a day
LONGEST_GAP, LONGEST_LIFE = timedelta(hours=24), timedelta(days=3)

Labels = NDArray[np.int8]
"""For each point, its event's place in a list, or NONE. A byte holds the most that there are."""
Seen = TypeVar("Seen")


@dataclass(frozen=True, slots=True)
class EventState:
    """A storm, or a connected patch of any other regime, at one time."""

    regime: str
    moment: Moment
    lat: float
    lon: float
    area: float
    """In m2."""
    zone: str
    middle: tuple[float, float, float]
    """Its centre of area, as a unit vector. That of a curved patch may lie outside it."""
    track: int | None = None
    centre: Centre | None = None
    """With `track`, for a storm of this dataset's own."""


def find_events(
    snapshot: Snapshot, regime: str, of_storms: bool
) -> tuple[list[EventState], Labels]:
    """A regime's events, and for each point of the grid its place in that list, or NONE."""
    grid, mask = snapshot.grid, snapshot.regimes[regime]
    labels = np.full(grid.size, NONE, np.int8)
    storms = [(t.number, t.centres[snapshot.moment]) for t in snapshot.tracks] if of_storms else []
    storms = sorted(storms, key=lambda storm: -storm[1].depth)
    events: list[EventState] = []
    for number, centre in storms[:MOST_STORMS]:
        disc = grid.within(centre.lat, centre.lon, snapshot.cyclone_radius)[0]
        if mask[disc].all() and (own := disc[labels[disc] == NONE]).size:
            labels[own] = len(events)
            area = float(grid.area[own].sum())
            events.append(_event(snapshot, regime, centre.point, area, None, number, centre))
    rest: Mask = mask & (labels == NONE) & (grid.zone != SEAM)
    if not rest.any():
        return events, labels
    points = np.flatnonzero(rest)
    patch = patch_labels(grid, rest)[points]
    areas = np.bincount(patch, grid.area[points])
    for index in np.argsort(-areas, kind="stable")[:MOST_PATCHES]:
        if areas[index] >= SMALLEST_AREA:
            own = points[patch == index]
            labels[own] = len(events)
            own = own[:: own.size // 2000 + 1]
            middle = grid.area[own] @ grid.position[own]
            point = int(own[np.argmax(grid.position[own] @ middle)])
            events.append(_event(snapshot, regime, point, float(areas[index]), middle))
    return events, labels


def _event(
    snapshot: Snapshot,
    regime: str,
    point: int,
    area: float,
    middle: Doubles | None,
    track: int | None = None,
    centre: Centre | None = None,
) -> EventState:
    grid = snapshot.grid
    middle = grid.position[point] if middle is None else middle
    x, y, z = (middle / np.linalg.norm(middle)).tolist()
    place = float(grid.latitude[point]), float((grid.longitude[point] + 180) % 360 - 180)
    zone = grid.zones[grid.zone[point]]
    return EventState(regime, snapshot.moment, *place, area, zone, (x, y, z), track, centre)


def lives(
    seen: Iterable[Seen],
    event_of: Callable[[Seen], EventState],
    apart: Callable[[EventState], Hashable] = lambda event: None,
) -> list[list[Seen]]:
    """Groups the sightings of each event, in order of time.

    The same weather in several members or runs is one event, unless `apart` tells them apart. A
    jet or a heat wave never ends, so it counts anew every three days.
    """
    found: list[list[Seen]] = []
    alive: dict[Hashable, list[_Life[Seen]]] = defaultdict(list)
    timed = [(event.moment.valid, event, each) for each in seen for event in [event_of(each)]]
    for valid, event, each in sorted(timed, key=itemgetter(0)):
        key = event.regime, apart(event)
        alive[key] = [life for life in alive[key] if life.may_go_on(valid)]
        if (life := _continued(alive[key], event)) is None:
            alive[key].append(life := _Life([], valid, valid, event))
            found.append(life.sightings)
        life.sightings.append(each)
        life.last_seen, life.last = valid, event
    return found


@dataclass(slots=True)
class _Life(Generic[Seen]):
    sightings: list[Seen]
    first_seen: datetime
    last_seen: datetime
    last: EventState

    def may_go_on(self, now: datetime) -> bool:
        is_young = self.last.track is not None or now - self.first_seen < LONGEST_LIFE
        return is_young and now - self.last_seen <= LONGEST_GAP


def _continued(alive: Sequence[_Life[Seen]], now: EventState) -> _Life[Seen] | None:
    """Which of the events that were last seen goes on as this one."""
    for life in alive:
        if now.track is not None and life.last.track == now.track:
            return life
    if not alive:
        return None
    nearest = min(alive, key=lambda life: dist(life.last.middle, now.middle))
    # As `sphere.angle`, which would spend longer on making arrays of one point.
    distance = 2 * EARTH_RADIUS * asin(min(dist(nearest.last.middle, now.middle) / 2, 1))
    return nearest if distance < max(SAME_PLACE, sqrt(now.area / pi)) else None
