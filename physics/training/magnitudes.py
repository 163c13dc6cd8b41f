"""Refuses fields that are plainly standardised, in other units, or on other levels."""

import warnings
from collections.abc import Sequence

import numpy as np

from ..core.arrays import AnyArray, Doubles
from ..core.constants import GRAVITY, ZERO_CELSIUS
from ..core.errors import InputError
from ..core.variables import UNITS
from ..snapshot.health import POSSIBLE, possible_range
from .layout import Fields
from .library import Library, is_traced, without_gradient

POINTS_READ = 2000  # of each level of each state
STANDARDISED_MOST = 10.0  # the RMS of standardised values, even those of one odd level
STANDARDISED_WIND = 0.1  # how near to 0 the mean is, and how near to 1 the RMS
HIGHEST_MEAN_GROUND = 6500.0  # m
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


def check_magnitudes(
    library: Library, fields: Fields, levels: Sequence[float], role: str, *, is_first: bool
) -> bool:
    """Raises InputError for fields that are not in SI. False if some could not be read.

    After the first call only a mistake that can be named is refused, so that a network which
    diverges is measured, and does not stop the run.
    """
    moments = {name: _moments(library, field) for name, field in fields.items()}
    known = {name: found for name, found in moments.items() if found is not None}
    for name, (mean, rms, infinite) in known.items():
        label = f"{role}[{name!r}]"
        if is_first and np.isnan(mean).all():
            raise InputError(f"{label} has no finite value; leave it out, or look at its source")
        if is_first and infinite.any():
            warnings.warn(
                f"{label} has infinite values, which are left out. float16 ends at 65504, which "
                "geopotential passes near 400 hPa: undo the normalisation in float32.",
                stacklevel=4,
            )
        if not np.isnan(mean).all() and not _fits(name, mean, rms, levels):
            mistake = _mistake(name, mean, rms, levels)
            if mistake or is_first:
                cause = f"looks {mistake}" if mistake else "is beyond what air can have"
                raise InputError(
                    f"{label} must be in {UNITS[name]}, but with a mean of {np.nanmean(mean):.4g} "
                    f"it {cause}"
                )
    if is_first and all(name in known and _is_standard(*known[name][:2]) for name in ("u", "v")):
        raise InputError(
            f"u and v of {role} must be in m/s, but with a mean of 0 and a standard deviation of 1 "
            f"they look {STANDARDISED}"
        )
    return len(known) == len(moments)


def _moments(library: Library, field: AnyArray) -> tuple[Doubles, Doubles, Doubles] | None:
    """By level: the mean and RMS of some of the points, and how many of them are infinite."""
    xp = library.xp
    some = library.one_row(without_gradient(field))
    some = some[:, :, 0, :: some.shape[-1] // POINTS_READ | 1]
    if is_traced(some):
        return None
    present = library.is_finite(some)
    values = library.zero_unless(present, some)
    terms = library.floats(present), values, values * values, library.floats(xp.isinf(some))
    count, total, squares, infinite = np.array(xp.sum(xp.stack(terms), axis=(1, 3)).tolist())
    count[count == 0] = np.nan
    return total / count, np.sqrt(squares / count), infinite


def _fits(name: str, mean: Doubles, rms: Doubles, levels: Sequence[float]) -> bool:
    """Whether most levels are possible: a model may well be wrong at its top."""
    seen = ~np.isnan(mean)
    if name == "orography":
        return bool(np.abs(mean[seen]).max() < HIGHEST_MEAN_GROUND)
    if name == "geopotential":
        least, most = np.array([possible_range(name, level) for level in levels]).T
        upward = np.diff(mean[seen]) * np.diff(np.array(levels)[seen])
        if (upward > 0).any() and (upward > 0).mean() >= 0.5:
            return False
        # Near 1000 hPa a geopotential is possible in any unit.
        seen &= (least > 0) | ~(seen & (least > 0)).any()
        return bool(((least <= mean) & (mean <= most))[seen].mean() > 0.5)
    low, high = POSSIBLE[name]
    if low < 0:
        return bool(rms[seen].max() <= high)
    return bool(((low <= mean) & (mean <= high))[seen].mean() > 0.5)


def _mistake(name: str, mean: Doubles, rms: Doubles, levels: Sequence[float]) -> str | None:
    is_small = np.nanmax(rms) < STANDARDISED_MOST
    is_centred = np.nanmin(mean) < 0.2 * np.nanmax(rms) and np.nanmin(rms) > 0.5
    if is_small and (name in NEVER_NEAR_ZERO or is_centred):
        return STANDARDISED + ", or add 273.15 if it is in Celsius" * (name == "temperature")
    if name == "specific_humidity" and (mean < 0.2 * rms).any():
        return None  # in any unit it would be positive
    for factor, offset, words in OTHER_UNITS.get(name, ()):
        if _fits(name, mean * factor + offset, rms * factor, levels):
            return f"like {words}"
    if name == "geopotential" and _fits(name, np.sort(mean), rms, sorted(levels, reverse=True)):
        return "like levels in another order; list levels_hpa as the arrays have them"
    return None


def _is_standard(mean: Doubles, rms: Doubles) -> bool:
    return bool(max(abs(np.nanmean(mean)), abs(np.nanmean(rms**2) ** 0.5 - 1)) < STANDARDISED_WIND)
