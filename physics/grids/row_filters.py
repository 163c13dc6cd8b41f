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
"""For each row: the filter's weights along it and their count, then the same across it."""
Thinning = tuple[int, int]
"""The sample has one row in so many, and one column in so many: 1 or `THIRD`."""
Buffers = tuple[Field, Field, Field, NDArray[np.int64]]
"""A row's result; the row with margins; the same by column modulo 3; where each tap reads."""


def one_side(reach: Doubles) -> tuple[Table, Indices]:
    """For each row, the weights on one side of a symmetric quadratic fit, and their count."""
    count = np.ceil(reach - 0.25).astype(np.int32) - 1
    offset = np.arange(1, count.max() + 1)
    weight = np.where(offset <= count[:, None], 1 - (offset / reach[:, None]) ** 2, 0)
    zeroth = 1 + 2 * weight.sum(1, keepdims=True)
    second, fourth = (2 * (weight * offset**power).sum(1, keepdims=True) for power in (2, 4))
    taps = weight * (fourth - second * offset**2) / (zeroth * fourth - second**2)
    return taps.astype(np.float32), count


def readable(field: Field, width: int) -> Field:
    """The field, padded if need be so that a whole vector can be read from its last row."""
    return plain(field) if width >= WIDE else np.append(plain(field), np.zeros(WIDE, np.float32))


@kernel
def _buffers(width: int, taps: Taps) -> Buffers:
    length = width + THIRD * (WIDE + 2) + 2 * OCTAVE_STEP * taps[0].shape[1]
    padded, by_thirds = np.full(length, np.nan, np.float32), np.zeros(length, np.float32)
    reads = np.empty(2 * max(taps[0].shape[1], taps[2].shape[1]), np.int64)
    return np.empty(width + WIDE, np.float32), padded, by_thirds, reads


@inlined
def _second_differences(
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
def _copy_every_third(out: Field, place: int, values: Field, first: int, count: int) -> None:
    """Copies every third value. It reads and writes on to the end of a whole vector."""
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
    """High-passes one row into `buffers[0]`. `rows` is a ring buffer of `held` rows.

    The result is of every third column from `column`, or of all if that is negative.
    """
    (row_taps, row_counts, column_taps, column_counts), (high, padded, by_thirds, reads) = (
        taps,
        buffers,
    )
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
        curved = _second_differences(rows, at, here, reads, column_taps[row], across)
        store(high if column < 0 else by_thirds, at, curved)
        store(padded, margin + at, here - curved)
    for i in range(margin):
        padded[margin + width + i] = padded[margin + i] if closed else np.nan
        padded[margin - 1 - i] = padded[margin + width - 1 - i] if closed else np.nan

    source, centre, count, share = padded, margin, width, padded.size // THIRD
    for tap in range(along):
        reads[2 * tap], reads[2 * tap + 1] = margin - step * (tap + 1), margin + step * (tap + 1)
    if (
        column >= 0
    ):  # split by column modulo 3, the wanted columns lie side by side, and so do their taps
        count = _column_count(width, column)
        _copy_every_third(high, 0, by_thirds, column, count)
        for third in range(THIRD):
            _copy_every_third(
                by_thirds, third * share, padded, third, (width + 2 * margin) // THIRD + 1
            )
        for tap in range(2 * along):
            reads[tap] = (reads[tap] + column) % THIRD * share + (reads[tap] + column) // THIRD
        source, centre = by_thirds, (margin + column) % THIRD * share + (margin + column) // THIRD
    for at in range(0, count, WIDE):
        curved = _second_differences(
            source, at, load(source, centre + at, WIDE), reads, row_taps[row], along
        )
        store(high, at, load(high, at, WIDE) + curved)


@inlined
def _first_column(row: int, thinning: Thinning) -> int:
    return -1 if thinning[1] == 1 else -(row // thinning[0]) % THIRD


@inlined
def _column_count(width: int, column: int) -> int:
    return width if column < 0 else (width - column + THIRD - 1) // THIRD


@inlined
def _append(out: Field, taken: int, values: Field, count: int) -> int:
    for i in range(np.uint64(count)):
        out[np.uint64(taken) + i] = values[i]
    return taken + count


@kernel
def high_pass(
    fields: Field,
    width: int,
    closed: bool,
    taps: Taps,
    thinning: Thinning,
    points: int,
    snapshots: int,
) -> Field:
    """Each snapshot minus its local quadratic fit, at the `points` that `thinning` keeps."""
    height, buffers = taps[1].size, _buffers(width, taps)
    out, taken = np.empty(snapshots * points, np.float32), 0
    for snapshot in range(snapshots):
        field = fields[snapshot * height * width :]
        for row in range(0, height, thinning[0]):
            column = _first_column(row, thinning)
            _filter_row(field, height, row, width, closed, taps, np.int64(1), column, buffers)
            taken = _append(out, taken, buffers[0], _column_count(width, column))
    return out


@kernel
def two_octaves(
    fields: Field,
    width: int,
    closed: bool,
    taps: Taps,
    thinning: Thinning,
    points: int,
    snapshots: int,
) -> tuple[Field, Field]:
    """`high_pass` of a field, and of the remainder with the filter's taps twice as far apart."""
    height, buffers, one = taps[1].size, _buffers(width, taps), np.int64(1)
    size = snapshots * points
    small, octave = np.empty(size + LANES, np.float32), np.empty(size, np.float32)
    lag, high = OCTAVE_STEP * taps[2].shape[1], buffers[0]
    held, smalls, octaves = 2 * lag + 1, 0, 0
    rest = np.zeros(held * width + WIDE, np.float32)
    for snapshot in range(snapshots):
        field = fields[snapshot * height * width :]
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
                    _copy_every_third(small, smalls, high, column, _column_count(width, column))
                smalls += _column_count(width, column)
            if row >= lag and (row - lag) % thinning[0] == 0:
                column, step = _first_column(row - lag, thinning), OCTAVE_STEP * one
                _filter_row(rest, held, row - lag, width, closed, taps, step, column, buffers)
                octaves = _append(octave, octaves, high, _column_count(width, column))
    return small[:size], octave
