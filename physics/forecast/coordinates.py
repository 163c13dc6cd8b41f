"""Finds where the points of a labelled variable are."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Doubles
from ..core.errors import InputError
from ..core.read_options import ReadOptions
from ..formats import limits
from ..formats.labelled import LabelledDataset, Variable, numbers
from .axes import ROLE_NAMES, Axes
from .meshes import Mesh, Meshes
from .notes import Notes
from .units import conversion

_NAMES = {
    "latitude": re.compile(r"(nav_|grid_?|[cx])?lat(itude)?s?(_\d+|cell)?"),
    "longitude": re.compile(r"(nav_|grid_?|[cx])?lon(g|gitude)?s?(_\d+|cell)?"),
}
_UNITS = {
    "latitude": re.compile(r"degrees?[_ ]?n(orth)?"),
    "longitude": re.compile(r"degrees?[_ ]?e(ast)?"),
}
_X_NAME = re.compile(r"x\d*|xc|rlon|west_east|nx|i|grid_longitude|projection_x_coordinate")
_Y_NAME = re.compile(r"y\d*|yc|rlat|south_north|ny|j|grid_latitude|projection_y_coordinate")
Place = tuple[tuple[str, ...], Mesh]
"""The dimensions that span space, in the order of the mesh's axes, and the mesh."""


class Coordinates:
    """The horizontal coordinates of one dataset."""

    def __init__(
        self, dataset: LabelledDataset, options: ReadOptions, notes: Notes, meshes: Meshes
    ) -> None:
        self._axes = Axes(dataset, options, notes)
        self._dataset, self._options, self._notes, self._meshes = dataset, options, notes, meshes
        self._places: dict[tuple[str, ...], Place] = {}

    @cached_property
    def candidates(self) -> dict[str, list[Variable]]:
        """The variables that may be the `latitude`, and those that may be the `longitude`."""
        variables = [v for v in self._dataset.variables.values() if v.array.dtype.kind in "iuf"]
        return {kind: [v for v in variables if self._is(kind, v)] for kind in _NAMES}

    def _is(self, kind: str, variable: Variable) -> bool:
        if self._options.names.get(kind) in self._dataset.variables:
            self._notes.applied.add(f"names.{kind}")
            return variable.name == self._options.names[kind]
        standard = variable.text("standard_name")
        if standard.startswith(("grid_l", "projection_")):
            return False
        return bool(
            standard == kind
            or _UNITS[kind].fullmatch(variable.text("units").lower())
            or _NAMES[kind].fullmatch(variable.name.lower())
        )

    def of(self, variable: Variable) -> Place | None:
        """A variable's spatial dimensions and mesh; None if it has no coordinates."""
        named = variable.text("coordinates").split()
        pair = []
        for candidates in self.candidates.values():
            usable = [c for c in candidates if c.dims and set(c.dims) <= set(variable.dims)]
            pair += sorted(usable, key=lambda c: (-len(c.dims), c.name not in named))[:1]
        mapping = self._mapping(variable)
        if len(pair) < 2:
            return self._projected(variable, mapping)
        key = (pair[0].name, pair[1].name)
        if key not in self._places:
            self._places[key] = self._place(pair[0], pair[1], mapping)
        return self._places[key]

    def all(self) -> list[Mesh]:
        """Every pair of coordinates, as a grid file offers them."""
        return [
            self._place(latitude, longitude, self._mapping(latitude))[1]
            for latitude in self.candidates["latitude"]
            for longitude in self.candidates["longitude"]
            if _are_partners(latitude, longitude)
        ]

    def _mapping(self, variable: Variable) -> Mapping[str, Any]:
        if self._options.projection:
            return self._options.projection
        variables = self._dataset.variables
        if named := variables.get(variable.text("grid_mapping").partition(":")[0]):
            return named.attrs
        mappings = [v.attrs for v in variables.values() if v.text("grid_mapping_name")]
        return mappings[0] if len(mappings) == 1 else {}

    def _place(self, latitude: Variable, longitude: Variable, mapping: Mapping[str, Any]) -> Place:
        north, east = self._degrees(latitude, longitude)
        dims, east_dims = latitude.dims, longitude.dims
        for dim in dict.fromkeys(dims + east_dims):
            if self._is_not_space(dim, (north, dims), (east, east_dims)):
                north, dims = self._without(dim, north, dims)
                east, east_dims = self._without(dim, east, east_dims)
        if set(dims) == set(east_dims):
            east = east.transpose([east_dims.index(dim) for dim in dims])
        elif len(dims) == len(east_dims) == 1:
            limits.check(latitude.file, "points in a field", north.size * east.size, limits.POINTS)
            north, east, dims = north[:, None], east[None, :], dims + east_dims
        else:
            raise InputError(
                f"{latitude.file}: '{latitude.name}' and '{longitude.name}' do not span one grid. "
                "Set the options names.latitude and names.longitude."
            )
        return dims, self._mesh(north, east, dims, mapping)

    def _is_not_space(self, dim: str, *coordinates: tuple[Doubles, tuple[str, ...]]) -> bool:
        """Whether latitude and longitude only repeat along a dimension, as they may for time."""
        holders = [(values, dims) for values, dims in coordinates if dim in dims]
        if any(len(dims) == 1 for _, dims in holders):
            return False
        given = [self._options.names.get(role) for role in ("level", *ROLE_NAMES)]
        if dim in given or any(re.fullmatch(p, dim.lower()) for p in ROLE_NAMES.values()):
            return True
        if self._named(_X_NAME, (dim,)) or self._named(_Y_NAME, (dim,)):
            return False
        if dim in self._axes.roles:
            return True
        values, dims = holders[0]
        if values.shape[dims.index(dim)] == 1:  # nothing can repeat, so its coordinates tell
            return any(self._dataset.variables[name].dims == (dim,) for name in self._axes.roles)
        return all(_repeats(values, dims.index(dim), 0.0) for values, dims in holders)

    def _without(
        self, dim: str, values: Doubles, dims: tuple[str, ...]
    ) -> tuple[Doubles, tuple[str, ...]]:
        if dim not in dims:
            return values, dims
        axis = dims.index(dim)
        if not _repeats(values, axis, 1e-4):
            raise InputError(
                f"{self._dataset.name}: its coordinates change with time, level or member, along "
                f"'{dim}'. Give one time, or a fixed grid with the option grid_file."
            )
        return np.asarray(values.take(0, axis)), dims[:axis] + dims[axis + 1 :]

    def _mesh(
        self, north: Doubles, east: Doubles, dims: tuple[str, ...], mapping: Mapping[str, Any]
    ) -> Mesh:
        radius = numbers(mapping.get("earth_radius", self._dataset.attrs.get("sphere_radius")))
        mesh = Mesh(self._dataset.name, north, east, next(iter(radius), None), mapping)
        if len(dims) == 2:
            axis = 0 if self._named(_X_NAME, dims[:1]) or self._named(_Y_NAME, dims[1:]) else 1
            x = self._dataset.variables.get(dims[axis])
            is_reversed = x and x.dims == (dims[axis],) and np.all(np.diff(x.values()) < 0)
            mesh = replace(mesh, x_axis=(axis, -1 if is_reversed else 1))
        return self._meshes.share(replace(mesh, moves=self._dataset.moves))

    def _degrees(self, latitude: Variable, longitude: Variable) -> tuple[Doubles, Doubles]:
        north, east = latitude.values(limits.POINTS), longitude.values(limits.POINTS)
        label = latitude.text("units")
        for key in ("longitude", longitude.name, "latitude", latitude.name):
            if key in self._options.units:
                self._notes.applied.add(f"units.{key}")
                label = self._options.units[key]
        in_radians = label.lower().startswith("rad")
        if not label and north.size > 100:
            spans = [
                float(np.fmax.reduce(v, None) - np.fmin.reduce(v, None)) for v in (north, east)
            ]
            in_radians = 2.8 < spans[0] < math.pi + 1e-3 and 6 < spans[1] < 2 * math.pi + 1e-3
            if in_radians:
                self._notes.assume("The coordinates have no units, and span the globe in radians.")
        return (np.degrees(north), np.degrees(east)) if in_radians else (north, east)

    def _named(self, pattern: re.Pattern[str], dims: tuple[str, ...]) -> str | None:
        for dim in dims:
            coordinate = self._dataset.variables.get(dim)
            standard = coordinate.text("standard_name") if coordinate else ""
            if pattern.fullmatch(dim.lower()) or pattern.fullmatch(standard):
                return dim
        return None

    def _projected(self, variable: Variable, mapping: Mapping[str, Any]) -> Place | None:
        """Latitude and longitude from a projection's x and y."""
        dims = tuple(self._named(pattern, variable.dims) or "" for pattern in (_Y_NAME, _X_NAME))
        if not {"grid_mapping_name", "crs_wkt"} & set(mapping):
            return None
        if not all(dim in self._dataset.variables for dim in dims):
            return self._projected_points(variable, mapping)
        if dims not in self._places:
            y, x = (self._distance(self._dataset.variables[dim]) for dim in dims)
            limits.check(variable.file, "points in a field", y.size * x.size, limits.POINTS)
            north, east = _unproject(variable.file, mapping, *np.meshgrid(x, y))
            self._notes.assume("Latitude and longitude were computed from the projection.")
            self._places[dims] = dims, self._mesh(north, east, dims, mapping)
        return self._places[dims]

    def _projected_points(self, variable: Variable, mapping: Mapping[str, Any]) -> Place | None:
        """Latitude and longitude of a list of points with x and y, as neural-lam writes them."""
        x, y = (self._dataset.variables.get(name) for name in "xy")
        if not x or not y or x.dims != y.dims or len(x.dims) != 1 or x.dims[0] not in variable.dims:
            return None
        if x.dims not in self._places:
            north, east = _unproject(variable.file, mapping, self._distance(x), self._distance(y))
            self._notes.assume("Latitude and longitude were computed from the projection.")
            self._places[x.dims] = x.dims, self._mesh(north, east, x.dims, mapping)
        return self._places[x.dims]

    @staticmethod
    def _distance(coordinate: Variable) -> Doubles:
        unit = conversion("height", coordinate.text("units"))
        return coordinate.values() * (unit.scale if unit else 1.0)


def _repeats(values: Doubles, axis: int, degrees: float) -> bool:
    """Whether every position along an axis has the coordinates of the first."""
    ordered = np.moveaxis(values, axis, 0)
    # The second alone rules out an axis of space, and costs little.
    return all(
        np.allclose(part, ordered[0], rtol=0, atol=degrees, equal_nan=True)
        for part in (ordered[1:2], ordered[2:])
    )


def _are_partners(latitude: Variable, longitude: Variable) -> bool:
    own_axes = latitude.dims == (latitude.name,) and longitude.dims == (longitude.name,)
    return own_axes or (bool(latitude.dims) and latitude.dims == longitude.dims)


def _unproject(
    file: str, mapping: Mapping[str, Any], x: Doubles, y: Doubles
) -> tuple[Doubles, Doubles]:
    import pyproj

    # Text definitions may name other files, such as grids of datum shifts.
    attributes: dict[str, Any] = {"grid_mapping_name": mapping.get("grid_mapping_name")}
    for key, value in mapping.items():
        if values := numbers(value):
            attributes[key] = values[0] if len(values) == 1 else values
    try:
        system = pyproj.CRS.from_cf(attributes)
        base = system.source_crs if system.is_derived else system.geodetic_crs
        inverse = pyproj.Transformer.from_crs(system, base, always_xy=True)
    except (pyproj.exceptions.ProjError, KeyError) as error:
        raise InputError(
            f"{file}: has no latitude and longitude, and its projection is incomplete ({error}). "
            "Set the option projection or grid_file."
        ) from error
    east, north = inverse.transform(x, y)
    return north, east
