"""Fixtures for the tests of the API and the workers: a forecast, databases and a service."""

import pytest

from tests.support import servers
from tests.support.forecasts import write_forecast
from wxaudit.app.service import Service
from wxaudit.app.settings import ServiceSettings
from wxaudit.app.store import teams
from wxaudit.app.store.tables import Table


@pytest.fixture(scope="session")
def forecast_file(tmp_path_factory):
    return write_forecast(tmp_path_factory.mktemp("forecast") / "forecast.nc")


@pytest.fixture
def open_service():
    """Opens a service's database and storage in this process, with no API or worker."""
    opened = []

    def open_one(**settings):
        opened.append(Service(ServiceSettings(**settings)))
        return opened[-1]

    yield open_one
    for service in opened:
        service.queue.close()
        service.database.engine.dispose()


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return None if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def store(database_url, open_service, tmp_path):
    """An empty service on each database, with the teams `t` and `u`."""
    service = open_service(
        data_dir=tmp_path / "data",
        database_url=database_url,
        source_roots=[str(tmp_path)],
        dataset_retention_days=1,
        audit_retention_days=1,
    )
    with service.database.write() as session:
        for table in reversed(Table.metadata.sorted_tables):
            session.execute(table.delete())
        for team in "tu":
            teams.lock_team(session, team)
    return service
