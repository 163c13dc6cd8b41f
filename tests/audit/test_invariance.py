"""Results depend on the forecast alone: not on point order, chunking or scheduler."""

import json
import os
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest

import wxaudit
from tests.audit.support import POOLED, QUICK, in_memory, row, storm
from wxaudit.physics.audit.mapping import mapper
from wxaudit.physics.audit.request import Executor
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Planted, height_noise
from wxaudit.physics.synthetic.geometries import lambert, octahedral, stretched

STRETCHED = stretched(lambert(35, (50, 50), latitude=50, longitude=0), octahedral(32)).geometry


def comparable(report):
    return report.model_dump(include={"verdict", "findings", "results", "regimes", "events"})


def test_schedulers_and_chunks_change_nothing(tmp_path):
    dataset = to_dataset(Planted(storm(leads=(0, 6, 12, 18, 24)), height_noise(2)))
    dataset.to_netcdf(tmp_path / "whole.nc")
    dataset.chunk(dict.fromkeys(dataset.dims, 30)).to_zarr(tmp_path / "cut.zarr", zarr_format=2)
    reports = [
        comparable(wxaudit.audit(tmp_path / name, options=QUICK, scheduler=scheduler, workers=2))
        for name, scheduler in (
            ("whole.nc", "synchronous"),
            ("whole.nc", "processes"),
            ("cut.zarr", "threads"),
        )
    ]
    assert reports[0]["findings"]
    assert reports[1] == reports[0]
    assert reports[2] == reports[0]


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
    time.sleep(1.1)  # loky looks at a worker's memory once a second
    return os.getpid()


def test_a_worker_is_not_restarted_for_holding_large_fields():
    with mapper(Executor("processes", 1), 1, worth_processes=True) as spread:
        assert len(set(spread([partial(hold_memory, size) for size in (1, 400, 1)]))) == 1


def test_a_slow_snapshot_holds_back_only_a_few_others_and_results_stay_in_order():
    third_done, begun = threading.Event(), []

    def task(number):
        begun.append(number)
        if number == 2:
            third_done.set()
        return (third_done.wait(60) and max(begun)) if number == 0 else number

    with mapper(Executor("threads", 2), 9, worth_processes=False) as spread:
        assert list(spread([partial(task, number) for number in range(9)])) == [2, *range(1, 9)]


def test_worker_processes_end_without_a_warning(tmp_path):
    to_dataset(storm(leads=(0, 6))).to_zarr(tmp_path / "run.zarr", zarr_format=2)
    script = f"import wxaudit; wxaudit.audit('run.zarr', options={QUICK}, scheduler='processes')"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
