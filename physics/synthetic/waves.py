"""Components made of plane waves in space, cut by the sphere. They are smooth at the poles."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles
from .atmosphere import BASE_HPA, Term, bell
from .sphere import Points, dot, unit_vector

LARGEST_KM = 4000.0
MESOSCALE_KM = 400.0  # where the k^-5/3 part of the spectrum overtakes the k^-3 part
WAVES_PER_OCTAVE = 32
_BLOCK = 2**18  # multiplications at a time: they stay in cache, and BLAS starts no threads


class _Sums(NamedTuple):
    """Several weighted sums of the same waves, with derivatives on the unit sphere."""

    value: Doubles  # (sums, points)
    east: Doubles
    north: Doubles
    laplacian: Doubles  # (points,), of the first sum only


def superpose(points: Points, vectors: Doubles, weights: NDArray[np.complex128]) -> _Sums:
    """Sums over waves of Re(weight exp(i vector . position)), one for each row of weights."""
    count, size = len(weights), points.latitude.size
    # A derivative along a Cartesian axis multiplies a weight by i times the vector's component.
    slopes = 1j * weights[:, None] * vectors.T
    curvatures = -weights[0] * (vectors.T[:, None] * vectors.T)
    columns = np.concatenate([weights, slopes.reshape(3 * count, -1), curvatures.reshape(9, -1)]).T
    of_cos, of_sin = columns.real.astype(np.float32), -columns.imag.astype(np.float32)
    position, wavenumbers = points.position.astype(np.float32), vectors.T.astype(np.float32)
    sums = np.empty((size, columns.shape[1]))
    block = max(1, _BLOCK // columns.size)
    for first in range(0, size, block):
        angle = position[first : first + block] @ wavenumbers
        sums[first : first + block] = np.cos(angle) @ of_cos + np.sin(angle) @ of_sin
    gradient = sums[:, count : 4 * count].reshape(size, count, 3).swapaxes(0, 1)
    hessian, up = sums[:, 4 * count :].reshape(size, 3, 3), points.position
    radial = dot(up, dot(hessian, up[:, None])) + 2 * dot(up, gradient[0])
    laplacian = np.trace(hessian, axis1=1, axis2=2) - radial
    return _Sums(sums[:, :count].T.copy(), *points.tangent(gradient), laplacian)


def overturning(points: Points, sums: _Sums) -> Iterable[Term]:
    """The wind of the first sum as a velocity potential, and the omega that continuity asks for."""

    def outflow(hpa: float) -> float:
        return math.cos(math.pi * hpa / BASE_HPA)

    def integral(hpa: float) -> float:
        return 100 * BASE_HPA / math.pi * math.sin(math.pi * hpa / BASE_HPA)

    yield Term("u", sums.east[0] / points.radius, outflow)
    yield Term("v", sums.north[0] / points.radius, outflow)
    yield Term("omega", -sums.laplacian / points.radius**2, integral)


class Disc(NamedTuple):
    """A flat-topped window, about exp(-(r / radius)^4)."""

    latitude: float
    longitude: float
    radius_km: float


def _windowed(points: Points, sums: _Sums, disc: Disc) -> _Sums:
    """By the product rule, so that the derivatives stay exact."""
    centre = unit_vector(disc.latitude, disc.longitude)
    cosine, rim = dot(points.position, centre), 1 - math.cos(1e3 * disc.radius_km / points.radius)
    depth = (1 - cosine) / rim
    window = np.exp(-(depth**2))
    first, second = 2 * depth / rim * window, (4 * depth**2 - 2) / rim**2 * window
    east, north = (first * part for part in points.tangent(centre))
    laplacian = second * (1 - cosine**2) - 2 * cosine * first
    crossed = east * sums.east[0] + north * sums.north[0]
    return _Sums(
        window * sums.value,
        window * sums.east + east * sums.value,
        window * sums.north + north * sums.value,
        window * sums.laplacian + 2 * crossed + laplacian * sums.value[0],
    )


@dataclass(frozen=True)
class Weather:
    """Random eddies whose wind spectrum falls as k^-3, then as k^-5/3 below 400 km.

    The rotational wind has a streamfunction psi and the geopotential f psi. A smaller divergent
    wind comes with its omega. The two wavelengths only select from the seed's one set of waves.
    Keep `smallest_km` at 4 grid spacings or more, since shorter waves would alias into noise. On a
    stretched grid, add the short waves as a second Weather that lies `within` the fine zone.
    """

    seed: int = 0
    smallest_km: float = 500.0
    largest_km: float = LARGEST_KM
    wind: float = 8.0  # m/s: RMS rotational speed at 250 hPa, were all wavelengths kept
    drift: float = 10.0  # degrees a day to the east, as one body, which conserves mass
    moist: bool = False  # also vary the relative humidity
    within: Disc | None = None

    def _waves(self, hours: float) -> tuple[Doubles, Doubles, Doubles]:
        """Wavelengths in km; directions; and a phase for each of the four sums."""
        count = math.ceil(WAVES_PER_OCTAVE * math.log2(LARGEST_KM / self.smallest_km))
        draws = np.random.default_rng(self.seed).random((max(count, 0), 7))
        km = LARGEST_KM * 2 ** (-(np.arange(count) + draws[:, 0]) / WAVES_PER_OCTAVE)
        kept = (km >= self.smallest_km) & (km < self.largest_km)
        if not kept.any():
            raise ValueError(f"no wave lies between {self.smallest_km} and {self.largest_km} km")
        draws = draws[kept]
        longitude = 360 * draws[:, 2] + self.drift * hours / 24
        direction = unit_vector(np.degrees(np.arcsin(2 * draws[:, 1] - 1)), longitude)
        return km[kept], direction, 2 * np.pi * draws[:, 3:].T

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        km, direction, phases = self._waves(hours)
        synoptic, mesoscale = (km / MESOSCALE_KM) ** 2, (km / MESOSCALE_KM) ** (2 / 3)
        span = LARGEST_KM / MESOSCALE_KM
        whole = (span**2 / 2 + 1.5 * span ** (2 / 3)) * WAVES_PER_OCTAVE / math.log(2)
        # A cosine has a mean square of 1/2, and 2/3 of a gradient's square lies along the sphere.
        speed = self.wind * np.sqrt(3 * (synoptic + mesoscale) / whole)
        wavenumber = 2e-3 * np.pi / km
        potential = speed / wavenumber
        divergent_share = 0.5 * np.sqrt(mesoscale / (synoptic + mesoscale))
        weights = np.stack([divergent_share * potential, potential, 0.25 * potential, speed])
        vectors = points.radius * wavenumber[:, None] * direction
        sums = superpose(points, vectors, weights * np.exp(1j * phases))
        if self.within:
            sums = _windowed(points, sums, self.within)
        yield from overturning(points, sums)
        # Two vertical shapes with their own phases make the eddies lean with height.
        for index, profile in ((1, bell(250.0, 1.0)), (2, _lean)):
            yield Term("geopotential", points.coriolis * sums.value[index], profile)
            yield Term("u", -sums.north[index] / points.radius, profile)
            yield Term("v", sums.east[index] / points.radius, profile)
        yield Term("t2m", 0.1 * sums.value[3])
        if self.moist:
            yield Term("relative_humidity", 0.008 * sums.value[3], bell(BASE_HPA, 0.9))


def _lean(hpa: float) -> float:
    return math.tanh(math.log(hpa / 250.0))
