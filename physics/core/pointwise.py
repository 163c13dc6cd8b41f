"""Point-by-point operations that NumPy would make several slow passes for."""

import struct
from typing import Any

import numpy as np

from .arrays import Field, Indices, Mask, plain
from .compiled import kernel


def take(field: Field, points: Indices) -> Field:
    """The values of a field at some points."""
    return _take(plain(field), points)


@kernel
def _take(field: Field, points: Indices) -> Field:
    out = np.empty(points.size, np.float32)
    for i in range(points.size):
        out[i] = field[np.uint32(points[i])]
    return out


def weighted_sum(*terms: tuple[float, Field]) -> Field:
    """The sum of two or three fields, each times its weight, in one pass."""
    (a, first), (b, second), (c, third) = terms if len(terms) == 3 else (*terms, (0, terms[0][1]))
    return _weighted_sum(float(a), first, float(b), second, float(c), third)


@kernel
def _weighted_sum(a: float, first: Field, b: float, second: Field, c: float, third: Field) -> Field:
    out = np.empty(first.size, np.float32)
    for i in range(out.size):  # in float64, since the terms are often large and nearly cancel
        out[i] = a * first[i] + b * second[i] + c * third[i]
    return out


@kernel
def mark_long(marks: Mask, x: Field, y: Field, length: float) -> None:
    """Marks the points at which the vector (x, y) is at least so long."""
    square = np.float32(length * length)
    for i in range(marks.size):
        marks[i] |= x[i] * x[i] + y[i] * y[i] >= square


@kernel
def filled(values: Field, fallback: Field) -> Field:
    """`values`, with `fallback` where they are NaN."""
    out = np.empty(values.size, np.float32)
    for i in range(values.size):
        value, other = values[i], fallback[i]
        out[i] = other if np.isnan(value) else value
    return out


@kernel
def where_small(values: Field, size: Field, yardstick: Field, share: float) -> Field:
    """`values` where |size| < share |yardstick|, else NaN."""
    out, factor = np.empty(values.size, np.float32), np.float32(share)
    for i in range(values.size):
        value = values[i]
        out[i] = value if abs(size[i]) < factor * abs(yardstick[i]) else np.float32(np.nan)
    return out


@kernel
def blank_below_ground(field: Field, ground: Field, pressure: float) -> int:
    """Sets a field to NaN where the surface pressure `ground` is under `pressure`, both in Pa.

    Returns how many values that hid.
    """
    level, hidden = np.float32(pressure), np.int32(0)
    for i in range(field.size):
        value, buried = field[i], ground[i] < level
        field[i] = np.float32(np.nan) if buried else value
        hidden = np.int32(hidden + (buried & (value == value)))
    return int(hidden)


def survey(field: Field) -> tuple[float, float, int, int]:
    """The least and greatest value, how many are NaN, and how many are zero."""
    *ends, missing, zeros = _survey(field.view(np.int32))
    least, greatest = struct.unpack("2f", struct.pack("2i", *ends))
    return least, greatest, missing, zeros


@kernel
def _survey(bits: Indices) -> tuple[Any, ...]:
    # Floats sort as these integers do, and integer extremes vectorise in spite of NaN.
    most = np.int32(0x7FFFFFFF)
    least, greatest, missing, zeros = most, np.int32(-most), np.int32(0), np.int32(0)
    for i in range(bits.size):
        absent = np.int32(bits[i] & most) > np.int32(0x7F800000)
        ordered = np.int32(bits[i] ^ ((bits[i] >> 31) & most))
        low, high = (most, np.int32(-most)) if absent else (ordered, ordered)
        least = low if low < least else least
        greatest = high if high > greatest else greatest
        missing, zeros = np.int32(missing + absent), np.int32(zeros + (bits[i] == 0))
    least = np.int32(least ^ ((least >> 31) & most))
    return least, np.int32(greatest ^ ((greatest >> 31) & most)), missing, zeros
