"""Each job's process is forked from a server that has the libraries loaded and has read no file."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from pathlib import Path

import psutil

from wxaudit.app.settings import PREFIX

from . import job

WITHHELD = [f"{PREFIX}{name}" for name in ("DATABASE_URL", "BROKER_URL", "API_KEY")]
SERVER_LOST = 255
"""The exit status that stands for one which the fork server did not live to tell."""

# Starting a process also polls the others, and an exit status can be read only once.
_polling = threading.Lock()


@contextmanager
def server() -> Iterator[None]:
    """Runs the fork server for the block. Enter it once the settings are read.

    A server that dies is started again by the next job.
    """
    for name in WITHHELD:
        os.environ.pop(name, None)
    # The server is started with `-c`, which would let the working folder shadow a library.
    os.environ["PYTHONSAFEPATH"] = "1"
    forkserver.set_forkserver_preload(["wxaudit.workers.preloaded"])
    # Ctrl-C reaches the whole process group; what then happens is for the worker to decide.
    own_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    forkserver.ensure_running()
    signal.signal(signal.SIGINT, own_handler)
    try:
        yield
    finally:
        helpers = psutil.Process().children()
        for helper in helpers:
            with suppress(psutil.Error):
                helper.kill()
        psutil.wait_procs(helpers)


class Child:
    """A job's process, forked from the server."""

    def __init__(self, connection: Connection, kind: str, log: Path) -> None:
        context = multiprocessing.get_context("forkserver")
        self._process = context.Process(target=job.main, args=(connection, kind, log))
        with _polling:
            self._process.start()
        assert self._process.pid
        self.pid = self._process.pid

    def poll(self) -> int | None:
        """The exit status; None while the process runs."""
        with _polling:
            return self._process.exitcode

    def wait(self) -> int:
        """Waits for the process to end, and gives its exit status."""
        while (status := self.poll()) is None:
            wait([self._process.sentinel], 0.1)
        return status
