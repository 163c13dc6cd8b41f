"""Audits one check, and finds its rows."""

from benchmarks.detection.auditing import audit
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
