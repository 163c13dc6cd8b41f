"""Rows of numbers by place and time, in one matrix. Pooling is a product with another matrix."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

Place = TypeVar("Place", bound=Hashable)
Time = tuple[Any, ...]


def _numbered(keys: Iterable[Hashable]) -> dict[Any, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


@dataclass(frozen=True, eq=False)
class Table(Generic[Place]):
    """`values` is dense or sparse. It has a row for each of the `times`, place after place."""

    places: tuple[Place, ...]
    times: tuple[Time, ...]
    values: Any

    @cached_property
    def _numbers(self) -> dict[Place, int]:
        return _numbered(self.places)

    def __contains__(self, place: Place) -> bool:
        return place in self._numbers

    def __getitem__(self, place: Place) -> Any:
        """A place's rows, one for each time."""
        first = self._numbers[place] * len(self.times)
        return self.values[first : first + len(self.times)]

    def pooled(
        self, pools: Sequence[tuple[int, Place]], time_of: Callable[[Time], Time]
    ) -> "Table[Place]":
        """The sums of rows. Each of `pools` is the number of a place, and a pool that it joins."""
        from scipy.sparse import csr_array

        places = _numbered(pool for _, pool in pools)
        pooled_times = [time_of(time) for time in self.times]
        times = _numbered(sorted(set(pooled_times)))
        rows = _rows([places[p] for _, p in pools], [times[t] for t in pooled_times], len(times))
        columns = _rows([number for number, _ in pools], range(len(self.times)), len(self.times))
        shape = len(places) * len(times), self.values.shape[0]
        adding = csr_array((np.ones(rows.size, self.values.dtype), (rows, columns)), shape)
        return Table(tuple(places), tuple(times), adding @ self.values)

    def plus(self, other: "Table[Place]") -> "Table[Place]":
        """The sum of two tables, with the places and the times of both."""
        if (self.places, self.times) == (other.places, other.times):
            return replace(self, values=self.values + other.values)
        places = _numbered((*self.places, *other.places))
        times = _numbered(sorted({*self.times, *other.times}))
        height = len(places) * len(times)
        ours, theirs = (
            _rows([places[p] for p in each.places], [times[t] for t in each.times], len(times))
            for each in (self, other)
        )
        if isinstance(self.values, np.ndarray):
            values = np.zeros((height, self.values.shape[1]))
            values[ours] = self.values
            values[theirs] += other.values
        else:
            values = _moved(self.values, ours, height) + _moved(other.values, theirs, height)
        return Table(tuple(places), tuple(times), values)


def _rows(places: Iterable[int], times: Iterable[int], times_in_all: int) -> Any:
    return np.add.outer(times_in_all * np.fromiter(places, int), np.fromiter(times, int)).ravel()


def _moved(sparse: Any, rows: Any, height: int) -> Any:
    """A sparse matrix of `height` rows, with those of another at `rows`."""
    order = np.argsort(rows)
    if (np.diff(order) < 0).any():
        sparse = sparse[order]
    lengths = np.zeros(height + 1, sparse.indptr.dtype)
    lengths[rows[order] + 1] = np.diff(sparse.indptr)
    starts = np.cumsum(lengths, dtype=lengths.dtype)
    return type(sparse)((sparse.data, sparse.indices, starts), (height, sparse.shape[1]))
