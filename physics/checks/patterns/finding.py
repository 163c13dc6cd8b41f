"""Looks for each pattern in one field, and says where it is."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field, Indices
from ...core.memory import Memory
from ...core.variables import UNITS
from ...core.words import number, place_name, quantity
from ...grids.grid import Grid
from ...grids.index_blocks import IndexBlock, index_blocks
from ...snapshot.snapshot import Snapshot
from ..readings import Symptom
from ..shared.scores import Score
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
LINE = 35.0, 150.0  # per cent of a line; and so much more over the root of its points
LATTICE = 10.0, 320.0
COASTS, NEAR_GROUND = 15.0, 850  # per cent more from that level down, where coasts are felt
LONE_LINE = 25.0  # per cent more for a line that few fields have, as a front
FEW_FIELDS = {"line": 2, "main": 4}
FAILING = 8.0  # per cent more
PEAK, FAILING_PEAK = 3.5, 1.25  # real spectra reach 3
LEAST_WAVE = 2.5  # times the least
LONE_WAVE = 1.7  # times more for a wave that few fields have; a hurricane's rings reach 4.5
STRATOSPHERE, WAVE_TRAINS = 150, 1.5  # hPa; from there up, real peaks are so much higher
POLE = 0.8, 5.0  # of the next row's spread, which is a circle; and times the least

_OPENING = "There is a pattern in $names$where that weather does not make: "
WAVE = Symptom(
    "pattern",
    _OPENING + "$variable$at has a fixed wave of $size, $length long, with $crests. Near $place, "
    "its height over the spectrum around it is $measure.",
    telling=2,
)
STEP = Symptom(
    "pattern",
    _OPENING + "$variable$at has a step of $size along the $line through $place. The share of that "
    "line which has it is $measure.",
    telling=1,
)
PATCHES = Symptom(
    "pattern",
    _OPENING + "$variable$at has steps of $size along every $period $line ($length), as between "
    "patches or tiles. The share of those lines which has one, over the rest, is $measure.",
    telling=3,
)
MANY_POLES = Symptom(
    "pole",
    _OPENING + "the $pole pole is one place, but $variable$at has many values there. Their spread "
    "is $measure.",
)

Drawing = tuple[Doubles, Doubles, str, str]


class Pattern(NamedTuple):
    score: Score
    drawing: Drawing | None = None
    identity: object = None
    """The same for one line or wave in other fields."""


class Looking(NamedTuple):
    grid: Grid
    field: Field
    name: str
    level: float | None
    least: float

    def size(self, value: float) -> str:
        return quantity(value, UNITS[self.name], self.name)

    def place(self, point: int) -> str:
        return place_name(self.grid.latitude[point], self.grid.longitude[point])

    def km(self, first: int, second: int) -> float:
        chord = np.linalg.norm(self.grid.position[first] - self.grid.position[second])
        return float(chord) * self.grid.radius / 1e3

    def score(
        self, metric: str, value: float, limits: tuple[float, float], symptom: Symptom, zone: str
    ) -> Score:
        return Score(metric, self.name, value, limits, symptom, None, self.level, zone)


_crossings = Memory(np.inf)


def patterns_in(snapshot: Snapshot, name: str, level: float | None) -> Iterator[Pattern]:
    grid, forecast, moment = snapshot.grid, snapshot.forecast, snapshot.moment
    least = max(LEAST[name], PACKING_STEPS * forecast.precision(name, moment, level))
    look = Looking(grid, snapshot.field(name, level), name, level, least)
    turn = moment.valid.toordinal() % 89 + moment.valid.hour + round((level or 0) / 25)
    for number_, block in enumerate(index_blocks(grid)):
        for along in ("column",) if block.is_strip else ("column", "row"):
            points = block.points if along == "column" else block.points.T
            closed = block.closed and along == "column"
            rows = _crossings.recall(
                grid,
                (number_, along),
                lambda: edges.crossings(points, closed=closed),  # noqa: B023
            )
            if found := edges.profile(look.field, rows, least, closed=closed):
                yield from _edges(look, block, along, points[len(points) // 2], found)
        if not block.is_strip:
            yield from _wave(look, block, turn)
        if block.closed:
            yield from _poles(look, block)


def _edges(
    look: Looking, block: IndexBlock, along: str, middle: Indices, found: edges.LineJumps
) -> Iterator[Pattern]:
    share = 100 * found.share
    independent = found.points
    if along == "row" and look.grid.kind == "regular":  # near a pole, a row is a short circle
        across = np.cos(np.radians(look.grid.latitude[middle[:-1]])) * block.points.shape[1]
        independent = np.minimum(independent, across)
    limit = (
        LINE[0] + LINE[1] / np.sqrt(independent) + COASTS * ((look.level or np.inf) >= NEAR_GROUND)
    )
    excess = np.nan_to_num(share - limit, nan=-np.inf, neginf=-np.inf)
    line = share.size // 2 if block.is_strip else int(np.argmax(excess))
    drawing = (
        np.arange(0.5, share.size, dtype=np.float64),
        share,
        along,
        "share of the line with a step (%)",
    )
    limits = limit.item(line), limit.item(line) + FAILING
    score = look.score("line", share.item(line), limits, STEP, block.zone)
    if score.excess > 0:
        notes = {
            "size": look.size(found.size[line]),
            "line": along,
            "place": look.place(middle[line]),
        }
        score = score._replace(notes=notes)
    yield Pattern(score, drawing, (along, int(middle[line])))
    if block.is_strip or not (best := edges.lattice(found)):
        return
    warn = LATTICE[0] + LATTICE[1] * best.chance
    score = look.score("lattice", 100 * best.contrast, (warn, warn + FAILING), PATCHES, block.zone)
    if score.excess > 0:
        lines = slice(best.phase, None, best.period)
        size = np.average(found.size[lines], weights=np.nan_to_num(share[lines]))
        km = best.period * look.km(*middle[middle.size // 2 :][:2])
        notes = {"size": look.size(size), "line": f"{along}s", "period": str(best.period)}
        score = score._replace(notes=notes | {"length": f"{number(km)} km"})
    yield Pattern(score, drawing)


def _wave(look: Looking, block: IndexBlock, turn: int) -> Iterator[Pattern]:
    points = peaks.window(block.points, turn)
    spacing = look.grid.zone_spacing[look.grid.zones.index(block.zone)]
    if points is None or not (
        peak := peaks.highest_peak(look.field, points, LEAST_WAVE * look.least, spacing)
    ):
        return
    warn = PEAK * (WAVE_TRAINS if (look.level or np.inf) <= STRATOSPHERE else 1)
    limits = warn, warn * FAILING_PEAK
    score = look.score("main", peak.height, limits, WAVE, block.zone)
    if score.excess <= 0:
        yield Pattern(score)
        return
    row, column = (side // 2 for side in points.shape)
    east, north = (
        look.km(peak.centre, points[at]) for at in ((row, column + 1), (row + 1, column))
    )
    km = 1 / np.hypot(peak.across / east, peak.up / north)
    angle = np.degrees(np.arctan2(peak.up / north, peak.across / east)) % 180
    notes = {
        "size": look.size(peak.amplitude),
        "length": f"{number(1 / np.hypot(peak.across, peak.up))} spacings ({number(km)} km)",
        "crests": f"crests at {min(angle, 180 - angle):.0f} degrees to the columns",
        "place": look.place(peak.centre),
    }
    across = abs(peak.across) >= abs(peak.up)
    curved = -np.diff(look.field[points[row] if across else points[:, column]].astype(float), 2)
    labels = "column" if across else "row", f"second difference ({UNITS[look.name]})"
    drawing = np.arange(curved.size) + 1.0, curved, *labels
    yield Pattern(score._replace(notes=notes), drawing, (abs(peak.across), abs(peak.up)))


def _poles(look: Looking, block: IndexBlock) -> Iterator[Pattern]:
    def spreads(rows: Indices) -> list[float]:
        """A wind's components turn once round the pole."""
        waves = np.fft.rfft(look.field[rows].astype(float))[:, 2 if look.name[0] in "uv" else 1 :]
        found: list[float] = (np.sqrt(2 * np.vecdot(waves, waves).real) / rows.shape[1]).tolist()
        return found

    for pole, at, beside in (("south", 0, 1), ("north", -1, -2)):
        row = block.points[at]
        if abs(look.grid.latitude[row]).min() > 90 - 1e-4:
            at_pole, nearby = spreads(block.points[[at, beside]])
            limit = float(np.fmax(POLE[0] * nearby, POLE[1] * look.least))
            score = look.score("pole", at_pole, (limit, 1.2 * limit), MANY_POLES, block.zone)
            values = look.field[row].astype(float)
            drawing = look.grid.longitude[row] % 360, values, "longitude", UNITS[look.name]
            yield Pattern(score._replace(notes={"pole": pole}), drawing)


def worth_keeping(found: list[Pattern]) -> list[Pattern]:
    """Of a snapshot: what is beyond its limit, and each variable's worst of each kind."""
    ranked = sorted((each for each in found if np.isfinite(each.score.value)), key=_excess)
    worst = {(each.score.metric, each.score.variable, each.score.zone): each for each in ranked}
    chosen = {id(each) for each in worst.values()}
    return [
        each if id(each) in chosen and _excess(each) > 0 else each._replace(drawing=None)
        for each in ranked
        if id(each) in chosen or _excess(each) > 0
    ]


def without_weather(found: list[Pattern]) -> list[Pattern]:
    """A front or a wave train may follow the grid by chance, but not at every level and time."""
    counts = Counter((p.score.variable, p.identity) for p in found if _excess(p) > 0)

    def judged(pattern: Pattern) -> Pattern:
        score, _, identity = pattern
        if counts[score.variable, identity] > FEW_FIELDS.get(score.metric, -1):
            return pattern
        is_line = score.metric == "line"
        warn, fail = (end + LONE_LINE if is_line else end * LONE_WAVE for end in score.limits)
        return pattern._replace(score=score._replace(limits=(warn, fail)))

    return [judged(pattern) for pattern in found]


def _excess(pattern: Pattern) -> float:
    return pattern.score.excess
