"""A fresh deployment for each part of the drill."""

from argparse import Namespace
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import servers
from tests.support.deployment import Deployment
from tests.support.forecasts import write_forecast
from wxaudit.app.settings import ServiceSettings

ROLES = ("api", "scheduler", "worker")


@dataclass
class Stage:
    arguments: Namespace
    folder: Path

    @contextmanager
    def deployed(self, roles=ROLES, **settings):
        """With a key, the product's own timings, and a small forecast as `dataset`."""
        with ExitStack() as running:
            redis = None
            if self.arguments.setting == "scaled":
                redis = running.enter_context(servers.Redis())
                database = running.enter_context(servers.postgres())
                settings |= {"broker_url": redis.url, "database_url": database}
            settings["tick_seconds"] = ServiceSettings.model_fields["tick_seconds"].default
            deployment = running.enter_context(Deployment(self.folder, **settings))
            deployment.key = deployment.create_key()
            deployment.http.headers["Authorization"] = f"Bearer {deployment.key}"
            deployment.redis = redis
            deployment.roles = {role: deployment.start(role) for role in roles}
            deployment.dataset = deployment.upload(write_forecast(self.folder / "small.nc"))
            yield deployment


def restart(deployment, role):
    deployment.roles[role].kill()
    deployment.roles[role].wait()
    deployment.roles[role] = deployment.start(role)
