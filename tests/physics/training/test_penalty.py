"""`Balances.penalty`: its values, and its gradients in JAX and PyTorch."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import wxaudit
from benchmarks.balances.by_hand import penalty_by_hand
from tests.support.batches import balances_of, coordinates, fields_of, stormy, with_noise
from tests.support.libraries import Jax, Torch
from wxaudit.physics.core.variables import UPPER_AIR
from wxaudit.physics.training.balances import USUAL_SIZES
from wxaudit.physics.training.library import Library
from wxaudit.physics.training.residuals import INPUTS, ResidualErrors, Residuals

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot check units under jax.jit")


def doubles(fields):
    return {name: field.astype(float) for name, field in fields.items() if name in UPPER_AIR}


def with_holes(fields, seed):
    random = np.random.default_rng(seed)
    return {n: np.where(random.random(a.shape) < 5e-4, np.nan, a) for n, a in fields.items()}


@pytest.mark.parametrize("grid", ["region", "lambert", "stretched"])
def test_it_is_made_of_the_audits_residuals_less_the_targets(grid):
    balances, target = balances_of(stormy(grid)), doubles(fields_of(stormy(grid)))
    fields, library = doubles(fields_of(stormy(grid, seed=1))), Library(target, {})
    ours, theirs = (balances._layout.standard(library, side) for side in (fields, target))
    operators, differences = balances._for_penalty, {n: ours[n] - theirs[n] for n in ours}
    for name in INPUTS:
        error = ResidualErrors(library, operators, differences, theirs).of(name)
        whole = (Residuals(library, operators, side).of(name).components for side in (ours, theirs))
        for found, first, second in zip(error.components, *whole, strict=True):
            np.testing.assert_allclose(found, first - second, atol=1e-3 * found.std())


def test_the_terms_are_those_that_one_would_write_by_hand():
    geometry, levels = stormy("globe").geometry, (850, 700, 550)  # by hand, steps must be even
    target, fields = (
        {name: field[:, :3] for name, field in doubles(fields_of(stormy("globe", seed))).items()}
        for seed in (0, 1)
    )
    found = wxaudit.Balances(*coordinates(geometry), levels).terms(fields, target)
    *expected, _ = penalty_by_hand(np, geometry.latitude, levels, box=2)(fields, target)
    assert list(found.values())[:4] == pytest.approx(expected, rel=0.01)


def test_an_error_of_the_usual_size_costs_one(balances, target):
    dry = {name: target[name] for name in ("geopotential", "temperature", "u", "v")}
    warm = dry | {"temperature": dry["temperature"] + USUAL_SIZES["hydrostatic"]}
    assert balances.penalty(warm, dry) == pytest.approx(1, rel=1e-3)
    fast = dry | {"u": dry["u"] + 2 * USUAL_SIZES["geostrophic"]}
    assert balances.terms(fast, dry)["geostrophic"] == pytest.approx(4, rel=1e-3)


def test_blur_lowers_the_residual_of_rough_weather_but_raises_the_penalty(balances, target):
    rough = with_noise(doubles(target))
    blurred = [{n: gaussian_filter(a, s, axes=(2, 3)) for n, a in rough.items()} for s in (0.6, 1)]
    residuals = [balances.scalars(side)["continuity/all"] for side in (blurred[1], rough)]
    assert residuals[0] < residuals[1]
    assert 0 < balances.penalty(blurred[0], rough) < balances.penalty(blurred[1], rough)


@pytest.mark.parametrize("name", UPPER_AIR)
def test_noise_in_any_variable_raises_it(balances, target, name):
    costs = [
        balances.penalty(target | with_noise({name: target[name]}, size), target)
        for size in (0, 1, 2)
    ]
    assert 0 == costs[0] < costs[1] < costs[2]


@pytest.mark.parametrize("grid", ["globe", "stretched"])
def test_gradients_match_finite_differences_around_mountains_and_holes(library, grid):
    balances, target = balances_of(stormy(grid)), fields_of(stormy(grid))
    fields, target = with_holes(with_noise(doubles(target)), 1), with_holes(target, 2)

    def penalty(fields, target):
        return balances.penalty(fields, target, extremes={"jet": 3})

    value, gradient = library.value_and_gradient(penalty, *map(library.arrays, (fields, target)))
    assert isinstance(value, library.type)
    assert float(value) == pytest.approx(penalty(fields, target), rel=1e-3)
    for name, field in fields.items():
        assert np.isfinite(gradient[name]).all()
        assert not gradient[name][np.isnan(field)].any()
        step = 1e-2 * np.nan_to_num(field - target[name] + with_noise({name: 0 * field})[name])
        more, less = (penalty(fields | {name: field + sign * step}, target) for sign in (1, -1))
        assert np.sum(gradient[name] * step) == pytest.approx((more - less) / 2, rel=2e-3)


def test_equal_fields_give_exactly_zero_and_no_gradient(library, balances, target):
    same = library.arrays(with_holes(target, 0))
    value, gradient = library.value_and_gradient(balances.penalty, same, same)
    assert float(value) == 0
    assert not any(part.any() for part in gradient.values())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_computed_in_single(library, target, dtype):
    balances = wxaudit.Balances(*coordinates(stormy().geometry), stormy().levels[:3])
    target = {name: field[:, :3] for name, field in with_holes(doubles(target), 0).items()}
    if dtype == "float16":  # each set of terms takes JAX seconds to compile
        del target["u"], target["v"]
    halves = [library.arrays(side, dtype) for side in (with_noise(target), target)]
    value, gradient = library.value_and_gradient(balances.penalty, *halves)
    rounded = ({name: np.array(field.tolist()) for name, field in h.items()} for h in halves)
    assert float(value) == pytest.approx(balances.penalty(*rounded), rel=1e-4)
    assert all(np.isfinite(part).all() for part in gradient.values())
    assert gradient["temperature"].any()


def test_nothing_below_the_targets_ground_counts(balances, target):
    below = target["surface_pressure"][:, None] < 100 * np.array(stormy().levels)[:, None, None]
    buried = {name: field * (1 + 0.01 * below) for name, field in doubles(target).items()}
    assert balances.penalty(buried, target) == 0
    assert balances.penalty(buried, doubles(target)) > 0
    fields, lifted = with_noise(target), {"surface_pressure": target["surface_pressure"] - 2e4}
    assert balances.penalty(fields | lifted, target) == balances.penalty(fields, target)


def test_a_forecast_that_turns_to_nan_does_not_look_perfect(balances, target):
    lost = target | {"omega": target["omega"] * np.nan}
    assert balances.penalty(target, target) == 0
    assert [n for n, term in balances.terms(lost, target).items() if np.isnan(term)] == [
        "continuity"
    ]
    assert balances.penalty(target, lost) == balances.penalty(lost, lost) == 0


def test_weights_scale_and_drop_terms(balances, target):
    fields = with_noise(target)
    plain = balances.terms(fields, target)
    weights = {"geostrophic": 3, "continuity": 0}
    assert "continuity" not in balances.terms(fields, target, weights=weights)
    expected = sum(weights.get(name, 1) * term for name, term in plain.items())
    assert balances.penalty(fields, target, weights=weights) == pytest.approx(expected)


def test_extremes_and_point_weights_move_the_emphasis(balances, target):
    jet = (np.hypot(target["u"], target["v"])[:, 3:] >= 40).any(axis=1)
    for place, more in ((jet, True), (~jet, False)):
        fields = target | {"temperature": target["temperature"] + place[:, None]}
        stressed = balances.terms(fields, target, extremes={"jet": 4})["hydrostatic"]
        assert (stressed > balances.terms(fields, target)["hydrostatic"]) == more
        by_points = balances.terms(fields, target, point_weights=1.0 + 3 * jet)["hydrostatic"]
        assert by_points == pytest.approx(stressed)


def test_a_grid_too_coarse_to_measure_can_still_be_trained_on():
    latitude, longitude = (axis[::2, ::2] for axis in coordinates(stormy("globe").geometry))
    balances = wxaudit.Balances(latitude, longitude, stormy().levels)
    target = {name: field[..., ::2, ::2] for name, field in fields_of(stormy("globe")).items()}
    assert {name.partition("/")[0] for name in balances.scalars(target)} == {"hydrostatic"}
    terms = balances.terms(with_noise(target), target)
    assert list(terms) == list(INPUTS)
    assert min(terms.values()) > 0


def test_a_numpy_target_serves_any_library(library, balances, target):
    pair = {name: target[name] for name in ("geopotential", "temperature")}
    value = balances.penalty(library.arrays(with_noise(pair)), pair)
    assert isinstance(value, library.type)
    assert float(value) == pytest.approx(balances.penalty(with_noise(pair), pair), rel=1e-3)


def test_jax_can_compile_it_twice_and_then_run_it_plainly(balances, target):
    library = Jax()
    pair = library.arrays({name: target[name] for name in ("geopotential", "temperature")})
    fields = library.arrays(with_noise(pair))
    compiled = library.jax.jit(lambda fields: balances.penalty(fields, pair))(fields)
    again = library.jax.jit(balances.penalty)(fields, pair)
    assert compiled == pytest.approx(again) == pytest.approx(balances.penalty(fields, pair))
    with pytest.raises(wxaudit.InputError, match="Celsius"):
        library.jax.grad(balances.penalty)(
            fields | {"temperature": pair["temperature"] - 273}, pair
        )


def test_torch_trains_after_inference_and_under_autocast(balances, target):
    library = Torch()
    fields, target = library.arrays(with_noise(target)), library.arrays(target)
    with library.torch.inference_mode():
        expected = float(balances.penalty(fields, target))
    with library.torch.autocast("cpu", library.torch.bfloat16):
        value, _ = library.value_and_gradient(balances.penalty, fields, target)
    assert float(value) == expected


def test_torch_stays_on_the_device_and_reads_no_value_after_the_first_call(balances, target):
    library = Torch()
    fields = library.arrays(target)
    balances.penalty(fields, fields)
    empty = {name: field.to("meta") for name, field in fields.items()}
    value = balances.penalty(empty, empty, extremes={"jet": 2, "front": 2})
    assert (value.device.type, value.shape) == ("meta", ())
