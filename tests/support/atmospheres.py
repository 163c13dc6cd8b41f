"""Parts of a synthetic atmosphere that the demo does without, and forecasts made of arrays."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wxaudit.physics.core.arrays import Field
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.core.variables import ON_LEVELS
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.synthetic.atmosphere import BASE_HPA, Term, bell
from wxaudit.physics.synthetic.features import bump
from wxaudit.physics.synthetic.forecasts import EPOCH
from wxaudit.physics.synthetic.sphere import Points, unit_vector
from wxaudit.physics.synthetic.waves import overturning, superpose


@dataclass(frozen=True)
class Humidity:
    """Relative humidity that falls with height, to nearly nothing in the stratosphere."""

    relative: float = 0.8  # at 1000 hPa

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        yield Term("relative_humidity", self.relative, bell(BASE_HPA, 0.9))


@dataclass(frozen=True)
class Mountain:
    """Raises the ground. The air is not disturbed, so levels below it are as if extrapolated."""

    latitude: float = 46.0
    longitude: float = 10.0
    height: float = 2000.0  # m
    radius_km: float = 300.0

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        shape = bump(points, self.latitude, self.longitude, self.radius_km)
        yield Term("orography", self.height * shape)


@dataclass(frozen=True)
class DivergentWave:
    """A steady overturning wave, with omega zero at 1000 hPa and at the top."""

    wavelength_km: float = 2000.0  # along the parallel through `longitude`; longer far from it
    speed: float = 2.0  # m/s
    longitude: float = 10.0

    def terms(self, points: Points, hours: float) -> Iterable[Term]:
        wavenumber = 2e-3 * math.pi / self.wavelength_km
        vector = points.radius * wavenumber * unit_vector(0.0, self.longitude + 90)
        weight = np.array([[self.speed / wavenumber]], np.complex128)
        return overturning(points, superpose(points, vector[None], weight))


class ArrayForecast(Forecast):
    """Fields in memory. Each broadcasts to (moments, levels, points), or (moments, points).

    The points may also have the geometry's shape.
    """

    def __init__(
        self,
        geometry: Geometry,
        fields: Mapping[str, ArrayLike],
        *,
        levels: Sequence[float] = (),
        moments: Sequence[Moment] = (Moment(EPOCH, 0.0),),
        accumulation_hours: float | None = None,
    ) -> None:
        self.geometry, self.files = geometry, ("memory",)
        self.moments = tuple(sorted(moments))
        self._accumulation_hours = accumulation_hours
        upward = tuple(sorted(map(float, levels), reverse=True))
        self.variables = {name: upward if name in ON_LEVELS else () for name in fields}
        self._fields: dict[tuple[str, Moment, float | None], Field] = {}
        for name, given in fields.items():
            values = np.asarray(given, np.float32)
            if values.shape[-2:] == geometry.shape:
                values = values.reshape(*values.shape[: -len(geometry.shape)], geometry.size)
            axes = (len(moments), len(levels)) if name in ON_LEVELS else (len(moments),)
            values = np.broadcast_to(values, (*axes, geometry.size))
            for moment, snapshot in zip(moments, values, strict=True):
                planes = zip(levels, snapshot, strict=True) if len(axes) > 1 else [(None, snapshot)]
                self._fields.update({(name, moment, level): plane for level, plane in planes})

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        return self._fields[variable, moment, level].copy()

    def accumulation_hours(self, variable: str, moment: Moment) -> float | None:
        return self._accumulation_hours
