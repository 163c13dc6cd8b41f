"""Residual fields and regime masks as CF NetCDF, written one field at a time."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..audit.residuals import main_residuals
from ..audit.running import Outcome
from ..audit.tally import in_step
from ..checks.contract import Check, Residual, all_checks
from ..core.arrays import Field
from ..core.report import Report
from ..core.variables import UNITS
from ..grids.grid import Grid
from .cf import cf_units, horizontal, temporal

Layer = tuple[float, float | None]
DIRECTIONS = ("eastward", "northward")
PRESSURE = {"standard_name": "air_pressure", "units": "hPa", "positive": "down"}


def _layers(report: Report) -> dict[tuple[str, str | None], list[Layer]]:
    """The layers on which each check and variable has a result, from the ground up."""
    found = defaultdict(set)
    for row in report.results:
        if row.metric == "main" and row.level_hpa is not None:
            found[row.check, row.variable].add((row.level_hpa, row.top_hpa))
    return {
        key: sorted(layers, key=lambda layer: (-layer[0], -(layer[1] or 0)))
        for key, layers in found.items()
    }


def vertical_name(known: dict[tuple[Layer, ...], str], layers: list[Layer]) -> str:
    """The name of the dimension for a set of levels or layers, which is added to `known`."""
    stem = "layer" if any(top for _, top in layers) else "pressure"
    number = sum(name.startswith(stem) for name in known.values())
    return known.setdefault(tuple(layers), f"{stem}{number or ''}")


def components(check: Check, residual: Residual) -> Iterator[tuple[str, Field, dict[str, Any]]]:
    """Each component of a residual, with its variable name and CF attributes."""
    metric = check.metrics["main"]
    suffixes = DIRECTIONS if len(residual.values) == 2 else (None,)
    for suffix, values in zip(suffixes, residual.values, strict=True):
        described = {
            "long_name": ", ".join(filter(None, (metric.description, residual.variable, suffix))),
            "units": cf_units(metric.units or UNITS[residual.variable or ""]),
            "comment": check.equation,
            "cell_measures": "area: cell_area",
        }
        yield "_".join(filter(None, (check.name, residual.variable, suffix))), values, described


class FieldFile:
    """An open NetCDF file to which fields are added one at a time."""

    def __init__(self, file: Any, frame: xr.Dataset, plane: list[str]) -> None:
        self.file, self.plane = file, plane
        self.shape = tuple(frame.sizes[name] for name in plane)
        self.auxiliary = " ".join(str(name) for name in frame.coords if name not in frame.dims)
        self._vertical: dict[tuple[Layer, ...], str] = {}

    def vertical(self, layers: list[Layer]) -> str:
        """The dimension for a set of levels or layers, which is created if it is new."""
        if known := self._vertical.get(tuple(layers)):
            return known
        name, is_layered = vertical_name(self._vertical, layers), any(top for _, top in layers)
        bounds = np.array([(bottom, top or bottom) for bottom, top in layers])
        self.file.dimensions[name] = len(layers)
        axis = self.file.create_variable(name, (name,), data=bounds.mean(axis=1))
        axis.attrs.update(PRESSURE)
        if is_layered:
            if "bound" not in self.file.dimensions:
                self.file.dimensions["bound"] = 2
            self.file.create_variable(f"{name}_bounds", (name, "bound"), data=bounds)
            axis.attrs["bounds"] = f"{name}_bounds"
        return name

    def put(
        self, name: str, at: dict[str, int], values: NDArray[Any], described: dict[str, Any]
    ) -> None:
        """Writes one field at the indices `at`, creating its variable if it is new."""
        if name not in self.file.variables:
            is_mask = values.dtype.kind != "f"  # residuals are slow to compress, and shrink little
            variable = self.file.create_variable(
                name,
                (*at, *self.plane),
                values.dtype,
                fillvalue=None if is_mask else np.nan,
                chunks=(*(1 for _ in at), *self.shape),
                compression="gzip" if is_mask else None,
            )
            variable.attrs.update(described)
            if self.auxiliary:
                variable.attrs["coordinates"] = self.auxiliary
        self.file.variables[name][(*at.values(), ...)] = values.reshape(self.shape)

    def put_residual(self, check: Check, residual: Residual, at: dict[str, int]) -> None:
        """Writes each component of a residual at the indices `at`."""
        for name, values, described in components(check, residual):
            self.put(name, at, values.astype(np.float32, copy=False), described)

    def put_grid(self, grid: Grid) -> None:
        """Writes the cell areas, and the zones of a stretched grid."""
        self.put("cell_area", {}, grid.area, {"standard_name": "cell_area", "units": "m2"})
        if grid.kind == "stretched":
            self.put("zone", {}, grid.zone.astype(np.int8), flags("Zone of the grid", *grid.zones))


def flags(long_name: str, *meanings: str) -> dict[str, Any]:
    """The CF attributes of a variable whose values 0, 1, ... stand for `meanings`."""
    values = np.arange(len(meanings), dtype=np.int8)
    return {"long_name": long_name, "flag_values": values, "flag_meanings": " ".join(meanings)}


@np.errstate(all="ignore")
def write_fields(outcome: Outcome, path: Path) -> None:
    """Writes every check's residual field and every regime's mask to a NetCDF file."""
    plan, layers = outcome.plan, _layers(outcome.report)
    forecast = plan.forecast.forecast
    plane, places = horizontal(forecast.geometry)
    sizes, times, moments = temporal(forecast)
    described = {
        "Conventions": "CF-1.11",
        "title": "Residual fields and regime masks of a physical consistency audit",
        "source": f"wxaudit {outcome.report.provenance.version}",
    }
    frame = xr.Dataset(coords=places | times, attrs=described)
    unfilled = {name: {"_FillValue": None} for name in frame.coords}
    frame.to_netcdf(path, engine="h5netcdf", encoding=unfilled)

    checks, present = all_checks(), set(forecast.moments)
    with h5netcdf.File(path, "a") as opened:
        file = FieldFile(opened, frame, list(plane))
        file.put_grid(plan.forecast.grid)
        for moment, index in zip(moments, np.ndindex(*sizes.values()), strict=True):
            if moment not in present:
                continue
            snapshot, when = outcome.scene(moment).forecast, dict(zip(sizes, index, strict=True))
            for name, mask in snapshot.regimes.items():
                meaning = flags(plan.regimes.get(name, "In no other regime."), "outside", "inside")
                file.put(f"regime_{name}", when, mask.astype(np.int8), meaning)
            streams = {name: main_residuals(snapshot, checks[name]) for name in plan.checks}
            for name, residual in in_step(streams):
                assert isinstance(residual, Residual)
                known = layers.get((name, residual.variable), [])
                if residual.level is None:
                    file.put_residual(checks[name], residual, when)
                elif (layer := (residual.level, residual.top)) in known:
                    at = when | {file.vertical(known): known.index(layer)}
                    file.put_residual(checks[name], residual, at)
