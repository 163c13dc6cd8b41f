"""Finds the sound datasets in some folders, and the source that each comes from."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import data_path
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.forecast.opening import open_forecast

SAME_SOURCE = {
    "era5": "ifs",
    "gefs": "gfs",
    "cfsr": "gfs",
    "ncepr2": "ncep",
    "eta": "nam",
    "hrrr": "wrf",
    "arpege": "arome",
}
"""A dataset's source is the first word of its name. Models that share their code count as one."""
NOT_SOUND = re.compile(r"aifs_|bris_meps|.*_template|meps_grid_coords|ifs_reduced_o96")
"""Of the test data: learned models' output, and files that hold no weather or cannot be read."""
PART = re.compile(r"_(pl|sfc)(?=_newcds)|(?<=bris)_(regional|global)")
"""Files whose names differ only in this make one dataset."""


class SoundDataset(NamedTuple):
    name: str
    paths: tuple[Path, ...]

    @property
    def source(self) -> str:
        word = re.split(r"[_.-]", self.name.lower())[0]
        return SAME_SOURCE.get(word, word)


def usual_folders() -> list[Path]:
    return [data_path("real"), data_path("wave"), data_path("../sound")]


def sound_datasets(folders: Sequence[Path]) -> Iterator[SoundDataset]:
    """Each file or folder inside `folders` is one dataset."""
    for folder in folders:
        found: dict[str, list[Path]] = {}
        for path in sorted(folder.iterdir()):
            if not NOT_SOUND.match(path.name) and not path.name.startswith("."):
                found.setdefault(PART.sub("", path.name.split(".")[0]), []).append(path)
        yield from (SoundDataset(name, tuple(paths)) for name, paths in found.items())


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@cache
def opened(dataset: SoundDataset) -> Forecast:
    return open_forecast(dataset.paths, scratch=Path(tempfile.mkdtemp(dir=_scratch().name)))
