"""The table of causes, and the one procedure that deals departures out among them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..checks.evidence import Evidence
from ..checks.readings import CONTRADICTIONS
from . import effects
from .departures import Departure, Results
from .effects import Effect, Fault
from .locating import blows_up
from .witnesses import by_culprit

Groups = Iterator[tuple[list[Departure], set[str], str]]
"""For each finding: its signs, the variables to blame, and why."""
Split = Callable[[Sequence[Departure], Results], Groups]


def _variables(signs: Sequence[Departure]) -> set[str]:
    return {name for sign in signs for name in sign.variables}


def together(signs: Sequence[Departure], _: Results) -> Groups:
    yield list(signs), _variables(signs), ""


def as_measured(signs: Sequence[Departure], _: Results) -> Groups:
    """The variables that it was measured in, and not those that it was held against."""
    yield list(signs), {sign.address.variable for sign in signs if sign.address.variable}, ""


def by_check(signs: Sequence[Departure], _: Results) -> Groups:
    groups = defaultdict(list)
    for sign in signs:
        groups[
            sign.address.check or sign.symptom, sign.symptom if sign.reading.row else None
        ].append(sign)
    return ((group, _variables(group), "") for group in groups.values())


def by_variable(signs: Sequence[Departure], _: Results) -> Groups:
    groups = defaultdict(list)
    for sign in signs:
        groups[sign.reading.variables].append(sign)
    return ((group, set(variables), "") for variables, group in groups.items())


def by_place(signs: Sequence[Departure], _: Results) -> Groups:
    """Variables share a finding if one has the fault at most of the other's levels."""
    each = defaultdict(list)
    for sign in signs:
        each[frozenset(sign.variables)].append(sign)
    groups: list[tuple[set[float], list[Departure]]] = []
    for own in sorted(each.values(), key=lambda own: -len({p for s in own for p in s.levels})):
        levels = {level for sign in own for level in sign.levels}
        alike = (found for at, found in groups if 2 * len(at & levels) >= len(levels))
        home = next(alike, None)
        if home is None:
            groups.append((levels, own))
        else:
            home += own
    return ((group, _variables(group), "") for _, group in groups)


@dataclass(frozen=True)
class Cause:
    kind: str | None
    """Of the finding; None for an excuse, which is said in the assumptions instead."""
    shown_by: tuple[str, ...]
    """Names of symptoms. A contradiction takes the kind of its most telling one."""
    effect: Effect = effects.nothing
    split: Split = together
    advice: str = ""
    aspect: str | None = None
    echoes: bool = False
    """Whether any earlier fault in the same variables accounts for it."""


CAUSES = (
    Cause("bad_data", ("bad_data",), effects.on_its_fields),
    Cause("instability", ("blown_up",), effects.from_then_on),
    Cause("bad_data", ("bad_yardstick",), split=by_check),
    Cause("missed_regime", ("missed_regime",), effects.in_storms),
    Cause(
        "inconsistency", ("copy",), effects.on_its_fields, advice="Check how the file was written."
    ),
    Cause(
        "discontinuity",
        ("repeat", "disorder"),
        effects.on_its_fields,
        advice="Check the loop that steps the model and writes its output.",
    ),
    Cause(
        "artefact",
        ("pattern",),
        effects.of_noise,
        by_place,
        "Look at the network's patches, padding and upsampling.",
    ),
    Cause("noise", ("noise",), effects.of_noise, by_place, "`wxaudit repair` can filter it out."),
    Cause("noise", ("coarse_packing",), effects.of_noise, advice="Write the file with more bits."),
    Cause(None, ("rounding",), effects.of_noise),
    # After noise, which spreads a pole's values too, and is far more than one row can account for.
    Cause("artefact", ("pole",), effects.of_noise, by_place, "Give each pole one value."),
    Cause("artefact", ("spike",), effects.on_its_fields, by_place),
    Cause("noise", ("white_tail",), effects.of_noise),
    Cause(None, ("rough_reference",), effects.of_a_rough_reference),
    Cause(None, ("shared_noise",)),
    Cause(
        "over_smoothing",
        ("over_smoothing",),
        effects.of_blur,
        by_place,
        "A squared-error loss blurs; try a spectral term, or CRPS.",
    ),
    Cause("over_smoothing", ("lost_variance",), effects.of_blur),
    Cause(
        "artefact",
        ("ripples",),
        effects.of_noise,
        as_measured,
        "Filter those scales, or add the gradient of height to the training loss.",
    ),
    Cause("seam", ("seam",), effects.along_the_seam, advice="Look at how the meshes are joined."),
    Cause(
        "bias",
        ("clipping",),
        effects.on_its_fields,
        by_variable,
        "Look at the network's last activation, and at the range of the file's packing.",
        echoes=True,
    ),
    Cause(
        "bias",
        ("wet_area",),
        effects.on_its_fields,
        advice="A squared-error loss spreads rain thin; try to predict first whether it rains.",
        echoes=True,
    ),
    Cause("inconsistency", CONTRADICTIONS, effects.of_an_offset, by_culprit, aspect="mean"),
    Cause("inconsistency", CONTRADICTIONS, effects.nothing, by_culprit, aspect="pattern"),
    Cause("discontinuity", ("jump",)),
    Cause(
        "out_of_bounds",
        ("out_of_bounds",),
        split=by_check,
        advice="Clip it, or better, bound the network's output layer.",
    ),
    Cause(
        "bias",
        ("storm_shape",),
        effects.of_a_misshapen_storm,
        advice="Compare the storm's profiles on the page. A squared-error loss flattens storms.",
        echoes=True,
    ),
    Cause(
        "bias",
        ("tails",),
        split=by_variable,
        advice="A squared-error loss pulls extremes to the mean; try weighting them, or CRPS.",
        echoes=True,
    ),
    Cause("drift", ("drift",), split=by_check, advice="Correct the total after each step."),
    Cause("drift", ("open_budget",), split=by_check, echoes=True),
)
"""The symptoms that name their cause most surely come first. Any other is a kind of its own."""


def diagnose(docket: Results, evidence: Evidence) -> list[tuple[Cause, Fault]]:
    left = _in_quiet_weather(docket.departures)
    named = {name for cause in CAUSES for name in cause.shown_by}
    others = dict.fromkeys(d.symptom.name for d in left if d.symptom.name not in named)
    found: list[tuple[Cause, Fault]] = []
    for cause in (*CAUSES, *(Cause(name, (name,), split=by_check) for name in others)):
        signs = [
            departure
            for departure in left
            if departure.symptom.name in cause.shown_by
            if cause.aspect in (None, departure.symptom.aspect)
        ]
        taken = set(signs)
        left = [departure for departure in left if departure not in taken]
        for own, variables, reason in cause.split(signs, docket) if signs else ():
            fault, effect = Fault(cause.kind, own, variables, evidence, reason=reason), cause.effect
            if cause.aspect:
                fault.kind = max(own, key=lambda sign: sign.symptom.telling).symptom.name
            if fault.kind == "imbalance" and _only_at_the_seam(own):
                fault.kind = "seam"
            if cause.kind and fault.kind not in ("bad_data", "instability") and blows_up(fault):
                fault.kind, effect = "instability", effects.from_then_on
            if twin := next(
                (f for c, f in found if c is not cause and _is_same(f, fault, cause)), None
            ):
                twin.effects += own
                twin.variables |= variables if fault.kind == twin.kind == "discontinuity" else set()
                continue
            found.append((cause, fault))
            left = list(_after(fault, effect, left))
    return found


def _after(fault: Fault, effect: Effect, departures: list[Departure]) -> Iterator[Departure]:
    for departure in departures:
        # A team's own limit, damage and a missing storm are no one's effect.
        is_own_cause = departure.reading.row or not departure.address.check
        rest = departure if is_own_cause else effect(fault, departure)
        if rest is None or (not is_own_cause and fault.feeds(departure)):
            fault.effects.append(departure)
        else:
            yield rest


def _is_same(earlier: Fault, fault: Fault, cause: Cause) -> bool:
    """One fault that shows in several ways, such as in both mean and pattern."""
    if fault.kind == earlier.kind and fault.kind in ("instability", "seam", "discontinuity"):
        return True
    if fault.kind == earlier.kind != "bad_data" and fault.variables <= earlier.variables:
        return True
    if cause.echoes and earlier.kind and not fault.variables.isdisjoint(earlier.variables):
        return fault.variables <= earlier.variables or len(fault.signs[0].variables) > 1
    contradicts = earlier.kind in CONTRADICTIONS and (cause.aspect or "jump" in cause.shown_by)
    return bool(contradicts) and fault.variables <= earlier.variables and bool(fault.variables)


def _only_at_the_seam(signs: Sequence[Departure]) -> bool:
    zones = {sign.zone for sign in signs}
    return "seam" in zones and zones.isdisjoint({"fine", "coarse"})


def _in_quiet_weather(departures: Sequence[Departure]) -> list[Departure]:
    """Marks the symptoms that show outside every extreme regime too."""
    quiet = {(d.symptom.name, d.sign) for d in departures if d.regime == "quiet"}
    return [replace(d, in_quiet_weather=(d.symptom.name, d.sign) in quiet) for d in departures]
