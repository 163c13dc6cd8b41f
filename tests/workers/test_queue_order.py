"""Who gets the next slot, on SQLite and on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.rows import LONG_AGO, add, change, day, queued, succeed
from wxaudit.app.store import datasets, queue_order
from wxaudit.app.store.tables import Audit, StoredDataset
from wxaudit.workers import leases
from wxaudit.workers.attempts import Attempt
from wxaudit.workers.protocol import HistoryWanted, Interrupted


def claims(store, count, table=Audit):
    return [work and work.id for work in (leases.claim(store, table) for _ in range(count))]


def test_another_teams_audit_takes_the_next_free_slot(store):
    bulk = [queued(store, is_bulk=True) for _ in range(50)]
    assert claims(store, 1) == [bulk[0].id]
    other, own = queued(store, team="u"), queued(store)
    with store.database.read() as session:
        places = queue_order.places(session, {other.id, own.id, bulk[0].id, bulk[1].id})
    assert places == {other.id: 1, own.id: 2, bulk[1].id: 3}
    succeed(store, bulk[0], day(0))
    assert claims(store, 3) == [other.id, own.id, bulk[1].id]


def test_racing_workers_share_their_slots_between_teams(store):
    for team in "t" * 6 + "u" * 6:
        queued(store, team=team)
    with ThreadPoolExecutor(6) as pool:
        claimed = pool.map(lambda _: leases.claim(store, Audit).team, range(6))
    assert sorted(claimed) == list("tttuuu")


def test_inspections_are_shared_too(store):
    ids = [add(store, datasets.of_uris(team, ["/a"])).id for team in "tttu"]
    queued(store, forecast=ids[0], is_bulk=True)
    assert claims(store, 4, StoredDataset) == [ids[1], ids[3], ids[2], ids[0]]


def test_a_series_waits_to_learn_its_starts_and_then_goes_by_them(store):
    late, early = (queued(store, series="s", series_time=day(n)) for n in (2, 1))
    unknown = queued(store, series="s", forecast=add(store, datasets.of_uris("t", ["/a"])).id)
    assert claims(store, 1) == [None]
    change(store, StoredDataset, status="rejected")
    assert claims(store, 3) == [unknown.id, early.id, late.id]


def test_a_backfill_waits_for_earlier_files_that_settle_but_not_for_absent_ones(store):
    queued(store, series="s", series_time=day(1), next_look_at=LONG_AGO)
    late = queued(store, series="s", series_time=day(2))
    assert claims(store, 1) == [None]
    with store.database.write() as session:
        session.query(Audit).filter_by(series_time=day(1)).update({"lacking": "everything"})
    assert claims(store, 1) == [late.id]


def test_a_run_is_judged_only_after_the_earlier_ones_of_its_series(store):
    """Neither start is known beforehand, as when inspection has failed."""

    def ask(audit, number):
        attempt = Attempt(store, audit, threading.Event())
        return attempt._history(HistoryWanted(start=day(number), setup="s"))

    for _ in range(2):
        queued(store, model="m", series="s")
    late = leases.claim(store, Audit)
    assert ask(late, 2) == Interrupted(cause="an earlier run goes first", counts=False)
    early = leases.claim(store, Audit)
    assert ask(late, 2) is None
    assert ask(early, 1).runs == []
    assert ask(late, 2) is None
    succeed(store, early, day(1))
    assert [run.start for run in ask(late, 2).runs] == [day(1)]
