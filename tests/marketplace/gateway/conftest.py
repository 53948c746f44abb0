from contextlib import closing

import pytest

from marketplace.gateway import live, services
from tests.marketplace.gateway.calls import listed


@pytest.fixture
def gateways():
    with closing(live.LiveGateways()) as running:
        yield running


@pytest.fixture
def town(provider):
    dataset = listed(provider)
    services.set_up(provider, dataset, k=2)
    return dataset
