"""A seeded miniature of benchmarks/membership.py."""

from decimal import Decimal

import numpy as np
import pytest

from tests.support.membership import Game, TenthOfTheNoise, proven
from tests.support.noise_sources import SeededNoise

CLAIM = Decimal(2)


def test_a_membership_attack_passes_the_claim_only_with_a_tenth_of_the_noise(tmp_path):
    game = Game("attribute-ranking/table", CLAIM, 0, tmp_path, ["unreadable values"])
    assert game.lower_bound(SeededNoise(), 240) <= CLAIM < game.lower_bound(TenthOfTheNoise(SeededNoise()), 240)


def test_a_perfect_attack_proves_only_what_its_number_of_runs_allows():
    surely = 0.025 ** (1 / 100)
    assert proven(np.ones(100), np.zeros(100), 0.5, 0) == pytest.approx(np.log(surely / (1 - surely)))
