"""One attempt at an audit or an inspection, from the claimed row to the recorded ending."""

import shutil
import threading
from collections import Counter
from collections.abc import Mapping

from sqlalchemy import update

from wxaudit.app import logs
from wxaudit.app.awaited import Shortfall
from wxaudit.app.contents import Found
from wxaudit.app.problems import DISK_FULL, Refusal, is_disk_full, problem
from wxaudit.app.queue import RUN_AUDITS
from wxaudit.app.service import Service
from wxaudit.app.store import audits, expectations, garbage, profiles, queue_order, runs
from wxaudit.app.store.folders import work_folder
from wxaudit.app.store.tables import Audit, Json, StoredDataset, StoredProfile
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.core.redaction import redact
from wxaudit.physics.report.history.baseline import WINDOW

from . import arrival, leases, scratch
from .protocol import (
    Audited,
    Calibrated,
    Described,
    Ending,
    Failed,
    Files,
    History,
    HistoryWanted,
    Interrupted,
    Job,
    Opened,
    Progress,
)
from .supervision import Subprocess


def require_readable(
    service: Service, team: str, datasets: Mapping[str, StoredDataset], options: Json
) -> None:
    """Checks the source roots again, file by file: links, wildcards and roots may have changed."""
    roots = service.source_roots(team)
    for uri in [uri for dataset in datasets.values() for uri in dataset.uris]:
        roots.require_every_file(uri)
    for path in parse_options(options).paths():
        roots.require_every_file(str(path))


def files_of(service: Service, dataset: StoredDataset) -> Files:
    """Where a subprocess finds a dataset's files, and what it calls them."""
    if dataset.uris:
        return Files(paths=dataset.uris)
    names, seen = [], Counter[str]()
    for file in dataset.files:
        name = file["name"]
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    paths = [service.storage.locate(dataset.key(index)) for index in range(len(names))]
    return Files(paths=paths, names=names)


class Attempt:
    """One attempt at a claimed audit or inspection."""

    def __init__(
        self, service: Service, work: Audit | StoredDataset, stopping: threading.Event
    ) -> None:
        self.service = service
        self.work = work
        self.stopping = stopping
        self.lease = leases.Lease(service, work)
        self.folder = scratch.folder_of(service, work)
        self.found: Found | None = None
        self.shortfall: Shortfall | None = None
        self.progress = self.resumed_at = work.progress if isinstance(work, Audit) else 0.0

    def run(self) -> None:
        """Runs the job in a subprocess while holding its lease, and records how it ended."""
        kind = "audit" if isinstance(self.work, Audit) else "dataset"
        with logs.context(**{f"{kind}_id": self.work.id}), self.lease:
            logs.info(f"{kind} claimed", attempt=self.work.attempts)
            try:
                # The folder goes first: it may be what leaves the database no room for the ending.
                with scratch.held(self.folder):
                    ending = self._supervise()
                    if self._waits_again(ending):
                        return
                    if isinstance(ending, Audited):
                        self._record_report(ending)
                        return
                    if isinstance(ending, Calibrated):
                        self._record_profile(ending)
                        return
            except (Refusal, InputError) as error:
                ending = Failed(error=problem("input_refused", str(error)))
            except Exception as error:
                logs.exception("attempt failed")
                ending = Interrupted(cause=f"its worker met {type(error).__name__}")
                if is_disk_full(error):
                    ending = Failed(error=problem("resource_limit", DISK_FULL))
            if not isinstance(ending, Described) and self._outlasted_storage_outage():
                ending = Interrupted(cause="the storage was unreachable", counts=False)
            self._record(ending)

    def _is_wanted(self) -> bool:
        return self.lease.is_held and not self.stopping.is_set()

    def _outlasted_storage_outage(self) -> bool:
        """Waits until the storage works, and says whether it was down.

        An outage looks like a bad file, and would fail the whole queue in a moment.
        """
        was_down = False
        while True:
            try:
                self.service.storage.check()
                return was_down
            except Exception as error:
                logs.warning("storage unreachable", error=str(error))
                was_down, self.lease.news = True, self._stage("waiting for storage", 0.0)
            self.stopping.wait(self.service.settings.tick_seconds)
            if not self._is_wanted():
                return True

    def _stage(self, name: str, fraction: float) -> dict[str, object]:
        self.progress = max(self.progress, fraction)
        return {"stage": name, "progress": self.progress} if isinstance(self.work, Audit) else {}

    def _datasets(self) -> Mapping[str, StoredDataset]:
        if isinstance(self.work, StoredDataset):
            return {"forecast": self.work}
        with self.service.database.read() as session:
            return audits.datasets_of(session, self.work)

    def _supervise(self) -> Ending:
        settings, datasets = self.service.settings, self._datasets()
        audit = self.work if isinstance(self.work, Audit) else None
        options = audit.options if audit else {}
        require_readable(self.service, self.work.team, datasets, options)
        job = Job(
            kind="audit" if audit else "inspection",
            calibrates=bool(audit and audit.calibrates),
            profile=self._profile(audit.profile) if audit and audit.profile else None,
            profile_name=redact(audit.profile_name) if audit else None,
            inputs={role: files_of(self.service, dataset) for role, dataset in datasets.items()},
            options=options,
            folder=str(self.folder),
            checkpoint_folder=str(work_folder(settings.checkpoint_dir, self.work.id)),
            checkpoint_seconds=settings.checkpoint_seconds,
            dask_scheduler=settings.dask_scheduler,
            dask_workers=settings.dask_workers,
            has_history=bool(audit and audit.model),
            is_scheduled=bool(audit and audit.arrival),
            undated=(audit and audit.time) or datasets["forecast"].created_at,
        )
        return Subprocess(job, settings).run(
            is_wanted=self._is_wanted,
            on_progress=self._note_progress,
            on_opened=self._note_opened,
            history=self._history,
        )

    def _profile(self, id: str) -> str | None:
        with self.service.database.read() as session:
            return session.get_one(StoredProfile, id).content

    def _record_profile(self, ending: Calibrated) -> None:
        with self.lease.writing() as (session, audit):
            if isinstance(audit, Audit):
                profiles.fill(session.get_one(StoredProfile, audit.calibrates), ending.profile)
                audit.progress = 1.0
                audits.finish(session, audit, "succeeded")

    def _note_progress(self, progress: Progress) -> None:
        fraction = min(progress.fraction, 0.99)
        stage = "resuming" if fraction < self.resumed_at else progress.stage
        self.lease.news = self._stage(stage, fraction)

    def _note_opened(self, opened: Opened) -> Interrupted | None:
        self.found = opened.found
        return self._unless_whole()

    def _unless_whole(self) -> Interrupted | None:
        """Stops a scheduled audit whose files are not its whole run."""
        if self.found and isinstance(self.work, Audit):
            with self.service.database.read() as session:
                self.shortfall = expectations.shortfall(session, self.work, self.found)
        return Interrupted(cause=self.shortfall.text, counts=False) if self.shortfall else None

    def _history(self, wanted: HistoryWanted) -> History | Interrupted | None:
        """The model's earlier runs; None while one of the series is still being audited."""
        audit = self.work
        assert isinstance(audit, Audit)
        if audit.series and audit.time is None and audit.series_time != wanted.start:
            # Inspection failed, or the audit's read options have changed the start.
            with self.lease.writing() as (_, row):
                if isinstance(row, Audit):
                    row.series_time = audit.series_time = wanted.start
        with self.service.database.read() as session:
            ahead = queue_order.ahead_in_series(session, audit)
            if "queued" in ahead:  # waiting here could keep it from ever getting a slot
                return Interrupted(cause="an earlier run goes first", counts=False)
            if ahead:
                self.lease.news = self._stage("waiting for earlier runs", 0.99)
                return None
            earlier = runs.earlier(session, audit, wanted.setup, wanted.start, WINDOW)
        # Only now is it known what the runs just before this one held.
        return self._unless_whole() or History(runs=earlier)

    def _waits_again(self, ending: Ending) -> bool:
        """Sends a scheduled audit back to wait, if its files fall short or have changed."""
        if not isinstance(self.work, Audit) or self.work.arrival is None:
            return False
        shortfall = self.shortfall
        if isinstance(ending, Failed) and ending.error.code == "input_refused":
            shortfall = Shortfall(kind="unreadable", text=ending.error.detail)  # or half written
        if arrival.has_changed(self.service, self.work):
            shortfall = None
        elif shortfall is None:
            return False
        checkpoints = work_folder(self.service.settings.checkpoint_dir, self.work.id)
        shutil.rmtree(checkpoints, ignore_errors=True)
        with self.lease.writing() as (session, audit):
            if isinstance(audit, Audit):
                arrival.wait_again(session, audit, shortfall)
        arrival.drop_datasets(self.service, self.work)
        return True

    def _record(self, ending: Described | Failed | Interrupted) -> None:
        if isinstance(ending, Failed) and ending.traceback:
            logs.warning("subprocess failed", traceback=ending.traceback)
        with self.lease.writing() as (session, work):
            if work is None:
                return
            if isinstance(ending, Failed):
                leases.fail(session, work, ending.error)
            elif isinstance(ending, Interrupted):
                leases.release(session, work, ending, self.service.settings.max_attempts)
            elif isinstance(work, StoredDataset):
                work.status, work.lease_until = "ready", None
                work.description = ending.description.model_dump(mode="json")
                its_audits = update(Audit).filter_by(forecast=work.id)
                if work.uris:  # only now is it known which files a pattern names
                    session.execute(its_audits.values(forecast_files=work.file_names))
                undated = its_audits.filter_by(status="queued")
                undated = undated.where(Audit.series.is_not(None), Audit.series_time.is_(None))
                session.execute(undated.values(series_time=work.start))
        if isinstance(self.work, StoredDataset):  # a batch may have waited to learn this start
            self.service.queue.wake(RUN_AUDITS, self.service.settings.audit_slots)

    def _record_report(self, ending: Audited) -> None:
        assert isinstance(self.work, Audit)
        prefix, summary = self.work.output_prefix, ending.summary
        with garbage.provisional(self.service, [prefix]):
            for name in ending.outputs:
                self.service.storage.put(self.folder / name, f"{prefix}/{name}")
            with self.lease.writing() as (session, audit):
                if not isinstance(audit, Audit):
                    return
                garbage.keep(session, prefix)
                audit.verdict, audit.outputs, audit.progress = summary.verdict, ending.outputs, 1.0
                kept = ending.model_dump(mode="json", include={"contents", "reason", "regression"})
                runs.record(session, audit, summary, **kept)
                audits.finish(session, audit, "succeeded")
