"""Tells pressure levels from heights and model levels, and finds hybrid coefficients."""

import re
from collections.abc import Collection

import numpy as np

from ..core.arrays import Doubles
from ..core.errors import InputError
from ..formats.labelled import LabelledDataset, Variable
from .notes import Notes, listed
from .units import conversion, normalised

Coefficients = dict[float, tuple[float, float]]
"""Each model level's a and b, for p = a + b * surface pressure, in Pa."""

HIGHEST_HPA = 1100
MOST_MODEL_LEVELS = 137
USUAL_HIGH_LEVELS = frozenset({1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 70, 100, 125})  # hPa
# Both the usual levels in hPa and the usual upper-stratospheric ones in Pa.
AMBIGUOUS_LEVELS = {100.0, 200.0, 300.0, 500.0, 700.0, 1000.0}
_LEVEL_NAME = re.compile(
    r"(p|pres(sure)?|isobaric(inh?pa)?|pl|p?lev(el)?s?|pressure_?levels?|air_pressure)_?\d*"
)
_HEIGHT_NAME = re.compile(r"height(_?above_?(ground|msl))?_?\d*")
_MODEL_WORDS = re.compile(r"hybrid|sigma|model.?level|generalized.?(height|vertical)|\beta\b")


def level_kind(variable: Variable, units: str, is_given: bool = False) -> str | None:
    """A coordinate's kind: `pressure`, `height` or `model`; None if it is not vertical."""
    name, standard = variable.name.lower(), variable.text("standard_name")
    is_coordinate = variable.dims == (variable.name,)
    words = f"{name} {standard} {variable.text('long_name').lower()}"
    if variable.text("formula_terms") or _MODEL_WORDS.search(words):
        return "model" if is_coordinate or is_given or name == "hybrid" else None
    if "difference" in words:  # a layer so many Pa above the ground
        return None
    is_named = is_given or _LEVEL_NAME.fullmatch(name) is not None
    if conversion("pressure", units):
        return "pressure" if is_named or is_coordinate or standard == "air_pressure" else None
    if _HEIGHT_NAME.fullmatch(name) or standard == "height":
        return "height"
    if is_named and normalised(units) in ("", "1", "level", "layer"):
        return "pressure"
    return "height" if is_named and conversion("height", units) else None


def are_model_levels(numbers: Collection[float]) -> bool:
    """Whether bare numbers are model levels: all are small, and one is no usual pressure."""
    are_small = all(number % 1 == 0 and 0 <= number <= MOST_MODEL_LEVELS for number in numbers)
    return are_small and not USUAL_HIGH_LEVELS.issuperset(numbers)


def level_values(
    variable: Variable,
    kind: str,
    units: str,
    is_given: bool,
    dataset: LabelledDataset,
    notes: Notes,
) -> tuple[str, Doubles, Coefficients]:
    """The kind once the values are seen, and the levels: in hPa, in m or as they are numbered."""
    values = variable.values()
    if not np.isfinite(values).all():
        raise InputError(
            f"{variable.file}: the level axis '{variable.name}' has missing values. "
            "The file is damaged; copy or write it again."
        )
    is_count = values.size > 1 and np.all(np.abs(np.diff(np.sort(values.ravel()))) == 1)
    if kind != "model" and not conversion("pressure", units) and not conversion("height", units):
        is_sigma = kind == "pressure" and values.max(initial=0) <= 1
        is_numbered = (
            kind == "pressure" and not is_given and are_model_levels(values.ravel().tolist())
        )
        kind = "model" if is_count or is_sigma or is_numbered else kind
    if kind == "model":
        return kind, values, _coefficients(variable, values.ravel(), dataset)
    if kind == "pressure":
        values = _hectopascals(variable, values, units, is_given, notes)
    return kind, values, {}


def _hectopascals(
    variable: Variable, values: Doubles, units: str, is_given: bool, notes: Notes
) -> Doubles:
    stated, top = conversion("pressure", units), values.max(initial=0)
    scale = stated.scale if stated else 1.0 if top > HIGHEST_HPA else 100.0
    if not is_given and scale == 100 and top > HIGHEST_HPA:
        scale = 1.0
    elif not is_given and stated and scale == 1 and 100 < top <= HIGHEST_HPA:
        if set(values.ravel().tolist()) <= AMBIGUOUS_LEVELS:
            raise InputError(
                f"{variable.file}: the levels {listed(values.ravel().tolist())} are labelled Pa "
                "but look like hPa. Set the option units.level to the true unit."
            )
        scale = 100.0
    if stated is None or scale != stated.scale:
        label = f"is labelled {units}" if stated else "has no units"
        unit = "hPa" if scale == 100 else "Pa"
        notes.assume(f"The level axis '{variable.name}' {label}; its values are those of {unit}.")
    levels = values * scale / 100
    if not np.all((levels > 0) & (levels <= HIGHEST_HPA)):
        raise InputError(
            f"{variable.file}: '{variable.name}' holds impossible pressures, from {levels.min():g} "
            f"to {levels.max():g} hPa. If the file is not damaged, set the option units.level."
        )
    # Five figures make the levels of single and double precision files equal.
    return np.reshape([float(f"{level:.5g}") for level in levels.flat], values.shape)


def _coefficients(variable: Variable, levels: Doubles, dataset: LabelledDataset) -> Coefficients:
    terms = dict(re.findall(r"(\w+): *(\S+)", variable.text("formula_terms")))
    words = f"{variable.name} {variable.text('standard_name')} {variable.text('long_name')}"
    if "orog" in terms or re.search("hybrid.height|sleve", words.lower()):
        return {}  # its a and b give a height, so only a pressure field can place the levels

    def term(*names: str) -> Doubles | None:
        for name in names:
            if found := dataset.variables.get(terms.get(name, name)):
                scale = conversion("pressure", found.text("units"))
                return found.values().ravel() * (scale.scale if scale else 1.0)
        return None

    reference = term("p0", "P0")
    if "sigma" in terms:
        top = term("ptop")
        a, b = (1 - levels) * (0.0 if top is None else top), levels
    elif (half := _half_levels(dataset)) is not None and not terms:
        a, b = half
    else:
        found_a, found_b = term("ap", "a", "hyam"), term("b", "hybm")
        if found_a is None or found_b is None or found_a.size != found_b.size:
            return {}
        a, b = found_a, found_b
        if reference is not None and a.max() <= 1:
            a = a * reference
    if a.size == levels.size:
        rows = np.arange(a.size)
    elif np.all((levels >= 1) & (levels <= a.size) & (levels == np.round(levels))):
        rows = levels.astype(int) - 1  # some levels, numbered within a full set of coefficients
    else:
        return {}
    return {float(level): (a[row], b[row]) for level, row in zip(levels, rows, strict=True)}


def _half_levels(dataset: LabelledDataset) -> tuple[Doubles, Doubles] | None:
    """The coefficients that cfgrib copies from GRIB, when asked to."""
    for variable in dataset.variables.values():
        if "GRIB_pv" in variable.attrs:
            return full_levels(np.asarray(variable.attrs["GRIB_pv"], np.float64))
    return None


def full_levels(half: Doubles) -> tuple[Doubles, Doubles]:
    """Each full level's a and b, from GRIB's list of every half level's a and then b."""
    a, b = half.reshape(2, -1)
    return (a[1:] + a[:-1]) / 2, (b[1:] + b[:-1]) / 2
