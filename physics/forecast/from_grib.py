"""Stacks from GRIB files."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..core.arrays import Field
from ..core.read_options import AXES, ReadOptions
from ..formats.grib_decoding import GribGrid, read_grid, read_values
from ..formats.grib_index import GribField, GribFile
from ..formats.grib_remote import RemoteMessages
from ..formats.storage import Location
from . import times
from .from_arrays import GIVEN_RANK
from .grib_local_tables import look_up_local
from .grib_parameters import look_up
from .meshes import Mesh, Meshes
from .notes import Notes
from .producers import bris, icon
from .quantities import ALOFT, AT_HEIGHT, FLOWS, ON_GROUND, Meaning
from .stacks import LABELS, Slabs, Stack
from .vertical import Coefficients, full_levels
from .vocabulary import NAMES

# GRIB 2 code table 4.5
GROUND, TOP, ISOBARIC, SEA_LEVEL, ABOVE_SEA, ABOVE_GROUND, HYBRID = 1, 8, 100, 101, 102, 103, 105
GENERALISED = 150
ACCUMULATION = 1


class GribSlabs(Slabs):
    """The fields of one parameter in one GRIB file, decoded as they are read."""

    def __init__(
        self, source: Location | RemoteMessages, fields: list[GribField], size: int
    ) -> None:
        self._source, self._size = source, size
        self._spans = [np.array(field.spans).tobytes() for field in fields]
        self._steps = [field.step for field in fields]

    def read(self, slab: int) -> Field:
        spans = np.frombuffer(self._spans[slab], int).reshape(-1, 2).tolist()
        return read_values(self._source, [tuple(span) for span in spans], self._size)

    def precision(self, slab: int) -> float:
        return self._steps[slab]


class GribReader:
    """Turns GRIB files into stacks. Each distinct grid is decoded once."""

    def __init__(self, options: ReadOptions, notes: Notes, meshes: Meshes) -> None:
        self._options, self._notes, self._meshes = options, notes, meshes
        self._grids: dict[bytes, tuple[GribGrid | None, Mesh | None]] = {}
        self._given = {name.lower(): r for r, name in options.names.items() if r not in AXES}

    def stacks(self, file: GribFile) -> list[Stack]:
        """A stack for each recognised parameter, kind of level and grid in a file."""
        groups: dict[tuple[str, Meaning, str, bytes], list[GribField]] = defaultdict(list)
        known: dict[tuple[object, ...], tuple[str, Meaning, str] | None] = {}
        for field in file.fields:
            key = (field.parameter, field.centre, field.surface, field.level, field.process)
            if key not in known:
                known[key] = self._identify(field)
            if identity := known[key]:
                groups[(*identity, field.grid)].append(field)
        self._notes.unused |= {f"GRIB product template 4.{n}": None for n in sorted(file.skipped)}
        if file.stray:
            self._notes.assume(
                f"{file.name}: {sum(length for _, length in file.stray):,} bytes that belong to no "
                f"whole GRIB message were passed over, the first at byte {file.stray[0][0]:,}."
            )
        source: Location | RemoteMessages = file.location
        if file.location.is_remote:
            used = (field for fields in groups.values() for field in fields if self._is_read(field))
            source = RemoteMessages(file.location, [field.spans for field in used])
        stacks = [
            self._stack(file, source, name, meaning, vertical, fields)
            for (name, meaning, vertical, _), fields in groups.items()
        ]
        return [stack for stack in stacks if stack]

    def meshes(self, file: GribFile) -> list[Mesh]:
        """The coordinates of each distinct grid in a file."""
        found = {field.grid: self._grid(file, field)[1] for field in file.fields}
        return [mesh for mesh in found.values() if mesh]

    def _is_read(self, field: GribField) -> bool:
        levels = self._options.levels_hpa
        return not levels or field.surface != ISOBARIC or field.level / 100 in levels

    def _identify(self, field: GribField) -> tuple[str, Meaning, str] | None:
        number = ".".join(map(str, field.parameter[1:]))
        key = field.parameter, field.centre
        name, meaning = look_up(*key) or look_up_local(*key) or (number, None)
        if role := self._given.get(name) or self._given.get(number):
            self._notes.applied.add(f"names.{role}")
            same = meaning and role in (meaning.quantity, *_surface_forms(meaning.quantity))
            meaning = replace(meaning if meaning and same else NAMES[role], rank=GIVEN_RANK)
        placed = _placed(meaning, field) if meaning else None
        if placed is None:
            self._notes.unused[name if meaning else f"GRIB parameter {number}"] = None
            return None
        return name, *placed

    def _grid(self, file: GribFile, field: GribField) -> tuple[GribGrid | None, Mesh | None]:
        if field.grid not in self._grids:
            grid, mesh = read_grid(file.location, field.spans), None
            if grid and grid.latitude is not None and grid.longitude is not None:
                place = grid.latitude, grid.longitude, grid.radius
                mesh = self._meshes.share(Mesh(file.name, *place, grid.projection, grid.x_axis))
            self._grids[field.grid] = grid, mesh
        return self._grids[field.grid]

    def _stack(
        self,
        file: GribFile,
        source: Location | RemoteMessages,
        name: str,
        meaning: Meaning,
        vertical: str,
        fields: list[GribField],
    ) -> Stack | None:
        grid, mesh = self._grid(file, fields[0])
        if grid is None:
            self._notes.obstacles[meaning.quantity] = (
                f"{file.name}: '{name}' is in spherical harmonics. Retrieve it on a grid."
            )
            return None
        if any(field.is_ensemble_mean for field in fields):
            if any(field.member is not None for field in file.fields):
                fields = [field for field in fields if not field.is_ensemble_mean]
            else:
                self._notes.assume("This is an ensemble mean, which is smoother than any member.")
        meaning = replace(meaning, frame="grid" if grid.winds_follow_grid else "earth")
        is_bris = bris.wrote_grib(grid)
        if is_bris:
            meaning = bris.amend_grib(name, meaning)
        rows = [
            (
                slab,
                {"pressure": field.level / 100, "model": field.level}.get(vertical, 0),
                times.to_seconds(field.start),
                times.to_seconds(field.valid),
                times.to_seconds(field.since) if field.since else np.nan,
                np.nan if field.member is None else field.member,
            )
            for slab, field in enumerate(fields)
        ]
        return Stack(
            file=file.name,
            name=name,
            meaning=meaning,
            units=meaning.units,
            vertical=vertical,
            slabs=GribSlabs(source, fields, grid.size),
            labels=np.array(rows, LABELS),
            mesh=None if self._options.grid_file else mesh,
            shape=mesh.shape if mesh else (grid.size,),
            producer=bris.PRODUCER.name if is_bris else "",
            coefficients=_coefficients(fields[0]) if vertical == "model" and fields else {},
        )


def _surface_forms(quantity: str) -> list[str]:
    at_height = [found for (source, _), found in AT_HEIGHT.items() if source == quantity]
    return [*at_height, ON_GROUND.get(quantity, "")]


def _placed(meaning: Meaning, field: GribField) -> tuple[Meaning, str] | None:
    quantity, surface = meaning.quantity, field.surface
    if quantity in FLOWS:
        return _flow(meaning, field)
    if field.process is not None:
        return None
    if quantity not in ALOFT:
        return meaning, "single"
    if quantity == "dew_point" and surface != ABOVE_GROUND:
        return None
    if surface == ISOBARIC and quantity != "pressure" and 0 < field.level <= 110_000:
        return meaning, "pressure"
    if surface == GENERALISED and quantity == "geometric_height":
        return icon.LEVEL_HEIGHT, "model"
    if surface in (HYBRID, GENERALISED):
        return meaning, "model"
    found = None
    if surface == ABOVE_GROUND:
        found = AT_HEIGHT.get((quantity, round(field.level)))
    if surface == GROUND or (surface == ABOVE_GROUND and field.level == 0):
        found = "orography" if quantity == "geometric_height" else ON_GROUND.get(quantity)
    if quantity == "pressure" and surface in (SEA_LEVEL, ABOVE_SEA) and field.level == 0:
        found = "mslp"
    return (replace(meaning, quantity=found), "single") if found else None


def _flow(meaning: Meaning, field: GribField) -> tuple[Meaning, str] | None:
    if field.process not in (None, 0, ACCUMULATION):
        return None
    if field.surface == TOP:
        meaning = replace(meaning, quantity=meaning.quantity.replace("surface_", "top_"))
    if field.process == ACCUMULATION:  # of a rate, which makes it an amount
        units = {"kg/m2/s": "kg/m2", "W/m2": "J/m2"}.get(meaning.units, meaning.units)
        meaning = replace(meaning, units=units)
    elif field.process == 0 and meaning.units == "J/m2":
        meaning = replace(meaning, units="W/m2")
    return (meaning, "single") if meaning.quantity in FLOWS else None


def _coefficients(field: GribField) -> Coefficients:
    if field.surface != HYBRID or len(field.coefficients) < 16 or len(field.coefficients) % 8:
        return {}
    if field.parameter[0] == 2:
        half = np.frombuffer(field.coefficients, ">f4").astype(np.float64)
    else:  # IBM floating point
        words = np.frombuffer(field.coefficients, ">u4").astype(np.int64)
        half = (words & 0xFFFFFF) * 16.0 ** ((words >> 24 & 127) - 70) * (1 - 2 * (words >> 31))
    a, b = full_levels(half)
    return {float(row + 1): (a[row], b[row]) for row in range(a.size)}
