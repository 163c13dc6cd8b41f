"""Gives Dask the graph of an audit: a task for each snapshot, and a tree that merges the results.

The tree's shape depends only on the number of tasks, so every scheduler adds up alike. Dask merges
as soon as it can, so the results that wait are about as many as the tree is deep.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from wxaudit.physics.audit.request import Executor
from wxaudit.physics.core.allocator import keep_freed_memory
from wxaudit.physics.core.errors import InputError

Result = TypeVar("Result")
Task = Callable[[], Any]
Merge = Callable[[Any, Any], object]
Key = tuple[str, int]

SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A snapshot's fields are no leak, but loky would restart the worker for them after each task.
WORKER_SETTINGS = SINGLE_THREADED | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class Graph(NamedTuple):
    tasks: dict[Key, tuple[Any, ...]]
    leaves: list[Key]
    root: Key


def build_graph(name: str, tasks: Sequence[Task], merge: Callable[[Any, Any], Any]) -> Graph:
    token = uuid4().hex  # a cluster would take equal keys of two audits for the same work
    # Dask starts with the key that sorts last. Counting down lets readers stream through a file.
    top = 10 ** (len(str(len(tasks))) + 1) - 1
    nodes: dict[Key, tuple[Any, ...]] = {
        (f"{name}-{token}", top - number): (task,) for number, task in enumerate(tasks)
    }
    leaves = list(nodes)

    def branch(first: int, end: int) -> Key:
        if end - first == 1:
            return leaves[first]
        middle = (first + end + 1) // 2
        key = (f"merge-{token}", top - middle)
        nodes[key] = (merge, branch(first, middle), branch(middle, end))
        return key

    return Graph(nodes, leaves, branch(0, len(leaves)))


@dataclass(frozen=True)
class Mapper:
    compute: Callable[[str, Sequence[Task], Merge, Callable[[], None]], Any]
    workers: int

    def __call__(
        self,
        name: str,
        tasks: Sequence[Callable[[], Result]],
        merge: Callable[[Result, Result], object],
        progress: Callable[[float], None] = lambda share: None,
    ) -> Result:
        """The results of one or more tasks as one. `merge(earlier, later)` changes `earlier`."""
        finished = iter(range(1, len(tasks) + 1))
        result: Result = self.compute(
            name, tasks, merge, lambda: progress(next(finished) / len(tasks))
        )
        return result


@contextmanager
def mapper(executor: Executor, snapshots: int, *, worth_processes: bool) -> Iterator[Mapper]:
    import dask.local
    import dask.threaded
    from dask.system import CPU_COUNT

    if executor.workers is not None and executor.workers < 1:
        raise InputError(f"workers must be at least 1, not {executor.workers}")
    scheduler, workers = executor.scheduler, min(executor.workers or int(CPU_COUNT), snapshots)
    if scheduler == "auto":
        scheduler = "synchronous" if workers == 1 else "processes" if worth_processes else "threads"
    with ExitStack() as stack:

        def on_threads(count: int) -> Callable[..., Any]:
            threads = ThreadPoolExecutor(count)
            stack.callback(threads.shutdown, cancel_futures=True)
            return partial(dask.threaded.get, pool=threads)

        if scheduler == "synchronous":
            yield Mapper(partial(_here, dask.local.get_sync, None), 1)
        elif scheduler == "threads":
            yield Mapper(partial(_here, on_threads(workers), None), workers)
        elif scheduler == "processes":
            from loky import ProcessPoolExecutor

            get = on_threads(workers + 1)  # one more, so that no process waits for a merge
            # Unlike the standard library's pool, loky's does not run the caller's script again.
            pool = ProcessPoolExecutor(
                workers, initializer=_start_worker, initargs=(os.getpid(),), env=WORKER_SETTINGS
            )
            stack.callback(pool.shutdown, kill_workers=True)
            yield Mapper(partial(_here, get, pool), workers)
            pool.shutdown()  # a killed worker leaves its locks behind, and Python warns of them
        else:
            from distributed import Client

            client = stack.enter_context(Client(scheduler, set_as_default=False))
            yield Mapper(partial(_on_cluster, client), max(sum(client.nthreads().values()), 1))


def _merged(merge: Merge, earlier: Any, later: Any) -> Any:
    merge(earlier, later)
    return earlier


def _merged_copy(merge: Merge, earlier: Any, later: Any) -> Any:
    """A cluster may run a task twice, so it must leave its inputs as they were."""
    return _merged(merge, deepcopy(earlier), later)


def _in_pool(pool: Any, task: Task) -> Any:
    return pool.submit(task).result()


def _here(
    get: Callable[..., Any],
    pool: Any,
    name: str,
    tasks: Sequence[Task],
    merge: Merge,
    finished: Callable[[], None],
) -> Any:
    """Merges stay in this process, as sending sums to another costs more than adding them."""
    if pool is not None:
        tasks = [partial(_in_pool, pool, task) for task in tasks]
    graph = build_graph(name, tasks, partial(_merged, merge))

    def after(key: Key, *_: Any) -> None:
        if key[0] == graph.leaves[0][0]:
            finished()

    return get(graph.tasks, graph.root, callbacks=[(None, None, None, after, None)])


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    keep_freed_memory()
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _nothing(result: Any) -> None:
    """A future of a task itself would keep its result on the cluster."""


def _on_cluster(
    client: Any, name: str, tasks: Sequence[Task], merge: Merge, finished: Callable[[], None]
) -> Any:
    from distributed import KilledWorker, as_completed

    told: set[int] = set()

    def attempt() -> Any:
        graph = build_graph(name, tasks, partial(_merged_copy, merge))
        marks = {(f"done-{leaf[0]}", leaf[1]): (_nothing, leaf) for leaf in graph.leaves}
        root, *done = client.get(graph.tasks | marks, [graph.root, *marks], sync=False)
        for future, _ in as_completed(done, loop=client.loop, with_results=True):
            if future.key[1] not in told:
                told.add(future.key[1])
                finished()
        return root.result()

    try:
        return attempt()
    except KilledWorker:  # another audit's task may have taken the worker down
        return attempt()
