"""Puts the page together."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from ...audit.residuals import has_field
from ...audit.running import Outcome
from ...checks.contract import all_checks
from ...core.report import Curve, Finding, Report
from ..explorer.links import ABOUT_THE_FIELD
from . import charts, extremes, wording
from .atlas import MapFigure, MapMaker
from .drawing import styled
from .focus import Focus, Rows
from .gallery import Gallery, storm_charts
from .plotting import Chart
from .summary import render

Curves = dict[str, list[list[Curve]]]

# These bound the page's size and the time to draw it. The JSON report has every number.
MOST_ILLUSTRATED, MOST_PROFILES = 6, 3
MOST_SEAM_PROFILES, MOST_STORMS = 2, 2


@dataclass
class Illustrations:
    """The maps and charts of one section of the page."""

    maps: list[MapFigure] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    same_as: int | None = None
    """The number of an earlier finding whose pictures also show this one."""
    failures: list[str] = field(default_factory=list)

    def _attempt(self, draw: Callable[[], object]) -> None:
        """Draws a picture, and only logs a failure, which must not cost the user the verdict."""
        try:
            draw()
        except Exception as error:
            logging.getLogger(__name__).exception("a picture of the report could not be drawn")
            self.failures.append(type(error).__name__)

    def add_maps(self, maps: Iterable[MapFigure]) -> None:
        """Adds maps, or notes that they could not be drawn."""
        self._attempt(lambda: self.maps.extend(maps))

    def add_chart(self, draw: Callable[..., Chart | None], *arguments: object) -> None:
        """Adds the chart that `draw` makes of the arguments, if it makes one."""
        self._attempt(lambda: self.charts.extend(filter(None, [draw(*arguments)])))

    def add_charts(self, drawn: Iterable[Chart | None]) -> None:
        """Adds the charts that are not None."""
        self._attempt(lambda: self.charts.extend(filter(None, drawn)))

    def add_breakdown(self, rows: Rows, focus: Focus, noise: Focus | None = None) -> None:
        """Adds charts of `focus` by scale, level, time and member.

        No row splits a band by another axis, so `noise` stands in for the grid band in the last
        three.
        """
        self.add_chart(charts.by_scale, rows, focus)
        for draw in (charts.profile, charts.in_time, charts.by_member):
            self.add_chart(draw, rows, noise or focus)


def _noise(rows: Rows, finding: Finding) -> Focus | None:
    is_small = finding.bands == ["grid"] and "noise" in finding.checks
    return rows.in_check(finding, "noise") if is_small else None


def _for_findings(rows: Rows, map_maker: MapMaker, curves: Curves) -> dict[int, Illustrations]:
    """The pictures of each finding, by its number. Curves that it shows leave `curves`."""
    shown: dict[int, Illustrations] = {}
    first_with: dict[object, int] = {}
    for number, finding in enumerate(rows.report.findings[:MOST_ILLUSTRATED], 1):
        focus, evidence = rows.of_finding(finding), Illustrations()
        is_of_field = finding.kind in ABOUT_THE_FIELD or focus is None
        first = first_with.setdefault(map_maker.links.of_finding(finding), number)
        if finding.kind == "benchmark_violation":  # it is about the finding that failed its checks
            same = (n for n in shown if rows.report.findings[n - 1].checks == finding.checks)
            first = next(same, first)
        if first in shown:
            evidence.same_as = first
        else:
            evidence.add_maps(map_maker.plates(focus, finding))
            if focus and not is_of_field:
                evidence.add_breakdown(rows, focus, _noise(rows, finding))
        if focus and finding.kind == "benchmark_violation":
            evidence.add_chart(charts.ratios, rows, finding)
            missed = _noise(rows, finding) or focus
            evidence.add_chart(charts.against_skill, rows, missed, finding.variables)
        for check in finding.checks:
            for group in curves.pop(check, ()):
                evidence.add_chart(charts.curves, group)
        if evidence != Illustrations():
            shown[number] = evidence
    return shown


def _overview(rows: Rows, map_maker: MapMaker, shown: dict[int, Illustrations]) -> Illustrations:
    """The state of the main balances, whether or not anything is wrong with them."""
    overview, report = Illustrations(), rows.report
    headlines = list(rows.headlines())
    main = headlines[0] if headlines else None
    if not any(evidence.maps for evidence in shown.values()):
        mappable = (focus for focus in headlines if has_field(all_checks()[focus.check]))
        overview.add_maps(map_maker.plates(next(mappable, None)))
    if main:
        if not shown:
            overview.add_breakdown(rows, main)
        layered = (focus for focus in headlines[not shown :] if focus.level)
        for focus in islice(layered, MOST_PROFILES):
            overview.add_chart(charts.profile, rows, focus)
        if all(finding.kind != "benchmark_violation" for finding in report.findings):
            overview.add_chart(charts.against_skill, rows, main)
    return overview


def _extremes(report: Report) -> Illustrations:
    pictures = Illustrations()
    pictures.add_chart(extremes.by_regime, report)
    for curve in extremes.curves_to_show(report):
        pictures.add_chart(extremes.stress_curve, curve)
    return pictures


def _zones(rows: Rows, map_maker: MapMaker) -> Illustrations:
    """A stretched grid's fine zone and seam, which are small on a map of the whole."""
    zones = Illustrations()
    if rows.report.forecast.grid.kind != "stretched":
        return zones
    mappable = [focus for focus in rows.headlines() if has_field(all_checks()[focus.check])]
    zones.add_maps(map_maker.fine_zone(next(iter(mappable), None)))
    for focus in mappable[:MOST_SEAM_PROFILES]:
        zones.add_chart(map_maker.across_seam, focus)
    if mappable:
        zones.add_chart(charts.profile_by_zone, rows, mappable[0])
    return zones


def _storms(gallery: Gallery, report: Report, most: int) -> dict[str, Illustrations]:
    """The pictures of the deepest storms, by name."""
    storms = {}
    for event in [event for event in report.events if event.profile and not event.fleeting][:most]:
        storms[wording.storm_name(event)] = evidence = Illustrations()
        evidence.add_maps(gallery.storm(event))
        evidence.add_charts(storm_charts(event))
    return storms


def gather_pictures(outcome: Outcome, report: Report, most_storms: int) -> dict[str, Any]:
    """The parts of the page, by their names in its template. Use it `styled`."""
    rows = Rows(report)
    map_maker, groups, curves = Gallery(outcome, rows), charts.curve_groups(report), Illustrations()
    shown = _for_findings(rows, map_maker, groups)
    parts = {
        "shown": shown,
        "extremes": _extremes(report),
        "overview": _overview(rows, map_maker, shown),
        "zones": _zones(rows, map_maker),
    }
    for group in chain(*groups.values()):
        curves.add_chart(charts.curves, group)
    return parts | {"curves": curves, "storms": _storms(map_maker, report, most_storms)}


@np.errstate(all="ignore")
def render_page(outcome: Outcome, report: Report) -> str:
    """The report as a self-contained HTML page, with maps and charts."""
    with styled():
        pictures = gather_pictures(outcome, report, MOST_STORMS)
    return render("page.html", report, **pictures)
