"""Draws one small chart."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import log10

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    Locator,
    LogLocator,
    MaxNLocator,
    MultipleLocator,
    NullLocator,
)

from ...core.arrays import Doubles
from . import wording
from .drawing import BLUE, INK, MUTED, Key, data_uri

MOST_MARKERS = 30
BAR_WIDTH = 0.36
HOUR_STEPS = (1, 3, 6, 12, 24, 48, 120, 240)


@dataclass(frozen=True)
class Series:
    """One line, or set of marks, in a chart."""

    label: str
    x: Sequence[float | None]
    y: Sequence[float | None]
    colour: str = BLUE
    shape: str = "solid"
    """As for a `Key`. An `area` reaches from `y` up to `high`, a `range` from `x` to `high`, and a
    `stem` from 1 to `y`."""
    high: Sequence[float | None] = ()
    width: float = 1.6


@dataclass(frozen=True)
class PlotAxis:
    """The label, units and scale of one axis of a chart."""

    name: str
    units: str = ""
    is_log: bool = False
    is_reversed: bool = False
    from_zero: bool = False
    ticks: Mapping[float, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Drawing:
    """A chart's data and axes, from which it can be drawn in any format."""

    series: Sequence[Series]
    x: PlotAxis
    y: PlotAxis
    as_bars: bool

    def figure(self) -> Figure:
        """Draws the chart as a Matplotlib figure."""
        x, y, as_bars = self.x, self.y, self.as_bars
        points = [(one, _numbers(one.x, x), _numbers(one.y, y)) for one in self.series]
        figure = Figure((3.7, 2.75))
        left = 0.175 if y.name else 0.39  # an axis of names needs room for them
        axes = figure.add_axes((left, 0.17, 0.96 - left, 0.79))
        axes.set(xscale="log" if x.is_log else "linear", yscale="log" if y.is_log else "linear")
        for index, (one, xs, ys) in enumerate(points):
            if as_bars:
                shift = BAR_WIDTH * (index - (len(points) - 1) / 2)
                axes.bar(xs + shift, ys, 0.92 * BAR_WIDTH, color=one.colour)
                axes.grid(False, axis="x")
            else:
                _draw(axes, one, xs, ys, index)
        for axis, drawn, set_limits in (
            (x, axes.xaxis, axes.set_xlim),
            (y, axes.yaxis, axes.set_ylim),
        ):
            if axis.from_zero and not axis.is_log:
                low, high = drawn.get_data_interval()
                set_limits(min(1.08 * low, 0), max(1.08 * high, 0) if low or high else 1)
            axes.autoscale_view()
            _mark(drawn, axis)
            drawn.set_inverted(axis.is_reversed)
        axes.xaxis.set_label_coords(0.5, -0.135)
        axes.yaxis.set_label_coords(-0.16, 0.5)
        return figure


@dataclass(frozen=True)
class Chart:
    """A finished chart: its title, its image as a data URI, and its legend."""

    title: str
    note: str
    image: str
    legend: list[Key]
    drawing: Drawing | None = None


def _numbers(values: Sequence[float | None], axis: PlotAxis) -> Doubles:
    numbers = np.array(values, float)
    return np.where(numbers > 0, numbers, np.nan) if axis.is_log else numbers


def _decade(value: float, _: float) -> str:
    return wording.power_of_ten(round(log10(value)))


def _mark(drawn: Axis, axis: PlotAxis) -> None:
    low, high = sorted(drawn.get_view_interval())
    exponent = 0
    drawn.set_minor_locator(NullLocator())
    if axis.ticks:
        shown = {at: label for at, label in axis.ticks.items() if low <= at <= high}
        drawn.set_ticks(list(shown), list(shown.values()))
    elif axis.is_log and high / low > 30:
        drawn.set_major_locator(LogLocator(numticks=6))
        is_plain = low > 1e-3 and high < 1e4
        drawn.set_major_formatter((lambda at, _: wording.tick(at)) if is_plain else _decade)
    else:
        exponent = wording.scale_exponent(max(abs(low), abs(high)))
        even: Locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=axis.units == "number")
        if axis.units in ("h", "hours") and 3 < high - low < 6 * HOUR_STEPS[-1]:
            even = MultipleLocator(next(step for step in HOUR_STEPS if 6 * step > high - low))
        drawn.set_major_locator(LogLocator(subs=(1, 2, 5)) if axis.is_log else even)
        drawn.set_major_formatter(FuncFormatter(lambda at, _: wording.tick(at / 10.0**exponent)))
    units = wording.scaled_units(axis.units, exponent)
    drawn.set_label_text(wording.sentence(axis.name) + (f" ({units})" if units else ""))


def _draw(axes: Axes, series: Series, x: Doubles, y: Doubles, order: int) -> None:
    if series.shape == "area":
        high = np.array(series.high, float)
        axes.fill_between(x, y, high, color=series.colour, alpha=0.18, linewidth=0)
    elif series.shape == "range":
        axes.hlines(y, x, np.array(series.high, float), color=series.colour, linewidth=2)
    elif series.shape == "thin":
        axes.plot(x, y, color=series.colour, linewidth=1)
    elif series.shape == "stem":
        axes.axhline(1, color=MUTED, linewidth=1, linestyle="dashed")
        axes.vlines(x, 1, y, color=series.colour, linewidth=2)
        axes.plot(x, y, "o", color=series.colour, markersize=7)
        axes.margins(0.16)
        for place in zip(x, y, strict=True):
            label = wording.TIMES + wording.number(place[1])
            axes.annotate(label, place, (0, 7), textcoords="offset points", ha="center", color=INK)
    elif series.shape == "dot":
        axes.plot(x, y, "o", color=series.colour, markersize=8, markerfacecolor="none", zorder=4)
    else:
        axes.plot(
            x,
            y,
            color=series.colour,
            linestyle=series.shape,
            linewidth=series.width,
            marker="o" if x.size <= MOST_MARKERS else "",
            markersize=3.2,
            zorder=3 - series.width / 4 - order / 100,
        )


def plot(
    title: str,
    note: str,
    series: Sequence[Series],
    x: PlotAxis,
    y: PlotAxis,
    *,
    as_bars: bool = False,
) -> Chart | None:
    """Draws a chart as SVG; None if there is no point to draw."""
    points = [(one, _numbers(one.x, x), _numbers(one.y, y)) for one in series]
    points = [(one, xs, ys) for one, xs, ys in points if np.isfinite(xs + ys).any()]
    if not points:
        return None
    drawing = Drawing([one for one, _, _ in points], x, y, as_bars)
    image = io.BytesIO()
    metadata = dict.fromkeys(("Date", "Creator", "Type"))
    FigureCanvasSVG(drawing.figure()).print_svg(image, metadata=metadata)  # type: ignore[no-untyped-call]
    legend = [Key(one.label, one.colour, "bar" if as_bars else one.shape) for one, _, _ in points]
    legend = [key for key in legend if key.label]
    return Chart(title, note, data_uri("image/svg+xml", image.getvalue()), legend, drawing)
