"""A worker's slot for maps, which keeps one audit's files open in a subprocess between requests."""

import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from wxaudit.app import logs
from wxaudit.app.problems import Problem, Refusal, problem
from wxaudit.app.service import Service
from wxaudit.app.sources import REMOTE
from wxaudit.app.store import audits, map_requests
from wxaudit.app.store.folders import maps_folder
from wxaudit.app.store.tables import Audit, MapRequest, StoredDataset, new_id
from wxaudit.physics.core.errors import InputError

from . import scratch
from .attempts import files_of, require_readable
from .protocol import Drawn, Failed, Job, MapWanted
from .supervision import MapSubprocess

QUICK_POLL_SECONDS, SLOW_POLL_SECONDS = 0.025, 0.2
QUICK_FOR_SECONDS = 60  # after a map, while its user is likely to ask for the next
# A request waits this long for a slot that has its audit open; longer before one is closed for it.
GRACE_IF_EMPTY, GRACE_IF_OPEN = 0.3, 1.5
REFERENCE_DELETED = "The reference's dataset has been deleted or has expired."
REWRITTEN = "A file of the {role} has changed since the audit, so this may not match its report."


class OpenedFor(NamedTuple):
    """What a subprocess has open. A request for anything else needs a new one."""

    audit: str
    datasets: tuple[str, ...]
    changed: tuple[float, ...]


@dataclass
class Opened:
    """A subprocess, what it has open, and how to end it."""

    purpose: OpenedFor
    process: MapSubprocess
    resources: ExitStack


class MapSlot:
    """Draws the maps that are asked for, until none has been for a while."""

    def __init__(self, service: Service, worker: str, stopping: threading.Event) -> None:
        self.service, self.worker, self.stopping = service, worker, stopping
        self._opened: Opened | None = None

    def run(self) -> None:
        """Answers requests. With nothing open, it gives up soon after the last has been taken."""
        last_busy = time.monotonic()
        try:
            while not self.stopping.is_set():
                audit = self._opened.purpose.audit if self._opened else None
                grace = GRACE_IF_OPEN if audit else GRACE_IF_EMPTY
                if request := map_requests.claim(self.service, self.worker, audit, grace):
                    self._answer(request)
                    last_busy = time.monotonic()
                    continue
                idle = time.monotonic() - last_busy
                if idle > (self.service.settings.map_idle_seconds if audit else GRACE_IF_OPEN):
                    return
                is_quick = idle < QUICK_FOR_SECONDS
                self.stopping.wait(QUICK_POLL_SECONDS if is_quick else SLOW_POLL_SECONDS)
        finally:
            self._close()

    def _close(self) -> None:
        if self._opened:
            self._opened.resources.close()
            self._opened = None

    def _answer(self, request: MapRequest) -> None:
        with logs.context(audit_id=request.audit):
            try:
                result = self._draw(request)
            except Refusal as refusal:
                result = refusal.problem
            except InputError as error:
                result = problem("input_refused", str(error))
            except Exception as error:
                logs.exception("map failed")
                result = problem("internal", f"The map's worker met {type(error).__name__}.")
            map_requests.answer(self.service, request.id, result)

    def _draw(self, request: MapRequest) -> str | Problem:
        with self.service.database.read() as session:
            audit = session.get(Audit, request.audit)
            datasets = audits.datasets_of(session, audit) if audit else {}
        if audit is None or "forecast" not in datasets:
            return problem("gone", map_requests.FORECAST_DELETED)
        datasets.pop("truth", None)
        require_readable(self.service, audit.team, datasets, audit.options)
        changed = {role: self._last_change(dataset) for role, dataset in datasets.items()}
        began = (audit.started_at or audit.created_at).timestamp()
        notes = [REWRITTEN.format(role=role) for role, when in changed.items() if when > began]
        notes += [REFERENCE_DELETED] * bool(audit.reference_name and not audit.reference)

        purpose = OpenedFor(audit.id, tuple(d.id for d in datasets.values()), (*changed.values(),))
        if not (self._opened and self._opened.purpose == purpose and self._opened.process.is_alive):
            self._close()
            self._opened = self._open(purpose, audit, datasets)
        ending = self._opened.process.draw(MapWanted(view=request.view, notes=notes), self._goes_on)
        if not self._opened.process.is_alive:
            self._close()
        if isinstance(ending, Drawn):
            return ending.content
        if isinstance(ending, Failed):
            if ending.traceback:
                logs.warning("subprocess failed", traceback=ending.traceback)
            return ending.error
        return problem("unavailable", f"The map was not drawn, because {ending.cause}. Ask again.")

    def _goes_on(self) -> bool:
        return not self.stopping.is_set()

    def _last_change(self, dataset: StoredDataset) -> float:
        """When a local file that is read in place last changed, in seconds; 0 if there is none."""
        roots = self.service.source_roots(dataset.team)
        local = [uri for uri in dataset.uris if not REMOTE.fullmatch(uri)]
        listed = [roots.files(uri) for uri in local]
        for uri, files in zip(local, listed, strict=True):
            if not files:
                raise Refusal("gone", f"{uri} is no longer there, so no map can be drawn.")
        return max((file.changed or 0 for files in listed for file in files), default=0)

    def _open(self, purpose: OpenedFor, audit: Audit, datasets: dict[str, StoredDataset]) -> Opened:
        settings = self.service.settings
        folder = maps_folder(settings.scratch_dir, new_id())
        job = Job(
            kind="map",
            inputs={role: files_of(self.service, dataset) for role, dataset in datasets.items()},
            options=audit.options,
            folder=str(folder),
            checkpoint_folder=str(folder),
            checkpoint_seconds=settings.checkpoint_seconds,
            dask_scheduler="threads",
            dask_workers=settings.dask_workers,
            undated=audit.created_at,
        )
        with ExitStack() as resources:
            resources.enter_context(scratch.held(folder))
            process = MapSubprocess(job, settings)
            resources.callback(process.close)
            return Opened(purpose, process, resources.pop_all())
