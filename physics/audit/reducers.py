"""Reduces the residual fields of one snapshot, or of a stack, to sums."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks.contract import Check, Residual
from ..core.arrays import Components, Doubles, Field
from ..core.pointwise import take
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from ..statistics.partition import UNIT_AREA, Partition, bins_of, regime_bits
from ..statistics.table import Table
from ..statistics.totals import GROUPS, Address, Kind, Totals, Views, add_into, when_of
from .event_sums import EventReducer
from .histograms import HistogramReducer
from .overlap import Overlap, Side

NAN = np.float32(np.nan)


class BandFields(NamedTuple):
    """Fields of one band, which count wherever `where` is not NaN."""

    band: str
    terms: dict[str, Components]
    where: Field


def address_of(check: Check, residual: Residual) -> Address:
    """The address of one residual of a check, but for its time."""
    return Address(
        check.name, residual.metric, residual.variable, "all", residual.level, residual.top
    )


def _terms(residual: Residual) -> dict[str, Components]:
    return {residual.metric: residual.values, **residual.parts}


def _is_banded(check: Check, residual: Residual) -> bool:
    wanted = residual.banded or (check.banded and residual.metric == "main")
    return wanted and not residual.sampled


def _by_band(split: list[dict[str, Field]]) -> dict[str, Components]:
    return {band: tuple(component[band] for component in split) for band in split[0]}


class Partitions:
    """The Partition of every point of a grid (`whole`), and that of its sample."""

    def __init__(self, snapshot: Snapshot, slot: NDArray[Any], slots: int) -> None:
        self.grid = grid = snapshot.grid
        self._regimes, self._slots = len(snapshot.regimes) + 1, slots
        bits = regime_bits(list(snapshot.regimes.values()), grid.size)
        self._labels = grid.area / UNIT_AREA, bits, slot
        self.whole = self._partition(*self._labels)

    @classmethod
    def by_zone(cls, snapshot: Snapshot) -> "Partitions":
        """Those with a slot for each zone; in a stack, for each zone of each snapshot in turn."""
        zones, count = len(snapshot.grid.zones), len(snapshot.moments)
        firsts = np.arange(0, zones * count, zones, dtype=np.min_scalar_type(zones * count))
        slots = snapshot.grid.zone.reshape(count, -1) + firsts[:, None]
        return cls(snapshot, slots.ravel(), zones * count)

    def _partition(self, weight: Field, bits: NDArray[Any], slot: NDArray[Any]) -> Partition:
        return Partition(weight, bits, self._regimes, slot, self._slots)

    @cached_property
    def sample(self) -> Partition:
        if self.grid.sample.size == self.grid.size:
            return self.whole
        weight, bits, slot = (self.grid.sampled(labels) for labels in self._labels)
        return self._partition(weight * (self.grid.size / weight.size), bits, slot)

    def sums(self, series: BandFields) -> dict[str, Doubles]:
        """Each term's sums, over the whole grid or its sample according to the fields' size."""
        partition = self.whole if series.where.size == self.grid.size else self.sample
        each = partition.sums_of_each(list(series.terms.values()), series.where)
        return dict(zip(series.terms, each, strict=True))


def _at_sample(grid: Grid, values: Components) -> Components:
    return tuple(grid.sampled(part) if part.size == grid.size else part for part in values)


def _bands(
    grid: Grid, metric: str, sampled: Components, small: Sequence[Field]
) -> Iterator[BandFields]:
    split = [grid.split(*both) for both in zip(sampled, small, strict=True)]
    for band, values in _by_band(split).items():
        yield BandFields(band, {metric: values}, values[0])


class OwnReducer:
    """Sums the forecast's residuals on their own, by regime, zone and band."""

    def __init__(self, snapshot: Snapshot, views: Views) -> None:
        self.snapshot, self._views = snapshot, views
        self.partitions = Partitions.by_zone(snapshot)
        self._histograms = HistogramReducer(snapshot, self.partitions.sample, views)
        self._sums: dict[Address, Doubles] = {}
        self._to_split: list[tuple[Address, Components, Collection[int]]] = []
        self._to_filter: list[Field] = []

    def add(self, check: Check, residual: Residual) -> None:
        """Sums a residual and its parts."""
        address, grid, terms = address_of(check, residual), self.partitions.grid, _terms(residual)
        # Filling bins does not vectorise, so histograms are of the sample alone.
        binned = {name: _at_sample(grid, terms[name]) for name in terms if name in check.metrics}
        sampled = binned.get(residual.metric) or _at_sample(grid, residual.values)
        self._add(address, BandFields("all", terms, residual.values[0]), residual.absent)
        for name, values in binned.items():
            self._histograms.add(address.of(name), bins_of(values, sampled[0]))
        if _is_banded(check, residual):
            if len(self._to_filter) + len(sampled) > grid.fields_per_pass:
                self._split()
            self._to_split.append((address, sampled, residual.absent))
            self._to_filter += residual.values
            if len(self._to_filter) >= grid.fields_per_pass:
                self._split()

    def _split(self) -> None:
        """Splits by scale the residuals that were waiting to be filtered together."""
        grid = self.partitions.grid
        small = iter(grid.grid_bands(self._to_filter))
        for address, sampled, absent in self._to_split:
            for series in _bands(grid, address.metric, sampled, [next(small) for _ in sampled]):
                self._add(address, series, absent)
                bins = bins_of(series.terms[address.metric], series.where)
                self._histograms.add(address._replace(band=series.band), bins)
        self._to_split, self._to_filter = [], []

    def _add(self, address: Address, series: BandFields, absent: Collection[int]) -> None:
        for name, sums in self.partitions.sums(series).items():
            by_snapshot = sums.reshape(len(sums), len(self.snapshot.moments), -1).swapaxes(0, 1)
            if absent:
                by_snapshot[list(absent)] = 0
            add_into(self._sums, address._replace(metric=name, band=series.band), by_snapshot)

    def add_to(self, totals: Totals) -> None:
        """Adds all that was summed to the totals."""
        self._split()
        _empty_into(totals, "own", self._sums, self.snapshot, self._views)
        self._histograms.add_to(totals)


def _empty_into(
    totals: Totals, kind: Kind, sums: dict[Address, Doubles], snapshot: Snapshot, views: Views
) -> None:
    """Moves sums, whose first axis is the snapshot's moments, into the totals."""
    if places := tuple(sums):
        times = tuple(map(when_of, snapshot.moments))
        values = np.array([sums.pop(place) for place in places]).reshape(
            len(places) * len(times), -1
        )
        totals.add(kind, Table(places, times, values), map(views.pools, places))


class PairReducer:
    """Sums the forecast and the reference over the same places and scales, group by group."""

    def __init__(
        self,
        snapshots: tuple[Snapshot, ...],
        overlap: Overlap,
        views: Views,
        events: EventReducer,
    ) -> None:
        self._events = events
        self._snapshot, self._views = snapshots[0], views
        self._paired: dict[Address, Doubles] = {}
        self._overlap, self._zones = overlap, len(snapshots[0].grid.zones)
        day = self._snapshot.moment.valid.toordinal()
        self._partitions = [
            Partitions(snapshot, side.zone * GROUPS + side.groups(day), self._zones * GROUPS)
            for snapshot, side in zip(snapshots, overlap.sides, strict=True)
        ]
        self._waiting: dict[Address, Residual] = {}

    def add(self, check: Check, side: int, residual: Residual) -> None:
        """Takes a residual of side 0 (forecast) or 1 (reference), and sums once both have come."""
        if check.across_grids == "never" and 0 not in self._overlap.cutoffs:
            return
        address = address_of(check, residual)
        if (other := self._waiting.pop(address, None)) is None:
            self._waiting[address] = residual
            return
        pair = (other, residual) if side else (residual, other)
        ours, theirs = (self._sums(check, index, pair[index], pair[1 - index]) for index in (0, 1))
        for name, band in (key for key in ours if key in theirs):
            both = np.stack([ours[name, band], theirs[name, band]], axis=2)
            add_into(self._paired, address._replace(metric=name, band=band), both)

    def add_to(self, totals: Totals) -> None:
        """Adds all that was summed to the totals."""
        _empty_into(totals, "compared", self._paired, self._snapshot, self._views)

    def _sums(
        self, check: Check, index: int, residual: Residual, other: Residual
    ) -> dict[tuple[str, str], Doubles]:
        side, partitions = self._overlap.sides[index], self._partitions[index]
        kept = side.alike if check.across_grids == "never" else side.cutoff >= 0
        whole_grids = side.inward.source.size, side.grid.size
        if residual.sampled:
            kept = side.grid.sampled(kept)
        if check.same_points and self._overlap.identical:
            kept = kept & ~np.isnan(other.values[0])
        elif check.same_points and (other.values[0].size, kept.size) == whole_grids:
            kept = kept & side.inward.labels(~np.isnan(other.values[0]))
        values = tuple(np.where(kept, part, NAN) for part in residual.values)
        common = replace(residual, values=values)
        filtered = check.across_grids == "filter" and not (self._overlap.alike or residual.sampled)
        if filtered:
            bands = list(self._filtered(check, common, side))
        else:
            bands = [BandFields("all", _terms(common), values[0])]
            if _is_banded(check, common):
                sampled, small = _at_sample(side.grid, values), side.grid.grid_bands(values)
                bands += _bands(side.grid, common.metric, sampled, small)
        is_whole = not self._views.is_broken(address_of(check, residual))
        for band, terms, _ in bands if check.is_balance and is_whole else ():
            if "main" in terms and band in ("all", "grid"):
                self._events.add((check.name, band), index, _at_sample(side.grid, terms["main"]))
        return {
            (name, series.band): sums.reshape(-1, self._zones, GROUPS, 5)
            for series in bands
            for name, sums in partitions.sums(series).items()
        }

    def _filtered(self, check: Check, residual: Residual, side: Side) -> Iterator[BandFields]:
        absent = np.isnan(residual.values[0])
        for name, values in _terms(residual).items():
            banded = name == residual.metric and _is_banded(check, residual)
            split = [
                self._overlap.common_scales(side, np.where(absent, NAN, part), banded=banded)
                for part in values
            ]
            for band, parts in _by_band(split).items():
                yield BandFields(band, {name: parts}, parts[0])


class StormReducer:
    """Sums around each cyclone centre."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._numbers = [track.number for part in snapshot.parts for track in part.tracks]
        self._sums: dict[str, Doubles] = {}
        if not self._numbers:
            return
        grid, radius = snapshot.dataset.grid, snapshot.cyclone_radius
        discs = [
            grid.within(centre.lat, centre.lon, radius)[0] + np.int32(position * grid.size)
            for position, part in enumerate(snapshot.parts)
            for centre in part.centres
        ]
        self._points = np.concatenate(discs)
        storm = np.repeat(np.arange(len(discs)), [disc.size for disc in discs])
        weight = snapshot.grid.area[self._points] / UNIT_AREA
        self._partition = Partition(weight, np.ones_like(storm), 1, storm, len(discs))

    def add(self, check: Check, residual: Residual) -> None:
        """Adds a check's main residual to the sums of each storm."""
        is_main = residual.metric == "main" and not (residual.variable or residual.sampled)
        if self._numbers and is_main:
            values = tuple(take(part, self._points) for part in residual.values)
            add_into(self._sums, check.name, self._partition.sums(values, values[0])[0])

    def add_to(self, sums: dict[tuple[int, str], Doubles]) -> None:
        """Adds all that was summed to those by track number and check."""
        for check, by_storm in self._sums.items():
            for number, storm in zip(self._numbers, by_storm, strict=True):
                add_into(sums, (number, check), storm)
