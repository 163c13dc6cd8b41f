"""Measures each event of a snapshot."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Field
from ...core.variables import QUIET
from ...features.events import EventState
from ...regimes.events import events_in
from ...snapshot.snapshot import Snapshot
from ..contract import Measurement, Output
from ..shared.thinning import evenly
from .boxes import Extent, boxes_of, extents
from .fields import read
from .relations import OTHERWISE, RELATIONS, momentum

MOST_QUIET_BOXES = 5000
PLATEAU = 1500  # m; an event on higher ground may be made of values from under it


class EventValues(NamedTuple):
    """One event at one time, and what was measured in it."""

    event: EventState
    metrics: tuple[str, ...]
    numbers: Field
    """By metric, the numbers of its `Value`. A long audit keeps very many, so they are packed."""


def evaluate(snapshot: Snapshot) -> Output:
    """The relations of each event; and in quiet weather, the gain of the wind."""
    regimes = [name for name, mask in snapshot.regimes.items() if name != QUIET and mask.any()]
    found = {name: events_in(snapshot, name) for name in regimes}
    if not any(events for events, _ in found.values()):
        return
    boxes = boxes_of(snapshot.grid)
    fields = yield from read(snapshot, boxes)
    for name, (events, labels) in found.items():
        for event, extent in zip(events, extents(boxes, labels, len(events)), strict=True):
            is_high = extent.inside.size and fields.terrain[extent.inside].mean() > PLATEAU
            relations = () if is_high else RELATIONS.get(name, OTHERWISE)
            values = (value for relation in relations for value in relation(fields, extent))
            if known := [value for value in values if value.is_judged]:
                numbers = np.array([value[1:] for value in known], np.float32)
                yield Measurement("event", EventValues(event, tuple(v[0] for v in known), numbers))
    is_quiet = snapshot.regimes[QUIET][boxes.point] & (boxes.area > 0)
    for index, zone in enumerate(snapshot.grid.zones):
        in_zone = np.flatnonzero(is_quiet & (snapshot.grid.zone[boxes.point] == index))
        quiet = evenly(in_zone.astype(np.int32), MOST_QUIET_BOXES)
        if gain := next(momentum(850, 400)(fields, Extent(quiet, quiet[:0], quiet[:0])), None):
            yield Measurement(QUIET, (zone, gain.value))
