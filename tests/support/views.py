"""Views of a forecast: subsets, and repacked, coarser or displaced copies."""

from collections.abc import Collection, Iterable

import numpy as np

from tests.support.smoothing import Resampler, blur_rows_and_columns, closes, local_spacing
from wxaudit.physics.core.arrays import Field
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.forecast.view import View
from wxaudit.physics.synthetic.sphere import Points


class Subset(View):
    """Some of the moments, levels or variables."""

    def __init__(
        self,
        source: Forecast,
        *,
        moments: Iterable[Moment] | None = None,
        levels: Collection[float] | None = None,
        variables: Collection[str] | None = None,
    ) -> None:
        super().__init__(source)
        if moments is not None:
            wanted = set(moments)
            self.moments = tuple(moment for moment in source.moments if moment in wanted)
        self.variables = {
            name: kept
            for name, held in source.variables.items()
            for kept in [tuple(level for level in held if levels is None or level in levels)]
            if (variables is None or name in variables) and (kept or not held)
        }


class OneMember(View):
    """One member of an ensemble, as a deterministic forecast."""

    def __init__(self, source: Forecast, member: int) -> None:
        super().__init__(source)
        self._member = member
        self.moments = tuple(m._replace(member=None) for m in source.moments if m.member == member)
        if not self.moments:
            raise ValueError(f"the forecast has no member {member}")

    def _in_source(self, moment: Moment) -> Moment:
        return moment._replace(member=self._member)


class Repacked(View):
    """Each field rounded to evenly spaced values between its extremes, as GRIB packs it."""

    def __init__(self, source: Forecast, bits: int = 16) -> None:
        super().__init__(source)
        self._intervals = 2**bits - 1

    def _packing(self, field: Field) -> tuple[float, float]:
        finite = field[np.isfinite(field)].astype(np.float64)
        return (finite.min(), np.ptp(finite) / self._intervals) if finite.size else (0.0, 0.0)

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        field = super().read(variable, moment, level)
        lowest, step = self._packing(field)
        if step:
            field[:] = lowest + step * np.round((field.astype(np.float64) - lowest) / step)
        return field

    def precision(self, variable: str, moment: Moment, level: float | None = None) -> float:
        step = self._packing(super().read(variable, moment, level))[1]
        return max(float(step), super().precision(variable, moment, level))


class Coarsened(View):
    """Every `factor`th row and column, after smoothing away what they cannot hold."""

    def __init__(self, source: Forecast, factor: int = 2) -> None:
        super().__init__(source)
        fine = source.geometry
        if fine.form == "points":
            raise ValueError("a point list has no rows to thin out: use Regridded")
        if closes(fine) and fine.shape[1] % factor:
            raise ValueError(f"{fine.shape[1]} columns round the globe do not divide by {factor}")
        self._factor = factor
        thinned = (slice(None, None, factor),) * fine.latitude.ndim
        latitude, longitude = fine.latitude[thinned].copy(), fine.longitude[thinned].copy()
        self.geometry = Geometry(fine.form, latitude, longitude, fine.radius)

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        field = super().read(variable, moment, level)
        # The variance of a mean over `factor` cells, which is what conservative remapping takes.
        cells = self._factor / np.sqrt(12)
        smooth = blur_rows_and_columns(self.source.geometry, field, cells)
        return smooth[:: self._factor, :: self._factor].astype(np.float32).ravel()


class Regridded(View):
    """Local means on a coarser geometry, of any form, that the source covers."""

    def __init__(self, source: Forecast, geometry: Geometry) -> None:
        super().__init__(source)
        self.geometry, target = geometry, Points.of(geometry)
        sigma = local_spacing(target) / np.sqrt(12)
        self._resampler = Resampler(Points.of(source.geometry), target, sigma)

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        return self._resampler.read(self.source, variable, moment, level).astype(np.float32)


class Relabelled(View):
    """The same values, said to lie further east: a reference whose weather is out of place."""

    def __init__(self, source: Forecast, degrees: float) -> None:
        super().__init__(source)
        given = source.geometry
        east = np.asarray(given.longitude + degrees)
        self.geometry = Geometry(given.form, given.latitude, east, given.radius)


class Thinned(View):
    """A global grid as a stretched one: all its points in a box, and every third elsewhere."""

    def __init__(self, source: Forecast, south: float, north: float, west: float, east: float):
        super().__init__(source)
        latitude, longitude = source.geometry.flat()
        row, column = np.indices(source.geometry.shape).reshape(2, -1)
        inside = (
            (latitude >= south) & (latitude <= north) & (longitude >= west) & (longitude <= east)
        )
        per_column = np.cos(np.radians(latitude)) / 3
        is_kept = (row % 3 == 1) & (column * per_column // 1 != (column - 1) * per_column // 1)
        self._points = np.flatnonzero(inside | is_kept)
        place = latitude[self._points], longitude[self._points]
        self.geometry = Geometry("points", *place, source.geometry.radius)

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        return super().read(variable, moment, level)[self._points]
