"""The scorecard again, for the boundary layer, the free troposphere and the stratosphere apart."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt

from ..checks.contract import all_checks
from ..checks.evidence import FRICTION_DEPTH
from ..core.report import LayerScore, Row
from ..verdict.departures import worst

LAYERS = ("boundary_layer", "free_troposphere", "stratosphere")
STRATOSPHERE = 100  # hPa; from here up it is stratosphere at every latitude


def layer_of(level: float, top: float | None, surface_hpa: float) -> str:
    """A layer between two levels goes with the end that is outside the free troposphere."""
    if (top or level) <= STRATOSPHERE:
        return LAYERS[2]
    return LAYERS[0] if level > surface_hpa - FRICTION_DEPTH else LAYERS[1]


def _pooled(rows: Sequence[Row]) -> float | None:
    """Only where one RMS or mean makes sense of all the rows."""
    metric = all_checks()[rows[0].check].metrics["main"]
    main = [row for row in rows if row.metric == "main" and row.value is not None and row.coverage]
    if not main or metric.formula or len({row.variable for row in main}) > 1:
        return None
    power = 2 if metric.statistic == "rms" else 1
    mean = sum((row.coverage or 0) * (row.value or 0) ** power for row in main)
    mean /= sum(row.coverage or 0 for row in main)
    return float(f"{sqrt(mean) if power == 2 else mean:.7g}")


def layer_scores(rows: Sequence[Row], surface_hpa: float) -> list[LayerScore]:
    """The scorecard's cells in each part of the column."""
    groups = defaultdict(list)
    for row in rows:
        pooled = (row.zone, row.band, row.lead_hours, row.start, row.member)
        if row.level_hpa and pooled == ("all", "all", None, None, None):
            layer = layer_of(row.level_hpa, row.top_hpa, surface_hpa)
            groups[layer, row.check, row.regime].append(row)
    return [
        LayerScore(
            layer=layer,
            check=check,
            regime=regime,
            status=worst(*(row.status for row in group)),
            value=_pooled(group),
            units=all_checks()[check].metrics["main"].units,
        )
        for (layer, check, regime), group in sorted(
            groups.items(), key=lambda entry: LAYERS.index(entry[0][0])
        )
    ]
