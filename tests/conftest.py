import gc
import os
from pathlib import Path, PosixPath

import pytest
from hypothesis import HealthCheck, settings

from wxaudit.physics.core.process import tune_for_audits

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Files are handed to the test processes in this order, so that the short ones even out the end.
LONGEST_FIRST = (
    "app",
    "workers",
    "project",
    "wxaudit",
    "report",
    "audit",
    "verdict",
    "formats",
    "forecast",
    "benchmarks",
    "regimes",
    "checks",
)


def pytest_collection_modifyitems(items):
    ranks = {folder: rank for rank, folder in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(LONGEST_FIRST)))


def pytest_collection_finish():
    """As the command line does: every library is loaded by now, and none of it is garbage."""
    gc.freeze()
    tune_for_audits()


def _lacking(what):
    reason = f"no {what}; see `./run fetch-data` and WXAUDIT_TEST_DATA"
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class DataFolder(PosixPath):
    """Skips a test whose file is absent, since a contributor can fetch only some of them."""

    def __truediv__(self, name):
        path = Path(self, name)
        if not any(path.parent.glob(path.name)):
            _lacking(path)
        return path

    def glob(self, pattern):
        return iter(list(Path(self).glob(pattern)) or _lacking(Path(self, pattern)))


@pytest.fixture(scope="session")
def data():
    """The folder of real and simulated model output."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("WXAUDIT_TEST_DATA", default))
    if not folder.is_dir():
        _lacking(folder)
    return DataFolder(folder)
