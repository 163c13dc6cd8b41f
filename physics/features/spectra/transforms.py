"""Chooses the transforms that suit a snapshot, and gives them fields without holes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import xxhash

from ...core.arrays import Field, Indices, Mask
from ...core.compiled import kernel
from ...grids.cache import cached
from ...grids.grid import FINE, Grid
from ...snapshot.snapshot import Snapshot
from .cosines import Cosines, cosine_arrays
from .harmonics import Harmonics, harmonic_arrays
from .spectrum import Spectrum

LARGEST_FILLED = 0.02  # share of the points; larger holes are kept outside the window
FILLING_SWEEPS = 60
SEAM_GAPS = 0.005  # share of the globe

Transform = Harmonics | Cosines


def spectra_of(snapshot: Snapshot, names: Sequence[str], level: float | None) -> Iterator[Spectrum]:
    """The spectra of one scalar, or of the two components of the wind, in each domain."""
    grid = snapshot.grid
    fields = [_as_written(snapshot, name, level) for name in names]
    usable = snapshot.common
    # A seam's gap is no reason to give up the sphere.
    if usable is None or (
        grid.is_global and grid.area[~usable].sum() < SEAM_GAPS * grid.total_area
    ):
        usable = np.ones(grid.size, bool)
    for field in fields:
        usable = usable & ~np.isnan(field)
    steps = [snapshot.forecast.precision(name, snapshot.moment, level) for name in names]
    packing = float(np.mean(np.square(steps))) / 12
    packed = np.packbits(usable).tobytes()
    for transform in _transforms(grid, packed, snapshot.common is not None):
        parts = transform.scalar(*fields) if len(fields) == 1 else transform.wind(*fields)
        # An overflow or a constant is bad data, which is reported apart.
        if 0 < np.nansum(parts) < np.inf:
            yield Spectrum(transform.domain, parts, packing, on_levels=level is not None)


def _as_written(snapshot: Snapshot, name: str, level: float | None) -> Field:
    """With the model's own values below ground, since the rim of a hole would pass for noise."""
    field = snapshot.field(name, level)
    if not np.isnan(field.sum()):
        return field
    field = snapshot.forecast.read(name, snapshot.moment, level)
    holes = np.flatnonzero(np.isnan(field)).astype(np.int32)
    if 0 < holes.size <= LARGEST_FILLED * field.size:
        _relax(field, holes, *snapshot.grid.neighbours)
    return field


@kernel
def _relax(field: Field, holes: Indices, starts: Indices, neighbours: Indices) -> None:
    """Each missing point tends to the mean of its neighbours."""
    for _ in range(FILLING_SWEEPS):
        for point in holes:
            total, count = 0.0, 0
            for other in neighbours[starts[point] : starts[point + 1]]:
                if not np.isnan(field[other]):
                    total, count = total + field[other], count + 1
            if count:
                field[point] = total / count


@lru_cache(maxsize=4)
def _transforms(grid: Grid, packed: bytes, compared: bool) -> list[Transform]:
    usable = np.unpackbits(np.frombuffer(packed, np.uint8), count=grid.size).view(np.bool_)
    whole_globe, stretched = grid.is_global and bool(usable.all()), grid.kind == "stretched"
    transforms: list[Transform | None] = []
    if stretched:
        transforms.append(_cosines(grid, usable & (grid.zone == FINE), fine=True))
    # A global reference has no fine zone, so a stretched forecast meets it on the sphere.
    if whole_globe and (compared or not any(transforms)):
        name = "harmonics"
        transforms.append(
            Harmonics(grid, cached(grid.geometry, name, lambda: harmonic_arrays(grid)))
        )
    elif not any(transforms):
        transforms.append(_cosines(grid, usable, fine=False))
    return list(filter(None, transforms))


def _cosines(grid: Grid, usable: Mask, *, fine: bool) -> Cosines | None:
    name = f"cosines-{xxhash.xxh3_64_hexdigest(usable.tobytes())}-{fine}"
    arrays = cached(grid.geometry, name, lambda: cosine_arrays(grid, usable, fine))
    return Cosines(grid, arrays) if arrays else None
