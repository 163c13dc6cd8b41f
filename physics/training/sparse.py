"""Sparse matrices for any array library. The array API has none, nor a way to scatter."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray
from .library import Library

Positions = NDArray[np.integer]
NEGLIGIBLE = 1e-8  # of a row's largest weight
COST_OF_A_BLOCK = 10_000  # in entries: what its own operations take to start, or to compile


def _block_widths(lengths: Positions) -> list[int]:
    """The widths of the blocks that hold rows of these lengths at the least cost."""
    widths, counts = np.unique(lengths[lengths > 0], return_counts=True)
    rows_before = np.append(0, np.cumsum(counts))
    best: list[tuple[int, list[int]]] = [(0, [])]  # for the rows of each first few widths
    for rows, width in zip(rows_before[1:], widths.tolist(), strict=True):
        cost, chosen = min(
            (cost + width * (rows - before) + COST_OF_A_BLOCK, chosen)
            for (cost, chosen), before in zip(best, rows_before, strict=False)
        )
        best.append((cost, [*chosen, width]))
    return best[-1][1]


def _without_rounding(block: NDArray[np.floating]) -> NDArray[np.float32]:
    """Weights that should be zero would give subnormal gradients, which are slow to multiply."""
    size = np.abs(block)
    return np.where(size < NEGLIGIBLE * size.max(axis=0), 0, block).astype(np.float32)


class SparseMatrices:
    """Matrices that have their entries in the same places, and so can share one gather.

    Rows of like length form a dense block, which is padded with weights of zero. A NaN spreads to
    every row that has an entry for it, and an empty row gives zero.
    """

    def __init__(
        self, rows: Positions, columns: Positions, weights: NDArray[np.floating], height: int
    ) -> None:
        """`weights` has a line for each matrix, with a weight for each pair of row and column."""
        order = np.argsort(rows, kind="stable")
        lengths = np.bincount(rows, minlength=height)
        starts = np.cumsum(lengths) - lengths
        self._count, self._has_empty_rows = len(weights), not lengths.all()
        self._blocks = []
        places, filled = np.full(height, np.count_nonzero(lengths)), 0
        for shorter, longest in pairwise([0, *_block_widths(lengths)]):
            own = np.flatnonzero((lengths > shorter) & (lengths <= longest))
            slots = np.arange(longest)[:, None]
            is_real = slots < lengths[own]
            entries = order[starts[own] + slots * is_real]
            padded = [_without_rounding(line[entries] * is_real) for line in weights]
            self._blocks.append((columns[entries].ravel().astype(np.int64), padded))
            places[own] = filled + np.arange(own.size)
            filled += own.size
        self._places = None if np.array_equal(places, np.arange(height)) else places

    def times(
        self, library: Library, values: AnyArray, count: int | None = None, relative: bool = False
    ) -> list[AnyArray]:
        """The product of each matrix, or of the first `count`, with the last axis of `values`.

        If `relative`, each row takes the values less that of its first entry.
        """
        xp = library.xp
        products: list[list[AnyArray]] = [[] for _ in range(count or self._count)]
        for columns, weights in self._blocks:
            near = xp.reshape(
                library.take(values, columns), (*values.shape[:-1], *weights[0].shape)
            )
            near = near - near[..., :1, :] if relative else near
            for parts, own in zip(products, weights, strict=False):
                # A matrix product would drop to half precision under PyTorch's autocast.
                parts.append(xp.sum(near * library.constant(own), axis=-2))
        if self._has_empty_rows:
            products = [[*parts, xp.zeros_like(values[..., :1])] for parts in products]
        whole = [xp.concat(parts, axis=-1) if parts[1:] else parts[0] for parts in products]
        return whole if self._places is None else [library.take(w, self._places) for w in whole]
