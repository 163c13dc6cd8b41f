"""The resources that every role shares."""

from . import logs
from .queue import Queue
from .settings import ServiceSettings, load_settings
from .sources import SourceRoots
from .store import runs
from .store.database import Database
from .store.files import open_storage


class Service:
    """The settings, database, file storage and queue of one process."""

    def __init__(self, settings: ServiceSettings) -> None:
        for folder in (settings.data_dir, settings.spool_dir, settings.scratch_dir):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings)
        runs.catch_up(self.database)
        self.storage = open_storage(settings.storage)
        self.queue = Queue(settings)

    def source_roots(self, team: str) -> SourceRoots:
        """The places from which a team may read files by path or URI."""
        roots = [root.replace("{team}", team) for root in self.settings.source_roots]
        return SourceRoots(roots, private=[str(self.settings.data_dir), self.settings.storage])


def start(role: str, **overrides: object) -> Service:
    """What a process does first: read the settings, set up its log and open the resources."""
    settings = load_settings(**overrides)
    logs.configure(role, settings.log_level)
    return Service(settings)
