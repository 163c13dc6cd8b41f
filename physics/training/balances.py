"""`wxaudit.Balances`: the audit's balances as numbers to log, and as a loss to train on."""

from collections.abc import Callable, Collection, Mapping
from math import isfinite, prod, sqrt
from numbers import Real
from typing import Any

import numpy as np

from ..checks.shared.balance import COARSEST_SPACING
from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.report import scalar_name
from ..core.variables import ALL, UPPER_AIR
from ..core.words import listed
from . import regimes
from .inspection import Inspection
from .layout import Fields, Layout, as_numbers, check_type
from .library import Constants, Library, is_on_host, is_traced, without_gradient
from .magnitudes import sample
from .residuals import (
    INPUTS,
    Operators,
    Residual,
    ResidualErrors,
    Residuals,
    above_ground,
    below_ground,
)

USUAL_SIZES = {
    "hydrostatic": 0.6,  # K
    "geostrophic": 6.0,  # m/s
    "thermal_wind": 5.0,  # m/s
    "continuity": 2e-5,  # 1/s
    "nonlinear_balance": 7.0,  # 1e-10/s2
}
"""The RMS of each residual in physics models and reanalyses: their median, to one digit."""
POINTS_AT_ONCE = 4_000_000  # of one field, in `scalars`; it bounds the memory that a batch takes


class Balances:
    """Five balances of the atmosphere, on the arrays that a model takes and gives.

    `latitude` and `longitude` are in degrees, and have the grid's shape, (y, x) or (points,), or
    are the two axes of a regular grid. `levels_hpa` are in the order of the arrays. Balances that
    divide by the Coriolis parameter are taken `min_latitude` degrees or more from the equator.

    Fields are a dictionary of NumPy, PyTorch or JAX arrays in SI units. `geopotential`,
    `temperature`, `u`, `v`, `specific_humidity` and `omega` are shaped (..., level, *grid).
    `surface_pressure`, `orography` and `mslp` locate the ground, `u10` and `v10` the gales, and
    those are shaped (..., *grid). Any may be left out, and NaN marks a missing value.
    """

    def __init__(
        self, latitude: Any, longitude: Any, levels_hpa: Any, min_latitude: float = 20.0
    ) -> None:
        if not _is_number(min_latitude) or not 1 <= min_latitude < 90:
            raise InputError(f"min_latitude is {min_latitude!r}; give degrees from 1 to under 90")
        given = {"latitude": latitude, "longitude": longitude, "levels_hpa": levels_hpa}
        coordinates = [as_numbers(name, values) for name, values in given.items()]
        self._arguments = *coordinates, min_latitude
        self._layout = Layout(*coordinates)
        self._operators = self._for_penalty = Operators(self._layout, min_latitude, fits_poles=True)
        if self._layout.grid.kind == "regular":  # two polar rows would take a fifth of the time
            self._for_penalty = Operators(self._layout, min_latitude, fits_poles=False)
        self._regimes = regimes.Regimes(self._operators)
        grid = self._layout.grid
        self._everywhere = np.ones((1, *self._layout.plane))
        self._zones = {ALL: self._everywhere} | {
            zone: (grid.zone == index).reshape(self._everywhere.shape).astype(float)
            for index, zone in enumerate(grid.zones)
        }
        self._constants: Constants = {}
        self._inspection = Inspection(self._for_penalty)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a checkpoint holds the coordinates, and nothing that lies on a device."""
        return type(self), self._arguments

    def __repr__(self) -> str:
        shape, levels = " x ".join(map(str, self._layout.shape)), len(self._layout.levels)
        return f"<Balances on a {self._layout.grid.kind} grid of {shape} points, {levels} levels>"

    @np.errstate(all="ignore")
    def scalars(self, fields: Fields) -> dict[str, float]:
        """The area-weighted RMS of each residual over the batch, named as in `report.scalars()`.

        Names are such as `geostrophic/all` and `hydrostatic/jet`, and on a stretched grid also
        `geostrophic/all_fine`. What the fields cannot give, or do not hold, is left out.
        """
        self._layout.batch_shape(fields, "fields")
        balances = _possible(INPUTS, lambda name: self._obstacle_to_measuring(name, fields))
        library = Library(fields, self._constants)
        arrays = self._layout.standard(library, {n: without_gradient(a) for n, a in fields.items()})
        self._inspection.check(library, {"fields": arrays}, always=True)
        states, *state = arrays[INPUTS[balances[0]][0]].shape
        step = max(1, POINTS_AT_ONCE // prod(state))
        totals: dict[str, Any] = {}
        for first in range(0, states, step):
            part = {n: a if len(a) == 1 else a[first : first + step] for n, a in arrays.items()}
            for name, sums in self._sums(library, part, balances).items():
                totals[name] = totals.get(name, 0) + np.array(sums)
        return {name: sqrt(square / area) for name, (square, area) in totals.items() if area > 0}

    def _obstacle_to_measuring(self, balance: str, fields: Fields) -> str | None:
        """A coarse grid's truncation error would be most of a residual. The penalty cancels it."""
        if balance != "hydrostatic" and min(self._layout.grid.zone_spacing) > COARSEST_SPACING:
            return f"needs a grid of {COARSEST_SPACING / 1e3:.0f} km or finer"
        return self._operators.obstacle(balance, fields)

    def _sums(
        self, library: Library, arrays: Fields, balances: list[str]
    ) -> dict[str, list[float]]:
        """By name: the area-weighted sum of squares, and the area."""
        xp, operators = library.xp, self._operators
        arrays = above_ground(arrays, below_ground(library, operators, arrays))
        masks = {ALL: library.constant(self._everywhere)} | {
            name: library.floats(self._regimes.mask(library, name, arrays))
            for name in regimes.INPUTS
            if not self._regimes.obstacle(name, arrays)
        }
        places = [(regime, zone) for regime in masks for zone in self._zones]
        each = (masks[regime] * library.constant(self._zones[zone]) for regime, zone in places)
        weights = xp.stack(xp.broadcast_arrays(*each))
        residuals, names, sums = Residuals(library, operators, arrays), [], []
        for balance in balances:
            names += [scalar_name(balance, *place) for place in places]
            sums.append(xp.stack(_weighted_sums(library, residuals.of(balance), weights), axis=1))
        return dict(zip(names, xp.concat(sums).tolist(), strict=True))

    def penalty(
        self,
        fields: Fields,
        target: Fields,
        *,
        weights: Mapping[str, float] | None = None,
        extremes: Mapping[str, float] | None = None,
        point_weights: AnyArray | None = None,
    ) -> AnyArray:
        """How far the fields' residuals are from the target's: a differentiable scalar, 0 if equal.

        It is the sum of `terms`, which explains the options.
        """
        first, *rest = self.terms(
            fields, target, weights=weights, extremes=extremes, point_weights=point_weights
        ).values()
        return sum(rest, first)

    def terms(
        self,
        fields: Fields,
        target: Fields,
        *,
        weights: Mapping[str, float] | None = None,
        extremes: Mapping[str, float] | None = None,
        point_weights: AnyArray | None = None,
    ) -> dict[str, AnyArray]:
        """The penalty by balance: the mean square of its residual's error, over its usual size.

        `weights` multiply balances, as in `{"continuity": 0}`. `extremes` multiply the area of the
        target's `jet`, `front` or `gale`, as in `{"jet": 3}`. `point_weights`, shaped (..., *grid),
        multiply the area of each point.
        """
        batch, operators = self._shared_batch(fields, target), self._for_penalty
        factors = _factors("weights", weights, INPUTS, lambda n: operators.obstacle(n, fields))
        wanted = [name for name in INPUTS if factors.get(name, 1)]
        balances = _possible(wanted, lambda name: operators.obstacle(name, fields))
        sides = {"fields": fields, "target": target}
        labelled = {f"{role}[{n!r}]": a for role, side in sides.items() for n, a in side.items()}
        if point_weights is not None:
            check_type(point_weights, "point_weights")
            labelled["point_weights"] = point_weights
        library = Library(labelled, self._constants)
        with library.quietly():
            ours, theirs = (self._layout.standard(library, side) for side in sides.values())
            self._inspection.check(library, {"target": theirs, "fields": ours})
            # The target says where the ground and the extremes are, so a model cannot move them.
            gaps = below_ground(library, operators, theirs, ours)
            emphasis = self._emphasis(library, theirs, gaps, extremes)
            if point_weights is not None:
                emphasis = emphasis * self._point_weights(library, point_weights, batch)
            differences = {name: ours[name] - theirs[name] for name in UPPER_AIR if name in ours}
            errors = ResidualErrors(library, operators, above_ground(differences, gaps), theirs)
            terms = {}
            for name in balances:
                square, area = _weighted_sums(library, errors.of(name), emphasis)
                mean = square / library.xp.where(area > 0, area, 1.0)
                mean = mean + _nan_if_lost(library, INPUTS[name], ours, theirs)
                terms[name] = mean * (factors.get(name, 1) / USUAL_SIZES[name] ** 2)
        return terms

    def _shared_batch(self, fields: Fields, target: Fields) -> tuple[int, ...]:
        ours = self._layout.batch_shape(fields, "fields")
        theirs = self._layout.batch_shape(target, "target")
        if missing := [name for name in UPPER_AIR if name in fields and name not in target]:
            raise InputError(f"the target lacks {listed(missing)}; give both the same variables")
        if ours != theirs:
            raise InputError(
                f"the leading axes of the fields are {ours} and those of the target {theirs}; "
                "broadcast the target if several forecasts share it"
            )
        return ours

    def _emphasis(
        self,
        library: Library,
        target: Fields,
        gaps: AnyArray | None,
        extremes: Mapping[str, float] | None,
    ) -> AnyArray:
        """What each point's area is multiplied by, as (batch, row, column)."""
        emphasis, found = library.constant(self._everywhere), self._regimes
        factors = _factors(
            "extremes", extremes, regimes.INPUTS, lambda n: found.obstacle(n, target)
        )
        for name, factor in factors.items():
            if not found.obstacle(name, target):
                inputs = {key: without_gradient(target[key]) for key in regimes.INPUTS[name]}
                mask = found.mask(library, name, above_ground(inputs, gaps))
                emphasis = emphasis * (1 + (factor - 1) * library.floats(mask))
        return emphasis

    def _point_weights(self, library: Library, given: AnyArray, batch: tuple[int, ...]) -> AnyArray:
        if tuple(given.shape) not in (grid := self._layout.shape, (*batch, *grid)):
            raise InputError(
                f"point_weights has the shape {tuple(given.shape)}; give it that of the grid, "
                f"{grid}, with or without the leading axes of the fields"
            )
        weights = self._layout.standard_field(library, given, on_levels=False)[:, 0]
        are_valid = library.xp.all((weights >= 0) & library.is_finite(weights))
        if is_on_host(weights) and not is_traced(are_valid) and not are_valid:
            raise InputError("point_weights must be finite and not negative; 0 leaves a point out")
        return weights


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and isfinite(value)


def _possible(balances: Collection[str], obstacle: Callable[[str], str | None]) -> list[str]:
    obstacles = {name: obstacle(name) for name in balances}
    if possible := [name for name, reason in obstacles.items() if reason is None]:
        return possible
    reasons = "; ".join(f"{name} {reason}" for name, reason in obstacles.items())
    raise InputError(f"no balance can be computed: {reasons or 'every weight is 0'}")


def _factors(
    option: str,
    given: Mapping[str, float] | None,
    names: Collection[str],
    obstacle: Callable[[str], str | None],
) -> dict[str, float]:
    """Checks an option that weights things by name. What is asked for must be possible."""
    if not isinstance(given := {} if given is None else given, Mapping):
        raise InputError(f"{option} must be a dictionary of numbers, by any of {listed(names)}")
    for name, factor in given.items():
        if name not in names:
            raise InputError(f"{option} has the unknown name {name!r}; there are {listed(names)}")
        if not _is_number(factor) or factor < 0:
            raise InputError(f"{option}[{name!r}] is {factor!r}; give a number of 0 or more")
        if factor and (reason := obstacle(name)):
            raise InputError(f"{option} names {name}, which {reason}; add that, or leave it out")
    return {name: float(factor) for name, factor in given.items()}


def _nan_if_lost(
    library: Library, names: Collection[str], ours: Fields, theirs: Fields
) -> AnyArray:
    """0, or NaN if a variable of the forecast has no value left, which must not look perfect."""

    def has_values(field: AnyArray) -> AnyArray:
        return library.xp.any(library.is_finite(sample(library, field)))

    return sum(library.gaps(has_values(theirs[n]) & ~has_values(ours[n])) for n in names)


def _weighted_sums(
    library: Library, residual: Residual, weights: AnyArray
) -> tuple[AnyArray, AnyArray]:
    """The sum of squares and the area that has values. Weights end in (batch, row, column)."""
    xp, (first, *rest) = library.xp, residual.components
    present = library.is_finite(sum((without_gradient(part) for part in rest), first))
    first, *rest = (xp.square(library.zero_unless(present, part)) for part in residual.components)
    squares, count = xp.sum(sum(rest, first), axis=1), xp.sum(library.floats(present), axis=1)
    area = residual.areas(weights)
    return xp.sum(squares * area, axis=(-3, -2, -1)), xp.sum(count * area, axis=(-3, -2, -1))
