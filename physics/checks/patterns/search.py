"""Looks for each pattern in one field, and says where it is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Field, Indices
from ...core.memory import Cache
from ...core.variables import UNITS
from ...core.words import number, place_name, quantity
from ...forecast.model import Moment
from ...grids.grid import Grid
from ...grids.index_blocks import IndexBlock, index_blocks
from ...snapshot.snapshot import Snapshot
from . import edges, peaks
from .pattern import Drawing, Pattern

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
FAILING_MARGIN = 8.0  # per cent more
PEAK, FAILING_PEAK = 3.5, 1.25  # real spectra reach 3
LEAST_WAVE = 2.5  # times the least
STRATOSPHERE, WAVE_TRAINS = 150, 1.5  # hPa; from there up, real peaks are so much higher

_crossings = Cache(np.inf)


class Searched(NamedTuple):
    """One field in one block of the grid. `fields`, `moments` and `least` are by snapshot."""

    grid: Grid
    block: IndexBlock
    name: str
    level: float | None
    fields: Field
    moments: Sequence[Moment]
    least: Sequence[float]
    """The least amplitude that counts."""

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

    def pattern(
        self, metric: str, position: int, value: float, warn: float, fail: float
    ) -> Pattern:
        """A score of this field, in the snapshot at `position`."""
        where = self.name, self.level, self.moments[position], self.block.zone
        return Pattern(metric, *where, value, warn, fail)


def patterns_in(snapshot: Snapshot, name: str, level: float | None) -> Iterator[Pattern]:
    """The most marked line, lattice, wave and pole of one field, in each block and snapshot."""
    grid, moments = snapshot.dataset.grid, snapshot.moments
    packing = (snapshot.forecast.precision(name, moment, level) for moment in moments)
    least = [max(LEAST[name], PACKING_STEPS * step) for step in packing]
    for index, block in enumerate(index_blocks(grid)):
        fields = snapshot.by_moment(snapshot.field(name, level))
        searched = Searched(grid, block, name, level, fields, moments, least)
        for along in ("column",) if block.is_strip else ("column", "row"):
            yield from _edges(searched, index, along)
        if not block.is_strip:
            yield from filter(None, (_wave(searched, at) for at in range(len(moments))))
        if block.closed:
            yield from _poles(searched)


def _edges(searched: Searched, index: int, along: str) -> Iterator[Pattern]:
    block, grid = searched.block, searched.grid
    points = block.points if along == "column" else block.points.T
    closed, middle = block.closed and along == "column", points[len(points) // 2]
    rows = _crossings.get_or_compute(
        grid, (index, along), lambda: edges.crossings(points, closed=closed)
    )
    found = edges.line_jumps(searched.fields, rows, searched.least, closed=closed)
    yield from _steps(searched, along, middle, found)
    if not block.is_strip:
        yield from _lattices(searched, along, middle, found)


def _shares_drawn(found: edges.LineJumps, position: int, along: str) -> Drawing:
    share = 100 * found.share[position]
    lines = np.arange(0.5, share.size, dtype=np.float64)
    return lines, share, along, "share of the line with a step (%)"


def _steps(
    searched: Searched, along: str, middle: Indices, found: edges.LineJumps
) -> Iterator[Pattern]:
    block, share, independent = searched.block, 100 * found.share, found.points
    if along == "row" and searched.grid.kind == "regular":  # near a pole, a row is a short circle
        across = np.cos(np.radians(searched.grid.latitude[middle[:-1]])) * block.points.shape[1]
        independent = np.minimum(independent, across)
    feels_coasts = (searched.level or np.inf) >= NEAR_GROUND
    limits = LINE + LINE_BY_CHANCE / np.sqrt(independent) + COASTS * feels_coasts
    for position, worst in enumerate(np.fmax(share - limits, -np.inf).argmax(axis=1).tolist()):
        line = share.shape[1] // 2 if block.is_strip else worst
        value, warn = share.item(position, line), limits.item(position, line)
        step = searched.pattern("line", position, value, warn, warn + FAILING_MARGIN)
        if step.excess > 0:
            size = searched.size(found.size[position, line])
            notes = {"size": size, "line": along, "place": searched.place(middle[line])}
            step = step._replace(notes=notes, drawing=_shares_drawn(found, position, along))
        yield step._replace(identity=(along, middle.item(line)))


def _lattices(
    searched: Searched, along: str, middle: Indices, found: edges.LineJumps
) -> Iterator[Pattern]:
    for position, (period, phase, contrast, chance) in edges.lattices(found):
        warn = LATTICE + LATTICE_BY_CHANCE * chance
        lattice = searched.pattern("lattice", position, 100 * contrast, warn, warn + FAILING_MARGIN)
        if lattice.excess > 0:
            lines = position, slice(phase, None, period)
            size = np.average(found.size[lines], weights=np.nan_to_num(found.share[lines]))
            km = number(period * searched.km(*middle[middle.size // 2 :][:2]))
            notes = {"size": searched.size(size), "line": f"{along}s"}
            notes |= {"period": str(period), "length": f"{km} km"}
            lattice = lattice._replace(notes=notes, drawing=_shares_drawn(found, position, along))
        yield lattice


def _wave(searched: Searched, position: int) -> Pattern | None:
    field, valid = searched.fields[position], searched.moments[position].valid
    turn = valid.toordinal() % 89 + valid.hour + round((searched.level or 0) / 25)
    points, least = peaks.window(searched.block.points, turn), LEAST_WAVE * searched.least[position]
    spacing = searched.grid.zone_spacing[searched.grid.zones.index(searched.block.zone)]
    if points is None or not (peak := peaks.highest_peak(field, points, least, spacing)):
        return None
    warn = PEAK * (WAVE_TRAINS if (searched.level or np.inf) <= STRATOSPHERE else 1)
    wave = searched.pattern("main", position, peak.height, warn, warn * FAILING_PEAK)
    if wave.excess <= 0:
        return wave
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
    curved = -np.diff(field[points[row] if across else points[:, column]].astype(float), 2)
    labels = "column" if across else "row", f"second difference ({UNITS[searched.name]})"
    drawing = np.arange(curved.size) + 1.0, curved, *labels
    return wave._replace(notes=notes, drawing=drawing, identity=(abs(peak.across), abs(peak.up)))


def _poles(searched: Searched) -> Iterator[Pattern]:
    first_wave = 2 if searched.name[0] in "uv" else 1  # a wind's components turn once round a pole
    for pole, ends in (("south", [0, 1]), ("north", [-1, -2])):
        rows = searched.block.points[ends]
        if abs(searched.grid.latitude[rows[0]]).min() <= 90 - 1e-4:
            continue
        values = searched.fields.take(rows, axis=1).astype(float)
        waves = np.fft.rfft(values)[..., first_wave:]
        spreads = np.sqrt(2 * np.vecdot(waves, waves).real) / rows.shape[1]
        for position, (at_pole, nearby) in enumerate(spreads.tolist()):
            limit = float(np.fmax(POLE_SHARE * nearby, LEAST_AT_POLE * searched.least[position]))
            spread = searched.pattern("pole", position, at_pole, limit, 1.2 * limit)
            if spread.excess > 0:
                longitude, units = searched.grid.longitude[rows[0]] % 360, UNITS[searched.name]
                drawing = longitude, values[position, 0], "longitude", units
                spread = spread._replace(notes={"pole": pole}, drawing=drawing)
            yield spread
