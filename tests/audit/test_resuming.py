"""An interrupted audit goes on from its saved sums."""

import threading
from contextlib import suppress
from functools import partial

import pytest
from dask.local import get_sync

from tests.service.forecasts import QUICK, write_forecast
from wxaudit.physics.audit.checkpoints import Checkpoints, Part
from wxaudit.physics.audit.mapping import Work, mapper
from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.options import parse_options


class Stopped(Exception):
    pass


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("stop_at", [0, 1, 37, 99])
def test_little_is_repeated_and_the_order_of_merges_is_kept(tmp_path, scheduler, stop_at):
    ran = []

    def task(number, stops):
        if number == stops:
            raise Stopped
        ran.append(number)
        return [number]

    def merged(checkpoints, stops=None):
        with mapper(Executor(scheduler, 2, None, checkpoints), 100) as spread:
            return spread("a", [partial(task, n, stops) for n in range(100)], list.append)

    checkpoints = Checkpoints(tmp_path, seconds=0)
    with pytest.raises(Stopped):
        merged(checkpoints, stop_at)
    assert len(list(tmp_path.glob("a/*"))) < 25
    resumed = merged(checkpoints)
    assert sorted(ran) == list(range(100))
    assert resumed == merged(None)


def test_branches_run_whole_merge_alike_and_leave_out_what_was_saved(tmp_path):
    def work(checkpoints):
        tasks = [partial(lambda n: ran.append(n) or n, n) for n in range(23)]
        return Work("a", tasks, lambda *halves: halves, checkpoints, tuple)

    def result(graph):
        return get_sync(graph.tasks, graph.root).result

    ran, checkpoints = [], Checkpoints(tmp_path, seconds=0)
    single = result(work(None).graph())
    checkpoints.keep((2, 3), Part(2))
    ran.clear()
    graph = work(checkpoints).graph(grain=6, copies=True)
    assert (result(graph), max(graph.sizes.values())) == (single, 6)
    assert set(range(23)) - set(ran) == {2}


def test_sums_are_taken_up_only_for_the_same_files_and_options(tmp_path):
    path = write_forecast(tmp_path / "run.nc", leads=(0, 6, 12, 18))
    executor = Executor("synchronous", checkpoints=Checkpoints(tmp_path / "saved", seconds=0))

    def audit(options=QUICK, stops=False, executor=executor):
        shares.clear()
        before = set(threading.enumerate())

        def progress(stage, share):
            if stage == "checking" and share > 0.1:
                shares.append(share)
                if stops and len(shares) == 3:
                    for thread in set(threading.enumerate()) - before:
                        thread.join(5 * thread.daemon)  # the one that writes the stamp
                    raise Stopped

        with suppress(Stopped), run(inputs, parse_options(options), executor, progress) as outcome:
            return outcome.report.model_dump(exclude={"provenance"})

    inputs, shares = Inputs(Source([path])), []
    plain = partial(audit, executor=Executor("synchronous"))
    audit(stops=True)
    resumed = audit()
    assert len(shares) < 4
    assert resumed == plain()
    assert len(shares) == 4
    other = QUICK | {"min_latitude": 45}
    assert audit(other) == plain(other) != plain()
    write_forecast(path, leads=(0, 6, 12, 18), seed=1)
    assert audit(other) == plain(other)
