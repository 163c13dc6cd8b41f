"""Reads a remote GRIB file in few requests: first its headers, then the messages that are used."""

import re
import threading
import uuid
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakKeyDictionary

from ..core.memory import Cache
from . import limits, remote
from .storage import Bytes, Location, Span

HEADER_BYTES = 2**12  # holds the labels of a message, with the coefficients of 137 hybrid levels
LARGEST_GAP = 2**17  # unwanted bytes that cost less than another request
LARGEST_REQUEST = 2**23  # unless one message is longer
BATCH_BYTES, PARALLEL_REQUESTS = 2**25, 16  # of the headers that are fetched together
KEPT_BYTES = 2**27  # of messages, in each process
# A line of wgrib's or wgrib2's inventory, or of ECMWF's index.
_OFFSET = re.compile(rb'^\d+(?:\.\d+)?:(\d{1,18}):|"_offset": *(\d{1,18})\b', re.MULTILINE)


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """The requests, in order, that cover these spans."""
    merged: list[Span] = []
    for offset, length in sorted(spans):
        start, covered = merged[-1] if merged else (0, 0)
        longer = max(covered, offset + length - start)
        is_near = offset - start - covered <= LARGEST_GAP and longer <= LARGEST_REQUEST
        if merged and (is_near or offset < start + covered):
            merged[-1] = start, longer
        else:
            merged.append((offset, length))
    return merged


def _holder(spans: Sequence[Span], offset: int, count: int) -> int | None:
    """Which of these ordered spans holds all of the bytes."""
    number = bisect_right(spans, offset, key=lambda span: span[0]) - 1
    return number if number >= 0 and offset + count <= sum(spans[number]) else None


def listed_offsets(location: Location, size: int) -> list[int]:
    """Where the index beside a file says that its messages begin; nothing if it does not fit."""
    path, query = remote.split_query(location.path)
    stem = re.sub(r"\.gri?b[12]?$", "", path)
    for name in dict.fromkeys([f"{path}.idx", f"{stem}.index", f"{path}.index"]):
        index = remote.fetch_if_present(name + query, limits.METADATA_BYTES, location.anonymous)
        offsets = sorted({int(wgrib or ecmwf) for wgrib, ecmwf in _OFFSET.findall(index)})
        is_within = offsets and offsets[-1] + 4 <= size
        if is_within and location.read(offsets[-1], 4).tobytes() == b"GRIB":
            return offsets
    return []


class RemoteHeaders:
    """Bytes for one pass from each message's header to the next, fetched ahead of need.

    An index file says only what to fetch early and in parallel. Every label and length is read
    from the GRIB file itself, so a stale index costs time and can change no result.
    """

    def __init__(self, location: Location, size: int) -> None:
        self._location, self._size = location, size
        offsets = listed_offsets(location, size) if size > LARGEST_GAP else []
        # With each header comes the end of the message before it, which is checked too.
        starts = [max(offset - HEADER_BYTES // 8, 0) for offset in (*offsets, size) if offsets]
        self._planned = merge_spans((at, min(HEADER_BYTES, size - at)) for at in starts)
        self._fetched: dict[int, Bytes] = {}
        self._block, self._block_start = b"", 0

    def read(self, offset: int, count: int) -> bytes:
        """`count` bytes from `offset`, out of what was fetched ahead if possible."""
        if (number := _holder(self._planned, offset, count)) is not None:
            if number not in self._fetched:
                self._fetch_batch(number)
            return self._fetched[number][offset - self._planned[number][0] :][:count].tobytes()
        beyond = offset - self._block_start - len(self._block)
        if offset < self._block_start or beyond + count > 0:
            # While headers lie close together, each request reaches further than the last.
            is_dense = not self._planned and beyond <= LARGEST_GAP
            ahead = min(8 * len(self._block), LARGEST_REQUEST) if is_dense else 0
            length = min(max(count, ahead, HEADER_BYTES), self._size - offset)
            self._block, self._block_start = self._location.read(offset, length).tobytes(), offset
        start = offset - self._block_start
        return self._block[start : start + count]

    def _fetch_batch(self, first: int) -> None:
        batch, total = [], 0
        for span in self._planned[first : first + 8 * PARALLEL_REQUESTS]:
            batch.append(span)
            if (total := total + span[1]) >= BATCH_BYTES:
                break
        pool = ThreadPoolExecutor(PARALLEL_REQUESTS)
        try:
            contents = pool.map(lambda span: self._location.read(*span), batch)
            self._fetched = dict(enumerate(contents, first))
        finally:
            pool.shutdown(cancel_futures=True)


_cache = Cache(KEPT_BYTES, lambda content: content.nbytes)
_locks: "WeakKeyDictionary[RemoteMessages, dict[int, threading.Lock]]" = WeakKeyDictionary()
"""For each file, a lock for every request that this process has made or is making."""


class RemoteMessages:
    """Reads the fields that an audit uses, fetching neighbouring ones in the same request."""

    def __init__(self, location: Location, fields: Iterable[Sequence[Span]]) -> None:
        self._location, self.name = location, location.name
        self._token = uuid.uuid4().hex  # a path may be written again, so it is no cache key
        whole = ((spans[0][0], sum(spans[-1]) - spans[0][0]) for spans in fields)
        self._requests = merge_spans(whole)

    def read(self, offset: int, count: int) -> Bytes:
        """As `Location.read`, but the caller may not change the result."""
        number = _holder(self._requests, offset, count)
        if number is None:
            return self._location.read(offset, count)
        key, fresh = (self._token, number), threading.Lock()
        with fresh:
            if (lock := _locks.setdefault(self, {}).setdefault(number, fresh)) is fresh:
                _cache.keep(RemoteMessages, key, self._location.read(*self._requests[number]))
        with lock:
            content: Bytes | None = _cache.find(RemoteMessages, key)
        # Neighbours are fetched once. If they were dropped, the audit reads in another order.
        if content is None:
            return self._location.read(offset, count)
        return content[offset - self._requests[number][0] :][:count]
