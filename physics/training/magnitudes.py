"""Refuses fields that are plainly standardised, in other units, or on other levels."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..core.arrays import AnyArray, Doubles
from ..core.constants import GRAVITY, ZERO_CELSIUS
from ..core.errors import InputError
from ..core.variables import UNITS, UPPER_AIR
from ..equations.hydrostatics import thickness_per_kelvin
from ..equations.standard_atmosphere import standard_height
from ..snapshot.health import POSSIBLE, possible_range
from .layout import Fields
from .library import Library, without_gradient

POINTS_READ = 2000  # of each level of each state
STANDARDISED_MOST = 10.0  # the RMS of standardised values, even those of one odd level
STANDARDISED_WIND = 0.1  # how near to 0 the mean is, and how near to 1 the RMS
HIGHEST_GROUND = 9000.0  # m
FREE_LEVEL = 900  # hPa; nearer the sea, a geopotential is possible in any unit
LEAST_HEIGHT_SHARE = 0.25  # of the standard height, for the mean of a free level
TRUSTED_TOP = 50  # hPa; a model may well be wrong above it
SLACK_FOR_GROUND = 150 * GRAVITY  # in a mean thickness: the ground hides other parts of each level
SLACK_FOR_BIAS = 0.15  # likewise, of the upper geopotential: a network may not be trained yet
OTHER_UNITS = {
    "geopotential": [
        (GRAVITY, 0.0, f"heights in metres; multiply it by {GRAVITY}"),
        (10 * GRAVITY, 0.0, f"heights in decametres; multiply it by {10 * GRAVITY:g}"),
    ],
    "temperature": [(1.0, ZERO_CELSIUS, f"degrees Celsius; add {ZERO_CELSIUS}")],
    "specific_humidity": [(1e-3, 0.0, "g/kg; divide it by 1000")],
    "surface_pressure": [(100.0, 0.0, "hPa; multiply it by 100")],
    "mslp": [(100.0, 0.0, "hPa; multiply it by 100")],
    "orography": [(1 / GRAVITY, 0.0, f"a geopotential; divide it by {GRAVITY}")],
}
"""By variable: the factor and the offset that lead to SI, and what to tell the user."""
NEVER_NEAR_ZERO = ("geopotential", "temperature", "surface_pressure", "mslp")
STANDARDISED = "standardised; undo the normalisation first"
OVERFLOW = (
    "float16 ends at 65504, less than a surface pressure, or a geopotential above 400 hPa: undo "
    "the normalisation in float32."
)


class Summary(NamedTuple):
    """A field's finite values, on each level that has some."""

    levels: Doubles
    mean: Doubles
    rms: Doubles
    least: Doubles
    greatest: Doubles

    def converted(self, factor: float, offset: float) -> "Summary":
        """In another unit. The RMS ignores the offset, which no signed variable has."""
        mean, least, greatest = (
            part * factor + offset for part in (self.mean, self.least, self.greatest)
        )
        return Summary(self.levels, mean, self.rms * factor, least, greatest)


def sample(library: Library, field: AnyArray) -> AnyArray:
    """Some of a field's points, as (batch, level, 1, point)."""
    points = library.one_row(without_gradient(field))
    return points[..., :: points.shape[-1] // POINTS_READ | 1]


def check_magnitudes(
    library: Library, samples: Fields, levels: Sequence[float], role: str, *, is_first: bool
) -> None:
    """Raises InputError for the `sample` of a field that is not in SI.

    After the first call only another unit is refused, so that a network which diverges is
    measured, and does not stop the run.
    """
    summaries = {name: _summary(library, values, levels) for name, values in samples.items()}
    for name, summary in summaries.items():
        label = f"{role}[{name!r}]"
        overflows = is_first and bool(library.xp.any(library.xp.isinf(samples[name])))
        if is_first and not summary.mean.size:
            where = " above the ground" if name in UPPER_AIR else ""
            cure = OVERFLOW if overflows else "Leave it out, or look at its source."
            raise InputError(f"{label} has no finite value{where}. {cure}")
        if overflows:
            words = f"{label} has infinite values, which are left out. {OVERFLOW}"
            warnings.warn(words, stacklevel=2)
        if not summary.mean.size or _is_possible(name, summary):
            continue
        if unit := _other_unit(name, summary):
            raise InputError(
                f"{label} must be in {UNITS[name]}, but with a mean of {summary.mean.mean():.4g} "
                f"it looks {unit}"
            )
        if is_first:
            raise InputError(f"{label} {_other_mistake(name, summary)}")
    if is_first and all(name in summaries and _is_standard(summaries[name]) for name in ("u", "v")):
        raise InputError(
            f"u and v of {role} must be in m/s, but with a mean of 0 and a standard deviation of 1 "
            f"they look {STANDARDISED}"
        )


def _summary(library: Library, values: AnyArray, levels: Sequence[float]) -> Summary:
    xp, present = library.xp, library.is_finite(values)
    finite, axes = library.zero_unless(present, values), (0, 2, 3)
    parts = [xp.sum(part, axis=axes) for part in (library.floats(present), finite, finite * finite)]
    parts += [xp.max(xp.where(present, part, -np.inf), axis=axes) for part in (-values, values)]
    table = np.array(xp.stack(parts).tolist())
    seen = np.flatnonzero(table[0])
    count, total, squares, minus_least, greatest = table[:, seen]
    return Summary(
        np.take(levels, seen), total / count, np.sqrt(squares / count), -minus_least, greatest
    )


def _is_possible(name: str, summary: Summary) -> bool:
    if name == "orography":
        return bool(summary.greatest.max() < HIGHEST_GROUND)
    if name == "geopotential":
        return _has_possible_heights(summary) and _has_possible_layers(summary)
    low, high = POSSIBLE[name]
    if low < 0:
        return bool(summary.rms.max() <= high)
    in_range = (low <= summary.mean) & (summary.mean <= high)
    return bool(in_range.mean() > 0.5 and summary.least.min() > 0)


def _has_possible_heights(summary: Summary) -> bool:
    """Whether most of the free levels, or else of all, are where air can have them."""
    levels, mean = summary.levels, summary.mean
    least, most = np.array([possible_range("geopotential", level) for level in levels]).T
    in_range, is_free = (least <= mean) & (mean <= most), levels <= FREE_LEVEL
    if is_free.any():
        standard = GRAVITY * np.array([standard_height(level) for level in levels])
        in_range = (in_range & (mean >= LEAST_HEIGHT_SHARE * standard))[is_free]
    return bool(in_range.mean() > 0.5)


def _has_possible_layers(summary: Summary) -> bool:
    """Whether each level is as far above each lower one as the coldest air would put it."""
    pairs = zip(summary.levels, summary.mean, strict=True)
    upward = sorted((pair for pair in pairs if pair[0] >= TRUSTED_TOP), reverse=True)
    coldest = POSSIBLE["temperature"][0]
    return all(
        upper - lower + SLACK_FOR_GROUND + SLACK_FOR_BIAS * abs(upper)
        >= coldest * thickness_per_kelvin(bottom, top)
        for (bottom, lower), (top, upper) in combinations(upward, 2)
    )


def _other_unit(name: str, summary: Summary) -> str | None:
    mean, rms = summary.mean, summary.rms
    is_centred = mean.min() < 0.2 * rms.max() and rms.min() > 0.5
    if rms.max() < STANDARDISED_MOST and (name in NEVER_NEAR_ZERO or is_centred):
        return STANDARDISED + ", or add 273.15 if it is in Celsius" * (name == "temperature")
    if name == "specific_humidity" and (mean < 0.2 * rms).any():
        return None  # in any unit it would be positive
    for factor, offset, words in OTHER_UNITS.get(name, ()):
        if _is_possible(name, summary.converted(factor, offset)):
            return f"like {words}"
    return None


def _other_mistake(name: str, summary: Summary) -> str:
    upward = summary._replace(levels=np.sort(summary.levels)[::-1], mean=np.sort(summary.mean))
    if name == "geopotential" and _is_possible(name, upward):
        return "looks like levels in another order; list levels_hpa as the arrays have them"
    suspects = "its units and levels_hpa" if name == "geopotential" else "its units"
    return (
        f"runs from {summary.least.min():.4g} to {summary.greatest.max():.4g} {UNITS[name]}, which "
        f"is beyond what air can have; check {suspects}, and mark missing values with NaN"
    )


def _is_standard(summary: Summary) -> bool:
    mean, rms = summary.mean.mean(), np.sqrt(np.mean(summary.rms**2))
    return bool(max(abs(mean), abs(rms - 1)) < STANDARDISED_WIND)
