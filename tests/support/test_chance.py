"""Chance repeats in the tests, and yet two draws differ."""

import json
import secrets
import subprocess
import sys
from uuid import uuid4

import numpy as np
import pytest

from mechanisms.privacy.budget import Currency
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.privacy.samplers import ExactNoise
from tests.support.chance import seeded
from tests.system.e2e.market import SEEDED, environment

TWO_DRAWS = """
from marketplace.cli.node import set_up_django
set_up_django(migrate=False)
from tests.support.test_chance import noise
print([noise(), noise()])
"""


def noise():
    return ExactNoise().add(np.zeros(20, np.int64), Noise(Currency.RHO, 100, ONE_PERSON)).tolist()


def draws(test):
    with seeded(test, "a part"):
        return [noise(), secrets.randbits(63), uuid4(), secrets.token_hex(), noise()]


def test_noise_seeds_ids_and_tokens_repeat_but_a_second_draw_differs(request):
    first = draws(request.node)
    assert first == draws(request.node)
    assert first[0] != first[-1]


@pytest.mark.real_noise
def test_real_noise_does_not_repeat_whatever_an_earlier_test_left_behind(request, monkeypatch):
    """Twenty draws at a scale of 100 agree less than once in 10^50 runs."""
    monkeypatch.setattr(ExactNoise, "add", lambda self, exact, noise: exact)
    assert draws(request.node)[0] != draws(request.node)[0]


def test_seeded_nodes_draw_alike_but_a_second_draw_differs(tmp_path):
    command = [sys.executable, "-c", TWO_DRAWS]
    one, other = (json.loads(subprocess.check_output(command, env=environment(tmp_path / n, **SEEDED))) for n in "ab")
    assert one == other
    assert one[0] != one[1]
