"""Views of a forecast that hide some levels, or filter some variables."""

from collections.abc import Collection, Mapping

from ..core.arrays import Field
from ..forecast.model import Forecast, Moment
from ..forecast.view import View
from ..grids.building import grid_for


class Narrowed(View):
    """A forecast with only some of its variables and levels."""

    def __init__(self, source: Forecast, variables: Mapping[str, tuple[float, ...]]) -> None:
        super().__init__(source)
        self.variables = variables


class Filtered(View):
    """A forecast with the grid band removed from some variables."""

    def __init__(self, source: Forecast, suspects: Collection[str]) -> None:
        super().__init__(source)
        self.suspects = suspects

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        field = super().read(variable, moment, level)
        if variable not in self.suspects:
            return field
        return grid_for(self.geometry).without_grid_band(field)


def shared_levels(forecast: Forecast, other: Forecast) -> Forecast:
    """The forecast with only the upper-air fields that the other has too."""
    variables = {
        name: shared
        for name, levels in forecast.variables.items()
        for shared in [tuple(level for level in levels if level in other.variables.get(name, ()))]
        if shared or not levels
    }
    return forecast if variables == dict(forecast.variables) else Narrowed(forecast, variables)
