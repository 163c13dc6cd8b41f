"""Which snapshots are measured together, and how any check is run on such a stack."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ..checks.contract import Check, Measurement, Output, Residual
from ..core.arrays import Components
from ..forecast.model import Forecast, Moment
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
    alike: dict[object, list[tuple[range, Residual]]] = defaultdict(list)
    for span in spans:
        part = stack.parts[span[0]] if len(span) == 1 else Part(stack, span.start, span.stop)
        for item in check.evaluate(part):
            if isinstance(item, Measurement):
                yield replace(item, position=span.start + item.position)
            elif isinstance(item, Residual):
                key = item.metric, item.variable, item.level, item.top, *item.parts
                alike[key].append((span, item))
    yield from (_joined(stack, pieces) for pieces in alike.values())


def _joined(stack: Stack, pieces: Sequence[tuple[range, Residual]]) -> Residual:
    """One residual for the whole stack, from those of its parts."""
    (spans, residuals), size = zip(*pieces, strict=True), stack.dataset.grid.size

    def whole(terms: Sequence[Components]) -> Components:
        fields = tuple(stack.grid.blank() for _ in terms[0])
        for span, term in zip(spans, terms, strict=True):
            for field, values in zip(fields, term, strict=True):
                field[span.start * size : span.stop * size] = values
        return fields

    first: Residual = residuals[0]
    return replace(
        first,
        values=whole([each.values for each in residuals]),
        parts={name: whole([each.parts[name] for each in residuals]) for name in first.parts},
        absent=np.setdiff1d(range(len(stack.parts)), np.concatenate(spans)).tolist(),
    )
