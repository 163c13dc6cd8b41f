"""Measuring snapshots in stacks, and judging whole time series, change nothing but rounding."""

import gc
import weakref
from operator import attrgetter

import numpy as np
import pytest

from tests.support import faults
from tests.support import geometries as make
from tests.support.atmospheres import Humidity, Mountain
from tests.support.auditing import ADDRESS, audit, audited
from wxaudit.physics.audit import stacking, tally
from wxaudit.physics.checks.cells import Cells
from wxaudit.physics.checks.contract import Check, Metric, Residual, all_checks
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.forecast.opening import open_forecast
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.dataset import to_dataset
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import ErrorGrowth, SampledForecast
from wxaudit.physics.synthetic.places import Place
from wxaudit.physics.synthetic.waves import Weather
from wxaudit.physics.verdict.departures import Results

AIR = Atmosphere(
    (
        Jet(),
        Humidity(0.7),
        Mountain(latitude=45.0, longitude=10.0, height=2500.0, radius_km=400.0),
        Vortex(52.0, -5.0, depth_hpa=30.0, eastward=10.0),
        Weather(smallest_km=600, moist=True),
    )
)
REGION = make.regional(1, south=35, north=68, west=-22, east=20)
GRIDS = {
    "region": REGION,
    "globe": make.regular(4),
    "curvilinear": make.lambert(90, (36, 40), latitude=52, longitude=0),
    "stretched": make.stretched(
        make.lambert(100, (24, 24), latitude=52, longitude=0), make.octahedral(24)
    ).geometry,
}


def weather(geometry=REGION, **changes):
    settings = {"leads": range(0, 24, 3), "levels": (925, 850, 700, 500), "accumulation_hours": 3}
    return SampledForecast(AIR, geometry, **settings | changes)


def noisy(request, size):
    field = request.read()
    return field + size * np.random.default_rng(0).normal(size=field.size)


def striped(request, size):
    return request.read() + size * (np.arange(REGION.size) % REGION.shape[1] // 6 % 2)


def zeros_under_the_ground(request, _):
    return np.where(
        faults.other(request, "surface_pressure") < 100 * request.level, 0, request.read()
    )


ONE_TIME = Place(leads=[9])
FAULTS = {
    "noise at one time": (Fault(noisy, ["geopotential"], 60), ONE_TIME),
    "warm at one time": (Fault(faults.offset, ["temperature"], 4), ONE_TIME),
    "stripes at one time": (Fault(striped, ["temperature"], 2), ONE_TIME),
    "winds fade": (Fault(faults.growing(faults.scaled, 1.0), ["u", "v"], 0.6), None),
    "no omega at one time": (Fault(faults.constant, ["omega"], 0), ONE_TIME),
    "missing at one time": (Fault(faults.constant, ["v"], np.nan), ONE_TIME),
}


def assert_alike(found, expected):
    assert found.verdict == expected.verdict
    assert [f.message for f in found.findings] == [f.message for f in expected.findings]
    for name in ("scorecard", "not_assessed", "unjudged", "examined", "forecast"):
        assert getattr(found, name) == getattr(expected, name)
    ours, theirs = (
        {(row.check, *(getattr(row, axis) for axis in ADDRESS)): row for row in report.results}
        for report in (found, expected)
    )
    assert ours.keys() == theirs.keys()
    for address, row in theirs.items():
        assert (ours[address].status, ours[address].points) == (row.status, row.points), address
    found_numbers, numbers = (
        np.array([attrgetter("value", "mean", "p99")(rows[at]) for at in theirs], float)
        for rows in (ours, theirs)
    )
    size = np.fmax.reduce(np.abs(numbers), axis=1, keepdims=True) + 1e-6  # a mean may cancel
    np.testing.assert_allclose(found_numbers / size, numbers / size, atol=2e-3)
    coverages = (np.array([rows[at].coverage for at in theirs], float) for rows in (ours, theirs))
    np.testing.assert_allclose(*coverages, rtol=1e-4)
    for name in ("events", "skill", "skill_by_start", "curves"):
        assert len(getattr(found, name)) == len(getattr(expected, name))


def stacked_and_not(monkeypatch, forecast, **more):
    """Both reports, and the sizes of the stacks that were measured to the end."""
    sizes, measure = [], tally._tally

    def counted(plan, snapshot, scenes):
        found = measure(plan, snapshot, scenes)
        sizes.append(len(scenes))
        return found

    with monkeypatch.context() as patch:
        patch.setattr(tally, "_tally", counted)
        stacked = audit(forecast, **more)
    monkeypatch.setattr(stacking, "MOST_SNAPSHOTS", 1)
    return stacked, audit(forecast, **more), sizes


@pytest.mark.parametrize("geometry", GRIDS.values(), ids=GRIDS)
def test_a_stack_gives_what_its_snapshots_give(monkeypatch, geometry):
    stacked, alone, sizes = stacked_and_not(monkeypatch, weather(geometry))
    assert max(sizes) > 1
    assert_alike(stacked, alone)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found_alike_in_a_stack(monkeypatch, fault):
    stacked, alone, sizes = stacked_and_not(monkeypatch, Planted(weather(), *fault))
    assert max(sizes) > 1
    assert alone.findings
    assert_alike(stacked, alone)


def test_an_ensemble_with_a_truth_and_crossed_rows(monkeypatch):
    members = weather(leads=(0, 6, 12), members=range(4), errors=ErrorGrowth())
    options = parse_options({"cross": [["member", "lead"], ["level", "lead"]]})
    stacked, alone, sizes = stacked_and_not(monkeypatch, members, truth=weather(), options=options)
    assert max(sizes) > 1
    assert_alike(stacked, alone)
    assert [s.rmse for s in stacked.skill] == pytest.approx([s.rmse for s in alone.skill])


def test_zeros_for_gaps_are_judged_snapshot_by_snapshot(monkeypatch):
    filled = Planted(weather(), Fault(zeros_under_the_ground, ["temperature", "u", "v"]))
    without_terrain = to_dataset(filled).drop_vars(["surface_pressure", "orography"])
    stacked, alone, sizes = stacked_and_not(monkeypatch, without_terrain)
    assert set(sizes) == {1}
    assert_alike(stacked, alone)


def running_total(snapshot):
    total = np.zeros(snapshot.grid.size, np.float32)
    for level in snapshot.levels("u"):
        total += snapshot.field("u", level)
        yield Residual((total,), level)


def levels_pooled(snapshot):
    return (Residual((snapshot.field("u", level),)) for level in snapshot.levels("u"))


def in_storms(snapshot):
    yield Residual((snapshot.field("u", 500) * snapshot.regimes["cyclone"],), 500)


@pytest.mark.parametrize(
    ("evaluate", "stacks"),
    [
        (running_total, None),
        (levels_pooled, None),
        (in_storms, lambda snapshot: snapshot.moment.lead_hours < 6),
    ],
    ids=["reuses an array", "yields twice for one place", "reads regimes on part of a stack"],
)
def test_a_users_check_gives_the_same_in_a_stack(monkeypatch, evaluate, stacks):
    words = dict.fromkeys(("name", "title", "equation", "citation"), "own")
    metrics = {"main": Metric("Wind", "m/s")}
    own = Check(**words, rank=1, inputs=("u",), metrics=metrics, evaluate=evaluate, stacks=stacks)
    monkeypatch.setitem(all_checks(), "own", own)
    options = parse_options({"checks": ["own"], "regimes": ["cyclone"]})
    stacked, alone, sizes = stacked_and_not(monkeypatch, weather(), options=options)
    assert max(sizes) > 1
    assert alone.results
    assert_alike(stacked, alone)


def test_a_stack_is_freed_without_the_garbage_collector(monkeypatch):
    stacks, held, measure = weakref.WeakSet(), [], tally._tally

    def counted(plan, snapshot, scenes):
        stacks.add(snapshot)
        held.append(len(stacks))
        return measure(plan, snapshot, scenes)

    audit(weather())  # compiling a kernel leaves cycles of its own
    monkeypatch.setattr(tally, "_tally", counted)
    gc.disable()
    try:
        audit(weather())
    finally:
        gc.enable()
    assert held == [1, 1]


@pytest.mark.parametrize("leads", [(0, 6, 12), (3, 9, 15), (6, 9, 15)], ids=str)
def test_a_reference_for_just_half_the_times_covers_every_level(monkeypatch, leads):
    covered, pair = [], Cells.pair

    def watched(cells, both):
        found = pair(cells, both)
        if cells.address.axes == {"level"} and cells.level <= 700:
            covered.append(found.covers[0, 0])
        return found

    monkeypatch.setattr(Cells, "pair", watched)
    checks = ["geostrophic", "nonlinear_balance", "noise"]
    audited(checks, weather(leads=range(0, 18, 3)), weather(leads=leads), regimes=["cyclone"])
    assert covered
    assert all(covered)


@pytest.mark.parametrize("has_reference", [False, True])
@pytest.mark.parametrize("name", ["noise at one time", "warm at one time", "winds fade"])
def test_a_time_series_is_judged_as_its_times_are(monkeypatch, name, has_reference):
    sound = weather(leads=(0, 3, 9, 12), levels=(850, 700, 500))
    inputs = Planted(sound, *FAULTS[name]), sound if has_reference else None
    together = audit(*inputs)
    monkeypatch.setattr(
        Results, "screen", lambda _, readings, __: np.ones(len(readings[0].value), bool)
    )
    one_by_one = audit(*inputs)
    assert one_by_one.findings
    assert {row.status for row in one_by_one.results if row.lead_hours} >= {"pass", "not_assessed"}
    assert_alike(together, one_by_one)


@pytest.mark.parametrize(
    "saved",
    [
        {"format": "NETCDF3_64BIT", "unlimited_dims": ["time"]},
        {"encoding": {"u": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32767}}},
        {"encoding": {"u": {"zlib": True}}},
    ],
    ids=["records", "packed", "deflated"],
)
@pytest.mark.parametrize("order", [("time", "pressure", ...), ("longitude", "time", ...)], ids=str)
def test_reading_many_moments_equals_reading_each(tmp_path, saved, order):
    data = to_dataset(weather(variables=["u", "v"])).transpose(*order)
    data["u"] = data.u.where(data.u < 20)
    if order[0] != "time":
        saved = {key: value for key, value in saved.items() if key != "unlimited_dims"}
    data.to_netcdf(tmp_path / "run.nc", **saved)
    forecast = open_forecast([tmp_path / "run.nc"], scratch=tmp_path)
    moments = [forecast.moments[at] for at in (5, 1, 2, 7)]
    each = [forecast.read("u", moment, 700) for moment in moments]
    np.testing.assert_array_equal(forecast.read_many("u", moments, 700), each)
    assert 0 < np.isnan(each).mean() < 1
