"""The forecasts that are timed, written from `weather.DriftingWeather`.

On the large grids, four distinct states are played forwards and backwards, so that storms move
without jumps. Every step is decoded and audited in full. The long Zarr stores hard-link their
repeated chunks, which spares the disk; all inputs are timed from a warm page cache in any case.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import eccodes
import numpy as np
import xarray as xr

from benchmarks.data import data_path
from benchmarks.speed.weather import DriftingWeather
from benchmarks.speed.writers import STEP_HOURS, link_zarr, write_grib, write_netcdf, write_zarr
from tests.support import geometries
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic.dataset import to_dataset

STATES = 4
FILE_STEPS = 18  # in the formats that have a file for each step
FILE_FORMATS = {"netcdf": "nc", "deflated": "nc", "grib": "grib2"}
ENSEMBLE_LEVELS = (850.0, 700.0, 500.0, 250.0)


def _state_of(step: int) -> int:
    return STATES - 1 - abs(step % (2 * STATES - 2) - (STATES - 1))


def _meps_in_n320() -> Geometry:
    latitude, longitude = (
        np.load(data_path(f"real/meps_grid_coords/{name}.npz"))["data"]
        .reshape(1069, 949)[50:-50, 50:-50]
        .astype(np.float64)
        for name in ("latitudes", "longitudes")
    )
    with data_path("real/ifs_reduced_n320_anemoi_template.grib2").open("rb") as file:
        message = eccodes.codes_grib_new_from_file(file)
    globe = [eccodes.codes_get_array(message, key) for key in ("latitudes", "longitudes")]
    eccodes.codes_release(message)
    patch = Geometry("curvilinear", latitude, longitude)
    return geometries.stretched(patch, Geometry("points", *globe)).geometry


@dataclass(frozen=True)
class Inputs:
    """Makes each input when it is first asked for. Grids are `regular` or `stretched`."""

    root: Path
    quick: bool = False

    @property
    def folder(self) -> Path:
        return self.root / ("quick" if self.quick else "full")

    def files(self, source: str, steps: int) -> list[Path]:
        """`source` is a format of the regular grid, or one of the names below."""
        match source:
            case "cyclone":
                return [data_path("real/gfs_cyclone_20101026_1deg.nc")]
            case "hourly":
                return sorted(data_path("../sound/era5_davos_alps_744h").iterdir())
            case "ensemble":
                return [self.ensemble()]
            case "coordinates":
                return [self._made("stretched") / "coordinates.npz"]
            case "stretched" | "zarr":
                return [self._store("regular" if source == "zarr" else source, steps)]
        return [self._file(self._made("regular"), source, step) for step in range(steps)]

    def _store(self, grid: str, steps: int) -> Path:
        path = self._made(grid) / f"{steps}_steps.zarr"
        if not path.exists():
            played = [path.with_name(f"state_{_state_of(step)}.zarr") for step in range(steps)]
            template = xr.open_zarr(played[0], chunks=None).drop_encoding()
            link_zarr(template, played, partial := path.with_suffix(".partial"))
            partial.rename(path)
        return path

    @staticmethod
    def _file(folder: Path, layout: str, step: int) -> Path:
        return folder / f"{layout}_{step:02d}.{FILE_FORMATS[layout]}"

    def ensemble(self) -> Path:
        """50 members of 41 leads, on 61 x 61 points of the North Atlantic, at 0.5 degree."""
        path = self.folder / "ensemble.nc"
        if not path.exists():
            members, leads = (5, 5) if self.quick else (50, 41)
            geometry = Geometry("regular", np.linspace(70, 40, 61), np.linspace(-40, -10, 61))
            hours = range(0, leads * STEP_HOURS, STEP_HOURS)
            weather = DriftingWeather(geometry, hours, ENSEMBLE_LEVELS, range(members))
            self.folder.mkdir(parents=True, exist_ok=True)
            to_dataset(weather).to_netcdf(partial := path.with_suffix(".partial"))
            partial.rename(path)
        return path

    def _geometry(self, grid: str) -> Geometry:
        if grid == "regular":
            return geometries.regular(2.0 if self.quick else 0.25)
        if not self.quick:
            return _meps_in_n320()
        patch = geometries.lambert(20.0, (120, 105), latitude=63.3, longitude=15.0)
        return geometries.stretched(patch, geometries.octahedral(40)).geometry

    def _made(self, grid: str) -> Path:
        folder = self.folder / grid
        if not folder.exists():
            print(f"Generating {folder}", file=sys.stderr)
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            self._write(grid, partial)
            partial.rename(folder)
        return folder

    def _write(self, grid: str, folder: Path) -> None:
        geometry = self._geometry(grid)
        latitude, longitude = geometry.flat()
        np.savez(folder / "coordinates.npz", latitude=latitude, longitude=longitude)
        stores = [folder / f"state_{index}.zarr" for index in range(STATES)]
        for index, store in enumerate(stores):
            lead = index * STEP_HOURS
            state = to_dataset(DriftingWeather(geometry, [lead]))
            write_zarr(state, store)
            steps = [step for step in range(FILE_STEPS) if _state_of(step) == index]
            for layout in FILE_FORMATS if grid == "regular" else ():
                paths = {step: self._file(folder, layout, step) for step in steps}
                if layout == "grib":
                    write_grib(state, paths)
                else:
                    write_netcdf(state, paths, deflated=layout == "deflated")
