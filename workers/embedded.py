"""The worker and scheduler of `wxaudit serve`, as children that live as long as it does."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wxaudit.app import logs
from wxaudit.app.settings import PREFIX, ServiceSettings

PARENT_PIPE = f"{PREFIX}PARENT_PIPE"
RESTART_SECONDS = 1
STOP_SECONDS = 10


def stop_with_parent() -> None:
    """Ends this process when its parent does, by a pipe that closes even on SIGKILL."""

    def watch(descriptor: int) -> None:
        os.read(descriptor, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if pipe := os.environ.pop(PARENT_PIPE, None):
        threading.Thread(target=watch, args=[int(pipe)], daemon=True).start()


def _keep_running(
    role: str, settings: ServiceSettings, pipe: int, stopping: threading.Event
) -> None:
    command = [sys.executable, "-P", "-m", "wxaudit", role, "--data-dir", str(settings.data_dir)]
    while not stopping.is_set():
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            pass_fds=[pipe],
            env=os.environ | {PARENT_PIPE: str(pipe)},
        )
        while child.poll() is None and not stopping.wait(RESTART_SECONDS):
            pass
        if not stopping.wait(RESTART_SECONDS):
            logs.warning(f"restarting the {role}", exit_status=child.returncode)
        try:
            child.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


@contextmanager
def children(settings: ServiceSettings) -> Iterator[None]:
    """Keeps a worker and a scheduler running for the block, and restarts one that ends."""
    stopping = threading.Event()
    watched, held = os.pipe()
    keepers = [
        threading.Thread(target=_keep_running, args=[role, settings, watched, stopping])
        for role in ("worker", "scheduler")
    ]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(held)
        for keeper in keepers:
            keeper.join()
