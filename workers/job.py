"""The subprocess that reads forecast files, so that a crash or an overrun costs one audit."""

import faulthandler
import os
import threading
import traceback
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import NoReturn

import psutil

from wxaudit.app.problems import DISK_FULL, is_disk_full, problem
from wxaudit.physics.core.errors import InputError, Unreachable
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.core.process import tune_for_audits
from wxaudit.physics.core.profile import Profile
from wxaudit.physics.report.history.baseline import against_baseline
from wxaudit.physics.report.history.summary import summarise

from .inventory import contents_of, look_into
from .killing import kill_family
from .protocol import (
    Audited,
    Calibrated,
    Described,
    Drawn,
    Ending,
    Failed,
    History,
    HistoryWanted,
    Interrupted,
    Job,
    MapWanted,
    Message,
    Opened,
    Progress,
)

OUTPUTS = {"json": "report.json", "csv": "results.csv", "html": "report.html"}


def _exit() -> NoReturn:
    kill_family(psutil.Process().children(recursive=True))
    os._exit(0)


class WorkerConnection:
    """The connection to the worker. If it closes, nobody wants the result, and we exit."""

    def __init__(self, connection: Connection) -> None:
        os.set_inheritable(connection.fileno(), False)
        self._connection = connection
        self._received: SimpleQueue[bytes] = SimpleQueue()
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._received.put(self._connection.recv_bytes())
        _exit()

    def receive(self) -> bytes:
        """Waits for the worker's next message."""
        return self._received.get()

    def send(self, message: Message) -> None:
        """Sends a message to the worker."""
        with self._sending:
            self._connection.send_bytes(message.model_dump_json().encode())


def _inspect(job: Job) -> Described:
    from wxaudit.physics.audit.describing import describe
    from wxaudit.physics.audit.request import Source
    from wxaudit.physics.core.read_options import ReadOptions

    files = job.inputs["forecast"]
    source = Source(files.paths, files.names)
    return Described(description=describe(source, ReadOptions(), Path(job.folder)))


def _profile(job: Job) -> Profile | None:
    if not job.profile:
        return None
    return Profile.model_validate_json(job.profile).model_copy(update={"name": job.profile_name})


def _calibrate(job: Job, worker: WorkerConnection) -> Calibrated:
    from wxaudit.physics.audit.calibrating import calibrate
    from wxaudit.physics.audit.request import Executor, Source

    def progress(stage: str, fraction: float) -> None:
        worker.send(Progress(stage=stage, fraction=fraction))

    files, options = job.inputs["forecast"], parse_options(job.options)
    executor = Executor(job.dask_scheduler, job.dask_workers, Path(job.folder))
    source = Source(files.paths, files.names)
    return Calibrated(profile=calibrate(source, options, _profile(job), executor, progress))


def _audit(job: Job, worker: WorkerConnection) -> Audited:
    from wxaudit.physics.audit.checkpoints import Checkpoints
    from wxaudit.physics.audit.request import Executor, Inputs, Source
    from wxaudit.physics.audit.running import run
    from wxaudit.physics.report.brief import coverage_in_words
    from wxaudit.physics.report.outputs import write_outputs

    def progress(stage: str, fraction: float) -> None:
        worker.send(Progress(stage=stage, fraction=fraction))

    folder, options = Path(job.folder), parse_options(job.options)
    checkpoints = Checkpoints(Path(job.checkpoint_folder), job.checkpoint_seconds)
    executor = Executor(job.dask_scheduler, job.dask_workers, folder, checkpoints)
    given = {role: Source(each.paths, each.names) for role, each in job.inputs.items()}
    inputs = Inputs(given["forecast"], given.get("reference"), given.get("truth"), _profile(job))
    outputs = OUTPUTS | ({"fields": "fields.nc"} if options.fields else {})
    if job.is_scheduled:
        progress("opening", 0)
        try:
            worker.send(Opened(found=look_into(inputs.forecast, options.input.forecast, folder)))
        except InputError as error:
            error.role = "forecast"
            raise
    with run(inputs, options, executor, progress) as outcome:
        report, contents = outcome.report, None
        if job.has_history:
            contents = contents_of(outcome.plan.forecast.forecast)
            alone = summarise(report, job.undated)
            worker.send(HistoryWanted(start=alone.start, setup=alone.setup))
            report = against_baseline(report, History.model_validate_json(worker.receive()).runs)
        progress("writing the report", 0.99)
        write_outputs(outcome, report, **{kind: folder / name for kind, name in outputs.items()})
    written = [name for name in outputs.values() if (folder / name).exists()]
    regressions = (found.message for found in report.findings if found.kind == "regression")
    return Audited(
        summary=summarise(report, job.undated),
        outputs=written,
        contents=contents,
        reason=report.findings[0].headline if report.findings else coverage_in_words(report),
        regression=next(regressions, None),
    )


def _draw_maps(job: Job, worker: WorkerConnection) -> NoReturn:
    """Answers requests for maps until the worker hangs up."""
    from wxaudit.physics.audit.request import Source
    from wxaudit.physics.audit.running import open_and_plan
    from wxaudit.physics.report.explorer.drawing import Explorer
    from wxaudit.physics.report.explorer.model import MapView

    sources = {role: Source(each.paths, each.names) for role, each in job.inputs.items()}
    explorer = None
    while True:
        wanted = MapWanted.model_validate_json(worker.receive())
        try:
            explorer = explorer or Explorer(
                open_and_plan(sources, parse_options(job.options), Path(job.folder))
            )
            drawn = explorer.draw(MapView.model_validate_json(wanted.view))
            drawn.notes += wanted.notes
            worker.send(Drawn(content=drawn.model_dump_json()))
        except Exception as error:
            worker.send(_ending_for(_with_role(error, job)))


def _with_role(error: Exception, job: Job) -> Exception:
    """Says which of several inputs was refused. Their files may well share a name."""
    if not isinstance(error, InputError) or len(job.inputs) < 2:
        return error
    named = [
        role
        for role, files in job.inputs.items()
        if str(error).startswith(tuple(f"{name}:" for name in files.names or files.paths))
    ]
    if role := error.role or " or the ".join(named):
        refusal = InputError(f"The {role} was refused. {error}")
        refusal.__cause__ = error
        return refusal
    return error


def _ending_for(error: Exception) -> Ending:
    if is_disk_full(error):
        return Failed(error=problem("resource_limit", DISK_FULL))
    if isinstance(error, InputError):
        return Failed(error=problem("input_refused", str(error)))
    if isinstance(error, Unreachable):
        return Interrupted(cause=str(error))
    if isinstance(error, MemoryError):
        return Failed(error=problem("resource_limit", "The worker's machine ran out of memory."))
    # Named, not imported: only an audit on a cluster should pay for importing `distributed`.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return Interrupted(cause="one of its Dask workers died")
    detail = f"wxaudit itself failed with {type(error).__name__}; the worker's log has the cause."
    return Failed(error=problem("internal", detail), traceback=traceback.format_exc())


def main(connection: Connection, kind: str, log: Path) -> None:
    """The subprocess's entry point: receives one job, runs it, sends how it ended, and exits."""
    with log.open("wb") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    faulthandler.enable()
    # Forked processes share one command line, so `ps` and `top` tell them apart by name.
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"wx-{kind}")
    tune_for_audits()
    worker = WorkerConnection(connection)
    job = Job.model_validate_json(worker.receive())
    if job.kind == "map":
        _draw_maps(job, worker)
    try:
        work = _calibrate if job.calibrates else _audit
        ending: Ending = _inspect(job) if job.kind == "inspection" else work(job, worker)
    except Exception as error:
        ending = _ending_for(_with_role(error, job))
    worker.send(ending)
    _exit()
