"""How often noise gives a column the wrong role."""

from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.contributions import Contributions
from mechanisms.products.synthetic_table.histories.roles import find_roles
from mechanisms.schema.model import Schema

ALONE, SEVERAL, DEVIATION, RUNS = 3_000, 10_000, 100, 1_500


def share_found_fixed(shares_varying):
    """For each column, over many draws of the noise."""
    names, rng = [f"c{at}" for at in range(len(shares_varying))], np.random.default_rng(0)
    fields = [{"name": name, "type": "boolean"} for name in names]
    schema = Schema.parse({"fields": [{"name": "id"}, *fields], "privacy": {"person": "id"}})
    exact = np.array([[ALONE, SEVERAL * (1 - share), 0, SEVERAL * share, 0] for share in shares_varying])

    def measure_each(queries, budgets):
        noise = SimpleNamespace(deviation=DEVIATION)
        return [SimpleNamespace(values=each, noise=noise) for each in rng.normal(exact, DEVIATION)]

    curator = SimpleNamespace(schema=schema, measure_each=measure_each)
    people, budget = Contributions(Bound(2), np.array([ALONE, SEVERAL])), Terms(1e-9).cost(Decimal(1))
    found = [find_roles(curator, people, budget).fixed for _ in range(RUNS)]
    return np.mean([[name in fixed for name in names] for fixed in found], axis=0)


@pytest.mark.parametrize("traits", [2, 10])
def test_noise_seldom_lets_a_trait_change_and_never_freezes_what_does(traits):
    *of_traits, of_changing = share_found_fixed([0] * traits + [0.09])
    assert 1 - np.mean(of_traits) < 0.003
    assert of_changing == 0
