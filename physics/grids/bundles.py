"""Interleaves several fields, so that a filter reads each stored weight once for all of them.

The filters of a point list take a hundred times the memory of a field, and reading them is most of
their cost.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Field, Indices, plain
from ..core.compiled import kernel
from ..core.lanes import LANES, load, pick, prefetch, repeated, store
from ..core.pointwise import AHEAD

Bundle = NDArray[np.float32]
"""A flat array with `FIELDS` values for each point in turn."""

FIELDS = 8
BLOCK = 512  # points that stay in the nearest cache while each field takes its turn


def bundles(fields: Sequence[Field]) -> Iterator[tuple[int, Bundle]]:
    """The fields interleaved `FIELDS` at a time, each bundle after the number that it holds."""
    for first in range(0, len(fields), FIELDS):
        some = [plain(field) for field in fields[first:][:FIELDS]]
        bundle = np.empty(some[0].size * FIELDS, np.float32)
        _interleave(tuple(some + some[:1] * (FIELDS - len(some))), bundle)
        yield len(some), bundle


@kernel
def _interleave(fields: tuple[Field, ...], bundle: Bundle) -> None:
    a, b, c, d, e, f, g, h = fields
    for point in range(np.uint64(a.size)):
        at = point * np.uint64(FIELDS)
        values = (
            pick(a, point),
            b[point],
            c[point],
            d[point],
            e[point],
            f[point],
            g[point],
            h[point],
        )
        for lane in range(FIELDS):
            bundle[at + np.uint64(lane)] = values[lane]


@kernel
def unbundle(bundle: Bundle, count: int) -> NDArray[np.float32]:
    """The first fields of a bundle, a row each."""
    fields = np.empty((count, bundle.size // FIELDS), np.float32)
    for first in range(0, fields.shape[1], BLOCK):
        for lane in range(np.uint32(count)):
            for point in range(np.uint64(first), np.uint64(min(first + BLOCK, fields.shape[1]))):
                fields[lane, point] = pick(bundle, np.int64(point) * FIELDS + lane)
    return fields


@kernel
def high_pass(
    sources: Indices, weights: NDArray[np.float32], bundle: Bundle, centres: Indices
) -> Bundle:
    """At each centre, the weighted sum of its differences from its sources."""
    out, count = np.empty(centres.size * FIELDS, np.float32), sources.shape[1]
    flat, shares = sources.ravel(), weights.ravel()
    for row in range(centres.size):
        centre, first = load(bundle, centres[row] * FIELDS, FIELDS), row * count
        for k in range(first + AHEAD, first + AHEAD + count, LANES):
            prefetch(shares, k)
            prefetch(flat, k)
        a = b = c = d = repeated(0, FIELDS)  # four sums, so that none waits for itself
        for k in range(first, first + count - 3, 4):
            a += pick(shares, k) * (centre - load(bundle, pick(flat, k) * FIELDS, FIELDS))
            b += pick(shares, k + 1) * (centre - load(bundle, pick(flat, k + 1) * FIELDS, FIELDS))
            c += pick(shares, k + 2) * (centre - load(bundle, pick(flat, k + 2) * FIELDS, FIELDS))
            d += pick(shares, k + 3) * (centre - load(bundle, pick(flat, k + 3) * FIELDS, FIELDS))
        for k in range(first + count - count % 4, first + count):
            a += pick(shares, k) * (centre - load(bundle, pick(flat, k) * FIELDS, FIELDS))
        store(out, row * FIELDS, (a + b) + (c + d))
    return out
