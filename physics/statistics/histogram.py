"""Percentiles from mergeable histograms, whose bins are the leading bits of a float's square."""

from typing import Any

import numpy as np

from ..core.arrays import Doubles

SHIFT = 21  # leaves 4 bins to an octave of the square, so 8 to an octave of the magnitude
BINS = 512
FIRST_BIN = (127 - 80) << (23 - SHIFT)  # magnitudes from 2^-40 to 2^24

_EDGES = np.sqrt(
    ((FIRST_BIN + np.arange(BINS + 1, dtype=np.uint32)) << SHIFT).view(np.float32).astype(float)
)
_EDGES[:2] = 0


def sparse(weights: Any) -> Any:
    """A matrix of histograms without its empty bins, which are most."""
    from scipy.sparse import csr_array

    held = np.flatnonzero(weights > 0)
    starts = np.searchsorted(held, np.arange(0, weights.size + 1, weights.shape[1]))
    indices = (held % weights.shape[1]).astype(np.int32)
    values = weights.ravel()[held].astype(np.float32)
    return csr_array((values, indices, starts.astype(np.int32)), weights.shape)


def side_by_side(histograms: Any, across: int) -> Any:
    """A sparse matrix with one histogram in each row, as one with so many in each."""
    height, starts = histograms.shape[0], histograms.indptr
    first_bins = np.arange(height, dtype=np.int32) % across * BINS
    columns = histograms.indices + np.repeat(first_bins, np.diff(starts))
    parts = histograms.data.astype(np.float32), columns, starts[::across].copy()
    return type(histograms)(parts, (height // across, across * BINS))


def percentiles(histograms: Any, share: float) -> Doubles:
    """The magnitude under which `share` of the weight lies; NaN where there is none.

    `histograms` is a sparse matrix with one or more histograms side by side in each row. The
    result is by row and histogram.
    """
    height, across = histograms.shape[0], histograms.shape[1] // BINS
    histograms = histograms.sorted_indices()
    rows = np.repeat(np.arange(height), np.diff(histograms.indptr))
    owner, weights = rows * across + histograms.indices // BINS, histograms.data
    totals = np.bincount(owner, weights, height * across)
    # Each histogram adds 1 to this running sum, so one search finds the bin in all of them.
    shares = weights / totals[owner]
    reached, filled = np.cumsum(shares), np.flatnonzero(totals)
    wanted = reached[np.searchsorted(owner, filled, "right") - 1] - (1 - share)
    entry = np.searchsorted(reached, wanted)
    bins, beyond = histograms.indices[entry] % BINS, (reached[entry] - wanted) / shares[entry]
    found = np.full(totals.size, np.nan)
    found[filled] = _EDGES[bins + 1] - beyond * (_EDGES[bins + 1] - _EDGES[bins])
    return found.reshape(height, across)
