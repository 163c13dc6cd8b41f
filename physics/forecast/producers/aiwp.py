"""NOAA's archive of machine-learning forecasts (AIWP)."""

from wxaudit.physics.forecast.producers import Producer
from wxaudit.physics.forecast.quantities import Meaning

PRODUCER = Producer(
    "NOAA AIWP",
    lambda dataset: {"apcp", "t2", "msl"} <= set(dataset.variables),
    {"apcp": Meaning("precipitation", "m", accumulation=6.0)},
)
