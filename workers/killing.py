"""Ends the processes that a job started."""

from collections.abc import Iterable
from contextlib import suppress

import psutil


def kill_family(members: Iterable[psutil.Process]) -> None:
    """Kills the processes, except a resource tracker, which cleans up after them and ends."""
    for member in members:
        with suppress(psutil.Error):
            if not any("resource_tracker import main" in word for word in member.cmdline()):
                member.kill()
