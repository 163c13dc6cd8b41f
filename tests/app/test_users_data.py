"""The service deletes only what it made, shows no signature, and takes no unusable profile."""

import json
import ssl

import pytest

import wxaudit
from tests.support import https, servers
from tests.support.deployment import serving, until
from tests.support.forecasts import QUICK
from tests.support.models import CHECKS, archive

RUN_ID = "0123456789abcdef" * 2  # as MLflow names a run
THEIRS = [
    "checkpoints/run-7/epoch-3.ckpt",
    f"checkpoints/{RUN_ID}/last.ckpt",
    "checkpoints/best.ckpt",
    "scratch/experiment/notes.txt",
    f"scratch/{RUN_ID}-1/notes.txt",
    "incoming/tonight.nc",
    "reserve",
]
LEFT_BY_A_CRASH = [f"checkpoints/wxaudit-{RUN_ID}/sums", f"scratch/wxaudit-{RUN_ID}-1/copy.nc"]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return https.certificate(tmp_path_factory.mktemp("tls") / "server.pem")


@pytest.fixture(scope="module")
def web(forecast_file, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with https.serving(forecast_file.parent, context) as server:
        yield server.base


@pytest.fixture(scope="module")
def service(tmp_path_factory, web, certificate):
    folder = tmp_path_factory.mktemp("project")
    for name in THEIRS + LEFT_BY_A_CRASH:
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    settings = {"source_roots": web, "webhook_private_networks": "127.0.0.1"}
    with serving(folder, SSL_CERT_FILE=certificate, **settings) as deployment:
        yield deployment


def test_a_project_s_own_folders_outlast_the_clearing_up(service, forecast_file):
    service.report(service.audit(service.upload(forecast_file), options=QUICK))
    until(lambda: not any((service.data_dir / name).exists() for name in LEFT_BY_A_CRASH))
    assert [(service.data_dir / name).read_text() for name in THEIRS] == THEIRS


@pytest.mark.parametrize(("name", "status"), [("forecast.nc", "succeeded"), ("no.nc", "failed")])
def test_a_signature_is_never_shown_sent_or_logged(service, web, name, status):
    dataset = service.post("/v1/datasets", 201, uris=[f"{web}/{name}?X-Amz-Signature=s3cret"])
    with servers.webhook_receiver() as (url, received):
        audit = service.finished(service.audit(dataset["id"], options=QUICK, webhook_url=url))
        until(lambda: received)
    assert (audit["status"], audit["forecast_name"]) == (status, f"{web}/{name}")
    report = service.http.get(f"/v1/audits/{audit['id']}/report").text
    shown = json.dumps([dataset, audit, service.get("/v1/datasets"), service.get("/v1/audits")])
    assert "s3cret" not in shown + report + received[0][1].decode() + service.log


def _with_cell(profile, change):
    spoilt = json.loads(json.dumps(profile))
    cells = spoilt["normals"][0]["cells"]
    cells.update({name: change(*cell) for name, cell in cells.items()})
    return spoilt


def test_a_profile_that_no_archive_could_give_is_refused(service):
    profile = wxaudit.calibrate(archive(0), CHECKS).to_dict()
    assert service.post("/v1/profiles", 202, content=profile)["status"] == "ready"
    for spoilt in (
        profile | {"normals": []},
        _with_cell(profile, lambda n, mean, sd, low, high: [n, mean, -sd - 1, low, high]),
        _with_cell(profile, lambda n, mean, sd, low, high: [n, mean, 1e9, low, high]),
        _with_cell(profile, lambda n, mean, sd, low, high: [n, 2 * high + 1, sd, low, high]),
        _with_cell(profile, lambda n, mean, sd, low, high: [-n, mean, sd, low, high]),
    ):
        refusal = service.post("/v1/profiles", 422, content=spoilt)
        assert "the profile cannot be used" in refusal["detail"]
