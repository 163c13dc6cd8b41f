"""Splits an array that holds a field in each channel, as neural-lam, FuXi and Earth2Studio do."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.read_options import ReadOptions
from ..formats import limits
from ..formats.labelled import LabelledDataset, Variable
from ..formats.views import picked
from .axes import ROLE_NAMES
from .notes import Notes, listed
from .quantities import Meaning
from .vertical import level_kind
from .vocabulary import NAMES, recognise, stem

_CHANNEL_DIMENSION = re.compile(r"(.*_)?(channel|variable|var|feature|field|param(eter)?)s?")
_ABOUT_ONE_QUANTITY = {"units", "standard_name", "long_name", "description", "cell_methods"}


def split_channels(
    dataset: LabelledDataset, own_names: Mapping[str, Meaning], options: ReadOptions, notes: Notes
) -> None:
    """Replaces each array of channels in `dataset` by one variable for each channel.

    `own_names` are the variable names that are peculiar to the producer.
    """
    arrays = [v for v in dataset.variables.values() if len(v.dims) > 1 and _is_numeric(v)]
    dims = dict.fromkeys(dim for array in arrays for dim in array.dims)
    given = {name.lower() for name in options.names.values()}
    recognised = {a.name for a in arrays if _is_one_quantity(a, dataset, own_names, given)}
    names = {
        dim: found
        for dim in dims
        if (found := _channel_names(dataset, dim, arrays, recognised, options, notes))
    }
    source_of: dict[str, str] = {}
    for array in sorted(arrays, key=lambda array: array.name != options.array):
        dim = next((dim for dim in array.dims if dim in names), None)
        if dim is None:
            if array.name not in recognised:
                _ask_for_names(array, notes)
            continue
        if array.name == options.array:
            notes.applied.add("array")
        del dataset.variables[array.name]
        if shared := [name for name in names[dim] if name in source_of and _is_known(name)]:
            if source_of[shared[0]] != options.array:
                raise InputError(
                    f"{dataset.name}: both '{source_of[shared[0]]}' and '{array.name}' have the "
                    f"channels {listed(shared)}. Name the one to read in the option array."
                )
            notes.unused[array.name] = None
            continue
        _add_channels(dataset, array, dim, names[dim], options)
        source_of |= dict.fromkeys(names[dim], array.name)
        notes.assume(f"'{array.name}' is read as one variable for each entry of '{dim}'.")
    for name, variable in list(dataset.variables.items()):
        if names.keys() & variable.dims:
            del dataset.variables[name]


def _is_numeric(variable: Variable) -> bool:
    return variable.array.dtype.kind in "iufb"


def _is_known(name: str) -> bool:
    return name.lower() in NAMES or stem(name.lower()) in NAMES


def _is_one_quantity(
    array: Variable, dataset: LabelledDataset, own_names: Mapping[str, Meaning], given: set[str]
) -> bool:
    """Whether the array's name or attributes, or the option `names`, say what all of it holds."""
    name = array.name.lower()
    is_named = _is_known(name) or not given.isdisjoint({name, stem(name)})
    return is_named or recognise(array, dataset, own_names) is not None


def _add_channels(
    dataset: LabelledDataset, array: Variable, dim: str, names: list[str], options: ReadOptions
) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"{dataset.name}: several channels of '{array.name}' are named {listed(repeated)}. "
            "List a name for each, in order, in the option channels."
        )
    limits.check(dataset.name, "variables", len(dataset.variables) + len(names), limits.VARIABLES)
    shared = {key: value for key, value in array.attrs.items() if key not in _ABOUT_ONE_QUANTITY}
    own = {key: _attribute_by_channel(dataset, dim, key) for key in ("units", "long_name")}
    for position, name in enumerate(names):
        attrs = shared | {key: texts[position] for key, texts in own.items() if texts}
        is_free = name and name not in dataset.variables
        dataset.add(
            name if is_free else f"{array.name}[{name or position}]",
            *picked(array, dim, position),
            **attrs,
        )


def _channel_names(
    dataset: LabelledDataset,
    dim: str,
    arrays: list[Variable],
    recognised: set[str],
    options: ReadOptions,
    notes: Notes,
) -> list[str]:
    """The names of the fields along a dimension; empty if it does not list fields."""
    if any(re.fullmatch(pattern, dim.lower()) for pattern in ROLE_NAMES.values()):
        return []
    if dim in [options.names.get(role) for role in ROLE_NAMES]:
        return []
    holder = next(array for array in arrays if dim in array.dims)
    along = [v for v in dataset.variables.values() if v.dims[:1] == (dim,)]
    is_channel_dimension = _CHANNEL_DIMENSION.fullmatch(dim.lower()) is not None
    if not is_channel_dimension and any(re.match(r"lat|lon", v.name.lower()) for v in along):
        return []  # the names of stations
    candidates = [_texts(v) for v in sorted(along, key=lambda v: v.name != dim) if _may_be_names(v)]
    if is_channel_dimension:
        candidates += [_listed_in(attrs, dim) for attrs in (holder.attrs, dataset.attrs)]
    candidates = [names for names in candidates if len(names) == holder.sizes[dim]]
    if options.channels and len(options.channels) == holder.sizes[dim]:
        is_bare = dim not in dataset.variables and holder.array.shape.count(holder.sizes[dim]) == 1
        if is_channel_dimension or candidates or is_bare:
            notes.applied.add("channels")
            return options.channels
    given = {name.lower() for name in options.names.values()}
    if not is_channel_dimension and any(
        array.name in recognised or array.text("standard_name")
        for array in arrays
        if dim in array.dims
    ):
        # The array is one quantity, so `v1` and `v2` are its versions, while `u` and `v` are parts.
        candidates = [names for names in candidates if all(name.lower() in NAMES for name in names)]
    for names in candidates:
        if any(_is_known(name) or {name.lower(), stem(name.lower())} & given for name in names):
            return _with_levels(names, along)
    # Unknown names are still split, so that a refusal lists them for the option `names`.
    return candidates[0] if candidates and (is_channel_dimension or len(holder.dims) > 2) else []


def _may_be_names(variable: Variable) -> bool:
    is_text = variable.array.dtype.kind in "SUO" and variable.size <= 1000 * limits.VARIABLES
    is_list = len(variable.dims) == 1 or (len(variable.dims) == 2 and variable.array.dtype == "S1")
    return is_text and is_list and not variable.name.endswith(("units", "long_name"))


def _texts(variable: Variable) -> list[str]:
    """The strings of a variable that holds text, or rows of characters."""
    stored = variable.stored()
    if stored.ndim == 2:
        stored = np.ascontiguousarray(stored).view(f"S{stored.shape[1]}")[:, 0]
    items = (i.decode(errors="replace") if isinstance(i, bytes) else str(i) for i in stored.flat)
    return [item.strip(" \0") for item in items]


def _listed_in(attrs: Mapping[str, Any], dim: str) -> list[str]:
    for key in (f"{dim}_names", f"{dim}s", dim):
        value = attrs.get(key)
        if isinstance(value, str):
            return re.split(r"[,\s]+", value.strip())
        if isinstance(value, list | tuple | np.ndarray):
            return [str(name) for name in value]
    return []


def _with_levels(names: list[str], along: list[Variable]) -> list[str]:
    """The names with their levels appended, where a stacked index keeps the two apart."""
    for variable in along:
        if len(variable.dims) == 1 and _is_numeric(variable):
            is_pressure = level_kind(variable, variable.text("units")) == "pressure"
            if is_pressure and len(set(names)) < len(names):
                levels = variable.values()
                levels /= 100 if variable.text("units") == "Pa" else 1
                pairs = zip(names, levels.tolist(), strict=True)
                return [f"{name}_{level:g}" if level > 0 else name for name, level in pairs]
    return names


def _attribute_by_channel(dataset: LabelledDataset, dim: str, key: str) -> list[str]:
    """An attribute's value for each channel, as in mllam-data-prep's `state_feature_units`."""
    found = dataset.variables.get(f"{dim}_{key}") or dataset.variables.get(key)
    return _texts(found) if found and found.dims[:1] == (dim,) and not _is_numeric(found) else []


def _ask_for_names(array: Variable, notes: Notes) -> None:
    for dim, size in array.sizes.items():
        if _CHANNEL_DIMENSION.fullmatch(dim.lower()) and size > 1:
            notes.obstacles["channels"] = (
                f"{array.file}: the {size} entries of the dimension '{dim}' of '{array.name}' have "
                "no names. List them in order in the option channels, as in channels: [z500, t850]."
            )
