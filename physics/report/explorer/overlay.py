"""The lines and labels over an explorer's map, in pixels, for a browser to draw."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from matplotlib.figure import Figure

from ...core.arrays import Doubles
from ...snapshot.snapshot import Snapshot
from ..page.maps import MOST_LABELS, graticule, isolines
from ..page.projection import ROWS, MapProjection, Raster
from ..page.subjects import context_field
from .model import Line, Text

MARGIN = 2 * ROWS  # pixels; a line whose corners are just outside the map may still cross it
STEPS_PER_PIXEL = 2


def _in_pixels(area: MapProjection, x: Doubles, y: Doubles) -> Doubles:
    left, right, _, top = area.extent
    return np.stack([(x - left) / (right - left) * area.columns, (top - y) / area.pixel], axis=-1)


def _path(area: MapProjection, lines: Iterable[tuple[Doubles, Doubles]]) -> str:
    """Projected lines, which NaN breaks, as the data of an SVG path."""
    gap = np.full((1, 2), np.nan)
    points = np.concatenate([gap, *(np.vstack([_in_pixels(area, *line), gap]) for line in lines)])
    points = np.round(points * STEPS_PER_PIXEL) / STEPS_PER_PIXEL
    points = points[np.r_[True, (points[1:] != points[:-1]).any(axis=1)]]
    size = np.array([area.columns, ROWS])
    is_near = ((points > -MARGIN) & (points < size + MARGIN)).all(axis=1)
    is_inside = ((points >= 0) & (points <= size)).all(axis=1)
    kept = is_near & (is_inside | np.roll(is_inside, 1) | np.roll(is_inside, -1))
    begins = (~np.roll(kept, 1))[kept].tolist()
    return "".join(
        f"{'M' if is_first else ' '}{x:g} {y:g}"
        for is_first, (x, y) in zip(begins, points[kept].tolist(), strict=True)
    )


@lru_cache(maxsize=8)
def geography(area: MapProjection) -> tuple[list[Line], list[Text]]:
    """The graticule with its labels, and the coasts."""
    lines, labels = graticule(area)
    texts = []
    for x, y, text, alignment in labels:
        column, row = _in_pixels(area, np.array(x), np.array(y)).tolist()
        is_left = alignment == "left"
        texts.append(Text(kind="latitude" if is_left else "longitude", x=column, y=row, text=text))
    coast = Line(kind="coast", path=_path(area, [area.coast]))
    return [Line(kind="graticule", path=_path(area, lines)), coast], texts


def weather(
    raster: Raster, snapshot: Snapshot, level: float | None
) -> tuple[list[Line], list[Text]]:
    """The storms' tracks and centres; on a regional map also contours of height or pressure."""
    area, lines = raster.view, []
    texts: list[Text] = []
    field = context_field(snapshot, level) if area.centre else None
    if field and (contours := isolines(Figure().add_subplot(), raster, field[1])):
        pieces = [tuple(np.transpose(piece)) for pieces in contours.allsegs for piece in pieces]
        lines.append(Line(kind="isolines", path=_path(area, pieces), label=field[0]))
    lives = []
    for track in sorted(snapshot.tracks, key=lambda track: -track.centres[snapshot.moment].depth):
        now, life = track.centres[snapshot.moment], track.centres.values()
        x, y = _in_pixels(area, *area.project(now.lat, now.lon)).tolist()
        if not (0 < x < area.columns and 0 < y < ROWS):
            continue
        lives.append(area.line([centre.lat for centre in life], [centre.lon for centre in life]))
        if area.centre and len(texts) < MOST_LABELS:
            text = f"L {now.pressure_hpa:.0f}" if now.pressure_hpa else "L"
            texts.append(Text(kind="storm", x=x, y=y, text=text))
    if lives:
        lines.append(Line(kind="track", path=_path(area, lives), label="Storm track"))
    return lines, texts
