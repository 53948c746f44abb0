"""A node's Ed25519 key. Its public half, as text, is also its name in every signature."""

import base64

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings
from django.utils.crypto import salted_hmac


def private_key() -> Ed25519PrivateKey:
    """Derived from the secret key, so it is stored nowhere and is the same on each of the node's machines."""
    seed = salted_hmac("stoa.federation", "Ed25519", settings.SECRET_KEY, algorithm="sha256").digest()
    return Ed25519PrivateKey.from_private_bytes(seed)


def own_public_key() -> str:
    return spell(private_key().public_key())


def spell(key: Ed25519PublicKey) -> str:
    return base64.b64encode(key.public_bytes_raw()).decode()


def parse(text: str) -> Ed25519PublicKey:
    """Raises ValueError unless it is 32 bytes in base64."""
    return Ed25519PublicKey.from_public_bytes(base64.b64decode(text, validate=True))
