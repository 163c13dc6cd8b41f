"""Each event by itself: against closed forms, and with faults that lie only inside a storm."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pytest

from benchmarks.detection.subjects import GFS_CYCLONE, opened
from tests.support import faults, geometries
from tests.support.auditing import audit, audited, value
from tests.support.storm import AREA, in_memory
from tests.support.views import Subset
from wxaudit.physics.checks.events.boxes import boxes_of
from wxaudit.physics.checks.events.fields import BoxFields
from wxaudit.physics.checks.events.relations import _products
from wxaudit.physics.equations.winds import steady_acceleration, travel_velocity
from wxaudit.physics.features.events import EventState, lives
from wxaudit.physics.forecast.model import Moment
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.faults import Fault, Planted
from wxaudit.physics.synthetic.features import Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast
from wxaudit.physics.synthetic.places import Place
from wxaudit.physics.synthetic.sphere import Points

CHECK, WIND = "event_balance", ("u", "v")
GRIDS = {
    "regular": lambda: AREA,
    "curvilinear": lambda: geometries.lambert(40.0, (70, 70), latitude=50, longitude=0),
    "unstructured": lambda: geometries.octahedral(80),
    "stretched": lambda: (
        geometries.stretched(
            geometries.lambert(20.0, (80, 80), latitude=50, longitude=0), geometries.octahedral(32)
        ).geometry
    ),
}


@cache
def vortex(grid="regular", leads=(0,)):
    atmosphere = Atmosphere((Vortex(latitude=50, longitude=0),))
    levels = (850, 700, 600, 500, 400)
    whole = SampledForecast(atmosphere, GRIDS[grid](), levels=levels, leads=leads)
    return in_memory(Subset(whole, variables=whole.variables.keys() - {"omega"}))


def around(forecast, latitude, longitude, **place):
    km = Points.of(forecast.geometry).distance_km(latitude, longitude)
    return Place(points=np.exp(-((km / 700) ** 4)), **place)


@pytest.mark.parametrize("factor", [1, 0.6])
def test_a_vortex_that_travels_with_its_flow_is_balanced_in_its_own_frame(factor):
    """It has the wind W exp(-r^2 / 2) r, in gradient balance, on an f-plane."""
    f, length, speed, flow = 1e-4, 300e3, 40.0, 15 + 5j
    x, y = np.meshgrid(*[np.linspace(-2, 2, 161) * length] * 2)
    spin = speed / length * np.exp(-(x**2 + y**2) / length**2 / 2)
    wind, outward = flow + 1j * spin * (x + 1j * y), x + 1j * y
    force = factor * (1j * f * flow - (f * spin + spin**2) * outward)
    north, east = (slope.ravel() for slope in np.gradient(wind, y[:, 0], x[0]))
    steady = steady_acceleration(wind.ravel(), (east, north), f, 0.0)
    terms = np.array([steady, east, north, force.ravel()])
    travel = travel_velocity(terms @ terms.conj().T / x.size)
    assert complex(*travel) == pytest.approx(flow, rel=0.05)  # damping takes a little
    needed = steady - travel[0] * east - travel[1] * north

    def misfit(side):
        return np.abs(side - force.ravel() / factor).mean() / np.abs(side).mean()

    assert misfit(needed) < 0.02 < 0.15 < misfit(steady)


@pytest.mark.parametrize("grid", GRIDS)
def test_on_every_grid_a_sound_storm_passes_and_weak_winds_in_it_are_placed(grid):
    sound = vortex(grid)
    report = audited(CHECK, sound, regimes=["cyclone"])
    error = 0.08 if grid == "unstructured" else 0.01  # differences over 125 km flatten the low
    assert value(report, regime="cyclone") == pytest.approx(1, abs=error)
    assert (report.verdict, [event.status for event in report.events]) == ("pass", ["pass"])
    weak = Planted(sound, Fault(faults.scaled, WIND, 0.6), around(sound, 50, 0))
    report = audited(CHECK, weak, regimes=["cyclone"])
    (finding,) = report.findings
    assert (finding.variables, finding.regimes) == (["u", "v"], ["cyclone"])
    assert finding.zones == ["fine" if grid == "stretched" else "all"]
    assert report.events[0].status == finding.severity == "fail"


def test_a_finding_names_the_storm_and_the_first_lead():
    sound = vortex(leads=(0, 3, 6, 9, 12))
    late = around(sound, 50, 0, leads=(6, 9, 12))
    turned = Planted(sound, Fault(faults.turned, WIND, 30), late)
    (finding,) = audited(CHECK, turned, regimes=["cyclone"]).findings
    assert finding.first_lead_hours == 6
    assert all(words in finding.headline for words in ("the low of ", "N ", "on 2024-01-01"))


def test_a_fault_that_is_everywhere_is_not_put_down_to_the_storm():
    (finding,) = audit(Planted(vortex(), Fault(faults.scaled, WIND, 0.6))).findings
    assert finding.regimes == ["all"]


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    "fault",
    [
        Fault(faults.scaled, WIND, 0.6),
        Fault(faults.turned, WIND, 30),
        Fault(faults.offset, ("temperature",), 3),
        Fault(faults.offset, ("mslp",), -600),
        Fault(faults.scaled, ("u10", "v10"), 0.4),
    ],
    ids=lambda fault: f"{fault.change.__name__}-{fault.variables[0]}",
)
def test_a_fault_in_a_real_cyclone_is_blamed_on_its_own_variable(fault):
    sound = opened(GFS_CYCLONE)
    deepest, other = (event.deepest for event in audit(sound).events[:2])
    # Over land the 10 m wind varies too much for one storm to tell, so that fault goes to sea.
    low = other if "u10" in fault.variables else deepest
    report = audit(Planted(sound, fault, around(sound, low.lat, low.lon)))
    (finding,) = report.findings
    assert (finding.variables, finding.regimes) == ([*fault.variables], ["cyclone"])
    statuses = [event.status for event in report.events[:2]]
    assert statuses == [finding.severity, "pass"][:: 1 if low is deepest else -1]


def test_a_regime_with_no_relation_is_said_to_be_measured_but_not_judged():
    report = audited("hydrostatic", vortex(), regimes=["cyclone"])
    (entry,) = (entry for entry in report.unjudged if entry.regime)
    assert (entry.regime, "not judged" in entry.reason) == ("cyclone", True)
    assert report.events[0].status == "not_assessed"


def test_the_same_weather_in_many_members_is_one_event_and_a_jet_counts_anew():
    def seen(days, member, middle=(1.0, 0.0, 0.0)):
        moment = Moment(datetime(2024, 1, 1), timedelta(days).total_seconds() / 3600, member)
        return EventState("jet", moment, 0, 0, 1e12, "all", middle)

    def count(events):
        return len(lives(events, lambda event: event))

    assert count([seen(day, member) for day in (0, 1) for member in range(50)]) == 1
    assert count([seen(0, 0), seen(0, 0, (0.0, 1.0, 0.0))]) == 2
    assert count([seen(day, 0) for day in range(9)]) == 3


def test_products_are_summed_over_the_boxes_in_which_every_term_has_a_value():
    boxes, random = boxes_of(grid_for(AREA)), np.random.default_rng(0)
    terms = random.standard_normal((3, 2 * boxes.area.size), np.float32).view(np.complex64)
    terms[1, ::7] = np.nan
    chosen = np.arange(0, boxes.area.size, 3, dtype=np.int32)
    known = chosen[chosen % 7 > 0]
    count, area, sums = boxes.products(terms, chosen)
    assert (count, area) == (known.size, pytest.approx(boxes.area[known].sum()))
    own = terms[:, known].astype(complex)
    np.testing.assert_allclose(sums, own * boxes.area[known] @ own.conj().T, rtol=1e-6)


@pytest.mark.parametrize(("step", "is_enough"), [(2, True), (1, False)])
def test_levels_with_unlike_gaps_count_their_boxes_together(step, is_enough):
    boxes = boxes_of(grid_for(AREA))
    levels = np.full((2, 1, boxes.area.size), np.nan, np.complex64)
    levels[0, :, :2] = levels[1, :, step : step + 2] = 3
    found = _products(BoxFields(boxes, None, None), [*levels], np.arange(9, dtype=np.int32))
    assert found[0] == pytest.approx(9) if is_enough else found is None
