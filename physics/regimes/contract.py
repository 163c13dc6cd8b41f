"""What a regime declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..core.arrays import Mask
from ..core.errors import Unavailable
from ..core.registry import Entry, declared
from ..core.strict import StrictModel
from ..forecast.model import Forecast
from ..snapshot.snapshot import Dataset, Snapshot

Thresholds = TypeVar("Thresholds", bound=StrictModel)


@dataclass(frozen=True)
class Regime(Entry, Generic[Thresholds]):
    """A kind of weather in which checks are also summed apart, such as cyclones or jets."""

    description: str
    citation: str
    thresholds: type[Thresholds]
    """The model of its thresholds, which users set under `options.thresholds.<name>`."""
    define: Callable[[Dataset, Thresholds], str]
    """The definition as it applies to this dataset, with its numbers. Raises Unavailable."""
    mask: Callable[[Snapshot, Thresholds], Mask | None]
    """Gives the snapshot's points that are in the regime; None if the snapshot cannot tell."""
    uses_storms: bool = False
    needs_room: bool = False
    """Whether a smaller domain can lose it, though the weather is the same."""


def require(forecast: Forecast, *variables: str) -> None:
    """Raises Unavailable unless the forecast has all the variables."""
    if missing := [name for name in variables if name not in forecast.variables]:
        raise Unavailable(f"needs {' and '.join(missing)}")


def all_regimes() -> dict[str, Regime[Any]]:
    """Every built-in or installed regime, by name."""
    return declared("regimes")
