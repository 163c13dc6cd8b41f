"""Measures how far beyond each rule's own limits the sound data go."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchmarks.norms.cases import SoundCase
from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.report import Report
from wxaudit.physics.verdict.norms import FAR_INSIDE, Norms, built_in_norms


def audit(case: SoundCase, norms: Norms) -> Report:
    with run(
        Inputs(Source((case.forecast(),)), norms=norms), None, Executor("synchronous")
    ) as done:
        return done.report


@dataclass(frozen=True)
class Recorder(Norms):
    """Norms that widen nothing, and note the furthest that any value goes."""

    worst: dict[str, float] = field(default_factory=dict)

    @property
    def checks(self) -> set[str]:
        return set(all_checks())

    def widened(self, names, limits, sign, value):
        beyond = sign * (value - limits.warn)
        steps = np.where(np.isinf(beyond), beyond, beyond / limits.step)
        if (judged := steps[~np.isnan(steps)]).size:
            self.worst[names[0]] = max(self.worst.get(names[0], FAR_INSIDE), float(judged.max()))
        return limits


def margins_of(case: SoundCase) -> dict[str, float]:
    recorder = Recorder({})
    audit(case, recorder)
    return recorder.worst


def verdict_without_source(case: SoundCase) -> str:
    """Prints any findings."""
    report = audit(case, built_in_norms().without(case.dataset.source))
    for finding in report.findings:
        print(f"{case}: {finding.severity}: {finding.message}", file=sys.stderr, flush=True)
    return report.verdict


def as_text(cases: Sequence[SoundCase], found: Iterable[dict[str, float]]) -> str:
    """The content of norms.json, with a line for each norm."""
    margins: dict[str, dict[str, float]] = defaultdict(dict)
    datasets: dict[str, set[str]] = defaultdict(set)
    for case, worst in zip(cases, found, strict=True):
        source = case.dataset.source
        datasets[source].add(case.dataset.name)
        for name, steps in worst.items():
            margins[name][source] = max(margins[name].get(source, FAR_INSIDE), round(steps, 2))

    def lines(table: dict) -> str:
        rows = (f"  {json.dumps(k)}: {json.dumps(table[k], sort_keys=True)}" for k in sorted(table))
        return "{\n" + ",\n".join(rows) + "\n }"

    sources = {source: sorted(names) for source, names in datasets.items()}
    cuts = sum(case.seed is not None for case in cases)
    return (
        f'{{\n "cuts": {cuts},\n "sources": {lines(sources)},\n "margins": {lines(margins)}\n}}\n'
    )
