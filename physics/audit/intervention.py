"""Tests a suspicion of noise: filter the suspect, and see what that mends and what it costs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ..checks.contract import Residual, all_checks
from ..core.arrays import Field, Mask
from ..core.report import Intervention
from ..forecast.model import Moment
from ..grids.grid import GRID_BAND_SPACINGS, Grid
from ..snapshot.snapshot import Dataset, Snapshot
from ..statistics.totals import Address
from ..verdict.departures import Departure
from ..verdict.effects import Fault
from ..verdict.growth import by_lead
from ..verdict.locating import FaultLocation, headline
from .plan import Plan
from .scene import Scene, field_lookup
from .views import Filtered

TRIAL_CHECKS = ("geostrophic", "hydrostatic", "thermal_wind", "continuity", "column_divergence")


@dataclass(frozen=True)
class Trial:
    """What filtering did, and the dataset that its RMSE was taken against."""

    result: Intervention
    against_reference: bool
    """Otherwise the whole residual counts as excess."""
    scored_by: str


def _power(snapshot: Snapshot, address: Address) -> Field:
    """A residual's square, at the grid's sample."""
    grid = snapshot.grid
    for item in all_checks()[address.check].evaluate(snapshot):
        if isinstance(item, Residual) and (item.metric, item.level) == ("main", address.level):
            parts = [grid.bands(part).get(address.band, grid.sampled(part)) for part in item.values]
            squares: Field = np.sum(np.square(parts), axis=0)
            return squares
    return grid.sampled(grid.blank())


def _roots(grid: Grid, powers: list[Field], where: Mask | bool) -> list[float]:
    known = np.isfinite(powers).all(axis=0) & where
    weight = grid.sampled(grid.area)[known].astype(np.float64)
    return [float(np.sqrt(power[known] @ weight / weight.sum())) for power in powers]


def try_filtering(
    plan: Plan,
    scene_at: Callable[[Moment], Scene],
    fault: Fault,
    quoted: Departure,
    where: FaultLocation,
) -> tuple[Intervention, str] | None:
    """Filters the suspects in the worst snapshot, and measures the first balance that reads one."""
    sign = headline(fault.signs, where)
    leads, values = by_lead(fault.evidence, sign)
    lead = leads[np.argmax(values)] if len(leads) else None
    moment = max(
        plan.forecast.forecast.moments,
        key=lambda moment: (moment.member in where.members, moment.lead_hours == lead),
    )
    for name in (quoted.address.check, *TRIAL_CHECKS):
        is_tried = name in TRIAL_CHECKS and name in plan.checks and quoted.address.check
        if is_tried and (suspects := fault.variables.intersection(all_checks()[name].inputs)):
            address = quoted.address
            if name != address.check:
                address = address._replace(check=name, level=sign.address.level, band="grid")
            place = where.regimes[0], where.zones[0]
            trial = _filter_suspects(scene_at(moment), suspects, address, *place)
            return (trial.result, _words(trial)) if trial else None
    return None


def _words(trial: Trial) -> str:
    result = trial.result
    what = "the excess" if trial.against_reference else f"that {result.check} residual"
    effect = (
        f"removes {result.excess_removed:.0%} of {what}"
        if result.excess_removed > 0
        else f"removes more weather than noise, so it does not lower {what},"
    )
    change = result.rmse_change
    cost = (
        ""
        if change is None
        else f" and changes RMSE against the {trial.scored_by} by {change:+.1%}"
    )
    return (
        f"Filtering {result.variable} below {result.below_km:g} km {(effect + cost).rstrip(',')}."
    )


def _filter_suspects(
    scene: Scene, suspects: Collection[str], address: Address, regime: str, zone: str
) -> Trial | None:
    """On one snapshot, at the address's level, within the regime and zone."""
    snapshot = scene.shared[0] if scene.shared else scene.forecast
    grid = snapshot.grid
    cleaned = Dataset(Filtered(snapshot.forecast, suspects), snapshot.options)
    filtered = Snapshot(cleaned, snapshot.moment, snapshot.tracks)
    where = snapshot.regimes.get(regime, np.ones(grid.size, bool))
    if zone in grid.zones:
        where = where & (grid.zone == grid.zones.index(zone))

    powers = [_power(snapshot, address), _power(filtered, address)]
    if same_grid := bool(scene.shared and scene.shared[1].grid is grid):
        powers.append(_power(scene.shared[1], address))
    before, after, *rest = _roots(grid, powers, grid.sampled(where))
    removed = np.float64(before - after) / (before - sum(rest))
    if not np.isfinite(removed) or before <= sum(rest):
        return None

    variable, change = min(suspects), None
    target = scene.truth or scene.reference
    level = address.level or next(iter(snapshot.levels(variable)), None)
    if target and (right := field_lookup(target, grid)(variable, level)) is not None:
        errors = [side.field(variable, level) - right for side in (snapshot, filtered)]
        raw, smooth = _roots(grid, [grid.sampled(error) ** 2 for error in errors], True)
        change = smooth / raw - 1 if raw > 0 else None
    result = Intervention(
        variable=", ".join(sorted(suspects)),
        check=address.check,
        below_km=round(GRID_BAND_SPACINGS * float(np.median(grid.spacing[where])) / 1e3),
        excess_removed=float(min(removed, 1)),
        rmse_change=change,
    )
    return Trial(result, same_grid, "truth" if scene.truth else "reference")
