"""A seeded miniature of benchmarks/membership.py."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from mechanisms.privacy.noise import Noise
from tests.support.membership import CASES, Game, TenthOfTheNoise, proven
from tests.support.noise_sources import NoNoise, SeededNoise

CLAIM = Decimal(2)
PATHS = [name for name, case in CASES.items() if len(case.orders) > 1 or case.asks or case.product == "regression"]


def test_a_membership_attack_passes_the_claim_only_with_a_tenth_of_the_noise(tmp_path):
    game = Game("attribute-ranking/table", CLAIM, 0, tmp_path, ["unreadable values"])
    assert game.lower_bound(SeededNoise(), 240) <= CLAIM < game.lower_bound(TenthOfTheNoise(SeededNoise()), 240)


@pytest.mark.parametrize("path", PATHS)
def test_a_paths_answers_tell_no_more_than_its_charge_unless_the_noise_is_a_tenth(path, tmp_path, monkeypatch):
    """The evidence is the privacy loss of the answers that were given, which ε bounds at δ = 0."""
    game, bought = Game(path, CLAIM, 0, tmp_path, ["very many rows"]), Noise.bought
    assert 0 < game.evidence(NoNoise()) <= CLAIM
    monkeypatch.setattr(Noise, "bought", lambda *given: replace(bought(*given), scale=bought(*given).scale / 10))
    assert game.evidence(NoNoise()) > CLAIM


def test_a_perfect_attack_proves_only_what_its_number_of_runs_allows():
    surely = 0.025 ** (1 / 100)
    assert proven(np.ones(100), np.zeros(100), 0.5, 0) == pytest.approx(np.log(surely / (1 - surely)))
