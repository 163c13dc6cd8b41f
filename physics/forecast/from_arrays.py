"""Stacks from labelled arrays: NetCDF, Zarr, npz and xarray."""

import math
import re
from dataclasses import replace

import numpy as np

from ..core.errors import InputError
from ..core.read_options import AXES, ReadOptions
from ..core.variables import STATIC
from ..formats import limits
from ..formats.labelled import LabelledDataset, Variable
from .array_labels import Needed, chosen_labels
from .array_slabs import VERSION_DIMENSION, ArraySlabs
from .axes import Axes, Axis
from .coordinates import Coordinates
from .gaps import without_lost_fields
from .meshes import Mesh, Meshes
from .notes import Notes
from .producers import Producer
from .quantities import (
    ALOFT,
    AT_HEIGHT,
    FLOWS,
    ON_GROUND,
    Meaning,
    is_state,
)
from .stacks import (
    Labels,
    Slabs,
    Stack,
    check_field_count,
)
from .vocabulary import NAMES, by_name, recognise

GIVEN_RANK = -(10**6)
STATIC_CANDIDATES = 3  # the first may never have been written
LOWEST_ALOFT = 44_000  # m2/s2
_GROUND_NAME = re.compile(r"(static_)?z(_\d)?|hgt|geopotential|.*(sur?f|sfc|orog|ground).*")


class ArrayReader:
    """Turns the variables of one dataset into stacks."""

    def __init__(
        self,
        dataset: LabelledDataset,
        producer: Producer,
        options: ReadOptions,
        notes: Notes,
        meshes: Meshes,
        needed: Needed | None = None,
    ) -> None:
        self._dataset, self._producer, self._needed = dataset, producer, needed
        self._options, self._notes = options, notes
        self._axes = Axes(dataset, options, notes)
        self.coordinates = Coordinates(dataset, options, notes, meshes)
        self._given = {
            name.lower(): role for role, name in options.names.items() if role not in AXES
        }

    def stacks(self) -> list[Stack]:
        """A stack for each recognised variable. The others are noted as unused."""
        coordinates = {v.name for found in self.coordinates.candidates.values() for v in found}
        found, count = [], 0
        for name, variable in self._dataset.variables.items():
            is_data = variable.dims and variable.dims != (name,) and name not in coordinates
            if not is_data or variable.array.dtype.kind not in "iufb" or name in self._axes.roles:
                continue
            meaning = self._meaning(variable)
            if meaning and not variable.size:
                self._notes.obstacles[meaning.quantity] = (
                    f"{variable.file}: '{name}' has an axis of length 0, so nothing was written."
                )
            stack = self._stack(variable, meaning) if meaning and variable.size else None
            if stack is None:
                self._notes.unused[name] = None
            else:
                found.append((stack, variable))
                check_field_count(variable.file, count := count + stack.labels.size)
        # Only now is each field looked for, which would take a minute for millions of them.
        return [replace(s, labels=self._written(s, variable)) for s, variable in found]

    def _meaning(self, variable: Variable) -> Meaning | None:
        found = recognise(variable, self._dataset, self._producer.names)
        for name, role in self._given.items():
            known = Meaning(role) if role == "w" else NAMES[role]
            if given := by_name(variable, self._dataset, {name: known}):
                self._notes.applied.add(f"names.{role}")
                same = found and found.quantity == given.quantity
                return replace(found if found and same else given, rank=GIVEN_RANK, note="")
        return found and self._producer.amend(found, variable, self._dataset)

    def _stack(self, variable: Variable, meaning: Meaning) -> Stack | None:
        place = None if self._options.grid_file else self.coordinates.of(variable)
        mesh: Mesh | None = place[1] if place else None
        axes = self._axes.of(variable, place[0] if place else ())
        claimed = {VERSION_DIMENSION, *(dim for axis in axes.values() for dim in axis.dims)}
        free = [dim for dim in variable.dims if dim not in claimed and variable.sizes[dim] > 1]
        space = place[0] if place else tuple(free)
        placed = _placed(meaning, axes.get("level"))
        is_levelless = placed and placed[0].quantity == "orography" and meaning.quantity in ALOFT
        is_levelless = is_levelless and meaning.height_m is None and "level" not in axes
        if placed is None or (is_levelless and not _is_ground(variable)):
            return None
        if not space:
            self._notes.obstacles["grid"] = (
                f"{variable.file}: '{variable.name}' is at a single point. Give a whole field."
            )
            return None
        meaning, vertical, wanted_height = placed
        if unknown := [dim for dim in free if dim not in space]:
            self._notes.obstacles[meaning.quantity] = (
                f"{variable.file}: the dimension '{unknown[0]}' of '{variable.name}' is not "
                f"understood. Name it in the option names.member, names.level or names.time, or "
                "list its entries in the option channels if each is a variable."
            )
            return None
        shape = tuple(variable.sizes[dim] for dim in space)
        if mesh and mesh.shape != shape:
            raise InputError(
                f"{variable.file}: '{variable.name}' and its coordinates differ in shape. "
                "The file is damaged; copy or write it again."
            )
        limits.check(variable.file, "points in a field", math.prod(shape), limits.POINTS)

        outer = {d: n for d, n in variable.sizes.items() if d not in (*space, VERSION_DIMENSION)}
        is_static = meaning.quantity in STATIC or meaning.is_fixed
        chosen = chosen_labels(
            variable.file, axes, outer, is_static, self._options, self._needed, self._notes
        )
        labels = chosen.labels
        if chosen.step_hours and meaning.likely_accumulation == "step":
            meaning = replace(meaning, likely_accumulation=chosen.step_hours)
        for dim in self._dataset.skipped.keys() & outer.keys():
            kept = np.unravel_index(labels["slab"], list(outer.values()))[list(outer).index(dim)]
            labels = labels[~self._dataset.skipped[dim][kept]]
        if wanted_height is not None:
            labels = labels[labels["level"] == wanted_height]
        if vertical == "single" or meaning.level_hpa:
            labels["level"] = meaning.level_hpa if vertical == "pressure" else 0
        if meaning.quantity not in FLOWS:
            labels["since"] = np.nan
            if re.search(r"time\w*: *mean", variable.text("cell_methods")):
                self._notes.assume(
                    "The fields are means over time, and are audited as if they were instants."
                )
        slabs = ArraySlabs(variable, space, meaning.quantity, labels)
        if is_levelless and labels.size and (doubt := _why_not_ground(slabs, labels)):
            self._notes.assume(
                f"'{variable.name}' is left out: it has no level, and unlike orography it {doubt}."
            )
            return None
        dated = axes.get("time") or axes.get("start")
        if dated or "lead" in axes:
            labels = self._dated(labels, variable)
        if meaning.quantity in STATIC:
            labels = labels[np.argsort(labels["valid"], kind="stable")[:STATIC_CANDIDATES]]
        if variable.number("GRIB_uvRelativeToGrid") is not None:
            frame = "grid" if variable.number("GRIB_uvRelativeToGrid") else "earth"
            meaning = replace(meaning, frame=frame)
        return Stack(
            file=variable.file,
            name=variable.name,
            meaning=meaning,
            units=variable.text("units"),
            vertical=vertical,
            slabs=slabs,
            labels=labels,
            mesh=mesh,
            shape=shape,
            producer=self._producer.name,
            calendar=dated.calendar if dated else "",
            is_undated=dated is None,
            coefficients=axes["level"].coefficients if vertical == "model" else {},
        )

    def _dated(self, labels: Labels, variable: Variable) -> Labels:
        undated = np.isnan(labels["valid"])
        if undated.any():
            self._notes.report(
                f"{variable.file}: some times were never written, so the run is unfinished or the "
                "file is damaged. Those steps are left out."
            )
        return np.asarray(labels[~undated])

    def _written(self, stack: Stack, variable: Variable) -> Labels:
        """The labels without the fields that were never stored, which are reported."""
        labels, slabs, meaning = stack.labels, stack.slabs, stack.meaning
        assert isinstance(slabs, ArraySlabs)
        absent = np.array([slabs.absent_share(slab) for slab in labels["slab"].tolist()])
        if not absent.any():
            return labels
        if self._needed == Needed() and (absent == 1).all():
            return labels  # the few times that describe an archive need not be written ones
        if not is_state(meaning.quantity):
            # A writer may leave out a chunk that holds only the fill value, such as no rain.
            first = int(labels["slab"][absent.argmax()])
            return labels[absent < 1] if np.isnan(slabs.read(first)).all() else labels
        return without_lost_fields(labels, absent, variable, meaning.quantity, self._notes)


def _is_ground(variable: Variable) -> bool:
    """Whether a geopotential with no level is named as the ground's, not the tropopause's."""
    if variable.text("GRIB_typeOfLevel") not in ("", "surface"):
        return False
    return _GROUND_NAME.fullmatch(variable.name.lower()) is not None


def _why_not_ground(slabs: Slabs, labels: Labels) -> str:
    first, last = (slabs.read(int(labels["slab"][end])) for end in (0, -1))
    if np.fmin.reduce(first) > LOWEST_ALOFT:
        return "is nowhere below 4,500 m"
    changed = np.abs(last - first) > 1 + 2 * slabs.precision(0)
    return "changes with time" if changed.mean() > 0.5 else ""


def _placed(meaning: Meaning, level: Axis | None) -> tuple[Meaning, str, float | None] | None:
    """The quantity once its level is known, the kind of level, and the one level to keep."""
    quantity = meaning.quantity
    if quantity not in ALOFT:
        if level is None or level.values.size == 1:
            return meaning, "single", None
        is_top = quantity == "log_surface_pressure"  # ECMWF files it under model level 1
        return (meaning, "single", float(level.values.min())) if is_top else None
    has_own_axis = level is not None and bool(level.dims) and level.role != "height"
    if meaning.level_hpa and not has_own_axis:
        return meaning, "pressure", None
    if level and level.role != "height" and (has_own_axis or meaning.height_m is None):
        if quantity == "dew_point" or (quantity, level.role) == ("pressure", "pressure"):
            return None
        return replace(meaning, level_hpa=None), level.role, None
    heights = [] if level is None else level.values.ravel().tolist()
    if meaning.height_m is not None and len(heights) < 2:
        heights, level = [meaning.height_m], None
    for height in heights:
        if found := AT_HEIGHT.get((quantity, round(height))):
            return replace(meaning, quantity=found), "single", height if level else None
    if quantity in ON_GROUND and (heights == [0] or (quantity == "geopotential" and not heights)):
        units = meaning.units or ("m2/s2" if quantity == "geopotential" else "")
        return replace(meaning, quantity=ON_GROUND[quantity], units=units), "single", None
    return None
