"""Seeded cuts of a forecast, as users make them: an area, some times, levels and variables."""

import numpy as np

from tests.support.views import Subset
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.forecast.view import View
from wxaudit.physics.grids.elevation import elevation_at

KINDS = (
    "anywhere",
    "mountains",
    "tropics",
    "poles",
    "stratosphere",
    "few_levels",
    "few_variables",
    "few_points",
    "thinned",
    "anywhere",
)
LEVEL_SETS = (
    (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 50),
    (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100),
    (1000, 850, 700, 500, 300, 250),
    (850, 500, 250),
    (850, 700, 500),
)
TERRAIN = ("surface_pressure", "orography", "land_fraction")
DROPPED = (
    (),
    TERRAIN,
    (*TERRAIN, "omega", "specific_humidity"),
    (*TERRAIN, "mslp", "u10", "v10", "t2m"),
)
MOST_TIMES, MOST_MEMBERS = 8, 3


class Cropped(View):
    """Some rows and columns of a grid."""

    def __init__(self, source: Forecast, rows: np.ndarray, columns: np.ndarray) -> None:
        super().__init__(source)
        whole, block = source.geometry, np.ix_(rows, columns)
        self._points = np.arange(whole.size).reshape(whole.shape)[block].ravel()
        north, east = (rows, columns) if whole.form == "regular" else (block, block)
        self.geometry = Geometry(
            whole.form, whole.latitude[north], whole.longitude[east], whole.radius
        )

    def read(self, variable, moment, level=None):
        return super().read(variable, moment, level)[self._points]

    def known_gaps(self, variable, moment, level=None):
        gaps = self.source.known_gaps(variable, moment, level)
        return None if gaps is None else gaps[self._points]


def _area(forecast: Forecast, kind: str, random: np.random.Generator) -> Forecast:
    geometry = forecast.geometry
    if geometry.form == "points":
        return forecast
    latitude, longitude = geometry.flat()
    liking = {
        "mountains": elevation_at(latitude, longitude).astype(float) ** 2
        * np.cos(np.radians(latitude)) ** 2,
        "tropics": np.cos(np.radians(latitude)) ** 30,
        "poles": np.sin(np.radians(latitude)) ** 30,
    }.get(kind, np.cos(np.radians(latitude))).clip(1e-30)
    centre = np.unravel_index(random.choice(liking.size, p=liking / liking.sum()), geometry.shape)
    step = 2 if kind == "thinned" and min(geometry.shape) >= 30 else 1
    lines = []
    for middle, whole in zip(centre, geometry.shape, strict=True):
        count = random.integers(5, 14) if kind == "few_points" else random.integers(14, 64)
        span = min(step * count, whole)
        lines.append(np.clip(middle - span // 2, 0, whole - span) + np.arange(0, span, step))
    return Cropped(forecast, *lines)


def _levels(forecast: Forecast, kind: str, random: np.random.Generator) -> list[float]:
    held = sorted({level for levels in forecast.variables.values() for level in levels})
    wanted = [level for level in LEVEL_SETS[random.integers(len(LEVEL_SETS))] if level in held]
    if kind == "stratosphere":
        wanted = [level for level in held if level <= 200][-8:]
    if kind == "few_levels":
        wanted = random.permutation(held)[: random.integers(1, 4)].tolist()
    return wanted or held[-13:]


def cut(forecast: Forecast, seed: int) -> Forecast:
    """The kind of cut is `KINDS[seed % 10]`."""
    random, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    members = list(dict.fromkeys(moment.member for moment in forecast.moments))
    members = random.permutation(members)[: random.integers(1, MOST_MEMBERS + 1)].tolist()
    times = list(dict.fromkeys(moment[:2] for moment in forecast.moments))
    count = min(random.integers(1, MOST_TIMES + 1), len(times))
    times = times[random.integers(len(times) - count + 1) :][:count]
    moments = [m for m in forecast.moments if m[:2] in times and m.member in members]
    dropped = DROPPED[random.integers(len(DROPPED))]
    names = [name for name in forecast.variables if name not in dropped]
    if kind == "few_variables":
        names = random.permutation(names)[: random.integers(2, 5)].tolist()
        names += [
            other
            for a, b in (("u", "v"), ("u10", "v10"))
            for one, other in ((a, b), (b, a))
            if one in names
        ]
    part = Subset(
        forecast, moments=moments, levels=_levels(forecast, kind, random), variables=names
    )
    return _area(part if part.variables else Subset(forecast, moments=moments), kind, random)
