"""Components with closed forms. All their winds are without divergence, so they need no omega."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import erf

from ..core.arrays import Doubles
from ..core.constants import (
    DRY_AIR_GAS_CONSTANT,
    EARTH_RADIUS,
    EARTH_ROTATION,
    STANDARD_PRESSURE,
    STANDARD_TEMPERATURE,
)
from .atmosphere import BASE_HPA, LAPSE_EXPONENT, Profile, Term, bell
from .sphere import Points, coriolis, dot, unit_vector


def balanced(
    points: Points, geopotential: Callable[[Points], Doubles], profile: Profile, latitude: float
) -> Iterable[Term]:
    """Any smooth geopotential pattern, with the wind that is geostrophic at `latitude`.

    This is all that a new component, such as a front or a block, needs to call.
    """
    step = 1e-6  # radians

    def slope(direction: Doubles) -> Doubles:
        ahead, behind = (geopotential(points.moved(way * direction)) for way in (step, -step))
        return (ahead - behind) / (2 * step * points.radius)

    # Nearer the equator, geostrophic winds would grow without bound.
    f = coriolis(math.copysign(max(abs(latitude), 20.0), latitude))
    yield Term("geopotential", geopotential(points), profile)
    yield Term("u", -slope(points.north) / f, profile)
    yield Term("v", slope(points.east) / f, profile)


def bump(points: Points, latitude: float, longitude: float, radius_km: float) -> Doubles:
    """A round Gaussian: 1 at its centre and exp(-1/2) at `radius_km`."""
    return np.exp(-0.5 * (points.distance_km(latitude, longitude) / radius_km) ** 2)


def _standard_warming(hpa: float) -> float:
    """The thickness, over Rd, that 1 K at 1000 hPa adds at an unchanged lapse rate."""
    return (1 - math.pow(hpa / BASE_HPA, LAPSE_EXPONENT)) / LAPSE_EXPONENT


@dataclass(frozen=True)
class Jet:
    """A steady westerly, calm at 1000 hPa, in exact geostrophic and thermal-wind balance."""

    latitude: float = 45.0
    speed: float = 50.0  # m/s at `latitude` and `level_hpa`
    width_km: float = 1100.0  # from the axis to about 1/e of the speed
    level_hpa: float = 250.0
    mirrored: bool = False  # a second jet in the other hemisphere

    def _profile(self, hpa: float) -> float:
        shape = bell(self.level_hpa, 1.1)
        return (shape(hpa) - shape(BASE_HPA)) / (1 - shape(BASE_HPA))

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        # With m = sin(lat) and u = cos(lat) G(m), dPhi/dm = -2 Omega R m G(m) has a closed form.
        axis, cos_axis = (f(math.radians(self.latitude)) for f in (math.sin, math.cos))
        width = 1e3 * self.width_km / points.radius * cos_axis
        peak = self.speed / cos_axis
        sine = np.append(points.position[:, 2], [axis, 0.0])
        gaussian, integral = np.zeros_like(sine), np.zeros_like(sine)
        for centre in (axis, -axis) if self.mirrored else (axis,):
            offset = (sine - centre) / width
            shape = np.exp(-(offset**2))
            gaussian += shape
            integral += width / 2 * (centre * math.sqrt(math.pi) * erf(offset) - width * shape)
        # Counted from the equator: a high aloft would overturn the air just under the jet.
        geopotential = -2 * EARTH_ROTATION * points.radius * peak * (integral - integral[-1])
        yield Term("geopotential", geopotential[:-2], self._profile)
        # The same warming everywhere leaves the axis about as warm as the air at rest.
        yield Term("geopotential", -0.8 * float(geopotential[-2]), _standard_warming)
        yield Term("u", peak * np.cos(np.radians(points.latitude)) * gaussian[:-2], self._profile)


@dataclass(frozen=True)
class Vortex:
    """A round cyclone in gradient balance at every level.

    At an angle a from the centre, with s = R sin(a), the wind is V (s/L) exp((1 - s^2/L^2)/2), and
    dPhi/dr = v^2 / (R tan a) + f cos(a) v. There f cos(a) is the ring's mean Coriolis value.
    """

    latitude: float = 55.0
    longitude: float = 10.0
    depth_hpa: float = 25.0  # at sea level, at hour 0
    radius_km: float = 300.0  # L, where the wind is strongest
    deepening_hpa_per_day: float = 0.0
    eastward: float = 0.0  # m/s
    northward: float = 0.0
    core: Literal["cold", "warm"] = "cold"

    def centre(self, hours: float) -> tuple[float, float]:
        degrees = math.degrees(3600 * hours / EARTH_RADIUS)
        along_parallel = self.eastward * degrees / math.cos(math.radians(self.latitude))
        return self.latitude + self.northward * degrees, self.longitude + along_parallel

    def peak_wind(self, hours: float) -> float:
        """V at 1000 hPa: the root of f V L sqrt(e) + V^2 e / 2 = the depth in geopotential."""
        depth = 100 * max(self.depth_hpa + self.deepening_hpa_per_day * hours / 24, 0.0)
        drop = -DRY_AIR_GAS_CONSTANT * STANDARD_TEMPERATURE * math.log1p(-depth / STANDARD_PRESSURE)
        rotation = abs(coriolis(self.centre(hours)[0])) * 1e3 * self.radius_km
        return (math.sqrt(rotation**2 + 2 * drop) - rotation) / math.sqrt(math.e)

    def _profile(self, hpa: float) -> float:
        shape = bell(300.0, 2.0) if self.core == "cold" else bell(BASE_HPA, 0.65)
        return shape(hpa) / shape(BASE_HPA)

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        latitude, longitude = self.centre(hours)
        centre, length = unit_vector(latitude, longitude), 1e3 * self.radius_km
        # The length of this vector is s/L, and it points anticlockwise.
        swirl = np.cross(centre, points.position) * (points.radius / length)
        near_side = dot(points.position, centre) > 0
        speed = near_side * self.peak_wind(hours) * np.exp(0.5 * (1 - dot(swirl, swirl)))
        east, north = points.tangent(swirl)
        cyclonic = math.copysign(1.0, latitude)
        yield Term("u", cyclonic * speed * east, self._profile)
        yield Term("v", cyclonic * speed * north, self._profile)
        yield Term("geopotential", -abs(coriolis(latitude)) * length * speed, self._profile)
        yield Term("geopotential", -0.5 * speed**2, lambda hpa: self._profile(hpa) ** 2)


@dataclass(frozen=True)
class HotRegion:
    """Warm air near the ground under a high aloft. A negative `warming` makes a cold pool."""

    latitude: float = 38.0
    longitude: float = 0.0
    warming: float = 20.0  # K at the centre, at 2 m; half of it reaches the air above
    radius_km: float = 700.0

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        depth = 0.5  # in ln(p)

        def warmth(at: Points) -> Doubles:
            return self.warming / 2 * bump(at, self.latitude, self.longitude, self.radius_km)

        def thickness(hpa: float) -> float:
            return DRY_AIR_GAS_CONSTANT * depth * math.tanh(math.log(BASE_HPA / hpa) / depth)

        yield from balanced(points, warmth, thickness, self.latitude)
        yield Term("t2m", warmth(points))
