"""Budgets of open areas: what a region, a fine zone or a regime holds, and what flows into it.

For a window w that is 1 inside and 0 outside, and a column's content X with its flux F,
d/dt sum(w X) = sum(F . grad w) + sources. Only the points along the window's rim have a slope.
"""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Doubles, Field, Indices, Mask
from ...core.constants import GRAVITY
from ...core.memory import Cache
from ...core.pointwise import take
from ...grids.grid import FINE, Grid
from ...snapshot.snapshot import Snapshot
from ..contract import LevelBarrier, Measurement
from ..shared.thinning import evenly
from .columns import VAPOUR_ABOVE_TOP, surface_pressure

AIR = "air"
MOST_INSIDE, MOST_FOR_REGIMES = 6000, 1500  # columns
FEWEST_INSIDE = 25
LOWEST_WIND, HIGHEST_WIND = 850, 400  # hPa; fewer levels miss most of what crosses the rim

_masses = Cache(np.inf)


class OpenArea(NamedTuple):
    """A region or a fine zone: some columns inside it, and the points along its rim."""

    zone: str
    inside: Indices
    weight: Doubles
    """In m2, with the area of the columns that each stands for."""
    rim: Indices
    normal: Doubles
    """In m: the inward normal of each point's stretch of the rim, east and north."""


class OpenTotal(NamedTuple):
    """What an open area holds, and what flows into it."""

    zone: str
    total: float
    inflow: float
    """Per day; NaN without winds through the column."""
    crossing_hours: float
    """In which the inflow would replace all the air inside."""
    supply: float | None = None  # per day
    window_hours: float | None = None


class RegimeColumns(NamedTuple):
    """The same few columns at every time, so that any time's regime can be followed back."""

    content: Doubles
    regimes: Mapping[str, NDArray[np.int16]]
    weight: Doubles


@lru_cache(maxsize=4)
def open_area(grid: Grid) -> OpenArea | None:
    """The grid's fine zone if it has one, or else all of a region; None for a plain globe."""
    if grid.is_global and grid.kind != "stretched":
        return None
    zone, wanted = ("fine", grid.zone == FINE) if grid.kind == "stretched" else ("all", True)
    usable: Mask = wanted & ~grid.edge & (grid.area > 0)
    # Held back by one stencil, so that its slope is known wherever it is not zero.
    inside = usable & np.isfinite(grid.gradient(np.where(usable, 0, np.nan).astype(np.float32))[0])
    if inside.sum() < FEWEST_INSIDE:
        return None
    slope = np.nan_to_num(np.stack(grid.gradient(inside.astype(np.float32))))
    rim = np.flatnonzero(np.hypot(*slope) * grid.spacing > 1e-3).astype(np.int32)
    points = evenly(np.flatnonzero(inside).astype(np.int32), MOST_INSIDE)
    weight = grid.area[points].astype(float)
    weight *= grid.area[inside].sum(dtype=float) / weight.sum()
    return OpenArea(zone, points, weight, rim, slope[:, rim] * grid.area[rim].astype(float))


@lru_cache(maxsize=4)
def _followed(grid: Grid) -> tuple[Indices, Doubles]:
    points = evenly(np.arange(grid.size, dtype=np.int32), MOST_FOR_REGIMES)
    return points, grid.area[points].astype(float)


def _slabs(levels: list[float], ground: Field, *, is_vapour: bool) -> Doubles:
    """The mass in kg/m2 that each level stands for in each column, as in `over_mass`."""
    pa = 100 * np.array(levels)[:, None]
    halfway = (pa[:-1] + pa[1:]) / 2
    tops = np.vstack([halfway, pa[-1:] * (1 - VAPOUR_ABOVE_TOP) * is_vapour])
    below, bottoms = (np.vstack([[[np.inf]], part]) for part in (pa[:-1], halfway))
    return np.where(ground >= pa, np.where(ground < below, ground, bottoms) - tops, 0) / GRAVITY


@dataclass(frozen=True, eq=False)
class Column:
    """Some variables at some points, by level."""

    ground: Field
    fields: Mapping[str, Mapping[float, Doubles]]

    def integral(self, name: str, factor: Mapping[float, Doubles] | None = None) -> Doubles:
        """A variable integrated over mass, times any factor by level. A wind counts squared."""
        own = self.fields.get(name)
        levels = [level for level in factor or own or () if own is None or level in own]
        if not levels:
            return np.full(self.ground.size, np.nan)
        values = np.array([own[p] if own else np.ones(self.ground.size) for p in levels])
        values = values ** (1 + (name in ("u", "v"))) * (
            [factor[p] for p in levels] if factor else 1
        )
        is_vapour = name == "specific_humidity"
        mass = _masses.get_or_compute(
            self, (is_vapour, *levels), lambda: _slabs(levels, self.ground, is_vapour=is_vapour)
        )
        columns: Doubles = np.where(mass > 0, mass * values, 0).sum(axis=0)
        return columns

    def content(self, terms: Mapping[str, float]) -> Doubles:
        """The sum of several integrals, each times its factor."""
        parts = (
            factor * (self.ground.astype(float) / GRAVITY if name == AIR else self.integral(name))
            for name, factor in terms.items()
        )
        return sum(parts, np.zeros(self.ground.size))


def _gathered(
    snapshot: Snapshot, wanted: Sequence[tuple[Indices, Collection[str]]]
) -> Generator[LevelBarrier, None, list[Column]]:
    found: list[dict[str, dict[float, Doubles]]] = [{n: {} for n in names} for _, names in wanted]
    levels = {name: snapshot.levels(name) for fields in found for name in fields}
    for level in sorted({level for own in levels.values() for level in own}, reverse=True):
        yield LevelBarrier(level)
        for (points, names), fields in zip(wanted, found, strict=True):
            for name in (name for name in names if level in levels[name]):
                fields[name][level] = take(snapshot.field(name, level), points).astype(float)
    ground = surface_pressure(snapshot)
    return [Column(ground[at], fields) for (at, _), fields in zip(wanted, found, strict=True)]


def _inflow(rim: Column, window: OpenArea, terms: Mapping[str, float]) -> tuple[float, float]:
    """Per day: the net inflow, and the mass of air that enters."""
    u, v = rim.fields["u"], rim.fields["v"]
    inward = {p: 86400 * (u[p] * window.normal[0] + v[p] * window.normal[1]) for p in u if p in v}
    if not (inward and max(inward) >= LOWEST_WIND and min(inward) <= HIGHEST_WIND):
        return np.nan, np.nan
    net = sum(factor * rim.integral(name, inward).sum() for name, factor in terms.items())
    entering = rim.integral(AIR, {p: np.maximum(flow, 0) for p, flow in inward.items()}).sum()
    return float(net), float(entering)


def open_budget(
    snapshot: Snapshot,
    terms: Mapping[str, float],
    sources: tuple[Mapping[str, float], float | None] | None = None,
) -> Generator[Measurement | LevelBarrier, None, None]:
    """Measures a total in the open area, its inflow, and its amount in a few columns.

    `terms` are variables, or `AIR` itself, with their factors in what a kilogram holds.
    `sources` are fields with the factors that make them a supply per day, and their period.
    """
    names = [name for name in terms if name != AIR]
    if any(snapshot.levels(name) != snapshot.dataset.levels(name) for name in names):
        return
    window, (followed, weight) = open_area(snapshot.grid), _followed(snapshot.grid)
    wanted = [(followed, names)]
    wanted += [(window.inside, names), (window.rim, [*{*names, "u", "v"}])] if window else []
    columns = yield from _gathered(snapshot, wanted)
    masks = snapshot.regimes.items()
    regimes = {name: np.flatnonzero(mask[followed]).astype(np.int16) for name, mask in masks}
    yield Measurement("columns", RegimeColumns(columns[0].content(terms), regimes, weight))
    if not window:
        return
    total, air = (float(columns[1].content(of) @ window.weight) for of in (terms, {AIR: 1.0}))
    inflow, entering = _inflow(columns[2], window, terms)
    amount = OpenTotal(window.zone, total, inflow, 24 * air / entering if entering else np.inf)
    if sources:
        fluxes = (factor * snapshot.field(n)[window.inside] for n, factor in sources[0].items())
        supply = float(sum(flux @ window.weight for flux in fluxes))
        amount = amount._replace(supply=supply, window_hours=sources[1])
    if 0 < total < np.inf:
        yield Measurement("open", amount)
