"""A command that is told to stop leaves no unpacked copy and no process behind."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import xarray as xr

from tests.support.forecasts import small_forecast
from wxaudit.physics.synthetic.dataset import to_dataset

# The command itself, but with processes even for a small forecast.
WITH_PROCESSES = """
import sys
from wxaudit.cli import main
from wxaudit.physics.audit import mapping
mapping.VALUES_WORTH_PROCESSES = 0
sys.exit(main())
"""


def zipped(data, path):
    data.to_netcdf(path)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))
    return path


@pytest.mark.timeout(300)
@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGTERM")
@pytest.mark.parametrize(("copies", "whole_group"), [(1, False), (3, False), (3, True)])
def test_sigterm_leaves_nothing_behind(tmp_path, copies, whole_group):
    """The copies: the forecast's, then the climatology's in the command and in a worker."""
    state = to_dataset(small_forecast())
    state["t2m"] = xr.full_like(state.temperature.isel(pressure=0, drop=True), 300)
    state["t2m"].attrs = {"units": "K"}
    run = state.isel(time=[0] * 400)
    run["time"] = state.time.values + np.arange(400) * np.timedelta64(6, "h")
    climate = state[["t2m"]].isel(time=0, drop=True).reset_coords(drop=True).rename(t2m="t2m_p90")
    options = {"climatology": [str(zipped(climate, tmp_path / "climate.gz"))]}
    (tmp_path / "options.json").write_text(json.dumps(options | {"regimes": ["heat_wave"]}))
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    command = [sys.executable, "-c", WITH_PROCESSES, "audit", zipped(run, tmp_path / "run.gz")]
    command += ["--workers", "2", "--options", tmp_path / "options.json"]

    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        while sum("content" in files for *_, files in os.walk(temporary)) < copies:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        workers = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGTERM)
        errors = process.communicate()[1]
    assert process.returncode == 4, errors
    assert "interrupted" in errors
    assert not list(temporary.iterdir())
    _, left = psutil.wait_procs(workers, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
