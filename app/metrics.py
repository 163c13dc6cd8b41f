"""Prometheus metrics. The state of the work is read from SQL, so any API process tells all."""

import shutil
from collections.abc import Iterator
from datetime import timedelta
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from wxaudit.physics.core.report import Verdict

from .service import Service
from .store import heartbeats
from .store.database import now
from .store.tables import Audit, Delivery, StoredDataset
from .views import AuditStatus, DatasetStatus, DeliveryStatus


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"wxaudit_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _State(Collector):
    def __init__(self, service: Service) -> None:
        self.service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        settings = self.service.settings
        with self.service.database.read() as session:
            for name, column, kinds in (
                ("audits", Audit.status, AuditStatus),
                ("audit_verdicts", Audit.verdict, Verdict),
                ("datasets", StoredDataset.status, DatasetStatus),
                ("webhook_deliveries", Delivery.status, DeliveryStatus),
            ):
                counts = dict(session.execute(select(column, func.count()).group_by(column)).all())
                every = {kind: counts.get(kind, 0) for kind in get_args(kinds)}
                yield _gauge(name, f"Stored now, by {column.key}.", column.key, every)
            alive = heartbeats.alive(session, settings)
            roles = {role: alive[role] for role in ("worker", "scheduler")}
            yield _gauge("processes", "Heard from lately.", "role", roles)

            time = now(session)
            runnable = (Audit.status == "queued", Audit.next_look_at.is_(None))
            oldest = session.scalar(select(func.min(Audit.created_at)).where(*runnable)) or time
            yield GaugeMetricFamily(
                "wxaudit_oldest_queued_seconds",
                "Age of the oldest audit that waits for a worker.",
                (time - oldest).total_seconds(),
            )
            failed = (Audit.status == "failed", Audit.finished_at > time - timedelta(days=1))
            errors = session.scalars(select(Audit.error).where(*failed, Audit.made_up_by.is_(None)))
            codes = [error["code"] for error in errors if error]
            failures = {
                code: codes.count(code)
                for code in ("input_refused", "missed", "resource_limit", "internal")
            }
            yield _gauge(
                "recent_failures", "Failed in the last day, and not made up.", "code", failures
            )
        free = shutil.disk_usage(settings.data_dir).free
        yield GaugeMetricFamily("wxaudit_disk_free_bytes", "In the API's data folder.", free)


class Metrics:
    """The Prometheus registry of one API process."""

    def __init__(self, service: Service) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_State(service))
        ProcessCollector(registry=self.registry)
        self._requests = Histogram(
            "wxaudit_http_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            registry=self.registry,
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        """Records how long one request took."""
        self._requests.labels(method, route, status).observe(seconds)
