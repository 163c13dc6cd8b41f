"""Clears the API's disk of uploads that will never finish."""

import os
import shutil
import threading
import time
from contextlib import suppress

from sqlalchemy import select

from .. import logs
from ..service import Service
from . import reserve
from .folders import own_entries
from .tables import Upload

QUIET_SECONDS = 3600


def sweep(service: Service) -> None:
    """Removes the uploads that cannot be resumed and have been quiet for an hour."""
    entries = own_entries(service.settings.spool_dir)
    with service.database.read() as session:
        resumable = set(session.scalars(select(Upload.id).filter_by(is_complete=False)))
    for entry, id in entries.items():
        with suppress(FileNotFoundError):
            touched = max(path.stat().st_ctime for path in [entry, *entry.glob("*")])
            if id not in resumable and time.time() - touched > QUIET_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)


def keep_sweeping(service: Service) -> None:
    """Starts a thread that sweeps, and refills the disk's reserve, every hour."""

    def loop() -> None:
        while True:
            try:
                sweep(service)
            except Exception:
                logs.exception("spool not swept")
            time.sleep(QUIET_SECONDS)
            reserve.hold(service.settings.data_dir)

    reserve.hold(service.settings.data_dir)
    threading.Thread(target=loop, daemon=True).start()
