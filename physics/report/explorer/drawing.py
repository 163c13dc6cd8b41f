"""Draws any view of an audit's datasets, which stay open from one map to the next."""

import base64
import zlib
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audit.mapping import mapper
from ...audit.plan import Plan
from ...audit.request import Executor
from ...audit.running import find_tracks
from ...audit.scene import Scene, Tracks
from ...checks.contract import all_checks
from ...core.arrays import Doubles, Field, Mask
from ...core.constants import EARTH_RADIUS
from ...core.errors import InputError
from ...core.variables import ALL, QUIET, UNITS
from ...forecast.model import Moment
from ...grids.grid import COARSE, FINE, SEAM, Grid
from ...grids.remap import remap
from ...regimes.custom import chosen_regimes
from ...snapshot.snapshot import Snapshot
from ..page import wording
from ..page.focus import Focus
from ..page.maps import ColourScale, marked_pixels, usual_range
from ..page.projection import ROWS, MapProjection, Raster
from ..page.subjects import (
    CLOSE_UP_CELLS,
    Subject,
    hot_spot,
    magnitude,
    moment_of,
    subject_of,
    telling_field,
)
from .model import DERIVED, DrawnMap, MapView, Panel, Place, Projection, Scale, Step
from .overlay import geography, weather

IN_REGIME, ZONE_UNIT = 2, 4  # in a pixel's flags
WIDEST_CLOSE_UP = 6000e3  # m
SEAM_CELLS = 16  # of the coarse mesh, from the top of the seam's close-up to its bottom


def _packed(pixels: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(pixels.tobytes(), 1)).decode()


def _in_zone(grid: Grid, zone: str) -> Mask:
    if zone == ALL or zone not in grid.zones:
        return np.ones(grid.size, bool)
    return np.asarray(grid.zone == grid.zones.index(zone))


def _statistics(grid: Grid, values: Field, zone: str) -> dict[str, float]:
    counted = np.isfinite(values) & _in_zone(grid, zone) & (grid.area > 0)
    if not counted.any():
        return {}
    known, area = values[counted].astype(np.float64), grid.area[counted].astype(np.float64)
    mean, square = (np.average(power, weights=area) for power in (known, known**2))
    return {"least": known.min(), "mean": mean, "rms": square**0.5, "greatest": known.max()}


def _rounded(value: float) -> float:
    """A limit of the colours, short enough for an address."""
    return float(f"{value:.5g}")


class Explorer:
    """Draws maps of the datasets of a plan, on their own points."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.grid = plan, plan.forecast.grid
        self._scene = lru_cache(maxsize=1)(self._read_scene)
        self._tracks = lru_cache(maxsize=16)(self._find_tracks)
        self._raster = lru_cache(maxsize=8)(Raster)
        self._whole = lru_cache(maxsize=2)(self._fit_area)

    def _find_tracks(self, first: Moment) -> Tracks:
        run = self.plan.forecast.timeline.run(first)
        with mapper(Executor("threads"), len(run)) as map_tasks:
            return find_tracks(self.plan, map_tasks, run)

    def _read_scene(self, moment: Moment, regime: str, check_uses_storms: bool) -> Scene:
        """The snapshots with only the regime that is wanted, since some read the whole column."""
        plan, known = self.plan, chosen_regimes(self.plan.options)
        regimes = {name: text for name, text in plan.regimes.items() if regime in (name, QUIET)}
        tracks = Tracks()
        if check_uses_storms or any(known[name].uses_storms for name in regimes):
            tracks = self._tracks(plan.forecast.timeline.run(moment)[0])
        return Scene(replace(plan, regimes=regimes), moment, tracks)

    def _fit_area(self, is_fine: bool) -> MapProjection:
        if is_fine:
            return MapProjection.of(self.grid, self.grid.zone == FINE, margin=0.08)
        return MapProjection.of(self.grid)

    def _levels(self, view: MapView) -> list[float]:
        """The levels of a view's variable. Raises InputError for what the audit does not have."""
        plan, variables = self.plan, self.plan.forecast.forecast.variables
        offered = [*variables, *(n for n, parts in DERIVED.items() if {*parts} <= {*variables})]
        for what, name, names in (
            ("zone", view.zone, plan.zone_names),
            ("regime", view.regime, plan.regime_names),
            ("check", view.check, plan.checks),
            ("variable", view.variable, offered),
        ):
            if name is not None and name not in names:
                choices = ", ".join(names)
                raise InputError(f"This audit has no {what} {name!r}; choose from {choices}.")
        if view.check or not view.variable:
            return []
        return plan.forecast.levels(*DERIVED.get(view.variable, [view.variable]))

    def _largest(self, subject: Subject, zone: str) -> Place:
        grid = self.grid
        point = hot_spot(grid, telling_field(subject), _in_zone(grid, zone))
        span = CLOSE_UP_CELLS * grid.zone_spacing[COARSE if grid.zone[point] == COARSE else FINE]
        if grid.zone[point] == SEAM:
            span = SEAM_CELLS * grid.zone_spacing[COARSE]
        whole = self._whole(False).pixel * ROWS
        span = max(min(span, WIDEST_CLOSE_UP, whole / 2), 100)
        lat, lon = (round(float(axis[point]), 3) for axis in (grid.latitude, grid.longitude))
        return Place(lat=lat, lon=(lon + 180) % 360 - 180, span_km=round(span / 1e3, 1))

    def _area(self, view: MapView) -> MapProjection:
        if view.lat is None or view.lon is None or view.span_km is None:
            return self._whole(view.zone == "fine")
        return MapProjection.around(view.lat, view.lon, 1e3 * view.span_km)

    def _blank(self, scene: Scene, view: MapView) -> Subject:
        title = wording.sentence(wording.variable(view.variable or ""))
        if view.check:
            title = Focus(view.check, view.metric, view.variable).title
        fields = [(scene.forecast, (self.grid.blank(),))]
        units = UNITS.get(view.variable or "", "1")
        return Subject(title, units, list(fields), view.level_hpa, view.top_hpa)

    def _notes(self, asked: MapView, scene: Scene, subject: Subject) -> list[str]:
        """What the map lacks, and what it shows in place of what was asked for."""
        notes, moment = [], scene.forecast.moment
        if not np.isfinite(subject.fields[0][1][0]).any():
            notes.append("This field has no value at this level and time. Try another.")
        elif self.plan.reference and not scene.reference:
            notes.append("The reference does not have this time.")
        elif self.plan.reference and len(subject.fields) == 1:
            notes.append("The reference does not have this field.")
        if subject.level and asked.level_hpa not in (None, subject.level):
            notes.append(f"It has no {asked.level_hpa:g} hPa level, so the nearest is shown.")
        if asked.time is None and asked.lead_hours not in (None, moment.lead_hours):
            notes.append(f"There is no lead of {asked.lead_hours:g} h, so the nearest is shown.")
        if asked.member not in (None, moment.member):
            notes.append(f"There is no member {asked.member}, so the first is shown.")
        if asked.regime != ALL and not scene.forecast.regimes[asked.regime].any():
            notes.append(f"There is no {wording.words(asked.regime)} regime at this time.")
        return notes

    def _panels(
        self, subject: Subject, view: MapView, area: MapProjection
    ) -> tuple[list[Panel], dict[str, float]]:
        """The panels, and the limits of their colours."""
        fields = [(snapshot, magnitude(values)) for snapshot, values in subject.fields]
        if fields[1:]:
            (ours, forecast), (theirs, reference) = fields
            fields.append((ours, forecast - remap(theirs.grid, ours.grid).field(reference)))
        images = [self._raster(area, snapshot.grid).of(values) for snapshot, values in fields]
        # The colours suit the chosen mesh, since the other's residuals may be of another size.
        zone = ALL if view.zone == "seam" else view.zone
        fitted = [
            image[self._raster(area, snapshot.grid).of(_in_zone(snapshot.grid, zone)) == 1]
            for (snapshot, _), image in zip(fields, images, strict=True)
        ]
        fitted = fitted if fitted[0].size else images
        low, high = view.low, view.high
        if low is None or high is None:
            low, high = map(_rounded, usual_range(fitted[:2]))
        limits = {"low": low, "high": high}
        scales = [ColourScale.between(low, high, subject.units, subject.colours(low < 0))] * 2
        if images[2:]:
            largest = view.difference or _rounded(max(map(abs, usual_range(fitted[2:]))))
            scales.append(ColourScale.between(-largest, largest, subject.units, "signed"))
            limits["difference"] = largest
        panels = [
            self._panel(index, subject, view, area, *fields[index], image, scales[index])
            for index, image in enumerate(images)
        ]
        return panels, limits if np.isfinite(images[0]).any() else {}

    def _panel(
        self,
        index: int,
        subject: Subject,
        view: MapView,
        area: MapProjection,
        snapshot: Snapshot,
        values: Field,
        image: Doubles,
        scale: ColourScale,
    ) -> Panel:
        grid, marks = snapshot.grid, subject.marks(index)
        raster = self._raster(area, grid)
        flags = ZONE_UNIT * grid.zone[raster.nearest]
        if marks:
            flags += marked_pixels(raster, marks[1])
        if view.regime != ALL:
            flags += np.uint8(IN_REGIME) * snapshot.regimes[view.regime][raster.nearest]
        lines, texts = weather(raster, snapshot, subject.level)
        return Panel(
            name=("Forecast", "Reference", "Difference")[index],
            values=_packed(np.where(raster.inside, image, np.inf).astype("<f4")),
            flags=_packed((flags * raster.inside).astype(np.uint8)),
            scale=Scale(**asdict(scale)),
            statistics=_statistics(grid, values, view.zone),
            marked=marks[0] if marks else None,
            lines=lines,
            texts=texts,
        )

    @np.errstate(all="ignore")
    def draw(self, asked: MapView) -> DrawnMap:
        """The map of a view. Raises InputError if the audit has no such field, zone or regime."""
        plan, forecast, view = self.plan, self.plan.forecast.forecast, asked
        if not (view.check or view.variable):
            view = view.model_copy(update={"variable": next(iter(forecast.variables))})
        levels, moment = self._levels(view), moment_of(plan, view)
        uses_storms = bool(view.check and all_checks()[view.check].uses_storms)
        scene = self._scene(moment, view.regime, uses_storms)
        compared = bool(plan.reference and view.check in plan.reference.checks)
        subject = subject_of(scene, view, compared=compared) or self._blank(scene, view)

        largest = self._largest(subject, view.zone)
        if view.zone == "seam" and view.lat is None:  # it is too thin to see from afar
            view = view.model_copy(update=largest.model_dump())
        area = self._area(view)
        panels, limits = self._panels(subject, view, area)
        run = plan.forecast.timeline.run(moment)
        starts = sorted({other.start for other in forecast.moments})
        shown = {
            "level_hpa": subject.level,
            "top_hpa": subject.top,
            "lead_hours": moment.lead_hours,
            "start": moment.start if starts[1:] else None,
            "time": None,
            "member": moment.member,
        }
        lines, texts = geography(area)
        return DrawnMap(
            view=MapView.model_validate(view.model_dump() | shown | limits),
            title=wording.listed(subject.title, wording.layer(subject.level, subject.top)),
            meaning=subject.meaning.strip(),
            units="" if subject.units == "1" else wording.units(subject.units),
            notes=self._notes(asked, scene, subject),
            steps=[Step(start=m.start, lead_hours=m.lead_hours, time=m.valid) for m in run],
            step=run.index(moment),
            starts=starts if run[0].start == run[-1].start else [],
            members=sorted({m.member for m in forecast.moments if m.member is not None}),
            levels_hpa=levels,
            largest=largest,
            projection=Projection(
                centre=area.centre,
                extent=area.extent,
                radius=EARTH_RADIUS,
                columns=area.columns,
                rows=ROWS,
            ),
            lines=lines,
            texts=texts,
            panels=panels,
        )
