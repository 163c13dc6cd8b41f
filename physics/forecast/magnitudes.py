"""Settles each variable's units by testing its label against its values.

A label is overruled only if the values are impossible in it and right in exactly one other unit.
Values that fit no unit keep their label, so that the fault reaches the checks. One decision
covers all files and times, and rests on the earliest, so a lead that blows up changes nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.constants import GRAVITY
from ..core.errors import InputError
from ..core.read_options import ReadOptions
from .notes import Notes
from .quantities import CANONICAL_OF, DIMENSIONS
from .stacks import Stack
from .times import HOUR
from .units import SI, Conversion, by_metpy, conversion, normalised
from .vocabulary import stem

CANDIDATE_UNITS = {
    "geopotential": ("m2/s2", "m", "dam"),
    "height": ("m", "m2/s2"),
    "temperature": ("K", "degC"),
    "pressure": ("Pa", "hPa"),
    "mass_fraction": ("kg/kg", "g/kg"),
    "fraction": ("1", "%"),
    "water": ("kg/m2", "m"),
}
PREFERRED_HPA = 600
MOST_READS = 8
DRIZZLE_MM = 0.1  # as metres it is a cloudburst, which no 1% of a wide area has at once
NEVER_DRY_DEGREES = 20  # of latitude


class FieldMagnitude(NamedTuple):
    """The typical and the high values of one stored field, in the file's units."""

    level: float | None  # hPa; 0 for a single level and None for a model level
    mean: float
    median: float
    high: float  # the 99th percentile
    highest: float


def settle_units(
    stacks: list[Stack], options: ReadOptions, notes: Notes
) -> dict[Stack, Conversion]:
    """Each stack's conversion to SI. It also tells omega from w, which share their names."""
    groups = defaultdict(list)
    for stack in stacks:
        name = stem(stack.name) if stack.meaning.level_hpa else stack.name
        groups[stack.quantity, stack.vertical, name, stack.units, stack.meaning.units].append(stack)
    conversions: dict[Stack, Conversion] = {}
    unlabelled = []
    for (_, _, name, _, _), group in groups.items():
        given = _given(group[0], name, options, notes)
        meaning = group[0].meaning
        label = given or (meaning.units if meaning.label_is_false else group[0].units)
        if meaning.note and not given:
            notes.assume(meaning.note)
        _tell_omega_from_w(group, name, label, is_given=bool(given))
        units = given or _units_by_magnitude(group, name, label, notes)
        if given:
            notes.assume(f"'{name}' is in {given}, as the options say.")
        elif not normalised(label) and units != "1":
            unlabelled.append(f"'{name}' in {units}")
        dimension = DIMENSIONS[group[0].quantity]
        found = conversion(dimension, units) or by_metpy(dimension, units)
        if found is None:
            raise InputError(
                f"{group[0].file}: {units!r} is not a known unit of {group[0].quantity}, for "
                f"'{name}'. Set the option units.{name} to one such as "
                f"{SI[DIMENSIONS[group[0].quantity]]}."
            )
        sign = meaning.sign or _sign_of_evaporation(group, name, notes)
        found = found._replace(scale=found.scale * sign, offset=found.offset + meaning.offset)
        conversions |= dict.fromkeys(group, found)
    if unlabelled:
        notes.assume(f"No units are stated; by convention and magnitude: {', '.join(unlabelled)}.")
    return conversions


def _given(stack: Stack, name: str, options: ReadOptions, notes: Notes) -> str:
    keys = [stack.name, name, stack.quantity]
    keys += {"geopotential": ["geopotential_height"], "omega": ["w"], "w": ["omega"]}.get(
        stack.quantity, []
    )
    for key in keys:
        if key in options.units:
            notes.applied.add(f"units.{key}")
            return options.units[key]
    return ""


def _tell_omega_from_w(group: list[Stack], name: str, label: str, is_given: bool) -> None:
    quantity = group[0].quantity
    if CANONICAL_OF.get(quantity, quantity) != "omega":
        return
    other = "w" if quantity == "omega" else "omega"
    if conversion(DIMENSIONS[other], label) is None:
        return
    is_either = name.lower().startswith(("w_", "vertical_velocity")) or name.lower() == "w"
    if not is_given and not is_either and group[0].meaning.rank < 10:
        raise InputError(
            f"{group[0].file}: '{name}' is named as {quantity} but labelled {label}. "
            f"Set the option units.{name} to Pa/s or m/s."
        )
    for stack in group:
        stack.meaning = replace(stack.meaning, quantity=other, units="")


def _units_by_magnitude(group: list[Stack], name: str, label: str, notes: Notes) -> str:
    first = group[0]
    dimension = DIMENSIONS[first.quantity]
    if dimension == "logarithm":
        return label if conversion(dimension, label) else "1"
    is_stated = bool(normalised(label))
    units = label if is_stated else first.meaning.units or SI[dimension]
    believed = conversion(dimension, units) or (by_metpy(dimension, units) if is_stated else None)
    if dimension not in CANDIDATE_UNITS or (believed and believed.is_rate):
        return units
    samples = list(_samples(group))

    def fits(candidate: Conversion | None) -> bool:
        return candidate is not None and all(
            _is_plausible(first, sample, candidate, is_alternative=candidate != believed)
            for sample in samples
        )

    is_rain = first.quantity == "precipitation" and believed == Conversion()
    if samples and is_rain and fits(believed) and _is_too_dry(group):
        return _units_of_dry_rain(first, name, units, notes)
    if not samples or fits(believed):
        return units
    fitting = [
        candidate_units
        for candidate_units in CANDIDATE_UNITS[dimension]
        if fits(conversion(dimension, candidate_units))
    ]
    if len(fitting) != 1:
        return units
    if is_stated:
        notes.assume(
            f"'{name}' is labelled {label}, but its values (typically {samples[0].median:.4g}) "
            f"are those of {fitting[0]}, and are read so. The option units.{name} overrules this."
        )
    return fitting[0]


def _is_too_dry(group: list[Stack]) -> bool:
    """Whether the rain, read as millimetres, would nowhere and never amount to a shower."""
    valid = np.unique(np.concatenate([stack.labels["valid"] for stack in group]))
    if valid.size > 1 and np.diff(valid).min() < HOUR:
        return False
    samples = list(_samples(group, MOST_READS))
    highest = max(sample.highest for sample in samples)
    is_rounding = highest < DRIZZLE_MM / 100
    return (
        not is_rounding and highest < 6 * DRIZZLE_MM and all(s.high < DRIZZLE_MM for s in samples)
    )


def _units_of_dry_rain(stack: Stack, name: str, units: str, notes: Notes) -> str:
    """Metres if the area holds several weather systems; the label if it is small."""
    is_wide = stack.mesh is not None and np.ptp(stack.mesh.latitude) >= NEVER_DRY_DEGREES
    outcome = "It is read as metres" if is_wide else "The area is small, so the label is believed"
    notes.assume(
        f"'{name}' is labelled {units}, but is so dry that its values look like metres. {outcome}; "
        f"the option units.{name} overrules this."
    )
    return "m" if is_wide else units


def _sign_of_evaporation(group: list[Stack], name: str, notes: Notes) -> int:
    """The sign that makes evaporation mostly upward, as it is in nature."""
    is_downward = sum(sample.mean for sample in _samples(group, 4)) < 0
    notes.assume(
        f"'{name}' is mostly {'negative' if is_downward else 'positive'}, so it is read as counted "
        f"{'downward' if is_downward else 'upward'}."
    )
    return -1 if is_downward else 1


def _samples(group: list[Stack], count: int | None = None) -> Iterator[FieldMagnitude]:
    """A few early fields that are neither empty nor all zero."""
    options = []
    for number, stack in enumerate(group):
        labels = stack.labels
        distance = np.abs(labels["level"] - PREFERRED_HPA)
        if stack.vertical == "model":  # the ground is at one end or the other
            distance = -np.abs(labels["level"] - np.median(labels["level"]))
        when = np.nan_to_num(labels["valid"])
        for row in np.lexsort((distance, when))[:MOST_READS]:
            options.append((when[row], distance[row], number, int(row)))
    found = 0
    for _, _, number, row in sorted(options)[:MOST_READS]:
        stack = group[number]
        values = stack.slabs.read(int(stack.labels["slab"][row]))
        values = values[:: values.size // 20_000 | 1]
        values = values[np.isfinite(values)]
        if stack.vertical == "pressure":
            values = values[values != 0]  # some writers put zeros below the ground
        if values.any():
            level = None if stack.vertical == "model" else float(stack.labels["level"][row])
            ranks = np.percentile(values.astype(np.float64), [50, 99, 100]).tolist()
            yield FieldMagnitude(level, float(values.mean(dtype=np.float64)), *ranks)
            found += 1
            if found == (count or (1 if stack.vertical == "single" else 2)):
                return


def _is_plausible(
    stack: Stack, sample: FieldMagnitude, units: Conversion, is_alternative: bool
) -> bool:
    level = sample.level
    median, high, highest = (value * units.scale + units.offset for value in sample[2:])
    match stack.quantity:
        case "geopotential" if level:
            usual = 7400 * math.log(1013 / level)
            return abs(median / GRAVITY - usual) < 500 + 0.25 * abs(usual)
        case "temperature" | "t2m" | "d2m":
            return 150 < median < 340
        case "potential_temperature":
            return median > 200
        case "mslp" | "surface_pressure":
            return 45_000 < median < 110_000
        case "specific_humidity" | "mixing_ratio":
            return _is_humidity_plausible(level, median, is_alternative)
        case "relative_humidity":  # the stratosphere can be drier than 2%
            return high < 3 and (high > 0.03 or level is None or level < 300)
        case "land_fraction":
            return highest < 1.5
        case "orography":
            return highest < 9000
        case "evaporation":
            return abs(median) < 100
        case "precipitation":
            if stack.producer == "Bris" and math.prod(stack.shape) > 100_000 and highest < 0.3:
                return False  # early versions wrote metres; no large domain is so dry
            if units.scale == 1:
                return high < 1e5
            return high < 500 and (highest < 2500 or bool(normalised(stack.units)))
    return True


def _is_humidity_plausible(level: float | None, median: float, is_alternative: bool) -> bool:
    """Whether a median in kg/kg fits its level.

    An alternative unit must give usual values, or air that is far too moist would pass for g/kg.
    """
    if level is None:
        return median < 0.04
    most = 0.04 * min(level / 850, 1) ** 2.5 + 1e-4
    return bool(most / (100 if is_alternative else 1000) < median < most)
