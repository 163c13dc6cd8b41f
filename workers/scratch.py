"""Each attempt's working folder. Its lock tells at once when a worker on this host has died."""

import fcntl
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select

from wxaudit.app.service import Service
from wxaudit.app.store.datasets import UNFINISHED
from wxaudit.app.store.folders import maps_folders, own_entries, work_folder
from wxaudit.app.store.tables import Audit, Leased, StoredDataset

from . import leases
from .protocol import Interrupted

# By host, because some shared file systems keep each host's locks apart.
LOCK = f"{socket.gethostname()}.lock"


def folder_of(service: Service, work: Leased) -> Path:
    """The working folder of the current attempt at an audit or inspection."""
    return work_folder(service.settings.scratch_dir, work.id, work.attempts)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Makes and locks a working folder for the block, and removes it afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "new.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "new.lock").rename(folder / LOCK)
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    try:
        with (folder / LOCK).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return (folder / LOCK).exists()
    except (BlockingIOError, FileNotFoundError):
        return False


def recover(service: Service) -> None:
    """Re-queues what dead workers held before its leases end, and clears their folders."""
    unowned = set(own_entries(service.settings.scratch_dir))
    with service.database.read() as session:
        leased: list[Audit | StoredDataset] = [
            *session.scalars(select(Audit).where(Audit.lease_until.is_not(None))),
            *session.scalars(select(StoredDataset).where(StoredDataset.lease_until.is_not(None))),
        ]
    for work in leased:
        if _is_abandoned(folder := folder_of(service, work)):
            with leases.Lease(service, work).writing() as (session, row):
                if row:
                    why = Interrupted(cause="its worker died")
                    leases.release(session, row, why, service.settings.max_attempts)
        else:
            unowned.discard(folder)
    unowned.update(filter(_is_abandoned, maps_folders(service.settings.scratch_dir)))
    for folder in (*unowned, *_spent_checkpoints(service)):
        shutil.rmtree(folder, ignore_errors=True)


def _spent_checkpoints(service: Service) -> list[Path]:
    folders = {id: folder for folder, id in own_entries(service.settings.checkpoint_dir).items()}
    unfinished = select(Audit.id).where(Audit.id.in_(folders), Audit.status.in_(UNFINISHED))
    with service.database.read() as session:
        return [folders[id] for id in folders.keys() - set(session.scalars(unfinished))]
