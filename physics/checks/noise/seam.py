"""Reads the mean step between the two meshes of a stretched grid."""

from dataclasses import replace

import numpy as np

from ...core.constants import GRAVITY
from ...statistics.totals import Address
from ..evidence import FEWEST_POINTS, Evidence
from ..readings import Allowance, Limits, Reading, Symptom, WarnFail

PER_METRE = {"geopotential": GRAVITY, "mslp": 12.0}  # what one metre of height comes to
STEP = WarnFail(1.5, 3.0)  # m; 3 m across 30 km is a false wind of 10 m/s
STEADY = 0.7  # mean over RMS: weather along a seam has steps of both signs
SYMPTOM = Symptom(
    "seam",
    "The two meshes disagree on $names$where: the mean step$at is $measure.",
    large_scale=True,
)


def step_reading(evidence: Evidence, address: Address) -> Reading | None:
    own, spread = evidence.own(address), evidence.estimates.rms(address)
    if own is None or spread is None:
        return None
    steps = STEP.times(PER_METRE[address.variable or ""])
    whole_seam = np.zeros(own.value.shape, bool)
    whole_seam[0] = own.points[0] >= FEWEST_POINTS
    steady = steps.only(np.abs(own.value) > STEADY * spread)
    value = np.where(whole_seam, own.value, np.nan)
    reading = Reading(address, value, SYMPTOM, limits=Limits(steady, steady.times(-1)))
    if not (both := evidence.comparison(address)):
        return reading
    pair = evidence.pair(address, both, both.difference_error)
    pair = replace(pair, judged=whole_seam & pair.covers, weather=0.0)
    allowance = Allowance(steps, steps, ratios=False, gross=steps.fail)
    return replace(reading, pair=pair, from_reference=allowance)
