"""Variance by scale inside each regime and zone, where no transform has room."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.limits import Tolerance
from ...core.metrics import Metric
from ...snapshot.snapshot import Snapshot
from ..cells import Cells
from ..contract import Residual
from ..residuals import residual_rule
from ..rules import Rule, Symptom

VARIATION = Metric("RMS departure from the domain's mean, by regime, zone and band", None)
# A weaker storm is smoother too, and sound models differ, so this is at most a warning.
KEPT = 2.0  # times less than the reference
NEGLIGIBLE = {"u": 0.3, "u10": 0.3, "geopotential": 5.0, "mslp": 10.0}  # SI
LOST = Symptom(
    "lost_variance",
    "The forecast is too smooth in $names$where: the variation of $variable$cell is $measure.",
)


def variation(snapshot: Snapshot, names: Sequence[str], level: float | None) -> Residual:
    """A field's departure from its mean. The wind goes under the name of its first component."""
    grid, fields = snapshot.grid, [snapshot.field(name, level) for name in names]
    if len(fields) == 1:
        sample, area = grid.sampled(fields[0]), grid.sampled(grid.area)
        counted = np.isfinite(sample)
        mean = area[counted].astype(float) @ sample[counted] / area[counted].sum(dtype=float)
        fields = [fields[0] - np.float32(mean)]
    return Residual(tuple(fields), level, variable=names[0], metric="variation", banded=True)


def rules(cells: Cells) -> Iterator[Rule]:
    """The mesoscales must keep half of the reference's amplitude."""
    if (cells.metric, cells.band) != ("variation", "meso"):
        return
    rule = residual_rule(
        cells, Tolerance(KEPT, floor=NEGLIGIBLE[cells.variable]).both_ways(), symptom=LOST
    )
    if tolerance := rule.from_reference:
        tolerance = replace(tolerance, warn=np.inf, scatter=KEPT, gross=KEPT**2)
        wind = {"u": ("u", "v"), "u10": ("u10", "v10")}.get(cells.variable)
        yield replace(rule, from_reference=tolerance, from_profile=None, accuses=wind)
