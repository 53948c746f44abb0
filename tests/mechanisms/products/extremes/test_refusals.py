"""What cannot be made, or would be empty, is refused by public facts alone."""

from decimal import Decimal

import pytest

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from mechanisms.trials.examples import SCHEMAS, write_example
from tests.mechanisms.products.extremes.cases import between, mobility_schema
from tests.mechanisms.products.synthetic_table.samples import trial

BUDGET = Terms().cost(Decimal(1))


def check(name, schema, people, **given):
    product = find_product(name)
    product.check_order(schema, BUDGET, people, product.parse_options(given, schema))


@pytest.mark.parametrize("product", ["lbs-cache", "clusters"])
def test_k_may_reach_the_head_count_and_no_further(product):
    check(product, SCHEMAS["mobility"], 60, k=60)
    with pytest.raises(InputError, match=r"k: This data set has about 60 people.*Choose at most 60\."):
        check(product, SCHEMAS["mobility"], 60, k=61)


@pytest.mark.parametrize("product", ["lbs-cache", "clusters"])
def test_noise_in_the_head_count_never_refuses_the_default_k(product):
    check(product, SCHEMAS["mobility"], 0)


def test_a_trial_refuses_what_a_sale_would(tmp_path):
    schema = write_example("mobility", tmp_path / "places.csv", declared=True)
    with pytest.raises(InputError, match="the cache would be empty"):
        trial("lbs-cache", tmp_path / "places.csv", schema, tmp_path / "out", k=100_000)
    assert not (tmp_path / "out").exists()


def test_rows_that_could_fill_a_disk_are_refused_with_the_most_that_fit():
    schema = Schema.parse({"fields": [{"name": f"c{at}", "constraints": {"enum": ["x" * 996]}} for at in range(20)]})
    derivation = find_product("synthetic-table").derivation_from("synthetic-table")
    check("synthetic-table", schema, 100, rows=1_500_000)
    with pytest.raises(InputError, match="at most 1,500,000 rows"):
        check("synthetic-table", schema, 100, rows=1_500_001)
    with pytest.raises(InputError, match="at most 1,500,000 rows"):
        derivation.check_order(schema, derivation.parse_options({"rows": 1_500_001}, schema))


def test_days_past_the_end_of_the_calendar_are_refused():
    schema = Schema.parse(mobility_schema((0, 1, 0, 1), ("9999-12-01T00:00:00", "9999-12-29T23:59:59"), "UTC"))
    check("synthetic-mobility", schema, 100, days=31)
    with pytest.raises(InputError, match="at most 31"):
        check("synthetic-mobility", schema, 100, days=32)


def test_a_filter_too_long_for_an_owners_step_is_refused():
    schema = Schema.parse({"fields": [between(name, "integer", 0, 5_000) for name in "xy"]})
    check("statistics", schema, 100, where={"x": [*range(1_000)], "y": [*range(1_000)]})
    with pytest.raises(InputError, match="at most 2,000 values"):
        check("statistics", schema, 100, where={"x": [*range(1_000)], "y": [*range(1_001)]})


def test_more_features_than_an_owner_accepts_are_refused_though_each_has_one_category():
    features = [{"name": f"c{at}", "constraints": {"enum": ["only"]}} for at in range(120)]
    with pytest.raises(InputError, match="Choose fewer features"):
        check("regression", Schema.parse({"fields": [between("y", "number", 0, 1), *features]}), 100, label="y")
