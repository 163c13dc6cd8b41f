"""The main pass, which reduces a few snapshots to sums that can be merged with others."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeVar

import numpy as np

from ..checks.contract import LevelBarrier, Measurement, Residual, all_checks
from ..core.arrays import Doubles
from ..forecast.model import Moment
from ..snapshot.health import Defect, defects
from ..snapshot.snapshot import Snapshot
from ..snapshot.stack import NotStackable, Stack
from ..statistics.totals import Totals, add_into
from . import stacking
from .event_sums import EventReducer, EventSums
from .plan import Plan
from .reducers import OwnReducer, PairReducer, Partitions, StormReducer, address_of
from .scene import Scene, Tracks
from .skill import SkillSums, StartSums, score, weather_distance

OWN, FORECAST, REFERENCE = "own", "compared", "reference"

Item = Residual | Measurement | LevelBarrier
Key = TypeVar("Key")


@dataclass
class Tally:
    """All that the main pass gathers from one or more snapshots."""

    totals: Totals
    skill: SkillSums = field(default_factory=dict)
    skill_by_start: StartSums = field(default_factory=dict)
    areas: dict[str, Doubles] = field(default_factory=dict)
    """By regime, as (area, whole area): the mask used, the forecast's own, and the reference's."""
    storms: tuple[dict[tuple[int, str], Doubles], ...] = field(default_factory=lambda: ({}, {}))
    """For each dataset, by track number and check."""
    measurements: dict[tuple[str, str], list[tuple[Moment, Measurement]]] = field(
        default_factory=dict
    )
    events: list[EventSums] = field(default_factory=list)
    defects: list[Defect] = field(default_factory=list)
    ground: list[float] = field(default_factory=list)
    """The mean surface pressure of each snapshot that has one, in hPa."""
    weather_distance: dict[Moment, float] = field(default_factory=dict)

    def merge(self, other: "Tally") -> "Tally":
        """Adds the other's sums and lists in place, and returns this one."""
        self.totals.merge(other.totals)
        for key, sums in other.skill.items():
            add_into(self.skill, key, sums)
        for run, sums in other.skill_by_start.items():
            add_into(self.skill_by_start, run, sums)
        for name, areas in other.areas.items():
            add_into(self.areas, name, areas)
        for ours, theirs in zip(self.storms, other.storms, strict=True):
            for storm, sums in theirs.items():
                add_into(ours, storm, sums)
        for stream, measurements in other.measurements.items():
            self.measurements.setdefault(stream, []).extend(measurements)
        self.events += other.events
        self.defects += other.defects
        self.ground += other.ground
        self.weather_distance |= other.weather_distance
        return self


def in_step(streams: Mapping[Key, Iterator[Item]]) -> Iterator[tuple[Key, Item]]:
    """Interleaves the streams, always advancing the lowest, so that few levels are held at once."""
    queue = [(-np.inf, order, key) for order, key in enumerate(streams)]
    while queue:
        height, order, key = heapq.heappop(queue)
        if (item := next(streams[key], None)) is not None:
            yield key, item
            level = (isinstance(item, Residual) and item.top) or item.level
            heapq.heappush(queue, (-level if level else height, order, key))


@np.errstate(all="ignore")
def tally_moments(plan: Plan, moments: Sequence[Moment], tracks: Tracks) -> Tally:
    """Runs every planned check on some moments, and sums the results."""
    groups = stacking.with_same_fields(plan.forecast.forecast, moments)
    return reduce(Tally.merge, (tally for same in groups for tally in _tallies(plan, same, tracks)))


def _tallies(plan: Plan, moments: Sequence[Moment], tracks: Tracks) -> Iterator[Tally]:
    """The tally of all the moments as one stack, or else that of each."""
    if len(moments) > 1:
        with suppress(NotStackable):
            stack = Stack(plan.forecast, moments, tracks.forecast)
            scenes = [Scene(plan, part.moment, tracks, part) for part in stack.parts]
            for name in scenes[0].forecast.regimes:
                stack.regimes[name] = np.concatenate([part.regimes[name] for part in stack.parts])
            yield _tally(plan, stack, scenes)
            return
    for moment in moments:
        scene = Scene(plan, moment, tracks)
        yield _tally(plan, scene.forecast, [scene])


def _tally(plan: Plan, snapshot: Snapshot, scenes: Sequence[Scene]) -> Tally:
    """`snapshot` is the forecast's in the one scene, or the stack of those in all the scenes."""
    scene, checks = scenes[0], all_checks()  # only a single scene can have a reference
    tally = Tally(Totals(len(plan.regime_names), len(snapshot.grid.zones)))
    own, pairs = OwnReducer(snapshot, plan.views), None
    storms = [StormReducer(each) for each in (snapshot, scene.reference) if each]
    events = [EventReducer(plan, each) for each in scenes]
    if plan.reference and scene.shared:
        pairs = PairReducer(scene.shared, plan.reference.overlap, plan.views, events[0])
        tally.weather_distance[snapshot.moment] = weather_distance(scene)
    streams, skills = _streams(plan, snapshot, scene), {}
    for number, each in enumerate(scenes if plan.reference or plan.truth else ()):
        alone = own.partitions if len(scenes) == 1 else Partitions.by_zone(each.forecast)
        skills[each.forecast.moment] = sums = SkillSums()
        streams["", (str(number),)] = score(each, alone.whole, sums, has_truth=bool(plan.truth))

    for (name, roles), item in in_step(streams):
        if isinstance(item, Measurement):
            for role in roles:
                measured = snapshot.moments[item.position], item
                tally.measurements.setdefault((name, role), []).append(measured)
        elif isinstance(item, Residual):
            side = int(REFERENCE in roles)
            if OWN in roles:
                own.add(checks[name], item)
            if pairs and roles != (OWN,):
                pairs.add(checks[name], side, item)
            is_broken = plan.views.is_broken(address_of(checks[name], item))
            if not is_broken and (roles != (OWN,) or (name, (FORECAST,)) not in streams):
                storms[side].add(checks[name], item)
    own.add_to(tally.totals)
    if pairs:
        pairs.add_to(tally.totals)
    for reducer, by_storm in zip(storms, tally.storms, strict=False):
        reducer.add_to(by_storm)
    tally.events = [event for each in events for event in each.finish()]
    for measurements in tally.measurements.values():
        measurements.sort(key=lambda measured: measured[1].position)
    _add_skill(tally, skills)
    _add_surroundings(tally, plan, scenes, own)
    return tally


def _add_skill(tally: Tally, skills: Mapping[Moment, SkillSums]) -> None:
    for moment, skill in skills.items():
        for (variable, level, lead), sums in skill.items():
            add_into(tally.skill, (variable, level, lead), sums)
            if lead is None:
                add_into(tally.skill_by_start, (variable, level, moment.start), sums[0])


def _add_surroundings(tally: Tally, plan: Plan, scenes: Sequence[Scene], own: OwnReducer) -> None:
    """The regimes' areas, the defects of the fields that were read, and the surface pressure."""
    partition, by_snapshot = own.partitions.whole, (len(plan.regime_names), len(scenes), -1)
    used = partition.weights.reshape(by_snapshot).sum(axis=2).T
    areas = np.sum([_areas(plan, *each) for each in zip(scenes, used, strict=True)], axis=0)
    tally.areas = dict(zip(plan.regime_names, areas, strict=True))
    for scene in scenes:
        for role in ("forecast", "reference", "truth"):
            tally.defects += defects(each, role) if (each := getattr(scene, role)) else []
    if (ground := own.snapshot.ground) is not None:
        sums = partition.sums((ground,), ground)[0].reshape(len(scenes), -1, 5).sum(axis=1)
        tally.ground = [total / weight / 100 for weight, total, *_ in sums.tolist() if weight]


def _streams(
    plan: Plan, snapshot: Snapshot, scene: Scene
) -> dict[tuple[str, tuple[str, ...]], Iterator[Item]]:
    """Each check on each snapshot, with the roles that its results play."""
    streams: dict[tuple[str, tuple[str, ...]], Iterator[Item]] = {}
    reference = plan.reference if scene.shared else None
    for name in plan.checks:
        check = all_checks()[name]
        if not (check.is_compared and reference and name in reference.checks):
            streams[name, (OWN,)] = stacking.evaluate(check, snapshot)
            continue
        lacks_terrain = reference.dataset.knows_terrain and not plan.forecast.knows_terrain
        same_area = (reference.overlap.identical and not lacks_terrain) or check.summarise is None
        if same_area and reference.shared[0] is plan.forecast:
            streams[name, (OWN, FORECAST)] = check.evaluate(scene.shared[0])
        else:
            streams[name, (OWN,)] = check.evaluate(scene.forecast)
            streams[name, (FORECAST,)] = check.evaluate(scene.shared[0])
        streams[name, (REFERENCE,)] = check.evaluate(scene.shared[1])
    return streams


def _areas(plan: Plan, scene: Scene, used: Doubles) -> Doubles:
    """By regime, as `Tally.areas` has them."""
    table = np.zeros((len(plan.regime_names), 3, 2))
    areas = dict(zip(plan.regime_names, table, strict=True))
    for name, area in zip(plan.regime_names, used, strict=True):
        if name not in plan.regimes or any(name in found for found in scene.found):
            areas[name][0] = area, used[0]
    for row, (snapshot, found) in enumerate(zip(scene.shared, scene.found, strict=False), 1):
        weight = snapshot.grid.area * np.asarray(snapshot.common)
        whole = weight.sum(dtype=np.float64)
        for name, mask in found.items():
            areas[name][row] = weight[mask].sum(dtype=np.float64), whole
    return table
