"""The kinds of finding, and how each is merged, placed and reported."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    """What sets a kind of finding apart. A kind that `KINDS` lacks has these defaults."""

    is_contradiction: bool = False
    """Variables disagree, so that any of them may be at fault."""
    is_physics: bool = True
    """It is a failure of physics, so a low RMSE beside it makes a `benchmark_violation`."""
    voids_passes: bool = False
    """What was computed from its fields cannot pass."""
    merges: Literal["never", "by_variable", "always", "with_variables"] = "by_variable"
    """When two faults of this kind are one finding; the last also joins their variables."""
    is_grid_scale: bool = False
    """It is reported in the band `grid`."""
    is_filterable: bool = False
    """A filter can test it, and a variable that we derived shares it with its source."""
    placed: Literal["by_departures", "by_density", "nowhere"] = "by_departures"
    """How its regime is chosen: from the regimes that depart, only from where the excess is
    concentrated, or not at all."""
    zone: str | None = None
    """The zone that it is always placed in."""
    at_the_seam: str | None = None
    """The kind that it is, if it shows along the seam alone."""
    is_small_scale: bool = False
    """It adds small scales. Those upset balances, and can come with the initial state."""
    mimicked_by: str | None = None
    """The check whose faults look like it."""


BLOW_UP = "instability"
"""The kind of any fault that is absent at first, grows tenfold and is still growing."""

KINDS: Mapping[str | None, Kind] = {
    "bad_data": Kind(is_physics=False, voids_passes=True, merges="never"),
    # A blow-up makes its own gales and jets, so they say nothing of where it is.
    BLOW_UP: Kind(voids_passes=True, merges="always", placed="nowhere"),
    "missed_regime": Kind(is_physics=False),
    "discontinuity": Kind(merges="with_variables"),
    "artefact": Kind(placed="by_density", is_small_scale=True),
    "noise": Kind(is_grid_scale=True, is_filterable=True, placed="by_density", is_small_scale=True),
    "over_smoothing": Kind(is_grid_scale=True),
    "seam": Kind(merges="always", placed="nowhere", zone="seam"),
    "bias": Kind(is_contradiction=True),
    "imbalance": Kind(is_contradiction=True, at_the_seam="seam", mimicked_by="noise"),
    "inconsistency": Kind(is_contradiction=True),
}
CONTRADICTIONS = tuple(name for name, kind in KINDS.items() if name and kind.is_contradiction)


def kind_named(name: str | None) -> Kind:
    """The traits of a kind of finding."""
    return KINDS.get(name, Kind())
