"""Faults to plant in any forecast: `Planted(forecast, fault, place)`. Sizes are in SI units."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy import ndimage

from ..core.arrays import Doubles, Field
from ..core.constants import GRAVITY
from ..core.geometry import Geometry
from ..core.variables import STATIC, UNITS
from ..forecast.model import Forecast, Moment
from ..forecast.view import View
from .places import Place, Track
from .smoothing import (
    Resampler,
    blur_rows_and_columns,
    closes,
    local_spacing,
)
from .sphere import Points

WINDS = ("u", "v", "u10", "v10")
CHANGING = tuple(name for name in UNITS if name not in STATIC)


@dataclass(frozen=True)
class Request:
    """The field that is being read, and the forecast it comes from."""

    source: Forecast
    variable: str
    moment: Moment
    level: float | None

    def read(self, moment: Moment | None = None) -> Doubles:
        return self.source.read(self.variable, moment or self.moment, self.level).astype(np.float64)

    def white_noise(self, seed: int) -> Doubles:
        """Of unit variance, and the same whenever and wherever this field is read."""
        start, lead, member = self.moment
        address = f"{self.variable} {start} {lead:g} {member} {self.level or 0:g}"
        generator = np.random.default_rng([seed, zlib.crc32(address.encode())])
        return generator.standard_normal(self.source.geometry.size)


class PlantedFault(Protocol):
    @property
    def variables(self) -> Collection[str]: ...

    def spoil(self, request: Request) -> Doubles:
        """The field with the fault at every point."""


class Planted(View):
    def __init__(self, source: Forecast, fault: PlantedFault, place: Place | None = None) -> None:
        super().__init__(source)
        if not set(fault.variables) & set(source.variables):
            raise ValueError(f"the forecast has none of {', '.join(fault.variables)}")
        self.fault, self.place = fault, place or Place()

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        if variable not in self.fault.variables or not self.place.holds(moment, level):
            return super().read(variable, moment, level)
        request = Request(self.source, variable, moment, level)
        field = self.fault.spoil(request)
        if (weights := self.place.weights(moment)) is not None:
            sound = request.read()
            field = np.where(weights > 0, sound + weights * (field - sound), sound)
        return field.astype(np.float32)


@dataclass(frozen=True)
class WhiteNoise:
    variables: Collection[str]
    deviation: float
    seed: int = 0

    def spoil(self, request: Request) -> Doubles:
        return request.read() + self.deviation * request.white_noise(self.seed)


@dataclass(frozen=True)
class Offset:
    variables: Collection[str]
    amount: float

    def spoil(self, request: Request) -> Doubles:
        return request.read() + self.amount


@dataclass(frozen=True)
class Scale:
    variables: Collection[str]
    factor: float

    def spoil(self, request: Request) -> Doubles:
        return request.read() * self.factor


@dataclass(frozen=True)
class Constant:
    """One value everywhere: NaN, zero or any other. None takes the field's mean."""

    variables: Collection[str]
    value: float | None = None

    def spoil(self, request: Request) -> Doubles:
        field = request.read()
        return np.full_like(field, np.nanmean(field) if self.value is None else self.value)


def height_noise(metres: float, seed: int = 0) -> WhiteNoise:
    return WhiteNoise(("geopotential",), GRAVITY * metres, seed)


def height_step(metres: float) -> Offset:
    """Planted in the fine zone, this is a step across the seam."""
    return Offset(("geopotential",), GRAVITY * metres)


@lru_cache(maxsize=2)
def _resampler(geometry: Geometry, cells: float, eastward_km: float) -> Resampler:
    points = Points.of(geometry)
    # Tapered by cos(lat) near the poles, where an eastward move has no one direction.
    taper = np.minimum(1.0, 4 * np.cos(np.radians(points.latitude)))[:, None]
    upstream = points.moved(-taper * points.east * 1e3 * eastward_km / points.radius)
    return Resampler(points, upstream if eastward_km else points, cells * local_spacing(points))


@dataclass(frozen=True)
class Blur:
    """A Gaussian whose standard deviation is `cells` local spacings."""

    cells: float = 1.5
    variables: Collection[str] = CHANGING

    def spoil(self, request: Request) -> Doubles:
        source, address = request.source, (request.variable, request.moment, request.level)
        field = source.read(*address)
        if source.geometry.form == "points":
            smooth = _resampler(source.geometry, self.cells, 0.0).read(source, *address)
        else:
            smooth = blur_rows_and_columns(source.geometry, field, self.cells).ravel()
        return np.where(np.isnan(field), np.nan, smooth)


@dataclass(frozen=True)
class Shift:
    """Fields moved along the rows by the nearest whole number of cells; in a point list, east."""

    km: float
    variables: Collection[str] = WINDS

    def spoil(self, request: Request) -> Doubles:
        source, geometry = request.source, request.source.geometry
        if geometry.form == "points":
            resampler = _resampler(geometry, 0.0, self.km)
            return resampler.read(source, request.variable, request.moment, request.level)
        position = Points.of(geometry).position.reshape(*geometry.shape, 3)
        cell = np.median(np.linalg.norm(np.diff(position, axis=1), axis=-1))
        cells = round(1e3 * self.km / (cell * geometry.radius)) or np.sign(self.km)
        mode = "grid-wrap" if closes(geometry) else "mirror"
        field = request.read().reshape(geometry.shape)
        moved: Doubles = ndimage.shift(field, (0, cells), order=0, mode=mode)
        return moved.ravel()


@dataclass(frozen=True)
class StormRemoved:
    """The inside of a disc filled in from its rim by a harmonic function, which has no minimum."""

    track: Track
    radius_km: float = 1200.0
    variables: Collection[str] = CHANGING

    def spoil(self, request: Request) -> Doubles:
        field, points = request.read(), Points.of(request.source.geometry)
        latitude, longitude = self.track[request.moment.valid]
        radius = points.distance_km(latitude, longitude) / self.radius_km
        inside = np.flatnonzero((radius < 1) & np.isfinite(field))
        centre = Points(np.array([latitude]), np.array([longitude]))
        x, y = centre.tangent(points.position[inside])
        powers = (radius[inside] * np.exp(1j * np.arctan2(y, x)))[:, None] ** np.arange(3)
        basis = np.hstack([powers.real, powers.imag[:, 1:]])
        rim = np.clip((radius[inside] - 0.6) / 0.4, 0, 1)
        fill = basis @ np.linalg.lstsq(basis[rim > 0.5], field[inside][rim > 0.5])[0]
        field[inside] += np.cos(np.pi / 2 * rim) ** 2 * (fill - field[inside])
        return field


@dataclass(frozen=True)
class BlowUp:
    """Noise that appears at a lead, as a share of each field's spread, and then keeps doubling."""

    lead_hours: float
    doubling_hours: float = 3.0
    initial_share: float = 0.5
    seed: int = 0
    variables: Collection[str] = ("geopotential", "temperature", "u", "v")

    def spoil(self, request: Request) -> Doubles:
        field, late = request.read(), request.moment.lead_hours - self.lead_hours
        if late >= 0:
            share = self.initial_share * 2 ** min(late / self.doubling_hours, 60)
            field += share * np.nanstd(field) * request.white_noise(self.seed)
        return field


@dataclass(frozen=True)
class MassLeak:
    percent_per_day: float
    variables: Collection[str] = ("surface_pressure", "mslp")

    def spoil(self, request: Request) -> Doubles:
        return request.read() * (1 - self.percent_per_day / 100 * request.moment.lead_hours / 24)


def _ensemble_mean(request: Request, moment: Moment) -> Doubles:
    members = [other for other in request.source.moments if other[:2] == moment[:2]]
    mean: Doubles = np.mean([request.read(member) for member in members], axis=0)
    return mean


@dataclass(frozen=True)
class ScaledSpread:
    """Each member's departure from the ensemble mean, times `factor`."""

    factor: float
    variables: Collection[str] = CHANGING

    def spoil(self, request: Request) -> Doubles:
        mean = _ensemble_mean(request, request.moment)
        return mean + self.factor * (request.read() - mean)


@dataclass(frozen=True)
class FrozenSpread:
    """Members that never diverge: each keeps the departure that it had at the first lead."""

    variables: Collection[str] = CHANGING

    def spoil(self, request: Request) -> Doubles:
        now, source = request.moment, request.source
        first = next(
            moment
            for moment in source.moments
            if (moment.start, moment.member) == (now.start, now.member)
            and source.has(request.variable, moment, request.level)
        )
        return _ensemble_mean(request, now) + request.read(first) - _ensemble_mean(request, first)
