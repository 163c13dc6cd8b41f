"""What was understood of a dataset, and what an audit of it could do."""

from pathlib import Path

import numpy as np

from ..core.options import Options
from ..core.read_options import ReadOptions
from ..core.report import DatasetSummary, Description, GridSummary
from ..forecast.array_labels import Needed
from ..forecast.model import Forecast
from ..snapshot.snapshot import Dataset
from .plan import make_plan
from .request import Source

GROUND_ASSUMPTIONS = {
    "orography": "Points below ground were estimated from orography, with a standard lapse rate.",
    "mslp": "With no surface pressure or orography, only points below sea level were masked.",
    None: "With no surface pressure, orography or sea-level pressure, points below ground are "
    "not masked.",
}


def open_source(
    source: Source, options: ReadOptions | None, scratch: Path, needed: Needed | None = None
) -> Forecast:
    """The Forecast of a source, which is opened unless it is one already."""
    if len(source.paths) == 1 and isinstance(source.paths[0], Forecast):
        return source.paths[0]
    from ..forecast.opening import open_forecast

    return open_forecast(source.paths, options, scratch=scratch, names=source.names, needed=needed)


def summarise(dataset: Dataset, more_assumptions: list[str]) -> DatasetSummary:
    """A dataset's grid, levels, times, variables and assumptions, for the report."""
    forecast, grid = dataset.forecast, dataset.grid
    moments, area = forecast.moments, grid.total_area
    x, y, z = ((grid.area @ grid.position / (area or 1)).round(5) + 0).tolist()
    return DatasetSummary(
        grid=GridSummary(
            kind=grid.kind,
            points=grid.size,
            zones=list(dict.fromkeys(("all", *grid.zones))),
            spacing_km={
                zone: round(spacing / 1e3, 2)
                for zone, spacing in zip(grid.zones, grid.zone_spacing, strict=True)
            },
            zone_points=dict(zip(grid.zones, np.bincount(grid.zone).tolist(), strict=True)),
            is_global=grid.is_global,
            area_km2=float(f"{area / 1e6:.5g}"),
            centre=(x, y, z),
        ),
        levels_hpa=sorted({p for levels in forecast.variables.values() for p in levels})[::-1],
        times=sorted({moment.valid for moment in moments}),
        starts=sorted({moment.start for moment in moments}),
        members=sorted({moment.member for moment in moments if moment.member is not None}),
        variables=list(forecast.variables),
        assumptions=list(
            dict.fromkeys([*forecast.assumptions, *_assumed(dataset), *more_assumptions])
        ),
        files=list(forecast.files),
    )


def _assumed(dataset: Dataset) -> list[str]:
    variables, grid, assumed = dataset.forecast.variables, dataset.grid, []
    if any(variables.values()) and dataset.ground_source in GROUND_ASSUMPTIONS:
        assumed.append(GROUND_ASSUMPTIONS[dataset.ground_source])
    levels, humid = variables.get("temperature", ()), variables.get("specific_humidity", ())
    if dry := [f"{level:g}" for level in levels if level not in humid]:
        where = f" at {', '.join(dry)} hPa" if humid else ""
        assumed.append(f"With no humidity{where}, virtual temperature is taken to be temperature.")
    if grid.kind == "stretched":
        fine, _, coarse = (spacing / 1e3 for spacing in grid.zone_spacing)
        assumed.append(
            f"The grid was found to be stretched, from {fine:.3g} km (fine) to {coarse:.3g} km "
            "(coarse)."
        )
    if repeated := int(np.count_nonzero(grid.area == 0)):
        assumed.append(
            f"{repeated} points repeat another's place or stand alone; they are left out."
        )
    if grid.sample.size < grid.size:
        assumed.append(
            "Bands, noise and percentiles are evaluated at one point in "
            f"{grid.size / grid.sample.size:.0f}."
        )
    return assumed


def describe(source: Source, read_options: ReadOptions | None, scratch: Path) -> Description:
    """Opens a source, and says what it holds and which checks and regimes could run on it."""
    forecast = open_source(source, read_options, scratch, Needed())
    plan = make_plan(forecast, None, None, Options())
    return Description(
        **dict(summarise(plan.forecast, [])),
        checks=list(plan.checks),
        regimes=list(plan.regime_names),
        not_assessed=list(plan.not_assessed),
        damage=[damage.message for damage in forecast.damage],
    )
