"""Parts of a report through the API and the client: the summary, scalars and filtered rows."""

import json

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, text

import wxaudit
from tests.support.forecasts import QUICK
from tests.support.models import CHECKS, archive, day
from wxaudit.app.store.database import MIGRATIONS
from wxaudit.app.store.tables import Audit


@pytest.fixture(scope="module")
def client(service):
    with wxaudit.Client(service.url, service.key) as client:
        yield client


@pytest.fixture(scope="module")
def audit(client, warm_file):
    id = client.submit(warm_file, options=QUICK)
    client.wait(id)
    return id


def test_the_summary_and_scalars_are_those_of_the_report(service, client, audit):
    report, summary = client.report(audit), client.summary(audit)
    assert (summary, client.scalars(audit)) == (report.summary(), report.scalars())
    assert (summary.verdict, summary.findings) == ("fail", report.findings)
    assert summary.headline.startswith("Distrust ")
    assert len(service.http.get(f"/v1/audits/{audit}/summary").content) < 5000


def test_rows_are_filtered_by_their_address_and_status(client, audit):
    rows = client.report(audit).results
    start = next(row.start for row in rows if row.start)
    for filters in (
        {},
        {"check": "geostrophic", "level_hpa": 500},
        {"level_hpa": None, "lead_hours": None, "variable": None, "metric": "main"},
        {"level_hpa": [700, None], "status": "fail"},
        {"start": start, "regime": "quiet"},
    ):
        allowed = {k: v if isinstance(v, list) else [v] for k, v in filters.items()}
        wanted = [row for row in rows if all(getattr(row, k) in v for k, v in allowed.items())]
        assert list(client.results(audit, **filters)) == wanted != []


def test_pages_of_rows_join_up(service, client, audit):
    first = service.get(f"/v1/audits/{audit}/results", limit=7)
    assert (len(first["items"]), first["next_cursor"]) == (7, "7")
    assert list(client.results(audit, limit=7)) == client.report(audit).results


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("results?check=geostrofic", "did you mean 'geostrophic'"),
        ("results?level=500", "did you mean 'level_hpa'"),
        ("results?level_hpa=high", "level_hpa"),
        ("results?level_hpa=nan", "level_hpa"),
        ("results?cursor=-1", "cursor"),
        ("report?check=geostrophic", "/results for some of the rows"),
        ("results.csv?regime=jet", "/results for some of the rows"),
        ("summary?check=noise", "/results for some of the rows"),
        ("scalars?regime=jet", "/results for some of the rows"),
    ],
)
def test_a_filter_is_never_ignored(service, audit, path, said):
    assert said in service.call("GET", f"/v1/audits/{audit}/{path}", 422)["detail"]


def test_an_audit_with_no_report_has_no_parts(service):
    junk = service.audit(service.call("POST", "/v1/datasets", 201, content=b"junk")["id"])
    service.finished(junk)
    for part in ("summary", "scalars", "results", "explorer", "map"):
        assert "failed" in service.call("GET", f"/v1/audits/{junk}/{part}", 409)["detail"]


def test_an_audit_names_its_profile_even_once_that_is_deleted(service, client, tmp_path):
    wxaudit.calibrate(archive(0), CHECKS).save(tmp_path / "winter.json")
    day(20).to_netcdf(tmp_path / "day.nc")
    profile = client.add_profile(tmp_path / "winter.json")
    id = client.submit(tmp_path / "day.nc", options=CHECKS, profile=profile)
    client.wait(id)
    service.call("DELETE", f"/v1/profiles/{profile}", 204)
    assert service.get("/v1/audits")["items"][0]["profile_name"] == "winter.json"
    assert "the profile winter.json" in client.summary(id).headline


def test_audits_of_an_older_database_are_given_their_profiles_names(open_service, tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/state.sqlite")
    row = {"team": "t", "created_at": "2024-01-01 00:00:00"}
    audit = row | {"status": "succeeded", "stage": "succeeded", "forecast_name": "f.nc"}
    audit |= {"options": "{}", "outputs": json.dumps([]), "progress": 1, "is_bulk": False}
    audit |= {"attempts": 1, "interruptions": 0}
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0003")
        for table, values in (
            ("teams", {"name": "t", "webhook_secret": "s"}),
            ("profiles", row | {"id": "p", "name": "winter", "status": "ready"}),
            ("audits", audit | {"id": "with", "profile": "p"}),
            ("audits", audit | {"id": "deleted", "profile": "gone"}),
        ):
            blanks = ", ".join(f":{name}" for name in values)
            statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({blanks})"
            connection.execute(text(statement), values)
    engine.dispose()
    found = open_service(data_dir=tmp_path).database.rows(Audit, ["with", "deleted"])
    assert (found["with"].profile_name, found["deleted"].profile_name) == ("winter", None)
