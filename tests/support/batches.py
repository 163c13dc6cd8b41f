"""A forecast as the arrays that a training loop has, and the audit's numbers for the same."""

import numpy as np

import wxaudit
from wxaudit.physics.core.variables import UPPER_AIR
from wxaudit.physics.forecast.view import View
from wxaudit.physics.training import regimes, residuals
from wxaudit.physics.training.layout import SURFACE

OPTIONS = {"checks": list(residuals.INPUTS), "regimes": list(regimes.INPUTS)}


class Rectangular(View):
    """The part of a forecast that fits in arrays: all variables on the same levels and times."""

    def __init__(self, source, most_moments=4):
        super().__init__(source)
        own = {n: set(source.variables[n]) for n in UPPER_AIR if n in source.variables}
        if "geopotential" in source.derived:
            del own["geopotential"]
        most = max(map(len, own.values()), default=0)
        own = {name: levels for name, levels in own.items() if 2 * len(levels) > most}
        self.levels = tuple(sorted(set.intersection(*own.values()), reverse=True)) if own else ()
        self.moments = source.moments[:most_moments]
        surface = (n for n in SURFACE if all(source.has(n, moment) for moment in self.moments))
        self.variables = dict.fromkeys(own, self.levels) | dict.fromkeys(surface, ())


def coordinates(geometry):
    return [axis.reshape(geometry.shape) for axis in geometry.flat()]


def fields_of(forecast):
    """By variable, as (moment, level, *grid) or (moment, *grid)."""

    def read(name, moment, level=None):
        return forecast.read(name, moment, level).reshape(forecast.geometry.shape)

    return {
        name: np.array(
            [[read(name, m, p) for p in levels] if levels else read(name, m) for m in forecast.moments]
        )
        for name, levels in forecast.variables.items()
    }


def balances_of(forecast):
    return wxaudit.Balances(*coordinates(forecast.geometry), forecast.levels)


def audited(forecast):
    """The audit's scalars for the balances and regimes that `Balances` has."""
    found = wxaudit.audit(forecast, options=OPTIONS, scheduler="threads").scalars()
    return {name: value for name, value in found.items() if "/quiet" not in name}
