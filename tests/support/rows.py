"""Rows put straight into a service's database."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select, update

from wxaudit.app.store import audits, runs
from wxaudit.app.store.tables import Audit
from wxaudit.physics.report.history.summary import RunSummary, Value

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def day(number):
    return LONG_AGO + timedelta(days=number)


def add(service, row):
    with service.database.write() as session:
        session.add(row)
    return row


def every(service, table):
    with service.database.read() as session:
        return session.scalars(select(table).order_by(table.id)).all()


def change(service, table, **values):
    with service.database.write() as session:
        session.execute(update(table).values(**values))


def queued(service, **columns):
    plain = {"team": "t", "status": "queued", "forecast_name": "f", "options": {}}
    return add(service, Audit(**plain | columns))


def succeed(service, audit, start, verdict="pass", checks="ab", value=1.0, **more):
    """Ends the audit as its worker would."""
    values = [Value(check=check, value=value, units="1", status="pass") for check in checks]
    findings = [] if verdict == "pass" else ["noise"]
    given = {"start": start, "setup": "s", "verdict": verdict, "findings": findings} | more
    with service.database.write() as session:
        row = session.get_one(Audit, audit.id)
        row.verdict = verdict
        runs.record(session, row, RunSummary(values=values, **given))
        audits.finish(session, row, "succeeded")
    return audit.id
