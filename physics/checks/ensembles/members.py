"""What the checks of ensembles share: one visit to each valid time, and sums by regime and zone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Doubles, Field, Indices
from ...core.errors import Unavailable
from ...forecast.model import Moment
from ...snapshot.snapshot import Dataset, Snapshot
from ..rules import EVERYWHERE

Cell = tuple[str, str]
"""A regime and a zone."""


def require_members(dataset: Dataset) -> None:
    """Raises Unavailable unless there is an ensemble."""
    if len({moment.member for moment in dataset.forecast.moments}) < 2:
        raise Unavailable("needs an ensemble of at least 2 members")


def members_led_by(
    snapshot: Snapshot, variables: Sequence[str], level: float | None
) -> list[Moment]:
    """The members with the snapshot's start and lead; none unless it is the first of them."""
    members = [
        moment
        for moment in snapshot.dataset.timeline.valid_at(snapshot.moment.valid)
        if moment.start == snapshot.moment.start
        and all(snapshot.forecast.has(variable, moment, level) for variable in variables)
    ]
    return members if len(members) > 1 and members[0] == snapshot.moment else []


def region_weights(snapshot: Snapshot, points: Indices, present: Field) -> dict[Cell, Doubles]:
    """The area of the points in each regime and zone that has any, zero where `present` is NaN."""
    grid = snapshot.grid
    area = np.where(np.isfinite(present), grid.area[points], 0).astype(np.float64)
    weights = {EVERYWHERE: area}
    weights |= {(name, "all"): area * mask[points] for name, mask in snapshot.regimes.items()}
    if grid.kind == "stretched":
        zones = grid.zone[points]
        weights |= {("all", zone): area * (zones == index) for index, zone in enumerate(grid.zones)}
    return {region: weight for region, weight in weights.items() if weight.any()}


def added(parts: Sequence[Mapping[Cell, Doubles]]) -> Iterator[tuple[dict[str, Any], Doubles]]:
    """Each region's address, with its sums over several snapshots."""
    for region in dict.fromkeys(region for part in parts for region in part):
        sums = np.sum([part[region] for part in parts if region in part], axis=0)
        yield {"regime": region[0], "zone": region[1]}, sums
