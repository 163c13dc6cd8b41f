"""What a check declares, and what it yields for each snapshot.

A check that measures fields yields `Residual`s and states its `rules`. Any other yields
`Measurement`s, and its `summarise` turns them into rows and readings.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.arrays import Components
from ..core.limits import Tolerance as Tolerance
from ..core.metrics import Metric as Metric
from ..core.registry import Entry, declared
from ..core.report import Curve, NotAssessed, Row
from ..core.settings import Settings
from ..forecast.model import Forecast, Moment
from ..grids.grid import Grid
from ..snapshot.snapshot import Dataset, Snapshot
from .cells import Cells
from .rules import Reading, Rule


@dataclass(frozen=True)
class Residual:
    """A field to be summed by regime and zone. NaN marks the points that are left out."""

    values: Components
    """One field, or the east and north parts of a vector."""
    level: float | None = None
    """In hPa; for a layer, its bottom."""
    top: float | None = None
    variable: str | None = None
    metric: str = "main"
    parts: Mapping[str, Components] = field(default_factory=dict)
    """More fields, summed only where `values` are present: other metrics, or a formula's terms."""
    sampled: bool = False
    """Whether the fields are given only at `Grid.sample`, the points that are summed."""
    banded: bool = False
    """Whether to split it by scale, though it is not the `main` of a banded check."""
    absent: Collection[int] = ()
    """For a stack: the positions of the snapshots that have no such residual at all."""


@dataclass(frozen=True)
class Measurement:
    """A small, picklable result that is no field, such as a spectrum. It reaches `summarise`."""

    name: str
    value: Any
    level: float | None = None
    position: int = 0
    """For a stack: which of its snapshots it is of."""


@dataclass(frozen=True)
class LevelBarrier:
    """Makes a check wait until the others reach this level, so that it is read only once."""

    level: float | None


Output = Iterator[Residual | Measurement | LevelBarrier]
"""What a check yields for one snapshot, from the ground up."""
Series = Sequence[tuple[Moment, Measurement]]


@dataclass(frozen=True)
class Measured:
    """Every `Measurement` of one check, in the order of the forecast's snapshots."""

    forecast: Forecast
    grid: Grid
    options: Settings
    own: Series
    compared: Series = ()
    """The forecast's again, on the times, levels and area that it shares with a reference."""
    reference: Series = ()
    """The reference's, filed under the forecast's moments."""
    weather_distance: Mapping[Moment, float] = field(default_factory=dict)
    """How far the reference is in other weather; see `statistics/weather.py`."""
    same_area: bool = False
    """Whether the reference has the same grid."""


@dataclass
class Summary:
    """What `summarise` adds to the report. The verdict grades the rows by the readings."""

    rows: list[Row] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    not_assessed: list[NotAssessed] = field(default_factory=list)


@dataclass(frozen=True)
class Check(Entry):
    """One relation of physics: what it needs, what it measures, and the rules that apply."""

    title: str
    """A noun phrase that can open a finding."""
    equation: str
    citation: str
    inputs: tuple[str, ...]
    """The variables that it must have, on a shared level if they have levels."""
    metrics: Mapping[str, Metric]
    """By name. `main` is its headline."""
    evaluate: Callable[[Snapshot], Output]
    """Measures one snapshot."""
    stacks: Callable[[Snapshot], Hashable] | None = None
    """Lets `evaluate` be given a stack: many snapshots of a small grid, end to end, which is much
    faster (`snapshot/stack.py`). Snapshots are stacked only if this returns the same for each."""
    rules: Callable[[Cells], Iterable[Rule]] = lambda cells: ()
    """States the rules for one metric of its fields, at one level and band."""
    summarise: Callable[[Measured], Summary] | None = None
    """Turns its measurements into rows and readings. It may raise Unavailable."""
    any_input: Collection[str] = ()
    """Variables of which it must have at least one."""
    fewest_levels: int = 1
    highest_level: float = 0
    """In hPa. A fault that lies above it explains nothing that this check finds."""
    require: Callable[[Dataset], None] | None = None
    """Raises Unavailable, with the reason, if it cannot run for some other cause."""
    needs_truth: bool = False
    needs_reference: bool = False
    is_balance: bool = False
    """Whether its `main` metric is the residual of a balance, and so in the table of extremes."""
    is_compared: bool = True
    """Whether it is also measured in the reference."""
    also_uses: tuple[str, ...] = ()
    """Variables that change its values if they are there, beside those that tell the terrain."""
    banded: bool = False
    """Whether `main` is also split by scale."""
    judges_columns: bool = False
    """Whether `rules` is also asked about all levels pooled."""
    across_grids: Literal["filter", "as_is", "never"] = "filter"
    """How it is compared with a reference of another resolution."""
    same_steps: bool = False
    """Whether it differences in time, so that a reference must have the same time step."""
    same_points: bool = True
    """Whether to compare only at points that both datasets have a value for."""
    uses_storms: bool = False
    """Whether it reads `Snapshot.tracks`."""
    feels_offsets: bool = False
    """Whether adding a constant to one of its inputs changes it."""
    has_usual_size: bool = True
    """Whether a model's earlier runs are a yardstick for it. Not so for a signed drift, a share
    that is usually zero, the worst of many fields, or what follows the hour and the weather."""


def always(snapshot: Snapshot) -> None:
    """For `Check.stacks`, where `evaluate` treats all snapshots alike, point by point."""


def all_checks() -> dict[str, Check]:
    """Every check by name, in order of rank."""
    return declared("checks")
