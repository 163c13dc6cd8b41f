import base64
import io
import re
from contextlib import contextmanager
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import wxaudit
from tests.support import faults, geometries
from wxaudit.physics.audit.request import Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core import sphere
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.core.report import Curve, Finding, Row
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.report.page import charts, wording
from wxaudit.physics.report.page.atlas import MapMaker
from wxaudit.physics.report.page.document import gather_pictures, render_page
from wxaudit.physics.report.page.drawing import styled
from wxaudit.physics.report.page.focus import Rows
from wxaudit.physics.report.page.maps import ColourScale
from wxaudit.physics.report.page.projection import MapProjection, Raster
from wxaudit.physics.report.page.scorecard import Cell, scorecard
from wxaudit.physics.report.page.seam import across_seam
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Place
from wxaudit.physics.synthetic.waves import Weather

BALANCES = {"checks": ["hydrostatic", "geostrophic", "gradient_wind", "noise"]}
BOX = geometries.regional(1, south=40, north=66, west=-15, east=25)
MARKUP = "<script>alert('$x^$')</script>"


def forecast(geometry=BOX, levels=(850, 500, 300), **arguments):
    storm = Vortex(latitude=55.0, longitude=3.0, depth_hpa=26.0, radius_km=400.0)
    atmosphere = Atmosphere((Jet(), storm, Weather(0)))
    return SampledForecast(atmosphere, geometry, levels=levels, **arguments)


@contextmanager
def audited(*forecasts, options=BALANCES):
    with run(Inputs(*(Source([one]) for one in forecasts)), parse_options(options)) as outcome:
        yield outcome


class Page(HTMLParser):
    """Fails if a picture was lost, or if the page could run or fetch anything."""

    def __init__(self, html):
        super().__init__()
        self.text, self.maps, self.charts = "", [], []
        self.feed(html)
        assert "could not be drawn" not in self.text
        assert not re.search(r"url\(|@import", html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        assert tag not in ("script", "iframe", "object", "form")
        assert attrs.get("href", "#").startswith(("#", "data:"))
        if tag == "img":
            kind, content = attrs["src"].split(";base64,")
            content = base64.b64decode(content)
            if kind == "data:image/png":
                self.maps.append(Image.open(io.BytesIO(content)))
            else:
                self.charts.append("".join(ElementTree.fromstring(content).itertext()))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def noisy():
    """Noise at one level and lead, in one corner, beside a clean reference."""
    grid = geometries.regional(0.2, south=30, north=66, west=-25, east=25)
    sound = forecast(grid, leads=(0, 6, 12))
    latitude, longitude = grid.flat()
    corner = Place(levels=[500], leads=[6], points=(latitude < 40) & (longitude > 12))
    with audited(Planted(sound, height_noise(8), corner), sound) as outcome:
        yield outcome


def test_a_failure_leads_the_page_with_its_evidence(noisy):
    report = noisy.report
    page = Page(render_page(noisy, report))
    landmarks = ["Fail: noise", report.findings[0].headline, "Check by regime", "Not assessed"]
    places = [page.text.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert all(text in page.text for text in report.forecast.assumptions)
    assert "95% interval" in page.text
    for label in ("Pressure (hPa)", "Lead time (h)", "RMS imbalance (m/s)", "Radius (km)"):
        assert any(label in chart for chart in page.charts), label


def test_maps_go_to_the_level_time_and_place_of_the_fault(noisy):
    rows, finding = Rows(noisy.report), noisy.report.findings[0]
    with np.errstate(all="ignore"), styled():
        wide, close = MapMaker(noisy, rows).plates(rows.of_finding(finding), finding)
    assert wide.title == "Geostrophic imbalance, 500 hPa"
    assert "(+6 h)" in wide.note
    assert "native resolution" in close.note

    def coloured_share(panel):
        image = Image.open(io.BytesIO(base64.b64decode(panel[1].partition(",")[2])))
        return (np.asarray(image.convert("RGB").convert("HSV"))[..., 1] > 60).mean()

    ours, theirs = map(coloured_share, close.panels)
    assert ours > 0.08
    assert theirs < 0.02


AWKWARD = {
    "surface only": lambda: forecast(variables=("mslp", "t2m", "u10", "v10")),
    "nothing to check": lambda: forecast(variables=("t2m",)),
    "all missing": lambda: Planted(forecast(), Fault(faults.constant, tuple(UNITS), np.nan)),
    "all zero": lambda: Planted(forecast(), Fault(faults.constant, tuple(UNITS), 0.0)),
    "overflowing": lambda: Planted(forecast(), height_noise(1e36)),
    "tiny": lambda: forecast(geometries.regional(0.01, south=50, north=50.02, west=0, east=0.02)),
    "pole": lambda: forecast(geometries.rotated_pole(1, (30, 30), latitude=90)),
    "date line": lambda: forecast(geometries.regional(1, south=-60, north=-35, west=160, east=200)),
    "point list": lambda: forecast(geometries.octahedral(24)),
    "ensemble": lambda: forecast(members=(0, 1, 2), leads=(0, 6), errors=ErrorGrowth()),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_forecasts_get_a_page_with_a_map(case):
    options = {"checks": ["geostrophic"]} if case == "nothing to check" else BALANCES
    with audited(AWKWARD[case](), options=options) as outcome:
        page = Page(render_page(outcome, outcome.report))
    assert outcome.report.verdict.capitalize() in page.text
    assert page.maps


def test_users_text_stays_text_and_their_matplotlib_settings_stay_theirs():
    with audited(forecast()) as outcome, mpl.rc_context({"text.usetex": True}):
        report = outcome.report.model_copy(deep=True)
        report.forecast.files = report.forecast.assumptions = [MARKUP]
        report.findings = [Finding(severity="warn", kind=MARKUP, message=MARKUP, checks=[MARKUP])]
        labels = dict.fromkeys(("check", "name", "regime", "x_label", "y_label"), MARKUP)
        report.curves = [Curve(**labels, x=[1, 2], y=[1, None])]
        page = Page(render_page(outcome, report))
        assert mpl.rcParams["text.usetex"]
    assert page.text.count(MARKUP) > 4
    assert any(MARKUP in chart for chart in page.charts)


def test_a_picture_that_fails_is_named_and_costs_nothing_else(caplog):
    with audited(forecast()) as outcome:
        report = outcome.report.model_copy()
        report.curves = [Curve(check="a", name="b", x_label="x", y_label="y", x=[1, 2], y=[1] * 3)]
        html = render_page(outcome, report)
    assert html.count("A picture could not be drawn (ValueError)") == 1
    assert "image/png" in html
    assert "ValueError" in caplog.text


def test_a_notebook_shows_the_verdict_and_the_scorecard():
    report = wxaudit.audit(forecast(), options=BALANCES)
    (pooled, *_) = (row for row in report.results if row.check == "geostrophic")
    text = Page(report._repr_html_()).text
    assert report.verdict.capitalize() in text
    assert wording.number(pooled.value) in text


NUMBERS = st.none() | st.floats(width=32, allow_nan=False, allow_infinity=False)


@settings(max_examples=20)
@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=2, max_size=4))
def test_any_numbers_can_be_charted(noisy, pairs):
    results = [
        Row(check="geostrophic", lead_hours=lead, units="m/s", value=ours, reference_value=theirs)
        for lead, (ours, theirs) in enumerate(pairs)
    ]
    rows = Rows(noisy.report.model_copy(update={"results": results}))
    with styled():
        for focus in rows.headlines():
            chart = charts.in_time(rows, focus)
            assert (chart is None) == (sum(ours is not None for ours, _ in pairs) < 2)


@given(st.lists(st.floats(width=32), max_size=5), st.sampled_from(["signed", "magnitude", "plain"]))
def test_any_values_get_a_rising_colour_scale(values, kind):
    scale = ColourScale.fitting([np.array(values)], "K", kind)
    assert len(scale.colours) + 1 == len(scale.bounds) == len(scale.labels) > 1
    assert (np.diff(scale.bounds) > 0).all()


@pytest.mark.parametrize(
    "geometry",
    [
        geometries.regular(3),
        geometries.regional(1, south=-60, north=-35, west=160, east=200),
        geometries.lambert(50, (30, 40), latitude=70, longitude=-175),
        geometries.stretched(geometries.lambert(50, (30, 30)), geometries.octahedral(24)).geometry,
    ],
)
def test_each_pixel_shows_the_point_that_lies_there(geometry):
    grid = grid_for(geometry)
    view = MapProjection.of(grid)
    raster = Raster(view, grid)
    pixels = sphere.unit_vectors(*(axis[raster.inside] for axis in view.places))
    apart = grid.radius * sphere.angle(pixels, grid.position[raster.nearest[raster.inside]])
    assert apart.max() < 1.2 * max(grid.zone_spacing)
    assert raster.inside.sum() * view.pixel**2 == pytest.approx(grid.total_area, rel=0.06)


@pytest.mark.parametrize(
    ("place", "is_coast"), [((58.0, 7.0), True), ((-34.8, 20.0), True), ((40.0, -40.0), False)]
)
def test_coastlines_lie_on_coasts(place, is_coast):
    """Lindesnes, Cape Agulhas and the open Atlantic."""
    assert (np.nanmin(np.hypot(*MapProjection.around(*place, 1e6).coast)) < 15e3) == is_coast


def test_a_stretched_grid_is_shown_zone_by_zone(data):
    paths = sorted(data.glob("wave/wave_bris_*.nc"))
    with run(Inputs(Source(paths)), parse_options({"checks": ["geostrophic"]})) as outcome:
        page, grid = Page(render_page(outcome, outcome.report)), outcome.plan.forecast.grid
    zones, (line,) = scorecard(outcome.report, "zone")
    assert (zones, [cell.value for cell in line.cells]) == (
        ["fine", "seam", "coarse"],
        ["3.77", "2.83", "1.01"],
    )
    assert all(text in page.text for text in ("3.77", "Fine zone", "Across the seam"))
    distance, rms = across_seam(grid, np.float32([1, 5, 2])[grid.zone])
    np.testing.assert_allclose(rms, np.select([distance < 0, distance > 0], [1, 2], 5), rtol=1e-6)
    assert distance[0] < -500 < 500 < distance[-1]


def red_cell(noisy, *rows):
    failed = {"results": rows, "scorecard": {rows[0].check: {"all": "fail"}}, "findings": []}
    _, (line,) = scorecard(noisy.report.model_copy(update=failed))
    return line.cells[0]


def test_a_red_cell_keeps_its_lines_units_and_names_what_made_it_red(noisy):
    wind = Row(check="geostrophic", value=9.17, units="m/s", status="fail")
    gain = Row(check="geostrophic", metric="gain", value=1.57, units="1", status="fail")
    assert red_cell(noisy, wind, gain) == Cell("fail", "9.17", ["gain: 1.57"])


def test_a_red_cell_gives_only_a_ratio_that_could_have_made_it_red(noisy):
    main = Row(check="spectra", value=300, units="km", ratio=1, status="fail")
    by_level = main.model_copy(update={"level_hpa": 500})
    tail = Row(check="spectra", metric="tail", value=40, units="m", ratio=9, status="fail")
    notes = ["tail: 40.0\N{NO-BREAK SPACE}m", f"{wording.TIMES}9.00"]
    assert red_cell(noisy, main, by_level, tail) == Cell("fail", "300", notes)
    assert red_cell(noisy, main) == Cell("fail", "300", [])


def test_each_of_neuralgcms_findings_has_a_map_of_what_it_quotes(data):
    options = parse_options({"checks": ["noise", "patterns", "bounds"], "regimes": []})
    inputs = Inputs(Source([data / "learned/neuralgcm_demo_tl63.nc"]))
    with run(inputs, options) as outcome, np.errstate(all="ignore"), styled():
        shown = gather_pictures(outcome, outcome.report, 0)["shown"]
    findings = outcome.report.findings
    maps = {finding.kind: shown[number].maps[0] for number, finding in enumerate(findings, 1)}
    for number, finding in enumerate(findings, 1):
        assert shown[number].maps[0].title.endswith(f", {finding.worst.level_hpa:g} hPa")
    assert maps["bad_data"].title == "Geopotential height, 3 hPa"
    assert "standard atmosphere has 39,429 m" in maps["bad_data"].note
    assert maps["out_of_bounds"].title.startswith("Specific humidity")
    assert any(key.label.startswith("Negative: ") for key in maps["out_of_bounds"].legend)
