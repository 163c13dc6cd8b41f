"""One grid of each kind that forecasts come on, the demo's included. Angles are in degrees."""

import numpy as np

from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic.geometries import (
    centred_axes,
    gaussian_latitudes,
    lambert,
    octahedral,
    regional,
    stretched,
)
from wxaudit.physics.synthetic.sphere import coordinates, unit_vector

__all__ = [
    "as_points",
    "fibonacci",
    "gaussian",
    "lambert",
    "octahedral",
    "regional",
    "regular",
    "rotated_pole",
    "stretched",
]


def regular(step: float) -> Geometry:
    """The globe from north to south, with both poles."""
    rows = round(180 / step)
    return Geometry("regular", np.linspace(90, -90, rows + 1), np.arange(2 * rows) * 180 / rows)


def gaussian(n: int) -> Geometry:
    """The full Gaussian grid with `n` rows between a pole and the equator."""
    return Geometry("regular", gaussian_latitudes(n), np.arange(4 * n) * 90 / n)


def fibonacci(count: int) -> Geometry:
    """Points of nearly equal area that lie in no rows."""
    index = np.arange(count)
    latitude = np.degrees(np.arcsin(1 - (2 * index + 1) / count))
    return Geometry("points", latitude, index * 180 * (3 - np.sqrt(5)) % 360)


def rotated_pole(
    step: float, shape: tuple[int, int], *, latitude: float = 55.0, longitude: float = 10.0
) -> Geometry:
    """A latitude-longitude box whose own equator runs through its centre, which may be a pole."""
    frame = np.stack(
        [
            unit_vector(latitude, longitude),
            unit_vector(0.0, longitude + 90),
            unit_vector(latitude + 90, longitude),
        ]
    )
    return Geometry("curvilinear", *coordinates(unit_vector(*centred_axes(shape, step)) @ frame))


def as_points(geometry: Geometry) -> Geometry:
    """The same points in the same order, without their rows and columns."""
    return Geometry("points", *geometry.flat(), radius=geometry.radius)
