import pytest

from tests.support.batches import balances_of, fields_of, stormy
from tests.support.libraries import Jax, Torch


@pytest.fixture(params=[Jax, Torch], ids=["jax", "torch"])
def library(request):
    return request.param()


@pytest.fixture
def balances():
    return balances_of(stormy())


@pytest.fixture
def target():
    return fields_of(stormy())
