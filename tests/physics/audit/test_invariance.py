"""Results depend on the forecast alone: not on point order, chunking or scheduler."""

import json
import os
import pickle
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from distributed import LocalCluster

import wxaudit
from tests.support.geometries import lambert, octahedral, stretched
from tests.support.storm import POOLED, QUICK, in_memory, row, storm
from wxaudit.physics.audit.mapping import mapper
from wxaudit.physics.audit.request import Executor
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Planted, height_noise

STRETCHED = stretched(lambert(35, (50, 50), latitude=50, longitude=0), octahedral(32)).geometry


def comparable(report):
    return report.model_dump(include={"verdict", "findings", "results", "regimes", "events"})


# In a process of its own, to see that it ends without a word and leaves its allocator alone.
CALLER = f"""
import ctypes, pickle, sys, wxaudit
ctypes.CDLL.mallopt = lambda *_: sys.exit("the caller's allocator was changed")
for name, scheduler in (("whole.nc", "processes"), ("cut.zarr", "threads")):
    report = wxaudit.audit(name, options={QUICK}, scheduler=scheduler, workers=2)
    pickle.dump(report, open(scheduler, "wb"))
"""


def test_schedulers_and_chunks_change_nothing_and_leave_no_trace(tmp_path):
    dataset = to_dataset(Planted(storm(leads=(0, 6, 12, 18, 24)), height_noise(2)))
    dataset.to_netcdf(tmp_path / "whole.nc")
    chunks = {name: {"chunks": np.minimum(dataset[name].shape, 60).tolist()} for name in dataset}
    dataset.to_zarr(tmp_path / "cut.zarr", zarr_format=2, encoding=chunks)
    audit = partial(wxaudit.audit, tmp_path / "whole.nc", options=QUICK)
    expected = comparable(audit(scheduler="synchronous"))
    assert expected["findings"]

    done = subprocess.run([sys.executable, "-c", CALLER], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    for scheduler in ("processes", "threads"):
        assert comparable(pickle.loads((tmp_path / scheduler).read_bytes())) == expected
    settings = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, processes=False, **settings) as cluster:
        assert comparable(audit(scheduler=cluster.scheduler_address)) == expected


def test_point_order_changes_nothing():
    forecast = storm(STRETCHED, leads=(0,))
    order = np.random.default_rng(0).permutation(STRETCHED.size)
    geometry = Geometry("points", STRETCHED.latitude[order], STRETCHED.longitude[order])
    options = {"checks": [*QUICK["checks"], "gradient_wind", "continuity", "thermal_wind"]}
    first = wxaudit.audit(forecast, options=options)
    second = wxaudit.audit(in_memory(forecast, order, geometry), options=options)
    assert first.forecast.grid.zones == ["all", "fine", "seam", "coarse"]
    assert [r.points for r in second.results] == [r.points for r in first.results]
    values = ([r.value or 0 for r in report.results] for report in (first, second))
    np.testing.assert_allclose(*values, rtol=2e-3, atol=2e-4)


def test_rows_have_unique_addresses_and_pool_exactly():
    forecast = storm(STRETCHED)
    report = wxaudit.audit(forecast, forecast, options={"cross": [["lead", "level"]]})
    document = json.loads(report.model_dump_json(), parse_constant=pytest.fail)
    keys = ("check", "top_hpa", *POOLED)
    addresses = [tuple(entry[key] for key in keys) for entry in document["results"]]
    assert len(set(addresses)) == len(addresses)
    assert (report.verdict, report.findings) == ("pass", [])

    whole = row(report, "geostrophic", level_hpa=500)
    assert (whole.ratio, whole.ratio_interval, whole.status) == (1, (1, 1), "pass")
    zones = [row(report, "geostrophic", level_hpa=500, zone=z) for z in ("fine", "seam", "coarse")]
    assert sum(zone.points for zone in zones) == whole.points
    leads = [row(report, "geostrophic", level_hpa=500, lead_hours=h).value for h in (0, 6, 12)]
    assert whole.value == pytest.approx(np.sqrt(np.mean(np.square(leads))), rel=1e-5)
    assert len(report.to_dataframe()) == len(report.results)


def hold_memory(megabytes):
    sys.held = np.ones(megabytes << 17)
    time.sleep(1.1 if megabytes > 1 else 0)  # loky looks at a worker's memory once a second
    return {os.getpid()}


def test_a_worker_is_not_restarted_for_holding_large_fields():
    with mapper(Executor("processes", 1), 1) as spread:
        pids = [spread("hold", [partial(hold_memory, size)], set.update) for size in (1, 400, 1)]
    assert pids[0] == pids[1] == pids[2]


class Counted(list):
    alive = most = last = 0

    def __init__(self, number):
        super().__init__([number])
        Counted.last = number
        Counted.alive += 1
        Counted.most = max(Counted.most, Counted.alive)

    def __del__(self):
        Counted.alive -= 1


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("count", [1, 2, 7, 300])
def test_results_merge_in_order_and_few_are_held_at_once(scheduler, count):
    Counted.most, shares = 0, []
    with mapper(Executor(scheduler, 2), count) as spread:
        tasks = [partial(Counted, number) for number in range(count)]
        assert spread("count", tasks, list.extend, shares.append) == list(range(count))
    assert shares == [(number + 1) / count for number in range(count)]
    assert Counted.most <= 30
    assert scheduler == "threads" or Counted.last == count - 1
