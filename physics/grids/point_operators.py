"""Builds the derivative stencils, zones and filters of a point list."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Doubles, Indices, Mask
from ..core.errors import InputError
from ..core.geometry import Geometry
from .cache import Arrays
from .delaunay import Nearby
from .fits import Surface, even_starts
from .grid import COARSE, FINE, LARGEST_UNSAMPLED, SEAM
from .mesh import Triangulation, distinct_in_order, triangulate
from .stencil import stencil_arrays

MIN_DISTINCT_POINTS = 16
DERIVATIVE_POINTS = 8
MAX_NOISE_GAIN = 1.5  # per spacing; centred differences have 1, and a lopsided stencil far more
SEAM_SOFTENING = 1.2  # spacings; keeps a point from leaning on a neighbour that nearly coincides
FINEST_POINTS, GRID_POINTS = 21, 61  # local fits that halve waves of about 3.5 and 6 spacings
STEP_POINTS = 16  # on each side of the seam
THINNING = 4
CHUNK = 10_000  # rows that a thread fits at a time, to bound memory
THREADS = 2

Filter = tuple[Indices, NDArray[np.float32]]


@dataclass(frozen=True)
class _Points:
    """Points in the file's order. `order` lists the distinct ones along a space-filling curve."""

    surface: Surface
    order: Indices
    zone: NDArray[np.uint8]
    fine: Mask
    edge: Mask


def _surface(geometry: Geometry) -> Surface:
    place = geometry.flat()
    return Surface(sphere.unit_vectors(*place), *sphere.east_north(*place))


def point_operators(geometry: Geometry) -> Arrays:
    """The arrays of a PointGrid: areas, spacings, zones, neighbours, stencil and filters."""
    from scipy.sparse import csr_array

    surface = _surface(geometry)
    order = distinct_in_order(surface.position)
    if order.size < MIN_DISTINCT_POINTS:
        raise InputError(
            f"the grid has only {order.size} distinct points; send at least {MIN_DISTINCT_POINTS}"
        )

    def in_file_order(values: NDArray[Any], fill: Any) -> NDArray[Any]:
        spread = np.full(geometry.size, fill, values.dtype)
        spread[order] = values
        return spread

    def matrix_in_file_order(matrix: Any) -> Any:
        pairs = matrix.tocoo()
        return csr_array((pairs.data, (order[pairs.row], order[pairs.col])), (geometry.size,) * 2)

    ordered = Surface(surface.position[order], surface.east[order], surface.north[order])
    nearby = Nearby.of(ordered.position)
    with ThreadPoolExecutor(1) as background:
        nearest = background.submit(_nearest_support, ordered, nearby)
        mesh = triangulate(ordered.position, nearby)
    support, seam = _derivative_support(mesh, *nearest.result())
    zone = np.where(seam, SEAM, np.where(mesh.fine, FINE, COARSE))
    if len(np.unique(zone)) < 3:
        zone = np.zeros_like(zone)
    points = _Points(
        surface,
        order,
        in_file_order(zone.astype(np.uint8), zone[0]),
        in_file_order(mesh.fine & zone.any(), False),
        in_file_order(mesh.edge, True),
    )
    spacing = in_file_order(mesh.spacing, np.median(mesh.spacing))

    with ThreadPoolExecutor(1) as background:
        filters = background.submit(_filters, points)
        support, adjacency = matrix_in_file_order(support), matrix_in_file_order(mesh.adjacency)
        stencil = _stencil(points, support, spacing, geometry.radius)
    return (
        stencil
        | filters.result()
        | {
            "area": (in_file_order(mesh.area, 0) * geometry.radius**2).astype(np.float32),
            "spacing": (spacing * geometry.radius).astype(np.float32),
            "edge": points.edge,
            "zone": points.zone,
            "fine": points.fine,
            "order": order,
            "adjacent_starts": adjacency.indptr.astype(np.int32),
            "adjacent": adjacency.indices.astype(np.int32),
        }
    )


def _stencil(points: _Points, support: Any, spacing: Doubles, radius: float) -> Arrays:
    surface, inner = points.surface, np.flatnonzero(~points.edge).astype(np.int32)
    support = support[inner]
    rows = inner, support.indptr.astype(np.int32), support.indices.astype(np.int32)
    softening = np.where(points.zone[inner] == SEAM, SEAM_SOFTENING * spacing[inner], 0)
    weights = surface.slopes(rows, softening)
    weights /= radius
    return stencil_arrays(*rows, weights, (surface.east, surface.north), spacing.size)


def _nearest_support(surface: Surface, nearby: Nearby) -> tuple[Any, Doubles]:
    """Each point's nearest eight, and the gain on white noise of a slope fitted to them."""
    from scipy.sparse import csr_array

    count = len(surface.position)
    nearest = nearby.points[:, :DERIVATIVE_POINTS].copy()
    starts = even_starts(count, DERIVATIVE_POINTS)
    slopes = surface.slopes((np.arange(count, dtype=np.int32), starts, nearest.ravel()))
    slopes = slopes.reshape(count, DERIVATIVE_POINTS, 2)
    centre = np.einsum("ijk->ik", slopes)
    gain = np.sqrt(np.einsum("ijk,ijk->i", slopes, slopes) + sphere.dot(centre, centre))
    return csr_array((np.ones(nearest.size, bool), nearest.ravel(), starts), (count, count)), gain


def _derivative_support(mesh: Triangulation, near: Any, gain: Doubles) -> tuple[Any, Mask]:
    """Each point's neighbours, and the points whose neighbours lie on both meshes.

    The nearest eight serve where spacing is even. Beside a seam they would all lie on the fine
    side and extrapolate, so there, and wherever they are lopsided, two Delaunay rings are used.
    """
    from scipy.sparse import csr_array, diags_array

    def touches_both(matrix: Any) -> Mask:
        return np.asarray(np.where(mesh.fine, matrix @ ~mesh.fine, matrix @ mesh.fine))

    wide = touches_both(near) | touches_both(mesh.adjacency)
    wide |= gain * np.sqrt(mesh.area) > MAX_NOISE_GAIN
    ring = diags_array(wide, dtype=bool) @ mesh.adjacency
    support = (diags_array(~wide, dtype=bool) @ near + ring + ring @ mesh.adjacency).tocoo()
    kept = (support.row != support.col) & support.data
    support = csr_array((support.data[kept], (support.row[kept], support.col[kept])), near.shape)
    return support, touches_both(support)


def _filters(points: _Points) -> Arrays:
    size, thinned = points.zone.size, points.order[::THINNING]
    sample = np.sort(thinned) if size > LARGEST_UNSAMPLED else np.arange(size, dtype=np.int32)
    with ThreadPoolExecutor(1) as background:
        octave = background.submit(_smoothers, points, sample, thinned, GRID_POINTS)
        finest, grid = _smoothers(points, sample, points.order, FINEST_POINTS, GRID_POINTS)
    ((octave_sources, octave_weights),) = octave.result()
    place_in_sample = np.zeros(size, np.int32)
    place_in_sample[sample] = np.arange(sample.size)
    step_points = np.flatnonzero((points.zone == SEAM) & ~points.edge).astype(np.int32)
    filters = {
        "finest": finest,
        "grid": grid,
        # The octave filter reads values at the sample, so it indexes the sample.
        "octave": (place_in_sample[octave_sources], octave_weights),
        "step": _seam_step(points, step_points),
    }
    arrays: Arrays = {"sample": sample, "step_points": step_points}
    for name, (sources, weights) in filters.items():
        arrays[f"{name}_sources"], arrays[f"{name}_weights"] = sources, weights
    return arrays


def filter_everywhere(geometry: Geometry, arrays: Arrays) -> Arrays:
    """The grid-band filter at every point of a large grid. Only interventions need it."""
    points = _Points(
        _surface(geometry), *(arrays[key] for key in ("order", "zone", "fine", "edge"))
    )
    everywhere = np.arange(geometry.size, dtype=np.int32)
    ((sources, weights),) = _smoothers(points, everywhere, points.order, GRID_POINTS)
    return {"sources": sources, "weights": weights}


def _smoothers(
    points: _Points, targets: Indices, candidates: Indices, *counts: int
) -> list[Filter]:
    """Local quadratic fits within each zone. A seam point draws on its own mesh."""
    filters = [
        (np.full(shape, candidates[0], np.int32), np.full(shape, np.nan, np.float32))
        for shape in ((targets.size, count) for count in counts)
    ]
    position, seam = points.surface.position, points.zone == SEAM

    def fit(tree: Any, pool: Indices, rows: Indices) -> None:
        most = max(count for count in counts if count <= pool.size)
        nearest = pool[tree.query(position[targets[rows]], k=most)[1]]
        for count, (sources, weights) in zip(counts, filters, strict=True):
            if count <= most:
                near = np.sort(nearest[:, :count], axis=1)  # to be read in the order of memory
                stencils = targets[rows], even_starts(*near.shape), near.ravel()
                found = points.surface.smoothing(stencils).reshape(near.shape)
                found[points.edge[near].any(axis=1) | points.edge[targets[rows]]] = np.nan
                sources[rows], weights[rows] = near, found

    with ThreadPoolExecutor(THREADS) as threads:
        fits: list[Future[None]] = []
        for mesh in (points.fine, ~points.fine):
            for filtered, source_points in ((mesh & ~seam, mesh & ~seam), (mesh & seam, mesh)):
                rows, pool = (
                    np.flatnonzero(filtered[targets]),
                    candidates[source_points[candidates]],
                )
                if rows.size and pool.size >= min(counts):
                    chunks = np.array_split(rows, -(-rows.size // CHUNK))
                    work = partial(fit, sphere.search_tree(position[pool]), pool)
                    fits += [threads.submit(work, chunk) for chunk in chunks]
    for finished in fits:
        finished.result()
    return filters


def _seam_step(points: _Points, targets: Indices) -> Filter:
    """One quadratic through both meshes, with a free step between them."""
    position = points.surface.position
    pools = [points.order[mesh[points.order]] for mesh in (points.fine, ~points.fine)]
    if min(pool.size for pool in pools) < STEP_POINTS:
        shape = (targets.size, 1)
        return np.zeros(shape, np.int32), np.full(shape, np.nan, np.float32)
    near = np.hstack(
        [
            pool[sphere.search_tree(position[pool]).query(position[targets], k=STEP_POINTS)[1]]
            for pool in pools
        ]
    )
    fit = targets, even_starts(*near.shape), near.ravel()
    weights = points.surface.step(fit, points.fine.astype(np.int8))
    return near, weights.reshape(near.shape).astype(np.float32)
