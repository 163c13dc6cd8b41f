"""Steps along a row or a column: one line, or a lattice of them.

The jump between two points is their difference less the median of it and the differences on either
side. It is zero on any slope and across any kink, so interpolation leaves none. A front or a coast
crosses a grid line here and there, but only an artefact has its jump along most of one.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field, Indices
from ...core.compiled import kernel
from ...core.pointwise import take_into
from ...grids.index_blocks import some_rows

FEWEST_CROSSINGS = 24
STANDS_OUT = 1.5  # times the jumps on the four nearest lines
TWIN = 0.25  # the share by which two sides of a stripe may differ
LONGEST_PERIOD, FEWEST_REPEATS = 64, 4
MOST_REPEATED = 0.4  # of the differences; with more zeros, values were repeated or coarsely packed


class LineJumps(NamedTuple):
    """The jumps across the line between each column and the next."""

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
def _jumps(field: Field, points: Indices, least: float) -> tuple[Field, float]:
    """Each loop reads shifted views, so that it vectorises."""
    lines, zero, floor = points.shape[1] - 1, np.float32(0), np.float32(least)
    out, zeros = np.zeros((3, lines), np.float32), 0
    x, steps = np.empty(lines + 1, np.float32), np.empty(lines + 4, np.float32)
    jumps = np.zeros(lines + 4, np.float32)
    wins, sizes, counts, following = out[0], out[1], out[2], x[1:]
    far_before, before, step, after, far_after = steps, steps[1:], steps[2:], steps[3:], steps[4:]
    first, second, jump, fourth, fifth = jumps, jumps[1:], jumps[2:], jumps[3:], jumps[4:]
    for row in range(len(points)):
        take_into(x, field, points[row])
        for i in range(lines):
            step[i] = following[i] - x[i]
        steps[:2], steps[-2:] = step[0], step[lines - 1]
        for i in range(lines):
            a, b, c = before[i], step[i], after[i]
            low, high = (a, c) if a < c else (c, a)
            beyond = b - high if b > high else low - b if b < low else zero
            jump[i] = beyond if abs(a + b + c) < np.inf else np.float32(np.nan)
            zeros += b == 0
        for i in range(lines):
            own, rival = jump[i], jump[i] / np.float32(STANDS_OUT)
            known = abs(first[i] + second[i] + own + fourth[i] + fifth[i]) < np.inf
            # One rival may be its twin: the far side of a stripe that is one or two points wide.
            rivals = np.int32(first[i] >= rival) + np.int32(second[i] >= rival)
            rivals += np.int32(fourth[i] >= rival) + np.int32(fifth[i] >= rival)
            largest = max(max(first[i], second[i]), max(fourth[i], fifth[i]))
            twin = (rivals == 1) & (abs(largest - own) < np.float32(TWIN) * own)
            alone = known & ((rivals == 0) | twin)
            # A smooth crest of the slope has a jump too, but bends more on its flanks.
            flanks = abs(before[i] - far_before[i]) + abs(after[i] - far_after[i])
            won = alone & (own > floor) & (own + own > flanks)
            wins[i] += np.float32(won)
            sizes[i] += own if won else zero
            counts[i] += np.float32(known)
    return out, zeros / points.size


def profile(field: Field, points: Indices, least: float, *, closed: bool) -> LineJumps | None:
    """The jumps of at least `least` along some rows; None if most values repeat."""
    sums, repeated = _jumps(field, points, least)
    wins, total, counted = sums.astype(np.float64)
    if repeated > MOST_REPEATED:
        return None
    own = slice(3, -3) if closed else slice(None)
    share = np.where(counted >= FEWEST_CROSSINGS, wins / np.maximum(counted, 1), np.nan)
    return LineJumps(share[own], (total / np.maximum(wins, 1))[own], counted[own])


class PeriodicLines(NamedTuple):
    """Every `period`-th line, from the line `phase` on."""

    period: int
    phase: int
    contrast: float
    """The share on its lines, less that on the lines between."""
    chance: float
    """The standard error of that."""


@kernel
def _fold(share: Doubles, points: Doubles, longest: int) -> tuple[int, int, float, float]:
    surest, best = 0.0, (0, 0, 0.0, 1.0)
    sums, counts = np.empty(longest), np.empty(longest)
    known = share == share
    weighted, counted = np.where(known, share * points, 0), np.where(known, points, 0)
    for period in range(2, longest + 1):
        sums[:], counts[:] = 0, 0
        for first in range(0, share.size, period):
            for phase in range(np.uint64(min(period, share.size - first))):
                sums[phase] += weighted[np.uint64(first) + phase]
                counts[phase] += counted[np.uint64(first) + phase]
        total, count = sums.sum(), counts.sum()
        for at in range(period):
            # The second test spares most phases the divisions.
            if 0 < counts[at] < count and sums[at] * count > total * counts[at]:
                between = (total - sums[at]) / (count - counts[at])
                sureness = (sums[at] / counts[at] - between) * np.sqrt(counts[at])
                if sureness > surest:
                    surest, best = sureness, (period, at, between, 1 / np.sqrt(counts[at]))
    return best


def lattice(found: LineJumps) -> PeriodicLines | None:
    """The period and phase whose lines stand out most surely."""
    longest = min(LONGEST_PERIOD, found.share.size // FEWEST_REPEATS)
    period, phase, between, chance = _fold(found.share, found.points, longest)
    if not period:
        return None
    lines = np.sort(found.share[phase::period])
    if (count := np.count_nonzero(lines == lines)) < FEWEST_REPEATS:
        return None
    # By the middle line, since a rim's two sides do not make a lattice.
    return PeriodicLines(period, phase, lines.item((count - 1) // 2) - between, chance)
