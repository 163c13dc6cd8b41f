import zipfile
from datetime import datetime

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import geometries
from tests.support.atmospheres import ArrayForecast
from tests.support.regime_search import Search
from wxaudit.physics.core.errors import InputError, Unavailable
from wxaudit.physics.features.climatology.opening import limit_for
from wxaudit.physics.features.climatology.record import percentile
from wxaudit.physics.synthetic.forecasts import moments_of

GRID = geometries.lambert(100, (5, 5), latitude=45, longitude=0)
PLACE = {"lat": np.arange(50.0, 39, -1), "lon": np.arange(-6.0, 7)}
START = datetime(2024, 7, 10)
TODAY = 192  # of a leap year


def field(kelvin, units="K", **axes):
    """The same value everywhere, along the given axes."""
    coords = axes | PLACE
    shape = [len(values) for values in coords.values()]
    values = np.broadcast_to(np.array(kelvin, np.float32)[..., None, None], shape)
    return xr.DataArray(values.copy(), coords, attrs={"units": units} if units else {})


@pytest.fixture
def search_with(tmp_path):
    def search(climatology, t2m=(300,), step=24, fields=None, **thresholds):
        path = tmp_path / "climate.nc"
        if isinstance(climatology, dict):
            xr.Dataset(climatology).to_netcdf(path, engine="h5netcdf")
        moments = moments_of(step * np.arange(len(t2m)), [START])
        fields = {"t2m": np.array(t2m)[:, None]} | (fields or {})
        return Search(
            ArrayForecast(GRID, fields, moments=moments),
            climatology=[str(path if isinstance(climatology, dict) else climatology)],
            thresholds={"heat_wave": thresholds},
        )

    return search


def limit(search, name="heat_wave"):
    search.definition(name)
    times = [moment.valid for moment in search.moments]
    return limit_for(search.dataset, times, search.options.thresholds_of(name))


def found(search, name="heat_wave"):
    return [int(search.mask(name, n).all()) for n in range(len(search.moments))]


def only(position, size):
    """295 K at one position, and 280 K at the others."""
    return np.where(np.arange(1, size + 1) == position, 295, 280)


FORMS = {
    "constant": {"t2m_p90": field(295), "t2m_p10": field(270), "tp_p90": field(5, "mm")},
    "celsius": {"tx90": field(21.85, "degC"), "tn90": field(10, "degC")},
    "no units": {"t2m_90th": field(21.85, None)},
    "transposed": {"p90": field(295).T},
    "month": {"q90": field(only(7, 12), month=np.arange(1, 13))},
    "366 days": {"t2m_p90": field(only(TODAY, 366), dayofyear=np.arange(1, 367))},
    "365 days": {"t2m_p90": field(only(TODAY - 1, 365), dayofyear=np.arange(1, 366))},
    "dates": {"t2m_p90": field(only(TODAY - 1, 365), time=pd.date_range("2001", periods=365))},
    "quantiles": {"t2m": field([270, 295], quantile=[0.1, 0.9])},
    "one quantile": {"t2m": field(295).assign_coords(quantile=0.9)},
    "attribute": {"t2m": field(295).assign_attrs(percentile=90)},
    "xclim": {"tasmax_per": field([only(TODAY, 366)], percentiles=[90], dayofyear=np.r_[1:367]).T},
    "hours": {"t2m_p90": field([295, 299, 305, 300], hour=[0, 6, 12, 18])},
}


@pytest.mark.parametrize("form", FORMS)
def test_percentile_fields_in_many_forms(search_with, form):
    assert limit(search_with(FORMS[form])) == pytest.approx(295)


def test_the_field_is_carried_to_the_grid_and_stops_at_its_own_edge(search_with):
    sloped = field(295) + (field(0).lat - 45) + field(0).lon / 10
    search = search_with({"t2m_p90": sloped.T.sel(lon=slice(0, None))})
    lat, lon = GRID.flat()
    expected = np.where(lon > -0.5, 250 + np.round(lat) + np.round(lon) / 10, np.nan)
    assert limit(search) == pytest.approx(expected, nan_ok=True)
    assert "in the 60% that it covers" in search.definition("heat_wave")


def test_three_days_in_a_row(search_with):
    days = [300, 300, 290, 300, 300, 300, 260, 260, 260, 290, 260]
    search = search_with(FORMS["constant"], days)
    assert found(search) == [0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    assert found(search, "cold_spell") == [0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0]
    assert "must last 3 days" in search.definition("heat_wave")


def test_cool_nights_do_not_break_a_heat_wave(search_with):
    days = [285, 290, 300, 292] * 3 + [285]
    assert all(found(search_with(FORMS["constant"], days, step=6)))
    assert not any(found(search_with(FORMS["constant"], days, step=6, daily="mean")))


def test_a_short_run_says_that_duration_was_not_tested(search_with):
    search = search_with(FORMS["constant"], [300, 290])
    assert found(search) == [1, 0]
    assert "Duration could not be tested" in search.definition("heat_wave")


def test_land_only_where_a_mask_is_given(search_with):
    land = np.arange(25) % 2
    search = search_with(FORMS["constant"], fields={"land_fraction": land})
    assert np.array_equal(search.mask("heat_wave"), land)
    plain = Search(ArrayForecast(GRID, {"t2m": 304, "land_fraction": land}))
    assert np.array_equal(plain.mask("heat_wave"), land)


def summers(hours, years=(2001, 2002, 2003)):
    days = (
        pd.date_range(f"{year}-07-01", periods=20 * 24 // hours, freq=f"{hours}h") for year in years
    )
    times = pd.DatetimeIndex(np.concatenate(list(days)))
    noise = np.random.default_rng(1).normal(size=times.size)
    return field(290 + 3 * noise + 6 * (times.hour == 6), time=times)


def test_a_record_is_ranked_at_the_forecast_s_own_hours(search_with):
    record = summers(6)
    search = search_with({"t2m": record}, [300, 300], step=12)
    series = record[:, 0, 0].to_series()
    series = series[series.index.hour.isin([0, 12]) & (abs(series.index.day - 10) <= 7)]
    days = series.groupby(series.index.date)
    assert limit(search) == pytest.approx(np.percentile(days.max(), 90))
    assert limit(search, "cold_spell") == pytest.approx(np.percentile(days.min(), 10))
    assert "2001-2003" in search.definition("heat_wave")


@pytest.mark.parametrize("hour", [0, 12])
def test_a_record_of_daily_maxima(search_with, hour):
    record = summers(24)
    record["time"] = record.time + np.timedelta64(hour, "h")
    series = record[abs(record.time.dt.day - 10) <= 7, 0, 0]
    expected = np.percentile(series, 90)
    for t2m in ([300], [300] * 4):
        assert limit(search_with({"tasmax": record}, t2m, step=6)) == pytest.approx(expected)


@settings(max_examples=30)
@given(st.integers(1, 60), st.floats(0.5, 99.5), st.integers(0, 9))
def test_streamed_percentile_is_numpy_s(count, rank, seed):
    values = np.random.default_rng(seed).normal(size=(count, 6)).astype(np.float32)
    values[1:][values[1:] > 1] = np.nan
    expected = np.nanpercentile(values, rank, axis=0)
    assert percentile(values, count, 6, rank) == pytest.approx(expected, abs=1e-5)


def test_a_named_variable_and_an_archive(search_with, tmp_path):
    assert limit(search_with({"hot": field(295)}, variable="hot")) == pytest.approx(295)
    with zipfile.ZipFile(tmp_path / "climate.zip", "w") as archive:
        archive.write(tmp_path / "climate.nc", "climate.nc")
    assert limit(search_with(tmp_path / "climate.zip", variable="hot")) == pytest.approx(295)


@pytest.mark.parametrize(
    ("climatology", "error", "message"),
    [
        ({"t2m_p95": field(295)}, Unavailable, r"percentile 90 .* t2m_p95 \(95\)"),
        ({"tmin_p90": field(295)}, Unavailable, "daily maximum"),
        ({"p90": field([295] * 3, month=[12, 1, 2])}, Unavailable, "month of 2024-07-10"),
        ({"p90": field(295).assign_coords(lat=-PLACE["lat"])}, Unavailable, "overlaps"),
        ({"t2m": summers(24).isel(time=slice(13, 30))}, Unavailable, "30 days around 10 July"),
        ({"t2m": field(290, dayofyear=np.r_[1:366])}, InputError, "t2m_p90"),
        ({"t2m": summers(24, years=[2001])}, InputError, "2 years or more"),
        ({"t2m": summers(240)}, InputError, "daily or finer"),
        ({"a_p90": field(295), "b_p90": field(296)}, InputError, "any of a_p90"),
        ({"t2m_p90": field(22)}, InputError, "no air temperature"),
        ({"t2m_p90": field(np.nan)}, InputError, "is empty"),
        ({"t2m_p90": field([295, 295], level=[1, 2])}, InputError, "axis 'level'"),
        ({"t2m_p90": field(295, month=np.r_[0:12])}, InputError, "outside 1 to 12"),
        ({"t2m_p90": field(295).drop_vars("lat")}, InputError, "no latitude"),
        ("nowhere.nc", InputError, "no such file"),
    ],
)
def test_what_cannot_serve_is_explained(search_with, climatology, error, message):
    with pytest.raises(error, match=message):
        search_with(climatology).mask("heat_wave")


def test_links_to_other_files_are_refused(search_with, tmp_path):
    search = search_with(FORMS["constant"])
    with h5py.File(tmp_path / "climate.nc", "a") as file:
        file["other"] = h5py.ExternalLink("other.nc", "/t2m")
    with pytest.raises(InputError, match="link"):
        search.definition("heat_wave")
