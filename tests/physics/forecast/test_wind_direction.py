"""Wind that a labelled file stores as speed and direction."""

import numpy as np
import pytest

from tests.support.samples import box, plain


def polar(u, v):
    """The speed, and the direction that the wind blows from."""
    return np.hypot(u, v), np.degrees(np.arctan2(-u, -v)) % 360


@pytest.mark.parametrize("kept", [["msl"], ["z", "t", "u", "v"]])
@pytest.mark.parametrize(
    ("speed_name", "direction_name", "higher"),
    [
        ("si10", "wdir10", ()),
        ("ws10", "wd10", ()),
        ("wind_speed_10m", "wind_direction_10m", ()),
        ("wspd10", "wdir10", ("wspd100", "wdir100")),
        ("wind_speed_10", "wind_direction_10", ("wind_speed_100", "wind_direction_100")),
        ("wind_speed_10", "wind_direction_10", ("wind_speed_80", "wind_direction_80")),
    ],
)
def test_ten_metre_wind_beside_winds_at_other_heights(
    read, kept, speed_name, direction_name, higher
):
    speed, direction = polar(box()["u10"], box()["v10"])
    fields = {speed_name: speed, direction_name: direction}
    fields |= dict(zip(higher, (1.3 * speed, direction), strict=False))
    data = plain()[kept].assign({name: (plain().msl.dims, f) for name, f in fields.items()})
    forecast = read(data)
    box().check(forecast, ["u10", "v10"] + ["u", "v"] * ("u" in kept))
    assert ("u" in forecast.variables) == ("u" in kept)
    assert not any("model level" in text for text in forecast.assumptions)


@pytest.mark.parametrize(
    ("name", "attrs", "turn"),
    [
        ("wdir", {}, 0),
        ("wind_to_direction", {}, 180),
        ("wind_direction", {"standard_name": "wind_to_direction"}, 180),
    ],
)
def test_pressure_levels_with_the_direction_from_or_to(read, name, attrs, turn):
    data = plain()
    speed, direction = polar(data.u.values, data.v.values)
    data["wind_speed"] = data.u.dims, speed, {"units": "m s-1"}
    data[name] = data.u.dims, (direction + turn) % 360, attrs | {"units": "degree"}
    box().check(read(data.drop_vars(["u", "v"])), ["u", "v"])


def test_pressure_levels_in_names(read):
    data = plain()[["msl"]]
    speed, direction = polar(box()["u"][:, 3], box()["v"][:, 3])
    for level in (500, 100):
        data[f"wspd{level}"] = data.msl.dims, speed
        data[f"wdir{level}"] = data.msl.dims, direction
    forecast = read(data)
    assert forecast.variables["u"] == (500, 100)
    values = forecast.read("u", forecast.moments[0], 100)
    np.testing.assert_allclose(values, box()["u"][0, 3].ravel(), atol=1e-3)
