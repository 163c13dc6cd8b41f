"""Gathers the histograms behind the report's percentiles, for one snapshot or a stack."""

from collections import defaultdict

import numpy as np

from ..core.arrays import Doubles, Indices
from ..snapshot.snapshot import Snapshot
from ..statistics.histogram import side_by_side, sparse
from ..statistics.partition import Partition
from ..statistics.table import Table
from ..statistics.totals import Address, Pool, Totals, Views, add_into, when_of


class HistogramReducer:
    """Keeps histograms only for the rows that are reported, and pools them as they come.

    A stack's snapshots are told apart only where a row needs that, as they would fill much memory.
    """

    def __init__(self, snapshot: Snapshot, by_snapshot: Partition, views: Views) -> None:
        """`by_snapshot` has a slot for each zone of each snapshot in turn."""
        self._times, self._views = tuple(map(when_of, snapshot.moments)), views
        self._by_snapshot = by_snapshot
        self._zones = len(snapshot.grid.zones)
        self._together = by_snapshot.folded(self._zones)
        self._pooled: dict[Address, Doubles] = {}
        self._apart: dict[Address, Doubles] = defaultdict(by_snapshot.no_histograms)
        self._pools: dict[Address, list[Pool]] = {}

    def add(self, term: Address, bins: Indices) -> None:
        """Adds one field, given as `bins_of` its values."""
        pooled, by_place = None, defaultdict(list)
        for pool in self._views.pools(term):
            if pool.is_reported:
                by_place[pool.address.at()].append(pool)
        for place, pools in by_place.items():
            self._pools[place] = pools
            if len(self._times) > 1 and any(pool.address.along for pool in pools):
                self._by_snapshot.fill(self._apart[place], bins)
            else:
                pooled = self._together.histogram(bins) if pooled is None else pooled
                add_into(self._pooled, place, pooled)

    def add_to(self, totals: Totals) -> None:
        """Adds all the histograms to the totals."""
        from scipy.sparse import vstack

        tables = []
        if self._pooled:
            dense = np.array([*self._pooled.values()], np.float32).reshape(len(self._pooled), -1)
            tables.append(Table(tuple(self._pooled), self._times[:1], sparse(dense)))
        if self._apart:
            cells = np.arange(totals.regimes * len(self._times) * self._zones)
            in_turn = cells.reshape(totals.regimes, -1, self._zones).swapaxes(0, 1).ravel()
            adding, across = self._by_snapshot.members[in_turn], totals.regimes * self._zones
            rows = [side_by_side(adding @ sparse(each), across) for each in self._apart.values()]
            tables.append(Table(tuple(self._apart), self._times, vstack(rows, "csr")))
        for table in tables:
            totals.add("histograms", table, [self._pools[place] for place in table.places])
