"""Runs an audit, or one check, and finds its rows."""

from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.options import Options

ADDRESS = {
    "metric": "main",
    "variable": None,
    "regime": "all",
    "zone": "all",
    "band": "all",
    "level_hpa": None,
    "top_hpa": None,
    "lead_hours": None,
    "start": None,
    "member": None,
}


def audit(forecast, reference=None, truth=None, options=None):
    """The report of one audit, made in this thread."""
    others = [Source((other,)) if other else None for other in (reference, truth)]
    inputs = Inputs(Source((forecast,)), *others)
    with run(inputs, options or Options(), Executor("synchronous")) as outcome:
        return outcome.report


def audited(check, forecast, reference=None, truth=None, **options):
    checks = [check] if isinstance(check, str) else check
    report = audit(forecast, reference, truth, Options(checks=checks, **{"regimes": []} | options))
    addresses = [(r.check, *(getattr(r, axis) for axis in ADDRESS)) for r in report.results]
    assert len(set(addresses)) == len(addresses)
    return report


def row(report, metric="main", **address):
    wanted = ADDRESS | {"metric": metric} | address
    (found,) = (r for r in report.results if all(getattr(r, k) == v for k, v in wanted.items()))
    return found


def value(report, metric="main", **address):
    return row(report, metric, **address).value


def kinds(report, check=None):
    return [(f.kind, f.severity) for f in report.findings if check is None or check in f.checks]


def reason(report, check):
    (skipped,) = (entry for entry in report.not_assessed if entry.check == check)
    return skipped.reason
