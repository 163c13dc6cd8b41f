"""The Celery broker. A message only wakes a worker; the work itself is a row in SQL.

A woken worker takes the first row in line, so a lost or repeated message costs nothing, and an
interrupted audit keeps its turn.
"""

import fcntl
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from celery import Celery
from kombu.transport.sqlalchemy import Transport as SqlTransport

from . import logs
from .settings import ServiceSettings

WORK_QUEUE = "wxaudit.work"
CONTROL_QUEUE = "wxaudit.control"
RUN_AUDITS = "wxaudit.run_audits"
INSPECT_DATASETS = "wxaudit.inspect_datasets"
DRAW_MAPS = "wxaudit.draw_maps"
AWAIT_FILES = "wxaudit.await_files"

# More wake-ups than a deployment has slots would be dropped unread.
MOST_WAKE_UPS = 32
WAKE_UP_LIFE_SECONDS = 300


class Queue:
    """The connection to the broker, through which workers and schedulers are woken."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._file = None if settings.broker_url else settings.data_dir / "broker.sqlite"
        self.celery = Celery("wxaudit", set_as_current=False)
        self.celery.conf.update(
            broker_url=settings.broker_url or f"sqla+sqlite:///{self._file}",
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            task_default_queue=CONTROL_QUEUE,
            task_routes={
                task: {"queue": WORK_QUEUE} for task in (RUN_AUDITS, INSPECT_DATASETS, DRAW_MAPS)
            },
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=16,
        )
        self._sender = ThreadPoolExecutor(1, "wake")
        if self._file:
            # This transport takes no polling interval as an option.
            SqlTransport.polling_interval = 0.25
            self._declare_queues()
        elif self.celery.conf.broker_url.startswith("redis"):
            self.celery.conf.broker_transport_options = {
                "socket_connect_timeout": 5,
                "socket_timeout": 30,
                "socket_keepalive": True,
            }

    def _declare_queues(self) -> None:
        """Processes that first open a new SQLite broker together would race to make its tables."""
        with open(f"{self._file}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._execute("PRAGMA journal_mode=WAL")
            with self.celery.connection_for_write() as connection:
                for name in (WORK_QUEUE, CONTROL_QUEUE):
                    connection.default_channel.queue_declare(name)

    def _execute(self, statement: str) -> None:
        if self._file:
            with closing(sqlite3.connect(self._file, timeout=30, isolation_level=None)) as database:
                database.execute(statement)

    def wake(self, task: str, times: int = 1) -> None:
        """Sends wake-ups. It never blocks or fails: the scheduler repeats them while work waits."""
        self._sender.submit(self._send, task, min(times, MOST_WAKE_UPS))

    def _send(self, task: str, times: int) -> None:
        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                for _ in range(times):
                    self.celery.send_task(task, connection=connection, expires=WAKE_UP_LIFE_SECONDS)
        except Exception as error:
            logs.warning("broker unreachable", error=str(error))

    def check(self) -> None:
        """Raises if the broker cannot be reached."""
        with self.celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            connection.default_channel.queue_declare(WORK_QUEUE)

    def prune(self) -> None:
        """Deletes delivered messages, which the SQLite transport would keep for ever."""
        self._execute("DELETE FROM kombu_message WHERE NOT visible")

    def close(self) -> None:
        """Stops sending, and drops the wake-ups that are still waiting."""
        self._sender.shutdown(wait=False, cancel_futures=True)
