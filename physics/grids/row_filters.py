"""A field minus its local quadratic fit, on rows and columns. NaN where the window leaves the grid.

Everything is finished on one row before the next is touched, so a field is read from memory once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Indices, plain
from ..core.compiled import inlined, kernel
from ..core.lanes import LANES, Lanes, every_third, load, repeated, store

OCTAVE_STEP, THIRD = 2, 3
WIDE = 4 * LANES  # several registers, so that a long chain of sums does not wait for itself

Table = NDArray[np.float32]
Taps = tuple[Table, Indices, Table, Indices]
"""For each row: the weights along it and their count, then the same across it."""
Thinning = tuple[int, int]
"""The sample has one row in so many, and one column in so many: 1 or `THIRD`."""
Buffers = tuple[Field, Field, Field, NDArray[np.int64]]
"""A row's result; the row with margins; that, dealt into thirds; and where each tap reads."""


def one_side(reach: Doubles) -> tuple[Table, Indices]:
    """For each row, one side of a symmetric quadratic fit with parabolic weights."""
    count = np.ceil(reach - 0.25).astype(np.int32) - 1
    offset = np.arange(1, count.max() + 1)
    weight = np.where(offset <= count[:, None], 1 - (offset / reach[:, None]) ** 2, 0)
    zeroth = 1 + 2 * weight.sum(1, keepdims=True)
    second, fourth = (2 * (weight * offset**power).sum(1, keepdims=True) for power in (2, 4))
    taps = weight * (fourth - second * offset**2) / (zeroth * fourth - second**2)
    return taps.astype(np.float32), count


def readable(field: Field, width: int) -> Field:
    """With room to read a whole vector from the start of the last row."""
    return plain(field) if width >= WIDE else np.append(plain(field), np.zeros(WIDE, np.float32))


@kernel
def _buffers(width: int, taps: Taps) -> Buffers:
    length = width + THIRD * (WIDE + 2) + 2 * OCTAVE_STEP * taps[0].shape[1]
    padded, dealt = np.full(length, np.nan, np.float32), np.zeros(length, np.float32)
    reads = np.empty(2 * max(taps[0].shape[1], taps[2].shape[1]), np.int64)
    return np.empty(width + WIDE, np.float32), padded, dealt, reads


@inlined
def _curved(
    values: Field, at: int, here: Lanes, reads: NDArray[np.int64], taps: Field, count: int
) -> Lanes:
    """The weighted sum of second differences."""
    total, twice = repeated(0, WIDE), here + here
    for tap in range(np.uint32(count)):
        before = load(values, reads[np.uint32(2 * tap)] + at, WIDE)
        after = load(values, reads[np.uint32(2 * tap + 1)] + at, WIDE)
        total += taps[tap] * (twice - before - after)
    return total


@inlined
def _thirds(out: Field, place: int, values: Field, first: int, count: int) -> None:
    """Reads and writes on to the end of a vector."""
    for i in range(0, count, LANES):
        store(out, place + i, every_third(values, first + THIRD * i, LANES))


@inlined
def _filter_row(
    rows: Field,
    held: int,
    row: int,
    width: int,
    closed: bool,
    taps: Taps,
    step: Any,
    column: Any,
    buffers: Buffers,
) -> None:
    """`rows` holds so many rows, each in the place of the one `held` before it.

    The result is of every third column from `column`, or of all if that is negative.
    """
    (row_taps, row_counts, column_taps, column_counts), (high, padded, dealt, reads) = taps, buffers
    along, across = row_counts[row], column_counts[row]
    if not across * step <= row < row_counts.size - across * step:
        for i in range(high.size):
            high[i] = np.nan
        return
    for tap in range(across):
        reads[2 * tap] = (row - step * (tap + 1)) % held * width
        reads[2 * tap + 1] = (row + step * (tap + 1)) % held * width
    first, last, margin = row % held * width, max(width - WIDE, 0), along * step
    for block in range(0, width, WIDE):
        at = min(block, last)
        here = load(rows, first + at, WIDE)
        curved = _curved(rows, at, here, reads, column_taps[row], across)
        store(high if column < 0 else dealt, at, curved)
        store(padded, margin + at, here - curved)
    for i in range(margin):
        padded[margin + width + i] = padded[margin + i] if closed else np.nan
        padded[margin - 1 - i] = padded[margin + width - 1 - i] if closed else np.nan

    source, centre, count, share = padded, margin, width, padded.size // THIRD
    for tap in range(along):
        reads[2 * tap], reads[2 * tap + 1] = margin - step * (tap + 1), margin + step * (tap + 1)
    if column >= 0:  # dealt into thirds, the wanted columns lie side by side, and so do their taps
        count = _wanted(width, column)
        _thirds(high, 0, dealt, column, count)
        for third in range(THIRD):
            _thirds(dealt, third * share, padded, third, (width + 2 * margin) // THIRD + 1)
        for tap in range(2 * along):
            reads[tap] = (reads[tap] + column) % THIRD * share + (reads[tap] + column) // THIRD
        source, centre = dealt, (margin + column) % THIRD * share + (margin + column) // THIRD
    for at in range(0, count, WIDE):
        curved = _curved(source, at, load(source, centre + at, WIDE), reads, row_taps[row], along)
        store(high, at, load(high, at, WIDE) + curved)


@inlined
def _first_column(row: int, thinning: Thinning) -> int:
    return -1 if thinning[1] == 1 else -(row // thinning[0]) % THIRD


@inlined
def _wanted(width: int, column: int) -> int:
    return width if column < 0 else (width - column + THIRD - 1) // THIRD


@inlined
def _append(out: Field, taken: int, values: Field, count: int) -> int:
    for i in range(np.uint64(count)):
        out[np.uint64(taken) + i] = values[i]
    return taken + count


@kernel
def high_pass(
    field: Field, width: int, closed: bool, taps: Taps, thinning: Thinning, points: int
) -> Field:
    height, out, buffers = taps[1].size, np.empty(points, np.float32), _buffers(width, taps)
    taken = 0
    for row in range(0, height, thinning[0]):
        column = _first_column(row, thinning)
        _filter_row(field, height, row, width, closed, taps, np.int64(1), column, buffers)
        taken = _append(out, taken, buffers[0], _wanted(width, column))
    return out


@kernel
def two_octaves(
    field: Field, width: int, closed: bool, taps: Taps, thinning: Thinning, points: int
) -> tuple[Field, Field]:
    """What `taps` pass, and what they pass of the rest at twice the spacing."""
    height, buffers, one = taps[1].size, _buffers(width, taps), np.int64(1)
    small, octave = np.empty(points + LANES, np.float32), np.empty(points, np.float32)
    lag, high = OCTAVE_STEP * taps[2].shape[1], buffers[0]
    held, smalls, octaves = 2 * lag + 1, 0, 0
    rest = np.zeros(held * width + WIDE, np.float32)
    for row in range(height + lag):
        if row < height:
            _filter_row(field, height, row, width, closed, taps, one, -one, buffers)
            kept, first = np.uint64(row % held * width), np.uint64(row * width)
            for i in range(np.uint64(width)):
                rest[kept + i] = field[first + i] - high[i]
        if row < height and row % thinning[0] == 0:
            column = _first_column(row, thinning)
            if column < 0:
                _append(small, smalls, high, width)
            else:
                _thirds(small, smalls, high, column, _wanted(width, column))
            smalls += _wanted(width, column)
        if row >= lag and (row - lag) % thinning[0] == 0:
            column, step = _first_column(row - lag, thinning), OCTAVE_STEP * one
            _filter_row(rest, held, row - lag, width, closed, taps, step, column, buffers)
            octaves = _append(octave, octaves, high, _wanted(width, column))
    return small[:points], octave
