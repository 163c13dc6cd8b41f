"""The two Celery processes: the worker, and the scheduler with its beat.

Both use the thread pool. Their tasks only supervise and wait, and the scheduler has a queue of
its own, so that long audits cannot hold up a due time or a webhook.
"""

import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from celery import signals
from celery.beat import Service as Beat
from celery.exceptions import SecurityWarning
from sqlalchemy import delete

from wxaudit.app import logs
from wxaudit.app.queue import (
    AWAIT_FILES,
    CONTROL_QUEUE,
    DRAW_MAPS,
    INSPECT_DATASETS,
    RUN_AUDITS,
    WORK_QUEUE,
)
from wxaudit.app.service import Service
from wxaudit.app.store import comparisons, heartbeats
from wxaudit.app.store.tables import Audit, Heartbeat, StoredDataset, new_id

from . import arrival, forking, leases, retention, scratch, timekeeping, watching, webhooks
from .attempts import Attempt
from .leases import Work
from .maps import MapSlot

TICKS_BETWEEN_CLEANINGS = 20


class _Process:
    def __init__(self, service: Service, role: str) -> None:
        self.service = service
        self.role = role
        self.id = new_id()
        self.stopping = threading.Event()
        # One spare, to drop wake-ups that find their slots taken.
        self._threads = 1

    def add_task(self, name: str, action: Callable[[], None], slots: int = 1) -> None:
        free = threading.Semaphore(slots)
        self._threads += slots

        def task() -> None:
            if free.acquire(blocking=False):
                try:
                    action()
                except Exception:
                    logs.exception("task failed", task=name)
                finally:
                    free.release()

        self.service.queue.celery.task(task, name=name, shared=False)

    def beat(self) -> None:
        with self.service.database.write() as session:
            heartbeats.beat(session, self.id, self.role)

    def consume(self, queue: str, beside: Callable[[], None]) -> int:
        """Runs until SIGINT or SIGTERM, with `beside` in a thread once the broker has answered."""
        companion = threading.Thread(target=beside, daemon=True)
        # A receiver of `setup_logging` makes Celery leave the logging as it is.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(lambda **_: companion.start(), weak=False)
        signals.worker_shutting_down.connect(lambda **_: self.stopping.set(), weak=False)
        # Every other role runs as whoever starts it, root included, without remark.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        worker = self.service.queue.celery.Worker(
            queues=[queue],
            pool_cls="threads",
            concurrency=self._threads,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        logs.info("started")
        try:
            worker.start()
            # Celery counts Ctrl-C as a failure, but a stop that was asked for is none.
            return 0 if self.stopping.is_set() else int(worker.exitcode or 0)
        finally:
            self.stopping.set()
            self.service.queue.close()
            with suppress(Exception), self.service.database.write() as session:
                session.execute(delete(Heartbeat).filter_by(id=self.id))


def run_worker(service: Service) -> int:
    """Runs a worker until it is stopped, which hands its running audits back to the queue."""
    process, settings = _Process(service, "worker"), service.settings

    def drain(table: type[Work]) -> None:
        while not process.stopping.is_set() and (work := leases.claim(service, table)):
            Attempt(service, work, process.stopping).run()

    def draw_maps() -> None:
        MapSlot(service, process.id, process.stopping).run()

    def beat_and_recover() -> None:
        service.queue.wake(RUN_AUDITS, settings.audit_slots)
        service.queue.wake(INSPECT_DATASETS, settings.inspection_slots)
        while not process.stopping.is_set():
            try:
                process.beat()
                scratch.recover(service)
            except Exception as error:
                logs.warning("heartbeat failed", error=str(error))
            process.stopping.wait(settings.lease_seconds / 4)

    # Before any claim, so that what this host was doing goes ahead of newer work.
    scratch.recover(service)
    process.add_task(RUN_AUDITS, lambda: drain(Audit), settings.audit_slots)
    process.add_task(INSPECT_DATASETS, lambda: drain(StoredDataset), settings.inspection_slots)
    process.add_task(DRAW_MAPS, draw_maps, settings.map_slots)
    with forking.server():
        return process.consume(WORK_QUEUE, beat_and_recover)


def run_scheduler(service: Service) -> int:
    """Runs a scheduler until it is stopped. Any number may run, as each step takes locks."""
    process, celery = _Process(service, "scheduler"), service.queue.celery
    tick_seconds = service.settings.tick_seconds

    def tick() -> None:
        process.beat()
        timekeeping.reconcile(service)
        timekeeping.make_due_audits(service)

    def run_beat() -> None:
        service.queue.wake("wxaudit.tick")
        Beat(celery, max_interval=tick_seconds, scheduler_cls="celery.beat:Scheduler").start()

    periodic = {}
    for name, action, ticks in (
        ("wxaudit.tick", tick, 1),
        (AWAIT_FILES, partial(arrival.await_files, service), 1),
        ("wxaudit.watch_runs", partial(watching.watch_runs, service), 1),
        ("wxaudit.deliver_webhooks", partial(webhooks.deliver_due, service), 1),
        ("wxaudit.store_comparisons", partial(comparisons.store_finished, service), 1),
        ("wxaudit.clean", partial(retention.clean, service), TICKS_BETWEEN_CLEANINGS),
    ):
        process.add_task(name, action)
        periodic[name] = {"task": name, "schedule": ticks * tick_seconds}
    celery.conf.update(beat_schedule=periodic, result_expires=None)
    return process.consume(CONTROL_QUEUE, run_beat)
