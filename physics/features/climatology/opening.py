"""Opens the climatology that the options name, and carries it to a dataset's grid."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.arrays import Field
from ...core.errors import InputError, Unavailable
from ...core.memory import Cache
from ...core.read_options import ReadOptions
from ...forecast.opening import open_forecast
from ...formats.containers import open_containers
from ...formats.labelled import LabelledDataset as Container
from ...formats.sources import Found, find
from ...grids.building import grid_for
from ...grids.remap import Remap
from ...snapshot.snapshot import Dataset
from ..days import Days, SpellThresholds
from .contract import Climatology
from .labels import choose, daily_record
from .percentiles import Percentiles
from .record import Record

_opened, _remaps, _limits = Cache(2), Cache(2), Cache(16)


def describe_limits(dataset: Dataset, thresholds: SpellThresholds) -> str:
    """The climatology in words. Raises Unavailable if it lacks the percentile, season or area."""
    climatology = _climatology(dataset, thresholds)
    days = {
        tuple(moment.valid for moment in day)
        for run in dataset.timeline.runs
        for day in Days(run).by_number.values()
    }
    for times in sorted(days):
        climatology.require(times)
    grid, inside = dataset.grid, _remap(climatology, dataset).inside
    if not inside.any():
        raise Unavailable("needs a climatology that overlaps the grid")
    share = grid.area[inside].sum(dtype=np.float64) / grid.total_area
    return climatology.description + ("" if inside.all() else f" in the {share:.0%} that it covers")


def limit_for(dataset: Dataset, times: Sequence[datetime], thresholds: SpellThresholds) -> Field:
    """That day's percentile in K, from the nearest point; NaN outside the climatology."""
    climatology = _climatology(dataset, thresholds)
    limit = _limits.get_or_compute(climatology, tuple(times), lambda: climatology.limit(times))
    remap = _remap(climatology, dataset)
    return np.where(remap.inside, remap.labels(limit), np.float32(np.nan))


def _remap(climatology: Climatology, dataset: Dataset) -> Remap:
    key = dataset.forecast.geometry.fingerprint
    return _remaps.get_or_compute(
        climatology, key, lambda: Remap(grid_for(climatology.geometry), dataset.grid)
    )


def _climatology(dataset: Dataset, thresholds: SpellThresholds) -> Climatology:
    paths = tuple(dataset.options.climatology)
    return _opened.get_or_compute(
        dataset, thresholds, lambda: _open(paths, _versions(paths), thresholds)
    )


def _versions(paths: Sequence[str]) -> tuple[tuple[str, int, int], ...]:
    """Each file's path, time and size, so that a long-lived worker notices a replaced file."""
    versions = []
    for found in find(paths):
        if isinstance(found, Found):
            with suppress(OSError):
                status = os.stat(found.location.path)
                versions.append((found.location.path, status.st_mtime_ns, status.st_size))
    return tuple(versions)


@lru_cache(maxsize=2)
def _open(paths: tuple[str, ...], versions: object, thresholds: SpellThresholds) -> Climatology:
    scratch = Path(tempfile.mkdtemp(prefix="wxaudit-climatology-"))
    try:
        climatology = _read(paths, scratch, thresholds)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    if any(scratch.iterdir()):
        weakref.finalize(climatology, shutil.rmtree, scratch, ignore_errors=True)
    else:
        scratch.rmdir()
    return climatology


def _read(paths: Sequence[str], scratch: Path, thresholds: SpellThresholds) -> Climatology:
    opened = open_containers(paths, None, scratch).containers
    containers = [container for container in opened if isinstance(container, Container)]
    if labelled := choose(containers, thresholds):
        return Percentiles(labelled, thresholds.daily)

    name = daily_record(containers, thresholds.daily)
    try:
        record = open_forecast(
            paths, ReadOptions(names={"t2m": name} if name else {}), scratch=scratch
        )
    except InputError as error:
        raise InputError(
            "climatology: no variable is marked as a percentile (by a name such as t2m_p90, or a "
            f"quantile axis), and it cannot be read as a record either. {error}"
        ) from error
    return Record(record, thresholds)
