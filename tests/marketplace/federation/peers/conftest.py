import pytest

from marketplace.federation.peers import services
from tests.marketplace.federation.peers.other import public_key_of


@pytest.fixture
def peer(admin):
    """Nothing calls its address: a test that makes a call sets another, or replaces the client."""
    return services.add(admin, "Clinic", "https://clinic.invalid", public_key_of("clinic"))
