"""Variance by scale inside each regime and zone, where no transform has room."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...snapshot.snapshot import Snapshot
from ..contract import Metric, Residual, Tolerance
from ..evidence import Evidence
from ..readings import NEVER, Reading, Symptom
from ..standard import against_reference

VARIATION = Metric("RMS departure from the domain's mean, by regime, zone and band", None)
# A weaker storm is smoother too, and sound models differ, so this is at most a warning.
KEPT = Tolerance(warn=2.0, fail=np.inf, two_sided=True)
NEGLIGIBLE = {"u": 0.3, "u10": 0.3, "geopotential": 5.0, "mslp": 10.0}  # SI
LOST = Symptom("lost_variance", "The variation of $variable$cell is $measure.")


def variation(snapshot: Snapshot, names: Sequence[str], level: float | None) -> Residual:
    """The wind goes under the name of its first component."""
    grid, fields = snapshot.grid, [snapshot.field(name, level) for name in names]
    if len(fields) == 1:
        sample, area = grid.sampled(fields[0]), grid.sampled(grid.area)
        counted = np.isfinite(sample)
        mean = area[counted].astype(float) @ sample[counted] / area[counted].sum(dtype=float)
        fields = [fields[0] - np.float32(mean)]
    return Residual(tuple(fields), level, variable=names[0], metric="variation", banded=True)


def read(evidence: Evidence) -> Iterator[Reading]:
    for address in evidence.leaves.get("spectra", ()):
        if (address.metric, address.band) != ("variation", "meso"):
            continue
        name, own = address.variable or "", evidence.own(address)
        wind = {"u": ("u", "v"), "u10": ("u10", "v10")}.get(name)
        reading = Reading(address, own.value if own else np.nan, LOST, suspects=wind)
        if both := evidence.comparison(address):
            tolerance = replace(KEPT, floor=NEGLIGIBLE[name])
            pair, allowance = against_reference(evidence, address, VARIATION, tolerance, both)
            allowance = replace(allowance, above=NEVER, scatter=KEPT.warn, gross=KEPT.warn**2)
            reading = replace(reading, pair=pair, from_reference=allowance)
        yield reading
