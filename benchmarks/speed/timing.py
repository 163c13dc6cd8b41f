"""Times a command in a fresh process, as a user would meet it."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CORES = 2
CHECKOUT = Path(__file__).parents[2]
MEMORY_POLL_SECONDS = 0.2


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


class Failed(Exception):
    """A command under measurement did not end as it should."""


def _tree_bytes(root: psutil.Process) -> int:
    """Proportional set size, which counts shared pages once; resident size where there is none."""
    total = 0
    with suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total


def _pin(pid: int, cores: int) -> None:
    """Keeps threads in libraries from using cores that the command was not given."""
    if sys.platform == "linux":
        os.sched_setaffinity(pid, sorted(os.sched_getaffinity(0))[:cores])


def run_module(
    arguments: Sequence[object],
    *,
    cache: Path,
    cores: int = CORES,
    statuses: Collection[int] = (0,),
    watch_memory: bool = False,
    checkout: Path = CHECKOUT,
) -> Run:
    """Runs `python -m ARGUMENTS` in a checkout. Watching memory slows it a little."""
    command = [sys.executable, "-m", *map(str, arguments)]
    environment = os.environ | {"WXAUDIT_CACHE_DIR": str(cache)}
    peak, ended = 0, threading.Event()

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        while watch_memory and not ended.wait(MEMORY_POLL_SECONDS):
            peak = max(peak, _tree_bytes(root))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdout=output, stderr=errors, env=environment, cwd=checkout
        ) as process:
            _pin(process.pid, cores)
            watcher = threading.Thread(
                target=watch, args=[psutil.Process(process.pid)], daemon=True
            )
            watcher.start()
            status = process.wait()
            seconds = time.perf_counter() - began
            ended.set()
            watcher.join()
        output.seek(0)
        errors.seek(0)
        if status not in statuses:
            raise Failed(f"{arguments[0]} ended with status {status}: {errors.read()[-500:]}")
        return Run(seconds, peak, output.read())


def warm(paths: Sequence[Path]) -> None:
    """Brings files into the page cache, so that no run pays for the disk and its rival not."""
    seen = set()
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            if file.is_file() and (inode := file.stat().st_ino) not in seen:
                seen.add(inode)
                with file.open("rb", buffering=0) as stream:
                    while stream.read(1 << 20):
                        pass
