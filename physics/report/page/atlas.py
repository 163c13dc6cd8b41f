"""Chooses what to map for a finding: which field, when, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import numpy as np

from ...audit.residuals import grid_band, main_residuals
from ...audit.running import Outcome
from ...audit.scene import Scene
from ...checks.contract import all_checks
from ...core import sphere
from ...core.arrays import Components, Doubles, Field, Mask
from ...core.report import Finding
from ...core.variables import QUIET, UNITS
from ...forecast.model import Moment
from ...grids.grid import COARSE, FINE, Grid
from ...snapshot.snapshot import Snapshot
from . import wording
from .drawing import BLUE, MUTED, Key
from .focus import MID_TROPOSPHERE, SEVERITY, Focus, Rows, badness
from .maps import OUTLINES, ColourScale, Overlay, draw
from .plotting import Chart, PlotAxis, Series, plot
from .projection import ROWS, MapProjection, Raster
from .seam import across_seam

CLOSE_UP_CELLS = 90
HOT_SPOT_CELLS = 12
ABOUT_SMALL_SCALES = ("noise", "over_smoothing")
SEAM_STYLES = (("Forecast", BLUE, "solid"), ("Reference", MUTED, "dashed"))
ABOUT_THE_FIELD = ("bad_data", "missed_regime")


@dataclass(frozen=True)
class MapFigure:
    """The forecast's map, and the reference's on the same scale."""

    title: str
    note: str
    panels: list[tuple[str, str]]
    """Each panel's name, and its image as a data URI."""
    aspect: float
    scale: ColourScale
    legend: list[Key]
    view: MapProjection | None = None
    pixels: Sequence[Doubles] = field(default=(), compare=False)
    units: str = ""


@dataclass(frozen=True)
class Subject:
    """One field of the forecast, and of the reference if it has it."""

    title: str
    units: str
    fields: list[tuple[Snapshot, Components]]
    level: float | None
    top: float | None = None
    is_plain: bool = False
    meaning: str = ""


def _size(values: Components) -> Field:
    return values[0] if len(values) == 1 else np.hypot(*values)


def _residual(scene: Scene, focus: Focus, *, compared: bool) -> Subject | None:
    check = all_checks().get(focus.check)
    if check is None:
        return None

    def fields(snapshots: Sequence[Snapshot]) -> list[tuple[Snapshot, Components]]:
        found = []
        for snapshot in snapshots:
            wanted = (
                (snapshot, residual.values)
                for residual in main_residuals(snapshot, check)
                if (residual.variable, residual.level, residual.top)
                == (focus.variable, focus.level, focus.top)
            )
            if (first := next(wanted, None)) is None:
                break
            found.append(first)
        return found

    if not (found := fields(scene.shared if compared else ()) or fields([scene.forecast])):
        return None
    units = check.metrics["main"].units or UNITS[focus.variable or ""]
    title, meaning = replace(focus, metric="main").title, check.metrics["main"].description
    return Subject(title, units, found, focus.level, focus.top, meaning=f"{meaning}. ")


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


def _small_scales(subject: Subject) -> Subject:
    fields: list[tuple[Snapshot, Components]] = [
        (snapshot, tuple(grid_band(snapshot.grid, part) for part in values))
        for snapshot, values in subject.fields
    ]
    title = f"{subject.title} at wavelengths under 6 spacings"
    return replace(subject, title=title, fields=fields, is_plain=False)


def _hot_spot(grid: Grid, size: Field, where: Mask) -> int:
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


def _isolines(snapshot: Snapshot, level: float | None) -> tuple[str, Field] | None:
    if level in snapshot.levels("geopotential"):
        return f"{wording.layer(level)} height", snapshot.field("geopotential", level)
    return ("Sea-level pressure", snapshot.field("mslp")) if snapshot.has("mslp") else None


class MapMaker:
    """Draws the maps for findings, reading the audit's inputs again.

    Use it with floating-point warnings off.
    """

    def __init__(self, outcome: Outcome, rows: Rows) -> None:
        self.outcome, self.rows = outcome, rows
        self.grid = outcome.plan.forecast.grid
        self._scene = lru_cache(maxsize=1)(outcome.scene)
        self._raster = cache(Raster)

    def _moment(self, focus: Focus | None, finding: Finding | None) -> Moment:
        """When the finding is worst; with no finding, when the deepest storm is deepest."""
        plan = self.outcome.plan
        moments = list(plan.forecast.forecast.moments)
        moments = [moment for moment in moments if plan.reference_moment(moment)] or moments
        if finding:
            moments = [moment for moment in moments if moment.member in finding.members] or moments
            since = -np.inf if finding.first_lead_hours is None else finding.first_lead_hours
            moments = [moment for moment in moments if moment.lead_hours >= since] or moments
            if finding.kind == "bad_data":
                return moments[0]
        for axis, name in (("member", "member"), ("start", "start"), ("lead", "lead_hours")):
            rows = self.rows.nearest_along(focus, axis)[1] if focus else []
            for row in sorted(rows, key=badness, reverse=True):
                value = getattr(row, name)
                value = value.replace(tzinfo=None) if axis == "start" else value
                chosen = [moment for moment in moments if getattr(moment, name) == value]
                if chosen and (finding or SEVERITY[row.status]):
                    moments = chosen
                    break
        depths = dict.fromkeys(reversed(moments), 0.0)
        for track in self.outcome.tracks.forecast:
            for moment in track.centres.keys() & depths:
                depths[moment] = max(depths[moment], track.centres[moment].depth)
        return max(depths, key=depths.__getitem__)

    def plates(self, focus: Focus | None, finding: Finding | None = None) -> Iterator[MapFigure]:
        """The maps that show a finding; with none, those of `focus`; with neither, of any field."""
        scene = self._scene(self._moment(focus, finding))
        level = focus.level if focus else next(iter(finding.levels_hpa if finding else ()), None)
        named = finding.variables if finding else list(scene.forecast.forecast.variables)
        subject = None
        if finding and finding.kind in ABOUT_THE_FIELD:
            subject = variable_of(scene, named or ["mslp", "geopotential"], level)
        if focus and not subject:
            subject = self._residual(scene, focus)
        if not (subject := subject or variable_of(scene, named, level)):
            return

        detail = subject
        if finding and (finding.kind in ABOUT_SMALL_SCALES or finding.bands == ["grid"]):
            cause = variable_of(scene, named, level)
            if cause or not focus or focus.check != "noise":
                detail = _small_scales(cause or subject)
        regimes = self._outlined(scene.forecast, finding)
        close_up = self._close_up(detail, focus, finding)
        views = self._views(finding)
        if close_up.pixel > 0.6 * views[-1][1].pixel:  # it would be hardly closer
            for name, view in views:
                yield self._map(subject, name, view, regimes)
            if detail is not subject:
                yield self._map(detail, *views[-1], regimes)
            return
        for name, view in views:
            yield self._map(
                subject, name, view, regimes, close_up if view is views[-1][1] else None
            )
        yield self._map(detail, "close-up at native resolution", close_up, regimes)

    def fine_zone(self, focus: Focus | None) -> Iterator[MapFigure]:
        """A map of a stretched grid's fine zone."""
        scene = self._scene(self._moment(focus, None))
        subject = self._residual(scene, focus) if focus else None
        if subject := subject or variable_of(scene, list(scene.forecast.forecast.variables), None):
            view = MapProjection.of(self.grid, self.grid.zone == FINE, margin=0.08)
            yield self._map(subject, "fine zone", view, self._outlined(scene.forecast, None))

    def across_seam(self, focus: Focus) -> Chart | None:
        """A chart of a residual's RMS by distance from the seam."""
        if not (subject := self._residual(self._scene(self._moment(focus, None)), focus)):
            return None
        series = []
        for (snapshot, values), style in zip(subject.fields, SEAM_STYLES, strict=False):
            if snapshot.grid.kind == "stretched":
                distance, rms = across_seam(snapshot.grid, _size(values))
                series.append(Series(style[0], distance.tolist(), rms.tolist(), *style[1:]))
        title = wording.listed(subject.title, wording.layer(subject.level, subject.top))
        note = f"Across the seam, {subject.fields[0][0].moment.valid:%Y-%m-%d %H:%M} UTC"
        x = PlotAxis("fine \N{LEFTWARDS ARROW} from the seam \N{RIGHTWARDS ARROW} coarse", "km")
        return plot(title, note, series, x, PlotAxis("RMS", subject.units, from_zero=True))

    def _residual(self, scene: Scene, focus: Focus) -> Subject | None:
        reference = self.outcome.plan.reference
        compared = reference is not None and focus.check in reference.checks
        return _residual(scene, focus, compared=compared)

    def _views(self, finding: Finding | None) -> list[tuple[str, MapProjection]]:
        whole = "whole domain", MapProjection.of(self.grid)
        if self.grid.kind != "stretched":
            return [whole]
        zones = {*finding.zones} if finding else set()
        fine = "fine zone", MapProjection.of(self.grid, self.grid.zone == FINE, margin=0.08)
        if zones and zones <= {"fine", "seam"}:
            return [fine]
        # With no finding, the page's part on zones has the fine one.
        is_enough = finding is None or zones == {"coarse"} or fine[1] == whole[1]
        return [whole] if is_enough else [whole, fine]

    def _close_up(
        self, subject: Subject, focus: Focus | None, finding: Finding | None
    ) -> MapProjection:
        grid, (snapshot, values) = self.grid, subject.fields[0]
        where = np.ones(grid.size, bool)
        if focus and focus.zone != "all":
            where = grid.zone == grid.zones.index(focus.zone)
        elif grid.kind == "stretched" and not (finding and finding.zones == ["coarse"]):
            where = grid.zone != COARSE
        if focus and focus.regime in snapshot.regimes:
            where = where & snapshot.regimes[focus.regime]
        storms = [centre for centre in snapshot.centres if where[centre.point]]
        point = _hot_spot(grid, _size(values), where)
        cell = grid.zone_spacing[COARSE if grid.zone[point] == COARSE else FINE]
        if finding and not subject.is_plain:
            near = grid.within(
                grid.latitude[point], grid.longitude[point], CLOSE_UP_CELLS * cell / 2
            )
            storms = [centre for centre in storms if centre.point in near[0]]
        if storms:
            point = max(storms, key=lambda centre: centre.depth).point
        place = float(grid.latitude[point]), float(grid.longitude[point])
        return MapProjection.around(*place, CLOSE_UP_CELLS * max(cell, 1.0))

    @staticmethod
    def _outlined(snapshot: Snapshot, finding: Finding | None) -> list[str]:
        names = dict.fromkeys((*(finding.regimes if finding else ()), "cyclone"))
        present = [name for name, mask in snapshot.regimes.items() if name != QUIET and mask.any()]
        return [name for name in names if name in present][: len(OUTLINES)] or present[:1]

    def _map(
        self,
        subject: Subject,
        name: str,
        view: MapProjection,
        regimes: list[str],
        inset: MapProjection | None = None,
    ) -> MapFigure:
        rasters = [self._raster(view, snapshot.grid) for snapshot, _ in subject.fields]
        images = [r.of(_size(v)) for r, (_, v) in zip(rasters, subject.fields, strict=True)]
        is_signed = any((image < 0).any() for image in images)
        kind = "plain" if subject.is_plain else "signed" if is_signed else "magnitude"
        scale = ColourScale.fitting(images, subject.units, kind)
        panels, legend = [], []
        for role, raster, image, (snapshot, _) in zip(
            ("Forecast", "Reference", "Difference"), rasters, images, subject.fields, strict=False
        ):
            storms = [([*t.centres.values()], t.centres[snapshot.moment]) for t in snapshot.tracks]
            overlay = Overlay(
                {regime: snapshot.regimes.get(regime) for regime in regimes},
                sorted(storms, key=lambda storm: -storm[1].depth),
                _isolines(snapshot, subject.level),
                inset,
            )
            picture, keys = draw(raster, image, scale, overlay)
            panels.append((role, picture))
            legend += keys
        moment = subject.fields[0][0].moment
        note = wording.listed(
            wording.sentence(name),
            f"{moment.valid:%Y-%m-%d %H:%M} UTC (+{moment.lead_hours:g} h)",
            None if moment.member is None else f"member {moment.member}",
        )
        title = wording.listed(subject.title, wording.layer(subject.level, subject.top))
        legend = list(dict.fromkeys(legend))
        shown = panels, view.columns / ROWS, scale, legend
        return MapFigure(title, subject.meaning + note, *shown, view, images, subject.units)
