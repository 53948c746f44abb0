import pytest

from marketplace.federation import peers
from tests.peering.other import public_key_of


@pytest.fixture
def peer(admin):
    """Nothing calls its address: a test that makes a call sets another, or replaces the client."""
    return peers.add(admin, "Clinic", "https://clinic.invalid", public_key_of("clinic"))
