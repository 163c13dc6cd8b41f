"""Residual fields and regime masks as lazy xarray, under the names that fields.nc has."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dask
import dask.array
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..audit.describing import open_source
from ..audit.mapping import mapper
from ..audit.plan import make_plan
from ..audit.request import Executor, Source
from ..audit.residuals import main_residuals
from ..audit.running import find_tracks
from ..audit.scene import Scene
from ..audit.tally import in_step
from ..checks.contract import Residual, all_checks
from ..core.options import Options
from ..core.variables import QUIET
from ..forecast.model import Moment
from ..snapshot.snapshot import Snapshot
from .cf import horizontal, temporal
from .fields import PRESSURE, Layer, components, flags, vertical_name

Planes = dict[tuple[str, Layer | None], NDArray[Any]]


class LazyResiduals:
    """Computes residuals and masks on demand. It keeps unpacked archives while it lives."""

    def __init__(self, source: Source, options: Options) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="wxaudit-")
        self.forecast = open_source(source, options.input.forecast, Path(self._scratch.name))
        self.plan = make_plan(self.forecast, None, None, options)
        with mapper(Executor("synchronous"), 1) as map_tasks:
            self.tracks = find_tracks(self.plan, map_tasks)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scratch"}

    @np.errstate(all="ignore")
    def masks(self, moment: Moment) -> Planes:
        """The regime masks at one moment, by variable name."""
        regimes = Scene(self.plan, moment, self.tracks).forecast.regimes
        return {(f"regime_{name}", None): mask for name, mask in regimes.items()}

    def _snapshot(self, moment: Moment) -> Snapshot:
        return Snapshot(self.plan.forecast, moment, self.tracks.forecast)

    @np.errstate(all="ignore")
    def residuals(self, moment: Moment, check: str) -> Planes:
        """One check's residual fields at one moment, by variable name and layer."""
        return {
            (name, _layer(residual)): values
            for residual in main_residuals(self._snapshot(moment), all_checks()[check])
            for name, values, _ in components(all_checks()[check], residual)
        }

    @np.errstate(all="ignore")
    def layout(self) -> dict[str, tuple[str, dict[str, Any], set[Layer | None]]]:
        """Each variable's check, attributes and layers, from a time with a past and a storm."""
        run = self.plan.forecast.timeline.runs[0]
        stormy = [moment for track in self.tracks.forecast for moment in track.centres]
        probe = run[len(run) // 2]
        found: dict[str, tuple[str, dict[str, Any], set[Layer | None]]] = {}
        for moment in [probe] if probe in stormy or not stormy else [probe, stormy[0]]:
            snapshot, checks = self._snapshot(moment), all_checks()
            streams = {name: main_residuals(snapshot, checks[name]) for name in self.plan.checks}
            for check, residual in in_step(streams):
                assert isinstance(residual, Residual)
                for name, values, described in components(checks[check], residual):
                    if residual.level is None or np.isfinite(values).any():
                        layers: set[Layer | None] = set()
                        found.setdefault(name, (check, described, layers))[2].add(_layer(residual))
        return found


def _layer(residual: Residual) -> Layer | None:
    return None if residual.level is None else (residual.level, residual.top)


def _stacked(planes: Planes, name: str, layers: Sequence[Layer | None], blank: Any) -> NDArray[Any]:
    return np.stack([planes.get((name, layer), blank) for layer in layers]).astype(blank.dtype)


def residual_dataset(source: Source, options: Options) -> xr.Dataset:
    """A forecast's residual fields and regime masks, as a Dataset of Dask arrays."""
    reader = LazyResiduals(source, options)
    plan, grid, present = reader.plan, reader.plan.forecast.grid, set(reader.forecast.moments)
    plane, places = horizontal(reader.forecast.geometry)
    sizes, times, moments = temporal(reader.forecast)
    dataset = xr.Dataset(coords=places | times)
    shape = tuple(dataset.sizes[name] for name in plane)
    tasks: dict[Any, dict[Moment, Any]] = defaultdict(dict)
    delayed: Callable[..., Any] = dask.delayed  # type: ignore[attr-defined]

    def lazily(name: str, check: str | None, layers: Sequence[Layer | None], blank: Any) -> Any:
        blocks, blank = [], np.broadcast_to(blank, grid.size)
        for moment in moments:
            if moment in present and moment not in tasks[check]:
                read = (reader.residuals, moment, check) if check else (reader.masks, moment)
                tasks[check][moment] = delayed(read[0], traverse=False)(*read[1:])
            block = delayed(_stacked)(tasks[check].get(moment, {}), name, layers, blank)
            blocks.append(dask.array.from_delayed(block, (len(layers), grid.size), blank.dtype))
        vertical = () if layers == [None] else (len(layers),)
        return dask.array.stack(blocks).reshape(*sizes.values(), *vertical, *shape)

    dataset["cell_area"] = plane, grid.area.reshape(shape), {"units": "m2"}
    if grid.kind == "stretched":
        dataset["zone"] = plane, grid.zone.astype(np.int8), flags("Zone of the grid", *grid.zones)
    for regime in (QUIET, *plan.regimes):
        name, meaning = f"regime_{regime}", plan.regimes.get(regime, "In no other regime.")
        mask = lazily(name, None, [None], np.int8(0))
        dataset[name] = (*sizes, *plane), mask, flags(meaning, "outside", "inside")
    verticals: dict[tuple[Layer, ...], str] = {}
    for name, (check, described, found) in reader.layout().items():
        layers = sorted(filter(None, found), key=lambda layer: (-layer[0], -(layer[1] or 0)))
        axes = [vertical_name(verticals, layers)] if layers else []
        for axis in axes:
            middles = [(bottom + (top or bottom)) / 2 for bottom, top in layers]
            dataset.coords[axis] = axis, middles, PRESSURE
        values = lazily(name, check, layers or [None], np.float32(np.nan))
        dataset[name] = (*sizes, *axes, *plane), values, described
    return dataset
