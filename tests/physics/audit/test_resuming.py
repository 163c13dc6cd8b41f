"""An interrupted audit goes on from its saved sums."""

import os
from contextlib import suppress
from functools import partial

import pytest
import xarray as xr
import zarr
from dask.local import get_sync

from tests.support.forecasts import QUICK, write_forecast
from wxaudit.physics.audit import checkpoints as saving
from wxaudit.physics.audit.checkpoints import Checkpoints, PartialResult
from wxaudit.physics.audit.mapping import Work, mapper
from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.formats import checksums, versions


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
    checkpoints.keep((2, 3), PartialResult(2))
    ran.clear()
    graph = work(checkpoints).graph(grain=6, copies=True)
    assert (result(graph), max(graph.sizes.values())) == (single, 6)
    assert set(range(23)) - set(ran) == {2}


def test_sums_are_taken_up_only_for_the_same_files_and_options(tmp_path):
    path = write_forecast(tmp_path / "run.nc", leads=(0, 6, 12, 18))
    executor = Executor("synchronous", checkpoints=Checkpoints(tmp_path / "saved", seconds=0))

    def audit(options=QUICK, stops=False, executor=executor):
        shares.clear()

        def progress(stage, share):
            if stage == "checking" and share > 0.1:
                shares.append(share)
                if stops and len(shares) == 3:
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


def test_a_store_rewritten_in_place_is_audited_from_the_beginning(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "MOST_FIELDS", 1)  # too long for a checksum of its values
    store = tmp_path / "run.zarr"
    with xr.open_dataset(write_forecast(tmp_path / "run.nc", leads=(0, 6, 12, 18))) as data:
        data.chunk(time=1).to_zarr(store, zarr_format=2)

    def audit(checkpoints):
        executor = Executor("synchronous", checkpoints=checkpoints)
        with run(Inputs(Source([store])), parse_options(QUICK), executor) as outcome:
            return outcome.report.model_dump(exclude={"provenance"})

    saved = Checkpoints(tmp_path / "saved", seconds=0)
    before = audit(saved)
    times = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
    zarr.open_array(store / "temperature", mode="r+")[0] += 20
    for path, time in times.items():
        os.utime(path, ns=(time, time))
    assert audit(saved) == audit(None) != before
    monkeypatch.setattr(versions, "MOST_FILES", 3)
    audit(saved)
    assert not list(saved.folder.glob("*/*"))


def test_sums_of_other_code_or_of_a_straggling_task_are_not_read(tmp_path, monkeypatch):
    def stage(identity):
        return Checkpoints(tmp_path, seconds=0).claim(identity).of("a")

    first = stage("inputs")
    first.read()
    first.keep((0, 1), PartialResult(1))
    assert list(stage("inputs").read()) == [(0, 1)]
    monkeypatch.setattr(saving, "code_version", lambda: "next release")
    second = stage("inputs")
    assert not list(tmp_path.glob("a/*"))
    first.keep((1, 2), PartialResult(1))
    assert second.read() == {}


def test_only_our_own_files_are_deleted(tmp_path):
    theirs = [
        tmp_path / name for name in ("stamp", "a/0-1.part", "a/wxaudit-notes.txt", "b/x.ckpt")
    ]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("theirs")
    checkpoints = Checkpoints(tmp_path, seconds=0)
    for identity in ("one", "another"):
        checkpoints.claim(identity).of("a").keep((0, 2), PartialResult(1))
    assert checkpoints.claim(None) is None
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(theirs)
