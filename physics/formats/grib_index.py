"""Finds the fields of a GRIB file and reads their labels.

ecCodes decodes grids and values. The few labels that an audit needs are read here, from their
fixed places in the WMO templates: that is many times faster, separates fields that share a
message, and keeps malformed framing away from a library that may abort on it.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from . import limits
from .damage import damaged, parsing, truncated
from .grib_remote import RemoteHeaders
from .storage import Location, Read, Span

SECONDS = {0: 60, 1: 3600, 2: 86400, 10: 10800, 11: 21600, 12: 43200}
SECONDS_1, SECONDS_2 = SECONDS | {13: 900, 14: 1800, 254: 1}, SECONDS | {13: 1}
# GRIB 1 level types as their GRIB 2 equivalents.
SURFACES_1 = {1: 1, 8: 8, 100: 100, 102: 101, 103: 102, 105: 103, 109: 105, 210: 100}
# Product templates: where the member number is, and where the statistics begin.
TEMPLATES = {0: (None, None), 1: (35, None), 2: (None, None), 8: (None, 34), 11: (35, 37)}
TEMPLATES |= {12: (None, 36), 60: (35, None), 61: (35, 44)}
TEMPLATES |= {15: (None, None), 117: (35, None), 118: (35, 43)}
LARGE_ENSEMBLES = (117, 118)  # these give a member four octets
ECMWF, NCEP = 98, 7
LONGEST_HEADING = 256  # bytes that a bulletin may put before its message
BEGINNING, END = re.compile(rb"GRIB...[\x01\x02]", re.DOTALL), b"7777"
CUT_BEGINNING = re.compile(rb"(^|[\0\n])G(RI?)?\Z|GRIB.{0,3}\Z", re.DOTALL)


class GribField(NamedTuple):
    """The labels of one GRIB field, and where its bytes are."""

    parameter: tuple[int, ...]  # (1, table, number) or (2, discipline, category, number)
    centre: int
    surface: int  # GRIB 2 code table 4.5; 255 for a layer or for one of no interest
    level: float  # in Pa or m, or a model level's number
    start: datetime
    valid: datetime
    since: datetime | None  # the beginning of an accumulation or mean
    process: int | None  # GRIB 2 code table 4.10: 0 is a mean and 1 an accumulation
    member: int | None
    is_ensemble_mean: bool
    grid: bytes  # equal for fields on one grid
    coefficients: bytes  # of hybrid levels
    step: float  # between the values that the packing can hold
    spans: tuple[Span, ...]  # the whole message in GRIB 1; the sections of one field in GRIB 2


@dataclass(frozen=True)
class GribFile:
    """The fields that were found in one GRIB file."""

    location: Location
    fields: list[GribField]
    skipped: frozenset[int] = frozenset()  # product templates that hold no state
    stray: tuple[Span, ...] = ()  # unexplained bytes before the first message or after the last

    @property
    def name(self) -> str:
        return self.location.name


class _Reader:
    def __init__(self, read: Read, name: str, size: int) -> None:
        self.read, self.name, self.size = read, name, size
        self.skipped: set[int] = set()
        self.stray: list[Span] = []
        self._shared: dict[bytes, bytes] = {}

    def require(self, end: int) -> None:
        if end > self.size:
            raise truncated(self.name, self.size, end)

    def take(self, offset: int, count: int) -> bytes:
        self.require(offset + count)
        limits.check(self.name, "bytes in a GRIB header", count, limits.METADATA_BYTES)
        return self.read(offset, count)

    def shared(self, content: bytes) -> bytes:
        return self._shared.setdefault(content, content)

    def check_end(self, end: int) -> None:
        if self.take(end - 4, 4) != END:
            raise damaged(self.name, f"the GRIB message that should end at byte {end:,} does not")

    def next_message(self, start: int) -> int | None:
        """The offset of the next message from `start` on; None if there is none.

        Zero padding and short headings are passed over. Other bytes are passed over only before
        the first message or after the last, since between two they may be a lost message.
        """
        offset, window, found, not_zero, has_end = start, 16, None, 0, False
        while offset < self.size and not found:
            block = self.take(offset, min(window + 7, self.size - offset))
            found = BEGINNING.search(block)
            gap = block[: found.start() if found else window]
            not_zero += len(gap) - gap.count(0)
            has_end |= END in block[: len(gap) + 3]
            offset, window = offset + len(gap), min(16 * window, 2**20)
        is_stray = has_end or not_zero > LONGEST_HEADING
        is_between_messages = start > 0 and found is not None
        if (is_stray and is_between_messages) or (
            not_zero and self._is_broken_message(start, offset, has_end)
        ):
            raise damaged(self.name, f"a GRIB message near byte {start:,} is cut or corrupt")
        if is_stray:
            self.stray.append((start, offset - start))
        return offset if found else None

    def _is_broken_message(self, start: int, end: int, has_end: bool) -> bool:
        """Whether the bytes between two offsets are a message that has lost one of its ends.

        An end marker alone proves nothing: a file that was written over a longer one keeps the
        old tail.
        """
        tail = self.take(max(end - LONGEST_HEADING, start), min(end - start, LONGEST_HEADING))
        if end == self.size and CUT_BEGINNING.search(tail):
            return True
        head = self.take(start, min(end - start, LONGEST_HEADING + 16))
        if has_end and (start == 0 or head.startswith(bytes(16))):
            return True
        ends = (
            start + at + int.from_bytes(length)
            for at in range(len(head) - 16 if has_end else 0)
            for length in (head[at + 4 : at + 7], head[at + 8 : at + 16])  # in each edition
        )
        return any(start + 20 < at <= end and self.take(at - 4, 4) == END for at in ends)


@contextmanager
def _reading(location: Location, size: int) -> Iterator[Read]:
    if location.is_remote:
        yield RemoteHeaders(location, size).read
        return
    with location.open() as file:

        def read(offset: int, count: int) -> bytes:
            file.seek(offset)
            return file.read(count)

        yield read


def index_grib(location: Location) -> GribFile:
    """Reads the labels of every field in a file. Raises InputError if it is cut or corrupt."""
    fields: list[GribField] = []
    size = location.size() or 0
    with _reading(location, size) as read, parsing(location.name, "a GRIB header"):
        reader, end = _Reader(read, location.name, size), 0
        while (offset := reader.next_message(end)) is not None:
            head = reader.take(offset, 16)
            if head[7] == 1:
                end, field = _edition_1(reader, offset, int.from_bytes(head[4:7]))
                fields += [field] if field else []
            else:
                end = offset + int.from_bytes(head[8:])
                reader.require(end)
                fields += _edition_2(reader, offset, end, head[6])
                reader.check_end(end)
    return GribFile(location, fields, frozenset(reader.skipped), tuple(reader.stray))


def signed(content: bytes | memoryview) -> int:
    """A GRIB integer, whose first bit is its sign."""
    magnitude = int.from_bytes(content) & ~(0x80 << 8 * (len(content) - 1))
    return -magnitude if content[0] & 0x80 else magnitude


def _packing_step(binary: bytes, decimal: bytes, bits: int) -> float:
    step = float(2.0 ** signed(binary) * 10.0 ** -signed(decimal))
    return step if bits else 0.0


def _edition_1(reader: _Reader, offset: int, length: int) -> tuple[int, GribField | None]:
    def section(at: int) -> bytes:
        return reader.take(at, int.from_bytes(reader.take(at, 3)))

    product = section(offset + 8)
    at = offset + 8 + len(product)
    grid = section(at) if product[7] & 0x80 else b""
    at += len(grid)
    has_bitmap = product[7] & 0x40
    at += int.from_bytes(reader.take(at, 3)) if has_bitmap else 0
    data = reader.take(at, 11)
    data_length = int.from_bytes(data[:3])
    if length & 0x800000 and data_length < 120:  # ECMWF's convention for messages over 8 MB
        length = (length & 0x7FFFFF) * 120 - data_length + 4
    elif at + data_length + 4 != offset + length:
        reader.take(offset + length - 1, 1)
        raise damaged(reader.name, f"the sections of the message at byte {offset:,} do not add up")
    reader.check_end(offset + length)
    if product[17] not in SECONDS_1:
        return offset + length, None

    start = datetime((product[24] - 1) * 100 + product[12], *product[13:17])
    unit = timedelta(seconds=SECONDS_1[product[17]])
    first, second, kind = product[18:21]
    is_range = kind in (2, 3, 4, 5)
    lead = second if is_range else first * 256 + second if kind == 10 else first
    coefficients = b""
    if grid and grid[3]:
        begin, end = grid[4] - 1, grid[4] - 1 + 4 * grid[3]
        coefficients, grid = grid[begin:end], grid[:begin] + grid[end:]
    level = int.from_bytes(product[10:12]) * (100 if product[9] == 100 else 1)
    member, is_mean, is_spread = _ensemble_1(product)
    field = GribField(
        parameter=(1, product[3], product[8]),
        centre=product[4],
        surface=255 if is_spread else SURFACES_1.get(product[9], 255),
        level=level,
        start=start,
        valid=start + lead * unit,
        since=start + first * unit if is_range else None,
        process={2: 255, 3: 0, 4: 1, 5: 4}.get(kind),
        member=member,
        is_ensemble_mean=is_mean,
        grid=reader.shared(grid[5:32] + grid[32:].rstrip(b"\0") or product[6:7]),
        coefficients=reader.shared(coefficients),
        step=_packing_step(data[4:6], product[26:28], data[10]),
        spans=((offset, length),),
    )
    return offset + length, field


def _ensemble_1(product: bytes) -> tuple[int | None, bool, bool]:
    """Member number, and whether this is the mean or the spread, from a centre's own octets."""
    if ECMWF in (product[4], product[25]) and len(product) > 50:
        if product[40] in (15, 16):
            return int.from_bytes(product[49:51]), False, False
        if product[40] in (1, 26, 30, 36):
            in_ensemble = product[49] or product[50] or product[42] in (10, 11)
            return product[49] if in_ensemble else None, product[42] == 17, product[42] == 18
    if product[4] == NCEP and len(product) > 43 and product[40] == 1 and product[41] in (1, 2, 3):
        return 0 if product[41] == 1 else 2 * product[42] - (product[41] == 2), False, False
    return None, False, False


def _edition_2(reader: _Reader, offset: int, end: int, discipline: int) -> Iterator[GribField]:
    spans: dict[int, Span] = {}
    contents: dict[int, bytes] = {}
    at, previous = offset + 16, 0
    while at < end - 4:
        length, number = struct.unpack(">IB", reader.take(at, 5))
        follows = {0: (1,), 1: (2, 3), 7: (2, 3, 4)}.get(previous, (previous + 1,))
        if length < 5 or at + length > end - 4 or number not in follows:
            raise damaged(reader.name, f"the GRIB section at byte {at:,} is corrupt")
        if number in (1, 3, 4, 5):
            contents[number] = reader.take(at, length)
        if number != 6 or reader.take(at + 5, 1) != b"\xfe":  # 254 repeats the last bitmap
            spans[number] = (at, length)
        if number == 7:
            parts = ((offset, 16), *(spans[n] for n in (1, 3, 4, 5, 6, 7)))
            if field := _field_2(reader, discipline, contents, parts):
                yield field
        at, previous = at + length, number
    if previous != 7:
        raise damaged(reader.name, f"the GRIB message at byte {offset:,} has no data")


def _field_2(
    reader: _Reader, discipline: int, contents: dict[int, bytes], spans: tuple[Span, ...]
) -> GribField | None:
    origin, product, packing = contents[1], contents[4], contents[5]
    count, template = struct.unpack_from(">HH", product, 5)
    if template not in TEMPLATES or product[17] not in SECONDS_2:
        reader.skipped.add(template)
        return None
    if template == 15 and product[34] not in (0, 255) and product[36] > 1:
        return None  # an extreme or a spread over an area, and not its mean or a point of it
    is_derived = template in (2, 12)
    if is_derived and product[34] not in (0, 1):  # a spread or an extreme, not a state
        return None
    member_at, statistics_at = TEMPLATES[template]
    start = datetime(*struct.unpack_from(">H5B", origin, 12))
    valid = start + timedelta(seconds=signed(product[18:22]) * SECONDS_2[product[17]])
    since = process = None
    if statistics_at is not None:
        process, _, unit, length = struct.unpack_from(">3BI", product, statistics_at + 12)
        if length not in (0, 2**32 - 1) and unit in SECONDS_2:
            since, valid = valid, valid + timedelta(seconds=length * SECONDS_2[unit])
        else:
            process = None  # an interval's template with no interval, as Bris writes
    has_level = product[23] != 255 and product[24:28] != b"\xff" * 4
    # ICON names sea level as the second surface of a height, to say what it is measured from.
    is_layer = product[28] != 255 and product[22] != 150 and (product[22], product[28]) != (1, 101)
    octets = 4 if template in LARGE_ENSEMBLES else 1
    return GribField(
        parameter=(2, discipline, product[9], product[10]),
        centre=int.from_bytes(origin[5:7]),
        surface=255 if is_layer else product[22],
        level=signed(product[24:28]) / 10.0 ** signed(product[23:24]) if has_level else 0.0,
        start=start,
        valid=valid,
        since=since,
        process=process,
        member=None if member_at is None else int.from_bytes(product[member_at:][:octets]),
        is_ensemble_mean=is_derived,
        grid=reader.shared(contents[3]),
        coefficients=reader.shared(product[len(product) - 4 * count :]),
        step=_packing_step(packing[15:17], packing[17:19], packing[19]) if len(packing) > 20 else 0,
        spans=spans,
    )
