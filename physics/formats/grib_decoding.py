"""Grids and values of GRIB fields, through ecCodes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.errors import InputError
from . import limits
from .damage import Unsupported, parsing
from .grib_index import signed
from .grib_remote import RemoteMessages
from .grib_validation import UNSUPPORTED, check_message
from .storage import Location, Span

MISSING = 3e38
ALONG_THE_GRID = 0x08  # of the resolution and component flags, which every template has
NCEP_ROTATED = 32769
# ecCodes prints an error when asked for single precision from any other packing.
SINGLE_PRECISION = {
    "grid_simple",
    "grid_ccsds",
    "grid_complex",
    "grid_complex_spatial_differencing",
}
# By edition, the grids that are known to work. Others are tried, and may turn out unsupported.
GRIDS = {1: {0, 1, 3, 4, 5, 10, 14, 50}, 2: {0, 1, 10, 20, 30, 40, 41, 50, 101, 140, 150}}
PACKINGS = {0, 2, 3, 4, 40, 41, 42, 50, 51}
PROJECTED = ("lambert", "polar_stereographic", "lambert_azimuthal_equal_area")
_FIRST_USE = threading.Lock()


class GribGrid(NamedTuple):
    """The grid of a GRIB field, with coordinates in degrees and the Earth's radius in m."""

    size: int
    latitude: Doubles | None  # (rows, columns) or (points,); None if a grid file holds them
    longitude: Doubles | None
    radius: float | None
    winds_follow_grid: bool
    projection: dict[str, Any]  # CF attributes
    x_axis: tuple[int, int]  # the array axis along which x runs, and its sign


class Parameter(NamedTuple):
    """A GRIB parameter's names and units, as ecCodes gives them."""

    short_name: str
    long_name: str
    units: str


def _eccodes() -> Any:
    with _FIRST_USE:
        import eccodes
    return eccodes


@cache
def local_parameter(centre: int, table: int, number: int) -> Parameter:
    """What ecCodes calls a parameter of a centre's own GRIB 1 table; it may be `unknown`."""
    eccodes = _eccodes()
    handle = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib1")
    try:
        keys = {"deleteLocalDefinition": 1, "centre": centre, "table2Version": table}
        for key, value in (keys | {"indicatorOfParameter": number}).items():
            eccodes.codes_set(handle, key, value)
        return Parameter(*(eccodes.codes_get(handle, k) for k in ("shortName", "name", "units")))
    except eccodes.CodesInternalError:
        return Parameter("unknown", "unknown", "unknown")
    finally:
        eccodes.codes_release(handle)


@contextmanager
def _handle(
    location: Location | RemoteMessages, spans: Sequence[Span]
) -> Iterator[tuple[Any, Any]]:
    eccodes = _eccodes()
    with parsing(location.name, f"the GRIB message at byte {spans[0][0]:,}"):
        sections = [location.read(offset, length).data for offset, length in _merged(spans)]
        if len(spans) == 1:
            message = bytes(sections[0])
        else:
            total = sum(map(len, sections)) + 4
            head, rest = sections[0][:8], sections[0][16:]
            message = b"".join([head, total.to_bytes(8), rest, *sections[1:], b"7777"])
        check_message(message)
        try:
            handle = eccodes.codes_new_from_message(message)
            try:
                yield eccodes, handle
            finally:
                eccodes.codes_release(handle)
        except Unsupported:
            raise
        except (eccodes.CodesInternalError, TypeError, ValueError) as error:
            if feature := _rare_feature(message):
                raise Unsupported(f"{feature} {UNSUPPORTED}") from error
            raise


def _section(message: bytes, number: int) -> bytes:
    at = 16
    while message[at + 4] != number:
        at += int.from_bytes(message[at : at + 4])
    return message[at : at + int.from_bytes(message[at : at + 4])]


def _rare_feature(message: bytes) -> str:
    if message[7] == 1:
        if not message[15] & 0x80:
            return f"grid number {message[14]}, which the message does not describe,"
        kind = message[8 + int.from_bytes(message[8:11]) + 5]
        return "" if kind in GRIDS[1] else f"the GRIB 1 grid of type {kind}"
    grid, packing = _section(message, 3)[12:14], _section(message, 5)[9:11]
    if int.from_bytes(grid) not in GRIDS[2]:
        return f"grid template 3.{int.from_bytes(grid)}"
    return "" if int.from_bytes(packing) in PACKINGS else f"packing 5.{int.from_bytes(packing)}"


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged = [spans[0]]
    for offset, length in spans[1:]:
        if offset == sum(merged[-1]):
            merged[-1] = (merged[-1][0], merged[-1][1] + length)
        else:
            merged.append((offset, length))
    return merged


def read_values(location: Location | RemoteMessages, spans: Sequence[Span], size: int) -> Field:
    """Decodes the `size` values of one field, with NaN where its bitmap has none."""
    with _handle(location, spans) as (eccodes, handle):
        if eccodes.codes_get_size(handle, "values") != size:
            raise ValueError("the number of values does not match the grid")
        eccodes.codes_set(handle, "missingValue", MISSING)
        if eccodes.codes_get(handle, "packingType") in SINGLE_PRECISION:
            values: Field = eccodes.codes_get_float_array(handle, "values")
        else:
            values = eccodes.codes_get_double_array(handle, "values").astype(np.float32)
    if values.max() >= np.float32(MISSING):
        values[values == np.float32(MISSING)] = np.nan
    return values


def read_grid(location: Location, spans: Sequence[Span]) -> GribGrid | None:
    """Decodes the grid of one field; None for spherical harmonics."""
    with _handle(location, spans) as (eccodes, handle):

        def get(key: str, kind: type = float) -> Any:
            if eccodes.codes_is_defined(handle, key) and not eccodes.codes_is_missing(handle, key):
                return eccodes.codes_get(handle, key, kind)
            return None

        kind = get("gridType", str)
        if kind == "sh":
            return None
        size = get("numberOfDataPoints", int)
        limits.check(location.name, "points in a field", size, limits.POINTS)
        radius = None if get("earthIsOblate") else get("radius")
        follows = bool((get("resolutionAndComponentFlags", int) or 0) & ALONG_THE_GRID)
        rows, columns = get("Nj", int) or get("Ny", int), get("Ni", int) or get("Nx", int)
        if kind == "unstructured_grid" or (kind == "lambert" and columns == 1):
            return GribGrid(size, None, None, radius, False, {}, (1, 1))
        if get("alternativeRowScanning"):
            raise InputError(
                f"{location.name}: its rows run in alternate directions, which is not supported. "
                "Rewrite it with `grib_set -s swapScanningAlternativeRows=1`."
            )
        by_column = bool(get("jPointsAreConsecutive"))
        shape = (size,) if not (rows and columns) else (rows, columns)[:: -1 if by_column else 1]
        if np.prod(shape) != size or eccodes.codes_get_size(handle, "values") != size:
            raise ValueError("the number of values does not match the grid")
        if kind in ("regular_ll", "rotated_ll"):
            _check_increments(get, rows, columns)
        if get("gridDefinitionTemplateNumber") == NCEP_ROTATED:
            section = _section(eccodes.codes_get_message(handle), 3)
            latitude, longitude = _ncep_rotated(section, rows, columns, by_column)
        elif kind in PROJECTED and get("scanningMode") != 64:
            latitude, longitude = _projected(get, rows, columns, by_column)
        else:
            latitude, longitude = (
                eccodes.codes_get_double_array(handle, key).reshape(shape)
                for key in ("latitudes", "longitudes")
            )
        x_axis = (0 if by_column else 1, -1 if get("iScansNegatively") else 1)
        return GribGrid(size, latitude, longitude, radius, follows, _projection(get), x_axis)


def _check_increments(get: Any, rows: int, columns: int) -> None:
    """Allows for increments that were rounded to a thousandth of a degree."""
    for count, key, most in ((rows, "j", 180), (columns, "i", 360)):
        if (count - 1) * ((get(f"{key}DirectionIncrementInDegrees") or 0) - 1e-3) > most * 1.05:
            raise ValueError("the grid is larger than the Earth")


def _projection(get: Any) -> dict[str, Any]:
    if get("gridType", str) != "lambert":
        return {}
    return {
        "grid_mapping_name": "lambert_conformal_conic",
        "standard_parallel": [get("Latin1InDegrees"), get("Latin2InDegrees")],
        "longitude_of_central_meridian": get("LoVInDegrees"),
    }


def _projected(get: Any, rows: int, columns: int, by_column: bool) -> tuple[Doubles, Doubles]:
    """Latitudes and longitudes of a projected grid, whose scanning mode ecCodes ignores."""
    import pyproj

    projection = pyproj.Proj(get("projString", str))
    first = (get(f"{name}OfFirstGridPointInDegrees") for name in ("longitude", "latitude"))
    x, y = projection(*first)
    dx, dy = (
        get(f"D{axis}InMetres") or get(f"{axis}DirectionGridLengthInMillimetres") / 1e3
        for axis in "xy"
    )
    x = x + np.arange(columns) * dx * (-1 if get("iScansNegatively") else 1)
    y = y + np.arange(rows) * dy * (1 if get("jScansPositively") else -1)
    x, y = np.meshgrid(x, y, indexing="ij" if by_column else "xy")
    longitude, latitude = projection(x, y, inverse=True)
    return latitude, longitude


def _ncep_rotated(
    section: bytes, rows: int, columns: int, by_column: bool
) -> tuple[Doubles, Doubles]:
    """Latitudes and longitudes of template 3.32769, which is regular about its own centre.

    Real files give increments in no fixed unit, so the corners set the steps.
    """
    import pyproj

    first, centre, last = (
        [signed(section[at : at + 4] or bytes(4)) / 1e6 for at in (start + 4, start)]
        for start in (46, 55, 72)
    )
    turn = pyproj.Proj(proj="ob_tran", o_proj="eqc", o_lat_p=90 - centre[1], lon_0=centre[0], R=1)
    x, y = turn(first[0], first[1])
    has_last = any(last) and abs(last[1]) <= 90
    last_x, last_y = turn(last[0], last[1]) if has_last else (-x, -y)
    lines = np.linspace(x, last_x, columns), np.linspace(y, last_y, rows)
    longitude, latitude = turn(
        *np.meshgrid(*lines, indexing="ij" if by_column else "xy"), inverse=True
    )
    return latitude, longitude
