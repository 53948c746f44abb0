import pytest

from tests.e2e.market import running_demo


@pytest.fixture(scope="session")
def market(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("market")) as running:
        yield running
