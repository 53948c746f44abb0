import pytest

from marketplace.operations.verification import verify
from tests.support import subscribers


@pytest.fixture
def shop(provider):
    return subscribers.shop(provider)


@pytest.fixture
def sound(db, caplog):
    """Placing logs a fault and goes on, so a test must look for one."""
    yield
    assert not [each for each in caplog.get_records("call") if each.name.startswith("marketplace.subscriptions")]
    assert verify() == []
