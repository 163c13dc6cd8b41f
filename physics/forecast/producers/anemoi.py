"""Anemoi: the NetCDF, Zarr and npz output of anemoi-inference, and anemoi-datasets stores."""

from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from ...formats.labelled import LabelledDataset, Variable, numbers
from ...formats.views import picked
from .. import times
from ..notes import Notes
from ..quantities import Meaning
from . import Producer

USUAL_STEPS_HOURS = (6.0, 1.0)
LONGEST_LEAD = 60 * 86400  # seconds; a time origin further back is an epoch, not a start


def _is_training_store(dataset: LabelledDataset) -> bool:
    return {"data", "latitudes", "longitudes"} <= set(dataset.variables)


def _wrote(dataset: LabelledDataset) -> bool:
    latitude = dataset.variables.get("latitude")
    if any(name.startswith("field_") for name in dataset.variables) or _is_training_store(dataset):
        return "latitudes" in dataset.variables
    from_cfgrib = "GRIB_edition" in dataset.attrs
    return latitude is not None and latitude.dims == ("values",) and not from_cfgrib


def _adapt(dataset: LabelledDataset, notes: Notes) -> list[LabelledDataset] | None:
    if _is_training_store(dataset):
        return [_from_training_store(dataset, notes)]
    for name in [name for name in dataset.variables if name.startswith("field_")]:
        field = dataset.variables.pop(name)
        dataset.add(name.removeprefix("field_"), field.dims, field.array)
    if "forecast_reference_time" not in dataset.variables and "time" in dataset.variables:
        _add_start(dataset, dataset.variables["time"], notes)
    if dataset.format == "Zarr" and "time" in dataset.variables:
        _skip_spare_steps(dataset, dataset.variables["time"], notes)
    return None


def _skip_spare_steps(dataset: LabelledDataset, time: Variable, notes: Notes) -> None:
    """Skips the empty steps that a store reserves when `output_frequency` saves only some.

    A run that stopped early looks the same, so the model's step must come out as a usual one.
    """
    if not time.text("units").startswith("seconds since") or len(time.dims) != 1:
        return
    offsets = np.nan_to_num(time.values())
    saved = len(np.trim_zeros(offsets, "b"))
    spacings = np.unique(np.diff(offsets[:saved]))
    if saved == offsets.size or spacings.size != 1:
        return
    has_first = int(offsets[0] == 0)
    known = dataset.attrs.get("model_step_hours")
    for hours in [known] if known else USUAL_STEPS_HOURS:
        every = spacings[0] / times.HOUR / hours
        if (
            every > 1
            and every % 1 == 0
            and saved == (offsets.size - has_first) // every + has_first
        ):
            dataset.skipped[time.dims[0]] = np.arange(offsets.size) >= saved
            dataset.attrs = {**dataset.attrs, "model_step_hours": hours}
            notes.assume(
                f"The last {offsets.size - saved} times are empty, as when a model with a step of "
                f"{hours:g} h saves one step in {every:g}. They are left out, and totals are taken "
                "to cover that step; the option accumulation overrules this."
            )
            return


def _add_start(dataset: LabelledDataset, time: Variable, notes: Notes) -> None:
    units = time.text("units")
    if not units.startswith("seconds since") or time.array.dtype.kind not in "iuf":
        return
    offsets = time.values().ravel()
    if not offsets.size or not 0 <= offsets[0] < LONGEST_LEAD:
        return
    start = times.origin(units, "")
    if dataset.format == "Zarr" and offsets[0] > 0:  # step 0 was left out, which moves the origin
        if offsets.size < 2 or offsets[1] <= offsets[0]:
            return
        step = max(2 * offsets[0] - offsets[1], 0)  # the origin is one step before the start
        start += step
        if step:
            dataset.attrs = {**dataset.attrs, "model_step_hours": step / times.HOUR}
    dataset.add("forecast_reference_time", (), start, units="seconds since 1970-01-01")
    notes.assume("The start was taken from the origin of the time axis.")


def _from_training_store(store: LabelledDataset, notes: Notes) -> LabelledDataset:
    data, names = store.variables["data"], store.attrs.get("variables")
    if names is None and (index := store.attrs.get("name_to_index")):
        names = sorted(index, key=index.get)
    if not isinstance(names, list) or len(data.dims) < 4 or len(names) != data.array.shape[1]:
        raise InputError(
            f"{store.name}: the attribute 'variables' does not name each variable of 'data'. "
            "Build the dataset again."
        )
    is_trajectory = len(data.dims) == 5
    time = "base_dates" if is_trajectory else "dates"
    dims = (time, "variable", "ensemble", *["steps"] * is_trajectory, "cell")
    dataset = LabelledDataset(store.name, {}, store.attrs, store.format)
    for name, dim in {
        time: time,
        "steps": "steps",
        "latitudes": "cell",
        "longitudes": "cell",
    }.items():
        if coordinate := store.variables.get(name):
            dataset.add(name, (dim,), coordinate.array, **coordinate.attrs)
    if missing := store.attrs.get("missing_dates"):
        _leave_out(dataset, time, missing, notes)
    for position, name in enumerate(names):
        dataset.add(str(name), *picked(replace(data, dims=dims), "variable", position))
    return dataset


def _leave_out(dataset: LabelledDataset, time: str, missing: list[str], notes: Notes) -> None:
    dates = times.dates(dataset.variables[time], dataset.variables[time].text("units"), "")
    dataset.skipped[time] = np.isin(dates, [times.parse_date(date) for date in missing])
    notes.assume(f"{len(missing)} date(s) that the store lists as missing are left out.")


def _amend(meaning: Meaning, variable: Variable, dataset: LabelledDataset) -> Meaning:
    """Winds follow the training data, which is east and north unless it was a regional model's."""
    window = meaning.accumulation or _stated_window(variable, dataset)
    # A total covers one step of the model, which only some stores reveal.
    likely = dataset.attrs.get("model_step_hours") or "step"
    return replace(
        meaning,
        likely_frame="earth",
        over_ice=True,
        accumulation=window,
        likely_accumulation=likely,
    )


def _stated_window(variable: Variable, dataset: LabelledDataset) -> float | None:
    """A training store gives the hours of a total as its first and last step."""
    described = dataset.attrs.get("variables_metadata") or {}
    period = described.get(variable.name, {}).get("period") or []
    ends = numbers([str(end).removesuffix("h") for end in period])
    return ends[1] - ends[0] if len(ends) == 2 and ends[1] > ends[0] else None


PRODUCER = Producer("Anemoi", _wrote, adapt=_adapt, amend=_amend)
