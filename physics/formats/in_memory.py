"""xarray Datasets, loaded or lazy."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .damage import parsing
from .labelled import Array, Index, LabelledDataset, MemoryArray, slices

if TYPE_CHECKING:
    import xarray

# The NetCDF library crashes when two threads enter it.
NETCDF_LOCK = threading.Lock()


class _LazyArray(Array):
    def __init__(self, label: str, variable: "xarray.Variable") -> None:
        self.label, self.variable = label, variable
        self.shape, self.dtype = variable.shape, variable.dtype

    def read(self, index: Index) -> NDArray[Any]:
        with NETCDF_LOCK, parsing(self.label, "its data"):
            return np.array(
                self.variable.to_base_variable()[slices(index)]
                .compute(scheduler="synchronous")
                .values
            )


def from_xarray(source: "xarray.Dataset", name: str) -> LabelledDataset:
    """An xarray Dataset as a LabelledDataset. Lazy variables stay lazy."""
    dataset = LabelledDataset(name, {}, dict(source.attrs), "xarray")
    for key, variable in source.variables.items():
        attrs = {str(attribute): value for attribute, value in variable.attrs.items()}
        encoding = variable.encoding
        attrs |= {a: encoding[a] for a in ("grid_mapping", "formula_terms", "bounds")
                  if a in encoding}  # fmt: skip
        if key in source.data_vars and "coordinates" not in attrs:
            attrs["coordinates"] = " ".join(map(str, source.coords))
        if "scale_factor" in encoding and np.dtype(encoding.get("dtype", "f4")).kind in "iu":
            attrs["packing_step"] = encoding["scale_factor"]
            for bound in attrs.keys() & {"valid_range", "valid_min", "valid_max"}:
                if np.asarray(attrs[bound]).dtype.kind in "iu":  # xarray leaves these packed
                    scaled = np.multiply(attrs[bound], encoding["scale_factor"])
                    attrs[bound] = scaled + encoding.get("add_offset", 0)
        is_loaded = key in source.xindexes or variable._in_memory
        array: Array = MemoryArray(variable.values) if is_loaded else _LazyArray(name, variable)
        if variable.dtype == object and variable.size:
            if isinstance(variable.values.flat[0], tuple):
                continue  # a stacked index, whose parts are coordinates of their own
            array = _plain_objects(variable.values, attrs)
        dataset.add(str(key), tuple(map(str, variable.dims)), array, **attrs)
    return dataset


def _plain_objects(values: NDArray[Any], attrs: dict[str, Any]) -> Array:
    """Dates of an unusual calendar go back to numbers, as they were in the file."""
    calendar = getattr(values.flat[0], "calendar", None)
    if calendar is None:
        return MemoryArray(values)
    import cftime

    attrs |= {"units": "seconds since 1970-01-01", "calendar": calendar}
    return MemoryArray(cftime.date2num(values, attrs["units"], calendar))
