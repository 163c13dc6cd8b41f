import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import wxaudit
from tests.support.models import CHECKS, archive, day
from wxaudit.physics.statistics.normals import Spread


@given(st.lists(st.floats(-1e3, 1e3), min_size=2, max_size=20), st.data())
def test_moments_add_up_in_any_grouping(values, data):
    spreads = [Spread.of(value) for value in values]
    while spreads[1:]:
        at = data.draw(st.integers(0, len(spreads) - 2))
        spreads[at : at + 2] = [spreads[at].plus(spreads[at + 1])]
    expected = len(values), np.mean(values), np.std(values), min(values), max(values)
    assert spreads[0] == pytest.approx(expected, abs=1e-8)


def test_era5_of_other_days_passes_and_its_faults_are_named(data):
    upper = xr.load_dataset(data / "real/era5_norway_202506_pl_newcds.nc").drop_encoding()
    whole = upper[["z", "u", "v"]].sel(pressure_level=[700])
    profile = wxaudit.calibrate(whole.isel(valid_time=slice(16)), CHECKS)
    later = whole.isel(valid_time=slice(16, None))
    weak = later.assign({k: later[k].copy(data=0.85 * later[k].values) for k in "uv"})
    blurred = later.assign(
        {k: later[k].copy(data=gaussian_filter(later[k].values, 1.5, axes=(2, 3))) for k in "zuv"}
    )
    sound, weak, blurred = (
        wxaudit.audit(each, options=CHECKS, profile=profile) for each in (later, weak, blurred)
    )
    assert sound.verdict == "pass"
    (finding,) = weak.findings
    assert ({"u", "v"} <= {*finding.variables}, finding.yardstick) == (True, "profile")
    assert "over_smoothing" in [finding.kind for finding in blurred.findings]


def test_a_profile_grows_as_if_it_were_made_at_once_and_says_what_it_cannot_do():
    with pytest.warns(UserWarning, match="too few times"):
        short = wxaudit.calibrate(archive(0, 3), CHECKS)
    with pytest.raises(wxaudit.InputError, match="too few times"):
        wxaudit.audit(day(20), options=CHECKS, profile=short)
    with pytest.raises(wxaudit.InputError, match="count twice"):
        wxaudit.calibrate(archive(2, 2), CHECKS, extend=short)
    grown = wxaudit.calibrate(archive(3, 5), CHECKS, extend=short.to_dict())
    whole = wxaudit.calibrate(archive(0), CHECKS)
    assert grown.seasons == whole.seasons
    for ours, theirs in zip(grown.normals, whole.normals, strict=True):
        for cell, spread in theirs.cells.items():
            assert ours.cells[cell] == pytest.approx(spread, rel=1e-3, abs=1e-5)
    with pytest.raises(wxaudit.InputError, match="another grid"):
        wxaudit.audit(day(20).isel(latitude=slice(20)), options=CHECKS, profile=whole)
    summer = wxaudit.audit(day(180), options=CHECKS, profile=whole)
    assert any("nothing from JJA" in note for note in summer.forecast.assumptions)


def test_an_archive_replaces_the_built_in_limit_that_it_breaks():
    def rough(dataset):
        noise = 60 * np.random.default_rng(dataset.sizes["time"]).normal(size=dataset.u.shape)
        return dataset.assign(
            geopotential=dataset.geopotential.copy(data=dataset.geopotential + noise)
        )

    options = {"checks": ["noise"], "regimes": []}
    profile = wxaudit.calibrate(rough(archive(0)), options)
    assert wxaudit.audit(rough(day(20)), options=options).verdict == "fail"
    assert wxaudit.audit(rough(day(20)), options=options, profile=profile).verdict == "pass"
