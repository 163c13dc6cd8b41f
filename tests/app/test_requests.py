"""What the API accepts and refuses. No worker runs, so audits stay queued."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tusclient.client import TusClient

from tests.support.deployment import Deployment, until
from tests.support.servers import fill, small_disk
from wxaudit.app.routes.receiving import safe_name

MOST_BYTES = 5_000_000
TUS = {"Tus-Resumable": "1.0.0"}
CHUNK = TUS | {"Content-Type": "application/offset+octet-stream"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("requests")
    (folder / "runs").mkdir()
    roots = f"{folder / 'runs'},{folder / 'data'},s3://bucket/runs"
    with Deployment(folder, source_roots=roots, max_upload_bytes=MOST_BYTES, max_queued=6) as api:
        api.start("api")
        yield api


@pytest.fixture
def dataset(api):
    yield api.call("POST", "/v1/datasets?name=a.nc", 201, content=b"abc")["id"]
    for audit in api.get("/v1/audits", status="queued")["items"]:
        api.post(f"/v1/audits/{audit['id']}/cancel", 200)


def stored(api, dataset):
    files = sorted((api.data_dir / "files/datasets" / dataset).glob("*/*"))
    return [(file.name, file.read_bytes()) for file in files]


def test_a_raw_body_is_kept_under_its_own_base_name(api):
    body = bytes(range(256)) * 10_000
    made = api.call("POST", "/v1/datasets", 201, params={"name": "../../x*.nc"}, content=body)
    assert (made["status"], made["files"]) == ("inspecting", [{"name": "x_.nc", "size": len(body)}])
    assert stored(api, made["id"]) == [("x_.nc", body)]


@given(st.text())
def test_no_name_is_a_path_a_glob_or_an_option(name):
    safe = safe_name(name)
    assert not re.search(r"[/\\*?\[\]\0:]|^[.-]", safe)
    assert 0 < len(safe.encode()) <= 200


def test_parts_with_one_name_make_one_dataset(api):
    files = [("file", ("m1/f.nc", b"one\r\n--")), ("file", ("m2/f.nc", b"two" * 500_000))]
    made = api.call("POST", "/v1/datasets", 201, files=files)
    assert stored(api, made["id"]) == [("f.nc", b"one\r\n--"), ("f.nc", b"two" * 500_000)]


def test_a_multipart_body_cut_short_is_refused(api):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nhalf'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    problem = api.call("POST", "/v1/datasets", 400, content=body, headers=headers)
    assert "closing boundary" in problem["detail"]


@pytest.mark.parametrize("is_declared", [True, False])
def test_too_large_an_upload_leaves_nothing(api, is_declared):
    before = api.get("/v1/datasets")
    body = bytes(MOST_BYTES + 1)
    problem = api.call("POST", "/v1/datasets", 413, content=body if is_declared else iter([body]))
    assert str(MOST_BYTES) in problem["detail"]
    assert api.get("/v1/datasets") == before
    assert not [entry for entry in (api.data_dir / "incoming").iterdir() if entry.is_dir()]


def test_joined_parts_outlive_their_sources(api, dataset):
    other = api.call("POST", "/v1/datasets?name=b.nc", 201, content=b"def")["id"]
    whole = api.post("/v1/datasets", 201, parts=[dataset, other])["id"]
    api.call("DELETE", f"/v1/datasets/{other}", 204)
    assert stored(api, other) == []
    assert stored(api, whole) == [("a.nc", b"abc"), ("b.nc", b"def")]


@pytest.mark.parametrize(
    "uri",
    [
        "{folder}/secret.nc",
        "{folder}/runs-other/a.nc",
        "{folder}/runs/../secret.nc",
        "{folder}/runs/link/secret.nc",
        "{folder}/data/state.sqlite",
        "runs/a.nc",
        "file://{folder}/runs/a.nc",
        "s3://bucket/runs-other/a.nc",
        "s3://bucket/runs/%2e%2e/a.nc",
        "s3://bucket/runs/a.zip::file://{folder}/secret.nc",
    ],
)
def test_nothing_outside_the_roots_is_accepted(api, dataset, uri):
    link, uri = api.folder / "runs/link", uri.format(folder=api.folder)
    link.unlink(missing_ok=True)
    link.symlink_to(api.folder)
    api.post("/v1/datasets", 403, uris=[uri])
    api.post("/v1/batches", 403, forecasts=[{"uris": [uri]}])
    api.post("/v1/schedules", 403, model="m", cron="0 0 * * *", forecast=uri)
    for options in ({"climatology": [uri]}, {"input": {"truth": {"grid_file": uri}}}):
        api.post("/v1/audits", 403, forecast=dataset, options=options)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"options": {"checks": ["hydrostatc"]}}, 422, "did you mean 'hydrostatic'"),
        ({"refrence": "x"}, 422, "did you mean 'reference'"),
        ({"reference": "absent"}, 404, "no dataset"),
        ({"model": "a\0b"}, 422, "model"),
        ({"webhook_url": "file:///hook"}, 422, "http://"),
        ({"webhook_url": "{url}/hook"}, 422, "WXAUDIT_WEBHOOK_PRIVATE_NETWORKS"),
    ],
)
def test_a_bad_audit_is_a_problem_document(api, dataset, body, status, words):
    text = json.dumps({"forecast": dataset} | body).replace("{url}", api.url)
    response = api.http.post("/v1/audits", json=json.loads(text))
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    "options",
    [{"checks": [1] * 200_000}, {"cross": [["x"] * 200_000]}, {"x" * 10**6: 1}],
    ids=["items", "nested", "key"],
)
def test_a_huge_mistake_gets_a_short_answer(api, dataset, options):
    detail = api.post("/v1/audits", 422, forecast=dataset, options=options)["detail"]
    assert detail.startswith("options: ")
    assert len(detail) < 5000


def test_a_single_audit_is_placed_before_a_batch(api, dataset):
    batch = api.post("/v1/batches", 202, forecasts=[dataset] * 2)
    assert api.post("/v1/audits", 202, forecast=dataset)["place"] == 1
    assert [audit["place"] for audit in api.get("/v1/audits", status="queued")["items"]] == [
        1,
        3,
        2,
    ]
    assert api.get(f"/v1/audits/{batch['audits'][1]['id']}")["place"] == 3


def test_an_audit_from_queued_to_deleted(api, dataset):
    audit = f"/v1/audits/{api.audit(dataset)}"
    assert api.get(audit, wait=0.3)["status"] == "queued"
    api.call("GET", f"{audit}/report", 409)
    api.call("DELETE", f"/v1/datasets/{dataset}", 409)
    api.call("DELETE", audit, 409)
    assert api.post(f"{audit}/cancel", 200)["status"] == "cancelled"
    api.call("DELETE", f"/v1/datasets/{dataset}", 204)
    assert api.get(audit)["forecast_name"] == "a.nc"
    api.call("DELETE", audit, 204)
    api.call("GET", audit, 404)


def test_lists_are_paged_newest_first(api, dataset):
    made = [api.audit(dataset, model="paged") for _ in range(5)]
    pages = [api.get("/v1/audits", model="paged", limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.get("/v1/audits", model="paged", limit=2, cursor=cursor))
    assert [audit["id"] for page in pages for audit in page["items"]] == made[::-1]
    assert len(pages) == 3


def test_racing_repeats_of_one_key_make_one_audit(api, dataset):
    def post(model, expect=202):
        body = {"forecast": dataset, "model": model}
        return api.call("POST", "/v1/audits", expect, json=body, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(post, ["once"] * 8))
    assert answers == api.get("/v1/audits", model="once")["items"] * 8
    assert "different request" in post("other", 422)["detail"]


def test_a_repeated_upload_is_known_by_its_content(api):
    def post(body, expect=201):
        return api.call(
            "POST", "/v1/datasets", expect, content=body, headers={"Idempotency-Key": "u"}
        )

    first = post(b"same")
    folders = set((api.data_dir / "files/datasets").iterdir())
    assert post(b"same") == first
    post(b"diff", 422)
    assert set((api.data_dir / "files/datasets").iterdir()) == folders


def test_a_full_queue_refuses_a_batch_whole(api, dataset):
    batch = api.post("/v1/batches", 202, forecasts=[dataset] * 5)
    response = api.http.post("/v1/batches", json={"forecasts": [dataset] * 2})
    assert (response.status_code, response.headers["retry-after"]) == (429, "30")
    assert len(api.get("/v1/audits", status="queued")["items"]) == 5
    cancelled = api.post(f"/v1/batches/{batch['id']}/cancel", 200)
    assert cancelled["status"] == "finished"
    assert {audit["status"] for audit in cancelled["audits"]} == {"cancelled"}


def test_a_tus_client_resumes_after_a_broken_connection(api, tmp_path):
    body = bytes(range(251)) * 12_000
    (path := tmp_path / "big.grib").write_bytes(body)
    client = TusClient(f"{api.url}/v1/uploads")
    first = client.uploader(str(path), chunk_size=10**6, metadata={"filename": "big.grib"})
    first.upload_chunk()
    id = first.url.rpartition("/")[2]

    headers = CHUNK | {"Host": "localhost", "Upload-Offset": 10**6, "Content-Length": 2 * 10**6}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection(("127.0.0.1", api.http.base_url.port)) as connection:
        connection.sendall(f"PATCH /v1/uploads/{id} HTTP/1.1\r\n{head}\r\n".encode())
        connection.sendall(body[10**6 : 2_500_000])
        until(lambda: first.get_offset() > 10**6)
        stale = CHUNK | {"Upload-Offset": "0"}
        api.call("PATCH", first.url, 423, headers=stale)
    until(lambda: api.http.patch(first.url, headers=stale).status_code == 409)

    second = client.uploader(str(path), url=first.url, chunk_size=10**6)
    assert 10**6 < second.offset <= 2_500_000
    second.upload()
    assert api.get(f"/v1/datasets/{id}")["name"] == "big.grib"
    assert stored(api, id) == [("big.grib", body)]


def test_an_upload_whole_on_disk_is_finished_after_a_crash(api):
    id = api.call("POST", "/v1/uploads", 201, headers=TUS | {"Upload-Length": "3"})["id"]
    (api.data_dir / "incoming" / f"{id}.tus").write_bytes(b"abc")
    assert api.http.head(f"/v1/uploads/{id}", headers=TUS).headers["upload-offset"] == "3"
    assert stored(api, id) == [("upload", b"abc")]


def test_tus_through_a_client_that_can_only_post(api):
    made = api.call("POST", "/v1/uploads", 201, headers=TUS | {"Upload-Length": "3"})

    def post(method, **arguments):
        headers = CHUNK | {"X-HTTP-Method-Override": method, "Upload-Offset": "0"}
        return api.http.post(f"/v1/uploads/{made['id']}", headers=headers, **arguments)

    assert post("PATCH", content=b"ab").status_code == 204
    assert post("HEAD").headers["upload-offset"] == "2"
    assert [post(method).status_code for method in ("DELETE", "HEAD")] == [204, 404]


def test_an_empty_upload_is_whole_at_once(api):
    id = api.call("POST", "/v1/uploads", 201, headers=TUS | {"Upload-Length": "0"})["id"]
    assert stored(api, id) == [("upload", b"")]
    assert api.http.head(f"/v1/uploads/{id}", headers=TUS).headers["upload-offset"] == "0"


def test_tus_refusals(api):
    api.call("POST", "/v1/uploads", 412, headers={"Upload-Length": "3"})
    api.call("POST", "/v1/uploads", 413, headers=TUS | {"Upload-Length": str(MOST_BYTES + 1)})
    upload = api.http.post("/v1/uploads", headers=TUS | {"Upload-Length": "3"}).headers["location"]
    api.call("PATCH", upload, 415, headers=TUS | {"Upload-Offset": "0"}, content=b"a")
    api.call("PATCH", upload, 413, headers=CHUNK | {"Upload-Offset": "0"}, content=b"abcd")
    api.call("DELETE", upload, 204, headers=TUS)
    api.call("HEAD", upload, 404, headers=TUS)


def nightly(api, expect=201, **changes):
    forecast = f"{api.folder}/runs/{{time:%Y%m%d%H}}/*.nc"
    body = {"model": "nightly", "cron": "0 1 * * *", "forecast": forecast} | changes
    return api.post("/v1/schedules", expect, **body)


@pytest.mark.parametrize(
    "change",
    [{"cron": "* * * * * *"}, {"cron": "0 0 30 2 *"}, {"timezone": "Mars"}, {"truth": "/{date}"}],
)
def test_a_bad_schedule_names_its_field(api, change):
    assert nightly(api, 422, **change)["detail"].startswith(next(iter(change)))


def test_a_schedule_is_paused_changed_run_and_backfilled(api, dataset):
    made = SimpleNamespace(**nightly(api, offset_hours=-4, cycle_hours=6))
    schedule = f"/v1/schedules/{made.id}"
    assert made.next_due_at.endswith("T01:00:00Z")
    assert api.post(f"{schedule}/pause", 200)["next_due_at"] is None
    api.call("PATCH", schedule, 403, json={"forecast": f"{api.folder}/secret.nc"})
    changed = api.call("PATCH", schedule, json={"paused": False, "timezone": "Asia/Tokyo"})
    assert changed["next_due_at"].endswith("T16:00:00Z")

    run = api.post(f"{schedule}/run", 202, time="2024-03-01T07:00:00+02:00")
    assert run["forecast_name"].endswith("/runs/2024030105/*.nc")

    span = {"start": "2024-03-01T16:00:00Z", "end": "2024-03-03T16:00:00Z"}
    first = api.post(f"{schedule}/backfill", 202, **span)["audits"]
    assert [audit["time"] for audit in first] == [f"2024-03-0{d}T12:00:00Z" for d in (1, 2, 3)]
    api.post(f"/v1/audits/{first[1]['id']}/cancel", 200)
    again = api.post(f"{schedule}/backfill", 202, **span)["audits"]
    assert [a["id"] == b["id"] for a, b in zip(first, again, strict=True)] == [True, False, True]
    api.call("DELETE", schedule, 204)
    assert api.get(f"/v1/audits/{run['id']}")["status"] == "queued"


@pytest.mark.parametrize(("method", "ending"), [("POST", "/pause"), ("DELETE", "")])
def test_stopping_a_schedule_can_cancel_its_waiting_audits(api, method, ending):
    schedule = f"/v1/schedules/{nightly(api)['id']}"
    audit = api.post(f"{schedule}/run", 202)["id"]
    assert api.http.request(method, f"{schedule}{ending}?cancel_waiting=true").is_success
    assert api.get(f"/v1/audits/{audit}")["status"] == "cancelled"


@pytest.mark.parametrize(
    "headers",
    [{"Host": "wx.example"}, {"Origin": "http://wx.example"}, {"X-Forwarded-For": "192.0.2.1"}],
)
def test_with_no_key_only_this_machine_is_served(api, headers):
    api.call("GET", "/v1/audits", 403, headers=headers)
    api.call("GET", "/v1/audits", 200, headers={"Origin": api.url})


def test_with_no_key_it_will_not_bind_elsewhere(api):
    done = api.command("serve", "--host", "0.0.0.0")
    assert done.returncode == 2
    assert "wxaudit keys create" in done.stderr


def test_alive_is_not_ready(api):
    assert api.get("/healthz")["status"] == "ok"
    assert "no worker is running" in api.call("GET", "/readyz", 503)["detail"]


def test_the_docs_need_no_other_host(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.http.get("/docs").text)
    assert len(links) == 3
    assert all(link.startswith("/") and api.http.get(link).is_success for link in links)


def test_logs_and_metrics_follow_a_request(api, dataset):
    headers = {"X-Request-Id": "trace-1"}
    audit = api.call("POST", "/v1/audits", 202, json={"forecast": dataset}, headers=headers)
    lines = [json.loads(line) for line in api.log.splitlines()]
    assert [line["request_id"] for line in lines if line.get("audit_id") == audit["id"]] == [
        "trace-1"
    ]
    metrics = api.http.get("/metrics").text
    assert 'wxaudit_audits{status="queued"} 1.0' in metrics
    assert 'method="POST",route="/v1/audits",status="202"' in metrics


def test_the_last_of_the_disk_is_not_given_to_uploads(tmp_path):
    with Deployment(tmp_path, min_free_bytes=10**18) as api:
        api.start("api")
        assert "disk is full" in api.call("POST", "/v1/datasets", 507, content=b"a")["detail"]
        assert "disk is full" in api.call("GET", "/readyz", 503)["detail"]


def test_a_key_given_twice_is_refused(api, dataset):
    options = '{"checks": ["noise"], "checks": ["bounds"]}'
    body = f'{{"forecast": "{dataset}", "options": {options}}}'
    headers = {"Content-Type": "application/json"}
    for path in ("/v1/audits", "/v1/batches", "/v1/schedules"):
        assert "given twice" in api.call("POST", path, 422, content=body, headers=headers)["detail"]
    form = {"data": {"options": options}, "files": {"file": ("a.nc", b"abc")}}
    assert "given twice" in api.call("POST", "/v1/batches", 422, **form)["detail"]


def test_a_full_disk_still_lets_things_be_cancelled_and_deleted(tmp_path):
    with small_disk(tmp_path / "disk") as disk, Deployment(tmp_path, data_dir=disk) as api:
        api.start("api", min_free_bytes=0)
        dataset = api.call("POST", "/v1/datasets", 201, content=bytes(10**7))["id"]
        audit = f"/v1/audits/{api.audit(dataset)}"
        fill(disk)
        assert "delete datasets" in api.post("/v1/audits", 507, forecast=dataset)["detail"]
        api.post(f"{audit}/cancel", 200)
        fill(disk)
        api.call("DELETE", f"/v1/datasets/{dataset}", 204)
        api.call("POST", "/v1/datasets", 201, content=bytes(10**6))
