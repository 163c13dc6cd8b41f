"""The explorer's maps show what the report measured, and every link leads to one."""

from contextlib import contextmanager
from urllib.parse import parse_qsl

import numpy as np
import pytest
from pydantic import ValidationError

from tests.support import faults, geometries
from tests.support.atmospheres import Humidity
from tests.support.maps import pixels
from tests.support.storm import AREA, QUICK, row, storm
from wxaudit.physics.audit.request import Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.report.explorer.drawing import Explorer
from wxaudit.physics.report.explorer.links import Links
from wxaudit.physics.report.explorer.model import MapView
from wxaudit.physics.report.page import subjects
from wxaudit.physics.report.page.focus import Rows
from wxaudit.physics.report.page.scorecard import scorecard
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import Fault, Planted, height_noise
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import EPOCH, ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Place
from wxaudit.physics.synthetic.waves import Weather

BOX = geometries.regional(1, south=40, north=66, west=-15, east=25)


def forecast(geometry=BOX, levels=(850, 500, 300), **arguments):
    low = Vortex(55.0, 3.0, depth_hpa=26.0, radius_km=400.0)
    atmosphere = Atmosphere((Jet(), Humidity(0.7), low, Weather(0)))
    return SampledForecast(atmosphere, geometry, levels=levels, **arguments)


@contextmanager
def explored(*forecasts, options=QUICK):
    """The report, its links, and a function that draws a view."""
    with run(Inputs(*(Source([one]) for one in forecasts)), parse_options(options)) as outcome:
        explorer = Explorer(outcome.plan)

        def draw(query="", **view):
            return explorer.draw(MapView(**dict(parse_qsl(query)) | view))

        yield outcome.report, Links(Rows(outcome.report)), draw


@pytest.fixture(scope="module")
def noisy():
    """Noise at one level and lead, in one corner, beside a clean reference."""
    latitude, longitude = AREA.flat()
    corner = Place(levels=[400], leads=[6], points=(latitude < 45) & (longitude > 8))
    options = QUICK | {"cross": [["level", "lead"]]}
    with explored(Planted(storm(), height_noise(8), corner), storm(), options=options) as found:
        yield found


def test_a_finding_opens_at_its_variable_level_lead_and_place(noisy):
    report, links, draw = noisy
    drawn = draw(links.of_finding(report.findings[0]).query)
    view = drawn.view
    assert (view.variable, view.band) == ("geopotential", "grid")
    assert (view.level_hpa, view.lead_hours) == (400, 6)
    assert drawn.largest.lat < 45
    assert drawn.largest.lon > 8
    ours, theirs, difference = (panel.statistics["rms"] for panel in drawn.panels)
    assert min(ours, difference) > 10 * theirs


def test_a_finding_stored_without_its_worst_place_opens_at_its_level_and_lead(noisy):
    report, links, _ = noisy
    view = links.of_finding(report.findings[0].model_copy(update={"worst": None}))
    assert (view.variable, view.level_hpa, view.lead_hours) == ("geopotential", 400, 6)


def test_a_residuals_map_has_the_value_of_its_row(noisy):
    report, _, draw = noisy
    for lead in (0, 6):
        place = {"level_hpa": 400, "lead_hours": lead}
        drawn, measured = draw(check="geostrophic", **place), row(report, "geostrophic", **place)
        ours, theirs, _ = (panel.statistics["rms"] for panel in drawn.panels)
        assert (ours, theirs) == pytest.approx((measured.value, measured.reference_value), rel=1e-4)


def test_checks_that_are_run_on_one_layer_give_what_they_give_on_all(monkeypatch):
    options = {"checks": list(subjects.WITHIN_ONE_LAYER), "regimes": []}
    with explored(forecast(levels=(1000, 850, 700, 500, 300)), options=options) as (_, links, draw):
        views = [
            field.model_dump(include={"check", "metric", "variable"})
            | {"level_hpa": level, "top_hpa": top}
            for field in links.choices().fields
            for level, top in field.layers
        ]
        assert {view["check"] for view in views} == {*subjects.WITHIN_ONE_LAYER}
        alone = [draw(**view).panels for view in views]
        monkeypatch.setattr(subjects, "WITHIN_ONE_LAYER", ())
        assert [v for v, own in zip(views, alone, strict=True) if draw(**v).panels != own] == []


def test_pixels_are_the_models_own_values_and_the_difference_is_theirs(noisy):
    drawn = noisy[2](variable="geopotential", level_hpa=400, lead_hours=0, regime="cyclone")
    ours, theirs, difference = (pixels(panel.values) for panel in drawn.panels)
    inside = np.isfinite(ours)
    heights = storm().read("geopotential", storm().moments[0], 400) * np.float32(1 / GRAVITY)
    assert np.isin(ours[inside], heights).all()
    assert np.array_equal(ours, theirs)
    assert not difference[inside].any()
    in_cyclone = pixels(drawn.panels[0].flags, "u1") & 2 > 0
    assert 0.02 < in_cyclone[inside].mean() < 0.3
    assert {line.kind for line in drawn.panels[0].lines} == {"isolines", "track"}


def test_colours_that_are_given_stay_from_lead_to_lead(noisy):
    draw = noisy[2]
    first = draw(variable="geopotential", band="grid", level_hpa=400, lead_hours=0)
    held, fitted = (
        draw(first.view.query, lead_hours=6),
        draw(first.view.query, lead_hours=6, low=None, high=None),
    )
    assert held.panels[0].scale == first.panels[0].scale != fitted.panels[0].scale


def test_the_nearest_level_and_lead_stand_in_and_the_map_says_so(noisy):
    drawn = noisy[2](variable="u", level_hpa=333, lead_hours=100)
    assert (drawn.view.level_hpa, drawn.view.lead_hours, drawn.step) == (300, 12, 2)
    assert ["333 hPa" in drawn.notes[0], "100 h" in drawn.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("view", "said"),
    [
        ({"variable": "temprature"}, "did you mean 'temperature'"),
        ({"check": "geostrophic", "metric": "gain"}, "has no map"),
        ({"lat": 50}, "together"),
        ({"low": 2, "high": 1}, "low must not"),
        ({"variable": "cloud_ice"}, "no variable 'cloud_ice'"),
        ({"regime": "gale"}, "no regime 'gale'"),
        ({"zone": "seam"}, "no zone 'seam'"),
    ],
)
def test_a_view_that_cannot_be_is_refused_with_its_cause(noisy, view, said):
    with pytest.raises((InputError, ValidationError), match=said):
        noisy[2](**view)


def test_every_field_and_every_cell_of_the_scorecard_has_a_map_with_values():
    with explored(forecast(leads=(0, 3, 6)), options={}) as (report, links, draw):
        choices, (_, lines) = links.choices(), scorecard(report)
        queries = {
            links.of_row(cell.row).query for line in lines for cell in line.cells if cell.row
        }
        assert len(queries) > 40
        for field in choices.fields:
            level, top = field.layers[0] if field.layers else (None, None)
            view = field.model_dump(include={"check", "metric", "variable"})
            queries.add(MapView(**view, level_hpa=level, top_hpa=top, lead_hours=3).query)
        empty = [query for query in sorted(queries) if not draw(query).panels[0].statistics]
    assert empty == []


def test_members_starts_and_a_reference_on_another_grid():
    starts = [EPOCH, EPOCH.replace(day=EPOCH.day + 1)]
    ensemble = forecast(members=(0, 1), leads=(0, 6), starts=starts, errors=ErrorGrowth())
    coarse = forecast(geometries.regional(2, south=44, north=62, west=-10, east=20), leads=(0, 6))
    with explored(ensemble, coarse) as (_, _, draw):
        first, second = (draw(variable="u", lead_hours=6, member=member) for member in (0, 1))
        later = draw(variable="u", start=starts[1])
    assert (second.members, len(second.starts), second.view.member) == ([0, 1], 2, 1)
    assert first.panels[0].statistics != second.panels[0].statistics
    assert 0 < second.panels[2].statistics["rms"] < second.panels[0].statistics["rms"] / 2
    assert (len(later.panels), later.notes) == (1, ["The reference does not have this time."])


def test_a_stretched_grid_is_shown_by_zone_and_close_up_at_the_seam():
    patch = geometries.lambert(50, (30, 30))
    geometry = geometries.stretched(patch, geometries.octahedral(24)).geometry
    with explored(forecast(geometry)) as (report, _, draw):
        maps = {
            zone: draw(check="geostrophic", level_hpa=500, zone=zone) for zone in ("fine", "seam")
        }
    for zone, drawn in maps.items():
        measured = row(report, "geostrophic", level_hpa=500, zone=zone).value
        assert drawn.panels[0].statistics["rms"] == pytest.approx(measured, rel=1e-4)
    zones = pixels(maps["seam"].panels[0].flags, "u1").reshape(360, -1) // 4
    assert (zones[180, zones.shape[1] // 2], {*zones.ravel()}) == (1, {0, 1, 2})


def test_a_residual_that_a_large_grid_only_samples_has_no_holes():
    large = forecast(geometries.regional(0.05, south=40, north=66, west=-5, east=25), (700, 500))
    with explored(large, options={"checks": ["lapse_rate"], "regimes": []}) as (report, _, draw):
        drawn = draw(check="lapse_rate", level_hpa=700, top_hpa=500)
    assert "Evaluated at one point in" in drawn.meaning
    assert not np.isnan(pixels(drawn.panels[0].values)).any()
    assert drawn.panels[0].statistics["mean"] == pytest.approx(
        row(report, "lapse_rate").value, 1e-2
    )


AWKWARD = {
    "surface only": lambda: forecast(variables=("mslp", "t2m", "u10", "v10")),
    "all missing": lambda: Planted(forecast(), Fault(faults.constant, tuple(UNITS), np.nan)),
    "all zero": lambda: Planted(forecast(), Fault(faults.constant, tuple(UNITS), 0.0)),
    "overflowing": lambda: Planted(forecast(), height_noise(1e36)),
    "tiny": lambda: forecast(geometries.regional(0.01, south=50, north=50.02, west=0, east=0.02)),
    "pole": lambda: forecast(geometries.rotated_pole(1, (30, 30), latitude=90)),
    "date line": lambda: forecast(geometries.regional(1, south=-60, north=-35, west=160, east=200)),
    "point list": lambda: forecast(geometries.octahedral(24)),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_forecasts_can_be_explored_and_zoomed(case):
    with explored(AWKWARD[case](), forecast(AWKWARD[case]().geometry)) as (_, links, draw):
        choices = links.choices()
        for query in (choices.first_query, *(finding.query for finding in choices.findings)):
            whole = draw(query)
            close = draw(query, **whole.largest.model_dump())
            assert close.projection.centre == (whole.largest.lat, whole.largest.lon)
            assert whole.panels[0].statistics or "no value" in whole.notes[0]
