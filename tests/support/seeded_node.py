"""Django settings for a node whose noise and orders' seeds repeat, for tests that judge or draw its releases.

Any worker may take a job, so noise is seeded by the question, and by how often it has been asked: a second draw still
differs from the first.
"""

import hashlib
import secrets

from django.contrib.auth.hashers import PBKDF2PasswordHasher

from marketplace.settings import *  # noqa: F403
from marketplace.settings import STOA_HOME
from mechanisms.privacy.samplers import ExactNoise
from tests.support.noise_sources import SeededNoise

_TALLIES = STOA_HOME.with_name(f"{STOA_HOME.name}-draws")


def _noise_for(values, scale):
    question = hashlib.sha256(f"{values.tolist()} {scale:.6g}".encode()).hexdigest()
    _TALLIES.mkdir(exist_ok=True)
    with (_TALLIES / question).open("ab", buffering=0) as tally:
        tally.write(b"|")
        return SeededNoise([int(question, 16), tally.tell()])


ExactNoise.add = lambda self, exact, noise: _noise_for(exact, noise.scale).add(exact, noise)
ExactNoise.select = lambda self, scores, selection: _noise_for(scores, selection.scale).select(scores, selection)
secrets.randbits = lambda bits: 0
PBKDF2PasswordHasher.iterations = 1
