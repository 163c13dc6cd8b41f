"""Sums each balance check event by event, in the forecast and in its reference."""

from math import nan
from typing import NamedTuple

import numpy as np

from ..core.arrays import Components, Field
from ..core.variables import QUIET
from ..features.events import NONE, EventState, Labels
from ..regimes.events import INTENSITIES, events_in
from ..statistics.partition import UNIT_AREA
from .plan import Plan
from .scene import Scene

CheckBand = tuple[str, str]
"""The name of a check, and `all` or `grid`."""


class EventSums(NamedTuple):
    """One event at one time."""

    event: EventState
    intensity: float
    """The greater of the forecast's and the reference's; NaN if the regime has none."""
    checks: tuple[CheckBand, ...]
    sums: Field
    """By those and by dataset: the weight, and the weighted sum of squares, over all levels."""


class EventReducer:
    """Gathers squares column by column, and shares them out among the events at the end."""

    def __init__(self, plan: Plan, scene: Scene) -> None:
        snapshot = scene.forecast
        self._sides = plan.reference.overlap.sides if plan.reference and scene.shared else ()
        self._columns: dict[CheckBand, dict[int, Field]] = {}
        self._regimes = []
        for name, mask in snapshot.regimes.items():
            if name != QUIET and mask.any():
                events, labels = events_in(snapshot, name)
                each = [snapshot.grid.sampled(labels)]
                each += [s.grid.sampled(s.inward.labels(labels)) for s in self._sides[1:]]
                self._regimes.append((events, each, _intensities(scene, name, events, each)))

    def add(self, check: CheckBand, side: int, values: Components) -> None:
        """Takes a residual at the grid's sample, of side 0 (forecast) or 1 (reference)."""
        square = sum(part * part for part in values)
        known = np.isfinite(square)
        own = self._columns.setdefault(check, {})
        column = own.setdefault(side, np.zeros((2, known.size), np.float32))
        column[0] += known
        column[1] += np.where(known, square, 0)

    def finish(self) -> list[EventSums]:
        """Every event of the snapshot. Its sums are empty where there is no reference."""
        found, checks = [], tuple(self._columns)
        for events, labels, intensities in self._regimes:
            sums = np.zeros((len(events), len(checks), 2, 2), np.float32)
            for side, (own, label) in enumerate(zip(self._sides, labels, strict=False)):
                points = np.flatnonzero(label > NONE)
                area = own.grid.area[own.grid.sample[points]] / UNIT_AREA
                for index, kind in np.ndindex(len(checks), 2):
                    values = self._columns[checks[index]][side][kind, points]
                    sums[:, index, side, kind] = np.bincount(
                        label[points], area * values, len(events)
                    )
            found += [
                EventSums(event, intensity, checks, own)
                for event, intensity, own in zip(events, intensities, sums, strict=True)
            ]
        return found


def _intensities(
    scene: Scene, regime: str, events: list[EventState], labels: list[Labels]
) -> list[float]:
    peaks = np.array([event.centre.depth if event.centre else nan for event in events])
    for snapshot, label in zip((scene.forecast, scene.reference), labels, strict=False):
        field = INTENSITIES[regime].field(snapshot) if snapshot and regime in INTENSITIES else None
        if field is not None:
            np.fmax.at(peaks, label[label > NONE], field[label > NONE])
    return [float(peak) for peak in peaks]
