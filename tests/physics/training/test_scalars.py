"""`Balances.scalars` gives the audit's numbers, however the arrays are laid out."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import wxaudit
from tests.support.batches import (
    GRIDS,
    Rectangular,
    WithMountain,
    audited,
    balances_of,
    coordinates,
    fields_of,
    stormy,
)
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.training.residuals import INPUTS


def alike(values, share=1e-3):
    return pytest.approx(values, rel=share, abs=0)


def each(change, fields):
    return {name: change(field) for name, field in fields.items()}


def aloft(change, fields):
    return {name: change(field) if field.ndim == 4 else field for name, field in fields.items()}


@pytest.mark.parametrize("grid", GRIDS)
def test_names_and_values_are_the_audits_on_every_kind_of_grid(grid):
    forecast = stormy(grid)
    found = balances_of(forecast).scalars(fields_of(forecast))
    assert {f"{name}/all" for name in INPUTS} | {"geostrophic/jet"} <= set(found)
    assert ("geostrophic/all_seam" in found) == (grid == "stretched")
    assert found == alike(audited(forecast), 0.01)


@pytest.mark.parametrize(
    "name", ["gfs_global_2p5_20111008_f072.grib2", "nam_lambert_florence_20180917.grib2"]
)
def test_they_are_the_audits_on_real_weather(data, tmp_path, name):
    forecast = Rectangular(open_forecast([data / f"real/{name}"], scratch=tmp_path))
    found = balances_of(forecast).scalars(fields_of(forecast))
    assert "nonlinear_balance/front" in found
    assert found == alike(audited(forecast), 0.01)


@pytest.mark.parametrize("ground", ["orography", "mslp"])
def test_the_ground_is_found_as_in_the_audit(ground):
    class Lesser(WithMountain):
        def read(self, variable, moment, level=None):
            if variable != ground:
                return super().read(variable, moment, level)
            pressure = super().read("surface_pressure", moment)
            return (101e3 - pressure) / 10 if ground == "orography" else pressure / 2 + 5e4

    forecast = Lesser(stormy())
    forecast.variables = {n: p for n, p in forecast.variables.items() if p} | {ground: ()}
    assert balances_of(forecast).scalars(fields_of(forecast)) == alike(audited(forecast))


def test_two_levels_give_continuity_across_their_layer():
    forecast = Rectangular(stormy())
    forecast.levels = (700, 500)
    forecast.variables = dict.fromkeys(("u", "v", "omega"), forecast.levels)
    found = balances_of(forecast).scalars(fields_of(forecast))
    assert found == alike(audited(forecast))
    assert list(found) == ["continuity/all"]


def test_every_library_gives_the_same_floats(library, balances, target):
    found = balances.scalars(library.arrays(target))
    assert {type(value) for value in found.values()} == {float}
    assert found == alike(balances.scalars(target))


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a[..., ::-1, :],
        lambda a: np.roll(a, 45, axis=-1),
        lambda a: np.concatenate([a, a[..., :1]], axis=-1),
        lambda a: a.swapaxes(-1, -2),
        lambda a: a.reshape(*a.shape[:-2], -1),
        lambda a: a.reshape(*a.shape[:-2], -1)[..., np.random.default_rng(0).permutation(46 * 90)],
    ],
    ids=["south first", "from 180", "closed", "longitude first", "flat", "shuffled"],
)
def test_the_order_of_the_points_changes_nothing(change):
    forecast = stormy("globe")
    fields, (latitude, longitude) = fields_of(forecast), map(change, coordinates(forecast.geometry))
    longitude = (longitude + 180) % 360 - 180
    if longitude.shape[-1] == 91:
        longitude[:, -1] += 360
    found = wxaudit.Balances(latitude, longitude, forecast.levels).scalars(each(change, fields))
    assert found == alike(balances_of(forecast).scalars(fields))


@pytest.mark.parametrize("columns", [61, 37])
def test_two_axes_make_a_grid_even_if_it_is_square(target, columns):
    latitude, longitude = (axis[:, :columns] for axis in coordinates(stormy().geometry))
    fields = each(lambda field: field[..., :columns], target)
    by_axes = wxaudit.Balances(latitude[:, 0], longitude[0] % 360, stormy().levels)
    expected = wxaudit.Balances(latitude, longitude, stormy().levels).scalars(fields)
    assert by_axes.scalars(fields) == alike(expected)


@pytest.mark.parametrize("order", [[4, 3, 2, 1, 0], [2, 0, 4, 1, 3]])
def test_the_order_of_the_levels_changes_nothing(balances, target, order):
    other = wxaudit.Balances(*coordinates(stormy().geometry), np.take(stormy().levels, order))
    found = other.scalars(aloft(lambda field: field[:, order], target))
    assert found == alike(balances.scalars(target))


def test_a_batch_has_any_leading_axes_and_is_pooled_in_parts(balances, target, monkeypatch):
    expected = balances.scalars(target)
    assert balances.scalars(each(lambda a: a[0], target)) == balances.scalars(
        each(lambda a: a[:1], target)
    )
    monkeypatch.setattr("wxaudit.physics.training.balances.POINTS_AT_ONCE", 1)
    nested = each(lambda field: np.stack([field] * 3), target)
    nested["surface_pressure"] = target["surface_pressure"][0]
    assert balances.scalars(nested) == alike(expected)


def test_nan_and_masked_values_count_as_ground(balances, target):
    below = target["surface_pressure"][:, None] < 100 * np.array(stormy().levels)[:, None, None]
    upper = {name: target[name] for name in target if target[name].ndim == 4}
    expected = {n: value for n, value in balances.scalars(target).items() if "gale" not in n}
    assert balances.scalars(each(lambda a: np.where(below, np.nan, a), upper)) == alike(expected)
    assert balances.scalars(each(lambda a: np.ma.array(a, mask=below), upper)) == alike(expected)
    assert balances.scalars(upper) != alike(expected)


def test_what_cannot_be_computed_is_left_out(balances, target):
    found = balances.scalars({name: target[name] for name in ("geopotential", "temperature")})
    assert list(found) == ["hydrostatic/all"]


def test_a_copy_holds_only_the_coordinates(balances, target):
    before = pickle.dumps(balances)
    expected = balances.scalars(target)
    assert pickle.dumps(balances) == before
    assert pickle.loads(before).scalars(target) == expected


def test_neither_a_framework_nor_a_file_reader_is_imported():
    script = "import sys, wxaudit; wxaudit.Balances; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jax", "torch", "zarr", "xarray", "dask", "eccodes"} & set(loaded)
