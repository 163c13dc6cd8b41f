"""Converts between NetCDF, Zarr and xarray, keeping every group, attribute and packed value."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

RANGE_ATTRIBUTES = ("valid_range", "valid_min", "valid_max")
"""The attributes that CF states in stored numbers, which so change with the packing."""
AS_STORED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords"), False
)
"""`open_groups` ignores `decode_cf`, so each step of decoding is turned off by name."""
COMPRESSION = {"zlib": True, "complevel": 1}


def _engine(path: Path) -> dict[str, Any]:
    return {"engine": "zarr", "consolidated": False} if path.is_dir() else {"engine": "netcdf4"}


def load(path: Path) -> xr.Dataset | xr.DataTree:
    """A file or store in memory: a data tree if it has groups."""
    groups = xr.open_groups(path, **_engine(path))
    for group in groups.values():
        group.load().close()
    return groups["/"] if len(groups) == 1 else xr.DataTree.from_dict(groups)


def convert(source: Path, target: Path) -> None:
    """Writes a Zarr store as NetCDF, or a NetCDF file as Zarr. Nothing is unpacked."""
    groups = xr.open_groups(source, chunks={}, **_engine(source), **AS_STORED)
    try:
        for name, group in groups.items():
            _write_group(group, target, name, as_zarr=not source.is_dir())
    finally:
        for group in groups.values():
            group.close()


def write_dataset(dataset: xr.Dataset, target: Path) -> None:
    """Writes a dataset unpacked, since filtered values need not fit its original packing."""
    plain = dataset.copy()
    for variable in plain.variables.values():
        scale, offset = (variable.encoding.get(key) for key in ("scale_factor", "add_offset"))
        for key in RANGE_ATTRIBUTES if scale or offset else ():
            if (ends := np.asarray(variable.attrs.get(key))).dtype.kind in "iu":
                outward = {"valid_min": -0.5, "valid_max": 0.5}.get(key, np.array([-0.5, 0.5]))
                unpacked = (ends + outward) * (scale or 1) + (offset or 0)
                variable.attrs[key] = unpacked.astype(variable.dtype)
    _write_group(plain, target, "/", as_zarr=target.suffix == ".zarr")


def _write_group(group: xr.Dataset, target: Path, name: str, *, as_zarr: bool) -> None:
    group = group.drop_encoding()
    if as_zarr:
        group.to_zarr(target, group=name, mode="a", consolidated=False)
        return
    group.attrs = {key: _for_netcdf(value) for key, value in group.attrs.items()}
    for variable in group.variables.values():
        variable.attrs = {key: _for_netcdf(value) for key, value in variable.attrs.items()}
        if variable.dtype.kind not in "iuf":
            continue
        variable.encoding = COMPRESSION.copy() if variable.ndim else {}
        # JSON has lost their type, and readers ignore them unless it is the variable's.
        for key in variable.attrs.keys() & {*RANGE_ATTRIBUTES, "_FillValue", "missing_value"}:
            given = np.asarray(variable.attrs[key])
            if np.can_cast(given.dtype, variable.dtype, "same_kind"):
                variable.attrs[key] = given.astype(variable.dtype)[()]
    group.to_netcdf(target, group=name, mode="a" if target.exists() else "w", engine="netcdf4")


def _for_netcdf(attribute: Any) -> Any:
    """A Zarr attribute in a form that NetCDF can hold: as JSON text if need be."""
    items = attribute if isinstance(attribute, list) else [attribute]
    is_nested = any(isinstance(item, dict | list | bool | None) for item in items)
    is_mixed = len({isinstance(item, str) for item in items}) > 1
    return json.dumps(attribute) if is_nested or is_mixed else attribute
