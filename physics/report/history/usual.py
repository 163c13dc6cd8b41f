"""The range that a model's earlier runs make usual. A few bad nights do not move it."""

from collections.abc import Sequence
from statistics import median

from ...core.report import GridSummary, Row

MIN_RUNS = 5
SIGMAS = 5.0
MAD_TO_SIGMA = 1.4826
# The median of few runs is uncertain, so the narrowest range is multiplied by 1 + this / runs.
SHORT_HISTORY = 2
# What is left of a level that is mostly below ground changes with the surface pressure.
MIN_COVERAGE = 0.25
SYSTEM_KM = 2000.0


def weather_systems(grid: GridSummary) -> float:
    """About how many weather systems the domain holds, and at least one."""
    area = sum(n * grid.spacing_km.get(zone, 0) ** 2 for zone, n in grid.zone_points.items())
    return max(area / SYSTEM_KM**2, 1)


def is_covered(row: Row) -> bool:
    """Whether enough of a row's level lies above ground for it to be compared between runs."""
    return row.level_hpa is None or row.coverage is None or row.coverage >= MIN_COVERAGE


def usual_range(samples: Sequence[float], least: float) -> tuple[float, float]:
    """The median, and how far from it a sound run may lie."""
    centre = median(samples)
    sigma = MAD_TO_SIGMA * median(abs(sample - centre) for sample in samples)
    return centre, max(SIGMAS * sigma, least * (1 + SHORT_HISTORY / len(samples)))
