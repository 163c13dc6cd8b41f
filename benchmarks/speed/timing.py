"""Times a command in a fresh process, as a user would meet it."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CORES = 2
CHECKOUT = Path(__file__).parents[2]
MEMORY_POLL_SECONDS = 0.2
REPORTED = (0, 1, 3)  # the exit statuses of wxaudit that come with a report


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float
    output: str = ""


class Failed(Exception):
    """A command under measurement did not end as it should."""


def _tree_bytes(root: psutil.Process) -> int:
    """The memory of a process and its children, with the pages that they share counted once."""
    with suppress(psutil.Error):
        if not (children := root.children(recursive=True)):
            return int(root.memory_info().rss)  # far cheaper to ask for
        each = [process.memory_full_info() for process in (root, *children)]
        return sum(getattr(memory, "pss", memory.rss) for memory in each)
    return 0


def run_module(
    arguments: Sequence[object],
    *,
    settings: Mapping[str, object],
    cores: Sequence[int] = range(CORES),
    statuses: Collection[int] = (0,),
    checkout: Path = CHECKOUT,
) -> Run:
    """Runs `python -m ARGUMENTS` in a checkout, with `settings` added to the environment."""
    command = [sys.executable, "-m", *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    peak, ended = 0, threading.Event()

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(MEMORY_POLL_SECONDS):
            peak = max(peak, _tree_bytes(root))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=errors, env=environment, cwd=checkout)
        if sys.platform == "linux":  # or threads in libraries would use the other cores
            allowed = sorted(os.sched_getaffinity(0))
            process.cpu_affinity([allowed[core] for core in cores])
        threading.Thread(target=watch, args=[process], daemon=True).start()
        _, ending, usage = os.wait4(process.pid, 0)
        seconds, status = time.perf_counter() - began, os.waitstatus_to_exitcode(ending)
        ended.set()
        output.seek(0)
        errors.seek(0)
        if status not in statuses:
            raise Failed(f"{arguments[0]} ended with status {status}: {errors.read()[-500:]}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak, output.read())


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
