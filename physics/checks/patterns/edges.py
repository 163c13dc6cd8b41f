"""Steps along a row or a column: one line, or a lattice of them.

The jump between two points is their difference less the median of it and the differences on either
side. It is zero on any slope and across any kink, so interpolation leaves none. A front or a coast
crosses a grid line here and there, but only an artefact has its jump along most of one.
"""

from collections.abc import Iterator, Sequence
from math import isnan
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field, Indices, plain
from ...core.compiled import kernel
from ...grids.index_blocks import some_rows

FEWEST_CROSSINGS = 24
STANDS_OUT = 1.5  # times the jumps on the four nearest lines
TWIN = 0.25  # the share by which two sides of a stripe may differ
LONGEST_PERIOD, FEWEST_REPEATS = 64, 4
MOST_REPEATED = 0.4  # of the differences; with more zeros, values were repeated or coarsely packed


class LineJumps(NamedTuple):
    """The jumps across the line between each column and the next, by snapshot and line."""

    share: Doubles
    """Of its points, those at which the jump stands out."""
    size: Doubles
    """Their mean jump."""
    points: Doubles


def crossings(points: Indices, *, closed: bool) -> Indices:
    """Some rows of a block, spread evenly, and padded where they go round the globe."""
    chosen = some_rows(points)
    return np.pad(chosen, ((0, 0), (3, 4)), "wrap") if closed else chosen


@kernel
def _add_jumps(field: Field, points: Indices, least: float, sums: Field) -> int:
    """Adds each row of points to the sums of the lines, and returns how many differences are 0."""
    wins, sizes, counts = sums[0], sums[1], sums[2]
    lines, zero, floor, zeros = wins.size, np.float32(0), np.float32(least), 0
    # Both have two more at either end, so a line `i` is at `i + 2`.
    steps, jumps = np.empty(lines + 4, np.float32), np.empty(lines + 4, np.float32)
    jumps[0] = jumps[1] = jumps[-2] = jumps[-1] = 0
    x = np.empty(lines + 1, np.float32)
    for row in range(len(points)):
        for i in range(lines + 1):
            x[i] = field[np.uint32(points[row, i])]
        for i in range(lines):
            steps[i + 2] = x[i + 1] - x[i]
        steps[0] = steps[1] = steps[2]
        steps[-1] = steps[-2] = steps[-3]
        for i in range(lines):
            a, b, c = steps[i + 1], steps[i + 2], steps[i + 3]
            low, high = (a, c) if a < c else (c, a)
            beyond = b - high if b > high else low - b if b < low else zero
            jumps[i + 2] = beyond if abs(a + b + c) < np.inf else np.float32(np.nan)
            zeros += b == 0
        for i in range(lines):
            a, b, own, c, d = jumps[i], jumps[i + 1], jumps[i + 2], jumps[i + 3], jumps[i + 4]
            known, rival = abs(a + b + own + c + d) < np.inf, own / np.float32(STANDS_OUT)
            # One rival may be its twin: the far side of a stripe that is one or two points wide.
            rivals = np.int32((a >= rival) + (b >= rival) + (c >= rival) + (d >= rival))
            twin = (rivals == 1) & (abs(max(a, b, c, d) - own) < np.float32(TWIN) * own)
            alone = known & ((rivals == 0) | twin)
            # A smooth crest of the slope has a jump too, but bends more on its flanks.
            flanks = abs(steps[i + 1] - steps[i]) + abs(steps[i + 3] - steps[i + 4])
            won = alone & (own > floor) & (own + own > flanks)
            wins[i] += np.float32(won)
            sizes[i] += own if won else zero
            counts[i] += np.float32(known)
    return zeros


def line_jumps(
    fields: Field, points: Indices, least: Sequence[float], *, closed: bool
) -> LineJumps:
    """The jumps along some rows of points. `fields` and the `least` jump are by snapshot.

    The shares are NaN in a snapshot in which most values repeat.
    """
    sums = np.zeros((len(fields), 3, points.shape[1] - 1), np.float32)
    for field, floor, own in zip(fields, least, sums, strict=True):
        if _add_jumps(plain(field), points, float(floor), own) > MOST_REPEATED * points.size:
            own[0] = np.nan
    lines = slice(3, -3) if closed else slice(None)
    wins, total, counted = sums[..., lines].swapaxes(0, 1).astype(np.float64, order="C")
    share = np.where(counted >= FEWEST_CROSSINGS, wins / np.maximum(counted, 1), np.nan)
    return LineJumps(share, total / np.maximum(wins, 1), counted)


class PeriodicLines(NamedTuple):
    """Every `period`-th line, from the line `phase` on."""

    period: int
    phase: int
    contrast: float
    """The share on its lines, less that on the lines between."""
    chance: float
    """The standard error of that."""


@kernel
def _fold(share: Doubles, points: Doubles, room: Doubles) -> tuple[int, int, float, float]:
    """`room` has two rows, each as long as the longest period."""
    surest, best, sums, counts = 0.0, (0, 0, 0.0, 1.0), room[0], room[1]
    for period in range(2, sums.size + 1):
        total = count = 0.0
        for phase in range(period):
            weighted = counted = 0.0
            line = phase
            while line < share.size:
                if share[line] == share[line]:
                    weighted += share[line] * points[line]
                    counted += points[line]
                line += period
            sums[phase], counts[phase] = weighted, counted
            total, count = total + weighted, count + counted
        for at in range(period):
            # The second test spares most phases the divisions.
            if 0 < counts[at] < count and sums[at] * count > total * counts[at]:
                between = (total - sums[at]) / (count - counts[at])
                sureness = (sums[at] / counts[at] - between) * np.sqrt(counts[at])
                if sureness > surest:
                    surest, best = sureness, (period, at, between, 1 / np.sqrt(counts[at]))
    return best


def lattices(found: LineJumps) -> Iterator[tuple[int, PeriodicLines]]:
    """For each snapshot that has any, the period and phase whose lines stand out most surely."""
    room = np.empty((2, min(LONGEST_PERIOD, found.share.shape[1] // FEWEST_REPEATS)))
    for position, (share, points) in enumerate(zip(found.share, found.points, strict=True)):
        period, phase, between, chance = _fold(share, points, room)
        lines = [own for own in share[phase::period].tolist() if not isnan(own)] if period else []
        if len(lines) >= FEWEST_REPEATS:
            # By the middle line, since a rim's two sides do not make a lattice.
            yield position, PeriodicLines(period, phase, median_low(lines) - between, chance)
