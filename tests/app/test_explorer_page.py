"""The explorer in a real browser."""

import re
from urllib.parse import parse_qsl

import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.support import geometries
from tests.support.dashboard import press, reach
from tests.support.forecasts import QUICK
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.waves import Weather

READING = re.compile(r"([\d.]+)°([NS]) ([\d.]+)°([EW]) · Forecast (\S+)")


def settled(page):
    """The view in the address, once its map is shown."""
    expect(page.locator(".explorer:not([aria-busy]) canvas").first).to_be_visible()
    return dict(parse_qsl(page.url.partition("?")[2]))


def choose(page, menu, **option):
    page.get_by_label(menu, exact=True).select_option(**option)
    return settled(page)


def reading(page):
    """The latitude, longitude and value under the cursor."""
    text = page.get_by_label("Under the cursor").inner_text().replace("\N{MINUS SIGN}", "-")
    lat, north, lon, east, value = READING.match(text).groups()
    signs = (1 if north == "N" else -1), (1 if east == "E" else -1)
    return signs[0] * float(lat), signs[1] * float(lon), float(value)


@pytest.fixture(scope="module")
def storm(service, tmp_path_factory):
    """The audit of two members on a stretched grid, against the first alone."""
    folder = tmp_path_factory.mktemp("storm")
    patch = geometries.lambert(50, (50, 50), latitude=55, longitude=3)
    geometry = geometries.stretched(patch, geometries.octahedral(32)).geometry
    low = Vortex(55.0, 0.0, depth_hpa=30.0, radius_km=400.0, eastward=10.0)
    shape = {"levels": (850, 500), "leads": (0, 6, 12)}
    datasets = []
    for name, more in (("<b>.nc", {"members": (0, 1), "errors": ErrorGrowth()}), ("sound.nc", {})):
        forecast = SampledForecast(Atmosphere((Jet(), low, Weather(0))), geometry, **shape, **more)
        to_dataset(forecast).to_netcdf(folder / name)
        datasets.append(service.upload(folder / name))
    options = QUICK | {"regimes": ["cyclone"]}
    audit = service.audit(datasets[0], reference=datasets[1], options=options)
    service.report(audit)
    return audit


def test_from_each_of_neuralgcms_findings_to_its_map_and_through_its_leads(
    page, service, line, data
):
    path = data / "learned/neuralgcm_demo_tl63.nc"
    options = {"checks": ["noise", "patterns", "bounds"], "regimes": []}
    audit = service.audit(service.upload(path), options=options)
    findings = service.report(audit)["findings"]
    assert {"bad_data", "out_of_bounds"} <= {finding["kind"] for finding in findings}
    for index, finding in enumerate(findings):
        page.goto(f"{line.url}/#/audits/{audit}")
        reach(
            page, page.frame_locator("iframe").get_by_role("link", name="Open the map").nth(index)
        )
        page.keyboard.press("Enter")
        view, worst = settled(page), finding["worst"]
        assert (view["variable"], float(view["level_hpa"])) == (
            worst["variable"],
            worst["level_hpa"],
        )
        expect(page.locator(".shown")).to_contain_text(finding["headline"])
        marked = {"bad_data": "Outside the possible", "out_of_bounds": "Negative: "}
        expect(page.locator(".legend")).to_contain_text(marked.get(finding["kind"], ""))
        reach(page, page.get_by_label("Lead"))
        page.keyboard.press("Home")
        seen = set()
        for lead in range(0, 73, 12):
            expect(page.locator(".time")).to_contain_text(f"+{lead} h")
            assert settled(page) == view | {"lead_hours": str(lead)}
            seen.add(page.locator(".maps small").inner_text())
            page.keyboard.press("ArrowRight")
        assert len(seen) == 7

    field = xr.load_dataset(path, decode_times=False).temperature.sel(level=500).isel(time=1)
    for place in ("", "&lat=-40&lon=170&span_km=5000"):
        page.goto(f"{line.url}/#/explore/{audit}?variable=temperature&lead_hours=12{place}")
        expect(page.locator(".caption h2")).to_have_text("Temperature, 500 hPa")
        settled(page)
        page.locator(".plot").hover(position={"x": 310, "y": 95})
        lat, lon, value = reading(page)
        stored = field.sel(latitude=lat, longitude=lon % 360, method="nearest")
        assert value == pytest.approx(float(stored), abs=0.006)


def test_a_cell_opens_its_residual_and_the_keyboard_does_the_rest(page, line, storm):
    page.goto(f"{line.url}/#/audits/{storm}")
    zones = page.frame_locator("iframe").get_by_label("Check by zone")
    reach(page, zones.get_by_role("row", name="Geostrophic").get_by_role("link").first)
    page.keyboard.press("Enter")
    view = settled(page)
    assert (view["check"], view["zone"]) == ("geostrophic", "fine")
    expect(page.locator("figcaption")).to_have_text(
        ["Forecast", "Reference", "Forecast minus reference"]
    )

    reach(page, page.get_by_label("Lead"))
    page.keyboard.press("Home")
    reach(page, page.get_by_label("Maps", exact=True))
    for key in ("ArrowLeft", "ArrowUp", ".", "PageDown"):
        page.keyboard.press(key)
    view = settled(page)
    assert (view["lead_hours"], view["level_hpa"]) == ("6", "850")
    expect(page.get_by_label("Under the cursor")).to_contain_text(
        re.compile("Reference.*Difference.*fine zone")
    )
    lat, lon, _ = reading(page)
    page.keyboard.press("+")
    view = settled(page)
    assert (float(view["lat"]), float(view["lon"])) == pytest.approx((lat, lon), abs=0.01)

    before = page.locator(".maps").inner_text()
    page.reload()
    assert (settled(page), page.locator(".maps").inner_text()) == (view, before)


def test_members_zones_a_followed_storm_and_the_seam_on_a_phone(page, line, storm):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{line.url}/#/explore/{storm}?variable=mslp")
    settled(page)
    assert choose(page, "Member", value="1")["member"] == "1"
    assert choose(page, "Field", label="Hydrostatic imbalance")["top_hpa"] == "500"
    assert choose(page, "Zoom to", value="0")["regime"] == "cyclone"
    expect(page.locator(".legend").first).to_contain_text("Cyclone regime")
    page.get_by_label("Lead").fill("0")
    first = settled(page)
    press(page, "Later")
    assert float(settled(page)["lon"]) > float(first["lon"]) + 1
    assert choose(page, "Zoom to", value="seam")["zone"] == "seam"
    expect(page.locator(".legend").first).to_contain_text("Seam")
    assert page.locator("main").evaluate("main => main.scrollWidth") <= 390
    press(page, "Play")
    expect(page.locator(".time")).to_contain_text("+12 h")
    press(page, "Pause")


def test_a_wrong_address_and_a_deleted_dataset_are_explained(page, service, line, storm):
    page.goto(f"{line.url}/#/explore/{storm}?regime=<img src=x>")
    expect(page.locator(".problem")).to_contain_text("no regime '<img src=x>'")
    press(page, "Start again", "link")
    settled(page)
    service.call("DELETE", f"/v1/datasets/{service.get(f'/v1/audits/{storm}')['forecast']}", 204)
    press(page, "Later" if "lead_hours=0" in page.url else "Earlier")
    expect(page.locator(".problem")).to_contain_text("dataset has been deleted")
    expect(page.locator("canvas")).to_have_count(0)
    press(page, "Back to the report", "link")
    expect(page.frame_locator("iframe").locator("h1")).to_be_visible()
