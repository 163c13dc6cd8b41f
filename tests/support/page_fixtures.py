"""Fixtures for the dashboard and the client: a browser, a running service and a faulty file."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import faults
from tests.support.deployment import PATIENCE, serving
from tests.support.faulty_proxy import line_to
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


expect.set_options(timeout=1000 * PATIENCE / 2)


@pytest.fixture(scope="module")
def line(service):
    with line_to(service.settings["port"]) as line:
        yield line


@pytest.fixture(scope="module")
def tab(browser, service, line):
    """Signed in. It notes script errors, and blocks and notes requests to anywhere else."""
    page = browser.new_page()
    page.set_default_timeout(1000 * PATIENCE / 2)
    page.faults = []

    def block(route):
        page.faults.append(route.request.url)
        route.abort()

    def note(said):
        if said.type == "error" and "Failed to load resource" not in said.text:
            page.faults.append(said.text)

    page.route(lambda url: not url.removeprefix("blob:").startswith(line.url), block)
    page.on("console", note)
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(line.url)
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(f"{service.key}\n")
    expect(page.locator("h1")).to_have_text("Models")
    return page


@pytest.fixture
def page(tab, line):
    line.mend()
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    faults, tab.faults[:] = tab.faults[:], []
    assert not faults, faults
