"""Sums a field over every regime, zone and bootstrap group in one pass.

Each point has a class, for its combination of those. Neighbours mostly share one, so the grid is a
short list of runs, and the sum over a run vectorises.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Components, Doubles, Field, Indices, Mask, plain
from ..core.compiled import kernel
from .histogram import BINS, FIRST_BIN, SHIFT, Histogram

WEIGHT, SUM, SQUARES, POINTS, POSSIBLE = range(5)
UNIT_AREA = np.float32(1e9)  # m2; weights near 1 keep float32 sums clear of overflow
LONGEST_RUN = 1024  # a block of runs is summed in float32, and blocks are added in float64
STREAMS = 4  # neighbours share a bin and would wait for each other, so far-off points take turns
TERMS_PER_PASS, BLOCK_RUNS = 5, 64  # terms take turns on a few runs, while the weights are in cache
VECTOR = 32  # points that the compiled loop takes at once, or a multiple of that
LARGEST_SQUARE = 1e28  # beyond it a float32 sum would overflow; such a field is reported apart


def regime_bits(masks: Sequence[Mask], size: int) -> NDArray[Any]:
    """For each point, an integer with bit 0 set for `all` and one more bit for each mask."""
    bits = np.ones(size, np.min_scalar_type(1 << len(masks)))
    for place, mask in enumerate(masks, 1):
        bits += mask.view(np.uint8) * bits.dtype.type(1 << place)
    return bits


class Partition:
    """Area-weighted sums of fields by regime and slot.

    A slot is a zone, a zone and bootstrap group, or a storm.
    """

    def __init__(
        self, weight: Field, bits: NDArray[Any], regimes: int, slot: NDArray[Any], slots: int
    ) -> None:
        """A point is in any number of `regimes`, but in one of the `slots`."""
        self._weight, self._shape = weight, (regimes, slots)
        begins = np.append(True, (bits[1:] != bits[:-1]) | (slot[1:] != slot[:-1]))
        begins[::LONGEST_RUN] = True
        starts = np.flatnonzero(begins)
        keys = bits[starts].astype(np.int64) * slots + slot[starts]
        classes, run_class = np.unique(keys, return_inverse=True)
        self._bits, self._slot = np.divmod(classes, slots)
        self._runs = np.append(starts, weight.size).astype(np.int32), run_class.astype(np.int32)
        self._possible = self._by_class([(weight,)], weight)[0, :, WEIGHT]

    @property
    def weights(self) -> Doubles:
        """The total weight by regime and slot."""
        return self._by_regime_and_slot(self._possible[:, None].copy())[..., 0]

    def sums(self, values: Components, where: Field) -> Doubles:
        """A scalar's or a vector magnitude's sums over the points at which `where` is not NaN.

        They are by regime, slot and kind: `WEIGHT`, `SUM`, `SQUARES`, `POINTS` and `POSSIBLE`,
        which is the weight of all points, with or without a value.
        """
        return next(self.sums_of_each([values], where))

    def sums_of_each(self, terms: Sequence[Components], where: Field) -> Iterator[Doubles]:
        """`sums` of several terms, which is faster than one by one."""
        for first in range(0, len(terms), TERMS_PER_PASS):
            for by_class in self._by_class(terms[first : first + TERMS_PER_PASS], where):
                by_class[:, POSSIBLE] = self._possible
                yield self._by_regime_and_slot(by_class)

    def _by_class(self, terms: Sequence[Components], where: Field) -> Doubles:
        # The kernel takes a fixed number of arrays, all of one type.
        alike = [[plain(part) for part in term] for term in terms]
        padded = alike + alike[:1] * (TERMS_PER_PASS - len(terms))
        xs, ys = (tuple(term[end] for term in padded) for end in (0, -1))
        vectors, weight = np.array([len(term) == 2 for term in terms]), self._weight
        return _sum_runs(*self._runs, self._bits.size, weight, xs, ys, where, vectors)

    def histogram(self, values: Components, where: Field) -> Histogram:
        """The area-weighted histogram of the magnitude, by regime and slot."""
        fields = self._weight, values[0], values[-1], where
        by_class, low, high = _bin_points(
            self._first_bin, self._bits.size, *fields, len(values) == 2
        )
        spread = self._by_regime_and_slot(by_class[:, low : high + 1].copy())
        return Histogram(low, spread.astype(np.float32))

    @cached_property
    def _first_bin(self) -> Indices:
        starts, run_class = self._runs
        return np.repeat(run_class * np.int32(BINS), np.diff(starts))

    def _by_regime_and_slot(self, by_class: Doubles) -> Doubles:
        return _by_regime_and_slot(by_class, self._bits, self._slot, *self._shape)


@kernel
def _sum_runs(
    starts: Indices,
    run_class: Indices,
    classes: int,
    weight: Field,
    xs: tuple[Field, ...],
    ys: tuple[Field, ...],
    where: Field,
    vectors: Mask,
) -> Doubles:
    out = np.zeros((vectors.size, classes, 5))
    zero = np.float32(0)
    for first in range(0, run_class.size, BLOCK_RUNS):
        for term in range(vectors.size):
            x, y, vector = xs[term], ys[term], vectors[term]
            for run in range(first, min(first + BLOCK_RUNS, run_class.size)):
                weights = sums = squares = points = zero
                start, length = starts[run], np.int32(starts[run + 1] - starts[run])
                # Runs are short, so reading on to a whole vector is faster than ending one by one.
                padded = (length + VECTOR - 1) // VECTOR * VECTOR
                for step in range(np.uint64(padded if start + padded <= weight.size else length)):
                    i = np.uint64(start) + step
                    square = x[i] * x[i] + y[i] * y[i] if vector else x[i] * x[i]
                    value, w = np.sqrt(square) if vector else x[i], weight[i]
                    valid = (square < np.float32(LARGEST_SQUARE)) & (where[i] == where[i])
                    valid &= np.int32(step) < length
                    weights += w if valid else zero
                    sums += w * value if valid else zero
                    squares += w * square if valid else zero
                    points += np.float32(1) if valid else zero
                own = out[term, run_class[run]]
                own[WEIGHT] += weights
                own[SUM] += sums
                own[SQUARES] += squares
                own[POINTS] += points
    return out


@kernel
def _bin_points(
    first_bin: Indices, classes: int, weight: Field, x: Field, y: Field, where: Field, vector: bool
) -> tuple[Doubles, int, int]:
    """The weights by class and bin, and the first and the last bin in use."""
    out, stream = np.zeros(classes * BINS + 1), weight.size // STREAMS
    squares = np.empty(weight.size, np.float32)
    for i in range(weight.size):
        square = x[i] * x[i] + (y[i] * y[i] if vector else np.float32(0))
        squares[i] = square if where[i] == where[i] else np.float32(np.nan)
    bins, absent = squares.view(np.uint32), np.uint32(classes * BINS)
    top = np.int32(BINS - 1)
    low, high = top, np.int32(0)
    for i in range(weight.size):
        index = min(max(np.int32(np.int32(bins[i] >> SHIFT) - FIRST_BIN), np.int32(0)), top)
        finite = bins[i] < np.uint32(0x7F800000)
        low, high = min(low, index if finite else top), max(high, index if finite else np.int32(0))
        bins[i] = np.uint32(first_bin[i] + index) if finite else absent
    for step in range(stream):
        for turn in range(STREAMS):
            point = np.uint64(step + turn * stream)
            if bins[point] != absent:
                out[bins[point]] += weight[point]
    for last in range(STREAMS * stream, weight.size):
        out[bins[last]] += weight[last]
    return out[: classes * BINS].reshape(classes, BINS), int(low), int(high)


@kernel
def _by_regime_and_slot(
    by_class: Doubles, bits: NDArray[np.int64], slot: NDArray[np.int64], regimes: int, slots: int
) -> Doubles:
    out = np.zeros((regimes, slots, by_class.shape[1]))
    for own in range(bits.size):
        for regime in range(regimes):
            if bits[own] >> regime & 1:
                for k in range(by_class.shape[1]):
                    out[regime, np.uint64(slot[own]), k] += by_class[own, k]
    return out
