"""The worst storms of a run, and of a season, in which several runs may see the same one."""

from collections.abc import Iterable, Sequence
from math import log

from ...core import sphere
from ...core.constants import EARTH_RADIUS
from ...core.report import Event
from .model import Storm, WorstEvent

MOST_OF_A_RUN, MOST_OF_A_SEASON = 5, 10
SAME_STORM_HOURS, SAME_STORM_KM, STORM_SPEED_KMH = 24, 400, 50


def _worst_first(storm: Storm) -> tuple[bool, bool, float, float]:
    distance = abs(log(storm.ratio or 1))
    return storm.status != "fail", storm.status != "warn", -distance, -(storm.depth_hpa or 0)


def _storm(event: Event) -> Storm:
    ratios = {
        each.check: each.value / each.reference_value
        for each in event.residuals
        if each.value > 0 and (each.reference_value or 0) > 0 and each.reference_value
    }
    check = max(ratios, key=lambda name: abs(log(ratios[name])), default=None)
    return Storm(
        kind=event.regimes[-1] if event.regimes else event.kind,
        status=event.status,
        check=check,
        ratio=ratios[check] if check else None,
        **event.deepest.model_dump(include={"time", "lat", "lon", "pressure_hpa", "depth_hpa"}),
    )


def worst_storms(events: Iterable[Event]) -> list[Storm]:
    """A run's few worst: by status, then by distance from the reference, then by depth."""
    kept = (event for event in events if not event.fleeting or event.status in ("warn", "fail"))
    return sorted(map(_storm, kept), key=_worst_first)[:MOST_OF_A_RUN]


def _is_same(a: Storm, b: Storm) -> bool:
    hours = abs((a.time - b.time).total_seconds()) / 3600
    if hours > SAME_STORM_HOURS:
        return False
    angle = sphere.angle(sphere.unit_vectors(a.lat, a.lon), sphere.unit_vectors(b.lat, b.lon))
    return bool(angle * EARTH_RADIUS / 1e3 <= SAME_STORM_KM + STORM_SPEED_KMH * hours)


def worst_events(runs: Iterable[tuple[str | None, Sequence[Storm]]]) -> list[WorstEvent]:
    """The worst storms of some audits, given with their ids. Each storm is listed once."""
    sightings = [(storm, run, id) for run, (id, storms) in enumerate(runs) for storm in storms]
    tracks: list[list[tuple[Storm, int, str | None]]] = []
    live = tracks[:]
    for sighting in sorted(sightings, key=lambda each: each[0].time):
        storm, run, _ = sighting
        cutoff = storm.time.timestamp() - 3600 * SAME_STORM_HOURS
        live = [track for track in live if track[-1][0].time.timestamp() >= cutoff]
        # Two storms of one run are never the same, however near each other.
        others = (track for track in live if all(each[1] != run for each in track))
        if same := next((track for track in others if _is_same(track[-1][0], storm)), None):
            same.append(sighting)
        else:
            tracks.append([sighting])
            live.append(tracks[-1])
    events = []
    for track in tracks:
        storm, _, id = min(track, key=lambda each: _worst_first(each[0]))
        events.append(WorstEvent(**dict(storm), runs=len(track), audit=id))
    return sorted(events, key=_worst_first)[:MOST_OF_A_SEASON]
