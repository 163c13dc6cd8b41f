"""Where a forecast and its reference can be compared, and at what scales."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Field, Mask
from ..grids.grid import COARSE, SEAM, SYNOPTIC_WAVELENGTH, Grid
from ..grids.remap import Remap, remap
from ..statistics.totals import GROUPS

SAME_RESOLUTION_RATIO = 1.15  # spacings closer than this ratio are compared at every scale
COMMON_SPACINGS = 10  # centred differences get 94% of the slope of a wave this long
LARGEST_TILE = 500e3
TILES_PER_ZONE = 2 * GROUPS


@dataclass(frozen=True)
class Side:
    """One dataset's points, labelled by the forecast's zones and tiles."""

    grid: Grid
    inward: Remap
    """The mapping from the other dataset's grid to this one."""
    zone: NDArray[np.uint8]
    tile: NDArray[np.uint32]
    cutoff: Field
    """The shortest wavelength compared, in m: 0 where resolutions are alike, NaN outside."""

    def groups(self, day: int) -> NDArray[np.uint8]:
        """Each point's bootstrap group. Tiles are assigned to groups at random, anew each day."""
        group_of_tile = np.random.default_rng(day).permutation(int(self.tile.max()) + 1) % GROUPS
        return group_of_tile.astype(np.uint8)[self.tile]

    @property
    def alike(self) -> Mask:
        """The points at which the two grids have about the same resolution."""
        alike: Mask = self.cutoff == 0
        return alike


class Overlap:
    """The area that two grids share, with a Side for the forecast and one for the reference."""

    def __init__(self, forecast: Grid, reference: Grid) -> None:
        inward, outward = remap(reference, forecast), remap(forecast, reference)
        self.identical = inward.identical
        self.is_empty = not (inward.inside.any() and outward.inside.any())
        zones = forecast.zone, outward.labels(forecast.zone)
        pairs = zones[0] * 3 + inward.labels(reference.zone), zones[1] * 3 + reference.zone
        cutoffs = np.full(9, np.nan, np.float32)
        for pair in np.unique(pairs[0][inward.inside]):
            near = np.flatnonzero(inward.inside & (pairs[0] == pair))
            spacings = sorted(
                _spacing(grid, points, zone)
                for grid, points, zone in (
                    (forecast, near, pair // 3),
                    (reference, inward.nearest[near], pair % 3),
                )
            )
            alike = spacings[1] < SAME_RESOLUTION_RATIO * spacings[0]
            cutoffs[pair] = 0 if alike else round(COMMON_SPACINGS * spacings[1], -3) or 1e3
        self.cutoffs = sorted({float(cutoff) for cutoff in cutoffs if cutoff >= 0})
        tile = _tiles(forecast, inward.inside)
        self.sides = tuple(
            Side(grid, onto, zone, tiles, np.where(onto.inside, cutoffs[pair], np.float32(np.nan)))
            for grid, onto, zone, tiles, pair in (
                (forecast, inward, zones[0], tile, pairs[0]),
                (reference, outward, zones[1], outward.labels(tile), pairs[1]),
            )
        )

    @property
    def alike(self) -> bool:
        """Whether the two grids have about the same resolution everywhere."""
        return self.cutoffs == [0]

    def common_scales(self, side: Side, field: Field, *, banded: bool) -> dict[str, Field]:
        """A field by band at the grid's sample, without the scales that one grid lacks."""
        grid = side.grid
        whole, cutoff = grid.sampled(field), grid.sampled(side.cutoff)
        bands: dict[str, Field] = {}
        for wavelength in self.cutoffs:
            here = cutoff == wavelength
            if wavelength == 0:
                found = {"all": whole} | (grid.bands(field) if banded else {})
            else:
                part = np.where(here, whole, np.float32(np.nan))
                found = {"all": grid.low_pass(part, wavelength)}
                if banded and wavelength < 0.75 * SYNOPTIC_WAVELENGTH:
                    found["synoptic"] = grid.low_pass(part, SYNOPTIC_WAVELENGTH)
                    found["meso"] = found["all"] - found["synoptic"]
                elif banded:
                    found["synoptic"] = found["all"]
            for band, values in found.items():
                np.copyto(bands.setdefault(band, np.full_like(whole, np.nan)), values, where=here)
        return bands


def _spacing(grid: Grid, points: NDArray[np.integer], zone: int) -> float:
    """The median spacing of some points, in m. A seam counts as its coarse side."""
    return grid.zone_spacing[COARSE] if zone == SEAM else float(np.median(grid.spacing[points]))


def _tiles(grid: Grid, inside: Mask) -> NDArray[np.uint32]:
    """Squares that are taken to be independent: 500 km, or less to give a small zone enough."""
    areas = np.bincount(grid.zone, grid.area * inside, len(grid.zones))
    sizes = np.minimum(np.sqrt(areas / TILES_PER_ZONE), LARGEST_TILE)
    sizes = np.maximum(sizes, 2 * np.array(grid.zone_spacing)) / grid.radius
    keys = sphere.cell_keys(grid.latitude, grid.longitude, sizes[grid.zone]) * 3 + grid.zone
    return np.unique(np.where(inside, keys, -1), return_inverse=True)[1].astype(np.uint32)


@lru_cache(maxsize=1)
def overlap_of(forecast: Grid, reference: Grid) -> Overlap:
    """The cached Overlap of two grids."""
    return Overlap(forecast, reference)
