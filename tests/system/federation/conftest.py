import pytest

from tests.system.federation.nodes import running_federation


@pytest.fixture(scope="package")
def _running(tmp_path_factory):
    """They stop with this folder's tests, since even idle workers poll."""
    with running_federation(tmp_path_factory.mktemp("federation")) as running:
        yield running


@pytest.fixture
def nodes(_running):
    """Nodes `a`, `b` and `c`, and their `links`. One that an earlier test left dead is started again."""
    for node in _running:
        if node.process is None:
            node.start()
    return _running
