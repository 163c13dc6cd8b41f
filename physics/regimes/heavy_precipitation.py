"""Heavy precipitation: where much fell in the day up to each time."""

from datetime import timedelta

from pydantic import Field, PositiveFloat

from ..core.arrays import Mask
from ..core.errors import Unavailable
from ..core.strict import StrictModel
from ..forecast.model import Moment
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime, require

SLACK_HOURS = 1e-6


class PrecipitationThresholds(StrictModel):
    """The amount and the period that make precipitation heavy."""

    amount_mm: PositiveFloat = 20
    window_hours: float = Field(24, gt=0, le=720)
    exponent: float = Field(0.5, ge=0, le=1, description="Of the share of the window, if shorter.")

    def amount_in(self, hours: float) -> float:
        """The mm that count as heavy over `hours`.

        A total over more than the window is heavy if its mean rate is, for then some window of it
        was.
        """
        share = hours / self.window_hours
        return float(self.amount_mm * share ** (self.exponent if share < 1 else 1))


def _window(
    dataset: Dataset, last: Moment, thresholds: PrecipitationThresholds
) -> tuple[list[Moment], float]:
    """The accumulations that join end to end back from a moment, and the hours that they span."""
    forecast, run = dataset.forecast, dataset.timeline.run(last)
    parts: list[Moment] = []
    span, end = 0.0, last.valid
    for position in range(dataset.timeline.position(last), -1, -1):
        if (valid := (moment := run[position]).valid) > end:
            continue
        hours = forecast.accumulation_hours("precipitation", moment) if valid == end else None
        if not hours or hours < SLACK_HOURS or not forecast.has("precipitation", moment):
            break
        if parts and span + hours > thresholds.window_hours + SLACK_HOURS:
            break
        parts.append(moment)
        span, end = span + hours, end - timedelta(hours=hours)
    return parts, span


def define(dataset: Dataset, thresholds: PrecipitationThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    require(dataset.forecast, "precipitation")
    runs = {tuple(moment.lead_hours for moment in run): run for run in dataset.timeline.runs}
    spans = {_window(dataset, moment, thresholds)[1] for run in runs.values() for moment in run}
    if not (spans := spans - {0.0}):
        raise Unavailable("needs precipitation with the period over which it fell")
    text = (
        f"Precipitation of {thresholds.amount_mm:g} mm or more in the "
        f"{thresholds.window_hours:g} h up to each time"
    )
    others = sorted(span for span in spans if abs(span - thresholds.window_hours) > SLACK_HOURS)
    if others:
        shown = others if len(others) <= 4 else [others[0], others[len(others) // 2], others[-1]]
        amounts = ", ".join(f"{thresholds.amount_in(span):.3g} mm in {span:g} h" for span in shown)
        text += (
            f"; where the data give another window, {amounts}{', and so on' * (shown != others)}"
        )
    return text + "."


def mask(snapshot: Snapshot, thresholds: PrecipitationThresholds) -> Mask | None:
    """The points with a heavy total over the window that ends at this time."""
    parts, hours = _window(snapshot.dataset, snapshot.moment, thresholds)
    if not parts:
        return None
    total = snapshot.field("precipitation").copy()
    for moment in parts[1:]:
        total += snapshot.forecast.read("precipitation", moment)
    return total >= thresholds.amount_in(hours)


HEAVY_PRECIPITATION = Regime(
    name="heavy_precipitation",
    rank=80,
    description="Where much rain or snow fell in the day up to each time.",
    citation="wxaudit's own definition",
    thresholds=PrecipitationThresholds,
    define=define,
    mask=mask,
)
