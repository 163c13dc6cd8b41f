"""Percentiles from a mergeable histogram whose bins are the leading bits of a float's square."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.core.compiled import kernel

SHIFT = 21  # leaves 4 bins to an octave of the square, so 8 to an octave of the magnitude
BINS = 512
FIRST_BIN = (127 - 80) << (23 - SHIFT)  # magnitudes from 2^-40 to 2^24

_EDGES = np.sqrt(
    ((FIRST_BIN + np.arange(BINS + 1, dtype=np.uint32)) << SHIFT).view(np.float32).astype(float)
)
_EDGES[:2] = 0


def percentile(weights: NDArray[Any], share: float) -> Doubles:
    """Along the last axis, interpolated within a bin; NaN where there is no weight."""
    rows = np.ascontiguousarray(weights, np.float64).reshape(-1, BINS)
    return _percentiles(rows, share, _EDGES).reshape(weights.shape[:-1])


@kernel
def _percentiles(rows: Doubles, share: float, edges: Doubles) -> Doubles:
    found = np.empty(len(rows))
    for row in range(len(rows)):
        beyond, index = 0.0, BINS - 1
        for other in range(BINS):
            beyond += rows[row, other] * (1 - share)
        while beyond > 0 and index > 0 and rows[row, index] <= beyond:
            beyond, index = beyond - rows[row, index], index - 1
        while beyond == 0 and index > 0 and rows[row, index] == 0:
            index -= 1
        part = beyond / rows[row, index]
        found[row] = edges[index + 1] - part * (edges[index + 1] - edges[index])
    return found
