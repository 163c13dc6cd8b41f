"""Chooses what to map for a finding: which field, when, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import numpy as np

from ...audit.running import Outcome
from ...audit.scene import Scene
from ...core.arrays import Doubles
from ...core.report import Finding
from ...core.variables import QUIET
from ...forecast.model import Moment
from ...grids.grid import COARSE, FINE
from ...snapshot.snapshot import Snapshot
from ..explorer.links import ABOUT_SMALL_SCALES, Links
from ..explorer.model import MapView
from . import wording
from .drawing import BLUE, MUTED, Key
from .focus import OF_SCALES, SEVERITY, Focus, Rows, badness
from .maps import OUTLINES, ColourScale, Overlay, draw
from .plotting import Chart, PlotAxis, Series, plot
from .projection import ROWS, MapProjection, Raster
from .seam import across_seam
from .subjects import (
    CLOSE_UP_CELLS,
    Subject,
    context_field,
    hot_spot,
    magnitude,
    moment_of,
    residual_of,
    subject_of,
    telling_field,
    variable_of,
)

ROLES = ("Forecast", "Reference", "Difference")
SEAM_STYLES = (("Forecast", BLUE, "solid"), ("Reference", MUTED, "dashed"))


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


class MapMaker:
    """Draws the maps for findings, reading the audit's inputs again.

    Use it with floating-point warnings off.
    """

    def __init__(self, outcome: Outcome, rows: Rows) -> None:
        self.outcome, self.rows = outcome, rows
        self.links = Links(rows)
        self.grid = outcome.plan.forecast.grid
        self._scene = lru_cache(maxsize=1)(outcome.scene)
        self._raster = cache(Raster)

    def _moment(self, focus: Focus | None, view: MapView | None = None) -> Moment:
        """The view's time; with none, when the focus is worst or the deepest storm is deepest."""
        plan = self.outcome.plan
        if view and view.lead_hours is not None:
            return moment_of(plan, view)
        moments = list(plan.forecast.forecast.moments)
        moments = [moment for moment in moments if plan.reference_moment(moment)] or moments
        for axis, name in (("member", "member"), ("start", "start"), ("lead", "lead_hours")):
            rows = self.rows.nearest_along(focus, axis)[1] if focus else []
            for row in sorted(rows, key=badness, reverse=True):
                value = getattr(row, name)
                value = value.replace(tzinfo=None) if axis == "start" else value
                chosen = [moment for moment in moments if getattr(moment, name) == value]
                if chosen and (view or SEVERITY[row.status]):
                    moments = chosen
                    break
        depths = dict.fromkeys(reversed(moments), 0.0)
        for track in self.outcome.tracks.forecast:
            for moment in track.centres.keys() & depths:
                depths[moment] = max(depths[moment], track.centres[moment].depth)
        return max(depths, key=depths.__getitem__)

    def plates(self, focus: Focus | None, finding: Finding | None = None) -> Iterator[MapFigure]:
        """The maps that show a finding; with none, those of `focus`; with neither, of any field."""
        view = self.links.of_finding(finding) if finding else None
        scene = self._scene(self._moment(focus, view))
        subject = detail = (
            subject_of(scene, view, compared=self._is_compared(view)) if view else None
        )
        # Noise is shown close up, after a map of the balance that it breaks.
        breaks_a_balance = finding and finding.kind in ABOUT_SMALL_SCALES
        if focus and (not subject or (breaks_a_balance and focus.check not in OF_SCALES)):
            subject = self._residual(scene, focus) or subject
        names = list(scene.forecast.forecast.variables)
        if not (subject := subject or variable_of(scene, names, focus.level if focus else None)):
            return

        detail = detail or subject
        regimes = self._outlined(scene.forecast, finding)
        close_up = self._close_up(detail, focus, finding)
        views = self._views(finding)
        if close_up.pixel > 0.6 * views[-1][1].pixel:  # it would be hardly closer
            for name, area in views:
                yield self._map(subject, name, area, regimes)
            if detail is not subject:
                yield self._map(detail, *views[-1], regimes)
            return
        for name, area in views:
            inset = close_up if area is views[-1][1] else None
            yield self._map(subject, name, area, regimes, inset)
        yield self._map(detail, "close-up at native resolution", close_up, regimes)

    def fine_zone(self, focus: Focus | None) -> Iterator[MapFigure]:
        """A map of a stretched grid's fine zone."""
        scene = self._scene(self._moment(focus))
        subject = self._residual(scene, focus) if focus else None
        if subject := subject or variable_of(scene, list(scene.forecast.forecast.variables), None):
            view = MapProjection.of(self.grid, self.grid.zone == FINE, margin=0.08)
            yield self._map(subject, "fine zone", view, self._outlined(scene.forecast, None))

    def across_seam(self, focus: Focus) -> Chart | None:
        """A chart of a residual's RMS by distance from the seam."""
        if not (subject := self._residual(self._scene(self._moment(focus)), focus)):
            return None
        series = []
        for (snapshot, values), style in zip(subject.fields, SEAM_STYLES, strict=False):
            if snapshot.grid.kind == "stretched":
                distance, rms = across_seam(snapshot.grid, magnitude(values))
                series.append(Series(style[0], distance.tolist(), rms.tolist(), *style[1:]))
        title = wording.listed(subject.title, wording.layer(subject.level, subject.top))
        note = f"Across the seam, {subject.fields[0][0].moment.valid:%Y-%m-%d %H:%M} UTC"
        x = PlotAxis("fine \N{LEFTWARDS ARROW} from the seam \N{RIGHTWARDS ARROW} coarse", "km")
        return plot(title, note, series, x, PlotAxis("RMS", subject.units, from_zero=True))

    def _residual(self, scene: Scene, focus: Focus) -> Subject | None:
        return residual_of(scene, replace(focus, metric="main"), compared=self._is_compared(focus))

    def _is_compared(self, shown: Focus | MapView) -> bool:
        reference = self.outcome.plan.reference
        return reference is not None and shown.check in reference.checks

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
        grid, snapshot = self.grid, subject.fields[0][0]
        where = np.ones(grid.size, bool)
        if focus and focus.zone != "all":
            where = grid.zone == grid.zones.index(focus.zone)
        elif grid.kind == "stretched" and not (finding and finding.zones == ["coarse"]):
            where = grid.zone != COARSE
        if focus and focus.regime in snapshot.regimes:
            where = where & snapshot.regimes[focus.regime]
        storms = [centre for centre in snapshot.centres if where[centre.point]]
        point = hot_spot(grid, telling_field(subject), where)
        cell = grid.zone_spacing[COARSE if grid.zone[point] == COARSE else FINE]
        if finding and (subject.marks(0) or not subject.is_plain):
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
        images = [r.of(magnitude(v)) for r, (_, v) in zip(rasters, subject.fields, strict=True)]
        kind = subject.colours(any((image < 0).any() for image in images))
        scale = ColourScale.fitting(images, subject.units, kind)
        panels, legend = [], []
        for index, (snapshot, _) in enumerate(subject.fields):
            storms = [([*t.centres.values()], t.centres[snapshot.moment]) for t in snapshot.tracks]
            overlay = Overlay(
                {regime: snapshot.regimes.get(regime) for regime in regimes},
                sorted(storms, key=lambda storm: -storm[1].depth),
                context_field(snapshot, subject.level),
                inset,
                subject.marks(index),
            )
            picture, keys = draw(rasters[index], images[index], scale, overlay)
            panels.append((ROLES[index], picture))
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
