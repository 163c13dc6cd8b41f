"""Finds out whether the files share one grid, are parts of one, or do not belong together."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Geometry
from .meshes import (
    NEAR_DEGREES,
    Mesh,
    Positions,
    Selection,
    arrange,
    describe,
    selection,
    unit_vectors,
    wrapped,
)
from .notes import Notes, listed
from .quantities import is_state
from .stacks import Stack

MOST_PARTS = 16
SMALLEST_COMMON_SIDE = 8


@dataclass
class GridPart:
    """The stacks that share a set of points."""

    geometry: Geometry
    mesh: Mesh
    stacks: list[Stack]
    selections: dict[Mesh | None, list[Selection]] = field(default_factory=dict)
    label: str = ""  # tells it from other parts in messages

    @property
    def files(self) -> str:
        """The part's first files, as text for messages."""
        return listed((stack.file for stack in self.stacks), 2)

    @property
    def producer(self) -> str:
        return self.stacks[0].producer


def supply_meshes(stacks: list[Stack], offered: list[Mesh], grid_file: str | None) -> None:
    """Gives coordinates from a grid file, or from another file, to stacks that have none."""
    for stack in (stack for stack in stacks if stack.mesh is None):
        size = math.prod(stack.shape)
        fitting = [mesh for mesh in offered if mesh.shape == stack.shape] or [
            mesh
            for mesh in offered
            if math.prod(mesh.shape) == size and len(mesh.shape) != len(stack.shape)
        ]
        if fitting:
            stack.mesh = fitting[0]
            continue
        shape = " x ".join(map(str, stack.shape))
        if grid_file:
            sizes = listed(" x ".join(map(str, mesh.shape)) for mesh in offered) or "no"
            raise InputError(
                f"{grid_file}: has {sizes} points with a latitude and a longitude, but "
                f"'{stack.name}' in {stack.file} has {shape}. Give the grid file of this run."
            )
        raise InputError(
            f"{stack.file}: has no latitude and longitude for the {shape} points of "
            f"'{stack.name}'. Set the option grid_file, or names.latitude and names.longitude."
        )


def find_parts(stacks: list[Stack], notes: Notes) -> list[GridPart]:
    """Groups the stacks by grid: one part, or several that fit together, the finest first."""
    by_mesh: dict[Mesh, list[Stack]] = defaultdict(list)
    for stack in sorted(stacks, key=lambda stack: (stack.vertical == "single", stack.file)):
        assert stack.mesh is not None
        by_mesh[stack.mesh].append(stack)
    parts: list[GridPart] = []
    for mesh, held in by_mesh.items():
        geometry, steps = arrange(mesh)
        for part in parts:
            if (more := _onto(geometry, part.geometry)) is not None:
                part.stacks += held
                part.selections[mesh] = steps + more
                break
        else:
            parts.append(GridPart(geometry, mesh, held, {mesh: steps}))
            if len(parts) > MOST_PARTS and not mesh.moves:
                raise _mismatch(parts[0], parts[-1], "there are too many grids")
    if len(parts) == 1:
        return parts
    if all(part.mesh.moves for part in parts) or _is_one_nest(parts):
        return [_common_area(parts, notes)]
    return _fitted_together(parts, notes)


def joined_geometry(parts: list[GridPart]) -> Geometry:
    """The geometry of all the parts, with their points one after another."""
    if len(parts) == 1:
        return parts[0].geometry
    latitude, longitude = np.concatenate([part.geometry.flat() for part in parts], axis=1)
    return Geometry("points", latitude, longitude, parts[0].geometry.radius)


def _tree(geometry: Geometry) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(unit_vectors(*geometry.flat()), balanced_tree=False, compact_nodes=False)


def _spacing(tree: Any) -> float:
    """A typical distance across a cell, in radians: the fourth neighbour's."""
    sample = tree.data[:: max(1, tree.n // 500)]
    return float(np.median(tree.query(sample, min(5, tree.n))[0].reshape(len(sample), -1)[:, -1]))


def _onto(source: Geometry, target: Geometry) -> list[Selection] | None:
    """How to put the same points into the target's order; None if they are other points."""
    if source.size != target.size:
        return None
    if source.form == target.form == "regular":
        rows = _lines_onto(source.latitude, target.latitude)
        columns = _lines_onto(source.longitude, target.longitude)
        return None if rows is None or columns is None else selection(source.shape, rows, columns)
    offsets = np.abs(wrapped(np.subtract(source.flat(), target.flat())))
    if offsets.max() < NEAR_DEGREES / 10:
        return []
    tree = _tree(source)
    reach = min(math.radians(NEAR_DEGREES), 0.1 * _spacing(tree))
    distance, order = tree.query(unit_vectors(*target.flat()), distance_upper_bound=reach)
    return selection((source.size,), order) if np.isfinite(distance).all() else None


def _lines_onto(source: np.ndarray, target: np.ndarray) -> Positions | None:
    if source.size != target.size:
        return None
    ranks = [np.argsort((lines - target[0] + NEAR_DEGREES) % 360) for lines in (source, target)]
    order = np.empty(source.size, np.intp)
    order[ranks[1]] = ranks[0]
    return order if np.abs(wrapped(source[order] - target)).max() < NEAR_DEGREES else None


def _mismatch(first: GridPart, second: GridPart, cause: str) -> InputError:
    def side(part: GridPart) -> str:
        return f"'{part.stacks[0].name}' in {part.stacks[0].file} has {describe(part.geometry)}"

    return InputError(
        f"mismatched grids: {side(first)}, while {side(second)}. They cannot be joined into one, "
        f"because {cause}. Audit them apart, or give one as the reference."
    )


def _times(part: GridPart) -> set[tuple[float, ...]]:
    states = [stack for stack in part.stacks if is_state(stack.quantity)]
    return {key for s in states for key in s.labels[["start", "valid", "member"]].tolist()}


def _fitted_together(parts: list[GridPart], notes: Notes) -> list[GridPart]:
    for part in parts[1:]:
        if not {s.quantity for s in part.stacks} & {s.quantity for s in parts[0].stacks}:
            raise _mismatch(parts[0], part, "they hold different variables")
        if _times(part) != _times(parts[0]) or not _times(part):
            raise _mismatch(parts[0], part, "they hold different times or members")
    trees = [_tree(part.geometry) for part in parts]
    ranked = sorted(zip(map(_spacing, trees), range(len(parts)), strict=True))
    touching = set()
    for place, (fine, first) in enumerate(ranked):
        for coarse, second in ranked[place + 1 :]:
            distance = trees[first].query(trees[second].data, distance_upper_bound=3 * coarse)[0]
            if_covered = min(trees[first].n * (fine / (coarse or 1.0)) ** 2, trees[second].n)
            if np.count_nonzero(distance <= 0.75 * fine) > 0.3 * if_covered:
                raise _mismatch(parts[first], parts[second], "they overlap")
            if np.isfinite(distance).any():
                touching |= {first, second}
    for number, part in enumerate(parts):
        if number not in touching:
            raise _mismatch(parts[number - 1], part, "they do not meet")
    ordered = [replace(parts[number], label=f" in {parts[number].files}") for _, number in ranked]
    sizes = " and ".join(f"{part.files} ({part.geometry.size:,} points)" for part in ordered)
    notes.assume(f"{sizes} were joined into one grid.")
    return ordered


def _is_one_nest(parts: list[GridPart]) -> bool:
    """Whether the parts are positions of a moving WRF nest, each in a file of its own."""
    alike = all(part.producer == "WRF" and part.mesh.shape == parts[0].mesh.shape for part in parts)
    return alike and sum(len(_times(part)) for part in parts) == len(
        set().union(*map(_times, parts))
    )


def _common_area(parts: list[GridPart], notes: Notes) -> GridPart:
    """The cells that a moving nest never leaves, which form a fixed grid."""
    parts = sorted(parts, key=lambda part: min(_times(part), default=()))
    first = parts[0]
    points, shape = unit_vectors(*first.geometry.flat()), first.geometry.shape
    kept, orders = np.ones(first.geometry.size, bool), []
    for part in parts:
        tree = _tree(part.geometry)
        distance, order = tree.query(points, distance_upper_bound=0.1 * _spacing(tree))
        common = (kept & np.isfinite(distance)).reshape(shape[0], -1)
        if min(common.any(0).sum(), common.any(1).sum()) < SMALLEST_COMMON_SIDE:
            break
        kept = common.ravel()
        orders.append(order)
    if len(orders) < 2:
        raise _mismatch(first, parts[1], "the nest shares too few cells between its positions")
    rows, columns = (np.flatnonzero(kept.reshape(shape).any(axis)) for axis in (1, 0))
    if first.geometry.form == "regular":
        lines = first.geometry.latitude[rows], first.geometry.longitude[columns]
    else:
        block = np.ix_(rows, columns)
        lines = first.geometry.latitude[block], first.geometry.longitude[block]
    common_part = GridPart(
        Geometry(first.geometry.form, *lines, first.geometry.radius), first.mesh, []
    )
    for part, order in zip(parts, orders, strict=False):
        common_part.stacks += part.stacks
        crop = selection((part.geometry.size,), order[kept])
        common_part.selections |= {mesh: steps + crop for mesh, steps in part.selections.items()}
    if kept.all() and len(orders) == len(parts):
        return common_part
    until = "" if len(orders) == len(parts) else f" in its first {len(orders)} positions"
    notes.assume(
        f"The nest moves, so only the {rows.size} x {columns.size} cells that it always "
        f"covers{until} are read. To audit all of one position, set the option period."
    )
    return common_part
