"""Interleaves several fields, so that a filter reads each stored weight once for all of them.

The filters of a point list take a hundred times the memory of a field, and reading them is most of
their cost.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Field, Indices, plain
from ..core.compiled import inlined, kernel
from ..core.lanes import LANES, Lanes, load, prefetch, repeated, store

Bundle = NDArray[np.float32]
"""A flat array with `FIELDS` values for each point in turn."""

FIELDS = LANES
AHEAD, CACHE_LINE = 512, 16  # weights: those used while memory answers; those that come at once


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
    for i in range(a.size):
        values = a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]
        for lane in range(FIELDS):
            bundle[i * FIELDS + lane] = values[lane]


@kernel
def unbundle(bundle: Bundle, count: int) -> NDArray[np.float32]:
    """The first fields of a bundle, a row each."""
    fields = np.empty((count, bundle.size // FIELDS), np.float32)
    for point in range(fields.shape[1]):
        for lane in range(count):
            fields[lane, point] = bundle[point * FIELDS + lane]
    return fields


@inlined
def _term(sources: Indices, weights: Field, entry: int, bundle: Bundle, centre: Lanes) -> Lanes:
    at = np.uint64(entry)
    return repeated(weights[at]) * (centre - load(bundle, sources[at] * FIELDS))


@kernel
def high_pass(
    sources: Indices, weights: NDArray[np.float32], bundle: Bundle, centres: Indices
) -> Bundle:
    """At each centre, the weighted sum of its differences from its sources."""
    out, count = np.empty(centres.size * FIELDS, np.float32), sources.shape[1]
    flat, shares = sources.ravel(), weights.ravel()
    for row in range(centres.size):
        centre, first = load(bundle, centres[row] * FIELDS), row * count
        for k in range(first + AHEAD, first + AHEAD + count, CACHE_LINE):
            prefetch(shares, k)
            prefetch(flat, k)
        a = b = c = d = repeated(0)  # four sums, so that none waits for itself
        for k in range(first, first + count - 3, 4):
            a = a + _term(flat, shares, k, bundle, centre)
            b = b + _term(flat, shares, k + 1, bundle, centre)
            c = c + _term(flat, shares, k + 2, bundle, centre)
            d = d + _term(flat, shares, k + 3, bundle, centre)
        for k in range(first + count - count % 4, first + count):
            a = a + _term(flat, shares, k, bundle, centre)
        store(out, row * FIELDS, (a + b) + (c + d))
    return out
