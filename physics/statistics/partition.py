"""Sums a field over every regime, zone and bootstrap group in one pass.

Each point has a class, for its combination of those. Neighbours mostly share one, so the grid is a
short list of runs, and the sum over a run vectorises.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Components, Doubles, Field, Indices, Mask
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.core.lanes import (
    LANES,
    choose,
    lane_numbers,
    load,
    repeated,
    root,
    store,
    total,
)
from wxaudit.physics.statistics.histogram import BINS, FIRST_BIN, SHIFT

WEIGHT, SUM, SQUARES, POINTS, POSSIBLE = range(5)
SUMMED = POSSIBLE  # the moments before it
UNIT_AREA = np.float32(1e9)  # m2; weights near 1 keep float32 sums clear of overflow
LONGEST_RUN = 1024  # a block of runs is summed in float32, and blocks are added in float64
STREAMS = 4  # neighbours share a bin and would wait for each other, so far-off points take turns
TOGETHER, BLOCK_RUNS = 5, 32  # terms take turns on a few runs, while the weights are in cache
LARGEST_SQUARE = 1e28  # beyond it a float32 sum would overflow; such a field is reported apart


def regime_bits(masks: Sequence[Mask], size: int) -> NDArray[Any]:
    """Bit 0 for `all`, and one more for each mask."""
    bits = np.ones(size, np.min_scalar_type(1 << len(masks)))
    for place, mask in enumerate(masks, 1):
        bits += mask.view(np.uint8) * bits.dtype.type(1 << place)
    return bits


class Partition:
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
        """By regime and slot."""
        return self._spread(self._possible[:, None].copy())[..., 0]

    def sums(self, values: Components, where: Field) -> Doubles:
        """By regime, slot and moment, over the points at which `where` is not NaN."""
        return next(self.sums_of_each([values], where))

    def sums_of_each(self, terms: Sequence[Components], where: Field) -> Iterator[Doubles]:
        for first in range(0, len(terms), TOGETHER):
            for by_class in self._by_class(terms[first : first + TOGETHER], where):
                by_class[:, POSSIBLE] = self._possible
                yield self._spread(by_class)

    def _by_class(self, terms: Sequence[Components], where: Field) -> Doubles:
        # The kernel takes a fixed number of arrays, all of one type.
        alike = [[np.require(part, np.float32, ["C", "W"]) for part in term] for term in terms]
        padded = alike + alike[:1] * (TOGETHER - len(terms))
        xs, ys = (tuple(term[end] for term in padded) for end in (0, -1))
        vectors, weight = np.array([len(term) == 2 for term in terms]), self._weight
        if weight.size < LANES:
            xs, ys, (weight, where) = (
                tuple(np.resize(part, LANES) for part in parts)
                for parts in (xs, ys, (weight, where))
            )
        return _sum_runs(*self._runs, self._bits.size, weight, xs, ys, where, vectors)

    def histogram(self, values: Components, where: Field) -> Doubles:
        """Weights by regime, slot and bin of the magnitude."""
        fields = self._weight, values[0], values[-1], where
        return self._spread(
            _bin_points(self._first_bin, self._bits.size, *fields, len(values) == 2)
        )

    @cached_property
    def _first_bin(self) -> Indices:
        starts, run_class = self._runs
        return np.repeat(run_class * np.int32(BINS), np.diff(starts))

    def _spread(self, by_class: Doubles) -> Doubles:
        return _spread(by_class, self._bits, self._slot, *self._shape)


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
    partial, used = np.zeros(classes * SUMMED * LANES, np.float32), np.zeros(classes, np.bool_)
    for first in range(0, run_class.size, BLOCK_RUNS):
        block = run_class[first : first + BLOCK_RUNS]
        for term in range(vectors.size):
            fields = weight, xs[term], ys[term], where
            _add_runs(partial, used, starts[first:], block, *fields, vectors[term])
            for own in block:
                for moment in range(SUMMED if used[own] else 0):
                    at = (own * SUMMED + moment) * LANES
                    out[term, own, moment] += total(load(partial, at))
                    store(partial, at, repeated(0))
                used[own] = False
    return out


@kernel
def _add_runs(
    partial: Field,
    used: Mask,
    starts: Indices,
    run_class: Indices,
    weight: Field,
    x: Field,
    y: Field,
    where: Field,
    vector: bool,
) -> None:
    zero, last = repeated(0), weight.size - LANES
    for run in range(run_class.size):
        start, end = starts[run], starts[run + 1]
        weights = sums = squares = points = zero
        for first in range(start, end, LANES):
            at = min(first, last)  # a vector may reach past the run, but not past the field
            value, mark, lane = load(x, at), load(where, at), lane_numbers()
            square = value * value
            if vector:
                square = square + load(y, at) * load(y, at)
                value = root(square)
            valid = (square < LARGEST_SQUARE) & (mark == mark)
            if first + LANES > end:
                valid = valid & (lane >= first - at) & (lane < end - at)
            w = choose(valid, load(weight, at), zero)
            weights += w
            sums += w * choose(valid, value, zero)
            squares += w * choose(valid, square, zero)
            points += choose(valid, repeated(1), zero)
        used[run_class[run]], at = True, run_class[run] * SUMMED * LANES
        for found in (weights, sums, squares, points):
            store(partial, at, load(partial, at) + found)
            at += LANES


@kernel
def _bin_points(
    first_bin: Indices, classes: int, weight: Field, x: Field, y: Field, where: Field, vector: bool
) -> Doubles:
    out, stream = np.zeros(classes * BINS), -(-weight.size // STREAMS)
    squares = np.empty(stream * STREAMS, np.float32)
    for i in range(weight.size):
        square = x[i] * x[i] + (y[i] * y[i] if vector else np.float32(0))
        squares[i] = square if where[i] == where[i] else np.float32(np.nan)
    bins, absent = squares.view(np.int32), np.int32(-1)
    for i in range(weight.size):
        index = min(max(np.int32((bins[i] >> SHIFT) - FIRST_BIN), np.int32(0)), np.int32(BINS - 1))
        finite = np.uint32(bins[i]) < np.uint32(0x7F800000)
        index = np.int32(first_bin[i] + index)
        bins[i] = index if finite else absent
    bins[weight.size :] = absent
    for step in range(stream):
        for turn in range(STREAMS):
            point = np.uint64(step + turn * stream)
            if bins[point] != absent:
                out[np.uint32(bins[point])] += weight[point]
    return out.reshape(classes, BINS)


@kernel
def _spread(
    by_class: Doubles, bits: NDArray[np.int64], slot: NDArray[np.int64], regimes: int, slots: int
) -> Doubles:
    out = np.zeros((regimes, slots, by_class.shape[1]))
    for own in range(bits.size):
        for regime in range(regimes):
            if bits[own] >> regime & 1:
                target, source = out[regime, slot[own]], by_class[own]
                for k in range(source.size):
                    target[k] += source[k]
    return out
