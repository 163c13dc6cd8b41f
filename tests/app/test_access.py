"""Keys and teams, and the API against its own OpenAPI document."""

import socket

import pytest

from tests.support.conformance import fuzz, one_of_everything, reach_across_teams
from tests.support.deployment import Deployment


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    with Deployment(folder, source_roots=f"{folder}/{{team}}") as api:
        api.start("api")
        api.key, api.other_key = api.create_key("north"), api.create_key("south")
        api.http.headers["Authorization"] = f"Bearer {api.key}"
        api.ids = one_of_everything(api, folder / "north")
        yield api


def test_every_versioned_route_needs_a_key(api):
    for path, operations in api.get("/openapi.json")["paths"].items():
        for method in operations:
            response = api.http.request(method, path, headers={"Authorization": "Bearer wrong"})
            assert (response.status_code == 401) == path.startswith("/v1/"), (method, path)


def test_an_upload_without_a_key_is_refused_before_its_body(api):
    with socket.create_connection(("127.0.0.1", api.http.base_url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_no_route_reaches_another_teams_things(api):
    tries, leaks = reach_across_teams(api, api.ids, api.other_key)
    assert tries > 40
    assert leaks == []
    assert reach_across_teams(api, one_of_everything(api, api.folder / "north"), api.key)[1]


def test_a_team_has_its_own_source_root_and_idempotency_keys(api):
    other = {"Authorization": f"Bearer {api.other_key}", "Idempotency-Key": "k"}
    north, south = ({"uris": [f"{api.folder}/{team}/a.nc"]} for team in ("north", "south"))
    api.call("POST", "/v1/datasets", 201, json=north, headers={"Idempotency-Key": "k"})
    api.call("POST", "/v1/datasets", 403, json=north, headers=other)
    api.call("POST", "/v1/datasets", 201, json=south, headers=other)


def test_a_root_that_names_no_team_closes_when_there_is_a_second(tmp_path):
    roots = f"{tmp_path}/plain,shared:{tmp_path}/all,team:north:{tmp_path}/own"
    with Deployment(tmp_path, source_roots=roots) as api:

        def answers(key):
            bodies = ({"uris": [f"{tmp_path}/{root}/a.nc"]} for root in ("plain", "all", "own"))
            headers = {"Authorization": f"Bearer {key}"}
            return [api.http.post("/v1/datasets", json=body, headers=headers) for body in bodies]

        api.start("api")
        north = api.create_key("north")
        assert [answer.status_code for answer in answers(north)] == [201, 201, 201]
        south = api.command("keys", "create", "--team", "south")
        assert "shared:ROOT" in south.stderr
        assert [answer.status_code for answer in answers(south.stdout.strip())] == [403, 201, 403]
        closed, *others = answers(north)
        assert [answer.status_code for answer in (closed, *others)] == [403, 201, 201]
        assert "team:NAME:ROOT or shared:ROOT" in closed.json()["detail"]


def test_schemathesis_finds_nothing_undocumented(api):
    done = fuzz(api, api.ids, examples=8, phases="examples,fuzzing")
    assert done.returncode == 0, done.stdout[-6000:]


def test_keys_are_stored_hashed_and_revoking_all_opens_nothing(api):
    """Last in this file, because it revokes the keys."""
    state = b"".join(path.read_bytes() for path in api.data_dir.glob("state.sqlite*"))
    assert api.key.encode() not in state
    assert api.key not in api.log
    listed = [line.split("\t") for line in api.command("keys", "list").stdout.splitlines()]
    assert [fields[1] for fields in listed] == ["north", "south"]
    for id, *_ in listed:
        assert api.command("keys", "revoke", id).returncode == 0
    api.call("GET", "/v1/audits", 401)
    del api.http.headers["Authorization"]
    api.call("GET", "/v1/audits", 401)
