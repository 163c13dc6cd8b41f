import pytest

from tests.support.samples import opener


@pytest.fixture
def read(tmp_path):
    """Opens its arguments as one forecast, with keywords as the options."""
    return opener(tmp_path / "scratch")
