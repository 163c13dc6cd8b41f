"""Links cyclone centres into tracks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

import numpy as np

from ..core import sphere
from ..core.arrays import Doubles
from ..core.constants import EARTH_RADIUS
from ..forecast.model import Moment

LONGEST_STEP_HOURS = 24
LONGEST_GAP_HOURS = 12  # between two sightings of a low whose contour opened for a while
SHORTEST_REACH = 200e3  # m; a centre can jump this far between two minima of one low
LONGEST_REACH = 1500e3  # m; beyond it a centre is as likely the next storm
PERSISTENCE = 0.75  # the share of its last motion that a storm is expected to keep
HPA_PER_REACH = 40.0  # a change of central pressure that counts as much as the whole reach


@dataclass(frozen=True)
class Centre:
    """The centre of one cyclone at one time. Positions are in degrees."""

    point: int
    """The grid point with the lowest value, at `lat` and `lon`."""
    lat: float
    lon: float
    fitted_lat: float
    """With `fitted_lon`, the position between grid points, from a fitted paraboloid."""
    fitted_lon: float
    pressure_hpa: float | None
    """None where the low was found in geopotential."""
    depth: float
    """The depth in hPa below the surroundings. In geopotential, 8 m count as 1 hPa."""
    cut_by_edge: bool
    minimum: float = 0.0
    """The central pressure, or the central height in the units of `depth`."""
    warm_core: bool = False
    """Whether it meets the definition of a tropical cyclone."""
    on_the_rim: bool = False
    """Whether it is on the grid's edge, so that the true centre may be outside and deeper."""


@dataclass(frozen=True)
class Track:
    """One cyclone's centres over its life."""

    number: int
    centres: Mapping[Moment, Centre]
    """The centre at each moment, in order of time."""


Path = dict[Moment, Centre]


def hours_between(earlier: Moment, later: Moment) -> float:
    """The hours from one moment's valid time to another's."""
    return (later.valid - earlier.valid) / timedelta(hours=1)


def positions(centres: Iterable[Centre]) -> Doubles:
    """The centres' fitted positions as unit vectors, of shape (centres, 3)."""
    places = np.array([(centre.fitted_lat, centre.fitted_lon) for centre in centres])
    return sphere.unit_vectors(*places.reshape(-1, 2).T)


def distances(first: Doubles, second: Doubles) -> Doubles:
    """The distance in m from each of the first unit vectors to each of the second."""
    return EARTH_RADIUS * sphere.angle(first[:, None], second)


def pair_off(candidates: Iterable[tuple[int, int]]) -> dict[int, int]:
    """A one-to-one matching, made greedily from candidate pairs in the order given."""
    pairs: dict[int, int] = {}
    taken = set()
    for left, right in candidates:
        if left not in pairs and right not in taken:
            pairs[left] = right
            taken.add(right)
    return pairs


def link(
    runs: Sequence[Sequence[Moment]], found: Mapping[Moment, Sequence[Centre]], fastest_kmh: float
) -> list[Track]:
    """Tracks, made by joining each centre to the most similar storm that was heading for it."""
    paths: list[Path] = []
    for run in runs:
        alive: list[Path] = []
        for previous, moment in zip((run[0], *run), run, strict=False):
            step = hours_between(previous, moment)
            longest_gap = max(min(step, LONGEST_STEP_HOURS), LONGEST_GAP_HOURS)
            alive = [p for p in alive if hours_between(next(reversed(p)), moment) <= longest_gap]
            reach = min(max(1e3 * fastest_kmh * step, SHORTEST_REACH), LONGEST_REACH)
            continued = _match(alive, found[moment], previous, moment, reach)
            for number, centre in enumerate(found[moment]):
                if number in continued:
                    alive[continued[number]][moment] = centre
                else:
                    paths.append({moment: centre})
                    alive.append(paths[-1])
    return [Track(number, path) for number, path in enumerate(paths)]


def _predicted_position(path: Path, moment: Moment) -> Doubles:
    moments = list(islice(reversed(path), 2))
    last, *before = positions(path[seen] for seen in moments)
    if before:
        steps = hours_between(moments[0], moment) / hours_between(moments[1], moments[0])
        last = last + PERSISTENCE * steps * (last - before[0])
    heading: Doubles = last / np.linalg.norm(last)
    return heading


def _match(
    alive: Sequence[Path], new: Sequence[Centre], previous: Moment, moment: Moment, reach: float
) -> dict[int, int]:
    """For each new centre that continues a track, its index in `new` and the track's in `alive`."""
    if not alive or not new:
        return {}
    old = [next(reversed(path.values())) for path in alive]
    was_unseen = np.array([previous not in path for path in alive])
    here = positions(new)
    moved = distances(here, positions(old)) / reach
    missed = (
        distances(here, np.array([_predicted_position(path, moment) for path in alive])) / reach
    )
    before, after = (np.array([(c.depth, c.minimum) for c in side]).T for side in (old, new))
    dissimilarity = np.abs(np.log(np.maximum(after[0], 1)[:, None] / np.maximum(before[0], 1))) / 2
    dissimilarity += np.abs(after[1][:, None] - before[1]) / HPA_PER_REACH
    # A storm that went unseen must turn up near where it was heading, and yields to the others.
    later, earlier = np.nonzero(np.where(was_unseen, missed <= 0.5, moved <= 1))
    order = np.argsort((missed + dissimilarity + was_unseen / 2)[later, earlier], kind="stable")
    return pair_off(zip(later[order].tolist(), earlier[order].tolist(), strict=True))
