"""Which starts belong to a run, and what a whole run holds."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import rows
from wxaudit.app import contents
from wxaudit.app.bodies import Expected
from wxaudit.app.contents import Contents
from wxaudit.app.store import expectations
from wxaudit.app.store.tables import Audit, RunRecord
from wxaudit.app.timetable import Timetable
from wxaudit.physics.core.read_options import ReadOptions

MIDNIGHT = datetime(2025, 1, 10, tzinfo=UTC)


def at(hour):
    return MIDNIGHT + timedelta(hours=hour)


@pytest.mark.parametrize(
    ("cron", "cycle", "template", "time", "belong", "others"),
    [
        ("0 1 * * *", None, "/{time:%Y%m%d}/*.nc", 1, [0, 12], [-24, -6, 24]),
        ("0 1 * * *", None, "/{time:%Y%m%d}/*.nc", 15, [0, 12], [-12, 24]),
        ("0 6 * * *", None, "/{time:%Y%m%d%H}.nc", 6, [6], [0, 7, -18]),
        ("0 1 * * *", None, "/latest/*.nc", 1, [0, -6], [-23, -24, -19 * 24, 6]),
        ("0 1,13 * * *", None, "/latest/*.nc", 13, [12], [0, 24]),
        ("0 1,13 * * *", None, "/{time:%Y%m%d}/latest.nc", 1, [0], [-12, 12]),
        ("0 1 * * 1", None, "/latest/*.nc", 73, [72], [48]),
        ("0 1 * * *", 6, "/latest/*.nc", 0, [0], [-6, 6]),
    ],
)
def test_the_starts_that_belong_to_a_run(cron, cycle, template, time, belong, others):
    first, last = Timetable(cron, "UTC", 0, cycle, template).starts_of(at(time))
    assert [hour for hour in belong + others if first <= at(hour) <= last] == belong


def run(leads=(0, 6), members=2, levels=(500, 850), **thin):
    whole = members * len(levels)
    fields = {name: dict.fromkeys(leads, whole) | thin.get(name, {}) for name in "uv"}
    return Contents(
        lead_hours=leads, members=members, variables=["u", "v"], levels_hpa=levels, fields=fields
    )


def lacking(found, earlier, stated=None, **reading):
    wanted = contents.expected(earlier, Expected(**stated or {}), ReadOptions(**reading))
    return contents.lacking(found, wanted)


def test_each_thing_that_a_run_can_lack_is_named():
    assert lacking(run(), [run()]) is None
    assert lacking(run(leads=[0]), [run()]) == "the lead 6 h"
    assert lacking(run(), [run(leads=range(0, 246, 6))]) == "39 leads from 12 to 240 h"
    assert lacking(run(members=1), [run()]) == "1 of 2 members"
    assert lacking(run(levels=[850]), [run()]) == "the level 500 hPa"
    assert lacking(run(v={0: 3}), [run()]) == "fields of v at the lead 0 h"
    assert lacking(run(), [], {"variables": ["u", "mslp"]}) == "the variable mslp"
    assert lacking(run(v={6: 3}), []) == "fields of v at the lead 6 h"


def test_one_odd_run_and_what_is_not_read_are_not_expected():
    short, long = run(leads=[0]), run(leads=[0, 6, 12])
    assert lacking(run(), [long, run(), run()]) is None
    assert lacking(short, [short, run(), run()]) == "the lead 6 h"
    assert lacking(short, [run()], {"lead_hours": [0]}) is None
    assert lacking(short, [run()], max_lead_hours=0) is None
    assert lacking(run(members=1, levels=[850]), [run()], members=[0], levels_hpa=[850]) is None


def test_a_clock_change_keeps_the_short_run_apart_from_the_long(store):
    for hour, leads in ((0, [0, 6]), (12, [0])):
        audit = rows.succeed(store, rows.queued(store, model="m", time=at(hour)), at(hour))
        with store.database.write() as session:
            session.get_one(RunRecord, audit).contents = {"lead_hours": leads}
    arrival = {"uris": {}, "settle_seconds": 0, "min_files": 1}
    later = [Audit(team="t", model="m", options={}, time=at(h), arrival=arrival) for h in (23, 35)]
    with store.database.read() as session:
        assert [expectations.expected(session, each).lead_hours for each in later] == [[0, 6], [0]]
