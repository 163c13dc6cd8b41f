"""Prints the seconds that a point list's operators take to build.

Usage: python -m benchmarks.speed.operators COORDINATES.npz
"""

import sys
import time

import numpy as np

from tests.support.geometries import lambert, octahedral, stretched
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.grids.building import grid_for


def use_every_operator(geometry: Geometry) -> None:
    grid = grid_for(geometry)
    field = np.cos(np.radians(geometry.latitude), dtype=np.float32)
    grid.divergence(*grid.gradient(field))
    grid.bands(field)
    grid.smooth(field, 50e3)


if __name__ == "__main__":
    # A small grid first, so that importing and compiling are not counted.
    use_every_operator(stretched(lambert(20.0, (40, 40)), octahedral(32)).geometry)
    coordinates = np.load(sys.argv[1])
    geometry = Geometry("points", coordinates["latitude"], coordinates["longitude"])
    began = time.perf_counter()
    use_every_operator(geometry)
    print(time.perf_counter() - began)
