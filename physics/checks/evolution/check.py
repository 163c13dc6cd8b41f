"""The change from step to step: RMS(x(t + dt) - x(t)), against the run's other steps."""

from collections import defaultdict
from collections.abc import Iterator

from ...core.arrays import Field
from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...core.variables import UPPER_AIR
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary, always
from ..rules import Reading
from ..shared.levels import Key, each_field
from ..shared.point_samples import FieldHistory, PointSample, runs, sample_places
from ..shared.scores import summary_of
from . import drivers, steps
from .tides import Region

VARIABLES = (*UPPER_AIR, "mslp", "surface_pressure", "t2m", "u10", "v10", "precipitation")
STEADY = (
    "No field changes with time, and the wind carries nothing across its contours, so evolution "
    "takes this for an idealised steady flow and does not judge it."
)


def require(dataset: Dataset) -> None:
    """It needs a step."""
    if dataset.timeline.shortest_step_hours is None:
        raise Unavailable("needs two or more times of one run")


def evaluate(snapshot: Snapshot) -> Output:
    """Keeps a few points of each field, and of its advection."""
    grid = snapshot.dataset.grid
    places = sample_places(snapshot.forecast, grid)
    points = {zone: grid.sample[own] for zone, own in places.items()}
    fields: dict[str, dict[Key, Field]] = defaultdict(dict)
    advection = drivers.Advection(snapshot)
    for key in each_field(snapshot, VARIABLES):
        yield LevelBarrier(key[1])
        advection.take(key)
        for zone, own in points.items():
            fields[zone][key] = snapshot.by_moment(snapshot.field(*key))[:, own]
    for zone, taken in fields.items():
        for position, sample in enumerate(
            PointSample.each(zone, taken | advection.rates(places[zone]))
        ):
            yield Measurement("sample", sample, position=position)


def _scores(measured: Measured, assumptions: set[str]) -> Iterator[Reading]:
    grid = measured.grid
    places = sample_places(measured.forecast, grid)
    for zone, histories in runs(measured.forecast, measured.own):
        points = grid.sample[places[zone]]
        region = Region(zone, grid.zone_area[zone], grid.latitude[points], grid.longitude[points])
        by_variable: dict[str, list[FieldHistory]] = defaultdict(list)
        for (name, _), history in histories.items():
            by_variable[name] += [history] if name in VARIABLES else []
        if drivers.is_steady(histories):
            assumptions.add(STEADY)
            continue
        for levels in filter(None, by_variable.values()):
            yield from steps.scores(levels, region)
        yield from drivers.scores(histories, region)


def summarise(measured: Measured) -> Summary:
    """Judges the steps of each run against each other, and against what drives them."""
    assumptions: set[str] = set()
    summary = summary_of(measured.forecast, _scores(measured, assumptions))
    if not summary.rows:
        few = "needs 30 points or more that have varied values at two times"
        raise Unavailable(STEADY if assumptions else few)
    summary.assumptions += assumptions
    return summary


EVOLUTION = Check(
    name="evolution",
    rank=280,
    title="The change from step to step",
    equation="RMS(x(t + dt) - x(t)), against the run's other steps and against -V . grad(x)",
    citation="Weather changes continuously, and moves downwind",
    inputs=(),
    metrics={
        "main": Metric("Distance to the nearest earlier time, over the field's spread", "1"),
        "stall": Metric("A step's size over that of the steps before", "1"),
        "jump": Metric("A step's size over that of the steps around it", "1"),
        "detour": Metric(
            "A step's size over the longest on the best way round by other times", "1"
        ),
        "excursion": Metric("The steps to and from a time, over the step that leaves it out", "1"),
        "zigzag": Metric("The swing from step to step, over that at slightly longer periods", "1"),
        "downwind": Metric("Correlation of the change with the advection", "1"),
        "pace": Metric("RMS change over RMS advection", "1"),
        "sunward": Metric("Correlation of the change in t2m with that in the sun's height", "1"),
    },
    evaluate=evaluate,
    stacks=always,
    any_input=VARIABLES,
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
