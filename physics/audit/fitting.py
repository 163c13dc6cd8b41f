"""Tests whether a profile applies to a dataset."""

from math import dist, isclose

from ..core.errors import InputError
from ..core.profile import Profile, ProfileGrid
from ..core.profile_validation import fault_in
from ..grids.grid import Grid
from .plan import Plan

SAME_CENTRE = 1e-4  # of the Earth's radius; coordinates in float32 differ by far less


def grid_of(grid: Grid) -> ProfileGrid:
    """What a profile records to identify a grid."""
    x, y, z = grid.position.mean(axis=0).round(7).tolist()
    spacing = round(min(grid.zone_spacing) / 1e3, 3)
    return ProfileGrid(kind=grid.kind, points=grid.size, spacing_km=spacing, centre=(x, y, z))


def require_fit(profile: Profile, plan: Plan) -> None:
    """Raises InputError unless the profile is sound, and from this grid and `min_latitude`."""
    if fault := fault_in(profile):
        raise InputError(f"the profile cannot be used: {fault}")
    ours, theirs = grid_of(plan.forecast.grid), profile.grid
    alike = (ours.kind, ours.points) == (theirs.kind, theirs.points)
    alike = alike and isclose(ours.spacing_km, theirs.spacing_km, rel_tol=0.01)
    if not alike or dist(ours.centre, theirs.centre) > SAME_CENTRE:
        found = "the same in another place" if alike else ours
        raise InputError(
            f"the profile is from another grid: it was made on {theirs}, and these data are on "
            f"{found}. What is normal depends on the grid, so calibrate on an archive on this one"
        )
    if profile.min_latitude != plan.options.min_latitude:
        raise InputError(
            f"the profile was made with min_latitude {profile.min_latitude:g}, and the options "
            f"have {plan.options.min_latitude:g}; use the same, or calibrate again"
        )


def require_usable(profile: Profile, plan: Plan) -> None:
    """As `require_fit`, and the profile must also be from enough times."""
    require_fit(profile, plan)
    if profile.shortfall:
        raise InputError(f"the profile cannot be used: {profile.shortfall}")
