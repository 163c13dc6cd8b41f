import json
import os
import socket
import subprocess
import sys
import threading
import zipfile

import pytest
import xarray as xr

import wxaudit
from tests.support.deployment import Deployment, until
from tests.support.forecasts import QUICK
from wxaudit import uploading
from wxaudit.cli import main

MEGABYTE = 2**20


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """With no worker, so that any bytes can be sent and audits stay queued."""
    with Deployment(tmp_path_factory.mktemp("api")) as deployment:
        deployment.start("api")
        yield deployment


@pytest.fixture
def client(api, monkeypatch):
    monkeypatch.setattr(uploading, "CHUNK_BYTES", 2 * MEGABYTE)
    with wxaudit.Client(api.url) as client:
        yield client


@pytest.fixture
def large_file(tmp_path):
    path = tmp_path / "prévision.nc"
    path.write_bytes(os.urandom(8 * MEGABYTE))
    return path


def stored(api, dataset):
    return sorted(api.data_dir.glob(f"files/datasets/{dataset}/*/*"))


def test_submit_gates_a_run_and_writes_what_audit_would(service, warm_file, tmp_path, capsys):
    outputs = {flag: tmp_path / f"report.{flag}" for flag in ("out", "csv", "html", "fields")}
    flags = [word for flag, path in outputs.items() for word in (f"--{flag}", str(path))]
    flags += ["--checks", "hydrostatic,geostrophic", "--regimes", "jet", "--model", "a/b c?"]
    access = ["--server", service.url, "--api-key", service.key]
    assert main(["submit", str(warm_file), *access, *flags]) == 1
    assert "Verdict: fail" in capsys.readouterr().out

    local = wxaudit.audit(warm_file, options=QUICK).to_dict()
    assert json.loads(outputs["out"].read_text())["results"] == local["results"]
    assert len(outputs["csv"].read_text().splitlines()) == len(local["results"]) + 1
    assert "data:image/png" in outputs["html"].read_text()
    assert xr.load_dataset(outputs["fields"]).hydrostatic.mean() == pytest.approx(-20, abs=1)
    with wxaudit.Client(service.url, service.key) as client:
        assert [run["verdict"] for run in client.history("a/b c?")] == ["fail"]


def test_a_file_that_the_service_refuses_is_an_input_error(service, tmp_path, monkeypatch):
    (path := tmp_path / "notes.nc").write_text("not a forecast")
    monkeypatch.setenv("WXAUDIT_API_KEY", service.key)
    with wxaudit.Client(service.url) as client, pytest.raises(wxaudit.InputError, match="notes"):
        client.audit(path)


def test_a_wrong_key_is_status_4(service, warm_file, capsys):
    assert main(["submit", str(warm_file), "--server", service.url, "--api-key", "wrong"]) == 4
    assert "unknown or revoked" in capsys.readouterr().err


def test_an_unreachable_service_is_status_4(warm_file, capsys):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["submit", str(warm_file), "--server", url, "--timeout", "0.3"]) == 4
    assert f"cannot reach {url}" in capsys.readouterr().err


def test_bad_input_is_status_2(api, warm_file, tmp_path, capsys):
    (empty := tmp_path / "empty.nc").touch()
    for arguments, cause in (
        ([tmp_path / "absent.nc"], "no such file"),
        ([empty], "is empty"),
        ([warm_file, "--checks", "hydrostatc"], "hydrostatic"),
        ([warm_file, "--out", warm_file], "is an input"),
        ([warm_file, "--model", "two\nlines"], "model"),
        ([warm_file, "--server", "nowhere"], "http://HOST:PORT"),
    ):
        assert main(["submit", "--server", api.url, *map(str, arguments)]) == 2
        assert cause in capsys.readouterr().err


def test_a_path_that_the_service_may_not_read_is_refused(client, warm_file):
    with pytest.raises(wxaudit.InputError, match="WXAUDIT_SOURCE_ROOTS"):
        client.link(warm_file)


def test_waiting_ends_at_the_timeout_or_a_cancellation(client, warm_file):
    audit = client.submit(warm_file)
    with pytest.raises(wxaudit.ServiceError, match="still queued"):
        client.wait(audit, timeout=0.2)
    client.cancel(audit)
    with pytest.raises(wxaudit.ServiceError, match="cancelled"):
        client.wait(audit)


def test_a_new_client_resumes_an_interrupted_upload(api, client, large_file):
    def interrupt(stage, share):
        if share > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.upload(large_file, interrupt)
    shares = []
    with wxaudit.Client(api.url) as later:
        dataset = later.upload(large_file, lambda stage, share: shares.append(share))
    assert shares[0] > 0.5
    assert stored(api, dataset)[0].read_bytes() == large_file.read_bytes()


def test_an_upload_outlasts_a_killed_service(api, client, large_file):
    restart = threading.Thread(target=api.start, args=["api"])

    def kill_once(stage, share):
        if share > 0.3 and not restart.ident:
            api.processes[-1].kill()
            until(lambda: api.processes[-1].poll())
            restart.start()

    dataset = client.upload(large_file, kill_once)
    restart.join()
    assert stored(api, dataset)[0].read_bytes() == large_file.read_bytes()


def test_a_file_is_sent_again_only_if_it_changed_or_was_deleted(api, client, large_file):
    first = client.upload(large_file)
    assert client.upload(large_file) == first
    api.call("DELETE", f"/v1/datasets/{first}", 204)
    assert stored(api, client.upload(large_file))

    before = large_file.stat()
    large_file.write_bytes(bytes(before.st_size))
    os.utime(large_file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stored(api, client.upload(large_file))[0].read_bytes() == bytes(before.st_size)


def test_a_file_that_is_still_being_written_is_refused(client, large_file):
    def append(stage, share):
        with large_file.open("ab") as file:
            file.write(b"more")

    with pytest.raises(wxaudit.InputError, match="changed while it was sent"):
        client.upload(large_file, append)


def test_a_folder_becomes_one_dataset_with_its_stores_packed(api, client, tmp_path):
    for name in ("run/a.grib", "run/README.txt", "run/b.zarr/zarr.json", "run/b.zarr/t/c/0"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    before = len(api.get("/v1/datasets")["items"])
    dataset = client.upload(tmp_path / "run")
    assert len(api.get("/v1/datasets")["items"]) == before + 1
    plain, archive = stored(api, dataset)
    assert plain.read_text() == "{}"
    with zipfile.ZipFile(archive) as packed:
        assert set(packed.namelist()) == {
            "run/README.txt",
            "run/b.zarr/zarr.json",
            "run/b.zarr/t/c/0",
        }


def test_the_client_loads_neither_the_service_nor_the_numerics():
    code = "import sys, wxaudit.commands.submit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "wxaudit.client" in loaded
    assert {"app", "numba", "xarray", "matplotlib"}.isdisjoint(loaded)
