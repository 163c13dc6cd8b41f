"""A field minus its local quadratic fit, on rows and columns. NaN where the window leaves the grid.

Everything is finished on one row before the next is touched, so a field is read from memory once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Doubles, Field, Indices
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.core.lanes import WIDE, load_wide, pick, repeated_wide, store

OCTAVE_STEP = 2

Table = NDArray[np.float32]
Taps = tuple[Table, Indices, Table, Indices]
"""For each row: the weights along it and their count, then the same across it."""
Buffers = tuple[Field, Field, NDArray[np.int64]]
"""A row's result, the row with margins, and where the rows before and after it begin."""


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
    return field if width >= WIDE else np.append(field, np.zeros(WIDE, np.float32))


@kernel
def _buffers(width: int, taps: Taps) -> Buffers:
    margin = OCTAVE_STEP * taps[0].shape[1]
    padded = np.full(width + WIDE + 2 * margin, np.nan, np.float32)
    return np.empty(width + WIDE, np.float32), padded, np.empty(2 * taps[2].shape[1], np.int64)


@kernel
def _filter_row(
    rows: Field,
    held: int,
    row: int,
    width: int,
    closed: bool,
    taps: Taps,
    step: Any,
    buffers: Buffers,
) -> None:
    """`rows` holds so many rows, each in the place of the one `held` before it."""
    (row_taps, row_counts, column_taps, column_counts), (high, padded, others) = taps, buffers
    along, across = row_counts[row], column_counts[row]
    if not across * step <= row < row_counts.size - across * step:
        high[:] = np.nan
        return
    for tap in range(across):
        others[2 * tap] = (row - step * (tap + 1)) % held * width
        others[2 * tap + 1] = (row + step * (tap + 1)) % held * width
    first, last, margin = row % held * width, max(width - WIDE, 0), (padded.size - high.size) // 2
    for block in range(0, width, WIDE):
        at = min(block, last)
        here, curved = load_wide(rows, first + at), repeated_wide(0)
        twice = here + here
        for tap in range(np.uint32(across)):
            before = load_wide(rows, others[np.uint32(2 * tap)] + at)
            after = load_wide(rows, others[np.uint32(2 * tap + 1)] + at)
            curved += column_taps[np.uint32(row), tap] * (twice - before - after)
        store(high, at, curved)
        store(padded, margin + at, here - curved)
    for i in range(along * step):
        padded[margin + width + i] = padded[margin + i] if closed else np.nan
        padded[margin - 1 - i] = padded[margin + width - 1 - i] if closed else np.nan
    for block in range(0, width, WIDE):
        centre = margin + block
        here, curved, reach = load_wide(padded, centre), load_wide(high, block), 0
        twice = here + here
        for tap in range(np.uint32(along)):
            reach += step
            before, after = load_wide(padded, centre - reach), load_wide(padded, centre + reach)
            curved += row_taps[np.uint32(row), tap] * (twice - before - after)
        store(high, block, curved)


@kernel
def _keep(out: Field, points: Indices, taken: int, end: int, high: Field, first: int) -> None:
    """The row begins at point `first`, and holds `points[taken:end]`."""
    for place in range(np.uint64(taken), np.uint64(end)):
        out[place] = pick(high, points[place] - first)


@kernel
def _row_starts(points: Indices, height: int, width: int) -> NDArray[np.int64]:
    """Where each row begins among `points`, which are in order."""
    starts = np.empty(height + 1, np.int64)
    for row in range(height + 1):
        low, high = starts[row - 1] if row else 0, points.size
        high = min(high, low + width)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if points[middle] < row * width else (low, middle)
        starts[row] = low
    return starts


@kernel
def high_pass(field: Field, width: int, closed: bool, taps: Taps, points: Indices) -> Field:
    height, out, buffers = taps[1].size, np.empty(points.size, np.float32), _buffers(width, taps)
    starts = _row_starts(points, height, width)
    for row in range(height):
        if starts[row] < starts[row + 1]:
            _filter_row(field, height, row, width, closed, taps, np.int64(1), buffers)
            _keep(out, points, starts[row], starts[row + 1], buffers[0], row * width)
    return out


@kernel
def three_scales(
    field: Field, width: int, closed: bool, finest: Taps, taps: Taps, points: Indices
) -> tuple[Field, Field, Field]:
    """What `finest` and `taps` pass, and what `taps` pass of the rest at twice the spacing."""
    height, buffers, one = taps[1].size, _buffers(width, taps), np.int64(1)
    fine, small = np.empty(points.size, np.float32), np.empty(points.size, np.float32)
    octave, starts = np.empty(points.size, np.float32), _row_starts(points, height, width)
    lag, high = OCTAVE_STEP * taps[2].shape[1], buffers[0]
    held = 2 * lag + 1
    rest = np.zeros(held * width + WIDE, np.float32)
    for row in range(height + lag):
        if row < height:
            first = row * width
            _filter_row(field, height, row, width, closed, taps, one, buffers)
            _keep(small, points, starts[row], starts[row + 1], high, first)
            for i in range(np.uint64(width)):
                rest[np.uint64(row % held * width) + i] = field[np.uint64(first) + i] - high[i]
            if starts[row] < starts[row + 1]:
                _filter_row(field, height, row, width, closed, finest, one, buffers)
                _keep(fine, points, starts[row], starts[row + 1], high, first)
        late = row - lag
        if late >= 0 and starts[late] < starts[late + 1]:
            _filter_row(rest, held, late, width, closed, taps, OCTAVE_STEP * one, buffers)
            _keep(octave, points, starts[late], starts[late + 1], high, late * width)
    return fine, small, octave
