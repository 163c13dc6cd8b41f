"""The events of a regime, found once for each snapshot, and how intense each is."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.arrays import Field
from ..core.memory import Cache
from ..features.events import EventState, Labels, find_events
from ..snapshot.snapshot import Snapshot
from .contract import all_regimes

BELT = 5  # degrees of latitude

_on_snapshots = Cache(np.inf)


def events_in(snapshot: Snapshot, regime: str) -> tuple[list[EventState], Labels]:
    """A regime's events, and for each point its event's place in that list, or -1."""
    own = all_regimes().get(regime)
    of_storms = bool(own and own.uses_storms)
    return _on_snapshots.get_or_compute(
        snapshot, regime, lambda: find_events(snapshot, regime, of_storms)
    )


class Intensity(NamedTuple):
    """What measures the strength of a regime's events."""

    name: str
    units: str
    field: Callable[[Snapshot], Field | None] = lambda snapshot: None
    """At `Grid.sample`; an event has its greatest value. A storm has its depth instead."""


def _surface_wind(snapshot: Snapshot) -> Field | None:
    has_wind = snapshot.has("u10", "v10")
    return np.hypot(snapshot.sampled("u10"), snapshot.sampled("v10")) if has_wind else None


def _jet_wind(snapshot: Snapshot) -> Field | None:
    levels = snapshot.options.thresholds_of("jet").among(snapshot.levels("u", "v"))
    speeds = [np.hypot(snapshot.sampled("u", p), snapshot.sampled("v", p)) for p in levels]
    return np.fmax.reduce(speeds) if speeds else None


def _rain_rate(snapshot: Snapshot) -> Field | None:
    if not snapshot.has("precipitation"):
        return None
    hours = snapshot.forecast.accumulation_hours("precipitation", snapshot.moment)
    return snapshot.sampled("precipitation") * np.float32(24 / hours) if hours else None


def _anomaly(sign: int, snapshot: Snapshot) -> Field | None:
    """The 2 m temperature's departure from the mean at its latitude."""
    if not snapshot.has("t2m"):
        return None
    kelvin, grid = snapshot.sampled("t2m"), snapshot.grid
    belt = ((grid.sampled(grid.latitude) + 90) // BELT).astype(np.intp)
    usual = np.bincount(belt, np.nan_to_num(kelvin)) / np.bincount(belt, np.isfinite(kelvin))
    return np.asarray(sign * (kelvin - usual[belt]), np.float32)


INTENSITIES = {
    **dict.fromkeys(
        ("cyclone", "explosive_cyclone", "tropical_cyclone"), Intensity("depth", "hPa")
    ),
    "gale": Intensity("peak 10 m wind", "m/s", _surface_wind),
    "jet": Intensity("peak wind", "m/s", _jet_wind),
    "heavy_precipitation": Intensity("peak rain rate", "mm/day", _rain_rate),
    "heat_wave": Intensity("warm anomaly", "K", partial(_anomaly, 1)),
    "cold_spell": Intensity("cold anomaly", "K", partial(_anomaly, -1)),
}
"""By regime."""
