"""NOAA's archive of machine-learning forecasts (AIWP)."""

from ..quantities import Meaning
from . import Producer

PRODUCER = Producer(
    "NOAA AIWP",
    lambda dataset: {"apcp", "t2", "msl"} <= set(dataset.variables),
    {"apcp": Meaning("precipitation", "m", accumulation=6.0)},
)
