"""Summarises each storm for the report, and matches it with the reference's."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean
from typing import Any

import numpy as np

from ..checks.contract import all_checks
from ..core.report import Event, EventMatch, EventResidual, RadialProfile, Status, TrackPoint
from ..features.storms.deepening import deepenings
from ..features.storms.structure import Structure
from ..forecast.model import Moment
from ..regimes.cyclone import CYCLONE
from ..regimes.explosive_cyclone import EXPLOSIVE_CYCLONE, explosive_spans
from ..regimes.tropical_cyclone import TROPICAL_CYCLONE
from ..snapshot.snapshot import Dataset
from ..snapshot.tracks import (
    Centre,
    Track,
    distances,
    hours_between,
    pair_off,
    positions,
)
from ..verdict.departures import STATUSES, worst
from ..verdict.findings import Judgement
from ..verdict.kinds import kind_named

LASTING_HOURS = 12
FLEETING_MAX_DEPTH = 10.0  # hPa deep; such a storm is brief only because the run or the grid ends
STRUCTURE_FIELDS = {
    "peak_wind_ms": "peak_wind",
    "max_wind_radius_km": "max_wind_radius",
    "gale_radius_km": "gale_radius",
    "warm_core_k": "warm_core",
    "tilt_km": "tilt",
}


@dataclass(frozen=True)
class Storms:
    """One dataset's cyclone tracks, with what was measured around them."""

    dataset: Dataset
    tracks: Sequence[Track]
    residuals: Mapping[int, Mapping[str, float]]
    """By track number and check: the RMS of `main` within the cyclone radius, over its life."""
    structures: Mapping[tuple[int, datetime], Structure] = field(default_factory=dict)
    """By track number and valid time."""
    statuses: Mapping[int, Status] = field(default_factory=dict)


def describe_events(forecast: Storms, reference: Storms | None) -> list[Event]:
    """An Event for each of the forecast's storms: the deepest first, the fleeting ones last."""
    matches = _matching_tracks(forecast, reference) if reference else {}
    events = []
    for track in sorted(forecast.tracks, key=lambda track: -_deepest(track)[1].depth):
        event = _describe(track, forecast)
        reference_residuals: Mapping[str, float] = {}
        if reference and (match := matches.get(track.number)):
            event.reference = _comparison(track, match, reference)
            reference_residuals = reference.residuals.get(match.number, {})
        event.residuals = _residuals(forecast.residuals.get(track.number, {}), reference_residuals)
        events.append(event)
    return sorted(events, key=lambda event: event.fleeting)


def storm_statuses(
    dataset: Dataset, tracks: Sequence[Track], judgement: Judgement
) -> dict[int, Status]:
    """By track number. A finding in the cyclone regime that names no storm leaves none a pass."""
    judged = (reading.track for reading, *_ in judgement.results.judged)
    statuses: dict[int, Status] = {track: "pass" for track in judged if track is not None}
    if any(kind_named(f.kind).voids_passes and f.severity == "fail" for f in judgement.findings):
        statuses = {}
    grid = dataset.grid
    for finding, departures in judgement.explained:
        own = [(d.reading.track, STATUSES[d.grade]) for d in departures]
        named = [(track, status) for track, status in own if track is not None]
        if CYCLONE.name in finding.regimes and not named:
            suspects = [
                track.number
                for track in tracks
                if {"all", grid.zones[grid.zone[_deepest(track)[1].point]]} & {*finding.zones}
                if not finding.members or _deepest(track)[0].member in finding.members
            ]
            named = [(suspects[0], finding.severity)] if len(suspects) == 1 else []
            statuses = {n: s for n, s in statuses.items() if s != "pass" or n not in suspects}
        for track, status in named:
            statuses[track] = worst(statuses.get(track, "pass"), status)
    return statuses


def _deepest(track: Track) -> tuple[Moment, Centre]:
    return max(track.centres.items(), key=lambda entry: entry[1].depth)


def _is_fleeting(track: Track, dataset: Dataset) -> bool:
    first, last = (
        min(track.centres, key=lambda m: m.valid),
        max(track.centres, key=lambda m: m.valid),
    )
    run = dataset.timeline.run(first)
    could_last = hours_between(run[0], run[-1]) >= LASTING_HOURS
    brief = hours_between(first, last) < LASTING_HOURS
    return could_last and brief and _deepest(track)[1].depth < FLEETING_MAX_DEPTH


def _lowest(track: Track) -> Centre:
    return min(track.centres.values(), key=lambda centre: centre.minimum)


def _rounded(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else round(value, 2)


def _structure_fields(structure: Structure | None) -> dict[str, Any]:
    names = STRUCTURE_FIELDS.items() if structure else ()
    return {key: _rounded(getattr(structure, name)) for key, name in names}


def _profile(track: Track, storms: Storms, time: datetime) -> RadialProfile | None:
    if (structure := storms.structures.get((track.number, time))) is None:
        return None
    rings = structure.profile[:, np.isfinite(structure.profile[0])]
    radius, wind, rise = ([_rounded(value) for value in row] for row in rings.tolist())
    fields = {"radius_km": radius, "wind_ms": wind, "pressure_rise_hpa": rise}
    return RadialProfile.model_validate({"time": time} | fields)


def _points(track: Track, storms: Storms) -> list[TrackPoint]:
    return [
        TrackPoint(
            time=moment.valid,
            lat=round(centre.lat, 4),
            lon=round(centre.lon, 4),
            pressure_hpa=_rounded(centre.pressure_hpa),
            depth_hpa=_rounded(centre.depth),
            cut_by_edge=centre.cut_by_edge,
            **_structure_fields(storms.structures.get((track.number, moment.valid))),
        )
        for moment, centre in track.centres.items()
    ]


def _describe(track: Track, storms: Storms) -> Event:
    first, dataset = next(iter(track.centres)), storms.dataset
    thresholds = dataset.options.thresholds_of(EXPLOSIVE_CYCLONE.name)
    fastest = max(deepenings(track, thresholds), key=lambda span: span.bergerons, default=None)
    belongs = {
        CYCLONE.name: True,
        EXPLOSIVE_CYCLONE.name: bool(explosive_spans(track, dataset, thresholds)),
        TROPICAL_CYCLONE.name: any(centre.warm_core for centre in track.centres.values()),
    }
    return Event(
        kind=CYCLONE.name,
        status=storms.statuses.get(track.number, "not_assessed"),
        track=_points(track, storms),
        start=first.start,
        member=first.member,
        regimes=[name for name, is_member in belongs.items() if is_member],
        min_pressure_hpa=_rounded(_lowest(track).pressure_hpa),
        depth_hpa=_rounded(max(centre.depth for centre in track.centres.values())),
        deepening_bergerons=_rounded(fastest.bergerons) if fastest else None,
        deepening_window_hours=fastest.hours if fastest else None,
        fleeting=_is_fleeting(track, dataset),
        profile=_profile(track, storms, _deepest(track)[0].valid),
    )


def _residuals(own: Mapping[str, float], reference: Mapping[str, float]) -> list[EventResidual]:
    """Each check's residual, except where its units differ by variable."""
    return [
        EventResidual(
            check=name,
            value=own[name],
            units=units,
            reference_value=reference[name] if math.isfinite(reference.get(name, np.nan)) else None,
        )
        for name, check in all_checks().items()
        if math.isfinite(own.get(name, np.nan)) and (units := check.metrics["main"].units)
    ]


def _by_moment(tracks: Sequence[Track]) -> dict[Moment, list[Track]]:
    alive = defaultdict(list)
    for track in tracks:
        for moment in track.centres:
            alive[moment].append(track)
    return alive


def _matching_tracks(forecast: Storms, reference: Storms) -> dict[int, Track]:
    """By track number, the reference's storm that stays nearest longest; one to one in a run."""
    reach = 1e3 * forecast.dataset.options.thresholds_of(CYCLONE.name).match_within_km
    ours, theirs = _by_moment(forecast.tracks), _by_moment(reference.tracks)
    numbered = {track.number: track for track in reference.tracks}
    matches: dict[int, Track] = {}
    for run in forecast.dataset.timeline.runs:
        closeness: dict[tuple[int, int], float] = defaultdict(float)
        for moment in run:
            other = reference.dataset.timeline.counterpart(moment)
            if other is None:
                continue
            apart = distances(
                positions(track.centres[moment] for track in ours[moment]),
                positions(track.centres[other] for track in theirs[other]),
            )
            for own, match in np.argwhere(apart < reach):
                pair = ours[moment][own].number, theirs[other][match].number
                closeness[pair] += 1 - apart[own, match] / reach
        pairs = pair_off(sorted(closeness, key=closeness.__getitem__, reverse=True))
        matches |= {own: numbered[match] for own, match in pairs.items()}
    return matches


def _comparison(track: Track, match: Track, reference: Storms) -> EventMatch:
    """The two tracks' mean distance and pressure difference, over the times that both have."""
    at = {moment.valid: centre for moment, centre in match.centres.items()}
    pairs = [(c, at[moment.valid]) for moment, c in track.centres.items() if moment.valid in at]
    apart = np.diagonal(distances(*(positions(side) for side in zip(*pairs, strict=True))))
    differences = [
        own.pressure_hpa - other.pressure_hpa
        for own, other in pairs
        if own.pressure_hpa is not None and other.pressure_hpa is not None
    ]
    return EventMatch(
        track=_points(match, reference),
        profile=_profile(match, reference, _deepest(track)[0].valid),
        mean_distance_km=round(float(apart.mean()) / 1e3, 1),
        pressure_difference_hpa=_rounded(fmean(differences)) if differences else None,
    )
