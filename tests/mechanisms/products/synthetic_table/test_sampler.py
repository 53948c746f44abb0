"""Rows follow the model in every pair of columns, though none of them was measured."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from mechanisms.products.synthetic_table import draws, sampler
from mechanisms.products.synthetic_table.mixture import COMPONENTS, marginal
from mechanisms.products.synthetic_table.model import ColumnModel, TableModel
from mechanisms.schema.model import Schema

NAMES = "abcd"
MERGED, FINE_SHARES = np.array([0, 0, 1, 1, 2, 0]), np.array([0.1, 0.3, 0.2, 0.2, 0.2, 0])
TOLERANCE = 0.02


def model_of(group_shares):
    """The columns are related through a trait that they share. Two of each one's three cells hold two values."""
    rng = np.random.default_rng(0)
    trait = rng.normal(size=COMPONENTS)
    odds = np.exp(rng.normal(size=(len(NAMES), 3, 1)) * trait)
    columns = [ColumnModel(np.arange(1, 5), MERGED, FINE_SHARES, each / each.sum(axis=0)) for each in odds]
    fields = [{"name": name, "type": "integer", "constraints": {"minimum": 0, "maximum": 4}} for name in NAMES]
    schema = Schema.parse({"fields": [{"name": "id"}, *fields], "privacy": {"person": "id"}})
    return TableModel(schema, 0, columns, np.array(group_shares), measured=[])


def drawn(model):
    batches = sampler.sample(model, 60_000, np.random.default_rng(1))
    return pd.concat(map(pd.DataFrame, batches), ignore_index=True).astype(int)


def chances(column):
    return column.factor[MERGED[:5]] * (FINE_SHARES / np.bincount(MERGED, FINE_SHARES)[MERGED])[:5, None]


def distance(first, second, expected):
    return np.abs(np.bincount(5 * first + second, minlength=25) / len(first) - expected.ravel()).sum() / 2


def worst_pair(model, rows):
    factors, values = [chances(column) for column in model.columns], rows[list(NAMES)].to_numpy().T
    return max(distance(*values[list(pair)], marginal(factors, pair)) for pair in combinations(range(len(NAMES)), 2))


@pytest.mark.parametrize("group_shares", [[1], [0.2, 0.3, 0.5]])
@pytest.mark.parametrize("cells_a_batch", [5_000_000, 3_500])
@pytest.mark.parametrize("most_balanced", [0, draws.MOST_VALUES])
def test_rows_follow_the_models_unmeasured_pairs(monkeypatch, group_shares, cells_a_batch, most_balanced):
    monkeypatch.setattr(draws, "MOST_VALUES", most_balanced)
    monkeypatch.setattr(sampler, "_CELLS_A_BATCH", cells_a_batch)
    model = model_of(group_shares)
    rows = drawn(model)
    assert worst_pair(model, rows) < TOLERANCE
    assert np.bincount(rows.id.value_counts())[1:] / rows.id.nunique() == pytest.approx(group_shares, abs=0.02)
    # Neither a person's next row nor the same row of the next batch may echo a row.
    shares, values = chances(model.columns[0]).mean(axis=1), rows.a.to_numpy()
    for lag in (1, 700):
        assert distance(values[:-lag], values[lag:], np.outer(shares, shares)) < TOLERANCE


def test_a_sampler_that_deals_every_column_in_one_order_is_caught(monkeypatch):
    deal = draws.deal
    monkeypatch.setattr(draws, "MOST_VALUES", 0)
    monkeypatch.setattr(draws, "deal", lambda *given: np.sort(deal(*given)))
    model = model_of([1])
    rows = drawn(model)
    assert np.bincount(rows.a) / len(rows) == pytest.approx(chances(model.columns[0]).mean(axis=1), abs=0.005)
    assert worst_pair(model, rows) > 5 * TOLERANCE
