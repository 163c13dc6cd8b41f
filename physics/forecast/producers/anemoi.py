"""Anemoi: the NetCDF, Zarr and npz output of anemoi-inference, and anemoi-datasets stores."""

from dataclasses import replace

import numpy as np

from wxaudit.physics.core.errors import InputError
from wxaudit.physics.forecast import times
from wxaudit.physics.forecast.notes import Notes
from wxaudit.physics.forecast.producers import Producer
from wxaudit.physics.forecast.quantities import Meaning
from wxaudit.physics.formats.labelled import Dataset, Variable
from wxaudit.physics.formats.views import picked

LONGEST_LEAD = 60 * 86400  # seconds; a time origin further back is an epoch, not a start


def _is_training_store(dataset: Dataset) -> bool:
    return {"data", "latitudes", "longitudes"} <= set(dataset.variables)


def _wrote(dataset: Dataset) -> bool:
    latitude = dataset.variables.get("latitude")
    if any(name.startswith("field_") for name in dataset.variables) or _is_training_store(dataset):
        return "latitudes" in dataset.variables
    from_cfgrib = "GRIB_edition" in dataset.attrs
    return latitude is not None and latitude.dims == ("values",) and not from_cfgrib


def _adapt(dataset: Dataset, notes: Notes) -> list[Dataset] | None:
    if _is_training_store(dataset):
        return [_from_training_store(dataset, notes)]
    for name in [name for name in dataset.variables if name.startswith("field_")]:
        field = dataset.variables.pop(name)
        dataset.add(name.removeprefix("field_"), field.dims, field.array)
    if "forecast_reference_time" not in dataset.variables and "time" in dataset.variables:
        _add_start(dataset, dataset.variables["time"], notes)
    return None


def _add_start(dataset: Dataset, time: Variable, notes: Notes) -> None:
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
        start += max(2 * offsets[0] - offsets[1], 0)
    dataset.add("forecast_reference_time", (), start, units="seconds since 1970-01-01")
    notes.assume("The start was taken from the origin of the time axis.")


def _from_training_store(store: Dataset, notes: Notes) -> Dataset:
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
    dataset = Dataset(store.name, {}, store.attrs, store.format)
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


def _leave_out(dataset: Dataset, time: str, missing: list[str], notes: Notes) -> None:
    dates = times.dates(dataset.variables[time], dataset.variables[time].text("units"), "")
    dataset.skipped[time] = np.isin(dates, [times.parse_date(date) for date in missing])
    notes.assume(f"{len(missing)} date(s) that the store lists as missing are left out.")


def _amend(meaning: Meaning, variable: Variable, dataset: Dataset) -> Meaning:
    """Winds follow the training data, which is east and north unless it was a regional model's."""
    return replace(meaning, likely_frame="earth", over_ice=True)


PRODUCER = Producer("Anemoi", _wrote, adapt=_adapt, amend=_amend)
