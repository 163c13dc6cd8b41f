"""Runs a job in a process of its own, and holds it to its time and memory."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from wxaudit.app.problems import problem
from wxaudit.app.settings import ServiceSettings

from .forking import SERVER_LOST, Child
from .killing import kill_family
from .protocol import (
    MESSAGE,
    Drawn,
    Ending,
    Failed,
    History,
    HistoryWanted,
    Interrupted,
    Job,
    MapWanted,
    Opened,
    Progress,
)

POLL_SECONDS = 0.25
# Finding children means reading every process on the machine.
CHILD_SCAN_SECONDS = 2
SHARE_OF_MEMORY = 0.8
LOG_TAIL_BYTES = 4000
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
LESS_WORK = {
    "audit": "ask for fewer checks",
    "inspection": "audit the dataset all the same",
    "map": "outline no regime",
}
FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def memory_limit_mb(settings: ServiceSettings) -> int:
    """A job's memory limit: as set, or else an equal share of the machine or container."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(CGROUP_LIMIT.read_text()))
    return settings.audit_memory_mb or int(SHARE_OF_MEMORY * total / settings.audit_slots / 1e6)


class Subprocess:
    """One job in a process of its own, held to its limits of time and memory."""

    def __init__(self, job: Job, settings: ServiceSettings) -> None:
        self._job = job
        self._settings = settings
        self._memory_mb = memory_limit_mb(settings)
        self._seconds = getattr(settings, f"{job.kind}_timeout_seconds")
        self._deadline = 0.0
        self._niceness = settings.audit_niceness
        self._log = Path(job.folder) / "output.log"
        # Remembered, because nothing leads to the children once their parent has been killed.
        self._processes: set[psutil.Process] = set()
        self._next_child_scan = 0.0

    def run(
        self,
        *,
        is_wanted: Callable[[], bool],
        on_progress: Callable[[Progress], None],
        on_opened: Callable[[Opened], Interrupted | None],
        history: Callable[[HistoryWanted], History | Interrupted | None],
    ) -> Ending:
        """Runs the job until it ends or is no longer wanted, and then kills all its processes."""
        connection, far_end = Pipe()
        with connection:
            with far_end:
                process = self._start(far_end)
            try:
                connection.send_bytes(self._job.model_dump_json().encode())
                next_poll, asked = 0.0, None
                while is_wanted():
                    if asked:
                        answer = history(asked)
                        if isinstance(answer, Interrupted):
                            return answer
                        if answer is None:  # the wait is not counted against the time limit
                            self._deadline += POLL_SECONDS
                        else:
                            connection.send_bytes(answer.model_dump_json().encode())
                            asked = None
                    if time.monotonic() >= next_poll:
                        next_poll = time.monotonic() + POLL_SECONDS
                        if overrun := self._overrun(process):
                            return Failed(error=problem("resource_limit", overrun))
                    has_ended = process.poll() is not None
                    if not connection.poll(POLL_SECONDS):
                        if has_ended:
                            return self._ending_of_dead_process(process)
                        continue
                    message = MESSAGE.validate_json(connection.recv_bytes())
                    if isinstance(message, Progress):
                        on_progress(message)
                    elif isinstance(message, Opened):
                        if stopped := on_opened(message):
                            return stopped
                    elif isinstance(message, HistoryWanted):
                        asked = message
                    else:
                        assert not isinstance(message, Drawn)
                        return message
                return Interrupted(cause="its worker stopped", counts=False)
            except (EOFError, ConnectionError):
                return self._ending_of_dead_process(process)
            finally:
                self._kill(process)

    def _start(self, connection: Connection) -> Child:
        self._log.touch()
        process = Child(connection, self._job.kind, self._log)
        self._deadline = time.monotonic() + self._seconds
        self._find_processes(process)
        niceness = os.getpriority(os.PRIO_PROCESS, 0) + self._niceness
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
        return process

    def _find_processes(self, process: Child) -> None:
        self._next_child_scan = time.monotonic() + CHILD_SCAN_SECONDS
        if process.poll() is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                self._processes.update([root, *root.children(recursive=True)])

    def _overrun(self, process: Child) -> str | None:
        if time.monotonic() >= self._next_child_scan:
            self._find_processes(process)
        resident = 0
        for member in self._processes:
            with suppress(psutil.Error):
                resident += member.memory_info().rss
        if resident > self._memory_mb * 1e6:
            return (
                f"The {self._job.kind} needed more than its {self._memory_mb} MB of memory. Raise "
                "WXAUDIT_AUDIT_MEMORY_MB, lower WXAUDIT_DASK_WORKERS, or ask for fewer checks."
            )
        if time.monotonic() > self._deadline:
            return (
                f"The {self._job.kind} took more than its {self._seconds:g} seconds. Raise "
                f"WXAUDIT_{self._job.kind.upper()}_TIMEOUT_SECONDS, or {LESS_WORK[self._job.kind]}."
            )
        return None

    def _ending_of_dead_process(self, process: Child) -> Failed | Interrupted:
        status = process.wait()
        if -status in FROM_OUTSIDE or status == SERVER_LOST:
            return Interrupted(cause="its process was killed, perhaps for lack of memory")
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        detail = (
            f"The {self._job.kind} crashed ({how}). The usual cause is a damaged file that the "
            "library reading it could not survive; try writing the file again."
        )
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - LOG_TAIL_BYTES))
            tail = log.read().decode(errors="replace")
        return Failed(error=problem("internal", detail), traceback=tail)

    def _kill(self, process: Child) -> None:
        self._find_processes(process)
        kill_family(self._processes)
        process.wait()


class MapSubprocess(Subprocess):
    """A process that stays to draw one map after another, each within the limits."""

    def __init__(self, job: Job, settings: ServiceSettings) -> None:
        super().__init__(job, settings)
        self._niceness = 0  # somebody is waiting
        self._connection, far_end = Pipe()
        with far_end:
            self._process = self._start(far_end)
        self._connection.send_bytes(job.model_dump_json().encode())

    @property
    def is_alive(self) -> bool:
        """Whether it can draw another map."""
        return self._process.poll() is None

    def draw(
        self, wanted: MapWanted, is_wanted: Callable[[], bool]
    ) -> Drawn | Failed | Interrupted:
        """Asks for a map and waits for it. The process is killed if it passes a limit."""
        self._deadline = time.monotonic() + self._seconds
        try:
            self._connection.send_bytes(wanted.model_dump_json().encode())
            while True:
                if overrun := self._overrun(self._process):
                    self.close()
                    return Failed(error=problem("resource_limit", overrun))
                if not is_wanted():
                    self.close()
                    return Interrupted(cause="its worker stopped")
                if self._connection.poll(POLL_SECONDS):
                    break
            answer = MESSAGE.validate_json(self._connection.recv_bytes())
        except (EOFError, ConnectionError):
            return self._ending_of_dead_process(self._process)
        assert isinstance(answer, Drawn | Failed | Interrupted)
        return answer

    def close(self) -> None:
        """Ends the process."""
        self._connection.close()
        self._kill(self._process)
