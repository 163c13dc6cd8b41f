"""A spectrum on bins of wavelength that all grids share, and the figures read from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Doubles

BINS_PER_OCTAVE = 6
EDGES = 80e6 * 2 ** (-np.arange(22 * BINS_PER_OCTAVE + 1) / BINS_PER_OCTAVE)  # m, longest first
CENTRES = np.sqrt(EDGES[1:] * EDGES[:-1])
MODES_PER_AREA = np.pi * np.diff(EDGES**-2)
WIND = "wind"
CASCADE_FROM = 4000e3  # m, the wavelength of the storms that feed it
CASCADE_SLOPES = {WIND: 3, "geopotential": 5, "mslp": 5}  # of geostrophic turbulence, negated


@dataclass(frozen=True)
class Domain:
    """Where and how a spectrum is taken."""

    zone: str
    centre: tuple[float, float] | None
    """Latitude and longitude of the window; None for the whole sphere."""
    area: float  # m2, weighted by the taper
    spacing: float  # m
    points: int
    exact: bool
    """Whether the transform read the model's own points, and no values between them."""


@dataclass(frozen=True)
class Spectrum:
    """The variance of a field by wavelength."""

    domain: Domain
    parts: Doubles
    """Variance in each bin, NaN if unresolved. For the wind: rotational and divergent energy."""
    packing: float
    """The part of a point's variance, or energy, that the file's rounding adds."""
    on_levels: bool

    @property
    def total(self) -> Doubles:
        """The variance in each bin, of all parts together."""
        total: Doubles = self.parts.sum(axis=0)
        return total

    def band(self, shortest: float, longest: float) -> slice:
        """The resolved bins whose centres lie between two wavelengths."""
        bins = np.flatnonzero((shortest <= CENTRES) & (longest > CENTRES) & (self.total >= 0))
        return slice(bins[0], bins[-1] + 1) if bins.size else slice(0, 0)

    def variance(self, band: slice) -> float:
        """The variance in a band of bins."""
        return float(self.total[band].sum())

    def packing_variance(self, band: slice) -> float:
        """The part of a band's variance that the file's rounding adds."""
        return float(self.packing * self.domain.spacing**2 * MODES_PER_AREA[band].sum())

    def slope(self, band: slice) -> float:
        """The exponent of the density against wavenumber: +1 for white noise."""
        if band.stop - band.start < 3 or not (self.total[band] > 0).all():
            return np.nan
        return -float(np.polyfit(np.log(CENTRES[band]), np.log(self.total[band]), 1)[0]) - 1


def binned(variance: Doubles, step: float, first: int) -> Doubles:
    """Variance in the shared bins, from shells at 0, 1, 2... times `step` cycles per metre."""
    edges = (np.arange(first, variance.size + 1) - 0.5) * step
    # Summed from the short end, or rounding of the long waves would swamp the short ones.
    shorter = np.append(np.cumsum(variance[first:][::-1])[::-1], 0)
    bins: Doubles = np.maximum(-np.diff(np.interp(1 / EDGES, edges, shorter, np.nan, np.nan)), 0)
    return bins


def mean(spectra: Sequence[Spectrum]) -> Spectrum:
    """The mean of spectra of one domain."""
    parts = np.mean([spectrum.parts for spectrum in spectra], axis=0)
    return replace(spectra[0], parts=parts, packing=float(np.mean([s.packing for s in spectra])))


def _by_half_octave(variance: Doubles) -> Doubles:
    """A running mean, which steadies bins that hold few modes."""
    return np.convolve(np.pad(variance, 1, mode="edge"), np.ones(3) / 3, mode="valid")


def effective_resolution(spectrum: Spectrum, quantity: str, band: slice) -> float:
    """The shortest wavelength down to which the spectrum keeps half of a cascade's variance.

    The cascade is the power law that touches the spectrum from above.
    """
    first = max(band.start, min(int(np.argmax(CENTRES < CASCADE_FROM)), band.stop - 3))
    band = slice(first, band.stop)
    wavelengths = CENTRES[band]
    if wavelengths.size < 3 or not spectrum.variance(band) > 0:
        return np.nan
    steepening = (wavelengths[0] / wavelengths) ** (CASCADE_SLOPES[quantity] - 1)
    compensated = _by_half_octave(spectrum.total[band] * steepening)
    # A floor of rounding or noise would otherwise pass for resolved weather.
    highest = np.maximum.accumulate(compensated)
    fallen = np.flatnonzero((compensated < highest / 10) & (wavelengths < wavelengths[0] / 4))
    cascade = compensated[: fallen[0] if fallen.size else None]
    return float(EDGES[band.start + 1 + np.flatnonzero(cascade >= cascade.max() / 2)[-1]])


def retained_wavelength(forecast: Spectrum, reference: Spectrum, band: slice) -> float:
    """Where the variance first stays under half the reference's for half an octave."""
    if band.stop - band.start < 3:
        return np.nan
    lost = _by_half_octave(forecast.total[band]) < _by_half_octave(reference.total[band]) / 2
    starts = np.flatnonzero(lost[:-2] & lost[1:-1] & lost[2:])
    return float(EDGES[band.start + starts[0] if starts.size else band.stop])
