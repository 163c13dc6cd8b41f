"""The audits of sound data: each whole dataset, and cuts that the sources take turns to supply."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.norms.cuts import KINDS, cut
from benchmarks.norms.datasets import SoundDataset, opened
from wxaudit.physics.forecast.model import Forecast


class SoundCase(NamedTuple):
    dataset: SoundDataset
    seed: int | None = None
    """Of the cut; None for the whole."""

    def __str__(self) -> str:
        part = "whole" if self.seed is None else f"{KINDS[self.seed % len(KINDS)]}_{self.seed}"
        return f"{self.dataset.name}/{part}"

    def forecast(self) -> Forecast:
        whole = opened(self.dataset)
        return whole if self.seed is None else cut(whole, self.seed)


def cuts(datasets: Sequence[SoundDataset], seeds: range) -> Iterator[SoundCase]:
    """A dataset is cut the more often the more variables it has, but no source dominates."""
    by_source = defaultdict(list)
    for dataset in datasets:
        by_source[dataset.source].append(dataset)
    # A list of points has no rows to cut, and would only repeat itself.
    usable = [d for d in datasets if opened(d).geometry.form != "points"]
    weights = np.array([len(opened(d).variables) / len(by_source[d.source]) ** 0.5 for d in usable])
    for seed in seeds:
        choice = np.random.default_rng([seed, 1]).choice(len(usable), p=weights / weights.sum())
        yield SoundCase(usable[choice], seed)
