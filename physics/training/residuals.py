"""The residuals of five balances, on fields of shape (batch, level, row, column).

NaN marks what is missing, and spreads through sums and differences, whose gradients it does not
harm. It is kept out of every product of two fields, where it would.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..checks.agreement.nonlinear_balance import HIGHEST_LEVEL, LOWEST_LEVEL
from ..core.arrays import AnyArray, Doubles
from ..core.constants import STANDARD_PRESSURE, STANDARD_TEMPERATURE
from ..core.variables import UPPER_AIR
from ..core.words import listed
from ..equations import winds
from ..equations.humidity import virtual_increment
from ..equations.hydrostatics import pressure_below, thickness_per_kelvin
from .broad import BroadDivergence
from .derivatives import Pair, derivatives_of
from .layout import Fields, Layout
from .library import Library, without_gradient

INPUTS = {
    "hydrostatic": ("geopotential", "temperature"),
    "geostrophic": ("geopotential", "u", "v"),
    "thermal_wind": ("temperature", "u", "v"),
    "continuity": ("u", "v", "omega"),
    "nonlinear_balance": ("geopotential", "u", "v"),
}
ACROSS_LEVELS = ("hydrostatic", "thermal_wind", "continuity")
DIVIDED_BY_F = ("geostrophic", "thermal_wind", "nonlinear_balance")


def _by_level(values: Sequence[float]) -> Doubles:
    return np.array(values)[:, None, None]


class Operators:
    """All that the residuals need of a grid and its levels. It is built once."""

    def __init__(self, layout: Layout, min_latitude: float, *, fits_poles: bool) -> None:
        self.grid, self.levels, self.min_latitude = layout.grid, layout.levels, min_latitude
        grid, levels = layout.grid, layout.levels
        self.derivatives, edge = derivatives_of(grid, fits_poles)
        self.edge, self.coriolis = edge.reshape(layout.plane), grid.coriolis.reshape(layout.plane)
        self.inverse_f = np.nan_to_num(grid.inverse_coriolis(min_latitude)).reshape(layout.plane)
        self.area = grid.area.reshape(layout.plane) / grid.total_area
        self.inner_area = self.area * ~self.edge
        self.poleward_area = self.inner_area * (self.inverse_f != 0)
        self.pascals = 100 * _by_level(levels)
        self.thickness = _by_level([thickness_per_kelvin(*ends) for ends in pairwise(levels)])
        triples = zip(levels, levels[1:], levels[2:], strict=False)
        weights = [winds.pressure_derivative_weights(*three) for three in triples]
        self.vertical = [_by_level(own) for own in zip(*weights, strict=True)]
        free = [i for i, level in enumerate(levels) if HIGHEST_LEVEL <= level <= LOWEST_LEVEL]
        self.balanced_levels = slice(free[0], free[-1] + 1) if free else None
        self._obstacles: dict[str, str | None] = {}

    @cached_property
    def broad(self) -> BroadDivergence:
        return BroadDivergence(self.grid, self.edge.ravel())

    def obstacle(self, balance: str, variables: Collection[str]) -> str | None:
        """Why a balance cannot be computed from these variables; None if it can."""
        if missing := [name for name in INPUTS[balance] if name not in variables]:
            return f"needs {listed(missing)}"
        if balance not in self._obstacles:
            self._obstacles[balance] = self._obstacle_of_the_grid(balance)
        return self._obstacles[balance]

    def _obstacle_of_the_grid(self, balance: str) -> str | None:
        if balance in ACROSS_LEVELS and len(self.levels) < 2:
            return "needs two levels"
        if balance in DIVIDED_BY_F and not self.poleward_area.any():
            return f"needs points {self.min_latitude:g} degrees (min_latitude) from the equator"
        if balance == "nonlinear_balance" and not self.balanced_levels:
            return f"needs a level from {LOWEST_LEVEL} to {HIGHEST_LEVEL} hPa"
        if balance == "nonlinear_balance" and not self.broad.cells.size:
            return "needs a larger area in the middle latitudes"
        return None


class Residual(NamedTuple):
    """The components of a residual, at each point or on one row of cells."""

    components: tuple[AnyArray, ...]
    areas: Callable[[AnyArray], AnyArray]
    """Turns weights of shape (..., row, column) into area weights of those points or cells."""


def below_ground(library: Library, operators: Operators, *sides: Fields) -> AnyArray | None:
    """NaN below the ground and 0 above it, by the first of `sides` that tells; else None."""
    for fields in sides:
        ground = fields.get("surface_pressure", fields.get("mslp"))
        if "orography" in fields and "surface_pressure" not in fields:
            sea_level = STANDARD_PRESSURE if ground is None else ground
            ground = pressure_below(sea_level, STANDARD_TEMPERATURE, -fields["orography"])
        if ground is not None:
            return library.gaps(without_gradient(ground) < library.constant(operators.pascals))
    return None


def above_ground(fields: Fields, gaps: AnyArray | None) -> Fields:
    """The fields with NaN below the ground."""
    if gaps is None:
        return fields
    return {name: field + gaps if name in UPPER_AIR else field for name, field in fields.items()}


class Residuals:
    """The residuals of one batch of states, as the audit defines them."""

    def __init__(self, library: Library, operators: Operators, fields: Fields) -> None:
        self._library, self._operators, self._fields = library, operators, fields
        self._kept: dict[str, AnyArray] = {}

    def of(self, balance: str) -> Residual:
        """The residual of one of `INPUTS`."""
        methods = {
            "hydrostatic": self._hydrostatic,
            "geostrophic": self._geostrophic,
            "thermal_wind": self._thermal_wind,
            "continuity": self._continuity,
            "nonlinear_balance": self._nonlinear_balance,
        }
        return methods[balance]()

    def _once(self, compute: Callable[[], AnyArray]) -> AnyArray:
        """Shares a field between balances. `cached_property` has a lock that stops a compiler."""
        if compute.__name__ not in self._kept:
            self._kept[compute.__name__] = compute()
        return self._kept[compute.__name__]

    def _at_points(self, area: AnyArray, *components: AnyArray) -> Residual:
        return Residual(components, lambda weights: weights * self._library.constant(area))

    def _gradient(self, field: AnyArray) -> Pair:
        return self._operators.derivatives.gradient(self._library, field)

    def _height_gradient(self) -> Pair:
        return self._gradient(self._fields["geopotential"])

    def _divergence_and_vorticity(self) -> Pair:
        wind = self._fields["u"], self._fields["v"]
        return self._operators.derivatives.divergence_and_vorticity(self._library, *wind)

    def _virtual_increment(self) -> AnyArray:
        return virtual_increment(self._fields["temperature"], self._fields["specific_humidity"])

    def _layer_temperature(self) -> AnyArray:
        virtual = self._fields["temperature"]
        if "specific_humidity" in self._fields:
            virtual = virtual + self._virtual_increment()
        return (virtual[:, :-1] + virtual[:, 1:]) / 2

    def _hydrostatic(self) -> Residual:
        per_kelvin = self._library.constant(self._operators.thickness)
        implied = _across_layers(self._fields["geopotential"]) / per_kelvin
        return self._at_points(self._operators.area, implied - self._once(self._layer_temperature))

    def _geostrophic(self) -> Residual:
        inverse_f = self._library.constant(self._operators.inverse_f)
        east, north = winds.geostrophic_wind(self._once(self._height_gradient), inverse_f)
        area = self._operators.poleward_area
        return self._at_points(area, self._fields["u"] - east, self._fields["v"] - north)

    def _thermal_wind(self) -> Residual:
        operators, constant = self._operators, self._library.constant
        thickness, inverse_f = constant(operators.thickness), constant(operators.inverse_f)
        east, north = self._gradient(self._once(self._layer_temperature))
        u, v = (_across_layers(self._fields[name]) for name in ("u", "v"))
        return self._at_points(
            operators.poleward_area,
            winds.shear_less_thermal_wind(u, -thickness, north, inverse_f),
            winds.shear_less_thermal_wind(v, thickness, east, inverse_f),
        )

    def _continuity(self) -> Residual:
        operators, omega = self._operators, self._fields["omega"]
        divergence = self._once(self._divergence_and_vorticity)[0]
        if len(operators.levels) == 2:
            mean, ends = (divergence[:, :1] + divergence[:, 1:]) / 2, (omega[:, :1], omega[:, 1:])
            residual = winds.layer_continuity_residual(mean, ends, *operators.levels)
        else:
            first, middle, last = (self._library.constant(w) for w in operators.vertical)
            slope = first * omega[:, :-2] + middle * omega[:, 1:-1] + last * omega[:, 2:]
            residual = divergence[:, 1:-1] + slope
        return self._at_points(operators.inner_area, residual)

    def _balanced_levels(self, *fields: AnyArray) -> list[AnyArray]:
        return [field[:, self._operators.balanced_levels] for field in fields]

    def _nonlinear_balance(self) -> Residual:
        broad = self._operators.broad
        return Residual(
            (self._broad_imbalance(),), lambda weights: broad.areas(self._library, weights)
        )

    def _broad_imbalance(self) -> AnyArray:
        """div(W - grad(Phi)), where W is the gradient that would keep the wind steady."""
        library, operators = self._library, self._operators
        u, v, vorticity, east, north = self._balanced_levels(
            self._fields["u"],
            self._fields["v"],
            self._once(self._divergence_and_vorticity)[1],
            *self._once(self._height_gradient),
        )
        spin = library.constant(operators.coriolis) + vorticity
        x, y = winds.balancing_gradient(self._gradient((u * u + v * v) / 2), spin, (u, v))
        x, y = x - east, y - north
        gaps = library.gaps(library.constant(operators.edge) | ~library.is_finite(x + y))
        return operators.broad.fitted(library, (x + gaps, y + gaps))


class ResidualErrors(Residuals):
    """A forecast's residuals less its target's, from the differences of their fields.

    The balances are linear but for two products. So this halves the work, loses no digits to the
    size of geopotential, and gives exactly zero for equal fields.
    """

    def __init__(
        self, library: Library, operators: Operators, differences: Fields, target: Fields
    ) -> None:
        super().__init__(library, operators, differences)
        self._target = target

    def _virtual_increment(self) -> AnyArray:
        """(T + dT) (q + dq) - T q = (T + dT) dq + dT q."""
        library, names = self._library, ("temperature", "specific_humidity")
        present = library.is_finite(self._fields[names[0]] + self._fields[names[1]])
        warmer, moister, temperature, humidity = (
            library.zero_unless(present, side[name])
            for side in (self._fields, self._target)
            for name in names
        )
        change = virtual_increment(temperature + warmer, moister)
        return change + virtual_increment(warmer, humidity) + library.gaps(~present)

    def _broad_imbalance(self) -> AnyArray:
        """W changes by -(f + zeta) k x dV - dzeta k x (V + dV) - grad(dV . (V + dV / 2))."""
        library, operators = self._library, self._operators
        *wind, spin_change, east, north = self._balanced_levels(
            *(side[name] for side in (self._fields, self._target) for name in ("u", "v")),
            self._once(self._divergence_and_vorticity)[1],
            *self._once(self._height_gradient),
        )
        present = library.is_finite(wind[0] + wind[1])
        du, dv, u, v = (library.zero_unless(present, part) for part in wind)
        has_neighbours = library.is_finite(spin_change) & present
        spin_change = library.zero_unless(has_neighbours, spin_change)
        vorticity = operators.derivatives.divergence_and_vorticity(library, u, v)[1]
        spin = library.constant(operators.coriolis) + vorticity
        energy_x, energy_y = self._gradient(du * (u + du / 2) + dv * (v + dv / 2))
        force = energy_x + east + library.gaps(~has_neighbours), energy_y + north
        force = winds.momentum_term(force, spin_change, (u + du, v + dv))
        return operators.broad.linear(library, winds.balancing_gradient(force, spin, (du, dv)))


def _across_layers(field: AnyArray) -> AnyArray:
    return field[:, 1:] - field[:, :-1]
