"""An ensemble of 2,000 snapshots: killed halfway, and spread over a Dask cluster."""

import time
from collections import Counter

import numpy as np
import xarray as xr

from benchmarks.drill.stage import restart
from tests.support import servers
from tests.support.deployment import until
from tests.support.forecasts import QUICK, small_forecast
from wxaudit.physics.synthetic.dataset import to_dataset

MEMBERS, LEADS = 50, range(0, 240, 6)
SNAPSHOTS = MEMBERS * len(LEADS)
PATIENCE_SECONDS = 3600


def _uploaded(deployment):
    one = to_dataset(small_forecast(leads=LEADS))
    members = np.arange(MEMBERS)
    factor = xr.DataArray(np.float32(1 + 1e-5 * members), {"member": members}, "member")
    with xr.set_options(keep_attrs=True):
        (one * factor).transpose("member", ...).to_netcdf(deployment.folder / "ensemble.nc")
    return deployment.upload(deployment.folder / "ensemble.nc")


def _progress(deployment, audit, condition):
    def met():
        view = deployment.get(f"/v1/audits/{audit}")
        return view if condition(view) or view["finished_at"] else None

    return until(met, PATIENCE_SECONDS, pause=0.2)


def _report(deployment, audit):
    _progress(deployment, audit, lambda _: False)
    report = deployment.report(audit)
    return report, report.pop("provenance")["timings"]["checks"]


def killed_halfway(stage):
    with stage.deployed() as deployment:
        dataset = _uploaded(deployment)
        whole, seconds = _report(deployment, deployment.audit(dataset, options=QUICK))
        audit = deployment.audit(dataset, options=QUICK)
        reached = _progress(deployment, audit, lambda view: view["progress"] > 0.6)["progress"]
        restart(deployment, "worker")
        killed = time.monotonic()
        _progress(deployment, audit, lambda v: v["attempts"] > 1 and v["progress"] > reached)
        back = time.monotonic() - killed
        resumed, rest = _report(deployment, audit)
        until(lambda: not list((deployment.data_dir / "checkpoints").iterdir()))
    return resumed == whole and back < 60, {
        "same_report": resumed == whole,
        "checks_s": round(seconds),
        "killed_at": round(reached, 2),
        "back_there_after_s": round(back),
        "checks_after_the_kill_s": round(rest),
    }


def spread_over_a_cluster(stage):
    with (
        servers.dask_cluster(2) as client,
        stage.deployed(dask_scheduler=client.scheduler.address) as deployment,
    ):

        def used():
            def own():  # a function of this module could not be sent to the cluster
                return time.process_time()

            return np.array([client.run_on_scheduler(own), sum(client.run(own).values())])

        dataset = _uploaded(deployment)
        client.get_task_stream()
        before = used()
        _, seconds = _report(deployment, deployment.audit(dataset, options=QUICK))
        scheduler, workers = used() - before
        tasks = [t for t in client.get_task_stream() if t["key"][0].startswith("snapshot")]
    shares = sorted(Counter(task["worker"] for task in tasks).values())
    share = scheduler / (scheduler + workers)
    return share < 0.15 and len(shares) > 1, {
        "tasks_by_worker": shares,
        "checks_s": round(seconds),
        "scheduler_ms_a_snapshot": round(1000 * scheduler / SNAPSHOTS, 1),
        "workers_ms_a_snapshot": round(1000 * workers / SNAPSHOTS, 1),
        "scheduler_share": round(share, 3),
    }
