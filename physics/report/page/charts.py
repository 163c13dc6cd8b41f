"""The charts that a report's own numbers give."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, cycle
from math import sqrt

from ...core.report import Curve, Finding, Report, Row
from . import wording
from .drawing import BLUE, GREEN, MUTED, ORANGE, PINK, RED, SKY, Key
from .focus import MID_TROPOSPHERE, SEVERITY, Focus, Rows
from .plotting import Chart, PlotAxis, Series, plot

BANDS = ("synoptic", "meso", "grid")
ZONE_COLOURS = {"fine": BLUE, "seam": ORANGE, "coarse": GREEN}
PRESSURE_TICKS = (1000, 850, 700, 500, 400, 300, 200, 100, 50, 20, 10, 5, 2, 1)
CURVE_CHARTS_OF_A_CHECK = RATIOS_SHOWN = 3


def _shown(row: Row) -> float | None:
    """The forecast's value; beside a reference, over the area and scales that they share."""
    return row.value if row.reference_value is None else row.compared_value


def _series(
    rows: Sequence[Row], position: Callable[[Row], float | None], *, upright: bool = False
) -> list[Series]:
    at = [position(row) for row in rows]
    lines = (
        ("Forecast", BLUE, "solid", [_shown(row) for row in rows]),
        ("Reference", MUTED, "dashed", [row.reference_value for row in rows]),
        ("Flagged", RED, "dot", [_shown(row) if SEVERITY[row.status] else None for row in rows]),
    )
    return [
        Series(label, *((values, at) if upright else (at, values)), colour, shape)
        for label, colour, shape, values in lines
    ]


def _values(focus: Focus, rows: Sequence[Row]) -> PlotAxis:
    """The axis of values, which is logarithmic where a blow-up would flatten everything else."""
    values = [v for row in rows for v in (_shown(row), row.reference_value) if v is not None]
    is_log = bool(values) and 0 < 300 * min(values) < max(values)
    name = wording.words(focus.check if focus.metric == "main" else focus.metric)
    if focus.metric == "main" and "imbalance" in wording.check_title(focus.check):
        name = "RMS imbalance"
    return PlotAxis(name, rows[0].units, is_log=is_log, from_zero=True)


def _middle(row: Row) -> float:
    return sqrt((row.level_hpa or 0) * (row.top_hpa or row.level_hpa or 0))


def profile(rows: Rows, focus: Focus) -> Chart | None:
    """A chart of one quantity by level; None with fewer than two levels."""
    focus, found = rows.nearest_along(focus, "level")
    # A broken level has a finding of its own, and would squeeze the others into one line.
    broken = [each.levels_hpa for each in rows.report.findings if each.kind == "bad_data"]
    sound = [row for row in found if {row.level_hpa, row.top_hpa}.isdisjoint(chain(*broken))]
    found = sound if sound[1:] else found
    if len(found) < 2:
        return None
    found.sort(key=_middle)
    series, values = _series(found, _middle, upright=True), _values(focus, found)
    return plot(focus.title, f"By level, {focus.where}", series, values, _pressures(found))


def profile_by_zone(rows: Rows, focus: Focus) -> Chart | None:
    """A chart of one quantity by level, with a line for each zone."""
    series, every = [], []
    for zone, colour in ZONE_COLOURS.items():
        found = sorted(rows.along(replace(focus, zone=zone), "level"), key=_middle)
        values, levels = [row.value for row in found], list(map(_middle, found))
        series.append(Series(wording.sentence(zone), values, levels, colour))
        every += found
    if len(set(map(_middle, every))) < 2:
        return None
    pressure = _pressures(sorted(every, key=_middle))
    return plot(focus.title, "By level, in each zone", series, _values(focus, every), pressure)


def _pressures(found: Sequence[Row]) -> PlotAxis:
    span = _middle(found[-1]) / _middle(found[0])
    crowded = (850, 700, 400, 300) if span > 30 else (850, 400) if span > 8 else ()
    ticks = [p for p in PRESSURE_TICKS if p not in crowded] if span > 2 else map(_middle, found)
    labels = {level: f"{level:.0f}" for level in ticks}
    return PlotAxis("pressure", "hPa", is_log=True, is_reversed=True, ticks=labels)


def _interval(rows: Sequence[Row], at: Sequence[float | None]) -> Series:
    """The interval of the ratio, carried onto the forecast's value."""
    low, high = (
        [
            row.ratio_interval[end] * row.reference_value
            if row.ratio_interval and row.reference_value
            else None
            for row in rows
        ]
        for end in (0, 1)
    )
    return Series("95% interval", at, low, BLUE, "area", high)


def in_time(rows: Rows, focus: Focus) -> Chart | None:
    """A chart of one quantity by lead, or by start for a series of analyses."""
    where, found = rows.nearest_along(focus, "lead")
    hours = {id(row): row.lead_hours or 0 for row in found}
    axis, name = PlotAxis("lead time", "h"), "lead time"
    if len(found) < 2:
        where, found = rows.nearest_along(focus, "start")
        starts = {id(row): row.start for row in found if row.start}
        if len(starts) < 2:
            return None
        first = min(starts.values())
        hours = {key: (start - first).total_seconds() / 3600 for key, start in starts.items()}
        axis, name = PlotAxis(f"time after {first:%Y-%m-%d %H:%M}", "h"), "start"
    found.sort(key=lambda row: hours[id(row)])
    series = _series(found, lambda row: hours[id(row)])
    series.append(_interval(found, series[0].x))
    return plot(focus.title, f"By {name}, {where.where}", series, axis, _values(focus, found))


def by_member(rows: Rows, focus: Focus) -> Chart | None:
    """A chart of one quantity by ensemble member."""
    focus, found = rows.nearest_along(focus, "member")
    if len(found) < 2:
        return None
    found.sort(key=lambda row: row.member or 0)
    series, axis = _series(found, lambda row: row.member), PlotAxis("ensemble member", "number")
    return plot(focus.title, f"By member, {focus.where}", series, axis, _values(focus, found))


def by_scale(rows: Rows, focus: Focus) -> Chart | None:
    """A bar chart of one quantity by band of wavelengths."""
    focus, found = rows.nearest_along(focus, "band")
    found = [row for row in found if row.band in BANDS]
    if len(found) < 2:
        return None
    series = _series(found, lambda row: BANDS.index(row.band))[:2]
    bands = PlotAxis("band of wavelengths", ticks=dict(enumerate(BANDS)))
    note = f"By scale, {focus.where}"
    return plot(focus.title, note, series, bands, _values(focus, found), as_bars=True)


def against_skill(rows: Rows, focus: Focus, variables: Sequence[str] = ()) -> Chart | None:
    """A chart of one quantity against RMSE, to show whether RMSE sees what the audit sees."""
    preferred = [*variables, focus.variable, "geopotential", "mslp"]
    chosen = min(
        rows.report.skill,
        key=lambda skill: (
            [*preferred, skill.variable].index(skill.variable),
            abs((skill.level_hpa or 0) - (focus.level or MID_TROPOSPHERE)),
        ),
        default=None,
    )
    focus, found = rows.nearest_along(focus, "lead")
    found = sorted(found, key=lambda row: row.lead_hours or 0) or rows.along(focus)
    if chosen is None:
        return None
    field = chosen.variable, chosen.level_hpa
    scores = {s.lead_hours: s for s in rows.report.skill if (s.variable, s.level_hpa) == field}
    if not (found := [row for row in found if row.lead_hours in scores]):
        return None
    ours, theirs = (
        _series(found, position)[index]
        for index, position in enumerate(
            (
                lambda row: scores[row.lead_hours].rmse,
                lambda row: scores[row.lead_hours].reference_rmse,
            )
        )
    )
    scored = wording.listed(wording.variable(field[0]), wording.layer(field[1]))
    note = f"{focus.title}, {focus.where}, by the RMSE of {scored}; a point for each lead"
    rmse = PlotAxis(f"RMSE against the {chosen.against}", chosen.units, from_zero=True)
    return plot("RMSE against imbalance", note, [ours, theirs], rmse, _values(focus, found))


def ratios(rows: Rows, finding: Finding) -> Chart | None:
    """A chart of forecast over reference: in RMSE, and in the worst row of each failed check."""
    scores = [
        skill.rmse / skill.reference_rmse
        for skill in rows.report.skill
        if skill.variable in finding.variables and skill.lead_hours is None and skill.reference_rmse
        if skill.level_hpa in (None, *finding.levels_hpa) or not finding.levels_hpa
    ]
    found = filter(None, (rows.worst_of(finding, check) for check in finding.checks))
    failed = [row for row in found if row.ratio and row.ratio > 0][:RATIOS_SHOWN]
    if not (scores and failed):
        return None
    names = ["RMSE", *(row.check.replace("_", "\n") for row in failed)]
    series = [
        Series("", [0], [max(scores)], MUTED, "stem"),
        Series("", range(1, len(names)), [row.ratio for row in failed], RED, "stem"),
    ]
    x, y = (
        PlotAxis("", ticks=dict(enumerate(names))),
        PlotAxis("forecast over reference", "ratio", is_log=True),
    )
    return plot("What RMSE misses", "Each measure in its worst row of the results", series, x, y)


def curve_groups(report: Report) -> dict[str, list[list[Curve]]]:
    """By check, curves that share their axes: at a level of its finding, or near 500 hPa."""
    blamed = {(check, p) for one in report.findings for check in one.checks for p in one.levels_hpa}

    def rank(curve: Curve) -> tuple[bool, bool, float]:
        is_blamed = (curve.check, curve.level_hpa) in blamed
        return not is_blamed, curve.regime != "all", abs((curve.level_hpa or 0) - MID_TROPOSPHERE)

    groups: dict[tuple[str, ...], list[Curve]] = defaultdict(list)
    for curve in sorted(report.curves, key=rank):
        group = groups[curve.check, curve.y_label]
        first = group[0] if group else curve
        if all(getattr(curve, n) == getattr(first, n) for n in ("x_label", "level_hpa", "regime")):
            group.append(curve)
    by_check: dict[str, list[list[Curve]]] = {curve.check: [] for curve in report.curves}
    for (check, _), group in groups.items():
        by_check[check].append(group)
    return {check: found[:CURVE_CHARTS_OF_A_CHECK] for check, found in by_check.items()}


def _labelled(label: str, *, is_log: bool, is_reversed: bool = False) -> PlotAxis:
    name, comma, units = label.rpartition(", ")
    return PlotAxis(name if comma else label, units if comma else "", is_log, is_reversed)


def curves(group: Sequence[Curve]) -> Chart | None:
    """A chart of curves that share their axes, such as spectra."""
    first = group[0]
    names = dict.fromkeys(curve.name for curve in group)
    colours = dict(zip(names, cycle((BLUE, ORANGE, GREEN, PINK, SKY, RED))))
    series = []
    for curve in group:
        is_ours = curve.dataset == "forecast"
        label = wording.sentence(wording.words(curve.name))
        colour = colours[curve.name] if is_ours or len(names) > 1 else MUTED
        if len(names) == 1:
            label = wording.sentence(curve.dataset)
        elif not is_ours:
            label = ""
        one = Series(label, curve.x, curve.y, colour, "solid" if is_ours else "dashed")
        # Curves often coincide, so the first lies broad beneath the others.
        series.append(replace(one, width=3.2) if curve is first and len(names) > 1 else one)
    is_spectrum = first.x_label.lower().startswith("wave")
    by_wavelength = first.x_label.lower().startswith("wavelength")
    sizes = [y for curve in group for y in curve.y if y is not None]
    is_steep = bool(sizes) and 0 < 1e4 * min(sizes) < max(sizes)
    x = _labelled(first.x_label, is_log=is_spectrum, is_reversed=by_wavelength)
    y = _labelled(first.y_label, is_log=is_spectrum or is_steep)
    regime = None if first.regime == "all" else Focus(first.check, regime=first.regime).where
    subject = wording.words(first.name) if len(names) == 1 and is_spectrum else y.name
    note = wording.sentence(wording.listed(subject, wording.layer(first.level_hpa), regime))
    chart = plot(wording.check_title(first.check), note, series, x, y)
    if chart and not all(one.label for one in series):
        chart.legend.append(Key("Reference", MUTED, "dashed"))
    return chart
