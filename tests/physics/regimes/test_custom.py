from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import geometries
from tests.support.atmospheres import ArrayForecast
from tests.support.regime_search import Search
from wxaudit.physics.core.errors import InputError, Unavailable
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.synthetic.forecasts import moments_of

GLOBE = geometries.regular(2)
LAT, LON = GLOBE.flat()
BOX = {"south": 10, "north": 30, "west": 170, "east": -170}


def own(**regime):
    fields = {"t2m": 273.15 + LAT, "u": LAT, "v": 30}
    forecast = ArrayForecast(GLOBE, fields, levels=[250], moments=moments_of([0, 12, 24, 48]))
    return Search(forecast, custom_regimes=[{"name": "mine"} | regime])


def vertices(*places):
    return [{"lat": lat, "lon": lon} for lat, lon in places]


def test_a_box_crosses_the_date_line_and_includes_its_borders():
    expected = (LAT >= 10) & (LAT <= 30) & (abs(LON - 180) <= 10)
    assert np.array_equal(own(box=BOX).mask("mine"), expected)
    assert np.array_equal(own(box=BOX | {"east": 190}).mask("mine"), expected)
    assert np.array_equal(own(box={"south": -90, "north": -60}).mask("mine"), LAT <= -60)


@settings(max_examples=25)
@given(
    st.integers(-88, 60),
    st.integers(1, 28),
    st.integers(-180, 359),
    st.integers(1, 179),
    st.booleans(),
)
def test_a_rectangular_polygon_is_its_box(south, height, west, width, clockwise):
    north, east = south + height, (west + width) % 360
    corners = vertices((south, west), (south, east), (north, east), (north, west))
    box = {
        "south": south,
        "north": north,
        "west": west,
        "east": (east - west) % 360 + west - 360 * (west + width > 360),
    }
    polygon = own(polygon=corners[:: -1 if clockwise else 1])
    assert np.array_equal(polygon.mask("mine"), own(box=box).mask("mine"))


def test_a_concave_polygon():
    notched = own(polygon=vertices((0, -20), (0, 20), (40, 20), (20, 0), (40, -20), (0, -20)))
    east = abs((LON + 180) % 360 - 180)
    assert np.array_equal(notched.mask("mine"), (LAT >= 0) & (east <= 20) & (20 + east >= LAT))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("turn", [1, -1])
def test_a_polygon_round_a_pole_holds_it(sign, turn):
    ring = vertices(*((70 * sign, turn * lon) for lon in (0, 120, 240)))
    assert np.array_equal(own(polygon=ring).mask("mine"), sign * LAT >= 70)


def test_a_track_moves_along_the_great_circle_and_ends():
    fixes = [
        {"time": "2024-01-01T01:00+01:00", "lat": 70, "lon": 0},
        {"time": "2024-01-02T00:00Z", "lat": 70, "lon": 180},
    ]
    search = own(track=fixes, radius_km=500)
    assert search.holds("mine", 70, 0, 0)
    assert np.array_equal(search.mask("mine", 1), LAT >= 86)
    assert search.holds("mine", 70, 180, 2)
    assert search.area("mine", 3) == 0


def test_time_windows():
    def found(**window):
        return [own(**window).area("mine", n) > 0 for n in range(4)]

    assert found(start="2024-01-01T12:00", end="2024-01-02T00:00") == [False, True, True, False]
    assert found(end=date(2024, 1, 1)) == found(end="2024-01-01") == [True, True, False, False]
    assert "No valid time" in own(start="2030-01-01").definition("mine")


def test_thresholds_convert_units_and_combine_with_a_place():
    warm = own(threshold={"variable": "t2m", "above": 21, "units": "C"}, box=BOX)
    assert np.array_equal(warm.mask("mine"), own(box=BOX | {"south": 22}).mask("mine"))
    speed = {"variable": "wind_speed", "level_hpa": 250, "above": 50, "below": 70}
    expected = (abs(LAT) > 40) & (abs(LAT) < 63)
    assert np.array_equal(own(threshold=speed).mask("mine"), expected)
    with pytest.raises(Unavailable, match="have it at 250 hPa"):
        own(threshold=speed | {"level_hpa": 300}).definition("mine")
    with pytest.raises(Unavailable, match="needs mslp"):
        own(threshold={"variable": "mslp", "below": 98_000}).definition("mine")


def test_options_survive_being_stored():
    regimes = [
        {"name": "Søndre <b>Nordsjø</b>", "box": {"south": 0, "north": 9}, "end": "2024-01-01"},
        {"name": "b", "box": BOX | {"west": -180}},
        {"name": "c", "polygon": vertices((0, 0), (5, 5), (0, 9))},
        {"name": "d", "track": [{"time": "2024-01-01T00:00-03:00", "lat": 0, "lon": 0}]},
    ]
    options = parse_options({"custom_regimes": regimes})
    for how in ({}, {"exclude_defaults": True}, {"exclude_unset": True}):
        stored = options.model_dump(mode="json", **how)
        assert parse_options(stored).model_dump() == options.model_dump()


FIX = {"time": "2024-01-01T00:00", "lat": 0, "lon": 0}


@pytest.mark.parametrize(
    ("regime", "message"),
    [
        ({}, "needs a box, polygon"),
        ({"name": "jet", "box": BOX}, "is taken"),
        ({"name": "a,b", "box": BOX}, "no comma"),
        ({"name": "a\x1b[31m", "box": BOX}, "printable"),
        ({"bbox": BOX}, "did you mean 'box'"),
        ({"box": [10, 30, 0, 5]}, "name the values"),
        ({"box": BOX | {"south": 40}}, "less than north"),
        ({"box": BOX | {"north": 120}}, "box.north"),
        ({"box": {"south": 0, "north": 5, "west": 3}}, "both west and east"),
        ({"box": BOX, "track": [FIX]}, "one of box and track"),
        ({"box": BOX, "radius_km": 5}, "needs a track"),
        ({"polygon": [[0, 0], [1, 1], [0, 2]]}, "lat: ..., lon: ..."),
        ({"polygon": vertices((0, 0), (1, 1), (2, 2))}, "no area"),
        ({"polygon": vertices((0, -180), (0, 180), (9, 180), (9, -180))}, "box for a belt"),
        ({"polygon": vertices((0, 0), (0, 180), (9, 90))}, "180 degrees"),
        ({"polygon": vertices((0, 0), (0, 120), (0, 240))}, "halves the globe"),
        ({"track": [FIX, FIX]}, "must increase"),
        ({"start": 2024013200}, "not a time"),
        ({"start": "2024-02-30"}, "out of range|must be in range"),
        ({"start": "2024-02-02", "end": "2024-02-01"}, "before start"),
        ({"threshold": {"variable": "t2", "above": 300}}, "did you mean 't2m'"),
        ({"threshold": {"variable": "t2m", "above": 30}}, "30 K is no value of t2m"),
        ({"threshold": {"variable": "mslp", "below": 980}}, "Pa, hPa"),
        ({"threshold": {"variable": "u", "above": 30}}, "needs level_hpa"),
        ({"threshold": {"variable": "u10"}}, "above, below or both"),
        ({"threshold": {"variable": "u10", "above": 5, "below": 1}}, "nothing is above"),
        ({"threshold": {"variable": "u10", "above": 5, "units": "K"}}, "cannot be in"),
        ({"threshold": {"variable": "geopotential", "level_hpa": 500, "above": 5800}}, "height"),
    ],
)
def test_mistakes_are_refused_with_their_cure(regime, message):
    with pytest.raises(InputError, match=message):
        parse_options({"custom_regimes": [{"name": "mine"} | regime]})
