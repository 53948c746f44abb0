from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.measuring import describe, listing_cost
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise

CAP = Terms().cost(Decimal(4))


def listed(folder, file, schema):
    mapper = ThreadMapper.over_files(schema, ingest(file, schema, folder).partitions)
    return describe(mapper, listing_cost(schema, Terms(), CAP), MemoryJournal(), SeededNoise())


@pytest.mark.parametrize(("people", "shows"), [(1, False), (300, True)])
def test_only_values_that_many_people_share_become_public(tmp_path, people, shows):
    odd = [[f"x{person}", "rare", 987654, 1, "2024-01-01"] for person in range(people) for _ in range(50)]
    file = samples.saved(samples.customers(), tmp_path / "t.csv", odd)
    schema = listed(tmp_path, file, samples.schema(declared=False)).schema
    assert ("rare" in schema["plan"].categories) is shows
    assert (max([schema.limits("age")[1], *schema.codes("age")]) > 200) is shows


@pytest.mark.parametrize("people", [800, 20_000])
@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("integer", lambda rng, n: rng.integers(1990, 2021, n)),
        ("integer", lambda rng, n: rng.integers(1, 6, n)),
        ("integer", lambda rng, n: rng.integers(-3, 5001, n)),
        ("integer", lambda rng, n: 10**9 + rng.integers(1, 100, n)),
        ("number", lambda rng, n: rng.normal(-1.2345e9, 5, n)),
        ("number", lambda rng, n: rng.normal(-40, 3, n)),
        ("number", lambda rng, n: rng.uniform(-5, 400, n)),
        ("number", lambda rng, n: rng.uniform(0, 0.003, n)),
    ],
)
def test_found_bounds_hold_nearly_everyone_and_little_else(tmp_path, people, kind, draw):
    values = draw(np.random.default_rng(0), people)
    file = samples.saved(pd.DataFrame({"x": values}), tmp_path / "t.csv")
    low, high = listed(tmp_path, file, Schema.parse({"fields": [{"name": "x", "type": kind}]})).schema.limits("x")
    assert np.mean((low <= values) & (values <= high)) > 0.93
    assert high - low <= 5 * np.ptp(values)


def test_a_thin_tail_beside_a_spike_is_not_clamped_away(tmp_path):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(5000) < 0.1, rng.integers(2000, 10_000, 5000), 0)
    file = samples.saved(pd.DataFrame({"x": values}), tmp_path / "t.csv")
    low, high = listed(tmp_path, file, Schema.parse({"fields": [{"name": "x", "type": "integer"}]})).schema.limits("x")
    assert low == 0
    assert 8000 < high <= 20_000


def test_a_declared_bound_stands_beside_a_found_one(tmp_path):
    schema = samples.schema(fields=[{"name": "id"}, {"name": "age", "type": "integer", "constraints": {"minimum": 0}}])
    low, high = listed(tmp_path, samples.saved(samples.customers(), tmp_path / "t.csv"), schema).schema.limits("age")
    assert low == 0
    assert 65 <= high <= 80


def test_a_column_with_too_few_people_is_left_out_with_advice(tmp_path):
    frame = samples.customers().assign(plan=lambda frame: frame.id)
    listing = listed(tmp_path, samples.saved(frame, tmp_path / "t.csv"), samples.schema(declared=False))
    assert [field.name for field in listing.schema.columns] == ["age", "spend", "day"]
    assert "Declare its categories" in listing.dropped["plan"]


def test_a_declared_schema_pays_one_percent_and_no_delta():
    cost = listing_cost(samples.schema(), Terms(), CAP)
    assert 0 < cost.budget.units <= CAP.units / 100
    assert cost.searches == 0


def test_undeclared_categories_are_refused_at_delta_zero():
    with pytest.raises(InputError, match='"plan"'):
        listing_cost(samples.schema(declared=False), Terms(0), Terms(0).cost(Decimal(4)))
