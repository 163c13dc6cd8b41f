"""Which snapshots are measured together, and how any check is run on such a stack."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby

from ..checks.contract import Check, Measurement, Output, Residual
from ..core.arrays import Field
from ..forecast.model import Forecast, Moment
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from ..snapshot.stack import Part, Stack
from .plan import Plan

STACK_VALUES = 2e6  # read for one stack, which keeps several times as many
MOST_SNAPSHOTS = 128
FEWEST_TASKS = 2  # so that a second core has work
FEWEST_SNAPSHOTS = 4  # fewer gain less than keeping all their fields costs


def batches(plan: Plan) -> list[Sequence[Moment]]:
    """The moments of each task. They depend on the forecast alone, so all schedulers add alike."""
    forecast, grid = plan.forecast.forecast, plan.forecast.grid
    fields = sum(len(levels) or 1 for levels in forecast.variables.values())
    size = min(int(STACK_VALUES / fields / grid.size), MOST_SNAPSHOTS)
    size = min(size, len(forecast.moments) // FEWEST_TASKS)
    if size < FEWEST_SNAPSHOTS or grid.sample.size < grid.size or plan.reference:
        size = 1
    return [
        forecast.moments[first : first + size] for first in range(0, len(forecast.moments), size)
    ]


def with_same_fields(forecast: Forecast, moments: Sequence[Moment]) -> Iterator[list[Moment]]:
    """The moments, divided wherever a field comes or goes."""
    fields = [(name, p) for name, levels in forecast.variables.items() for p in levels or [None]]
    for _, same in groupby(moments, lambda moment: [forecast.has(n, moment, p) for n, p in fields]):
        yield list(same)


def evaluate(check: Check, snapshot: Snapshot) -> Output:
    """What a check yields for a snapshot or a stack, whether or not it takes stacks."""
    if not isinstance(snapshot, Stack):
        return check.evaluate(snapshot)
    answers = [*map(check.stacks, snapshot.parts)] if check.stacks else range(len(snapshot.parts))
    firsts = [at for at, answer in enumerate(answers) if not at or answer != answers[at - 1]]
    if len(firsts) == 1:
        return check.evaluate(snapshot)
    return _part_by_part(check, snapshot, [*map(range, firsts, [*firsts[1:], len(answers)])])


def _part_by_part(check: Check, stack: Stack, spans: Sequence[range]) -> Output:
    """Evaluates each span of snapshots by itself, and joins the residuals that are alike."""
    joined: dict[Hashable, Residual] = {}
    present: dict[Hashable, set[int]] = defaultdict(set)
    for span in spans:
        part = stack.parts[span[0]] if len(span) == 1 else Part(stack, span.start, span.stop)
        repeats: Counter[Hashable] = Counter()
        for item in check.evaluate(part):
            if isinstance(item, Measurement):
                yield replace(item, position=span.start + item.position)
            elif isinstance(item, Residual):
                kind = item.metric, item.variable, item.level, item.top, *item.parts
                repeats[kind] += 1
                if (key := (kind, repeats[kind])) not in joined:
                    joined[key] = _blank_like(item, stack.grid)
                # At once, since the check may use the same arrays for its next residual.
                for whole, own in zip(_fields(joined[key]), _fields(item), strict=True):
                    stack.by_moment(whole)[span.start : span.stop] = part.by_moment(own)
                present[key].update(span)
    for alike, residual in joined.items():
        yield replace(residual, absent={*range(len(stack.parts))} - present[alike])


def _fields(residual: Residual) -> Iterator[Field]:
    return chain(residual.values, *residual.parts.values())


def _blank_like(residual: Residual, grid: Grid) -> Residual:
    parts = {name: tuple(grid.blank() for _ in part) for name, part in residual.parts.items()}
    return replace(residual, values=tuple(grid.blank() for _ in residual.values), parts=parts)
