"""Atmospheric rivers: long corridors of strong water vapour transport."""

from collections.abc import Iterable

import numpy as np
from pydantic import Field, PositiveFloat

from ..core.arrays import Mask
from ..core.errors import Unavailable
from ..features.levels import Layer, listed
from ..features.shapes.patches import extent, long_patches
from ..features.shapes.vapour import INPUTS, vapour_transport
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime

MOIST_LAYER = (850, 500)  # hPa; levels that do not span it miss most of the transport


class RiverThresholds(Layer):
    """The layer, vapour transport and length that make an atmospheric river."""

    bottom_hpa: PositiveFloat = 1000
    top_hpa: PositiveFloat = 300
    transport_kg_ms: PositiveFloat = 250
    min_latitude: float = Field(15, ge=0, lt=90)
    length_km: float = Field(2000, ge=0, le=20_000)

    @property
    def needed(self) -> tuple[float, float]:
        """The bottom and top, in hPa, that a dataset's levels must span."""
        return min(MOIST_LAYER[0], self.bottom_hpa), max(MOIST_LAYER[1], self.top_hpa)

    def column(self, available: Iterable[float]) -> list[float]:
        """The levels to integrate over; none if they are too few."""
        levels, (bottom, top) = self.among(available), self.needed
        return levels if len(levels) >= 3 and levels[0] >= bottom and levels[-1] <= top else []


def define(dataset: Dataset, thresholds: RiverThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""

    if not (levels := thresholds.column(dataset.levels(*INPUTS))):
        bottom, top = thresholds.needed
        raise Unavailable(
            f"needs humidity, u and v on three or more levels that span {bottom:g} to {top:g} hPa"
        )
    if (width := extent(dataset.grid) / 1e3) < thresholds.length_km:
        raise Unavailable(
            f"needs a grid that spans {thresholds.length_km:g} km, and this one spans {width:.0f}; "
            "lower thresholds.atmospheric_river.length_km to look for part of a river"
        )
    return (
        f"Vapour transport of {thresholds.transport_kg_ms:g} kg/m/s or more over {listed(levels)}, "
        f"poleward of {thresholds.min_latitude:g} degrees, in a connected patch at least "
        f"{thresholds.length_km:g} km long."
    )


def mask(snapshot: Snapshot, thresholds: RiverThresholds) -> Mask | None:
    """The points in a long, connected patch of strong vapour transport."""

    if not (levels := thresholds.column(snapshot.levels(*INPUTS))):
        return None
    strong = vapour_transport(snapshot, levels) >= thresholds.transport_kg_ms
    strong &= np.abs(snapshot.grid.latitude) >= thresholds.min_latitude
    return long_patches(snapshot.grid, strong, 1e3 * thresholds.length_km)


ATMOSPHERIC_RIVER = Regime(
    name="atmospheric_river",
    rank=90,
    description="Long corridors of strong water vapour transport.",
    citation="Rutz et al. (2014), doi:10.1175/MWR-D-13-00168.1",
    thresholds=RiverThresholds,
    define=define,
    mask=mask,
    needs_room=True,
)
