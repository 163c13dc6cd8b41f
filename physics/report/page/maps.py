"""Draws one map."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from PIL import Image
from scipy.ndimage import gaussian_filter

from ...core.arrays import Doubles, Field, Mask
from ...grids.grid import COARSE
from ...snapshot.tracks import Centre
from . import wording
from .drawing import BLUE, GREEN, INK, MUTED, Key, data_uri
from .projection import ROWS, MapProjection, Raster

ZOOM = 2  # lines and letters are drawn at twice the resolution of the field
DPI = 150
MASKED, OUTSIDE, COAST, ISOLINE = "#e2e5e9", "#ffffff", "#2b333d", "#4b5563"
CALM, NEUTRAL = "#fff8dc", "#f7f5ee"
MARKED = "#e6007e"
HATCH_PIXELS = 6
OUTLINES = (GREEN, BLUE)
CLIPPED_PERCENT = 0.3
MOST_LABELS = 6
GRATICULE_STEPS = np.array([0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60])
Label = tuple[float, float, str, str]
"""A text's x and y on the map, the text, and its alignment."""
_HALO = [withStroke(linewidth=2.4, foreground="white", alpha=0.85)]


def usual_range(images: Sequence[Doubles]) -> tuple[float, float]:
    """The least and greatest value of the images, but for their few most extreme pixels."""
    shown = [pixels[np.isfinite(pixels)] for pixels in images]
    tails = CLIPPED_PERCENT, 100 - CLIPPED_PERCENT
    ends = [np.percentile(values, tails) for values in shown if values.size]
    low, high = (np.min(ends), np.max(ends)) if ends else (0.0, 0.0)
    if low == high:  # a rare value must still show
        high = max((values.max() for values in shown if values.size), default=0.0)
    return float(low), float(high)


@dataclass(frozen=True)
class ColourScale:
    """Classes of colour. The outermost also take the values beyond them."""

    bounds: list[float]
    colours: list[str]
    labels: list[str]
    units: str

    @classmethod
    def fitting(cls, images: Sequence[Doubles], units: str, kind: str) -> "ColourScale":
        """A scale that suits the images. `kind` is `signed`, `magnitude` or `plain`."""
        return cls.between(*usual_range(images), units, kind)

    @classmethod
    def between(cls, low: float, high: float, units: str, kind: str) -> "ColourScale":
        """A scale that takes in the values from `low` to `high`."""
        largest = max(abs(low), abs(high)) or 1.0
        low, high, name, span = {
            "signed": (-largest, largest, "RdBu_r", (0.06, 0.94)),
            "magnitude": (0, largest, "magma_r", (0, 0.66)),
            "plain": (low, high if high > low else low + largest, "viridis", (0.25, 1)),
        }[kind]
        locator = MaxNLocator(
            16 if kind == "signed" else 12, steps=[1, 2, 2.5, 5, 10], symmetric=kind == "signed"
        )
        bounds = [float(bound) for bound in locator.tick_values(low, high)]
        colours = mpl.colormaps[name](np.linspace(*span, len(bounds) - 1))
        if kind == "magnitude":
            colours[0, :3] = to_rgb(CALM)
        elif kind == "signed":  # or the sign of a negligible value would draw a pattern
            colours[len(colours) // 2 - 1 : len(colours) // 2 + 1, :3] = to_rgb(NEUTRAL)
        # Heights are read in whole metres, however many digits they have.
        exponent = 0 if units == "m" and 1 < largest < 1e5 else wording.scale_exponent(largest)
        every = 2 if len(bounds) < 14 else 4
        zero = len(bounds) // 2 if kind == "signed" else 0
        labels = [
            "" if (index - zero) % every else wording.tick(bound / 10.0**exponent)
            for index, bound in enumerate(bounds)
        ]
        units = wording.scaled_units(units, exponent)
        return cls(bounds, list(map(to_hex, colours)), labels, units)


@dataclass(frozen=True)
class Overlay:
    """What is drawn over the field."""

    regimes: Mapping[str, Mask | None] = field(default_factory=dict)
    tracks: Sequence[tuple[Sequence[Centre], Centre]] = ()
    """Each storm's life, and where it is now; the deepest first."""
    isolines: tuple[str, Field] | None = None
    inset: MapProjection | None = None
    marked: tuple[str, Mask] | None = None
    """What is wrong at some points, and those points."""


def _smooth(pixels: Doubles, sigma: float) -> Doubles:
    """The pixels smoothed at half the resolution, for contours."""
    pixels, sigma = pixels[::2, ::2], min(max(sigma / 2, 0.8), 12)
    known = np.isfinite(pixels)
    weight = gaussian_filter(known.astype(float), sigma)
    return np.where(known, gaussian_filter(np.where(known, pixels, 0), sigma) / weight, np.nan)


def _outline(axes: Axes, raster: Raster, mask: Mask, colour: str, style: str) -> bool:
    pixels = raster.of(mask)
    if not ((pixels == 1).any() and (pixels == 0).any()):
        return False
    x, y = raster.view.axes
    width = 1.3 if raster.view.centre else 0.9
    for ink, extra, dashes in (("#ffffffb0", 1.0, "solid"), (colour, 0, style)):
        axes.contour(x, y, pixels, [0.5], colors=ink, linewidths=width + extra, linestyles=dashes)
    return True


def isolines(axes: Axes, raster: Raster, values: Field) -> QuadContourSet | None:
    """Draws a field's contours, and gives them; None if it is too flat to have any."""
    # Across much larger cells the lines would be a staircase.
    is_fine = raster.of(raster.grid.spacing) < 2 * raster.cell_pixels * raster.view.pixel
    smooth = _smooth(np.where(is_fine, raster.of(values), np.nan), 0.6 * raster.cell_pixels)
    known = smooth[np.isfinite(smooth)]
    if not known.size or np.ptp(known) <= 1e-6 * np.abs(known).max():
        return None
    x, y = (axis[::2] for axis in raster.view.axes)
    style: dict[str, Any] = {"linewidths": 0.45, "alpha": 0.55, "linestyles": "solid"}
    return axes.contour(x, y, smooth, 12, colors=ISOLINE, **style)


def _crossings(degrees: Doubles, step: float) -> list[tuple[int, float]]:
    """Where the graticule meets one edge of the picture, clear of the corners."""
    cell = np.floor(degrees / step)
    found = np.flatnonzero(np.abs(np.diff(cell)) == 1).tolist()
    return [(i, step * max(cell[i : i + 2])) for i in found if 22 < i < degrees.size - 22]


def graticule(view: MapProjection) -> tuple[list[tuple[Doubles, Doubles]], list[Label]]:
    """A view's parallels and meridians as projected lines, and their labels along its edges."""
    (lat, lon), (x, y) = view.places, view.axes
    middle = view.centre[1] if view.centre else 0
    lon = middle + (lon - middle + 180) % 360 - 180
    spans: list[tuple[float, float]] = [(-90, 90), (-180, 180)]
    if view.centre:
        spans = [(np.nanmin(degrees), np.nanmax(degrees)) for degrees in (lat, lon)]
    steps = [
        GRATICULE_STEPS[np.searchsorted(GRATICULE_STEPS, (high - low) / 6.5)] for low, high in spans
    ]
    parallels, meridians = (
        step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
        for (low, high), step in zip(spans, steps, strict=True)
    )
    along = [np.linspace(low, high, 120) for low, high in spans]
    lines = [view.line(np.full(120, parallel), along[1]) for parallel in parallels]
    lines += [view.line(along[0], np.full(120, meridian)) for meridian in meridians]
    labels = [
        (x[4], y[row], wording.latitude(degrees), "left")
        for row, degrees in _crossings(lat[:, 0], steps[0])
    ]
    labels += [
        (x[column], y[-10], wording.longitude(degrees), "center")
        for column, degrees in _crossings(lon[-1], steps[1])
    ]
    return lines, labels


def _label(axes: Axes, x: float, y: float, text: str, align: str, weight: str = "normal") -> None:
    box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1.2}
    axes.text(x, y, text, ha=align, va="center", size=9, color=INK, weight=weight, bbox=box)


def _tracks(axes: Axes, view: MapProjection, overlay: Overlay) -> bool:
    left, right, bottom, top = view.extent
    seen = 0
    for life, now in overlay.tracks:
        x, y = map(float, view.project(now.lat, now.lon))
        if not (left < x < right and bottom < y < top):
            continue
        seen += 1
        path = view.line([centre.lat for centre in life], [centre.lon for centre in life])
        axes.plot(*path, "o-", color=INK, linewidth=1.1, markersize=2.4, path_effects=_HALO)
        axes.plot(x, y, "o", color=INK, markersize=6 if view.centre else 4, markeredgecolor="white")
        if view.centre and seen <= MOST_LABELS:
            text = f"L {now.pressure_hpa:.0f}" if now.pressure_hpa else "L"
            _label(axes, x, y + 15 * view.pixel, text, "center", "bold")
    return seen > 0


def _inset(axes: Axes, view: MapProjection, inset: MapProjection) -> None:
    rim = (np.concatenate([a[0], a[:, -1], a[-1, ::-1], a[::-1, 0]]) for a in inset.places)
    axes.plot(*view.line(*rim), color=INK, linewidth=0.8, linestyle="dotted")


def _lines(axes: Axes, raster: Raster, overlay: Overlay) -> list[Key]:
    view, grid, legend = raster.view, raster.grid, []
    lines, labels = graticule(view)
    for line in lines:
        axes.plot(*line, color=MUTED, linewidth=0.35, alpha=0.45)
    for label in labels:
        _label(axes, *label)
    if overlay.isolines and view.centre and isolines(axes, raster, overlay.isolines[1]):
        legend.append(Key(overlay.isolines[0], ISOLINE, "thin"))
    axes.plot(*view.coast, color=COAST, linewidth=0.65 if view.centre else 0.45)
    if grid.kind == "stretched" and _outline(axes, raster, grid.zone != COARSE, INK, "dashed"):
        legend.append(Key("Seam", INK, "dashed"))
    for (name, mask), colour in zip(overlay.regimes.items(), OUTLINES, strict=False):
        if mask is not None and _outline(axes, raster, mask, colour, "solid"):
            legend.append(Key(f"{wording.sentence(wording.words(name))} regime", colour))
    if _tracks(axes, view, overlay):
        legend.append(Key("Storm track", INK))
    if overlay.inset:
        _inset(axes, view, overlay.inset)
        legend.append(Key("Close-up", INK, "dotted"))
    return legend


def marked_pixels(raster: Raster, marked: Mask) -> Mask:
    """The pixels to paint for marked points: all, or stripes if they would hide most of the map."""
    pixels: Mask = raster.inside & marked[raster.nearest]
    if 2 * np.count_nonzero(pixels) > np.count_nonzero(raster.inside):
        pixels &= np.indices(pixels.shape).sum(axis=0) % HATCH_PIXELS == 0
    return pixels


def draw(
    raster: Raster, pixels: Doubles, scale: ColourScale, overlay: Overlay
) -> tuple[str, list[Key]]:
    """The picture as a data URI, and the legend of what it shows."""
    view = raster.view
    size = ZOOM * view.columns, ZOOM * ROWS
    figure = Figure((size[0] / DPI + 1e-6, size[1] / DPI + 1e-6), dpi=DPI, facecolor="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=view.extent[:2], ylim=view.extent[2:])
    axes.set_axis_off()
    legend = _lines(axes, raster, overlay)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]

    classes = np.searchsorted(scale.bounds[1:-1], pixels, side="right")
    classes[np.isnan(pixels)] = len(scale.colours)
    classes[~raster.inside] = len(scale.colours) + 1
    if (classes == len(scale.colours)).any():
        legend.append(Key("Left out or missing", MASKED, "bar"))
    if overlay.marked and (marks := marked_pixels(raster, overlay.marked[1])).any():
        classes[marks] = len(scale.colours) + 2
        legend.append(Key(overlay.marked[0], MARKED, "bar"))
    colours = (*scale.colours, MASKED, OUTSIDE, MARKED)
    palette = np.array([(*to_rgb(colour), 1) for colour in colours])
    picture = Image.fromarray((255 * palette).round().astype(np.uint8)[classes])
    picture = picture.resize(size, Image.Resampling.NEAREST)
    picture.alpha_composite(Image.fromarray(np.asarray(canvas.buffer_rgba())))  # type: ignore[no-untyped-call]
    content = io.BytesIO()
    picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(content, "png")
    return data_uri("image/png", content.getvalue()), legend
