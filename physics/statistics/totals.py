"""The sums of an audit, by address. Those of any two parts of a forecast add up."""

from collections.abc import Collection, Hashable, Iterable
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from ..core.arrays import Doubles
from ..core.registry import declared
from ..core.report import Row
from .histogram import Histogram

GROUPS = 20
"""Tiles and days are divided at random into this many groups, which the bootstrap resamples."""

View = frozenset[str]
Key = TypeVar("Key", bound=Hashable)
Sums = TypeVar("Sums", NDArray[Any], Histogram)

TIME_AXES = frozenset({"lead", "start", "member"})
ALWAYS_REPORTED = [
    (),
    *((axis,) for axis in ("level", "zone", "band", "lead", "start", "member")),
    ("zone", "level"),
]


class Address(NamedTuple):
    """What a result row is about, less regime and zone, which are the first axes of its arrays.

    `level` and `top` are in hPa and `lead` is in hours. None, or the band `all`, means pooled.
    """

    check: str
    metric: str
    variable: str | None = None
    band: str = "all"
    level: float | None = None
    top: float | None = None
    lead: float | None = None
    start: datetime | None = None
    member: int | None = None

    @property
    def axes(self) -> View:
        """The names of the axes that are not pooled."""
        pooled = self.level is None, self.lead is None, self.start is None, self.member is None
        return _axes(self.band == "all", *pooled)

    @classmethod
    def of_row(cls, row: Row) -> "Address":
        """The address of a report's row."""
        start = row.start and row.start.replace(tzinfo=None)
        place = row.level_hpa, row.top_hpa, row.lead_hours, start, row.member
        return cls(row.check, row.metric, row.variable, row.band, *place)

    @property
    def when(self) -> tuple[float | None, datetime | None, int | None]:
        """The lead in hours, the start and the member."""
        return self.lead, self.start, self.member

    def of(self, metric: str) -> "Address":
        """The same address, for another of the check's metrics or terms."""
        return Address._make((self[0], metric, *self[2:]))

    def seen_in(self, view: View) -> "Address":
        """The address with every axis outside `view` pooled."""
        level, top = self[4:6] if "level" in view else (None, None)
        lead, start = self.lead if "lead" in view else None, self.start if "start" in view else None
        return Address(
            *self[:4], level, top, lead, start, self.member if "member" in view else None
        )


@cache
def _axes(*pooled: bool) -> View:
    names = ("band", "level", "lead", "start", "member")
    return frozenset(name for name, is_pooled in zip(names, pooled, strict=True) if not is_pooled)


class Views:
    """The combinations of axes for which sums are kept: for the report, and for the verdict."""

    def __init__(self, crossed: Iterable[Iterable[str]], varying: Collection[str]) -> None:
        self.broken: frozenset[tuple[str, float]] = frozenset()
        """The variables and levels with bad data, which are left out of sums over levels."""
        self.reported = {frozenset(view) for view in (*ALWAYS_REPORTED, *crossed)}
        self.distinguishing = frozenset({"level", "band", *varying})
        """The axes that have more than one value to tell apart."""
        self.judged = {frozenset({"level", "band", *more}) for more in ((), *zip(varying))}

    def pools(self, address: Address) -> list[tuple[Address, bool, bool]]:
        """Every address whose sums include this one's, with what `reports` says of it."""
        place = address._replace(check="", metric="", variable=None)
        pools = _pools(self, place)
        if self.is_broken(address):
            pools = [entry for entry in pools if entry[0].level]
        return [(Address._make(address[:3] + pool[3:]), a, b) for pool, a, b in pools]

    def is_broken(self, address: Address) -> bool:
        """Whether the address depends on a variable and level that has bad data."""
        return any(
            level in (address.level, address.top)
            and (name == address.variable or name in declared("checks")[address.check].inputs)
            for name, level in self.broken
        )

    def without(self, spoilt: Iterable[tuple[str, float]]) -> "Views":
        """A copy that leaves these variables and levels out of sums over levels."""
        views = copy(self)
        views.broken = frozenset(spoilt)
        return views

    def reports(self, address: Address) -> tuple[bool, bool]:
        """Whether the report has rows for it with zones pooled, and zone by zone."""
        axes = address.axes
        return axes in self.reported, axes | {"zone"} in self.reported


@lru_cache(maxsize=1024)
def _pools(views: Views, address: Address) -> list[tuple[Address, bool, bool]]:
    apart = address.band != "all"
    kept = (
        view - {"zone"} for view in views.reported | views.judged if "band" in view or not apart
    )
    return [(pool, *views.reports(pool)) for pool in {address.seen_in(view) for view in kept}]


def add_into(table: dict[Key, Sums], key: Key, values: Sums) -> None:
    """Adds `values` to `table[key]` in place, starting from a copy if the key is new."""
    if key in table:
        table[key] += values
    else:
        table[key] = values.copy()


@dataclass
class Totals:
    """All the sums and histograms of an audit, or of a part of one, by address."""

    own: dict[Address, Doubles] = field(default_factory=dict)
    """The forecast's sums, by regime, zone and kind of sum."""
    histograms: dict[Address, Histogram] = field(default_factory=dict)
    """Histograms of the magnitude, with zones pooled where the report pools them."""
    compared: dict[Address, Doubles] = field(default_factory=dict)
    """Paired sums, by regime, zone, dataset (forecast, reference), group and kind of sum."""

    def add(self, views: Views, address: Address, sums: Doubles, bins: Histogram | None) -> None:
        """Adds one field's sums and histogram to every pooled address that includes it."""
        for pool, pooled, zoned in views.pools(address):
            add_into(self.own, pool, _regimes_needed(sums, pool, pooled or zoned))
            if bins and (pooled or zoned):
                add_into(self.histograms, pool, bins if zoned else bins.zones_pooled())

    def add_compared(self, views: Views, address: Address, sums: Doubles) -> None:
        """Adds one pair's sums to every pooled address that includes it."""
        for pool, pooled, zoned in views.pools(address):
            add_into(self.compared, pool, _regimes_needed(sums, pool, pooled or zoned))

    def merge(self, other: "Totals") -> None:
        """Adds all of the other's sums, in place."""
        for name, table in vars(other).items():
            for address, values in table.items():
                add_into(getattr(self, name), address, values)


def _regimes_needed(sums: Doubles, pool: Address, reported: bool) -> Doubles:
    """To keep long forecasts small, the verdict follows only the regime `all` through time."""
    return sums if reported or pool[6:] == (None, None, None) else sums[:1]
