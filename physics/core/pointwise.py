"""Point-by-point operations that NumPy would make several slow passes for."""

import numpy as np

from .arrays import Doubles, Field, Indices, Mask, plain
from .compiled import inlined, kernel
from .lanes import LANES, gathered, pick, prefetch, store

AHEAD = 512  # points; about what is taken while memory answers


def take(field: Field, points: Indices) -> Field:
    """The values of a field at some points."""
    return _take(plain(field), points)


@kernel
def _take(field: Field, points: Indices) -> Field:
    out = np.empty(points.size, np.float32)
    take_into(out, field, points)
    return out


@inlined
def take_into(out: Field, field: Field, points: Indices) -> None:
    """As `take`, inside a kernel."""
    whole = points.size - points.size % LANES
    for at in range(0, whole, LANES):
        soon = min(at + AHEAD, whole - LANES)
        for lane in range(0, LANES, 4):
            prefetch(field, pick(points, soon + lane))
        store(out, at, gathered(field, points, at, LANES))
    for at in range(whole, points.size):
        out[at] = pick(field, points[at])


def weighted_sum(*terms: tuple[float, Field]) -> Field:
    """The sum of two to four fields, each times its weight, in one pass."""
    padded = (*terms, *((0.0, terms[0][1]),) * (4 - len(terms)))
    return _weighted_sum(
        np.array([weight for weight, _ in padded]), *(field for _, field in padded)
    )


@kernel
def _weighted_sum(
    weights: Doubles, first: Field, second: Field, third: Field, fourth: Field
) -> Field:
    # In float64, since the terms are often large and nearly cancel.
    out, (a, b, c, d) = np.empty_like(first), weights
    for i in range(out.size):
        out[i] = a * first[i] + b * second[i] + c * third[i] + d * fourth[i]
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
    out = np.empty_like(values)
    for i in range(values.size):
        value, other = values[i], fallback[i]
        out[i] = other if np.isnan(value) else value
    return out


@kernel
def where_small(values: Field, size: Field, yardstick: Field, share: float) -> Field:
    """`values` where |size| < share |yardstick|, else NaN."""
    out, factor = np.empty_like(values), np.float32(share)
    for i in range(values.size):
        value = values[i]
        out[i] = value if abs(size[i]) < factor * abs(yardstick[i]) else np.float32(np.nan)
    return out


@kernel
def blank_below_ground(field: Field, ground: Field, pressure: float) -> None:
    """Sets a field to NaN where the surface pressure `ground` is under `pressure`, both in Pa."""
    level = np.float32(pressure)
    for i in range(field.size):
        value = field[i]
        field[i] = np.float32(np.nan) if ground[i] < level else value


@kernel
def survey(field: Field) -> tuple[float, float, int, int]:
    """The least and greatest value, how many are NaN, and how many are zero."""
    # Floats sort as these integers do, and integer extremes vectorise in spite of NaN.
    bits, sign = field.view(np.int32), np.int32(0x7FFFFFFF)
    least, greatest, missing, zeros = sign, np.int32(-sign), np.int32(0), np.int32(0)
    for i in range(bits.size):
        absent = np.int32(bits[i] & sign) > np.int32(0x7F800000)
        ordered = np.int32(bits[i] ^ ((bits[i] >> 31) & sign))
        least = min(least, sign if absent else ordered)
        greatest = max(greatest, np.int32(-sign) if absent else ordered)
        missing, zeros = np.int32(missing + absent), np.int32(zeros + (bits[i] == 0))
    ends = np.empty(2, np.int32)
    ends[0], ends[1] = least ^ ((least >> 31) & sign), greatest ^ ((greatest >> 31) & sign)
    values = ends.view(np.float32)
    return float(values[0]), float(values[1]), int(missing), int(zeros)
