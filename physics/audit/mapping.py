"""Gives Dask the graph of an audit: a task for each snapshot, and a tree that merges the results.

The tree's shape depends only on the number of tasks, so every scheduler adds up alike. Dask merges
as soon as it can, so the results that wait are about as many as the tree is deep.
"""

import os
import pickle
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from ..core.errors import InputError
from ..core.process import tune_for_audits
from .checkpoints import Checkpoints, PartialResult, Span, load_checkpoint
from .request import Executor

Result = TypeVar("Result")
Task = Callable[..., Any]
Merge = Callable[[Any, Any], object]
Finished = Callable[[int], None]
Key = tuple[str, int]

# On a cluster every result is copied and may be sent, so a long audit gives each task several
# snapshots, as long as each thread still gets `TASKS_PER_THREAD` tasks.
LARGEST_GRAIN, TASKS_PER_THREAD = 16, 8

VALUES_WORTH_THREADS = 2e6  # below it, nearly all the time is Python's, and threads only take turns
VALUES_WORTH_PROCESSES = 1e8  # below it, starting processes costs more than the GIL does
# Values in a snapshot so large that two threads seldom wait for the GIL. They share one grid.
LARGE_SNAPSHOT = 5e7

SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A snapshot's fields are no leak, but loky would restart the worker for them after each task.
WORKER_SETTINGS = SINGLE_THREADED | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class Graph(NamedTuple):
    """A Dask graph, with the key of its final result."""

    tasks: dict[Key, tuple[Any, ...]]
    sizes: dict[Key, int]
    """For each leaf, how many of the tasks it stands for."""
    root: Key


@dataclass(frozen=True)
class Work:
    """One stage of an audit: its tasks, and how their results are merged and saved."""

    name: str
    tasks: Sequence[Task]
    merge: Merge
    checkpoints: Checkpoints | None
    shared: Task
    """Gives the arguments that every task takes. They grow with the forecast, so travel once."""

    def graph(
        self,
        place: Callable[[Task], Task] = lambda task: task,
        grain: int = 1,
        copies: bool = False,
    ) -> Graph:
        """The Dask graph. A leaf is a checkpoint, or up to `grain` tasks wrapped by `place`.

        With `copies`, a merge leaves its inputs as they were, so that it can be run twice.
        """
        token = uuid4().hex  # a cluster would take equal keys of two audits for the same work
        # Dask starts with the key that sorts last. Counting down lets readers stream a file.
        top = 10 ** (len(str(len(self.tasks))) + 1) - 1
        saved = self.checkpoints.read() if self.checkpoints else {}
        shared = (f"shared-{token}", 0)
        nodes: dict[Key, tuple[Any, ...]] = {shared: (self.shared,)}
        sizes: dict[Key, int] = {}
        merge = partial(_on_a_copy, self.merge) if copies else self.merge

        def branch(first: int, end: int) -> Key:
            span, key = (first, end), (f"{self.name}-{token}", top - first)
            if span in saved:
                nodes[key], sizes[key] = (partial(load_checkpoint, saved[span]),), end - first
            elif end - first <= grain and not any(first <= a and b <= end for a, b in saved):
                task = partial(_run, self.checkpoints, self.merge, first, self.tasks[first:end])
                nodes[key], sizes[key] = (place(task), shared), end - first
            else:
                middle = first + _half(end - first)
                key = (f"merge-{token}", top - middle)
                halves = branch(first, middle), branch(middle, end)
                nodes[key] = (partial(_merged, self.checkpoints, span, merge), *halves)
            return key

        return Graph(nodes, sizes, branch(0, len(self.tasks)))


def _half(count: int) -> int:
    return (count + 1) // 2


def _run(
    checkpoints: Checkpoints | None,
    merge: Merge,
    first: int,
    tasks: Sequence[Task],
    shared: Sequence[Any],
) -> PartialResult:
    """One branch of the tree, in one process."""
    span, half = (first, first + len(tasks)), _half(len(tasks))
    if len(tasks) > 1:
        earlier = _run(checkpoints, merge, first, tasks[:half], shared)
        later = _run(checkpoints, merge, first + half, tasks[half:], shared)
        return _merged(checkpoints, span, merge, earlier, later)
    began = time.perf_counter()
    part = PartialResult(tasks[0](*shared), time.perf_counter() - began)
    return checkpoints.keep(span, part) if checkpoints else part


def _merged(
    checkpoints: Checkpoints | None,
    span: Span,
    merge: Merge,
    earlier: PartialResult,
    later: PartialResult,
) -> PartialResult:
    unsaved = earlier.unsaved_seconds + later.unsaved_seconds
    part = PartialResult(merge(earlier.result, later.result), unsaved, earlier.files + later.files)
    return checkpoints.keep(span, part) if checkpoints else part


@dataclass(frozen=True)
class Mapper:
    """Runs tasks on one scheduler, and merges their results in a fixed order."""

    compute: Callable[[Work, Finished], PartialResult]
    workers: int
    checkpoints: Checkpoints | None = None

    def __call__(
        self,
        name: str,
        tasks: Sequence[Callable[..., Result]],
        merge: Callable[[Result, Result], object],
        progress: Callable[[float], None] = lambda share: None,
        shared: Sequence[Any] = (),
    ) -> Result:
        """The results of one or more tasks as one. `merge(earlier, later)` changes `earlier`.

        Each task is called with `shared`. Checkpoints go by `name`, so within an audit one name
        means one list of tasks.
        """
        done = 0

        def finished(count: int) -> None:
            nonlocal done
            done += count
            progress(done / len(tasks))

        checkpoints = self.checkpoints and self.checkpoints.of(name)
        work = Work(name, tasks, partial(_in_place, merge), checkpoints, partial(tuple, shared))
        result: Result = self.compute(work, finished).result
        return result


def _fastest_scheduler(workers: int, values: int, snapshots: int) -> str:
    if workers == 1 or 0 < values < VALUES_WORTH_THREADS:
        return "synchronous"
    seldom_wait = workers == 2 and values > LARGE_SNAPSHOT * snapshots
    return "threads" if seldom_wait or values <= VALUES_WORTH_PROCESSES else "processes"


@contextmanager
def mapper(executor: Executor, snapshots: int, values: int = 0) -> Iterator[Mapper]:
    """A Mapper on the executor's scheduler. `values` is how many the tasks will read from files."""
    import dask.local
    import dask.threaded
    from dask.system import CPU_COUNT

    if executor.workers is not None and executor.workers < 1:
        raise InputError(f"workers must be at least 1, not {executor.workers}")
    scheduler, workers = executor.scheduler, min(executor.workers or int(CPU_COUNT), snapshots)
    if scheduler == "auto":
        scheduler = _fastest_scheduler(workers, values, snapshots)
    make_mapper = partial(Mapper, checkpoints=executor.checkpoints)
    with ExitStack() as stack:

        def on_threads(count: int) -> Callable[..., Any]:
            threads = ThreadPoolExecutor(count)
            stack.callback(threads.shutdown, cancel_futures=True)
            return partial(dask.threaded.get, pool=threads)

        if scheduler == "synchronous":
            yield make_mapper(partial(_compute_locally, dask.local.get_sync, None), 1)
        elif scheduler == "threads":
            yield make_mapper(partial(_compute_locally, on_threads(workers), None), workers)
        elif scheduler == "processes":
            from loky import ProcessPoolExecutor

            get = on_threads(workers + 1)  # one more, so that no process waits for a merge
            # A worker may be killed before it has removed what it unpacked, so we do that.
            folder = tempfile.TemporaryDirectory(prefix="wxaudit-", dir=executor.scratch)
            settings = WORKER_SETTINGS | {"TMPDIR": stack.enter_context(folder)}
            # Unlike the standard library's pool, loky's does not run the caller's script again.
            pool = ProcessPoolExecutor(
                workers, initializer=_start_worker, initargs=(os.getpid(),), env=settings
            )
            stack.callback(pool.shutdown, kill_workers=True)
            yield make_mapper(partial(_compute_locally, get, pool), workers)
            pool.shutdown()  # a killed worker leaves its locks behind, and Python warns of them
        else:
            from distributed import Client

            client = stack.enter_context(Client(scheduler, set_as_default=False))
            yield make_mapper(
                partial(_compute_on_cluster, client), max(sum(client.nthreads().values()), 1)
            )


def _in_place(merge: Merge, earlier: Any, later: Any) -> Any:
    merge(earlier, later)
    return earlier


def _on_a_copy(merge: Merge, earlier: Any, later: Any) -> Any:
    return merge(deepcopy(earlier), later)


def _in_pool(pool: Any, task: Task, shared: bytes) -> Any:
    return pool.submit(_with_unpacked, task, shared).result()


def _with_unpacked(task: Task, shared: bytes) -> Any:
    return task(_unpacked(shared))


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _compute_locally(
    get: Callable[..., PartialResult], pool: Any, work: Work, finished: Finished
) -> PartialResult:
    """Merges stay in this process, as sending sums to another costs more than adding them."""
    if pool:
        from loky.backend.reduction import dumps

        work = replace(work, shared=partial(bytes, dumps(work.shared())))
    graph = work.graph(lambda task: partial(_in_pool, pool, task)) if pool else work.graph()

    def after(key: Key, *_: Any) -> None:
        if key in graph.sizes:
            finished(graph.sizes[key])

    return get(graph.tasks, graph.root, callbacks=[(None, None, None, after, None)])


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    tune_for_audits()
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _nothing(result: Any) -> None:
    """Marks a task as done. A future of the task itself would keep its result on the cluster."""


def _compute_on_cluster(client: Any, work: Work, finished: Finished) -> PartialResult:
    from distributed import KilledWorker, as_completed

    threads = max(sum(client.nthreads().values()), 1)
    reported, grain = 0, max(min(len(work.tasks) // (TASKS_PER_THREAD * threads), LARGEST_GRAIN), 1)

    def attempt() -> PartialResult:
        nonlocal reported
        graph, count = work.graph(grain=grain, copies=True), 0
        leaves = {(f"done-{leaf[0]}", leaf[1]): leaf for leaf in graph.sizes}
        marks = {mark: (_nothing, leaf) for mark, leaf in leaves.items()}
        root, *done = client.get(graph.tasks | marks, [graph.root, *marks], sync=False)
        for future, _ in as_completed(done, loop=client.loop, with_results=True):
            count += graph.sizes[leaves[future.key]]
            if count > reported:
                finished(count - reported)
                reported = count
        whole: PartialResult = root.result()
        return whole

    try:
        return attempt()
    except KilledWorker:  # another audit's task may have taken the worker down
        return attempt()
