"""Steps along a row or a column: one line, or a lattice of them.

The jump between two points is their difference less the median of it and the differences on either
side. It is zero on any slope and across any kink, so interpolation leaves none. A front or a coast
crosses a grid line here and there, but only an artefact has its jump along most of one.
"""

from typing import NamedTuple

import numpy as np

from wxaudit.physics.core.arrays import Doubles, Field, Indices
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.grids.sheets import some_rows

FEWEST_CROSSINGS = 24
STANDS_OUT = 1.5  # times the jumps on the four nearest lines
LONGEST_PERIOD, FEWEST_REPEATS = 64, 4
MOST_REPEATED = 0.4  # of the differences; with more zeros, values were repeated or coarsely packed


class Profile(NamedTuple):
    """For the line between each column and the next."""

    share: Doubles
    """Of its points, those at which the jump stands out."""
    size: Doubles
    """Their mean jump."""
    points: Doubles


def crossings(points: Indices, *, closed: bool) -> Indices:
    """Some rows, spread evenly, and carried round the globe where they close."""
    chosen = some_rows(points)
    return np.pad(chosen, ((0, 0), (3, 4)), "wrap") if closed else chosen


@kernel
def _jumps(field: Field, points: Indices, least: float) -> tuple[Doubles, float]:
    lines = points.shape[1] - 1
    out, zeros = np.zeros((3, lines)), 0
    step, jump = np.empty(lines, np.float32), np.zeros(lines + 4, np.float32)
    for row in points:
        for i in range(lines):
            step[i] = field[np.uint32(row[i + 1])] - field[np.uint32(row[i])]
        for i in range(1, lines - 1):
            before, here, after = step[i - 1], step[i], step[i + 1]
            middle = max(min(before, here), min(max(before, here), after))
            jump[i + 2] = abs(here - middle) + np.float32(0) * (before + after)
            zeros += here == 0
        for i in range(1, lines - 1):
            own, rivals = jump[i + 2], jump[i] + jump[i + 1] + jump[i + 3] + jump[i + 4]
            largest = max(max(jump[i], jump[i + 1]), max(jump[i + 3], jump[i + 4]))
            # A smooth crest of the slope has a jump too, but bends more on its flanks.
            flanks = abs(step[i - 1] - step[max(i - 2, 0)]) + abs(
                step[i + 1] - step[min(i + 2, lines - 1)]
            )
            known = (own == own) and (rivals == rivals)
            wins = known and own > STANDS_OUT * largest and own > least and own + own > flanks
            out[0, i] += wins
            out[1, i] += own if wins else 0
            out[2, i] += known
    return out, zeros / points.size


def profile(field: Field, points: Indices, least: float, *, closed: bool) -> Profile | None:
    """Jumps under `least` do not count."""
    (wins, total, counted), repeated = _jumps(field, points, least)
    if repeated > MOST_REPEATED:
        return None
    own = slice(3, -3) if closed else slice(None)
    share = np.where(counted >= FEWEST_CROSSINGS, wins / np.maximum(counted, 1), np.nan)
    return Profile(share[own], (total / np.maximum(wins, 1))[own], counted[own])


class Lattice(NamedTuple):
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
    for period in range(2, longest + 1):
        sums[:], counts[:], phase = 0, 0, 0
        for line in range(share.size):
            if share[line] == share[line]:
                sums[phase] += share[line] * points[line]
                counts[phase] += points[line]
            phase = phase + 1 if phase + 1 < period else 0
        total, count = sums.sum(), counts.sum()
        for phase in range(period):
            if 0 < counts[phase] < count:
                between = (total - sums[phase]) / (count - counts[phase])
                sureness = (sums[phase] / counts[phase] - between) * np.sqrt(counts[phase])
                if sureness > surest:
                    surest, best = sureness, (period, phase, between, 1 / np.sqrt(counts[phase]))
    return best


def lattice(found: Profile) -> Lattice | None:
    """The period and phase whose lines stand out most surely."""
    longest = min(LONGEST_PERIOD, found.share.size // FEWEST_REPEATS)
    period, phase, between, chance = _fold(found.share, found.points, longest)
    lines = sorted(share for share in found.share[phase :: period or 1].tolist() if share == share)
    if not period or len(lines) < FEWEST_REPEATS:
        return None
    # By the middle line, since a rim's two sides do not make a lattice.
    return Lattice(period, phase, lines[(len(lines) - 1) // 2] - between, chance)
