"""A field minus its local quadratic fit, on rows and columns. NaN where the window leaves the grid.

Everything is finished on one row before the next is touched, so a field is read from memory once.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Indices
from ..core.compiled import inlined, kernel

OCTAVE_STEP, THIRD = 2, 3

Table = NDArray[np.float32]
Taps = tuple[Table, Indices, Table, Indices]
"""For each row: the filter's weights along it and their count, then the same across it."""
Thinning = tuple[int, int]
"""The sample has one row in so many, and one column in so many: 1 or `THIRD`."""


def one_side(reach: Doubles) -> tuple[Table, Indices]:
    """For each row, the weights on one side of a symmetric quadratic fit, and their count."""
    count = np.ceil(reach - 0.25).astype(np.int32) - 1
    offset = np.arange(1, count.max() + 1)
    weight = np.where(offset <= count[:, None], 1 - (offset / reach[:, None]) ** 2, 0)
    zeroth = 1 + 2 * weight.sum(1, keepdims=True)
    second, fourth = (2 * (weight * offset**power).sum(1, keepdims=True) for power in (2, 4))
    taps = weight * (fourth - second * offset**2) / (zeroth * fourth - second**2)
    return taps.astype(np.float32), count


@inlined
def _add_differences(
    out: Field, values: Field, centre: int, step: int, taps: Field, count: int
) -> None:
    """Adds the weighted second differences of the values from `centre` on, `step` apart."""
    here = np.uint64(centre)
    for tap in range(0, count, 2):  # two at a time, which halves the passes over `out`
        other = tap + 1 if tap + 1 < count else tap
        near, far = taps[tap], taps[other] * np.float32(other - tap)
        # With `abs`, the compiler sees no index that falls, for which it would not use vectors.
        a, b = np.uint64(abs(centre - step * (tap + 1))), np.uint64(centre + step * (tap + 1))
        c, d = np.uint64(abs(centre - step * (other + 1))), np.uint64(centre + step * (other + 1))
        for i in range(np.uint64(out.size)):
            x = values[here + i]
            inner = (x - values[a + i]) + (x - values[b + i])
            out[i] += near * inner + far * ((x - values[c + i]) + (x - values[d + i]))


@kernel
def high_pass(
    field: Field,
    width: int,
    closed: bool,
    taps: Taps,
    step: int,
    thinning: Thinning,
    out: Field,
    rest: Field,
) -> None:
    """Writes the field minus its fit into `out`, at the points that `thinning` keeps.

    The fit's points are `step` apart. Unless `rest` is empty, it gets the fit at every point.
    The field may be of several snapshots.
    """
    row_taps, row_counts, column_taps, column_counts = taps
    height, margin, taken = row_counts.size, step * row_taps.shape[1], 0
    high, padded = np.empty(width, np.float32), np.empty(width + 2 * margin, np.float32)
    for line in range(field.size // width):
        row, first = line % height, np.uint64(line * width)
        is_sampled = row % thinning[0] == 0
        if not (is_sampled or rest.size):
            continue
        along, across = row_counts[row], column_counts[row]
        has_room = across * step <= row < height - across * step
        for i in range(np.uint64(width)):
            high[i] = 0 if has_room else np.nan
        if has_room:
            _add_differences(high, field, line * width, step * width, column_taps[row], across)
            for i in range(np.uint64(width)):
                padded[np.uint64(margin) + i] = field[first + i] - high[i]
            for k in range(along * step):
                padded[margin + width + k] = padded[margin + k] if closed else np.nan
                padded[margin - 1 - k] = padded[margin + width - 1 - k] if closed else np.nan
            _add_differences(high, padded, margin, step, row_taps[row], along)
        for i in range(np.uint64(width if rest.size else 0)):
            rest[first + i] = field[first + i] - high[i]
        if is_sampled:
            for column in range(-(row // thinning[0]) % thinning[1], width, thinning[1]):
                out[np.uint64(taken)] = high[np.uint64(column)]
                taken += 1
