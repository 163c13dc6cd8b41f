"""Whether a spectrum has too much or too little at its short end. docs/checks.md says why."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, sqrt

import numpy as np

from ...core import sphere
from ...core.limits import Limits, Tolerance, WarnFail
from ...features.spectra.spectrum import (
    EDGES,
    MODES_PER_AREA,
    WIND,
    Domain,
    Spectrum,
    retained_wavelength,
)
from ...statistics.weather import weather_error
from ..rules import Pair

TAIL, SHORT_WAVES, NEXT_OCTAVE = (2.5, 5.0), (4.0, 8.0), (8.0, 16.0)  # wavelengths in spacings
NEGLIGIBLE = {WIND: 0.05, "geopotential": 0.5, "mslp": 0.5}  # RMS: m/s, m2/s2 and Pa
PACKING_MARGIN = 4.0
WHITE_SLOPE, SHALLOW_SLOPE = 0.3, -0.5
STEEPEST_EXCESS = -8.0  # in a steeper spectrum, a band holds only what leaks from longer waves
COARSEST_TAIL = 120e3  # m; coarser output is mostly thinned out, which folds in a white floor
EXCESS = WarnFail(4.0, 10.0)  # times the reference's variance, in a tail shallower than weather
GROSS_EXCESS = WarnFail(30.0, 1000.0)  # likewise, whatever the slope or the transform
LEAST_KEPT = 0.25  # of the short waves' variance, as a geometric mean over the bins
FAILING_SHARE, FAILING_SHARE_OF_NEXT = 0.2, 0.7  # of the variance of the short waves, and the next
MODES_PER_SAMPLE = 4  # weather comes in patches, so its modes are not independent
SIGMAS = 3.0
LIKE_SPACING = 1.35


def alike(ours: Domain, theirs: Domain, radius: float) -> bool:
    """Whether two windows weigh the same weather."""
    if ours.centre is None or theirs.centre is None:
        return ours.centre == theirs.centre
    apart = radius * sphere.angle(
        *(sphere.unit_vectors(*d.centre) for d in (ours, theirs) if d.centre)
    )
    return bool(apart < 0.15 * sqrt(ours.area) and 2 / 3 < ours.area / theirs.area < 3 / 2)


def spacings(spectrum: Spectrum, band: tuple[float, float], spacing: float | None = None) -> slice:
    """The bins of a band that is given in grid spacings."""
    spacing = spacing or spectrum.domain.spacing
    return spectrum.band(band[0] * spacing, band[1] * spacing)


def amplitude(spectrum: Spectrum, quantity: str, band: slice) -> float:
    """The RMS amplitude in a band, in the quantity's units."""
    if band.start == band.stop:
        return np.nan
    return sqrt(spectrum.variance(band) * (2 if quantity == WIND else 1))


def wavelengths(band: slice) -> str:
    """The range of a band in words."""
    short, long = (float(f"{EDGES[end] / 1e3:.2g}") for end in (band.stop, band.start))
    return f"{short:g} to {long:g} km"


def _counts(spectrum: Spectrum, quantity: str, band: slice) -> bool:
    """Whether a band holds enough to matter, and more than the file's rounding."""
    beyond_packing = spectrum.variance(band) > PACKING_MARGIN * spectrum.packing_variance(band)
    return beyond_packing and amplitude(spectrum, quantity, band) > NEGLIGIBLE[quantity]


def _log_error(spectrum: Spectrum, band: slice, days: int) -> float:
    """The standard error of the logarithm of a band's variance."""
    samples = days * spectrum.domain.area * MODES_PER_AREA[band].sum() / MODES_PER_SAMPLE
    return sqrt(2 / max(samples, 1))


def tail_limit(spectrum: Spectrum, quantity: str, days: int) -> Limits | None:
    """The limit of the slope. White noise makes the density rise, as no weather does."""
    if not spectrum.domain.exact or spectrum.domain.spacing > COARSEST_TAIL:
        return None
    tail = spacings(spectrum, TAIL)
    error = _log_error(spectrum, tail, days) * sqrt(12) / np.log(max(TAIL) / min(TAIL))
    steepest = WarnFail(max(WHITE_SLOPE, SIGMAS * error - 5 / 3))
    return Limits(steepest.only(_counts(spectrum, quantity, tail)))


@dataclass(frozen=True)
class Spectra:
    """A forecast's spectrum and its reference's, over the same area and times."""

    forecast: Spectrum
    reference: Spectrum
    quantity: str
    days: int
    weather: float = 0.0

    @cached_property
    def spacing(self) -> float:
        """The coarser of the two spacings, in m."""
        return max(self.forecast.domain.spacing, self.reference.domain.spacing)

    @property
    def covers_tail(self) -> bool:
        """Whether the reference is fine enough to judge the forecast's shortest waves."""
        return self.spacing < LIKE_SPACING * self.forecast.domain.spacing

    def band(self, band: tuple[float, float] = (2, np.inf)) -> slice:
        """The bins that both resolve, of a band that is given in spacings."""
        ours, theirs = (spacings(s, band, self.spacing) for s in (self.forecast, self.reference))
        start = max(ours.start, theirs.start)
        return slice(start, max(start, min(ours.stop, theirs.stop)))

    def ratio(self, band: slice) -> float:
        """The forecast's variance in a band over the reference's."""
        reference = self.reference.variance(band)
        return self.forecast.variance(band) / reference if reference > 0 else np.nan

    def uncertainty(self, band: slice, sigmas: float) -> float:
        """The factor by which sampling may change a ratio of variances."""
        modes = sqrt(2) * _log_error(self.forecast, band, self.days)
        systems = np.log(2) * weather_error(self.weather, self.forecast.domain.area)
        return exp(sigmas * np.hypot(modes, systems))

    @property
    def retained_wavelength(self) -> float:
        """The wavelength in m below which under half the reference's variance is left."""
        return retained_wavelength(self.forecast, self.reference, self.band((2, 64)))

    def excess(self, waves: tuple[float, float]) -> tuple[Pair, Tolerance]:
        """More than the reference is a fault if it is shallower than any weather, or gross."""
        band = self.band(waves)
        slope = self.forecast.slope(band)
        sizes, ratio = GROSS_EXCESS, self.ratio(band)
        if not self.forecast.domain.exact:  # carrying values to another grid adds some of its own
            sizes = WarnFail(GROSS_EXCESS.fail)
        elif slope > SHALLOW_SLOPE and waves == TAIL:
            sizes = WarnFail(EXCESS.warn, EXCESS.fail if slope > 0 else GROSS_EXCESS.fail)
        counts = _counts(self.forecast, self.quantity, band) and not slope < STEEPEST_EXCESS
        # A gross excess that is too faint to matter is let go, but it has not passed.
        pair = replace(self._pair(band, ratio), judged=counts or not ratio > GROSS_EXCESS.warn)
        return pair, Tolerance(*sizes.only(counts), gross=GROSS_EXCESS.warn)

    def deficit(self) -> tuple[Pair, Tolerance]:
        """Less than the reference is a fault only if what the reference has there is weather."""
        short, longer = self.band(SHORT_WAVES), self.band(NEXT_OCTAVE)
        # In a steep spectrum the longest waves of a band would hide the loss of the others.
        ratios = self.forecast.total[short] / self.reference.total[short]
        kept = np.exp(np.log(ratios).mean()) if ratios.size else np.nan
        is_weather = self.reference.slope(short) < SHALLOW_SLOPE
        deep = self.ratio(short) < FAILING_SHARE and self.ratio(longer) < FAILING_SHARE_OF_NEXT
        sizes = WarnFail(1 / LEAST_KEPT, 1 / LEAST_KEPT if deep else np.inf)
        matters = is_weather and _counts(self.reference, self.quantity, short)
        return self._pair(short, kept), Tolerance(below=sizes.only(matters))

    def _pair(self, band: slice, ratio: float) -> Pair:
        """As shares of the reference's variance."""
        error = np.log(self.uncertainty(band, 1))
        return Pair(ratio, 1.0, covers=self.covers_tail, error=error, sigmas=(SIGMAS, SIGMAS))
