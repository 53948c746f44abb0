import pytest

from marketplace.federation.peers import client
from tests.marketplace.federation.remote.wire import Wire


@pytest.fixture
def wire(db, monkeypatch):
    joined = Wire()
    monkeypatch.setattr(client, "call", joined.call)
    monkeypatch.setattr(client, "download", joined.download)
    return joined
