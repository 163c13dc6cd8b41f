"""The running statistics behind a profile. Those of any two archives can be merged."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

from ..core.profile import Normal
from .totals import Address

DIGITS = 6

Key = tuple[Address, str]
"""An address with no time, and the name of a symptom."""


class Spread(NamedTuple):
    """The count, mean, standard deviation and range of some values."""

    samples: int
    mean: float
    deviation: float
    least: float
    greatest: float

    @classmethod
    def of(cls, value: float) -> "Spread":
        """The statistics of a single value."""
        return cls(1, value, 0.0, value, value)

    def plus(self, other: "Spread") -> "Spread":
        """The statistics of both sets of values together."""
        samples, gap = self.samples + other.samples, other.mean - self.mean
        squares = sum(side.samples * side.deviation**2 for side in (self, other))
        squares += gap**2 * self.samples * other.samples / samples
        ends = min(self.least, other.least), max(self.greatest, other.greatest)
        return Spread(
            samples, self.mean + gap * other.samples / samples, sqrt(squares / samples), *ends
        )


@dataclass
class Normals:
    """A Spread for each measurement and each cell, where a cell is a season, zone and regime."""

    cells: dict[Key, dict[str, Spread]] = field(default_factory=dict)

    def add(self, key: Key, cell: str, spread: Spread) -> None:
        """Merges a Spread into one cell."""
        cells = self.cells.setdefault(key, {})
        cells[cell] = cells[cell].plus(spread) if cell in cells else spread

    def merge(self, other: "Normals") -> None:
        """Adds all of the other's cells, in place."""
        for key, cells in other.cells.items():
            for cell, spread in cells.items():
                self.add(key, cell, spread)

    @classmethod
    def stored_in(cls, normals: Iterable[Normal]) -> "Normals":
        """Loads the normals that a profile stores."""
        return cls(
            {
                (
                    Address(n.check, n.metric, n.variable, n.band, n.level_hpa, n.top_hpa),
                    n.symptom,
                ): {cell: Spread(*spread) for cell, spread in n.cells.items() if spread[0] > 0}
                for n in normals
            }
        )

    def to_store(self) -> Iterator[Normal]:
        """The normals as a profile stores them, rounded to `DIGITS` digits."""

        def short(value: float) -> float:
            return float(f"{value:.{DIGITS}g}")

        for (address, symptom), cells in self.cells.items():
            yield Normal(
                check=address.check,
                metric=address.metric,
                symptom=symptom,
                variable=address.variable,
                band=address.band,
                level_hpa=address.level,
                top_hpa=address.top,
                cells={
                    cell: (
                        s.samples,
                        short(s.mean),
                        short(s.deviation),
                        short(s.least),
                        short(s.greatest),
                    )
                    for cell, s in cells.items()
                },
            )
