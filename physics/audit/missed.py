"""Extreme weather that the reference has and the forecast lacks."""

from collections.abc import Iterator, Sequence

from ..checks.rules import Reading, Rule, Symptom
from ..core.constants import GRAVITY
from ..core.limits import at_most
from ..core.report import RegimeSummary
from ..core.variables import IMPLIED_REGIMES
from ..core.words import listed, literal, place_name
from ..features.storms.criteria import METRES_PER_HPA, tracked_field
from ..forecast.model import Moment
from ..regimes.custom import chosen_regimes
from ..snapshot.tracks import Centre, distances, positions
from ..statistics.totals import Address
from .plan import Plan
from .scene import Tracks

SMALLEST_EVENT = 1e11  # m2, in a mean snapshot; a smaller one may be a threshold barely crossed
SEVERAL_EVENTS = 4e12  # m2
LACKING = 0.1  # of the reference's area
UNCROPPED = 0.95  # of the reference's points; a smaller domain may cut a long feature short
PREDICTABLE_HOURS = 72  # beyond it a sound forecast may put a storm anywhere
WARN_DEPTH, DEPTH_OVER_UNKNOWN_TERRAIN, FAIL_DEPTH = 6.0, 10.0, 12.0  # hPa
POSITION_ERROR, POSITION_DRIFT = 600e3, 8e3  # m, and m for each hour of lead


def missed_regimes(plan: Plan, tracks: Tracks, regimes: Sequence[RegimeSummary]) -> list[Reading]:
    """A reading for each storm and regime that the reference has and the forecast lacks."""
    if plan.reference is None:
        return []
    side = plan.reference.overlap.sides[0]
    common_area = float(side.grid.area[side.inward.inside].sum())
    storms = sorted(_missed_storms(plan, tracks), key=lambda storm: -storm[1].depth)
    # A much coarser grid may be unable to hold the extremes at all.
    resolves = min(side.grid.zone_spacing) < 1.5 * min(plan.reference.dataset.grid.zone_spacing)
    theirs_covered = plan.reference.overlap.sides[1].inward.inside.mean()
    known = chosen_regimes(plan.options)
    # In other weather, a region may rightly lack what the reference has.
    is_early = plan.forecast.forecast.moments[0].lead_hours <= PREDICTABLE_HOURS
    smallest = SMALLEST_EVENT if is_early else SEVERAL_EVENTS
    lacking = [
        (regime.name, ours, theirs)
        for regime in regimes
        if resolves and regime.name not in IMPLIED_REGIMES
        if theirs_covered > UNCROPPED or not known[regime.name].needs_room
        # Whether a shallow low closes is chance, so cyclones count only by their depth.
        if regime.name != "cyclone" or storms
        if (ours := regime.forecast_area_fraction) is not None
        if (theirs := regime.reference_area_fraction) and ours < LACKING * theirs
        if theirs * common_area > smallest or (is_early and theirs > 0.1)
    ]
    sentences = []
    if storms:
        moment, centre = storms[0]
        pressure = f" of {centre.pressure_hpa:.0f} hPa" if centre.pressure_hpa else ""
        place = place_name(centre.lat, centre.lon)
        others = f" It lacks {len(storms) - 1} more such storms." if len(storms) > 1 else ""
        sentences.append(
            f"The forecast has no cyclone near the reference's low{pressure} at {place} on "
            f"{moment.valid:%Y-%m-%d %H} UTC, which is {centre.depth:.0f} hPa deep.{others}"
        )
    if lacking:
        shares = (
            f"{name.replace('_', ' ')} ({ours:.1%} against {theirs:.1%})"
            for name, ours, theirs in lacking
        )
        sentences.append(f"It has next to none of the reference's area of {listed(shares)}.")
        sentences[0] = sentences[0].replace("It has", "The forecast has", 1)
    symptom = Symptom("missed_regime", literal(" ".join(sentences)))
    depths = at_most(0, FAIL_DEPTH if resolves else float("inf"))
    # Each is how much of the reference's weather is lacking: hPa of a storm, or a share of the
    # area.
    lacks = [("cyclone", m.lead_hours, centre.depth, depths) for m, centre in storms] + [
        (name, None, theirs - ours, at_most(0)) for name, ours, theirs in lacking
    ]
    return [
        Reading(
            Address("", "lack", lead=lead),
            value,
            Rule(symptom, limits, limits_from="reference", accuses=()),
            cell=(name, "all"),
        )
        for name, lead, value, limits in lacks
    ]


def _missed_storms(plan: Plan, tracks: Tracks) -> Iterator[tuple[Moment, Centre]]:
    """Each deep storm of the reference that no forecast centre comes near while it is deep."""
    if not (plan.reference and "cyclone" in plan.regimes):
        return
    covered = plan.reference.overlap.sides[1].inward.inside
    forecast = plan.forecast.forecast
    # Under unknown mountains, pressure and height are extrapolations that members disagree on.
    knows_terrain = plan.reference.dataset.knows_terrain
    shallowest = WARN_DEPTH if knows_terrain else DEPTH_OVER_UNKNOWN_TERRAIN
    first_time = min(moment.valid for moment in forecast.moments)
    for track in tracks.reference:
        chances = [
            (moment, centre)
            for then, centre in track.centres.items()
            if centre.depth >= shallowest and covered[centre.point] and not centre.on_the_rim
            for moment in plan.forecast.timeline.valid_at(then.valid)
            if moment.lead_hours <= PREDICTABLE_HOURS and plan.reference_moment(moment) == then
        ]
        # Every forecast has the storms of the analysis that it starts from.
        later = [chance for chance in chances if chance[0].valid > first_time] or chances
        misses = [chance for chance in later if not _has_low_near(plan, tracks, *chance)]
        if len(misses) > len(later) / 2:
            yield max(misses, key=lambda miss: miss[1].depth)


def _has_low_near(plan: Plan, tracks: Tracks, moment: Moment, centre: Centre) -> bool:
    """A closed low, or pressure nearly as low: a trough may only just fail to close."""
    reach = POSITION_ERROR + POSITION_DRIFT * moment.lead_hours
    ours = [track.centres[moment] for track in tracks.forecast if moment in track.centres]
    deep = positions(low for low in ours if low.depth > centre.depth / 4)
    if (distances(deep, positions([centre])) < reach).any():
        return True
    assert plan.reference
    forecast = plan.forecast.forecast
    variable, level = tracked_field(plan.reference.dataset.forecast)
    if not forecast.has(variable, moment, level):
        return True  # found in different fields, the two sets of lows need not agree
    near = forecast.read(variable, moment, level)[
        plan.forecast.grid.within(centre.lat, centre.lon, reach)[0]
    ]
    near /= 100 if level is None else GRAVITY * METRES_PER_HPA
    return not (near > centre.minimum + centre.depth / 2).all()
