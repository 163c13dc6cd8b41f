"""Regimes that look at other times."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import geometries
from tests.support.atmospheres import ArrayForecast
from tests.support.regime_search import Search
from tests.support.regime_weather import Block, forecast_of
from tests.support.views import Subset
from wxaudit.physics.core.errors import Unavailable
from wxaudit.physics.features.days import Days
from wxaudit.physics.synthetic.forecasts import moments_of

TINY = geometries.regional(1, south=0, north=2, west=0, east=2)


@settings(max_examples=50)
@given(st.lists(st.booleans(), min_size=1, max_size=9), st.integers(1, 5))
def test_a_spell_is_a_run_of_days(extreme, count):
    days = Days(moments_of(24 * np.arange(len(extreme))))
    runs = [list(run) for _, run in groupby(extreme)]
    expected = [day and len(run) >= count for run in runs for day in run]

    def holds(day, points):
        return points & extreme[days.number(day[0])]

    found = [days.lasting(n, np.array([day]), count, holds)[0] for n, day in enumerate(extreme)]
    assert found == expected


@pytest.mark.parametrize(
    ("leads", "whole"),
    [([0], 1), ([0, 24, 48], 3), (range(0, 49, 6), 2), (range(0, 67, 6), 3), (range(6, 73, 6), 3)],
)
def test_only_whole_days_count(leads, whole):
    days = Days(moments_of(leads))
    assert days.hold(whole)
    assert not days.hold(whole + 1)


def blocked(block, days):
    geometry = geometries.regional(2, south=26, north=88, west=-40, east=140)
    search = Search(forecast_of([block], geometry, leads=range(0, 24 * days, 24)))
    return search.definition("blocking"), [search.area("blocking", n) > 0 for n in range(days)]


def test_blocking_must_last_and_stay_where_five_days_are_there():
    definition, found = blocked(Block(58, 0, until_hour=48), days=4)
    assert "Instantaneous" in definition
    assert found == [True, True, True, False]
    definition, found = blocked(Block(58, 0, until_hour=96, degrees_per_day=3), days=6)
    assert "Instantaneous" not in definition
    assert found == [True] * 5 + [False]
    assert not any(blocked(Block(58, 0, until_hour=72), days=6)[1])
    assert not any(blocked(Block(58, 0, degrees_per_day=20), days=6)[1])


def rain(amounts, step, accumulation_hours):
    moments = moments_of(step * np.arange(1, len(amounts) + 1))
    fields = {"precipitation": np.array(amounts)[:, None]}
    search = Search(
        ArrayForecast(TINY, fields, moments=moments, accumulation_hours=accumulation_hours)
    )
    name = "heavy_precipitation"
    return search.definition(name), [search.area(name, n) > 0 for n in range(len(amounts))]


def test_rain_is_summed_over_the_day_before():
    definition, found = rain([5, 5, 5, 5, 4, 7], step=6, accumulation_hours=6)
    assert found == [False, False, False, True, False, True]
    assert "10 mm in 6 h" in definition


def test_rain_windows_that_do_not_join_are_judged_alone():
    assert rain([9, 9, 9, 11], step=12, accumulation_hours=6)[1] == [False] * 3 + [True]
    assert rain([15, 15, 21], step=6, accumulation_hours=24)[1] == [False, False, True]
    assert rain([59, 61], step=72, accumulation_hours=72)[1] == [False, True]
    with pytest.raises(Unavailable, match="period"):
        rain([50], step=6, accumulation_hours=None)


def test_pressure_change_is_a_rate():
    mslp = 100 * np.array([1000, 993, 988, 995])[:, None]
    forecast = ArrayForecast(TINY, {"mslp": mslp}, moments=moments_of([0, 6, 12, 18]))
    found = [Search(forecast).area("rapid_pressure_change", n) > 0 for n in range(4)]
    assert found == [True, True, False, True]
    with pytest.raises(Unavailable, match="two times"):
        Search(Subset(forecast, moments=forecast.moments[:1])).definition("rapid_pressure_change")
