"""Sums a field over every regime, zone and bootstrap group in one pass.

Each point has a class, for its combination of those. Neighbours mostly share one, so the grid is a
short list of runs, and the sum over a run vectorises.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Components, Doubles, Field, Indices, Mask, plain
from ..core.compiled import kernel
from .histogram import BINS, FIRST_BIN, SHIFT

WEIGHT, SUM, SQUARES, POINTS, POSSIBLE = range(5)
UNIT_AREA = np.float32(1e9)  # m2; weights near 1 keep float32 sums clear of overflow
LONGEST_RUN = 1024  # points; a run is summed in float32, and runs are added in float64
STREAMS = 4  # neighbours share a bin and would wait for each other, so far-off points take turns
TERMS_PER_PASS = 5
BLOCK_RUNS = 256  # on which the terms take turns, while the weights are in the cache
VECTOR = 16  # points that the compiled loop takes at once, or a multiple of that
LARGEST_SQUARE = 1e28  # beyond it a float32 sum would overflow; such a field is reported apart


def regime_bits(masks: Sequence[Mask], size: int) -> NDArray[Any]:
    """For each point, an integer with bit 0 set for `all` and one more bit for each mask."""
    bits = np.ones(size, np.min_scalar_type(1 << len(masks)))
    for place, mask in enumerate(masks, 1):
        bits += mask.view(np.uint8) * bits.dtype.type(1 << place)
    return bits


class Partition:
    """Area-weighted sums of fields by regime and slot.

    A slot is a zone of one snapshot, a zone and bootstrap group, or a storm.
    """

    def __init__(
        self, weight: Field, bits: NDArray[Any], regimes: int, slot: NDArray[Any], slots: int
    ) -> None:
        """A point is in any number of `regimes`, but in one of the `slots`."""
        from scipy.sparse import csr_array

        self._weight, self._labels, self._shape = weight, (bits, slot), (regimes, slots)
        begins = np.append(True, (bits[1:] != bits[:-1]) | (slot[1:] != slot[:-1]))
        begins[::LONGEST_RUN] = True
        starts = np.flatnonzero(begins)
        keys = bits[starts].astype(np.int64) * slots + slot[starts]
        classes, run_class = np.unique(keys, return_inverse=True)
        self._classes, (class_bits, class_slot) = classes.size, np.divmod(classes, slots)
        regime, own = np.nonzero(class_bits >> np.arange(regimes)[:, None] & 1)
        cells = regime * slots + class_slot[own], own
        self.members = csr_array((np.ones(own.size), cells), (regimes * slots, classes.size))
        """A sparse matrix that adds up the classes of each regime and slot."""
        self._runs = np.append(starts, weight.size).astype(np.int32), run_class.astype(np.int32)
        self._possible = self._by_class([(weight,)], weight)[0, :, WEIGHT]

    def folded(self, slots: int) -> "Partition":
        """The partition in which slots that are a multiple of `slots` apart are one."""
        (bits, slot), (regimes, own) = self._labels, self._shape
        return self if slots == own else Partition(self._weight, bits, regimes, slot % slots, slots)

    @property
    def weights(self) -> Doubles:
        """The total weight by regime and slot."""
        return self._by_regime_and_slot(self._possible)

    def sums(self, values: Components, where: Field) -> Doubles:
        """A scalar's or a vector magnitude's sums over the points at which `where` is not NaN.

        They are by regime, slot and kind: `WEIGHT`, `SUM`, `SQUARES`, `POINTS` and `POSSIBLE`,
        which is the weight of all points, with or without a value.
        """
        sums: Doubles = self.sums_of_each([values], where)[0]
        return sums

    def sums_of_each(self, terms: Sequence[Components], where: Field) -> Doubles:
        """`sums` of several terms, which is faster than one by one."""
        by_class = np.empty((self._classes, len(terms), 5))
        for first in range(0, len(terms), TERMS_PER_PASS):
            some = slice(first, first + TERMS_PER_PASS)
            by_class[:, some] = self._by_class(terms[some], where).swapaxes(0, 1)
        by_class[..., POSSIBLE] = self._possible[:, None]
        return self._by_regime_and_slot(by_class).transpose(2, 0, 1, 3)

    def _by_class(self, terms: Sequence[Components], where: Field) -> Doubles:
        # The kernel takes a fixed number of arrays, all of one type.
        alike = [[plain(part) for part in term] for term in terms]
        padded = alike + alike[:1] * (TERMS_PER_PASS - len(terms))
        xs, ys = (tuple(term[end] for term in padded) for end in (0, -1))
        vectors, weight = np.array([len(term) == 2 for term in terms]), self._weight
        return _sum_runs(*self._runs, self._classes, weight, xs, ys, where, vectors)

    def no_histograms(self) -> Doubles:
        """An empty histogram for each class, for `fill` to add to."""
        return np.zeros((self._classes, BINS))

    def fill(self, histograms: Doubles, bins: Indices) -> Doubles:
        """Adds each point's weight to its class's histogram. `bins` are from `bins_of`."""
        _fill(histograms.ravel(), self._first_bin, bins, self._weight)
        return histograms

    def histogram(self, bins: Indices) -> Doubles:
        """The weights by regime, slot and bin."""
        return self._by_regime_and_slot(self.fill(self.no_histograms(), bins))

    @cached_property
    def _first_bin(self) -> Indices:
        starts, run_class = self._runs
        return np.repeat(run_class * np.int32(BINS), np.diff(starts))

    def _by_regime_and_slot(self, by_class: Doubles) -> Doubles:
        found: Doubles = self.members @ by_class.reshape(self._classes, -1)
        return found.reshape(*self._shape, *by_class.shape[1:])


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


def bins_of(values: Components, where: Field) -> Indices:
    """The histogram's bin for the magnitude at each point; -1 where there is no value."""
    bins = np.empty(where.size, np.int32)
    squares = bins.view(np.float32)
    _bin_points(bins, squares, plain(values[0]), plain(values[-1]), plain(where), len(values) == 2)
    return bins


@kernel
def _bin_points(
    bins: Indices, squares: Field, x: Field, y: Field, where: Field, vector: bool
) -> None:
    """`bins` and `squares` are the same memory, so that a float's bits can be read."""
    for i in range(bins.size):
        square = x[i] * x[i] + (y[i] * y[i] if vector else np.float32(0))
        squares[i] = square if where[i] == where[i] else np.float32(np.nan)
    for i in range(bins.size):
        bits = np.uint32(bins[i])
        index = min(
            max(np.int32(np.int32(bits >> SHIFT) - FIRST_BIN), np.int32(0)), np.int32(BINS - 1)
        )
        bins[i] = index if bits < np.uint32(0x7F800000) else np.int32(-1)


@kernel
def _fill(histograms: Doubles, first_bin: Indices, bins: Indices, weight: Field) -> None:
    stream = -(-bins.size // STREAMS)
    for step in range(stream):
        for turn in range(STREAMS):
            point = np.uint64(step + turn * stream)
            if point < bins.size and bins[point] >= 0:
                histograms[np.uint32(first_bin[point] + bins[point])] += weight[point]
