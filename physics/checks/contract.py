"""What a check declares, and what it yields for each snapshot."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.arrays import Components as Components
from ..core.metrics import Averages as Averages
from ..core.metrics import Metric as Metric
from ..core.metrics import Place as Place
from ..core.metrics import Tolerance as Tolerance
from ..core.registry import Entry, declared
from ..core.report import Curve, Finding, NotAssessed, Row
from ..core.settings import Settings
from ..forecast.model import Forecast, Moment
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from .evidence import Evidence
from .readings import Reading


@dataclass(frozen=True)
class Residual:
    """A field to be summed by regime and zone. NaN marks the points that are left out."""

    values: Components
    level: float | None = None
    top: float | None = None
    variable: str | None = None
    metric: str = "main"
    parts: Mapping[str, Components] = field(default_factory=dict)
    """More fields, summed only where `values` are present: other metrics, or a formula's terms."""
    sampled: bool = False
    """Whether the fields are given at `Grid.sample` alone."""
    banded: bool = False
    """Whether to split it by scale, though it is not the `main` of a banded check."""


@dataclass(frozen=True)
class Measurement:
    """A small, picklable result that is no field, such as a spectrum. It reaches `summarise`."""

    name: str
    value: Any
    level: float | None = None


@dataclass(frozen=True)
class LevelBarrier:
    """Yielded by a check that integrates a column, to climb in step with the others."""

    level: float | None


Series = Sequence[tuple[Moment, Measurement]]


@dataclass(frozen=True)
class Measured:
    """Everything that one check measured, in the order of the forecast's moments."""

    forecast: Forecast
    grid: Grid
    options: Settings
    own: Series
    compared: Series = ()
    """The forecast again, where there is a reference: common times and levels, `common` set."""
    reference: Series = ()
    """Under the forecast's moments."""
    weather_distance: Mapping[Moment, float] = field(default_factory=dict)
    """How far the reference is in other weather; see `wxaudit.physics.statistics.weather`."""
    same_area: bool = False
    """Whether the reference has the same grid."""


@dataclass
class Summary:
    """What a check adds to the report. The verdict grades its rows from its readings."""

    rows: list[Row] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    not_assessed: list[NotAssessed] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)


@dataclass(frozen=True)
class Check(Entry):
    title: str
    """A noun phrase that can open a finding."""
    equation: str
    citation: str
    inputs: tuple[str, ...]
    """The variables that it must have, on a shared level if they have levels."""
    metrics: Mapping[str, Metric]
    evaluate: Callable[[Snapshot], Iterator[Residual | Measurement | LevelBarrier]]
    """Yields from the ground up, so that checks share each level's fields and derivatives."""
    fewest_levels: int = 1
    require: Callable[[Forecast, Grid, Settings], None] | None = None
    """Raises Unavailable where `inputs` and `fewest_levels` do not say enough."""
    summarise: Callable[[Measured], Summary] | None = None
    """May raise Unavailable."""
    needs_truth: bool = False
    banded: bool = False
    """Whether `main` is also split by scale."""
    across_grids: Literal["filter", "as_is", "never"] = "filter"
    """How it is compared with a reference of another resolution."""
    same_steps: bool = False
    """Whether a reference must have the same time step to be compared."""
    same_points: bool = True
    """Whether to compare only at points that both datasets have a value for."""
    read: Callable[[Evidence], Iterable[Reading]] | None = None
    """Readings beyond those of its metrics' own tolerances and limits."""
    uses_storms: bool = False
    """Whether it reads `Snapshot.tracks`."""
    feels_offsets: bool = False
    """Whether adding a constant to one of its inputs changes it."""
    has_usual_size: bool = True
    """Whether a model's earlier runs are a yardstick for it. Not so for a signed drift, a share
    that is usually zero, the worst of many fields, or what follows the hour and the weather."""


def all_checks() -> dict[str, Check]:
    return declared("checks")
