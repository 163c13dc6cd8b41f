"""When the values that `Balances` is given are read, and what is asked of them."""

import warnings
from collections.abc import Mapping

import array_api_compat as compat

from ..core.variables import UPPER_AIR
from .layout import Fields
from .library import Library, is_on_host, is_traced, without_gradient
from .magnitudes import check_magnitudes, sample
from .residuals import Operators, Residuals, above_ground, below_ground

USUAL_SLOPES = 0.2, 5.0  # of `geostrophic_slopes`: 0.5 in the Alps, and 3.4 in a hurricane
LEAST_ENERGY_SHARE = 0.1  # of a component whose slope says something


class Inspection:
    """Reading values makes an accelerator wait, so there it is done once for a set of variables."""

    def __init__(self, operators: Operators) -> None:
        self._operators = operators
        self._passed: set[tuple[str, ...]] = set()

    def check(self, library: Library, sides: Mapping[str, Fields], *, always: bool = False) -> None:
        """Raises InputError for a `target` or `fields` not in SI, above the first ground given."""
        key = tuple(f"{role} {name}" for role, side in sides.items() for name in side)
        is_first = key not in self._passed
        if not (is_first or always or all(map(is_on_host, sides["fields"].values()))):
            return
        samples = {
            role: {name: sample(library, field) for name, field in side.items()}
            for role, side in sides.items()
        }
        if any(is_traced(values) for side in samples.values() for values in side.values()):
            if not self._passed and compat.is_jax_namespace(library.xp):
                warnings.warn(
                    "wxaudit.Balances cannot check units under jax.jit or jax.vmap. Call "
                    "penalty(target, target) once outside them.",
                    stacklevel=2,
                )
            return
        levels = self._operators.levels
        for role, side in samples.items():  # first, since a wrong ground would hide all the air
            surface = {name: values for name, values in side.items() if name not in UPPER_AIR}
            check_magnitudes(library, surface, levels, role, is_first=is_first)
        gaps = below_ground(library, self._operators, *samples.values())
        for role, side in samples.items():
            air = above_ground({name: side[name] for name in UPPER_AIR if name in side}, gaps)
            check_magnitudes(library, air, levels, role, is_first=is_first)
        if is_first and "target" in sides:
            self._check_directions(library, sides["target"])
        self._passed.add(key)

    def _check_directions(self, library: Library, target: Fields) -> None:
        """On wrong coordinates the penalty looks as usual, but holds a model to a false balance."""
        if self._operators.obstacle("geostrophic", target):
            return
        first = {name: without_gradient(field[:1]) for name, field in target.items()}
        state = above_ground(first, below_ground(library, self._operators, first))
        for name, slope in geostrophic_slopes(library, self._operators, state).items():
            if not USUAL_SLOPES[0] <= slope <= USUAL_SLOPES[1]:
                warnings.warn(
                    f"The target's winds do not follow its geopotential: the geostrophic {name} is "
                    f"{slope:.2g} times its {name}, where real weather has about 1. Check that "
                    "latitude and longitude are in the order of the arrays, that u and v point "
                    "east and north, and that they are in m/s.",
                    stacklevel=2,
                )
                return


def geostrophic_slopes(library: Library, operators: Operators, state: Fields) -> dict[str, float]:
    """mean(ug u) / mean(u u), and likewise for v. Noise in the geopotential averages out of it."""
    residual = Residuals(library, operators, state).of("geostrophic")
    area, energies, products = library.constant(operators.poleward_area), {}, {}
    for name, ageostrophic in zip(("u", "v"), residual.components, strict=True):
        present, wind = library.is_finite(ageostrophic), state[name]
        energies[name], products[name] = (
            float(library.xp.sum(area * library.zero_unless(present, wind * other)))
            for other in (wind, wind - ageostrophic)
        )
    least = LEAST_ENERGY_SHARE * sum(energies.values())
    return {name: products[name] / energy for name, energy in energies.items() if energy > least}
