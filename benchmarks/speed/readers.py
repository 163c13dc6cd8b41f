"""Times whole audits with our Zarr and HDF5 chunk readers, and with zarr and h5py in their place.

    python -m benchmarks.speed.readers FORECAST

FORECAST is a NetCDF file or Zarr store with the dimensions `time` and `pressure`, such as one of
the speed benchmark's inputs. Its first time is repeated, and written in each layout below. The
rivals take turns, each in a fresh process, and the medians are printed.
"""

import argparse
import math
import os
import sys
import tempfile
from functools import cache, lru_cache
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed.timing import CORES, REPORTED, run_module, warm

RIVALS = ("ours", "library")
LAYOUTS = {  # the file's name, and whether a chunk holds all levels
    "Zarr 2, Blosc, a chunk for each field": ("blosc.zarr", False),
    "Zarr 2, Blosc, all levels in a chunk": ("blosc.zarr", True),
    "Zarr 3, Zstandard, a chunk for each field": ("zstd.zarr", False),
    "NetCDF-4, deflated, a chunk for each field": ("deflated.nc", False),
}
KEPT_CHUNKS = 16  # of several levels: every variable of two snapshots


def write(source: Path, path: Path, steps: int, has_all_levels: bool) -> None:
    import numcodecs
    import numpy as np
    import xarray as xr

    with xr.open_dataset(source, chunks={}) as stored:
        data = stored.isel(time=[0]).drop_encoding().load().chunk().isel(time=[0] * steps)
    data["time"] = data.time.values + np.arange(steps) * np.timedelta64(6, "h")
    data = data.chunk(time=1, pressure=-1 if has_all_levels else 1)
    if path.suffix == ".nc":
        deflated = {"zlib": True, "complevel": 1, "shuffle": True}
        encoding = {name: deflated | {"chunksizes": a.data.chunksize} for name, a in data.items()}
        data.to_netcdf(path, encoding=encoding)
    elif path.stem == "blosc":
        blosc = {"compressors": [numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)]}
        data.to_zarr(path, zarr_format=2, encoding=dict.fromkeys(data, blosc))
    else:
        data.to_zarr(path, zarr_format=3)


def read_with_libraries() -> None:
    """Gives the libraries their best case: files stay open, and no chunk is decoded twice."""
    from wxaudit.physics.formats.chunked import ChunkedArray
    from wxaudit.physics.formats.labelled import Index, slices

    @cache
    def opened(path: str, name: str) -> Any:
        if os.path.isdir(path):
            import zarr

            return zarr.open_array(f"{path}/{name}", mode="r")
        import h5py

        return h5py.File(path)[name]

    @lru_cache(KEPT_CHUNKS)
    def column(path: str, name: str, time: int) -> Any:
        return opened(path, name)[time]

    def read(array: ChunkedArray, index: Index) -> Any:
        if len(index) == 4 and array.chunks[1] > 1:
            return column(array.location.path, array.name, index[0])[slices(index[1:])].copy()
        return opened(array.location.path, array.name)[slices(index)]

    ChunkedArray.read = read  # type: ignore[method-assign, assignment]


def compare(title: str, path: Path, workers: int, repeats: int) -> None:
    def timed(rival: str) -> tuple[float, float]:
        audit = ["audit", path, "--workers", workers]
        command = [__spec__.name, rival, *audit, "--out", path.with_name("report.json")]
        settings = {"WXAUDIT_CACHE_DIR": path.parents[1] / "cache"}
        return run_module(command, settings=settings, statuses=REPORTED)[:2]

    warm([path])
    timed("ours")  # fills the caches of kernels and grid operators
    turns = [[timed(rival) for rival in RIVALS] for _ in range(repeats)]
    for number, clock in enumerate(("elapsed", "processor")):
        ours, library = (median(turn[rival][number] for turn in turns) for rival in (0, 1))
        print(
            f"{title}, {clock}: ours {ours:.1f} s, library {library:.1f} s, "
            f"{1 - ours / library:.0%} saved",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forecast", type=Path)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--workers", type=int, default=CORES)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        for title, (name, has_all_levels) in LAYOUTS.items():
            with tempfile.TemporaryDirectory(dir=root) as folder:
                write(args.forecast, Path(folder, name), args.steps, has_all_levels)
                compare(title, Path(folder, name), args.workers, args.repeats)


def audit_with(rival: str) -> int:
    from wxaudit.cli import main as command
    from wxaudit.physics.audit import mapping

    # Always threads, because the stand-in for our readers would not reach other processes.
    mapping.VALUES_WORTH_PROCESSES = math.inf
    if rival == "library":
        read_with_libraries()
    return command()


if __name__ == "__main__":
    if sys.argv[1:2] and sys.argv[1] in RIVALS:
        sys.exit(audit_with(sys.argv.pop(1)))
    main()
