"""The regimes that one state shows at each point, with the audit's default thresholds."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ..core.arrays import AnyArray
from ..core.words import listed
from ..features.levels import nearest_level
from ..regimes.front import LEVEL_TOLERANCE, SURFACE_LAYER, FrontThresholds
from ..regimes.gale import GaleThresholds
from ..regimes.jet import JetThresholds
from .layout import Fields
from .library import Library
from .planes import PlaneFit
from .residuals import Operators

INPUTS = {"gale": ("u10", "v10"), "jet": ("u", "v"), "front": ("temperature", "u", "v")}
GALE, JET, FRONT = GaleThresholds(), JetThresholds(), FrontThresholds()


class Regimes:
    """Finds masks of shape (batch, row, column) in fields that are NaN below the ground."""

    def __init__(self, operators: Operators) -> None:
        self._operators, levels = operators, operators.levels
        self._jet_levels = np.flatnonzero(np.isin(levels, JET.among(levels)))
        aloft = (level for level in levels if level <= SURFACE_LAYER)
        level = nearest_level(aloft, FRONT.level_hpa, LEVEL_TOLERANCE)
        self._front_level = None if level is None else levels.index(level)
        inverse_f = operators.grid.inverse_coriolis(FRONT.min_latitude)
        self._inverse_f = inverse_f.reshape(operators.edge.shape)

    def obstacle(self, regime: str, variables: Collection[str]) -> str | None:
        """Why a regime cannot be found in these variables; None if it can."""
        if missing := [name for name in INPUTS[regime] if name not in variables]:
            return f"needs {listed(missing)}"
        if regime == "jet" and not self._jet_levels.size:
            return f"needs a level from {JET.bottom_hpa:g} to {JET.top_hpa:g} hPa"
        if regime == "front" and self._front_level is None:
            return f"needs a level near {FRONT.level_hpa:g} hPa"
        return None

    def mask(self, library: Library, regime: str, fields: Fields) -> AnyArray:
        """The points that are in one of `INPUTS`."""
        if regime == "front":
            return self._front(library, fields)
        u, v = (fields[name] for name in INPUTS[regime])
        if regime == "jet":
            u, v = (library.take(part, self._jet_levels, axis=1) for part in (u, v))
        speed = JET.speed_ms if regime == "jet" else GALE.speed_ms
        return library.xp.any(u * u + v * v >= speed**2, axis=1)

    @cached_property
    def _smoothing(self) -> PlaneFit:
        return PlaneFit(self._operators.grid.smoothing_lattice(500 * FRONT.smoothing_km))

    def _front(self, library: Library, fields: Fields) -> AnyArray:
        derivatives, rim = self._operators.derivatives, library.constant(self._operators.edge)
        temperature, u, v = (fields[name][:, self._front_level] for name in INPUTS["front"])
        east, north = derivatives.gradient(library, temperature)
        vorticity = derivatives.divergence_and_vorticity(library, u, v)[1]
        gaps = library.gaps(rim | ~library.is_finite(east + north + temperature))
        east, north, vorticity = (
            self._smoothing.smooth(library, part)
            for part in (east + gaps, north + gaps, vorticity + library.gaps(rim))
        )
        strength = library.xp.sqrt(east * east + north * north) * vorticity
        least = FRONT.index * FRONT.gradient_k_per_100km / 100e3
        return strength * library.constant(self._inverse_f) > least
