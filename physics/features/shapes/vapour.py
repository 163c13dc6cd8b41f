"""Integrated vapour transport."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.arrays import Field
from ...core.compiled import kernel
from ...core.constants import GRAVITY
from ...snapshot.snapshot import Snapshot

INPUTS = ("specific_humidity", "u", "v")


def vapour_transport(snapshot: Snapshot, levels: Sequence[float]) -> Field:
    """|Integral of q V dp / g| in kg/m/s, by the trapezoid rule over levels from the ground up."""
    east, north = np.zeros((2, snapshot.grid.size), np.float32)
    ground = snapshot.ground if snapshot.ground is not None else snapshot.grid.blank()
    for bottom, top in pairwise(levels):
        below, above = ([snapshot.field(name, level) for name in INPUTS] for level in (bottom, top))
        _add_layer(east, north, ground, 100.0 * bottom, 100.0 * top, *below, *above)
    east *= east
    north *= north
    east += north
    transport: Field = np.sqrt(east, out=east)
    return transport


@kernel
def _add_layer(
    east: Field, north: Field, ground: Field, bottom: float, top: float, *fields: Field
) -> None:
    """Where the ground cuts the layer, the flux at its top holds down to the ground."""
    q_below, u_below, v_below, q_above, u_above, v_above = fields
    half, zero = np.float32((bottom - top) / GRAVITY / 2), np.float32(0)
    per_pascal, ceiling = np.float32(1 / GRAVITY), np.float32(top)
    for i in range(east.size):
        x, y = q_above[i] * u_above[i], q_above[i] * v_above[i]
        x_below, y_below = q_below[i] * u_below[i], q_below[i] * v_below[i]
        mass = (ground[i] - ceiling) * per_pascal
        mass = mass if mass < half + half else half + half
        buried = np.isnan(x_below + y_below)
        x = x * mass if buried else (x + x_below) * half
        y = y * mass if buried else (y + y_below) * half
        missing = np.isnan(x + y)
        east[i] += zero if missing else x
        north[i] += zero if missing else y
