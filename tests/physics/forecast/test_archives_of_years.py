"""A reference of sixty years costs no more than the times that the forecast needs."""

import numpy as np
import pytest
import xarray as xr
import zarr

import wxaudit
from tests.support.samples import TIMES, box, plain, written
from wxaudit.physics.audit.describing import describe
from wxaudit.physics.audit.request import Source
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.forecast.array_labels import Needed
from wxaudit.physics.forecast.opening import open_forecast

HOURS = np.arange("1964-06-01", "2024-06-01", dtype="M8[h]").astype("M8[ns]")
OPTIONS = {"checks": ["hydrostatic"], "regimes": ["all"]}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Only the forecast's own three times are written."""
    data = plain()[["z", "t"]].assign(
        tp=(("time", "lat", "lon"), box()["precipitation"], {"units": "mm"})
    )
    path = tmp_path_factory.mktemp("archive") / "era5.zarr"
    written(
        xr.Dataset(coords={**data.drop_vars("time").coords, "time": HOURS}),
        path,
        consolidated=False,
    )
    store = zarr.open_group(path)
    for name, field in data.items():
        attrs = field.attrs | {"_ARRAY_DIMENSIONS": field.dims}
        shape = field.shape[1:]
        array = store.create_array(
            name,
            shape=(HOURS.size, *shape),
            chunks=(1, *shape),
            dtype="f4",
            fill_value=np.nan,
            attributes=attrs,
        )
        array.oindex[np.searchsorted(HOURS, TIMES)] = field.values
    return path


@pytest.mark.parametrize("lazily", [False, True])
def test_only_the_times_needed_are_read(archive, lazily):
    reference = xr.open_zarr(archive, chunks=None, consolidated=False) if lazily else archive
    report = wxaudit.audit(plain()[["z", "t"]], reference, options=OPTIONS, scheduler="synchronous")
    assert (report.verdict, len(report.reference.times)) == ("pass", 3)
    assert {row.ratio for row in report.results} - {None} == {1}
    assert all("layout" in digest for digest in report.provenance.checksums["reference"].values())


def test_totals_keep_the_window_of_the_archive(archive, read, tmp_path):
    reference = open_forecast([archive], scratch=tmp_path, needed=Needed.by(read(plain())))
    assert reference.accumulation_hours("precipitation", reference.moments[2]) == 1


def test_an_archive_of_other_years_is_refused_with_its_span(archive):
    later = plain().assign_coords(time=TIMES + np.timedelta64(400, "D"))
    with pytest.raises(InputError, match=r"shares no valid time.*1964-06-01"):
        wxaudit.audit(later, archive, options=OPTIONS)


def test_an_archive_can_be_described(archive, tmp_path):
    description = describe(Source([archive]), None, tmp_path)
    assert "temperature" in description.variables
    assert any(f"{HOURS.size:,} times" in text for text in description.assumptions)
