"""Fixtures for the dashboard and the client: a browser, a running service and a faulty file."""

import pytest
from playwright.sync_api import sync_playwright

from tests.support import faults
from tests.support.deployment import serving
from tests.support.forecasts import write_forecast
from tests.support.servers import program
from wxaudit.physics.synthetic.faults import Fault

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """It needs the key in `service.key`, and may read files in `service.folder / "runs"`."""
    folder = tmp_path_factory.mktemp("service")
    with serving(folder, source_roots=folder / "runs") as service:
        service.key = service.create_key()
        service.http.headers["Authorization"] = f"Bearer {service.key}"
        yield service


@pytest.fixture(scope="session")
def warm_file(tmp_path_factory):
    """Twenty kelvin too warm for its thicknesses."""
    path = tmp_path_factory.mktemp("warm") / "warm.nc"
    return write_forecast(path, fault=Fault(faults.offset, ("temperature",), 20.0))
