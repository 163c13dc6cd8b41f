"""HEALPix grids, whose coordinates follow from each cell's number."""

import numpy as np

from ...formats import limits
from ...formats.labelled import LabelledDataset, Variable
from ..notes import Notes
from . import Producer

FINEST_LEVEL = 29
CELL_NAMES = ("cell", "cells", "cell_ids", "healpix_index", "pixel", "value", "values")


def _mapping(dataset: LabelledDataset) -> Variable | None:
    for variable in dataset.variables.values():
        if "healpix_nside" in variable.attrs or variable.text("grid_mapping_name") == "healpix":
            return variable
    return None


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    import ducc0

    mapping = _mapping(dataset)
    assert mapping is not None
    scheme = (mapping.text("healpix_order") or mapping.text("indexing_scheme")).lower()
    level = mapping.number("refinement_level")
    side = int(mapping.number("healpix_nside") or (0 if level is None else 2 ** min(level, 64)))
    dim, cells = _cells(dataset, side)
    if scheme in ("nuniq", "zuniq") and cells is not None:
        if (found := _single_level(scheme, cells)) is None:
            notes.obstacles["grid"] = (
                f"{dataset.name}: mixes HEALPix levels. Set the option grid_file."
            )
            return
        side, cells = found
    is_nested = scheme in ("nest", "nested", "nuniq", "zuniq")
    if (
        cells is None
        or not (is_nested or scheme == "ring")
        or not 0 < side <= 2**FINEST_LEVEL
        or (is_nested and side & (side - 1))
        or not 0 <= cells.min() <= cells.max() < 12 * side**2
    ):
        notes.obstacles["grid"] = (
            f"{dataset.name}: '{mapping.name}' does not give a HEALPix resolution and order (ring "
            "or nested) that fit its cells. Correct it, or set the option grid_file."
        )
        return
    grid = ducc0.healpix.Healpix_Base(side, "NEST" if is_nested else "RING")
    colatitude, longitude = np.degrees(grid.pix2ang(cells)).T
    dataset.add("latitude", (dim,), 90 - colatitude, units="degrees_north")
    dataset.add("longitude", (dim,), longitude, units="degrees_east")


def _cells(dataset: LabelledDataset, side: int) -> tuple[str, np.ndarray | None]:
    """The dimension of the cells, and their numbers: stored for a region, implied for the globe."""
    for variable in dataset.variables.values():
        is_index = variable.name in CELL_NAMES or variable.text("standard_name") == "healpix_index"
        if is_index and len(variable.dims) == 1 and variable.array.dtype.kind in "iuf":
            return variable.dims[0], variable.stored(limits.POINTS).astype(np.int64)
    for variable in dataset.variables.values():
        for dim, size in variable.sizes.items():
            if size == 12 * side**2:
                limits.check(dataset.name, "points in a field", size, limits.POINTS)
                return dim, np.arange(size)
    return "", None


def _single_level(scheme: str, codes: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The side and the nested cell numbers from nuniq or zuniq codes; None if levels are mixed."""
    if scheme == "nuniq":
        levels = np.searchsorted(4 ** np.arange(1, FINEST_LEVEL + 2), codes, "right") - 1
    else:
        levels = FINEST_LEVEL - np.bitwise_count((codes & -codes) - 1).astype(int) // 2
    level = int(levels[0])
    if level < 0 or np.any(levels != level):
        return None
    cells = (
        codes - 4 ** (level + 1) if scheme == "nuniq" else codes >> 2 * (FINEST_LEVEL - level) + 1
    )
    return 2**level, cells


PRODUCER = Producer("HEALPix", lambda dataset: _mapping(dataset) is not None, adapt=_adapt)
