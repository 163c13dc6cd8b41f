"""Each figure of the page, and some more, as PNG and PDF with its data as CSV."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from ..audit.running import Outcome
from ..core.report import Report
from .page import charts
from .page.atlas import MapFigure
from .page.document import Illustrations, gather_pictures
from .page.drawing import Key, styled
from .page.focus import Rows
from .page.gallery import Gallery
from .page.plotting import Chart
from .table import inert

DPI = 200
MOST_STORMS, MOST_CURVES, MOST_FIELDS = 5, 8, 3
PIXEL_STEP = 3  # a map's CSV has every third pixel of every third row
LINE_STYLES = {"dashed": "--", "dotted": ":", "dot": "none"}


def _legend(figure: Figure, keys: Sequence[Key], **place: Any) -> None:
    handles = [
        Line2D(
            [],
            [],
            color=key.colour,
            linestyle=LINE_STYLES.get(key.shape, "-"),  # type: ignore[arg-type]
            linewidth=6 if key.shape in ("area", "bar") else 1.5,
            alpha=0.3 if key.shape == "area" else 1,
            marker="o" if key.shape == "dot" else "",
            markerfacecolor="none",
        )
        for key in keys
    ]
    if keys:
        figure.legend(handles, [key.label for key in keys], frameon=False, ncols=3, **place)


def _of_chart(chart: Chart) -> Figure:
    assert chart.drawing
    figure = chart.drawing.figure()
    figure.suptitle(f"{chart.title}\n{fill(chart.note, 55)}", y=1, va="bottom", size=9)
    _legend(figure, chart.legend, loc="upper center", bbox_to_anchor=(0.55, 0))
    return figure


def _of_map(map_figure: MapFigure) -> Figure:
    width = 3.4 * map_figure.aspect * len(map_figure.panels)
    figure = Figure((width + 1, 4.3), layout="constrained")
    panels = figure.subplots(1, len(map_figure.panels), squeeze=False)[0]
    for axes, (role, address) in zip(panels, map_figure.panels, strict=True):
        axes.imshow(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))
        axes.set_title(role, size=9)
        axes.set_axis_off()
    scale = map_figure.scale
    colours = ScalarMappable(
        BoundaryNorm(scale.bounds, len(scale.colours)), ListedColormap(scale.colours)
    )
    bar = figure.colorbar(colours, ax=panels.tolist(), label=scale.units, shrink=0.8)
    bar.set_ticks(scale.bounds, labels=scale.labels)
    figure.suptitle(f"{map_figure.title}\n{fill(map_figure.note, round(14 * width))}", size=9)
    _legend(figure, map_figure.legend, loc="outside lower center")
    return figure


def _data(picture: Chart | MapFigure) -> Iterator[Sequence[object]]:
    if isinstance(picture, Chart):
        assert picture.drawing
        axes = picture.drawing.x, picture.drawing.y
        yield "series", *(f"{a.name} ({a.units})" if a.units else a.name for a in axes), "upper end"
        for one in picture.drawing.series:
            named = picture.drawing.x.ticks if not picture.drawing.x.units else {}
            ends = one.high or [None] * len(one.x)
            for x, y, high in zip(one.x, one.y, ends, strict=True):
                label = y if y is None or axes[1].name else axes[1].ticks.get(y, y)
                yield from [(one.label, named.get(x or 0, x), label, high)] * (y is not None)
        return
    assert picture.view
    yield "latitude", "longitude", *(f"{role} ({picture.units})" for role, _ in picture.panels)
    planes = [
        plane[::PIXEL_STEP, ::PIXEL_STEP].ravel()
        for plane in (*picture.view.places, *picture.pixels)
    ]
    table = np.stack(planes, axis=1)
    for row in table[np.isfinite(table[:, 2:]).any(axis=1)].tolist():
        yield ["" if value != value else float(f"{value:.6g}") for value in row]


def _write(picture: Chart | MapFigure, stem: Path) -> None:
    figure = _of_chart(picture) if isinstance(picture, Chart) else _of_map(picture)
    for suffix in ("png", "pdf"):
        figure.savefig(f"{stem}.{suffix}", dpi=DPI, bbox_inches="tight")
    with open(f"{stem}.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(inert, row) for row in _data(picture))


def _more(outcome: Outcome, report: Report) -> Iterator[tuple[str, Illustrations]]:
    rows, by_lead, fields = Rows(report), Illustrations(), Illustrations()
    for focus in list(rows.headlines())[:MOST_CURVES]:
        by_lead.add_chart(charts.in_time, rows, focus)
    blamed = [
        (name, finding.levels_hpa[len(finding.levels_hpa) // 2] if finding.levels_hpa else None)
        for finding in report.findings
        for name in finding.variables
    ]
    usual = [(name, None) for name in ("geopotential", "mslp") if name in report.forecast.variables]
    gallery = Gallery(outcome, rows)
    for name, level in list(dict.fromkeys(blamed or usual))[:MOST_FIELDS]:
        fields.add_maps(gallery.beside_the_reference(name, level))
    yield from (("by-lead", by_lead), ("difference", fields))


def _sections(outcome: Outcome, report: Report) -> Iterable[tuple[str, Illustrations]]:
    pictures = gather_pictures(outcome, report, MOST_STORMS)
    return [
        *((f"finding-{number}", evidence) for number, evidence in pictures["shown"].items()),
        *((name, pictures[name]) for name in ("extremes", "overview", "zones", "curves")),
        *((f"storm-{n}", evidence) for n, evidence in enumerate(pictures["storms"].values(), 1)),
        *_more(outcome, report),
    ]


@np.errstate(all="ignore")
def write_figures(outcome: Outcome, report: Report, folder: Path) -> None:
    """Writes each figure into a folder as PNG and PDF, with its data as CSV."""
    folder.mkdir(parents=True, exist_ok=True)
    with styled():
        for section, evidence in _sections(outcome, report):
            pictures: list[Chart | MapFigure] = [*evidence.maps, *evidence.charts]
            for number, picture in enumerate(pictures, 1):
                words = re.sub(r"[^a-z0-9]+", "-", picture.title.lower()).strip("-")[:50]
                _write(picture, folder / f"{section}_{number}_{words}")
