"""One moment of the forecast with its reference, its truth and the regimes they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Field, Mask
from ..core.variables import QUIET
from ..forecast.model import Moment
from ..grids.grid import Grid
from ..grids.remap import remap
from ..regimes.custom import chosen_regimes
from ..snapshot.snapshot import Snapshot
from ..snapshot.tracks import Track
from .plan import Plan

Lookup = Callable[[str, float | None], Field | None]


@dataclass(frozen=True)
class Tracks:
    """The cyclone tracks of the forecast and of the reference."""

    forecast: Sequence[Track] = ()
    reference: Sequence[Track] = ()

    def alive(self, plan: Plan, *moments: Moment) -> "Tracks":
        """The tracks that have a centre at any of these moments."""
        others = [*map(plan.reference_moment, moments)]
        return Tracks(
            [track for track in self.forecast if not track.centres.keys().isdisjoint(moments)],
            [track for track in self.reference if not track.centres.keys().isdisjoint(others)],
        )


class Scene:
    """The snapshots of the forecast, reference and truth at one moment, with their regimes.

    Build and use it with floating-point warnings off, since faulty fields overflow.
    """

    def __init__(
        self, plan: Plan, moment: Moment, tracks: Tracks, forecast: Snapshot | None = None
    ) -> None:
        """`forecast` is the forecast's snapshot, where that is part of a stack."""
        self.forecast = forecast or Snapshot(plan.forecast, moment, tracks.forecast)
        self.reference: Snapshot | None = None
        self.shared: tuple[Snapshot, ...] = ()
        """Both snapshots, narrowed to what both have; empty with no reference for this time."""
        self.found = [_find_regimes(self.forecast, plan.regimes)]
        """Each dataset's own masks, on its own grid."""
        self.truth: Snapshot | None = None
        if plan.truth and (then := plan.truth.timeline.counterpart(moment, same_start=False)):
            self.truth = Snapshot(plan.truth, then)
            self.forecast.truth = field_lookup(self.truth, self.forecast.grid)
        other = plan.reference_moment(moment)
        if not (plan.reference and other):
            self.forecast.regimes = _with_quiet(plan, self.found[0], self.forecast.grid)
            return

        self.reference = Snapshot(plan.reference.dataset, other, tracks.reference)
        self.forecast.reference = field_lookup(self.reference, self.forecast.grid)
        if self.truth:
            self.reference.truth = field_lookup(self.truth, self.reference.grid)
        names = [name for name in plan.regimes if name in plan.reference.regimes]
        self.found.append(_find_regimes(self.reference, names))
        snapshots, sides = (self.forecast, self.reference), plan.reference.overlap.sides
        for index, (snapshot, side) in enumerate(zip(snapshots, sides, strict=True)):
            theirs = {name: side.inward.mask(mask) for name, mask in self.found[1 - index].items()}
            both = (self.found[index], theirs) if index == 0 else (theirs, self.found[index])
            masks = _combined(plan.options.regime_masks, *both)
            snapshot.regimes = _with_quiet(plan, masks, snapshot.grid)
        each = zip(snapshots, snapshots[::-1], plan.reference.shared, sides, strict=True)
        self.shared = tuple(
            own.narrowed(dataset, side.inward.inside, _lent_ground(own, other))
            for own, other, dataset, side in each
        )


def _lent_ground(own: Snapshot, other: Snapshot) -> Field | None:
    """The other's surface pressure on our grid, if only the other knows the terrain."""
    if own.dataset.knows_terrain or not other.dataset.knows_terrain or other.ground is None:
        return None
    return remap(other.grid, own.grid).labels(other.ground)


def field_lookup(snapshot: Snapshot, grid: Grid) -> Lookup:
    """A function that gives a snapshot's fields on another grid, or None for one that it lacks."""

    def lookup(variable: str, level: float | None) -> Field | None:
        if not snapshot.forecast.has(variable, snapshot.moment, level):
            return None
        return remap(snapshot.grid, grid).field(snapshot.field(variable, level))

    return lookup


def _find_regimes(snapshot: Snapshot, names: Sequence[str] | Mapping[str, str]) -> dict[str, Mask]:
    options = snapshot.options
    regimes = chosen_regimes(options)
    masks = {name: regimes[name].mask(snapshot, options.thresholds_of(name)) for name in names}
    return {name: mask for name, mask in masks.items() if mask is not None}


def _combined(whose: str, forecast: dict[str, Mask], reference: dict[str, Mask]) -> dict[str, Mask]:
    if whose == "forecast":
        return forecast
    masks = forecast | reference
    if whose == "union":
        masks |= {name: forecast[name] | reference[name] for name in forecast.keys() & reference}
    return masks


def _with_quiet(plan: Plan, masks: Mapping[str, Mask], grid: Grid) -> dict[str, Mask]:
    nowhere = np.zeros(grid.size, bool)
    extreme = nowhere.copy()
    for mask in masks.values():
        extreme |= mask
    return {QUIET: ~extreme} | {name: masks.get(name, nowhere) for name in plan.regimes}
