import pytest

from benchmarks.detection import subjects


@pytest.fixture
def opened(data):
    return subjects.opened
