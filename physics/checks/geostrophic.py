from collections.abc import Iterator, Mapping
from math import degrees

import numpy as np

from wxaudit.physics.checks.contract import Averages, Check, Metric, Residual, Tolerance
from wxaudit.physics.checks.shared.balance import require_coriolis
from wxaudit.physics.checks.shared.limits import angle_limit, gain_limit, geostrophic_limit
from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.core.pointwise import departure, where_small
from wxaudit.physics.snapshot.snapshot import Snapshot

LOW_ROSSBY = 0.1


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:

    inverse_f = snapshot.grid.inverse_coriolis(snapshot.options.min_latitude)
    for level in snapshot.levels("geopotential", "u", "v"):
        u, v = snapshot.field("u", level), snapshot.field("v", level)
        ug, vg, du, dv, turn = departure(u, v, *snapshot.gradient("geopotential", level), inverse_f)
        slow = where_small(du, snapshot.vorticity(level), snapshot.grid.coriolis, LOW_ROSSBY)
        parts = {"low_rossby": (slow, dv), "wind": (u, v), "balanced": (ug, vg), "turn": (turn,)}
        yield Residual((du, dv), level, parts=parts)


def _regression(sums: Mapping[str, Averages]) -> tuple[Doubles, Doubles]:
    """Real and imaginary part of sum(V conj(Vg)) / sum(|Vg|^2)."""
    wind, balanced, residual = (sums[name].rms ** 2 for name in ("wind", "balanced", "main"))
    return (wind + balanced - residual) / (2 * balanced), sums["turn"].mean / balanced


def gain(sums: Mapping[str, Averages]) -> Doubles:
    return np.hypot(*_regression(sums))


def angle(sums: Mapping[str, Averages]) -> Doubles:
    along, across = _regression(sums)
    return np.degrees(np.arctan2(across, along))


GEOSTROPHIC = Check(
    name="geostrophic",
    rank=20,
    title="Geostrophic imbalance",
    equation="|V - k x grad(Phi) / f|",
    citation="Bonavita (2024), doi:10.1029/2023GL107377; Pasquini et al., arXiv:2604.01454",
    inputs=("geopotential", "u", "v"),
    metrics={
        "main": Metric(
            "The ageostrophic wind",
            "m/s",
            tolerance=Tolerance(warn=1.35, fail=1.7, floor=1.0),
            limit=geostrophic_limit,
        ),
        "relative": Metric(
            "RMS ageostrophic wind over RMS wind",
            "1",
            formula=lambda sums: sums["main"].rms / sums["wind"].rms,
        ),
        "low_rossby": Metric("The ageostrophic wind where |vorticity / f| < 0.1", "m/s"),
        "gain": Metric(
            "Length of sum(V conj(Vg)) / sum(|Vg|^2), with V = u + iv",
            "1",
            formula=gain,
            tolerance=Tolerance(warn=1.1, fail=1.17, floor=1.0, floor_scale="wind", two_sided=True),
            limit=gain_limit,
        ),
        "angle": Metric(
            "Its angle: how far the wind is turned anticlockwise from the geostrophic wind",
            "degrees",
            formula=angle,
            tolerance=Tolerance(
                warn=6,
                fail=9,
                floor=degrees(1.5),
                floor_scale="wind",
                two_sided=True,
                difference=True,
            ),
            limit=angle_limit,
        ),
    },
    evaluate=evaluate,
    require=require_coriolis,
    banded=True,
)
