"""The interface of every grid: derivatives, areas, zones and scale filters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from math import asin, cos, degrees, radians, sin
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Doubles, Field, Indices, Mask
from ..core.constants import EARTH_ROTATION
from ..core.geometry import Geometry
from ..core.memory import Cache
from ..core.pointwise import filled, take
from .broad import BroadCells
from .cache import Arrays, cached
from .lattice import SIGMAS_PER_WAVELENGTH, Lattice, lattice_arrays

GRID_BAND_SPACINGS = 6
SYNOPTIC_WAVELENGTH = 1000e3
BROAD_SPACINGS = 8  # centred differences miss about 5% of the slopes that are then left
SMALL_REGION = 6e12  # m2
LARGEST_UNSAMPLED = 250_000
STRETCHED_ZONES = ("fine", "seam", "coarse")
FINE, SEAM, COARSE = range(3)


class SmallScales(NamedTuple):
    """Parts of a field at `Grid.sample`, by wavelength in local spacings."""

    finest: Field  # under about 3.5
    grid: Field  # under about 6
    octave: Field  # about 6 to 12


class Grid(ABC):
    """Operators on flat float32 fields. Lengths are in metres. A NaN spreads to what touches it.

    On rows and columns, the derivatives, `grid_bands` and `small_scales_of` also take a field of
    several snapshots laid end to end, and return theirs end to end.
    """

    kind: Literal["regular", "curvilinear", "unstructured", "stretched"]
    area: Field
    spacing: Field
    """The larger of the two local spacings, in m."""
    edge: Mask
    """The rim of a region or a hole, where no derivative is taken."""
    zone: NDArray[np.uint8]
    """Each point's index in `zones`."""
    sample: Indices
    """The points at which bands are evaluated: all, or an even subset of a large grid."""
    fields_per_pass = 1
    """How many fields can be filtered in about the time of one."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.size = geometry.size
        self.radius = geometry.radius
        self.latitude, self.longitude = geometry.flat()
        self._memory = Cache(np.inf)

    @abstractmethod
    def gradient(self, field: Field) -> tuple[Field, Field]:
        """Eastward and northward derivatives, per metre."""

    @abstractmethod
    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        """Horizontal divergence and relative vorticity in 1/s, from winds in m/s."""

    @abstractmethod
    def grid_bands(self, fields: Sequence[Field]) -> list[Field]:
        """Each field's wavelengths under about six spacings, at `sample`."""

    @abstractmethod
    def small_scales_of(self, fields: Sequence[Field]) -> list[SmallScales]:
        """Each field's shortest waves in three ranges of wavelength, at `sample`."""

    @abstractmethod
    def without_grid_band(self, field: Field) -> Field:
        """The field without its wavelengths under about six spacings, at every point."""

    @property
    @abstractmethod
    def neighbours(self) -> tuple[Indices, Indices]:
        """(starts, indices), such that point i touches `indices[starts[i]:starts[i + 1]]`."""

    def grid_band(self, field: Field) -> Field:
        """One field's wavelengths under about six spacings, at `sample`."""
        return self.grid_bands([field])[0]

    def small_scales(self, field: Field) -> SmallScales:
        """One field's shortest waves in three ranges of wavelength, at `sample`."""
        return self.small_scales_of([field])[0]

    def sampled_gradient(self, field: Field) -> tuple[Field, Field]:
        """`gradient` at the points of `sample`."""
        east, north = self.gradient(field)
        return self.sampled(east), self.sampled(north)

    def divergence(self, u: Field, v: Field) -> Field:
        """Horizontal divergence in 1/s, from winds in m/s."""
        return self.divergence_and_vorticity(u, v)[0]

    def vorticity(self, u: Field, v: Field) -> Field:
        """Relative vorticity in 1/s, from winds in m/s."""
        return self.divergence_and_vorticity(u, v)[1]

    def seam_step(self, field: Field) -> Field:
        """The field's jump from the coarse mesh to the fine one along the seam; NaN elsewhere."""
        return self.blank()

    def blank(self) -> Field:
        """A new field of NaN."""
        return np.full(self.size, np.nan, np.float32)

    def sampled(self, values: NDArray[Any]) -> NDArray[Any]:
        """The values at the points of `sample`."""
        if self.sample.size == self.size:
            return values
        return take(values, self.sample) if values.dtype == np.float32 else values[self.sample]

    @property
    def zones(self) -> tuple[str, ...]:
        """The names of the zones: fine, seam and coarse on a stretched grid, and else `all`."""
        return STRETCHED_ZONES if self.kind == "stretched" else ("all",)

    @cached_property
    def zone_spacing(self) -> tuple[float, ...]:
        """The median spacing of each of `zones`, in m."""
        return tuple(
            float(np.median(self.spacing[self.zone == index])) for index in range(len(self.zones))
        )

    @cached_property
    def zone_area(self) -> dict[str, float]:
        """The area of each zone, in m2."""
        areas = np.bincount(self.zone, self.area, len(self.zones))
        return dict(zip(self.zones, areas.tolist(), strict=True))

    @cached_property
    def total_area(self) -> float:
        """The area of the whole grid, in m2."""
        return float(self.area.sum(dtype=np.float64))

    @cached_property
    def is_global(self) -> bool:
        return not self.edge.any()

    @cached_property
    def position(self) -> Doubles:
        """The points as unit vectors, of shape (points, 3)."""

        def build() -> Arrays:
            return {"position": sphere.unit_vectors(self.latitude, self.longitude)}

        return cached(self.geometry, "position", build)["position"]

    @cached_property
    def coriolis(self) -> Field:
        """The Coriolis parameter f, in 1/s."""
        return (2 * EARTH_ROTATION * np.sin(np.radians(self.latitude))).astype(np.float32)

    @cached_property
    def sampled_coriolis(self) -> Field:
        """`coriolis` at the points of `sample`."""
        return self.sampled(self.coriolis)

    def inverse_coriolis(self, min_latitude: float) -> Field:
        """1/f in s; NaN nearer the equator than `min_latitude` degrees."""

        def compute() -> Field:
            poleward = np.abs(self.latitude) >= min_latitude - 1e-6
            return np.asarray(np.divide(1, self.coriolis, out=self.blank(), where=poleward))

        return self._memory.get_or_compute(self, ("inverse_coriolis", min_latitude), compute)

    @cached_property
    def _by_latitude(self) -> tuple[Indices, Doubles, Field]:
        order = np.argsort(self.latitude, kind="stable").astype(np.int32)
        return order, self.latitude[order], (self.longitude[order] % 360).astype(np.float32)

    def within(self, latitude: float, longitude: float, reach: float) -> tuple[Indices, Doubles]:
        """The points within `reach` metres of a place, and their distances in m."""
        order, latitudes, longitudes = self._by_latitude
        angle = min(reach / self.radius, np.pi)
        span = degrees(angle) + 1e-9
        belt = slice(*latitudes.searchsorted([latitude - span, latitude + span]))
        near = order[belt]
        if abs(latitude) + span < 89:  # a disc around a pole has every longitude
            width = degrees(asin(sin(angle) / cos(radians(latitude)))) + 1e-3
            from_opposite = np.abs(np.abs(longitudes[belt] - np.float32(longitude % 360)) - 180)
            near = near[from_opposite >= 180 - width]
        offsets = self.position.take(near, axis=0) - sphere.unit_vectors(latitude, longitude)
        chords = np.sqrt(sphere.dot(offsets, offsets))
        inside = chords <= 2 * sin(angle / 2)
        return near[inside], 2 * self.radius * np.arcsin(np.minimum(chords[inside] / 2, 1))

    @cached_property
    def _tree(self) -> Any:
        return sphere.search_tree(self.position)

    def nearest(
        self, position: Doubles, count: int = 1, reach: float = np.inf
    ) -> tuple[Indices, Doubles]:
        """The points nearest to unit vectors, and their distances in m: infinite past `reach`."""
        chord, index = self._tree.query(position, k=count, distance_upper_bound=reach / self.radius)
        return index.astype(np.int32), self.radius * chord

    def smooth(self, field: Field, sigma: float) -> Field:
        """The field under a Gaussian of `sigma` metres, across all zones. NaN stays NaN."""
        return self._lattice(sigma, sampled=False).smooth(field)

    def smoothing_lattice(self, sigma: float) -> Lattice:
        """The cells and weights that `smooth` uses."""
        return self._lattice(sigma, sampled=False)

    def low_pass(self, sampled: Field, wavelength: float) -> Field:
        """Values at `sample`, smoothed zone by zone so that waves of `wavelength` m are halved."""
        return self._lattice(wavelength * SIGMAS_PER_WAVELENGTH, sampled=True).smooth(sampled)

    @cached_property
    def broad(self) -> BroadCells:
        """Cells for scales over 1000 km: half that in a small region, more on a coarse grid."""
        wavelength = SYNOPTIC_WAVELENGTH / (2 if self.total_area < SMALL_REGION else 1)
        wavelength = max(wavelength, BROAD_SPACINGS * max(self.zone_spacing))
        sigma = wavelength * SIGMAS_PER_WAVELENGTH
        point_area = float(self.sampled(self.area).mean()) * self.size / self.sample.size
        latitude = self.sampled(self.latitude).astype(np.float32)
        usable = self.sampled(self.zone) != SEAM
        return BroadCells(self._lattice(sigma, sampled=True), sigma, latitude, point_area, usable)

    def _lattice(self, sigma: float, *, sampled: bool) -> Lattice:
        def build() -> Arrays:
            chosen = self.sample if sampled else slice(None)
            part = self.zone[chosen] if sampled else np.zeros_like(self.zone)
            place = self.latitude[chosen], self.longitude[chosen]
            area = self.area[chosen] * (self.size / part.size / self.radius**2)
            return lattice_arrays(*place, area, part, sigma / self.radius)

        name = f"lattice-{sigma:.0f}-{sampled}"
        return self._memory.get_or_compute(
            self, name, lambda: Lattice(**cached(self.geometry, name, build))
        )

    @cached_property
    def _has_meso(self) -> Mask:
        resolved = GRID_BAND_SPACINGS * np.array(self.zone_spacing) < SYNOPTIC_WAVELENGTH
        return np.asarray(resolved[self.sampled(self.zone)])

    def bands(self, field: Field, sampled: Field | None = None) -> dict[str, Field]:
        """The `grid`, `meso` and `synoptic` parts at `sample`, which add up to the field."""
        return self.split(
            self.sampled(field) if sampled is None else sampled, self.grid_band(field)
        )

    def split(self, whole: Field, small: Field) -> dict[str, Field]:
        """The same as `bands`, from a field at `sample` and its grid band."""
        rest = whole - small
        if not self._has_meso.any():
            return {"grid": small, "synoptic": rest}
        # Sampling would alias the grid band into long waves, so it is taken out first.
        large = self.low_pass(filled(rest, whole), SYNOPTIC_WAVELENGTH)
        middle = rest - large
        if not self._has_meso.all():
            large = np.where(self._has_meso, large, rest)
            middle[~self._has_meso] = np.nan
        return {"grid": small, "meso": middle, "synoptic": large}
