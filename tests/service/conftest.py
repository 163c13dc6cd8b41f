import pytest

from tests.service.forecasts import write_forecast
from wxaudit.app.service import Service
from wxaudit.app.settings import Settings


@pytest.fixture(scope="session")
def forecast_file(tmp_path_factory):
    return write_forecast(tmp_path_factory.mktemp("forecast") / "forecast.nc")


@pytest.fixture
def open_service():
    """Opens a service's database and storage in this process, with no API or worker."""
    opened = []

    def open_one(**settings):
        opened.append(Service(Settings(**settings)))
        return opened[-1]

    yield open_one
    for service in opened:
        service.queue.close()
        service.database.engine.dispose()
