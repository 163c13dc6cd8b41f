"""The resources that every role shares."""

from . import logs
from .queue import Queue
from .settings import ServiceSettings, load_settings
from .sources import UNASSIGNED, SourceRoots, parse_root
from .store import runs, teams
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
        closed = self.closed_roots()
        roots = [
            root.prefix.replace("{team}", team)
            for root in map(parse_root, self.settings.source_roots)
            if root.team in (None, team) and (root.is_assigned or not closed)
        ]
        return SourceRoots(roots, [str(self.settings.data_dir), self.settings.storage], closed)

    def closed_roots(self) -> list[str]:
        """The source roots that are closed until the operator says which teams may read them."""
        with self.database.read() as session:
            return teams.closed_roots(session, self.settings.source_roots)


def start(role: str, **overrides: object) -> Service:
    """What a process does first: read the settings, set up its log and open the resources."""
    settings = load_settings(**overrides)
    logs.configure(role, settings.log_level)
    service = Service(settings)
    for root in service.closed_roots():
        logs.warning("source root closed", root=root, cause=UNASSIGNED)
    return service
