"""Generated forecasts of 13 levels, 6 upper-air variables and 6 surface fields.

Four distinct states are played forwards and backwards, so that storms move without jumps. Every
step is decoded and audited in full. The long Zarr stores hard-link their repeated chunks, which
spares the disk; all inputs are timed from a warm page cache in any case.
"""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import eccodes
import numpy as np

from benchmarks.data import data_path
from benchmarks.speed.writers import STEP_HOURS, link_zarr, write_grib, write_netcdf, write_zarr
from tests.support import geometries
from tests.support.atmospheres import Humidity, Mountain
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.features import HotRegion, Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast
from wxaudit.physics.synthetic.waves import Disc, Weather

LEVELS = (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 50)
STATES = 4
FILE_STEPS = (2, 18)  # the short and the long run, in the formats that have a file for each step
STORE_STEPS = (4, 40)
TENTH_STEPS = (20, 40)  # both long enough to be run in processes, as the full grid is
FILE_FORMATS = {"netcdf": "nc", "deflated": "nc", "grib": "grib2"}
_FEATURES = (
    Jet(mirrored=True),
    Humidity(0.7),
    HotRegion(latitude=30.0, longitude=20.0),
    Mountain(latitude=33.0, longitude=88.0, height=4500.0, radius_km=700.0),
    Vortex(62.0, 5.0, depth_hpa=30.0, deepening_hpa_per_day=20.0, eastward=10.0),
    Vortex(48.0, 190.0, depth_hpa=35.0, radius_km=450.0, eastward=12.0),
    Vortex(-55.0, 100.0, depth_hpa=40.0, radius_km=500.0, eastward=14.0),
    Vortex(20.0, 135.0, depth_hpa=35.0, radius_km=200.0, northward=4.0, core="warm"),
)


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
    """Makes each input when it is first asked for. Grids are `regular`, `tenth` or `stretched`."""

    root: Path
    quick: bool = False

    @property
    def folder(self) -> Path:
        return self.root / ("quick" if self.quick else "full")

    def files(self, layout: str, steps: int, grid: str = "regular") -> list[Path]:
        folder = self._made(grid)
        if layout == "zarr":
            return [folder / f"{steps}_steps.zarr"]
        return [self._file(folder, layout, step) for step in range(steps)]

    def coordinates(self, grid: str) -> Path:
        return self._made(grid) / "coordinates.npz"

    def points(self, grid: str) -> int:
        return int(np.load(self.coordinates(grid))["latitude"].size)

    @staticmethod
    def _file(folder: Path, layout: str, step: int) -> Path:
        return folder / f"{layout}_{step:02d}.{FILE_FORMATS[layout]}"

    def _scene(self, grid: str) -> tuple[Geometry, Atmosphere]:
        step = 2.0 if self.quick else 0.25
        if grid == "tenth":
            step = 180 / round(180 / step / np.sqrt(10))
        weather = Weather(smallest_km=5 * 111 * step, moist=True)
        atmosphere = Atmosphere((*_FEATURES, weather))
        if grid != "stretched":
            return geometries.regular(step), atmosphere
        if self.quick:
            patch = geometries.lambert(20.0, (120, 105), latitude=63.3, longitude=15.0)
            geometry = geometries.stretched(patch, geometries.octahedral(40)).geometry
        else:
            geometry = _meps_in_n320()
        join = weather.smallest_km
        small = replace(weather, largest_km=join, smallest_km=join / 10)
        return geometry, atmosphere.plus(replace(small, within=Disc(63.0, 16.0, 800.0)))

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
        geometry, atmosphere = self._scene(grid)
        latitude, longitude = geometry.flat()
        np.savez(folder / "coordinates.npz", latitude=latitude, longitude=longitude)
        stores = [folder / f"state_{index}.zarr" for index in range(STATES)]
        for index, store in enumerate(stores):
            lead = index * STEP_HOURS
            state = to_dataset(SampledForecast(atmosphere, geometry, levels=LEVELS, leads=[lead]))
            write_zarr(state, store)
            steps = [step for step in range(max(FILE_STEPS)) if _state_of(step) == index]
            for layout in FILE_FORMATS if grid == "regular" else ():
                paths = {step: self._file(folder, layout, step) for step in steps}
                if layout == "grib":
                    write_grib(state, paths)
                else:
                    write_netcdf(state, paths, deflated=layout == "deflated")
        for count in {*FILE_STEPS, *STORE_STEPS, *TENTH_STEPS}:
            played = [stores[_state_of(step)] for step in range(count)]
            link_zarr(state, played, folder / f"{count}_steps.zarr")
