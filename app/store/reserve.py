"""A file that holds room on the disk, since deleting a thing starts with a database write."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RESERVE_BYTES = 4 * 2**20
NAME = "wxaudit.reserve"

_changing = threading.Lock()


def hold(folder: Path) -> None:
    """Grows the reserve file to its full size, unless that would take the last of the disk."""
    with _changing, suppress(OSError), (folder / NAME).open("ab") as file:
        lacking = RESERVE_BYTES - file.tell()
        if lacking > 0 and shutil.disk_usage(folder).free >= lacking + RESERVE_BYTES:
            file.write(os.urandom(lacking))  # zeros would take no room on a compressing disk


@contextmanager
def lent(folder: Path) -> Iterator[None]:
    """Frees half of the reserve for the block if the disk is full, so that some is always left."""
    with _changing, suppress(OSError):
        if shutil.disk_usage(folder).free < RESERVE_BYTES // 4:
            os.truncate(folder / NAME, (folder / NAME).stat().st_size // 2)
    try:
        yield
    finally:
        hold(folder)
