"""Bad input to `Balances` gets an error that names the cause and the cure."""

import numpy as np
import pytest
import xarray as xr

import wxaudit
from tests.support.batches import coordinates, stormy, with_noise
from tests.support.libraries import Jax
from wxaudit import InputError

LATITUDE, LONGITUDE = np.meshgrid(np.arange(30.0, 50), np.arange(100.0, 130), indexing="ij")


def standardised(field):
    axes = {"axis": (0, -2, -1), "keepdims": True}
    return (field - field.mean(**axes)) / field.std(**axes)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((LATITUDE, LONGITUDE.T, [500]), "give both as"),
        ((LONGITUDE, LATITUDE, [500]), "latitude first"),
        ((np.radians(LATITUDE), np.radians(LONGITUDE), [500]), "radians"),
        ((LATITUDE.ravel(), LONGITUDE.ravel()[1:], [500]), "one of each for every point"),
        ((LATITUDE * np.nan, LONGITUDE, [500]), "missing values"),
        ((LATITUDE[:2], LONGITUDE[:2], [500]), "at least 3 x 3"),
        ((LATITUDE, LONGITUDE, [85000, 50000]), "not in Pa"),
        ((LATITUDE, LONGITUDE, [500, 500]), "each level once"),
        ((LATITUDE, LONGITUDE, ["top"]), "array of numbers"),
        ((LATITUDE, LONGITUDE, [500], 0), "min_latitude"),
    ],
)
def test_bad_coordinates(arguments, words):
    with pytest.raises(InputError, match=words):
        wxaudit.Balances(*arguments)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("geopotential", lambda z: z / 9.80665, "heights in metres; multiply"),
        ("geopotential", lambda z: z / 98.0665, "decametres"),
        ("geopotential", lambda z: z[:, ::-1], "levels in another order"),
        ("geopotential", lambda z: z[:, [0, 2, 1, 3, 4]], "levels in another order"),
        ("geopotential", standardised, "looks standardised"),
        ("temperature", standardised, "looks standardised"),
        ("temperature", lambda t: t - 273.15, "Celsius; add"),
        ("temperature", lambda t: t * (t < np.quantile(t, 0.97)), "missing values with NaN"),
        ("specific_humidity", lambda q: q * 1000, "g/kg"),
        ("specific_humidity", standardised, "looks standardised"),
        ("surface_pressure", lambda p: p / 100, "hPa; multiply"),
        ("mslp", lambda p: p * np.inf, "no finite value. float16 ends at 65504"),
        ("u", lambda u: u * 100, "beyond what air can have"),
        ("u", lambda u: u * np.nan, "no finite value"),
        ("u", lambda u: u.swapaxes(-1, -2), r"must end in \(5, 37, 61\)"),
        ("u", lambda u: u[:, :3], "the levels and then the grid"),
        ("u", lambda u: u[:1], "leading axes"),
        ("u", xr.DataArray, r"is a DataArray.*\.values"),
    ],
)
def test_a_bad_field_on_either_side(balances, target, name, change, words):
    bad = target | {name: change(target[name])}
    with pytest.raises(InputError, match=words):
        balances.scalars(bad)
    with pytest.raises(InputError, match=words):
        balances.penalty(bad, target)
    with pytest.raises(InputError, match=f"target.*{words}|{words}.*target"):
        balances.penalty(target, bad)


@pytest.mark.parametrize("levels", [[0], [1], [0, 1]])
def test_heights_in_metres_on_low_levels_alone(target, levels):
    low = wxaudit.Balances(*coordinates(stormy().geometry), np.take(stormy().levels, levels))
    fields = {name: target[name][:, levels] for name in ("geopotential", "u", "v")}
    assert low.scalars(fields)
    with pytest.raises(InputError, match="heights in metres"):
        low.scalars(fields | {"geopotential": fields["geopotential"] / 9.80665})


def test_one_mountain_given_as_geopotential(balances, target):
    height = (101e3 - target.pop("surface_pressure")) / 10
    assert balances.scalars(target | {"orography": height})
    with pytest.raises(InputError, match="like a geopotential; divide"):
        balances.scalars(target | {"orography": 9.80665 * height})


def test_a_fill_value_below_the_ground_is_not_read(balances, target):
    below = target["surface_pressure"][:, None] < 100 * np.array(stormy().levels)[:, None, None]
    filled = {n: np.where(below, np.float32(1e20), a) for n, a in target.items() if a.ndim == 4}
    assert balances.scalars(target | filled) == balances.scalars(target)
    assert balances.penalty(filled, target) == 0


@pytest.mark.parametrize("seed", range(5))
def test_an_untrained_network_is_not_refused(balances, target, seed):
    random, axes = np.random.default_rng(seed), {"axis": (0, 2, 3), "keepdims": True}
    fields = {
        name: field.mean(**axes)
        + field.std(**axes) * random.normal(random.normal(size=(5, 1, 1)), 1, field.shape)
        for name, field in target.items()
        if field.ndim == 4
    }
    assert balances.penalty(fields, target) > 1


def test_standardised_winds(balances, target):
    with pytest.raises(InputError, match="look standardised"):
        balances.scalars(target | {name: standardised(target[name]) for name in "uv"})


@pytest.mark.parametrize(
    "change",
    [
        lambda fields: {name: field[..., ::-1, :] for name, field in fields.items()},
        lambda fields: fields | {"u": fields["v"], "v": fields["u"]},
        lambda fields: fields | {"u": (fields["u"] - 5) / 12, "v": fields["v"] / 8},
    ],
    ids=["north first", "u for v", "standardised by a climatology"],
)
def test_a_target_whose_winds_do_not_follow_its_geopotential(balances, target, change):
    with pytest.warns(UserWarning, match="winds do not follow its geopotential"):
        balances.penalty(change(target), change(target))


@pytest.mark.filterwarnings("error::UserWarning")
def test_jit_warns_that_it_hides_the_units_unless_a_plain_call_came_first(balances, target):
    jax, pair = Jax().jax, {name: target[name] for name in ("geopotential", "temperature")}
    with pytest.warns(UserWarning, match="cannot check units under jax.jit"):
        jax.jit(balances.penalty)(pair, pair)
    balances.penalty(target, target)
    assert jax.jit(lambda both: balances.penalty(both, both))(pair) == 0


def test_later_calls_refuse_wrong_units_but_measure_a_network_that_diverges(balances, target):
    sound = balances.scalars(target)["geostrophic/all"]
    assert balances.scalars(target | {"u": target["u"] * 1e3})["geostrophic/all"] > 100 * sound
    assert balances.scalars(with_noise(target, 1e3))["geostrophic/all"] > 100 * sound
    with pytest.raises(InputError, match="Celsius"):
        balances.scalars(target | {"temperature": target["temperature"] - 273.15})


def test_geopotential_that_overflowed_is_left_out_with_a_warning(balances, target):
    with np.errstate(over="ignore"):
        halves = {name: target[name].astype(np.float16) for name in ("geopotential", "u", "v")}
    with pytest.warns(UserWarning, match="float16 ends at 65504"):
        assert balances.penalty(halves, halves) == 0


@pytest.mark.parametrize(("name", "meant"), [("z", "geopotential"), ("temprature", "temperature")])
def test_an_unknown_name(balances, target, name, meant):
    with pytest.raises(InputError, match=f"unknown name '{name}'. Is it '{meant}'"):
        balances.scalars(target | {name: target["u"]})


def test_fields_that_give_no_balance(balances, target):
    with pytest.raises(InputError, match=r"no balance.*geostrophic needs geopotential"):
        balances.scalars({"u": target["u"], "v": target["v"]})
    with pytest.raises(InputError, match="must be a dictionary"):
        balances.scalars(target["u"])
    latitude, longitude = coordinates(stormy().geometry)
    tropics = wxaudit.Balances(latitude - 48, longitude, [500])
    fields = {name: target[name][:, 2:3] for name in ("geopotential", "u", "v")}
    with pytest.raises(InputError, match="20 degrees"):
        tropics.penalty(fields, fields)


def test_a_target_that_does_not_match(balances, target):
    with pytest.raises(InputError, match="the target lacks omega"):
        balances.penalty(target, {name: target[name] for name in target if name != "omega"})
    with pytest.raises(InputError, match="broadcast the target"):
        balances.penalty(target, {name: field[0] for name, field in target.items()})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": {"geostrophy": 1}}, "unknown name 'geostrophy'; there are hydrostatic"),
        ({"weights": {"geostrophic": -1}}, "0 or more"),
        ({"weights": {"continuity": 2}}, "continuity, which needs omega"),
        ({"weights": {"geostrophic": 0, "nonlinear_balance": 0}}, "no balance"),
        ({"weights": 2}, "dictionary of numbers"),
        ({"extremes": {"cyclone": 2}}, "there are gale, jet and front"),
        ({"extremes": {"gale": 2}}, "gale, which needs u10 and v10"),
        ({"point_weights": np.ones(3)}, "that of the grid"),
        ({"point_weights": -np.ones((37, 61))}, "negative"),
        ({"point_weights": np.full((37, 61), np.inf)}, "finite"),
    ],
)
def test_bad_options(balances, target, options, words):
    fields = {name: target[name] for name in ("geopotential", "u", "v")}
    with pytest.raises(InputError, match=words):
        balances.penalty(fields, fields, **options)
