"""Processes die, and audits overrun; only the audit at fault may suffer."""

import signal
import subprocess
import sys
import threading
from glob import glob

import psutil
import pytest

from tests.support.deployment import PATIENCE, Deployment, end_process, subprocesses, until
from tests.support.forecasts import QUICK
from tests.support.rows import LONG_AGO
from wxaudit.app.store.tables import Audit
from wxaudit.workers import leases
from wxaudit.workers.attempts import Attempt
from wxaudit.workers.protocol import Progress


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, forecast_file):
    folder = tmp_path_factory.mktemp("recovery")
    with Deployment(folder, audit_slots=1, max_attempts=3) as deployment:
        deployment.api = deployment.start("api")
        deployment.start("scheduler")
        deployment.dataset = deployment.upload(forecast_file)
        yield deployment


@pytest.fixture
def start_worker(deployment):
    started = []

    def start(**settings):
        started.append(deployment.start("worker", **settings))
        return started[-1]

    yield start
    for worker in started:
        end_process(worker)


def submit(deployment):
    return deployment.audit(deployment.dataset, options=QUICK)


def caught(worker, other_than=None):
    """The worker's audit subprocess, as soon as there is one."""
    return until(lambda: [p for p in subprocesses(worker) if p != other_than], pause=0.02)[0]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_audit_survives_the_death_of_everything_and_goes_first(deployment, start_worker):
    audit, later = submit(deployment), submit(deployment)
    worker = start_worker()
    (first := caught(worker)).kill()
    second = caught(worker, first)
    worker.kill()
    deployment.api.kill()
    until(lambda: is_gone(second))
    deployment.api = deployment.start("api")
    start_worker()
    assert deployment.report(audit)["results"]
    done, after = deployment.finished(audit), deployment.finished(later)
    assert done["attempts"] == 3
    assert done["finished_at"] <= after["started_at"]
    assert [path.name for path in (deployment.data_dir / "files/audits" / audit).iterdir()] == ["3"]
    until(lambda: not list((deployment.data_dir / "scratch").iterdir()))


def test_a_resumed_audit_keeps_its_progress(deployment, open_service):
    audit, store = submit(deployment), open_service(data_dir=deployment.data_dir)
    with store.database.write() as session:
        row = session.get_one(Audit, audit)
        row.status, row.progress, row.lease_until = "running", 0.6, LONG_AGO
    path = f"/v1/audits/{audit}"
    until(lambda: deployment.get(path)["status"] == "queued")
    assert deployment.get(path)["progress"] == 0.6
    attempt = Attempt(store, leases.claim(store, Audit), threading.Event())
    for fraction in (0.1, 0.7):
        attempt._note_progress(Progress(stage="checking", fraction=fraction))
        shown = ("resuming", 0.6) if fraction < 0.6 else ("checking", 0.7)
        assert tuple(attempt.lease.news.values()) == shown
    deployment.post(f"{path}/cancel", 200)


def test_crashing_killing_and_cancelling_each_end_one_audit(deployment, start_worker):
    crashed, killed, cancelled, handed_back = (submit(deployment) for _ in range(4))
    worker = start_worker(dask_scheduler="processes")

    (process := caught(worker)).send_signal(signal.SIGSEGV)
    error = deployment.finished(crashed)["error"]
    assert error["code"] == "internal"
    assert "Segmentation fault" in error["detail"]

    for _ in range(3):
        (process := caught(worker, process)).kill()
    assert "Given up after 3 interruptions" in deployment.finished(killed)["error"]["detail"]

    (process := caught(worker, process)).suspend()
    deployment.post(f"/v1/audits/{cancelled}/cancel", 200)
    until(lambda: is_gone(process))
    assert deployment.finished(cancelled)["status"] == "cancelled"

    semaphores = f"/dev/shm/sem.loky-{(process := caught(worker, process)).pid}-*"
    until(lambda: len(process.children()) > 1 and glob(semaphores), pause=0.02)
    process.suspend()
    worker.send_signal(signal.SIGINT)
    assert worker.wait(60) == 0
    until(lambda: not glob(semaphores))
    assert deployment.get(f"/v1/audits/{handed_back}")["status"] == "queued"
    deployment.post(f"/v1/audits/{handed_back}/cancel", 200)


def test_an_audit_waits_out_a_storage_outage(deployment, start_worker):
    worker, files = start_worker(), deployment.data_dir / "files"
    audit = submit(deployment)
    caught(worker)
    away = files.rename(deployment.folder / "away")
    until(lambda: deployment.get(f"/v1/audits/{audit}")["stage"] == "waiting for storage")
    away.rename(files)
    assert deployment.report(audit)["results"]


def test_an_overrun_names_its_limit(deployment, start_worker, forecast_file):
    dataset, audit = deployment.upload(forecast_file), submit(deployment)
    worker = start_worker(audit_timeout_seconds=0.001, inspection_timeout_seconds=0.002)
    errors = {
        "0.001 seconds. Raise WXAUDIT_AUDIT_TIMEOUT": deployment.finished(audit),
        "0.002 seconds. Raise WXAUDIT_INSPECTION_TIMEOUT": deployment.get(
            f"/v1/datasets/{dataset}", wait=PATIENCE
        ),
    }
    end_process(worker)
    worker = start_worker(audit_memory_mb=20)
    errors["WXAUDIT_AUDIT_MEMORY_MB"] = deployment.finished(submit(deployment))
    for words, view in errors.items():
        assert view["error"]["code"] == "resource_limit"
        assert words in view["error"]["detail"]
    assert worker.poll() is None
    assert not subprocesses(worker)


def test_every_module_that_the_fork_server_loads_exists():
    """The server itself passes over an ImportError, and every audit would then be slow."""
    code = "import sys, wxaudit.workers.preloaded as p; assert set(p.MODULES) <= set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
