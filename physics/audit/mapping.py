"""Maps work over snapshots with Dask, a few at a time, so that memory stays flat."""

import ctypes
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from math import ceil
from typing import Any, TypeVar
from uuid import uuid4

from wxaudit.physics.audit.request import Executor
from wxaudit.physics.core.errors import InputError

Result = TypeVar("Result")
Task = Callable[[], Any]

TASKS_PER_WORKER = 1.5  # each one under way holds a copy of the plan or of its sums
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A snapshot's fields are no leak, but loky would restart the worker for them after each task.
WORKER_SETTINGS = SINGLE_THREADED | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


def keep_freed_memory() -> None:
    """Stops glibc from returning each freed field to the system, only to fault it in again."""
    if sys.platform == "linux":
        trim_threshold, mmap_threshold = -1, -3
        with suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(mmap_threshold, 32 << 20)
            mallopt(trim_threshold, 1 << 30)


class Mapper:
    """`start` sets a task going, and gives a function that waits for its result."""

    def __init__(self, start: Callable[[Task], Task], workers: int) -> None:
        self._start, self.workers = start, workers

    def __call__(self, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """Results come in order, so every scheduler adds them up alike."""
        under_way: deque[Task] = deque()
        for task in tasks:
            under_way.append(self._start(task))
            if len(under_way) >= self.workers * TASKS_PER_WORKER:
                yield under_way.popleft()()
        while under_way:
            yield under_way.popleft()()


def _cores() -> int:
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)


@contextmanager
def mapper(executor: Executor, snapshots: int, *, worth_processes: bool) -> Iterator[Mapper]:
    import dask.local
    import dask.threaded

    if executor.workers is not None and executor.workers < 1:
        raise InputError(f"workers must be at least 1, not {executor.workers}")
    scheduler, workers = executor.scheduler, min(executor.workers or _cores(), snapshots)
    if scheduler == "auto":
        scheduler = "synchronous" if workers == 1 else "processes" if worth_processes else "threads"
    if scheduler in ("synchronous", "threads"):
        keep_freed_memory()
    with ExitStack() as stack:

        def on_pool(get: Callable[..., Any]) -> Mapper:
            # Dask's local schedulers block, so each task under way has a thread to wait in.
            waiting = ThreadPoolExecutor(ceil(workers * TASKS_PER_WORKER))
            stack.callback(waiting.shutdown, wait=False)
            return Mapper(lambda task: waiting.submit(_compute, get, task).result, workers)

        if scheduler == "synchronous":
            yield Mapper(lambda task: partial(_compute, dask.local.get_sync, task), 1)
        elif scheduler == "threads":
            threads = ThreadPoolExecutor(workers)
            stack.callback(threads.shutdown, cancel_futures=True)
            yield on_pool(partial(dask.threaded.get, pool=threads))
        elif scheduler == "processes":
            import dask.multiprocessing
            from loky import ProcessPoolExecutor

            # Unlike the standard library's pool, loky's does not run the caller's script again.
            pool = ProcessPoolExecutor(
                workers, initializer=_start_worker, initargs=(os.getpid(),), env=WORKER_SETTINGS
            )
            stack.callback(pool.shutdown, kill_workers=True)
            yield on_pool(partial(dask.multiprocessing.get, pool=pool, optimize_graph=False))
            pool.shutdown()  # a killed worker leaves its locks behind, and Python warns of them
        else:
            from distributed import Client

            client = stack.enter_context(Client(scheduler, set_as_default=False))
            yield Mapper(partial(_on_cluster, client), max(sum(client.nthreads().values()), 1))


def _compute(get: Callable[..., Any], task: Task) -> Any:
    return get({"snapshot": (task,)}, ["snapshot"], callbacks=())[0]


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    keep_freed_memory()
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _on_cluster(client: Any, task: Task) -> Task:
    from distributed import KilledWorker

    future = client.submit(task, key=f"snapshot-{uuid4()}")

    def wait() -> Any:
        try:
            return future.result()
        except KilledWorker:  # another audit's task may have taken the worker down
            return client.submit(task, key=f"snapshot-{uuid4()}").result()

    return wait
