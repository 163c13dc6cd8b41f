"""Keeps the operators of large grids on disk, mapped into memory so that processes share them."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import cache_folder, code_version
from ..core.geometry import Geometry

Arrays = dict[str, NDArray[Any]]

SMALLEST_CACHED = 20_000  # points; smaller grids are built as fast as they are loaded
CACHE_BYTES = 8 << 30
OWN_NAME = re.compile(r"[0-9a-f]{32}-[0-9a-f]{16}-.+")  # the cache folder may hold others' files


def cached(geometry: Geometry, name: str, build: Callable[[], Arrays]) -> Arrays:
    """The arrays that `build` makes for a grid, loaded from the disk cache if they are there."""
    if geometry.size < SMALLEST_CACHED:
        return build()
    folder = cache_folder() / "grids" / f"{geometry.fingerprint}-{code_version()}-{name}"
    with suppress(OSError, ValueError, EOFError):
        return _load(folder)
    arrays = build()
    with suppress(OSError):  # a full or read-only cache costs time, not the audit
        _store(folder, arrays)
        return _load(folder)
    return arrays


def _load(folder: Path) -> Arrays:
    # Copy-on-write maps are writable, so kernels need no second, read-only compilation.
    arrays = {
        name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))
        for name in (folder / "names").read_text().split()
    }
    with suppress(OSError):
        os.utime(folder)
    return arrays


def _store(folder: Path, arrays: Arrays) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    _evict(folder.parent)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        staged = Path(temporary) / "staged"
        staged.mkdir()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(np.save, map(staged.joinpath, arrays), arrays.values()))
        (staged / "names").write_text(" ".join(arrays))
        shutil.rmtree(folder, ignore_errors=True)
        staged.rename(folder)


def _evict(root: Path) -> None:
    kept = 0
    own = (entry for entry in root.iterdir() if OWN_NAME.fullmatch(entry.name))
    for entry in sorted(own, key=lambda path: -path.stat().st_mtime):
        kept += sum(file.stat().st_size for file in entry.glob("*.npy"))
        if kept > CACHE_BYTES:
            shutil.rmtree(entry, ignore_errors=True)
