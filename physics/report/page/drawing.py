"""What charts and maps share: colours, Matplotlib's settings, and the legend."""

import base64
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl

INK, MUTED, RULE = "#1b2430", "#5b6675", "#e3e7ec"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, RED, SKY = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9",
)  # fmt: skip

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wxaudit",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
}
_SETTINGS_LOCK = threading.Lock()


class Key(NamedTuple):
    """An entry of a legend, which the page draws."""

    label: str
    colour: str
    shape: str = "solid"
    """One of `solid`, `dashed`, `dotted`, `thin`, `area`, `bar` and `dot`."""


@contextmanager
def styled() -> Iterator[None]:
    """Applies our Matplotlib settings in place of the caller's, and restores those afterwards."""
    defaults = {name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"}
    settings: Any = defaults | _STYLE
    with _SETTINGS_LOCK, mpl.rc_context(settings):
        yield


def data_uri(media_type: str, content: bytes) -> str:
    """Content as a `data:` address, to embed in a page."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
