"""The relations that hold inside an event, each measured with the error of a sound model.

The errors grow where a relation holds less well: in weak flow, in a few boxes, among mountains,
and across deep layers. Their sizes are those that the sound data's own events have.
"""

from cmath import phase
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from math import atan2, degrees, hypot, isfinite, isnan, log, nan, radians, sin, sqrt
from typing import NamedTuple

import numpy as np

from ...core.arrays import Field, Indices
from ...equations.winds import Complex, travel_velocity
from .boxes import Extent
from .fields import BoxFields, Means

FEWEST_BOXES = 4
INDEPENDENT_AREA = 2e10  # m2
LEAST_FORCE, STRONG_FORCE = 4e-4, 12e-4  # m/s2; they drive 4 and 12 m/s in middle latitudes
THIN_LAYER = 1.5  # times the error
LEAST_WIND, LEAST_RAIN = 7.0, 10.0  # m/s above the ground; mm/day
LEAST_COHERENCE, TROPICS = 0.6, 25  # for an angle, or a low gain; degrees
HILLS = 600.0  # m
LEAST_GROWTH = 0.02  # Pa/s across a layer
OPEN_WATER, LAND, HIGH_GROUND = 0.9, 0.1, 1000.0  # shares of water; m
SHARE_AT_SEA = 0.76  # of the wind above, for the 10 m wind
MOST_SPACING = 130e3  # m; coarser output keeps omega's small scales, but not the divergence's


class Value(NamedTuple):
    """One metric of one event, with the standard errors of a sound model below and above.

    The errors of a ratio are those of its logarithm.
    """

    metric: str
    value: float
    low_error: float
    high_error: float
    around: float = nan
    """The same in its surroundings, for a metric that is not itself a difference from them."""

    @property
    def is_judged(self) -> bool:
        """Whether it has a value, and an error on at least one side."""
        return isfinite(self.value) and (isfinite(self.low_error) or isfinite(self.high_error))

    @property
    def weight(self) -> float:
        """What it counts for in a mean over events."""
        return max(error for error in (self.low_error, self.high_error) if not isnan(error)) ** -2


Relation = Callable[[BoxFields, Extent], Iterator[Value]]


def _mean(fields: BoxFields, values: Field, boxes: Indices) -> float:
    """NaN with too few boxes."""
    count, area, total = fields.boxes.sums(values, boxes)
    return total / area if count >= FEWEST_BOXES else nan


def _chance(fields: BoxFields, values: Field, boxes: Indices) -> float:
    return _chance_of(*fields.boxes.sums(values, boxes)[:2])


def _chance_of(boxes: int, area: float) -> float:
    """One over the root of the number of independent samples."""
    return 1 / sqrt(max(min(boxes, area / INDEPENDENT_AREA), 1))


def _products(
    fields: BoxFields, levels: Sequence[Means], boxes: Indices
) -> tuple[Complex, float] | None:
    """The mean products of the terms over all levels, and the `_chance` of the highest level."""
    if not levels or boxes.size < FEWEST_BOXES:
        return None
    counts, areas, sums = zip(*(fields.boxes.products(own, boxes) for own in levels), strict=True)
    if max(counts) < FEWEST_BOXES:  # then levels with unlike gaps may have enough between them
        known = np.isfinite([own[:, boxes].sum(axis=0) for own in levels])
        if known.any(axis=0).sum() < FEWEST_BOXES:
            return None
    return reduce(np.add, sums) / sum(areas), _chance_of(counts[-1], areas[-1])


class Balance(NamedTuple):
    """The wind's side of the momentum equation against the pressure gradient's."""

    gain: float = nan
    angle: float = nan
    coherence: float = nan
    force: float = nan
    """The RMS of the larger side, in m/s2."""
    curved: float = nan
    """The share of the wind's side that is not the Coriolis force."""
    chance: float = nan


def _balance(fields: BoxFields, levels: Sequence[Means], boxes: Indices) -> Balance:
    if (found := _products(fields, levels, boxes)) is None:
        return Balance()
    products, chance = found
    east, north = travel_velocity(products)
    # A side is a sum of the terms, and is written as its factor for each.
    steady, dv_dx, dv_dy, force, coriolis = np.eye(len(products))
    needed = steady - east * dv_dx - north * dv_dy
    sides = np.array([needed, force, needed - coriolis])
    of_sides = sides @ products @ sides.T
    ours, theirs, rest = np.sqrt(np.abs(of_sides.diagonal())).tolist()
    product = of_sides.item(0, 1)
    if not max(ours, theirs) >= LEAST_FORCE or not ours * theirs * abs(product) > 0:
        return Balance()
    correlation, angle = abs(product) / ours / theirs, degrees(phase(product))
    curved = min(rest / ours, 1)
    return Balance(ours / theirs, angle, correlation, max(ours, theirs), curved, chance)


def _between(fields: BoxFields, bottom: float, top: float) -> list[Means]:
    return [terms for level, terms in fields.forces.items() if top <= level <= bottom]


def _error(fields: BoxFields, boxes: Indices, found: Balance) -> float:
    """The part of the error of a balance that all its metrics share."""
    terrain = _mean(fields, fields.terrain, boxes) / 1000
    return hypot(0.02, 0.5e-4 / found.force, 0.15 * found.chance, 0.06 * terrain)


def momentum(bottom: float, top: float, metric: str = "main") -> Relation:
    """The wind against the height gradient between two levels, in the frame of the event.

    A metric other than `main` is the gain alone, in a thin layer, where it is less sure.
    """

    def relation(fields: BoxFields, extent: Extent) -> Iterator[Value]:
        levels = _between(fields, bottom, top)
        if not isfinite((inside := _balance(fields, levels, extent.inside)).gain):
            return
        around, misfit = _balance(fields, levels, extent.around), 1 - inside.coherence
        error, chance = _error(fields, extent.inside, inside), inside.chance
        # A vortex that the grid does not resolve keeps its depth, but loses its wind.
        low = hypot(error, hypot(0.1, 0.6 * chance) * inside.curved, 0.5 * misfit)
        high = hypot(error, 0.25 * chance, 0.1 * inside.curved)
        is_coherent = inside.coherence > LEAST_COHERENCE
        low = low if is_coherent or inside.force > STRONG_FORCE else nan
        lenience = 1 if metric == "main" else THIN_LAYER
        yield Value(metric, inside.gain, lenience * low, lenience * high, around.gain)
        if metric == "main" and is_coherent:
            turn = degrees(hypot(0.04, error, 0.8 * misfit))
            yield Value("angle", inside.angle, turn, turn, around.angle)

    return relation


def outskirts(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """The gain just outside a storm, where heights that are too low all through it have a slope."""
    ring = Extent(extent.near, extent.near[:0], extent.around)
    for value in momentum(850, 400, "outer_gain")(fields, ring):
        yield value._replace(low_error=value.low_error / THIN_LAYER)


def coherence(bottom: float, top: float) -> Relation:
    """The same balance in pattern, out to the surroundings."""

    def relation(fields: BoxFields, extent: Extent) -> Iterator[Value]:
        levels, boxes = _between(fields, bottom, top), np.append(extent.inside, extent.near)
        # In the tropics, storms are too small for most grids.
        if (abs(fields.boxes.position[extent.inside, 2]) > sin(radians(TROPICS))).all():
            inside, around = (_balance(fields, levels, own) for own in (boxes, extent.around))
            if isfinite(inside.gain):
                error = 1.3 * _error(fields, boxes, inside)
                yield Value("coherence", inside.coherence, error, nan, around.coherence)

    return relation


def gale(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """The 10 m wind against the gradient of sea-level pressure, over open water."""
    levels = [] if fields.surface_forces is None else [fields.surface_forces]
    at_sea = [boxes[fields.water[boxes] > OPEN_WATER] for boxes in extent.sides]
    inside, around = (_balance(fields, levels, boxes) for boxes in at_sea)
    if isfinite(inside.gain):
        error = hypot(0.06, 0.2 * _chance(fields, fields.water, at_sea[0]), 0.12 * inside.curved**2)
        yield Value("surface_gain", inside.gain, error, 1.5 * error, around.gain)


def thickness(lenience: float) -> Relation:
    """The column's hydrostatic residual, less that of the surroundings."""

    def relation(fields: BoxFields, extent: Extent) -> Iterator[Value]:
        layers = [
            (log(bottom / top), difference, _chance(fields, excess, extent.inside))
            for (bottom, top), excess in fields.thickness.items()
            for inside, around in [(_mean(fields, excess, boxes) for boxes in extent.sides)]
            if isfinite(difference := inside - around)
        ]
        if layers:
            depths, differences, chances = np.array(layers).T
            depth = depths @ depths / depths.sum()
            # An inversion between two levels is an error of that layer, which others dilute.
            error = (0.08 + 2.2 * depth**2) * hypot(1, 2 * chances.min(), 0.2 / depths.sum())
            error *= lenience
            yield Value("thickness", depths @ differences / depths.sum(), error, error)

    return relation


def sea_level(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """Sea-level pressure's excess over what the heights imply, less that of the surroundings."""
    if fields.sea_level is not None:
        excess, gap = fields.sea_level
        inside, around = (_mean(fields, excess, boxes) for boxes in extent.sides)
        deepest = max(_mean(fields, np.abs(gap), boxes) for boxes in extent.sides)
        error = (0.25 + 0.0065 * deepest) * hypot(1, 2 * _chance(fields, excess, extent.inside))
        yield Value("sea_level", inside - around, error, error)


def surface_wind(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """The 10 m wind's share of the wind above, over that in the surroundings on like ground."""
    if fields.speeds is None:
        return
    surface, above = fields.speeds[:2]
    is_sea = fields.water > OPEN_WATER
    is_lowland = (fields.water < LAND) & (fields.terrain < HILLS)
    found = []
    for ground, usual, scatter in ((is_sea, SHARE_AT_SEA, 0.11), (is_lowland, nan, 0.22)):
        inside, around = (boxes[ground[boxes]] for boxes in extent.sides)
        if (speed := _mean(fields, above, inside)) >= LEAST_WIND:
            outside = _mean(fields, surface, around) / _mean(fields, above, around)
            # At sea the share is known, which steadies what the surroundings say.
            outside = float(np.nanmean([outside, usual])) if isfinite(usual) else outside
            ratio = _mean(fields, surface, inside) / speed / outside
            error = hypot(scatter, 1.5 * scatter * _chance(fields, surface, inside))
            found += [(np.log(max(ratio, 1e-3)), error**-2)] * bool(isfinite(ratio))
    if found:
        ratios, weights = np.array(found).T
        error = weights.sum() ** -0.5
        yield Value("surface_wind", np.exp(ratios @ weights / weights.sum()), error, 1.3 * error)


def surface_angle(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """How far the 10 m wind is turned towards low pressure, from the wind above."""
    if fields.speeds is None:
        return
    _, above, along, across = fields.speeds
    low = [boxes[fields.terrain[boxes] < HILLS] for boxes in extent.sides]
    inside, around = (
        degrees(atan2(*(_mean(fields, p, own) for p in (across, along)))) for own in low
    )
    if _mean(fields, above, low[0]) >= LEAST_WIND:
        error = hypot(10, 20 * _chance(fields, above, low[0]))
        yield Value("surface_angle", inside, error, error, around)


def ascent(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """Omega against the event's own inflow and outflow."""

    def fit(boxes: Indices) -> tuple[float, float]:
        if (found := _products(fields, fields.continuity, boxes)) is None:
            return nan, nan
        products = found[0].real
        ours, theirs = np.sqrt(products.diagonal())
        if max(ours, theirs) < LEAST_GROWTH or not ours * theirs:
            return nan, nan
        return ours / theirs, products[0, 1] / ours / theirs

    (gain, correlation), (outside, around) = map(fit, extent.sides)
    if isfinite(gain):
        chance = _chance(fields, fields.water, extent.inside)
        area = fields.boxes.area[extent.inside]
        is_coarse = area @ area / area.sum() > MOST_SPACING**2
        error = hypot(0.45 if is_coarse else 0.2, 0.6 * chance)
        yield Value("ascent", gain / outside, error, error)
        error = hypot(0.35 if is_coarse else 0.17, 0.5 * chance)
        yield Value("ascent_coherence", correlation, error, nan, around)


def screen(inversions: float) -> Relation:
    """The 2 m temperature against the air above, on low ground. `inversions` is an error in K."""

    def relation(fields: BoxFields, extent: Extent) -> Iterator[Value]:
        if fields.screen is not None:
            low = [boxes[fields.terrain[boxes] < HIGH_GROUND] for boxes in extent.sides]
            cold, warm = ([_mean(fields, part, boxes) for boxes in low] for part in fields.screen)
            yield Value("inversion", cold[0], inversions, nan, cold[1])
            yield Value("overturning", warm[0], nan, 1.3, warm[1])

    return relation


def rain(fields: BoxFields, extent: Extent) -> Iterator[Value]:
    """The humidity and the ascent that the rain falls from."""
    for name, least, by_chance in (("humidity", 7.0, 12.0), ("ascent", 0.08, 0.5)):
        if (means := fields.under_rain.get(name)) is not None:
            product, amount = (_mean(fields, part, extent.inside) for part in means)
            error = hypot(least, by_chance * _chance(fields, means[0], extent.inside))
            if amount >= LEAST_RAIN:
                yield Value(f"rain_{name}", product / amount, error, nan)


# Fronts, heat waves and cold spells have inversions that their surroundings lack.
_THICKNESS = thickness(1.7)
_BALANCE = momentum(850, 400), coherence(850, 400)
_AT_10_M = surface_wind, surface_angle
_LAYERS = momentum(900, 750, "lower_gain"), momentum(350, 200, "upper_gain")
_IN_STORMS = *_BALANCE, *_LAYERS, outskirts, *_AT_10_M, ascent, thickness(1), sea_level
RELATIONS: dict[str, Sequence[Relation]] = {
    **dict.fromkeys(("cyclone", "explosive_cyclone", "tropical_cyclone"), _IN_STORMS),
    "gale": (*_BALANCE, gale, *_AT_10_M, _THICKNESS, sea_level),
    "jet": (momentum(400, 150), coherence(400, 150), _THICKNESS),
    "front": (*_BALANCE, ascent, _THICKNESS, sea_level),
    "blocking": (momentum(700, 300), coherence(700, 300), _THICKNESS, sea_level),
    "heat_wave": (screen(2.2), _THICKNESS),
    "cold_spell": (screen(7.0), _THICKNESS),
    "heavy_precipitation": (rain, _THICKNESS),
}
"""By regime."""
OTHERWISE = *_BALANCE, _THICKNESS, sea_level
