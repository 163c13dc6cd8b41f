"""Percentiles from a mergeable histogram whose bins are the leading bits of a float's square."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles
from ..core.compiled import kernel

SHIFT = 21  # leaves 4 bins to an octave of the square, so 8 to an octave of the magnitude
BINS = 512
FIRST_BIN = (127 - 80) << (23 - SHIFT)  # magnitudes from 2^-40 to 2^24

_EDGES = np.sqrt(
    ((FIRST_BIN + np.arange(BINS + 1, dtype=np.uint32)) << SHIFT).view(np.float32).astype(float)
)
_EDGES[:2] = 0


@dataclass
class Histogram:
    """Weights by regime, zone and bin. Most bins are empty, so it holds those from `first` on."""

    first: int
    weights: NDArray[np.float32]

    @property
    def end(self) -> int:
        """One past the last bin that is held."""
        return self.first + int(self.weights.shape[-1])

    def copy(self) -> "Histogram":
        """A copy with weights of its own."""
        return Histogram(self.first, self.weights.copy())

    def zones_pooled(self) -> "Histogram":
        """The histogram with all zones added into one."""
        if self.weights.shape[1] == 1:
            return self
        return Histogram(self.first, self.weights.sum(1, keepdims=True))

    def __iadd__(self, other: "Histogram") -> "Histogram":
        if other.first == other.end:
            return self
        if self.first == self.end:
            return other.copy()
        first, end, whole = min(self.first, other.first), max(self.end, other.end), self
        if (first, end) != (self.first, self.end):
            whole = Histogram(first, np.zeros((*self.weights.shape[:-1], end - first), np.float32))
            whole += self
        whole.weights[..., other.first - first : other.end - first] += other.weights
        return whole


def percentile(weights: NDArray[Any], share: float, first: int = 0) -> Doubles:
    """The magnitude under which `share` of the weight lies, along the last axis; NaN if empty."""
    if not weights.size:
        return np.full(weights.shape[:-1], np.nan)
    rows = np.ascontiguousarray(weights, np.float64).reshape(-1, weights.shape[-1])
    return _percentiles(rows, share, _EDGES[first:]).reshape(weights.shape[:-1])


@kernel
def _percentiles(rows: Doubles, share: float, edges: Doubles) -> Doubles:
    found = np.empty(len(rows))
    for row in range(len(rows)):
        beyond, index = 0.0, rows.shape[1] - 1
        for other in range(rows.shape[1]):
            beyond += rows[row, other] * (1 - share)
        while beyond > 0 and index > 0 and rows[row, index] <= beyond:
            beyond, index = beyond - rows[row, index], index - 1
        while beyond == 0 and index > 0 and rows[row, index] == 0:
            index -= 1
        part = beyond / rows[row, index]
        found[row] = edges[index + 1] - part * (edges[index + 1] - edges[index])
    return found
