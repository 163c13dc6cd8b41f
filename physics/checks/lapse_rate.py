"""Static stability: the lapse rate of each layer, and the share of the area that overturns."""

from collections.abc import Iterator
from functools import lru_cache
from math import log

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY
from ..core.limits import WarnFail, at_most
from ..core.metrics import Metric
from ..core.pointwise import blank_below_ground
from ..core.report import Curve, Row
from ..equations.thermodynamics import layer_stability
from ..forecast.model import Moment
from ..snapshot.snapshot import Snapshot
from .cells import Cells
from .contract import Check, Measured, Measurement, Output, Residual, Series, Summary, always
from .residuals import residual_rule
from .rules import Reading, Rule, Symptom
from .shared import tables

SURFACE_LAYER = 100  # hPa; sunlit ground keeps the air above it slightly unstable
LOWEST_JUDGED = 850  # hPa, of a layer's bottom; models differ most in their boundary layers
DISTANCE = WarnFail(1.0, 2.0)  # K/km; a tenth and a fifth of the dry adiabat
UNSTABLE = Symptom(
    "out_of_bounds",
    "Too much of the air is statically unstable$where: it would overturn$at on $percent.",
    advice="Compare the temperatures of the levels on either side.",
)
FAR = Symptom(
    "bias",
    "The air is not layered as in the reference$where: the lapse rates$at differ by $value on "
    "average (the Wasserstein distance), and the limit is $limit.",
    aspect="mean",
)
MOST_OVERTURNED, MOST_OVERTURNED_IN_EXTREMES = 0.05, 0.25  # of the area
LEAST_KELVIN = 1.5  # across a layer; a thin one turns a small difference into a large lapse rate
MEAN_TEMPERATURE = 250.0  # K, only to give a layer's rough depth

LEAST, BIN_WIDTH, BINS = -24.0, 0.25, 160  # K/km; the end bins take all that lies beyond


def _histograms(lapse: Field, weight: Field) -> Doubles:
    """The weight in each bin, for each row of lapse rates."""
    place = np.clip((lapse.astype(np.float64) - LEAST) / BIN_WIDTH, 0, BINS - 1)
    bins = np.where(np.isfinite(lapse), place, BINS).astype(np.intp)
    apart = bins + (BINS + 1) * np.arange(len(lapse))[:, None]
    weights = np.bincount(apart.ravel(), weight, (BINS + 1) * len(lapse))
    return np.asarray(weights.reshape(len(lapse), -1)[:, :BINS], np.float64)


def evaluate(snapshot: Snapshot) -> Output:
    """Each layer's lapse rate in K/km, its distribution, and where the layer is unstable."""
    grid, layers = snapshot.grid, snapshot.layers("temperature")
    area = grid.sampled(grid.area if snapshot.common is None else grid.area * snapshot.common)
    ground = None if snapshot.ground is None else grid.sampled(snapshot.ground)

    @lru_cache(maxsize=2)
    def sampled(level: float) -> tuple[Field, Field]:
        return grid.sampled(snapshot.shared_field("temperature", level)), grid.sampled(
            snapshot.virtual_temperature(level)
        )

    for bottom, top in layers:
        (lower, moist_lower), (upper, moist_upper) = sampled(bottom), sampled(top)
        # Humidity at only one end would pass for buoyancy.
        humid = all(
            snapshot.forecast.has("specific_humidity", snapshot.moment, p) for p in (bottom, top)
        )
        virtual = (moist_lower, moist_upper) if humid else (lower, upper)
        lapse, unstable, overturned = layer_stability((lower, upper), virtual, log(bottom / top))
        if ground is not None:
            blank_below_ground(overturned, ground, 100.0 * (bottom + SURFACE_LAYER))
        parts = {"unstable": (unstable,), "overturned": (overturned,)}
        yield Residual((lapse,), bottom, top, parts=parts, sampled=True)
        for position, weights in enumerate(_histograms(snapshot.by_moment(lapse), area)):
            if total := weights.sum():
                yield Measurement(f"{top}", (weights / total).astype(np.float32), bottom, position)


def _distributions(series: Series) -> dict[tuple[float, float], Doubles]:
    return {
        (bottom, float(top)): np.mean([found.value for _, found in layer], axis=0, dtype=np.float64)
        for top, layer in tables.by_name(series).items()
        if (bottom := layer[0][1].level)
    }


def _distances(measured: Measured) -> Iterator[tuple[Row, Reading]]:

    def keys(series: Series) -> set[tuple[Moment, str, float | None]]:
        return {(moment, found.name, found.level) for moment, found in series}

    shared = keys(measured.compared) & keys(measured.reference)
    ours, theirs = (
        _distributions([entry for entry in series if keys([entry]) <= shared])
        for series in (measured.compared, measured.reference)
    )
    for (bottom, top), shares in ours.items():
        distance = BIN_WIDTH * float(np.abs(np.cumsum(shares - theirs[bottom, top])).sum())
        depth_km = DRY_AIR_GAS_CONSTANT * MEAN_TEMPERATURE / GRAVITY * log(bottom / top) / 1e3
        row = tables.row("lapse_rate", "wasserstein", distance, level_hpa=bottom, top_hpa=top)
        limits = at_most(*DISTANCE.times(max(1, LEAST_KELVIN / depth_km)))
        rule = Rule(FAR, limits, holds=bottom <= LOWEST_JUDGED, limits_from="reference")
        yield row, tables.reading(row, rule, distance)


def _curves(series: Series, dataset: str) -> Iterator[Curve]:

    for (bottom, top), shares in _distributions(series).items():
        held = np.flatnonzero(shares)
        bins = np.arange(held[0], held[-1] + 1)
        yield tables.curve(
            "lapse_rate",
            "distribution",
            LEAST + BIN_WIDTH * (bins + 0.5),
            shares[bins] / BIN_WIDTH,
            dataset=dataset,
            level_hpa=bottom,
            x_label=f"lapse rate from {bottom:g} to {top:g} hPa, K/km",
            y_label="share of the area, per K/km",
        )


def summarise(measured: Measured) -> Summary:
    """The distributions of lapse rates, and their distance from the reference's."""
    found = list(_distances(measured))
    summary = Summary([row for row, _ in found], readings=[reading for _, reading in found])
    summary.curves += _curves(measured.compared or measured.own, "forecast")
    summary.curves += _curves(measured.reference, "reference")
    if found:
        mean = float(np.mean([row.value or 0 for row in summary.rows]))
        summary.rows.insert(0, tables.row("lapse_rate", "wasserstein", mean))
    return summary


def rules(cells: Cells) -> Iterator[Rule]:
    """Above the boundary layer, air that is unstable overturns within minutes."""
    if cells.metric == "overturned":
        share = np.where(cells.extreme, MOST_OVERTURNED_IN_EXTREMES, MOST_OVERTURNED)
        limit = np.nan if cells.near_ground else cells.share_limit(share)
        yield residual_rule(cells, limit=limit, symptom=UNSTABLE)


LAPSE_RATE = Check(
    name="lapse_rate",
    rank=130,
    title="Static instability",
    equation="(T_bottom - T_top) g / (Rd mean(Tv) ln(p_bottom / p_top))",
    citation="After Kasteleyn et al., arXiv:2606.10642",
    inputs=("temperature",),
    fewest_levels=2,
    metrics={
        "main": Metric("Mean fall of temperature with height", "K/km", "mean"),
        "unstable": Metric(
            "Share where virtual potential temperature falls with height", "1", "mean"
        ),
        "overturned": Metric(
            "Share where it falls by over 0.5 K, at least 100 hPa above the ground",
            "1",
            "mean",
            kind="out_of_bounds",
        ),
        "wasserstein": Metric("Distance from the reference's distribution", "K/km", kind="bias"),
    },
    evaluate=evaluate,
    stacks=always,
    also_uses=("specific_humidity",),
    rules=rules,
    summarise=summarise,
    across_grids="as_is",
    feels_offsets=True,
    has_usual_size=False,
)
