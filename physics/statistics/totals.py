"""The sums of an audit, by address. Those of any two parts of a forecast add up."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Literal, NamedTuple, TypeVar

from ..core.arrays import Doubles
from ..core.registry import declared
from ..core.report import Row
from ..forecast.model import Moment
from .table import Table

GROUPS = 20
"""Tiles and days are divided at random into this many groups, which the bootstrap resamples."""

View = frozenset[str]
Key = TypeVar("Key", bound=Hashable)
When = tuple[float | None, datetime | None, int | None]
"""Lead in hours, start and member, each None where pooled."""
Kind = Literal["own", "compared", "histograms"]
"""`own` are the forecast's sums, by regime, zone and kind of sum. `compared` are paired sums, by
regime, zone, dataset (forecast, reference), group and kind of sum. `histograms` are of the
magnitude, by regime, zone and bin."""

POOLED: When = None, None, None

TIME_AXES = frozenset({"lead", "start", "member"})
ALWAYS_REPORTED = [
    (),
    *((axis,) for axis in ("level", "zone", "band", "lead", "start", "member")),
    ("zone", "level"),
]


class Address(NamedTuple):
    """What a result row is about, less regime and zone, which are the first axes of its arrays.

    `level` and `top` are in hPa and `lead` is in hours. None, or the band `all`, means pooled.
    An address with `along` is a time series: it stands for every lead, start or member at once,
    and its arrays have a further axis in front for them.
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
    along: View = frozenset()

    @property
    def axes(self) -> View:
        """The names of the axes that are not pooled."""
        pooled = self.level is None, self.lead is None, self.start is None, self.member is None
        return _axes(self.along, self.band == "all", *pooled)

    @classmethod
    def of_row(cls, row: Row) -> "Address":
        """The address of a report's row."""
        start = row.start and row.start.replace(tzinfo=None)
        place = row.level_hpa, row.top_hpa, row.lead_hours, start, row.member
        return cls(row.check, row.metric, row.variable, row.band, *place)

    @property
    def when(self) -> When:
        """The lead in hours, the start and the member."""
        return self.lead, self.start, self.member

    @property
    def times(self) -> When | View:
        """What tells the snapshots behind it: `when`, or for a time series its axes."""
        return self.along or self.when

    def at(self, when: When = POOLED) -> "Address":
        """The same place at one time, or by default over all times."""
        return Address(*self[:6], *when)

    def series(self, along: View) -> "Address":
        """The same place, as a time series along those axes."""
        return Address(*self[:6], None, None, None, along)

    def of(self, metric: str) -> "Address":
        """The same address, for another of the check's metrics or terms."""
        return Address._make((self[0], metric, *self[2:]))

    def seen_in(self, view: View) -> "Address":
        """The address with every axis outside `view` pooled."""
        level, top = self[4:6] if "level" in view else (None, None)
        return Address(*self[:4], level, top, *seen_in(view, self.when), self.along & view)


def when_of(moment: Moment) -> When:
    """A snapshot's lead, start and member."""
    return moment.lead_hours, moment.start, moment.member


def seen_in(view: View, when: When) -> When:
    """A time with every axis outside `view` pooled."""
    lead, start, member = when
    return (
        lead if "lead" in view else None,
        start if "start" in view else None,
        member if "member" in view else None,
    )


@cache
def _axes(along: View, *pooled: bool) -> View:
    names = ("band", "level", "lead", "start", "member")
    return along.union(name for name, is_pooled in zip(names, pooled, strict=True) if not is_pooled)


class Pool(NamedTuple):
    """An address or a time series for which sums are kept."""

    address: Address
    is_reported: bool

    @property
    def has_regimes(self) -> bool:
        """To keep long forecasts small, the verdict follows only the regime `all` through time."""
        return self.is_reported or not self.address.along


class Views:
    """The combinations of axes for which sums are kept: for the report, and for the verdict."""

    def __init__(self, crossed: Iterable[Iterable[str]], moments: Sequence[Moment]) -> None:
        leads, starts, members = map(set, zip(*map(when_of, moments), strict=True))
        counts = {"lead": len(leads), "start": len(starts), "member": len(members)}
        varying = [axis for axis, count in counts.items() if count > 1]
        self.time_axes = TIME_AXES - {"member"} if members == {None} else TIME_AXES
        self.broken: frozenset[tuple[str, float]] = frozenset()
        """The variables and levels with bad data, which are left out of sums over levels."""
        self.reported = {frozenset(view) for view in (*ALWAYS_REPORTED, *crossed)}
        self.distinguishing = frozenset({"level", "band", *varying})
        """The axes that have more than one value to tell apart."""
        self.judged = {frozenset({"level", "band", *more}) for more in ((), *zip(varying))}

    def pools(self, term: Address) -> list[Pool]:
        """Every address, and every time series, whose sums include those of one field."""
        return _pools(self, term)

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


@lru_cache(maxsize=4096)
def _pools(views: Views, term: Address) -> list[Pool]:
    kept = (view for view in views.reported | views.judged if "band" in view or term.band == "all")
    pools = {term.seen_in(view).series(view & views.time_axes) for view in kept}
    return [
        Pool(pool, any(views.reports(pool)))
        for pool in sorted(pools, key=lambda pool: sorted(pool.axes))
        if pool.level or not views.is_broken(term)
    ]


def add_into(table: dict[Key, Doubles], key: Key, values: Doubles) -> None:
    """Adds `values` to `table[key]` in place, starting from a copy if the key is new."""
    if key in table:
        table[key] += values
    else:
        table[key] = values.copy()


class Section(NamedTuple):
    """Which table of the totals holds an address."""

    kind: Kind
    along: View
    has_regimes: bool


@dataclass
class Totals:
    """All the sums and histograms of an audit, or of a part of one, in a few large tables."""

    regimes: int
    zones: int
    tables: dict[Section, Table[Address]] = field(default_factory=dict)

    def add(self, kind: Kind, terms: Table[Address], pools: Iterable[Iterable[Pool]]) -> None:
        """Adds the sums of some snapshots. `pools` are those of each of its places."""
        joining = defaultdict(list)
        for number, own in enumerate(pools):
            for pool in own:
                joining[pool.address.along, pool.has_regimes].append((number, pool.address))
        for (along, has_regimes), members in joining.items():
            kept = terms
            if not has_regimes:
                kept = replace(
                    terms, values=terms.values[:, : terms.values.shape[1] // self.regimes]
                )
            self._include(
                Section(kind, along, has_regimes), kept.pooled(members, partial(seen_in, along))
            )

    def _include(self, section: Section, table: Table[Address]) -> None:
        """Adds a table whose rows are already pooled."""
        self.tables[section] = own.plus(table) if (own := self.tables.get(section)) else table

    def merge(self, other: "Totals") -> None:
        """Adds all of the other's sums."""
        for section, table in other.tables.items():
            self._include(section, table)

    def addresses(self, *kinds: Kind) -> Iterator[Address]:
        """Every address and time series that has sums of those kinds."""
        for section, table in self.tables.items():
            yield from table.places if section.kind in kinds else ()
