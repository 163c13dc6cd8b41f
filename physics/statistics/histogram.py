"""Percentiles from a mergeable histogram whose bins are the leading bits of a float's square."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Doubles

SHIFT = 21  # leaves 4 bins to an octave of the square, so 8 to an octave of the magnitude
BINS = 512
FIRST_BIN = (127 - 80) << (23 - SHIFT)  # magnitudes from 2^-40 to 2^24

_EDGES = np.sqrt(
    ((FIRST_BIN + np.arange(BINS + 1, dtype=np.uint32)) << SHIFT).view(np.float32).astype(float)
)
_EDGES[:2] = 0


def percentile(weights: NDArray[Any], share: float) -> Doubles:
    """Along the last axis, interpolated within a bin; NaN where there is no weight."""
    running = np.cumsum(weights, axis=-1, dtype=np.float64)
    target = share * running[..., -1:]
    index = np.argmax(running >= target, axis=-1, keepdims=True)
    beyond = np.take_along_axis(running, index, -1) - target
    with np.errstate(invalid="ignore"):
        beyond /= np.take_along_axis(weights, index, -1)
    found: Doubles = _EDGES[index + 1] - beyond * (_EDGES[index + 1] - _EDGES[index])
    return found[..., 0]
