"""Looks for each pattern in one field, and says where it is."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field, Indices
from ...core.limits import Limits, at_most
from ...core.memory import Cache
from ...core.variables import UNITS
from ...core.words import number, place_name, quantity
from ...forecast.model import Moment
from ...grids.grid import Grid
from ...grids.index_blocks import IndexBlock, index_blocks
from ...snapshot.snapshot import Snapshot
from ..rules import Reading, Rule, Symptom
from ..shared import scores
from . import edges, peaks

LEAST = {
    "geopotential": 3.0,
    "temperature": 0.04,
    "u": 0.1,
    "v": 0.1,
    "specific_humidity": 2e-5,
    "omega": 0.01,
    "mslp": 5.0,
    "surface_pressure": 20.0,
    "t2m": 0.08,
    "u10": 0.1,
    "v10": 0.1,
}
"""In SI. A smaller pattern does no harm, and a spectral model's own ripples are about this size."""
PACKING_STEPS = 1.5
LINE, LINE_BY_CHANCE = 35.0, 150.0  # per cent of a line; and more, over the root of its points
POLE_SHARE, LEAST_AT_POLE = 0.8, 5.0  # of the next row's spread; and times the least
LATTICE, LATTICE_BY_CHANCE = 10.0, 320.0  # the same, for evenly spaced lines
COASTS, NEAR_GROUND = 15.0, 850  # per cent more from that level down, where coasts are felt
LONE_LINE = 25.0  # per cent more for a line that few fields have, as a front
FEW_FIELDS = {"line": 2, "main": 4}
FAILING_MARGIN = 8.0  # per cent more
PEAK, FAILING_PEAK = 3.5, 1.25  # real spectra reach 3
LEAST_WAVE = 2.5  # times the least
LONE_WAVE = 1.7  # times more for a wave that few fields have; a hurricane's rings reach 4.5
STRATOSPHERE, WAVE_TRAINS = 150, 1.5  # hPa; from there up, real peaks are so much higher

_OPENING = "There is a pattern in $names$where that weather does not make: "
WAVE = Symptom(
    "pattern",
    _OPENING
    + (
        "$variable$at has a fixed wave of $size, $length long, with $crests. Near $place it is "
        "$value times as strong as waves of like length, where weather reaches $limit times."
    ),
    priority=2,
)
STEP = Symptom(
    "pattern",
    _OPENING
    + (
        "$variable$at jumps by $size across the $line through $place. It does so along $value of "
        "that line, where weather reaches $limit."
    ),
    priority=1,
)
PATCHES = Symptom(
    "pattern",
    _OPENING
    + (
        "$variable$at jumps by $size every $period $line ($length), as between patches or tiles. "
        "Jumps cover $value more of those lines than of the others, where chance gives up to "
        "$limit."
    ),
    priority=3,
)
MANY_POLES = Symptom(
    "pole",
    _OPENING + "the $pole pole is one place, but $variable$at has many values there. Their spread "
    "is $measure.",
)

Drawing = tuple[Doubles, Doubles, str, str]


class Pattern(NamedTuple):
    """The score of a line, lattice, wave or pole, with a curve that shows it."""

    score: Reading
    drawing: Drawing | None = None
    identity: object = None
    """The same for one line or wave in other fields."""

    @property
    def excess(self) -> float:
        """How far it is beyond the limit that warns."""
        return scores.excess(self.score)

    def described(self, **notes: str) -> "Pattern":
        """With the words that its sentence needs."""
        return self._replace(score=replace(self.score, notes=notes))


class Searched(NamedTuple):
    """One field that is searched, and the least amplitude that counts in it."""

    grid: Grid
    field: Field
    name: str
    level: float | None
    moment: Moment
    least: float

    def size(self, value: float) -> str:
        """An amplitude in words."""
        return quantity(value, UNITS[self.name], self.name)

    def place(self, point: int) -> str:
        """A point's latitude and longitude in words."""
        return place_name(self.grid.latitude[point], self.grid.longitude[point])

    def km(self, first: int, second: int) -> float:
        """The distance between two nearby points."""
        chord = np.linalg.norm(self.grid.position[first] - self.grid.position[second])
        return float(chord) * self.grid.radius / 1e3

    def pattern(self, metric: str, value: float, rule: Rule, zone: str) -> Pattern:
        """A score of this field."""
        key = self.name, self.level
        return Pattern(scores.score("patterns", metric, key, value, rule, self.moment, zone))


_crossings = Cache(np.inf)


def patterns_in(snapshot: Snapshot, name: str, level: float | None) -> Iterator[Pattern]:
    """The most marked line, lattice, wave and pole of one field, in each block of the grid."""
    grid, forecast, moment = snapshot.grid, snapshot.forecast, snapshot.moment
    least = max(LEAST[name], PACKING_STEPS * forecast.precision(name, moment, level))
    searched = Searched(grid, snapshot.field(name, level), name, level, moment, least)
    turn = moment.valid.toordinal() % 89 + moment.valid.hour + round((level or 0) / 25)
    for number_, block in enumerate(index_blocks(grid)):
        for along in ("column",) if block.is_strip else ("column", "row"):
            points = block.points if along == "column" else block.points.T
            closed = block.closed and along == "column"
            rows = _crossings.get_or_compute(
                grid,
                (number_, along),
                lambda: edges.crossings(points, closed=closed),  # noqa: B023
            )
            if found := edges.profile(searched.field, rows, least, closed=closed):
                yield from _edges(searched, block, along, points[len(points) // 2], found)
        if not block.is_strip:
            yield from _wave(searched, block, turn)
        if block.closed:
            yield from _poles(searched, block)


def _edges(
    searched: Searched, block: IndexBlock, along: str, middle: Indices, found: edges.LineJumps
) -> Iterator[Pattern]:
    share = 100 * found.share
    independent = found.points
    if along == "row" and searched.grid.kind == "regular":  # near a pole, a row is a short circle
        across = np.cos(np.radians(searched.grid.latitude[middle[:-1]])) * block.points.shape[1]
        independent = np.minimum(independent, across)
    limit = (
        LINE
        + LINE_BY_CHANCE / np.sqrt(independent)
        + COASTS * ((searched.level or np.inf) >= NEAR_GROUND)
    )
    excess = np.nan_to_num(share - limit, nan=-np.inf, neginf=-np.inf)
    line = share.size // 2 if block.is_strip else int(np.argmax(excess))
    drawing = (
        np.arange(0.5, share.size, dtype=np.float64),
        share,
        along,
        "share of the line with a step (%)",
    )
    rule = Rule(STEP, at_most(limit.item(line), limit.item(line) + FAILING_MARGIN))
    step = searched.pattern("line", share.item(line), rule, block.zone)
    if step.excess > 0:
        size, place = searched.size(found.size[line]), searched.place(middle[line])
        step = step.described(size=size, line=along, place=place)
    yield Pattern(step.score, drawing, (along, int(middle[line])))
    if block.is_strip or not (best := edges.lattice(found)):
        return
    warn = LATTICE + LATTICE_BY_CHANCE * best.chance
    rule = Rule(PATCHES, at_most(warn, warn + FAILING_MARGIN))
    lattice = searched.pattern("lattice", 100 * best.contrast, rule, block.zone)
    if lattice.excess > 0:
        lines = slice(best.phase, None, best.period)
        size = searched.size(np.average(found.size[lines], weights=np.nan_to_num(share[lines])))
        km = number(best.period * searched.km(*middle[middle.size // 2 :][:2]))
        period = str(best.period)
        lattice = lattice.described(size=size, line=f"{along}s", period=period, length=f"{km} km")
    yield Pattern(lattice.score, drawing)


def _wave(searched: Searched, block: IndexBlock, turn: int) -> Iterator[Pattern]:
    points = peaks.window(block.points, turn)
    spacing = searched.grid.zone_spacing[searched.grid.zones.index(block.zone)]
    if points is None or not (
        peak := peaks.highest_peak(searched.field, points, LEAST_WAVE * searched.least, spacing)
    ):
        return
    warn = PEAK * (WAVE_TRAINS if (searched.level or np.inf) <= STRATOSPHERE else 1)
    rule = Rule(WAVE, at_most(warn, warn * FAILING_PEAK))
    wave = searched.pattern("main", peak.height, rule, block.zone)
    if wave.excess <= 0:
        yield wave
        return
    row, column = (side // 2 for side in points.shape)
    east, north = (
        searched.km(peak.centre, points[at]) for at in ((row, column + 1), (row + 1, column))
    )
    km = 1 / np.hypot(peak.across / east, peak.up / north)
    angle = np.degrees(np.arctan2(peak.up / north, peak.across / east)) % 180
    notes = {
        "size": searched.size(peak.amplitude),
        "length": f"{number(1 / np.hypot(peak.across, peak.up))} spacings ({number(km)} km)",
        "crests": f"crests at {min(angle, 180 - angle):.0f} degrees to the columns",
        "place": searched.place(peak.centre),
    }
    across = abs(peak.across) >= abs(peak.up)
    curved = -np.diff(searched.field[points[row] if across else points[:, column]].astype(float), 2)
    labels = "column" if across else "row", f"second difference ({UNITS[searched.name]})"
    drawing = np.arange(curved.size) + 1.0, curved, *labels
    yield Pattern(wave.described(**notes).score, drawing, (abs(peak.across), abs(peak.up)))


def _poles(searched: Searched, block: IndexBlock) -> Iterator[Pattern]:
    def spreads(rows: Indices) -> list[float]:
        """A wind's components turn once round the pole."""
        waves = np.fft.rfft(searched.field[rows].astype(float))[
            :, 2 if searched.name[0] in "uv" else 1 :
        ]
        found: list[float] = (np.sqrt(2 * np.vecdot(waves, waves).real) / rows.shape[1]).tolist()
        return found

    for pole, at, beside in (("south", 0, 1), ("north", -1, -2)):
        row = block.points[at]
        if abs(searched.grid.latitude[row]).min() > 90 - 1e-4:
            at_pole, nearby = spreads(block.points[[at, beside]])
            limit = float(np.fmax(POLE_SHARE * nearby, LEAST_AT_POLE * searched.least))
            rule = Rule(MANY_POLES, at_most(limit, 1.2 * limit), is_law=True)
            spread = searched.pattern("pole", at_pole, rule, block.zone).described(pole=pole)
            values = searched.field[row].astype(float)
            drawing = searched.grid.longitude[row] % 360, values, "longitude", UNITS[searched.name]
            yield Pattern(spread.score, drawing)


def worth_keeping(found: list[Pattern]) -> list[Pattern]:
    """The patterns beyond their limits, and each variable's worst of each kind."""
    ranked = sorted((p for p in found if np.isfinite(p.score.value)), key=lambda p: p.excess)
    worst = {(*each.score.address[:3], each.score.cell): each.score for each in ranked}.values()
    return [
        each if each.score in worst and each.excess > 0 else each._replace(drawing=None)
        for each in ranked
        if each.score in worst or each.excess > 0
    ]


def without_weather(found: list[Pattern]) -> list[Pattern]:
    """Loosens the limits of a pattern that few fields have: a front may follow the grid too."""
    counts = Counter((p.score.address.variable, p.identity) for p in found if p.excess > 0)

    def loosened(pattern: Pattern) -> Pattern:
        score, (_, metric, variable, *_) = pattern.score, pattern.score.address
        is_weatherlike = (metric, variable) == ("line", "omega")  # as squall lines and rims make it
        if counts[variable, pattern.identity] > FEW_FIELDS.get(metric, -1) and not is_weatherlike:
            return pattern
        above = (score.rule.limits or Limits()).above
        warn, fail = (end + LONE_LINE if metric == "line" else end * LONE_WAVE for end in above)
        rule = replace(score.rule, limits=at_most(warn, fail))
        return pattern._replace(score=replace(score, rule=rule))

    return [loosened(pattern) for pattern in found]
