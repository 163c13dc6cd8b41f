"""Each layer's signed hydrostatic residual, against the model's earlier runs.

An offset on the top or bottom level moves one layer's mean by half its size. The RMS hides that:
it varies with the weather, and falls if the offset opposes the layer's usual mean.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import median

from ...checks.rules import Reading, Symptom
from ...core.limits import Limits, WarnFail
from ...core.report import Report, Row
from ...verdict.policy import row_reading
from ...verdict.yardsticks import Expectation, Yardstick
from .summary import (
    NO_DATE,
    RunSummary,
    SeriesKey,
    Value,
    address,
    is_tracked,
)
from .usual import MIN_RUNS, is_covered, weather_systems

LEAST_SHIFT = 0.25  # K beyond the earlier runs: half a kelvin on one level
# Under one weather system the mean moves by this share of the RMS; over many, it averages out.
WEATHER_SHARE = 0.5
BAD_NIGHTS = 0.1  # the share of earlier runs, at each end, that does not count as usual

SHIFTED = Symptom(
    "regression",
    "The layer from $layer hPa is $shift K too $side for its temperature, against the model's "
    "last $runs runs: its mean hydrostatic residual is $exact K (expected $range).",
    priority=1,
)


def _is_layer(row: Row | Value) -> bool:
    is_signed = row.check == "hydrostatic" and row.mean is not None
    return is_signed and row.level_hpa is not None and row.regime == "all"


class LayerMeans(Yardstick):
    """The range of the earlier means, not their spread: near the ground, day and night differ."""

    name = "baseline"

    def __init__(self, report: Report, earlier: Sequence[RunSummary]) -> None:
        start = min(report.forecast.starts or report.forecast.times, default=NO_DATE)
        same_hour = [run for run in earlier if run.start.hour == start.hour]
        earlier = same_hour if len(same_hour) >= MIN_RUNS else earlier
        self._earlier: dict[SeriesKey, list[Value]] = defaultdict(list)
        for value in (value for run in earlier for value in run.values if _is_layer(value)):
            self._earlier[address(value)].append(value)
        self._systems = weather_systems(report.forecast.grid)
        self._rows = [
            row
            for row in report.results
            if is_tracked(row) and _is_layer(row) and is_covered(row)
            if len(self._earlier[address(row)]) >= MIN_RUNS
        ]

    def _range(self, row: Row) -> tuple[float, float, float]:
        """The lowest sound mean, the usual one, and the highest."""
        earlier = self._earlier[address(row)]
        means = sorted(value.mean or 0 for value in earlier)
        weather = WEATHER_SHARE * median(value.value for value in earlier) / sqrt(self._systems)
        weather *= MIN_RUNS / len(means)  # more runs hold more of the weather in their own range
        margin, odd = LEAST_SHIFT + weather, round(BAD_NIGHTS * len(means))
        return means[odd] - margin, median(means), means[-1 - odd] + margin

    def readings(self) -> Iterator[Reading]:
        """A reading for each layer that enough earlier runs have."""
        for row in self._rows:
            mean, (low, usual, high) = row.mean or 0, self._range(row)
            notes = {
                "runs": str(len(self._earlier[address(row)])),
                "layer": f"{row.level_hpa:g} to {row.top_hpa:g}",
                "shift": f"{abs(mean - usual):.2g}",
                "side": "thick" if mean > usual else "thin",
                "exact": f"{mean:.2f}",
                "range": f"{low:.2f} to {high:.2f}",
            }
            yield row_reading(row, mean, SHIFTED, notes)

    def expect(self, reading: Reading) -> Expectation | None:
        if reading.row is None:
            return None
        low, usual, high = self._range(reading.row)
        limits = Limits(*(WarnFail(end, usual + 2 * (end - usual)) for end in (high, low)))
        return Expectation(reading.value, limits, usual)
