"""The main pass, which reduces one snapshot to sums that can be merged with others."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..checks.contract import LevelBarrier, Measurement, Residual, all_checks
from ..core.arrays import Doubles
from ..forecast.model import Moment
from ..snapshot.health import Defect, defects
from ..statistics.totals import Totals, add_into
from .event_sums import EventReducer, EventSums
from .plan import Plan
from .reducers import OwnReducer, PairReducer, StormReducer, address_of
from .scene import Scene, Tracks
from .skill import SkillSums, StartSums, score, weather_distance

OWN, FORECAST, REFERENCE = "own", "compared", "reference"

Item = Residual | Measurement | LevelBarrier
Key = TypeVar("Key")


@dataclass
class Tally:
    """All that the main pass gathers from one or more snapshots."""

    totals: Totals = field(default_factory=Totals)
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

    def merge(self, other: "Tally") -> None:
        """Adds the other's sums and lists, in place."""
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


def in_step(streams: Mapping[Key, Iterator[Item]]) -> Iterator[tuple[Key, Item]]:
    """Interleaves the streams, always advancing the lowest, so that few levels are held at once."""
    queue = [(-np.inf, order, key) for order, key in enumerate(streams)]
    while queue:
        height, order, key = heapq.heappop(queue)
        if (item := next(streams[key], None)) is not None:
            yield key, item
            heapq.heappush(queue, (-item.level if item.level else height, order, key))


@np.errstate(all="ignore")
def tally_moment(plan: Plan, moment: Moment, tracks: Tracks) -> Tally:
    """Runs every planned check on one moment, and sums the results."""
    scene, tally, checks = Scene(plan, moment, tracks), Tally(), all_checks()
    own = OwnReducer(scene.forecast, plan.views, tally.totals)
    snapshots = filter(None, (scene.forecast, scene.reference))
    storms = [StormReducer(*pair) for pair in zip(snapshots, tally.storms, strict=False)]
    pairs, events = None, EventReducer(plan, scene)
    if plan.reference and scene.shared:
        pairs = PairReducer(scene.shared, plan.reference.overlap, plan.views, tally.totals, events)
        tally.weather_distance[moment] = weather_distance(scene)
    streams = _streams(plan, scene)
    has_truth = plan.truth is not None
    streams["", ()] = score(scene, own.partitions.whole, tally.skill, has_truth=has_truth)

    for (name, roles), item in in_step(streams):
        if isinstance(item, Measurement):
            for role in roles:
                tally.measurements.setdefault((name, role), []).append((moment, item))
        elif isinstance(item, Residual):
            side = int(REFERENCE in roles)
            if OWN in roles:
                own.add(checks[name], item)
            if pairs and roles != (OWN,):
                pairs.add(checks[name], side, item)
            is_broken = plan.views.is_broken(address_of(checks[name], item, moment))
            if not is_broken and (roles != (OWN,) or (name, (FORECAST,)) not in streams):
                storms[side].add(checks[name], item)
    own.finish()
    tally.events = events.finish()

    tally.skill_by_start = {
        (variable, level, moment.start): sums[0].copy()
        for (variable, level, lead), sums in tally.skill.items()
        if lead is None
    }
    tally.areas = _areas(plan, scene, own.partitions.whole.weights.sum(axis=1))
    tally.defects = defects(scene.forecast, "forecast")
    for role, snapshot in (("reference", scene.reference), ("truth", scene.truth)):
        tally.defects += defects(snapshot, role) if snapshot else []
    if (ground := scene.forecast.ground) is not None:
        sums = own.partitions.whole.sums((ground,), ground)[0].sum(axis=0)
        tally.ground = [sums[1] / sums[0] / 100] if sums[0] else []
    return tally


def _streams(plan: Plan, scene: Scene) -> dict[tuple[str, tuple[str, ...]], Iterator[Item]]:
    """Each check on each snapshot, with the roles that its results play."""
    streams: dict[tuple[str, tuple[str, ...]], Iterator[Item]] = {}
    reference = plan.reference if scene.shared else None
    for name in plan.checks:
        check = all_checks()[name]
        if not (check.is_compared and reference and name in reference.checks):
            streams[name, (OWN,)] = check.evaluate(scene.forecast)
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


def _areas(plan: Plan, scene: Scene, used: Doubles) -> dict[str, Doubles]:
    areas = {name: np.zeros((3, 2)) for name in plan.regime_names}
    for name, area in zip(plan.regime_names, used, strict=True):
        if name not in plan.regimes or any(name in found for found in scene.found):
            areas[name][0] = area, used[0]
    for row, (snapshot, found) in enumerate(zip(scene.shared, scene.found, strict=False), 1):
        weight = snapshot.grid.area * np.asarray(snapshot.common)
        whole = weight.sum(dtype=np.float64)
        for name, mask in found.items():
            areas[name][row] = weight[mask].sum(dtype=np.float64), whole
    return areas
