"""Tests that a GRIB message agrees with itself, since ecCodes may crash on one that does not."""

import math
import struct

import numpy as np
from numpy.typing import NDArray

from . import limits
from .damage import Unsupported
from .grib_index import signed

SIMPLE, COMPLEX, DIFFERENCED, IEEE, JPEG, PNG, CCSDS = 0, 2, 3, 4, 40, 41, 42
WIDEST = 32  # bits in a packed value
FINEST_GAUSSIAN = 8000  # rows from pole to equator; their latitudes take quadratic time
BESSEL_ZERO = 2.404825557695773  # the first of J0, which places the row nearest a pole
UNSUPPORTED = "is not supported. Convert the file with wgrib2 or CDO."
NO_BITMAP = 255
NORTHWARD = 0x40


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"it has {what}")


def check_message(message: bytes) -> None:
    """Raises ValueError if a message of one field, whose sections add up, is inconsistent."""
    (_check_edition_1 if message[7] == 1 else _check_edition_2)(memoryview(message))


def _check_edition_1(message: memoryview) -> None:
    at = 8 + int.from_bytes(message[8:11])
    flags, points = message[15], None
    if flags & 0x80:
        grid = message[at : at + int.from_bytes(message[at : at + 3])]
        at += len(grid)
        columns, rows = struct.unpack_from(">HH", grid, 6)
        _require(grid[5] == 50 or rows * (columns % 0xFFFF) <= limits.POINTS, "too many points")
        _require(not grid[3] or 32 < grid[4] <= len(grid) + 1 - 4 * grid[3], "misplaced levels")
        if grid[5] in (4, 14):
            ends = signed(grid[10:13]) / 1e3, signed(grid[17:20]) / 1e3
            _check_gaussian(int.from_bytes(grid[25:27]), rows, ends, grid[27])
            if columns == 0xFFFF:
                _check_row_lengths(grid[grid[4] - 1 + 4 * grid[3] :], rows, 2)
        points = None if columns == 0xFFFF or grid[5] == 50 else rows * columns
    if flags & 0x40:
        length = int.from_bytes(message[at : at + 3])
        _require(points is None or 8 * (length - 6) >= points, "a short bitmap")
        at += length
    data = message[at:-4]
    _require(data[10] <= WIDEST, "too many bits in a value")
    if data[3] & 0xC0 == 0x40 and data[13] & 0x08:
        _check_second_order(data, points)


def _check_gaussian(half: int, rows: int, ends: tuple[float, float], scanning: int) -> None:
    """The first and last latitudes must be as many Gaussian rows apart as there are rows."""
    _require(0 < half <= FINEST_GAUSSIAN and 0 < rows <= 2 * half, "an impossible grid")
    south, north = ends if scanning & NORTHWARD else ends[::-1]
    spacing = 180 / (2 * half + 0.5)
    fits = abs((north - south) / spacing - (rows - 1)) < 0.3
    outermost = 90 - math.degrees(BESSEL_ZERO / math.sqrt((2 * half + 0.5) ** 2 + 1 / 12))
    _require(fits and max(north, -south) < outermost + 9e-4, "latitudes that are not Gaussian")


def _check_row_lengths(listed: memoryview, rows: int, octets: int) -> None:
    _require(0 < octets <= 4, "no list of row lengths")
    lengths, _ = _integers(listed, 0, rows, 8 * octets)
    _require(lengths.min() > 0 and lengths.sum() <= 4 * limits.POINTS, "an impossible row")


def _check_second_order(data: memoryview, points: int | None) -> None:
    """ECMWF's general extended second-order packing."""
    flags, groups = struct.unpack_from(">B2xH", data, 13)
    groups += 65536 * data[20]
    width_bits, length_bits, order = data[21], data[22], flags & 3
    _require(max(width_bits, length_bits) <= WIDEST, "too many bits in a group")
    start = 25
    if order:
        _require(data[25] <= WIDEST, "too many bits in a difference")
        start = 26 + -(-data[25] * (order + 1) // 8)
    widths, start = _integers(data, start, groups, width_bits)
    lengths, start = _integers(data, start, groups, length_bits)
    start += -(-groups * data[10] // 8)
    _require(points is None or lengths.sum() + order <= points, "more values than points")
    _require(widths.max(initial=0) <= WIDEST, "too many bits in a value")
    _require(start + widths @ lengths / 8 <= len(data), "too little data")


def _check_edition_2(message: memoryview) -> None:
    sections, at = {}, 16
    while at < len(message) - 4:
        length, number = struct.unpack_from(">IB", message, at)
        _require(length >= 5, "an empty section")
        sections[number], at = message[at : at + length], at + length
    grid, packing, bitmap, data = sections[3], sections[5], sections[6], sections[7][5:]
    points, grid_template = struct.unpack_from(">I2xH", grid, 6)
    count, template = struct.unpack_from(">IH", packing, 5)
    _require(points <= limits.POINTS, "too many points")
    if grid_template in (40, 41):
        if int.from_bytes(grid[38:42]) not in (0, 2**32 - 1):
            raise Unsupported(f"a Gaussian grid in angles of its own unit {UNSUPPORTED}")
        rows, ends = (
            int.from_bytes(grid[34:38]),
            (signed(grid[46:50]) / 1e6, signed(grid[55:59]) / 1e6),
        )
        _check_gaussian(int.from_bytes(grid[67:71]), rows, ends, grid[71])
        if grid[30:34] == b"\xff" * 4:
            _check_row_lengths(grid[72 if grid_template == 40 else 84 :], rows, grid[10])
    if bitmap[5] == NO_BITMAP:
        _require(count == points, "other than one value for each point")
    elif bitmap[5]:
        raise Unsupported(f"a bitmap that only its centre knows {UNSUPPORTED}")
    else:
        _require(8 * (len(bitmap) - 6) >= points, "a short bitmap")
        marked = np.unpackbits(np.frombuffer(bitmap[6:], np.uint8), count=points)
        _require(np.count_nonzero(marked) == count, "a bitmap that does not match its values")
    if template == IEEE:
        _require(len(data) >= count * 4 * packing[11], "too little data")
    elif template in (SIMPLE, COMPLEX, DIFFERENCED, JPEG, PNG, CCSDS):
        _check_packing(template, packing, data, count)


def _check_packing(template: int, packing: memoryview, data: memoryview, count: int) -> None:
    bits = packing[19]
    _require(bits <= (64 if template == SIMPLE else WIDEST), "too many bits in a value")
    if template in (COMPLEX, DIFFERENCED):
        _check_groups(template, packing, data, count)
    elif not bits or not count:
        return  # a constant field
    elif template == SIMPLE:
        _require(8 * len(data) >= count * bits, "too little data")
    elif template == CCSDS:
        interval = int.from_bytes(packing[23:25])
        _require(packing[22] in (8, 16, 32, 64) and 0 < interval <= 4096, "impossible blocks")
    elif template == PNG:
        width, height = struct.unpack_from(">II", data, 16)
        _require(width * height == count, "an image of the wrong size")
    else:
        size_at = bytes(data[:200]).index(b"\xff\x4f\xff\x51") + 8
        *size, components, depth, across, down = struct.unpack_from(">8IH3B", data, size_at)
        is_whole = size[2:4] == [0, 0] and (components, across, down) == (1, 1, 1)
        _require(is_whole and size[0] * size[1] == count, "an image of the wrong size")
        _require(depth < WIDEST - 1, "too many bits in a value")


def _check_groups(template: int, packing: memoryview, data: memoryview, count: int) -> None:
    groups, least_width, width_bits, least_length, increment, last_length, length_bits = (
        struct.unpack_from(">IBBIBIB", packing, 31)
    )
    if groups == 0:
        return  # a constant field
    _require(groups <= count and max(width_bits, length_bits) <= WIDEST, "impossible groups")
    start = -(-groups * packing[19] // 8)
    if template == DIFFERENCED:
        order, octets = packing[47], packing[48]
        _require(order <= 2 and octets <= 4, "impossible differences")
        start += (order + 1) * octets if order else 0
    widths, start = _integers(data, start, groups, width_bits)
    lengths, start = _integers(data, start, groups, length_bits)
    widths, lengths = widths + least_width, lengths * increment + least_length
    lengths[-1] = last_length
    _require(lengths.sum() == count, "groups that do not add up")
    _require(widths.max() <= WIDEST, "too many bits in a value")
    _require(start + widths @ lengths / 8 <= len(data), "too little data")


def _integers(data: memoryview, at: int, count: int, bits: int) -> tuple[NDArray[np.int64], int]:
    """`count` numbers of `bits` bits, and the offset of the byte after them."""
    end = at + -(-count * bits // 8)
    _require(end <= len(data), "too little data")
    digits = np.unpackbits(np.frombuffer(data[at:end], np.uint8), count=count * bits)
    return digits.reshape(count, bits) @ (1 << np.arange(bits)[::-1]), end
