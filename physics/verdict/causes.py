"""The table of causes, and the one procedure that shares the departures out among them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..checks.evidence import Evidence
from . import effects
from .blame import by_culprit
from .departures import Departure, Results
from .effects import Effect, Fault, of_noise, on_its_fields
from .growth import blows_up
from .kinds import BLOW_UP, CONTRADICTIONS

Groups = Iterator[tuple[list[Departure], set[str], str]]
"""For each finding: the departures that show it, the variables to blame, and why those."""
Split = Callable[[Sequence[Departure], Results], Groups]


def _variables(signs: Sequence[Departure]) -> set[str]:
    return {name for sign in signs for name in sign.variables}


def _grouped(signs: Sequence[Departure], key: Callable[[Departure], Hashable]) -> Groups:
    groups = defaultdict(list)
    for sign in signs:
        groups[key(sign)].append(sign)
    return ((group, _variables(group), "") for group in groups.values())


def together(signs: Sequence[Departure], _: Results) -> Groups:
    """One finding for all."""
    yield list(signs), _variables(signs), ""


def as_measured(signs: Sequence[Departure], _: Results) -> Groups:
    """One finding, which blames the variables measured and not those they were held against."""
    yield list(signs), {sign.address.variable for sign in signs if sign.address.variable}, ""


def by_check(signs: Sequence[Departure], _: Results) -> Groups:
    """One finding for each check, and for each limit of a team's own."""
    return _grouped(signs, lambda s: (s.address.check or s.symptom, s.reading.row and s.symptom))


def by_variable(signs: Sequence[Departure], _: Results) -> Groups:
    """One finding for each set of variables."""
    return _grouped(signs, lambda sign: sign.reading.variables)


def by_place(signs: Sequence[Departure], _: Results) -> Groups:
    """Variables share a finding if one has the fault at most of the other's levels."""
    each = [own for own, *_ in _grouped(signs, lambda sign: frozenset(sign.variables))]
    groups: list[tuple[set[float], list[Departure]]] = []
    for own in sorted(each, key=lambda own: -len({p for sign in own for p in sign.levels})):
        levels = {level for sign in own for level in sign.levels}
        alike = (found for at, found in groups if 2 * len(at & levels) >= len(levels))
        if (home := next(alike, None)) is None:
            groups.append((levels, own))
        else:
            home += own
    return ((group, _variables(group), "") for _, group in groups)


@dataclass(frozen=True)
class Cause:
    """One thing that can be wrong with a forecast: how it shows, and what else it explains."""

    kind: str | None
    """Of the finding; None for an excuse, which is said in the assumptions instead."""
    shown_by: tuple[str, ...]
    """The names of its symptoms."""
    effect: Effect = effects.nothing
    split: Split = together
    advice: str = ""
    aspect: str | None = None
    """For contradictions: of means or of patterns. Their finding is named after its symptom."""
    secondary: bool = False
    """Whether any earlier fault in the same variables accounts for it."""
    follows_contradiction: bool = False
    """Whether an earlier contradiction in the same variables accounts for it."""
    only_warns: bool = False


_NETWORK = "In a learned model, look at the network's patches, padding and upsampling."
_LOOP = "Check the loop that steps the model and writes its output."
_BLUR = "In a learned model, a squared-error loss does this; try a spectral term, or CRPS."
_RIPPLES = "Filter those scales, or add wxaudit.Balances.penalty to the training loss."
_CLIP = "Look at the range of the file's packing, and at a network's last activation."
_RAIN = "${|In a learned model, a squared-error loss spreads rain thin; predict first if it rains.}"
_BOUND = "Clip it, or better, bound the network's output layer."
_BITS = "Write the file with more bits."
_contradiction = partial(Cause, "inconsistency", CONTRADICTIONS, follows_contradiction=True)
_secondary = partial(Cause, secondary=True)

# By rank. A cause of lower rank takes its departures first, and then its share of all the others,
# so the symptoms that name their cause most surely have the lowest.
CAUSES = {
    # Broken data explains whatever is computed from it.
    80: Cause("bad_data", ("slip",), effects.on_what_reads_it, by_check),
    90: Cause("overconfidence", ("repeated_members",)),
    100: Cause("bad_data", ("bad_data",), effects.on_what_reads_it),
    110: Cause(BLOW_UP, ("blown_up",), effects.from_then_on),
    120: Cause("bad_data", ("bad_yardstick",), split=by_check),
    140: Cause("inconsistency", ("copy",), on_its_fields, advice="Check how the file was written."),
    150: Cause("discontinuity", ("repeat", "disorder"), on_its_fields, advice=_LOOP),
    160: Cause("missed_regime", ("missed_regime",), effects.in_storms),
    # Too much at small scales, which every derivative magnifies.
    190: Cause("noise", ("half_precision",), effects.of_rounding),
    200: Cause("artefact", ("pattern",), of_noise, by_place, _NETWORK),
    210: Cause("noise", ("noise",), of_noise, by_place),
    220: Cause("noise", ("coarse_packing",), of_noise, advice=_BITS, only_warns=True),
    230: Cause(None, ("rounding",), of_noise),
    240: Cause("artefact", ("pole",), of_noise, by_place, "Give each pole one value."),
    250: Cause("artefact", ("spike",), on_its_fields, by_place),
    260: Cause("noise", ("white_tail",), of_noise),
    # Too little at small scales. Ripples come last: blurred winds make heights look rough.
    300: Cause(None, ("rough_reference",), effects.of_a_rough_reference),
    310: Cause(None, ("shared_noise",)),
    320: Cause("over_smoothing", ("over_smoothing",), effects.of_blur, by_place, _BLUR),
    330: Cause("over_smoothing", ("lost_variance",), effects.of_blur),
    340: _secondary("artefact", ("ripples",), of_noise, as_measured, _RIPPLES),
    # Faults that one variable shows by itself.
    400: Cause(
        "seam", ("seam",), effects.along_the_seam, advice="Look at how the meshes are joined."
    ),
    410: _secondary("bias", ("clipping",), on_its_fields, by_variable, _CLIP),
    420: _secondary("bias", ("wet_area",), on_its_fields, advice=_RAIN),
    # Variables that disagree.
    500: _contradiction(effects.of_an_offset, by_culprit, aspect="mean"),
    510: _contradiction(effects.nothing, by_culprit, aspect="pattern"),
    # What any of the above can bring about.
    600: Cause("discontinuity", ("jump",), follows_contradiction=True),
    610: Cause("out_of_bounds", ("out_of_bounds",), split=by_check, advice=_BOUND),
    620: _secondary("bias", ("storm_shape",), effects.on_storm_winds("tails")),
    625: _secondary("bias", ("unlike_reference",), on_its_fields, by_variable),
    630: _secondary("bias", ("tails",), split=by_variable),
    640: Cause("drift", ("drift",), split=by_check, advice="Correct the total after each step."),
    650: _secondary("drift", ("open_budget",), split=by_check),
}


def by_rank() -> list[Cause]:
    """The causes in order of precedence."""
    return [CAUSES[rank] for rank in sorted(CAUSES)]


def diagnose(results: Results, evidence: Evidence) -> list[tuple[Cause, Fault]]:
    """The faults that explain the departures. A symptom with no cause is a kind of its own."""
    left = _marking_quiet_weather(results.departures)
    named = {name for cause in CAUSES.values() for name in cause.shown_by}
    others = dict.fromkeys(d.symptom.name for d in left if d.symptom.name not in named)
    found: list[tuple[Cause, Fault]] = []
    for cause in (*by_rank(), *(Cause(name, (name,), split=by_check) for name in others)):
        signs = [departure for departure in left if _shows(departure, cause)]
        left = [departure for departure in left if not _shows(departure, cause)]
        for own, variables, reason in cause.split(signs, results) if signs else ():
            fault, effect = Fault(cause.kind, own, variables, evidence, reason=reason), cause.effect
            if cause.aspect:
                fault.kind = max(own, key=lambda sign: sign.symptom.priority).symptom.name
            if "seam" in fault.zones and fault.zones.isdisjoint({"fine", "coarse"}):
                fault.kind = fault.traits.at_the_seam or fault.kind
            if cause.kind and not fault.traits.voids_passes and blows_up(fault):
                fault.kind, effect = BLOW_UP, effects.from_then_on
            same = (f for c, f in found if c is not cause and _is_part_of(fault, cause, f))
            if earlier := next(same, None):
                earlier.effects += own
                if fault.kind == earlier.kind and fault.traits.merges == "with_variables":
                    earlier.variables |= variables
            else:
                found.append((cause, fault))
                left = list(_unexplained(left, fault, effect))
    return found


def _shows(departure: Departure, cause: Cause) -> bool:
    symptom = departure.symptom
    return symptom.name in cause.shown_by and cause.aspect in (None, symptom.aspect)


def _unexplained(departures: list[Departure], fault: Fault, effect: Effect) -> Iterator[Departure]:
    for departure in departures:
        # A team's own limit, damage and a missing storm are no one's effect.
        is_own_cause = departure.reading.row or not departure.address.check
        rest = departure if is_own_cause else effect(fault, departure)
        if rest is None or (not is_own_cause and fault.feeds(departure)):
            fault.effects.append(departure)
        else:
            yield rest


def _is_part_of(fault: Fault, cause: Cause, earlier: Fault) -> bool:
    """Whether an earlier fault is showing again in another way, such as in mean and pattern."""
    merges = fault.traits.merges if fault.kind == earlier.kind else "never"
    within = fault.variables <= earlier.variables
    if merges != "never" and (within or merges != "by_variable"):
        return True
    # Noise upsets patterns, unless another relation or level shows that they are off.
    if cause.aspect == "pattern" and earlier.traits.is_small_scale:
        return all(earlier.touches(sign) and not sign.symptom.large_scale for sign in fault.signs)
    if cause.secondary and earlier.kind and not fault.variables.isdisjoint(earlier.variables):
        return within or len(fault.signs[0].variables) > 1
    follows = cause.follows_contradiction and earlier.traits.is_contradiction
    checks = [{sign.address.check for sign in each.signs} for each in (fault, earlier)]
    is_same_relation = checks[0] <= checks[1] and not fault.variables.isdisjoint(earlier.variables)
    return follows and (within or is_same_relation) and bool(fault.variables)


def _marking_quiet_weather(departures: Sequence[Departure]) -> list[Departure]:
    quiet = {(d.symptom.name, d.sign) for d in departures if d.regime == "quiet"}
    return [replace(d, in_quiet_weather=(d.symptom.name, d.sign) in quiet) for d in departures]
