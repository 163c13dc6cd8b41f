"""One audit goes wrong, or the disk fills; nothing else may be harmed."""

import signal

from tests.support.deployment import PATIENCE, subprocesses, until
from tests.support.forecasts import QUICK
from tests.support.geometries import regional
from tests.support.servers import fill, small_disk
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.features import Jet
from wxaudit.physics.synthetic.forecasts import SampledForecast

MEMORY_CAP_MB = 600


def _write_large_forecast(path):
    geometry = regional(0.04, south=20, north=80, west=-60, east=60)
    variables = ("geopotential", "temperature", "u", "v")
    forecast = SampledForecast(
        Atmosphere((Jet(),)), geometry, levels=(700, 500), variables=variables
    )
    to_dataset(forecast).to_netcdf(path)
    return path


def _ending(deployment, audit):
    view = deployment.finished(audit)
    return view["error"]["code"] if view["error"] else view["status"]


def crash_and_overrun(stage):
    """The crash is the signal that a faulty reader would raise, sent to the reading process."""
    with stage.deployed(audit_memory_mb=MEMORY_CAP_MB) as deployment:
        worker = deployment.roles["worker"]
        crashed = deployment.audit(deployment.dataset, options=QUICK)
        (process,) = until(lambda: subprocesses(worker), pause=0.02)
        beside_crash = deployment.audit(deployment.dataset, options=QUICK)
        until(lambda: len(subprocesses(worker)) == 2, pause=0.02)
        process.send_signal(signal.SIGSEGV)
        large = deployment.upload(_write_large_forecast(stage.folder / "large.nc"))
        overrun = deployment.audit(large, options=QUICK)
        beside_overrun = deployment.audit(deployment.dataset, options=QUICK)
        endings = [_ending(deployment, a) for a in (crashed, beside_crash, overrun, beside_overrun)]
        expected = ["internal", "succeeded", "resource_limit", "succeeded"]
        return endings == expected and worker.poll() is None, {"endings": endings}


def full_disk(stage):
    """With no reserve, so that writes really fail."""
    with (
        small_disk(stage.folder / "disk") as disk,
        stage.deployed(data_dir=disk / "data", min_free_bytes=0) as deployment,
    ):
        earlier = deployment.audit(deployment.dataset, options=QUICK)
        report = deployment.report(earlier)
        deployment.get(f"/v1/datasets/{deployment.dataset}", wait=PATIENCE)
        caught = deployment.audit(deployment.dataset, options=QUICK)
        until(lambda: subprocesses(deployment.roles["worker"]), pause=0.02)
        fill(disk)

        upload = deployment.http.post("/v1/datasets", content=iter([bytes(2**20)] * 4)).json()
        until(lambda: not subprocesses(deployment.roles["worker"]))
        is_intact = deployment.report(earlier) == report
        (disk / "filler").unlink()
        figures = {
            "upload": f"{upload['status']} {upload['detail']}",
            "audit_under_way": _ending(deployment, caught),
            "earlier_report_intact": is_intact,
            "audit_afterwards": _ending(
                deployment, deployment.audit(deployment.dataset, options=QUICK)
            ),
        }
    holds = (
        figures["upload"].startswith("507")
        and figures["audit_under_way"] in ("resource_limit", "succeeded")
        and is_intact
        and figures["audit_afterwards"] == "succeeded"
    )
    return holds, figures
