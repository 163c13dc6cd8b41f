"""The fields that a map can show: a variable, its small scales, or a check's residual."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np

from ...audit.plan import Plan
from ...audit.residuals import grid_band
from ...audit.scene import Scene
from ...audit.views import Narrowed
from ...checks.contract import Residual, all_checks
from ...core import sphere
from ...core.arrays import Components, Field, Indices, Mask
from ...core.constants import GRAVITY
from ...core.variables import UNITS
from ...equations.standard_atmosphere import standard_height
from ...forecast.model import Moment
from ...grids.grid import Grid
from ...snapshot.health import POSSIBLE, possible_range
from ...snapshot.snapshot import Dataset, Snapshot
from ..explorer.model import DERIVED, MapView
from . import wording
from .focus import MID_TROPOSPHERE, Focus

CLOSE_UP_CELLS = 90
HOT_SPOT_CELLS = 12
WITHIN_ONE_LAYER = ("hydrostatic", "geostrophic", "thermal_wind", "lapse_rate", "bounds")
"""Checks whose fields need no other level. Any other is run from the ground up to the level."""
SIGNED = ("u", "v", "u10", "v10", "omega")
USUAL_UNITS = {"m2/s2": ("m", 1 / GRAVITY), "Pa": ("hPa", 0.01), "kg/kg": ("g/kg", 1000.0)}
OUT_OF_BOUNDS = {
    "main": "Out of bounds",
    "negative": "Negative",
    "supersaturated": "Beyond saturation",
}


@dataclass(frozen=True)
class Subject:
    """One field of the forecast, and of the reference if it has it."""

    title: str
    units: str
    fields: list[tuple[Snapshot, Components]]
    level: float | None
    top: float | None = None
    is_plain: bool = False
    """Whether zero means nothing special for it, as for a temperature."""
    meaning: str = ""
    fault: str = ""
    faulty: Sequence[Field] = ()
    """For each of `fields`: 1 at the points that have the `fault`, and NaN where none is known."""

    def colours(self, has_negatives: bool) -> str:
        """The kind of colour scale that suits it."""
        return "plain" if self.is_plain else "signed" if has_negatives else "magnitude"

    def marks(self, index: int) -> tuple[str, Mask] | None:
        """The fault with its share of the area, and its points, in one of `fields`."""
        if index >= len(self.faulty) or not (marked := self.faulty[index] == 1).any():
            return None
        area = self.fields[index][0].grid.area
        judged = area[np.isfinite(self.faulty[index])].sum(dtype=float)
        share = area[marked].sum(dtype=float) / judged if judged else 0
        return f"{self.fault}: {wording.percent(share)} of the area", marked


def magnitude(values: Components) -> Field:
    """A scalar field as it is, or the length of a vector."""
    return values[0] if len(values) == 1 else np.hypot(*values)


def moment_of(plan: Plan, view: MapView) -> Moment:
    """The forecast's snapshot that is nearest to a view's time, member, start and lead."""

    def apart(time: datetime, wanted: datetime | None) -> float:
        return abs((time - _naive(wanted)).total_seconds()) if wanted else 0

    def distance(moment: Moment) -> tuple[float, ...]:
        return (
            apart(moment.valid, view.time),
            view.member is not None and moment.member != view.member,
            apart(moment.start, view.start),
            0 if view.lead_hours is None else abs(moment.lead_hours - view.lead_hours),
        )

    return min(plan.forecast.forecast.moments, key=distance)


def _naive(time: datetime) -> datetime:
    return time.replace(tzinfo=None) - (time.utcoffset() or timedelta())


@lru_cache(maxsize=2)
def _nearest_sampled(grid: Grid) -> Indices:
    tree = sphere.search_tree(grid.position[grid.sample])
    return np.asarray(tree.query(grid.position, workers=-1)[1], np.int32)


def _at_every_point(grid: Grid, values: Field) -> Field:
    """A field that may be known only at a large grid's sample, filled in from the nearest."""
    return values if values.size == grid.size else values[_nearest_sampled(grid)]


def _only_at(snapshot: Snapshot, levels: Collection[float | None]) -> Snapshot:
    """A view of a snapshot that has no pressure levels but these."""
    variables = {
        name: kept
        for name, every in snapshot.forecast.variables.items()
        if (kept := tuple(level for level in every if level in levels)) or not every
    }
    dataset = Dataset(Narrowed(snapshot.forecast, variables), snapshot.options)
    return snapshot.with_levels_of(dataset)


def _residual(snapshot: Snapshot, focus: Focus) -> Components | None:
    if focus.check in WITHIN_ONE_LAYER and focus.level:
        snapshot = _only_at(snapshot, (focus.level, focus.top))
    for item in all_checks()[focus.check].evaluate(snapshot):
        if not isinstance(item, Residual):
            continue
        if (item.variable, item.level, item.top) != (focus.variable, focus.level, focus.top):
            continue
        if item.metric == focus.metric:
            return item.values
        if part := item.parts.get(focus.metric):
            return tuple(np.where(np.isnan(item.values[0]), np.nan, values) for values in part)
    return None


def residual_of(scene: Scene, focus: Focus, *, compared: bool) -> Subject | None:
    """A check's field at one level; None if it has none there."""
    check = all_checks().get(focus.check)
    if check is None or (metric := check.metrics[focus.metric]).formula:
        return None
    if (focus.check, focus.metric) == ("noise", "main"):
        variable = variable_of(scene, [focus.variable or ""], focus.level)
        return variable and _in_usual_units(_small_scales(variable))

    def fields(snapshots: Sequence[Snapshot]) -> list[tuple[Snapshot, Components]]:
        found = []
        for snapshot in snapshots:
            if (values := _residual(snapshot, focus)) is None:
                break
            found.append((snapshot, values))
        return found

    if not (found := fields(scene.shared if compared else ()) or fields([scene.forecast])):
        return None
    meaning, grid = f"{metric.description}. ", scene.forecast.grid
    if (known := found[0][1][0].size) < grid.size:
        meaning += f"Evaluated at one point in {grid.size / known:.0f}. "
    found = [(s, tuple(_at_every_point(s.grid, part) for part in parts)) for s, parts in found]
    units = metric.units or UNITS[focus.variable or ""]
    return Subject(focus.title, units, found, focus.level, focus.top, meaning=meaning)


def variable_of(scene: Scene, names: Sequence[str], level: float | None) -> Subject | None:
    """The first of these variables that the forecast has, at its level nearest to `level`."""
    name = next((name for name in names if scene.forecast.has(name)), None)
    if name is None:
        return None
    levels, wanted = scene.forecast.levels(name), level or MID_TROPOSPHERE
    if not levels and scene.forecast.forecast.variables[name]:
        return None
    level = min(levels, key=lambda other: abs(other - wanted), default=None)
    fields: list[tuple[Snapshot, Components]] = [
        (snapshot, (snapshot.field(name, level),))
        for snapshot in (scene.forecast, scene.reference)
        if snapshot and snapshot.forecast.has(name, snapshot.moment, level)
    ]
    title = wording.sentence(wording.variable(name))
    return Subject(title, UNITS[name], fields, level, is_plain=True)


def derived_of(scene: Scene, name: str, level: float | None) -> Subject | None:
    """One of the fields that are `DERIVED` from the wind, at the level nearest to `level`."""
    east, north = (variable_of(scene, [part], level) for part in DERIVED[name])
    if not (east and north) or east.level != north.level:
        return None
    winds: list[tuple[Snapshot, Components]] = [
        (snapshot, (*u, *v))
        for (snapshot, u), (_, v) in zip(east.fields, north.fields, strict=False)
    ]
    title = wording.sentence(wording.variable(name))
    if name not in ("vorticity", "divergence"):
        return Subject(title, UNITS["u"], winds, east.level)
    winds = [(snapshot, (getattr(snapshot, name)(east.level),)) for snapshot, _ in winds]
    return Subject(title, "1/s", winds, east.level)


def _small_scales(subject: Subject) -> Subject:
    fields: list[tuple[Snapshot, Components]] = [
        (snapshot, tuple(grid_band(snapshot.grid, part) for part in values))
        for snapshot, values in subject.fields
    ]
    title = f"{subject.title} at wavelengths under 6 spacings"
    return replace(subject, title=title, fields=fields, is_plain=False)


def _in_usual_units(subject: Subject) -> Subject:
    """The subject in a forecaster's units: heights in m, pressures in hPa, water in g/kg."""
    if subject.units not in USUAL_UNITS:
        return subject
    units, factor = USUAL_UNITS[subject.units]
    fields: list[tuple[Snapshot, Components]] = [
        (snapshot, tuple(part * np.float32(factor) for part in values))
        for snapshot, values in subject.fields
    ]
    title = subject.title.replace("Geopotential", "Geopotential height")
    return replace(subject, title=title, units=units, fields=fields)


def _with_impossible_marked(subject: Subject, name: str) -> Subject:
    if name not in (*POSSIBLE, "geopotential"):
        return subject
    low, high = possible_range(name, subject.level)
    units, factor = USUAL_UNITS.get(subject.units, (subject.units, 1))
    ends = " to ".join(wording.number(end * factor) for end in (low, high))
    faulty = [
        np.where(np.isnan(values), values, (values < low) | (values > high))
        for _, (values,) in subject.fields
    ]
    if name == "geopotential" and subject.level:
        usual = wording.number(standard_height(subject.level))
        subject = replace(subject, meaning=f"The standard atmosphere has {usual} m here. ")
    return replace(subject, fault=f"Outside the possible {ends} {units}", faulty=faulty)


def subject_of(scene: Scene, view: MapView, *, compared: bool) -> Subject | None:
    """What a view asks for; None if the forecast does not have it at that time."""
    name = view.variable or next(iter(scene.forecast.forecast.variables))
    if view.check:
        focus = Focus(
            view.check, view.metric, view.variable, level=view.level_hpa, top=view.top_hpa
        )
        subject = residual_of(scene, focus, compared=compared)
        is_flag = view.check == "bounds" and view.metric in OUT_OF_BOUNDS
        if subject and is_flag and (water := variable_of(scene, [name], subject.level)):
            # The flags alone would not show in what weather the water goes wrong.
            faulty = [values for _, (values,) in subject.fields]
            return _in_usual_units(replace(water, fault=OUT_OF_BOUNDS[view.metric], faulty=faulty))
    elif name in DERIVED:
        subject = derived_of(scene, name, view.level_hpa)
    elif (subject := variable_of(scene, [name], view.level_hpa)) and view.band == "all":
        subject = replace(_with_impossible_marked(subject, name), is_plain=name not in SIGNED)
    if subject and view.band == "grid":
        subject = _small_scales(subject)
    return subject and _in_usual_units(subject)


def hot_spot(grid: Grid, size: Field, where: Mask) -> int:
    """A point in the patch with the largest mean square."""
    known = np.isfinite(size)
    points = np.flatnonzero(next(m for m in (where & known, known, where, ~where) if m.any()))
    points = points[:: -(-points.size // 100_000)]
    width = HOT_SPOT_CELLS * max(float(np.median(grid.spacing[points])), 1.0) / grid.radius
    keys = sphere.cell_keys(grid.latitude[points], grid.longitude[points], width)
    _, patch, counts = np.unique(keys, return_inverse=True, return_counts=True)
    squares = np.where(known[points], size[points], 0).astype(np.float64) ** 2
    # A patch that holds only a few points must not win by chance.
    best = points[patch == np.argmax(np.bincount(patch, squares) / counts.clip(counts.mean()))]
    return int(best[best.size // 2])


def telling_field(subject: Subject) -> Field:
    """What is largest where the forecast's map is most worth a close look."""
    values = magnitude(subject.fields[0][1])
    if subject.marks(0):
        return subject.faulty[0]
    known = values[np.isfinite(values)]
    return values - known.mean() if subject.is_plain and known.size else values


def context_field(snapshot: Snapshot, level: float | None) -> tuple[str, Field] | None:
    """The name and the values of the field whose contours show the weather at a level."""
    if level in snapshot.levels("geopotential"):
        return f"{wording.layer(level)} height", snapshot.field("geopotential", level)
    return ("Sea-level pressure", snapshot.field("mslp")) if snapshot.has("mslp") else None
