"""Several fields side by side, so that a stored weight is read once for all of them.

A point list's filters weigh a hundred times as much as a field, and reading them is their cost.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Field, Indices
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.core.lanes import LANES, load, pick, repeated, store

Bundle = NDArray[np.float32]
"""Flat: `LANES` values for each point in turn."""

BLOCK = 512  # points that stay in the nearest cache while each field takes its turn


def bundles(fields: Sequence[Field]) -> Iterator[tuple[int, Bundle]]:
    """Each with the number of lanes that are in use."""
    for first in range(0, len(fields), LANES):
        some = [np.require(field, np.float32, ["C", "W"]) for field in fields[first:][:LANES]]
        bundle = np.empty(some[0].size * LANES, np.float32)
        _interleave(tuple(some + some[:1] * (LANES - len(some))), bundle)
        yield len(some), bundle


@kernel
def _interleave(fields: tuple[Field, ...], bundle: Bundle) -> None:
    a, b, c, d, e, f, g, h = fields
    for point in range(np.uint64(a.size)):
        at = point * np.uint64(LANES)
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
        for lane in range(LANES):
            bundle[at + np.uint64(lane)] = values[lane]


@kernel
def apart(bundle: Bundle, count: int) -> NDArray[np.float32]:
    """The first fields of a bundle, a row each."""
    fields = np.empty((count, bundle.size // LANES), np.float32)
    for first in range(0, fields.shape[1], BLOCK):
        for lane in range(np.uint32(count)):
            for point in range(np.uint64(first), np.uint64(min(first + BLOCK, fields.shape[1]))):
                fields[lane, point] = pick(bundle, np.int64(point) * LANES + lane)
    return fields


@kernel
def high_pass(
    sources: Indices, weights: NDArray[np.float32], bundle: Bundle, centres: Indices
) -> Bundle:
    """At each centre, the weighted sum of its differences from its sources."""
    out, count, flat = np.empty(centres.size * LANES, np.float32), sources.shape[1], sources.ravel()
    shares = weights.ravel()
    for row in range(centres.size):
        centre, entry = load(bundle, centres[row] * LANES), row * count
        even = odd = repeated(0)
        for k in range(entry, entry + count - 1, 2):
            even += pick(shares, k) * (centre - load(bundle, pick(flat, k) * LANES))
            odd += pick(shares, k + 1) * (centre - load(bundle, pick(flat, k + 1) * LANES))
        if count % 2:
            k = entry + count - 1
            even += pick(shares, k) * (centre - load(bundle, pick(flat, k) * LANES))
        store(out, row * LANES, even + odd)
    return out
