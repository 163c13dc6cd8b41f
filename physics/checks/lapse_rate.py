"""The lapse rate: (T_bottom - T_top) g / (Rd mean(Tv) ln(p_bottom / p_top))."""

from collections.abc import Iterator
from functools import lru_cache
from math import log

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.compiled import kernel
from ..core.constants import DRY_AIR_GAS_CONSTANT, DRY_AIR_HEAT_CAPACITY, GRAVITY
from ..core.pointwise import blank_below_ground
from ..core.report import Curve, Row
from ..forecast.model import Moment
from ..snapshot.snapshot import Snapshot
from .contract import (
    Check,
    Measured,
    Measurement,
    Metric,
    Place,
    Residual,
    Series,
    Summary,
)
from .readings import Limits, Reading, Symptom, WarnFail
from .shared import tables

SURFACE_LAYER = 100  # hPa; sunlit ground keeps the air above it slightly unstable
LOWEST_JUDGED = 850  # hPa, of a layer's bottom; models differ most in their boundary layers
DISTANCE = WarnFail(1.0, 2.0)  # K/km; a tenth and a fifth of the dry adiabat
FAR = Symptom(
    "bias",
    "The lapse rates$at lie $value from the reference's, by Wasserstein distance; the limit "
    "is $limit.",
    "mean",
)
OVERTURNED_SHARE = 0.05, 0.25  # of the area: in ordinary weather, and in an extreme regime
LEAST_KELVIN = 1.5  # across a layer; a thin one turns a small difference into a large lapse rate
MEAN_TEMPERATURE = 250.0  # K, only to give a layer's rough depth

LEAST, BIN_WIDTH, BINS = -24.0, 0.25, 160  # K/km; the end bins take all that lies beyond
OVERTURNING = 0.5  # K, the fall of virtual potential temperature across a layer


@kernel
def layer_stability(
    temperatures: tuple[Field, Field], virtual: tuple[Field, Field], log_ratio: float
) -> tuple[Field, Field, Field]:
    """The lapse rate in K/km, and 1 where the layer is unstable, and where it is overturned."""
    (bottom, top), (virtual_bottom, virtual_top) = temperatures, virtual
    lapse, unstable, overturned = np.empty_like(top), np.empty_like(top), np.empty_like(top)
    per_km = np.float32(2e3 * GRAVITY / (DRY_AIR_GAS_CONSTANT * log_ratio))
    lifted = np.float32(np.exp(-log_ratio * DRY_AIR_GAS_CONSTANT / DRY_AIR_HEAT_CAPACITY))
    for i in range(top.size):
        lapse[i] = per_km * (bottom[i] - top[i]) / (virtual_bottom[i] + virtual_top[i])
        buoyancy = lifted * virtual_bottom[i] - virtual_top[i]
        unstable[i], overturned[i] = buoyancy > 0, buoyancy > OVERTURNING
    return lapse, unstable, overturned


@kernel
def distribution(lapse: Field, weight: Field) -> Doubles:
    """The weight in each bin."""
    out = np.zeros(BINS)
    for i in range(lapse.size):
        if abs(lapse[i]) < np.inf:
            out[int(min(max((lapse[i] - LEAST) / BIN_WIDTH, 0), BINS - 1))] += weight[i]
    return out


def evaluate(snapshot: Snapshot) -> Iterator[Residual | Measurement]:

    grid, layers = snapshot.grid, snapshot.layers("temperature")
    area = grid.sampled(grid.area if snapshot.common is None else grid.area * snapshot.common)
    ground = None if snapshot.ground is None else grid.sampled(snapshot.ground)

    @lru_cache(maxsize=2)
    def sampled(level: float) -> tuple[Field, Field]:
        return grid.sampled(snapshot.field("temperature", level)), grid.sampled(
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
        if (weights := distribution(lapse, area)).any():
            yield Measurement(f"{top}", (weights / weights.sum()).astype(np.float32), bottom)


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
        steps = DISTANCE.times(max(1, LEAST_KELVIN / depth_km))
        value = distance if bottom <= LOWEST_JUDGED else np.nan
        yield row, tables.reading(row, FAR, Limits(steps), value=value, basis="reference")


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
    found = list(_distances(measured))
    summary = Summary([row for row, _ in found], readings=[reading for _, reading in found])
    summary.curves += _curves(measured.compared or measured.own, "forecast")
    summary.curves += _curves(measured.reference, "reference")
    if found:
        mean = float(np.mean([row.value or 0 for row in summary.rows]))
        summary.rows.insert(0, tables.row("lapse_rate", "wasserstein", mean))
    return summary


def overturned_limit(place: Place) -> float | None:
    return None if place.near_ground else OVERTURNED_SHARE[place.regime not in ("all", "quiet")]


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
            limit=overturned_limit,
            kind="out_of_bounds",
        ),
        "wasserstein": Metric("Distance from the reference's distribution", "K/km", kind="bias"),
    },
    evaluate=evaluate,
    summarise=summarise,
    across_grids="as_is",
    feels_offsets=True,
    has_usual_size=False,
)
