"""One synthetic storm on a stretched grid: the truth, a sound forecast and a noisy one."""

from dataclasses import replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ..forecast.model import Forecast
from .atmosphere import Atmosphere
from .dataset import to_dataset
from .faults import Planted, height_noise
from .features import HotRegion, Jet, Vortex
from .forecasts import ErrorGrowth, SampledForecast
from .geometries import Stretched, lambert, octahedral, stretched
from .places import Around, Place
from .waves import Disc, Weather

LEADS = (0.0, 6.0, 12.0, 18.0)
STORM = Vortex(
    latitude=55.0,
    longitude=3.0,
    depth_hpa=26.0,
    radius_km=280.0,
    deepening_hpa_per_day=20.0,
    eastward=9.0,
    northward=3.0,
)
FINE_ZONE = Disc(latitude=56.0, longitude=8.0, radius_km=750.0)
STORM_NOISE_METRES = 1.5
BACKGROUND_NOISE_METRES = 0.15

T = TypeVar("T")


class Demo(NamedTuple, Generic[T]):
    """The demo's forecasts, and the datasets that they are held against."""

    truth: T
    sound: T
    noisy: T


def demo_grid() -> Stretched:
    """A 10 km Lambert grid over the North Sea, inside O64."""
    patch = lambert(10.0, (180, 180), latitude=FINE_ZONE.latitude, longitude=FINE_ZONE.longitude)
    return stretched(patch, octahedral(64))


def storm_forecast(grid: Stretched, seed: int, *, with_errors: bool = True) -> SampledForecast:
    """The seed sets the small eddies of the fine zone, which no forecast gets right."""
    large = Weather(seed=0, smallest_km=800.0, wind=6.0)
    small = replace(large, seed=seed, largest_km=800.0, smallest_km=45.0, within=FINE_ZONE)
    atmosphere = Atmosphere((Jet(latitude=48.0, mirrored=True), STORM, HotRegion(), large, small))
    errors = ErrorGrowth(replace(large, wind=5.0), initial_share=0.4) if with_errors else None
    return SampledForecast(atmosphere, grid.geometry, leads=LEADS, errors=errors)


def demo_forecasts() -> Demo[Forecast]:
    """Both forecasts have the same large-scale errors, and so nearly the same RMSE."""
    grid = demo_grid()
    clean = storm_forecast(grid, seed=3)
    track = {moment.valid: STORM.centre(moment.lead_hours) for moment in clean.moments}
    in_storm = Place(points=Around(grid.geometry, track, radius_km=450.0))
    noisy = Planted(clean, height_noise(BACKGROUND_NOISE_METRES, seed=1), Place(points=grid.fine))
    return Demo(
        truth=storm_forecast(grid, seed=1, with_errors=False),
        sound=storm_forecast(grid, seed=2),
        noisy=Planted(noisy, height_noise(STORM_NOISE_METRES, seed=2), in_storm),
    )


def write_demo(folder: Path) -> Demo[Path]:
    """Writes the three as CF NetCDF."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = Demo(*(folder / f"synthetic_{name}.nc" for name in Demo._fields))
    for path, forecast in zip(paths, demo_forecasts(), strict=True):
        dataset = to_dataset(forecast).assign_attrs(source="Synthetic: an analytic atmosphere")
        dataset.to_netcdf(path, engine="h5netcdf")
    return paths
