"""The boxes, polygons, tracks and times that users draw their own regimes with."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from . import sphere
from .arrays import Doubles, Mask
from .strict import StrictModel
from .times import Time

SLACK = 5e-5  # degrees; a border includes its points, even with coordinates in single precision


def format_utc(moment: datetime) -> str:
    """A time as text, such as `2024-01-01 06:00 UTC`."""
    return f"{moment:%Y-%m-%d %H:%M} UTC"


Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-360, le=360)]


class Keyed(StrictModel):
    """A model that refuses a bare list, since tools order latitude and longitude differently."""

    @model_validator(mode="before")
    @classmethod
    def _has_keys(cls, given: Any) -> Any:
        if isinstance(given, list | tuple | str):
            keys = ", ".join(f"{key}: ..." for key in cls.model_fields)
            raise ValueError(f"name the values, as in {{{keys}}}")
        return given


class Box(Keyed):
    """A box in degrees, eastwards from `west` to `east`, so 170 to -170 crosses the date line."""

    south: Latitude
    north: Latitude
    west: Longitude | None = None
    east: Longitude | None = None

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.south >= self.north:
            raise ValueError(f"south ({self.south:g}) must be less than north ({self.north:g})")
        if (self.west is None) != (self.east is None):
            raise ValueError("give both west and east, or neither for every longitude")
        if self.west is not None and self.east is not None:
            if self.west == self.east:
                raise ValueError("west and east are equal; leave both out for every longitude")
            if abs(self.east - self.west) > 360:
                raise ValueError("west and east are more than 360 degrees apart")
        return self

    @property
    def width(self) -> float:
        """The degrees of longitude that the box spans."""
        return ((self.east or 0) - (self.west or 0)) % 360 or 360

    def describe(self) -> str:
        """The box in words."""
        text = f"latitudes {self.south:g} to {self.north:g}"
        if self.width < 360:
            text += f", the {self.width:g} degrees eastwards from {self.west:g} to {self.east:g}"
        return text

    def contains(self, latitude: Doubles, longitude: Doubles) -> Mask:
        """Which of the points lie in the box or on its border."""
        between = (longitude - (self.west or 0) + SLACK) % 360 <= self.width + 2 * SLACK
        between |= np.abs(latitude) > 90 - SLACK
        return between & (latitude >= self.south - SLACK) & (latitude <= self.north + SLACK)


class Vertex(Keyed):
    """A corner of a polygon, in degrees."""

    lat: Latitude
    lon: Longitude


class Fix(Vertex):
    """A position on a track, in degrees, and its time."""

    time: Time


def _sides(polygon: Sequence[Vertex]) -> tuple[Doubles, Doubles, Doubles, Doubles]:
    """Where each side begins, and how far north and east it goes: the short way round."""
    lat, lon = np.array([(vertex.lat, vertex.lon) for vertex in polygon]).T
    return lat, lon, np.roll(lat, -1) - lat, (np.roll(lon, -1) - lon + 180) % 360 - 180


def _encloses_area(polygon: tuple[Vertex, ...]) -> tuple[Vertex, ...]:
    lat, _, north, east = _sides(polygon)
    if (np.abs(east) > 180 - SLACK).any():
        raise ValueError("a side spans 180 degrees of longitude; add a vertex to show which way")
    if round(abs(east.sum()) / 360) > 1:
        raise ValueError("the polygon goes round the pole more than once")
    places = np.stack([np.cumsum(north), np.cumsum(east)])
    if abs(east.sum()) < 180 and np.linalg.matrix_rank(places, tol=SLACK) < 2:
        raise ValueError(
            "the polygon has no area; each side goes the short way round, so use a box for a belt"
        )
    if abs(east.sum()) > 180 and abs((lat + north / 2) @ east) < SLACK:
        raise ValueError("the polygon halves the globe, so it has no inside; use a box")
    return polygon


Polygon = Annotated[
    tuple[Vertex, ...], Field(min_length=3, max_length=10_000), AfterValidator(_encloses_area)
]


def inside(polygon: Sequence[Vertex], latitude: Doubles, longitude: Doubles) -> Mask:
    """Which of the points lie in the polygon or on its border.

    A point is inside if an odd number of sides lie due north of it. Sides are straight in latitude
    and longitude. A polygon that circles the globe holds the pole that it is nearer to.
    """
    sides = lat, _, north, east = _sides(polygon)
    order = np.argsort(longitude % 360)
    # Three turns of the globe, so that each side covers one run of points.
    turns = (longitude[order] % 360 + np.array([[-360], [0], [360]])).ravel()
    order = np.tile(order, 3)
    holds_north_pole = abs(east.sum()) > 180 and (lat + north / 2) @ east / east.sum() > 0
    odd, border = np.full(latitude.size, holds_north_pole), np.zeros(latitude.size, bool)
    for lat0, lon0, rise, run in zip(*sides, strict=True):
        west_end, east_end = sorted((lon0 % 360, lon0 % 360 + run))
        first, last = np.searchsorted(turns, [west_end - SLACK, east_end + SLACK])
        points = order[first:last]
        x, y = turns[first:last] - lon0 % 360, latitude[points] - lat0
        # The odd shift keeps rays off the vertices, where rounding could count a side twice.
        shifted = x + SLACK / np.pi
        if run:
            odd[points] ^= (shifted / run > 0) & (shifted / run < 1) & (y < shifted / run * rise)
        share = np.clip((x * run + y * rise) / max(run**2 + rise**2, 1e-30), 0, 1)
        border[points] |= np.hypot(x - share * run, y - share * rise) <= SLACK
    border |= odd
    return border


def track_position(track: Sequence[Fix], when: datetime) -> tuple[float, float]:
    """A track's latitude and longitude at a time within it, interpolated on a great circle."""
    index = bisect_right(track, when, key=lambda fix: fix.time)
    before = track[index - 1]
    if index == len(track):
        return before.lat, before.lon
    after = track[index]
    share = (when - before.time) / (after.time - before.time)
    ends = sphere.unit_vectors([before.lat, after.lat], [before.lon, after.lon])
    shares = np.array([1 - share, share])
    lat, lon = sphere.coordinates(shares * np.sinc(shares * sphere.angle(*ends) / np.pi) @ ends)
    return float(lat), float(lon)
