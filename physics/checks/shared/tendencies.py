"""Rates of change in time and in pressure, for the budgets of momentum and heat."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ...core.arrays import Field
from ...core.errors import Unavailable
from ...core.pointwise import blank_below_ground
from ...forecast.model import Moment
from ...snapshot.snapshot import Dataset, Snapshot
from ...snapshot.timeline import Timeline

BOUNDARY_LAYER = 150  # hPa


def require_steps(dataset: Dataset, longest_hours: float) -> None:
    """Raises Unavailable unless some step is so short."""
    step = dataset.timeline.shortest_step_hours
    if step is None or step > longest_hours:
        has = "one time" if step is None else f"steps of {step:g} h"
        raise Unavailable(f"needs steps of {longest_hours:g} h or less, and the forecast has {has}")


class Step:
    """The two times of a tendency: either side of a snapshot, or itself and the next."""

    def __init__(self, snapshot: Snapshot, ends: Sequence[tuple[Moment, Moment]]) -> None:
        """`ends` are those of each of the snapshot's moments. All must be alike."""
        self._snapshot, (before, after) = snapshot, ends[0]
        self._before, self._after = zip(*ends, strict=True)
        self.seconds = (after.valid - before.valid).total_seconds()
        self.is_centred = before != snapshot.moment
        self._centres = [snapshot] if self.is_centred else [snapshot, snapshot.at(after)]

    def has(self, variables: Sequence[str], level: float) -> bool:
        """Whether the variables are there at every time that the step needs."""
        moments = self._before[0], self._after[0], self._snapshot.moment
        return all(self._snapshot.forecast.has(v, m, level) for v in variables for m in moments)

    def tendency(self, variable: str, level: float) -> Field:
        """The rate of change per second, as a new array."""
        change = self._snapshot.forecast.read_many(variable, self._after, level)
        change -= self._snapshot.forecast.read_many(variable, self._before, level)
        change /= self.seconds
        return change.ravel()

    def centred(self, terms: Callable[[Snapshot], Sequence[Field]]) -> Sequence[Field]:
        """The terms at the time that the tendency belongs to."""
        first, *others = map(terms, self._centres)
        return [(a + b) / 2 for a, b in zip(first, others[0], strict=True)] if others else first


def step_at(snapshot: Snapshot, longest_hours: float) -> Step | None:
    """The step for a tendency. None at the ends of a run, unless its first step is all it has."""
    ends = [_ends(snapshot.dataset.timeline, moment, longest_hours) for moment in snapshot.moments]
    return Step(snapshot, [*filter(None, ends)]) if all(ends) else None


def kind_of_step(variables: Sequence[str], longest_hours: float, snapshot: Snapshot) -> Hashable:
    """For `Check.stacks`: the same for snapshots whose tendencies can be taken together."""
    if (step := step_at(snapshot, longest_hours)) is None:
        return None
    if not step.is_centred:
        return snapshot.moment
    return step.seconds, *(step.has(variables, level) for level in snapshot.levels(*variables))


def _ends(timeline: Timeline, moment: Moment, longest_hours: float) -> tuple[Moment, Moment] | None:
    run, index = timeline.run(moment), timeline.position(moment)

    def hours(first: int) -> float:
        if not 0 <= first < len(run) - 1:
            return np.inf
        return (run[first + 1].valid - run[first].valid).total_seconds() / 3600

    if hours(index) > longest_hours:
        return None
    if hours(index - 1) == hours(index):
        return run[index - 1], run[index + 1]
    return None if hours(index + 1) == hours(index) else (run[index], run[index + 1])


def vertical_slope(snapshot: Snapshot, variable: str, level: float) -> Field | None:
    """The change per Pa, as a new array; one-sided at the lowest and highest level."""
    levels = snapshot.levels(variable)
    index = levels.index(level)
    if 0 < index < len(levels) - 1:
        return snapshot.pressure_derivative(variable, levels[index - 1], level, levels[index + 1])
    if len(levels) == 1:
        return None
    other = levels[index - 1 if index else 1]
    slope = snapshot.field(variable, other) - snapshot.field(variable, level)
    slope /= 100 * (other - level)
    return slope


def free_atmosphere(levels: Sequence[float]) -> list[float]:
    """The levels that are above the boundary layer where the ground is at sea level."""
    return [level for level in levels if level <= 1000 - BOUNDARY_LAYER]


def blank_boundary_layer(snapshot: Snapshot, field: Field, level: float) -> None:
    """Sets a field to NaN where its level lies within 150 hPa of the ground."""
    if snapshot.ground is not None:
        blank_below_ground(field, snapshot.ground, 100.0 * (level + BOUNDARY_LAYER))
