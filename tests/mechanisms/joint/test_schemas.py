import copy

import pytest

from mechanisms.errors import InputError
from mechanisms.joint.schemas import check_joinable, join_key, joint_products, joint_schema
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples

OURS = samples.schema()


def changed(at, **constraints):
    given = copy.deepcopy(samples.SCHEMA)
    given["fields"][at]["constraints"] |= constraints
    return Schema.parse(given)


def join(schema, terms, product="clusters"):
    check_joinable(PRODUCTS[product], [("Ours", OURS, Terms()), ("Theirs", schema, terms)])


def test_titles_the_order_of_columns_and_the_size_of_delta_do_not_matter():
    theirs = samples.schema(fields=samples.SCHEMA["fields"][::-1], title="Theirs", missingValues=["?"])
    join(theirs, Terms(1e-6))
    assert join_key(theirs, Terms(1e-6)) == join_key(OURS, Terms())


@pytest.mark.parametrize(
    ("schema", "delta", "cause"),
    [
        (changed(2, maximum=99), 1e-9, 'column "age" is integer from 18 to 90 in the first and integer from 18 to 99'),
        (changed(1, enum=["pro", "plus", "basic"]), 1e-9, 'column "plan"'),
        (samples.schema(fields=samples.SCHEMA["fields"][:-1]), 1e-9, 'column "day" .* absent in the second'),
        (samples.schema(privacy={"person": "id"}), 1e-9, "a person is up to 3 rows"),
        (traces.schema(), 1e-9, "the kind of data"),
        (OURS, 0, "the currency is"),
    ],
)
def test_data_sets_that_do_not_match_are_refused_with_the_cause(schema, delta, cause):
    assert join_key(schema, Terms(delta)) != join_key(OURS, Terms())
    with pytest.raises(InputError, match=cause):
        join(schema, Terms(delta))


def test_a_joint_release_states_only_the_rules_and_history_that_every_member_declares():
    shared, own = ({"if": {"age": {"maximum": age}}, "then": {"plan": "basic"}} for age in (20, 30))
    ours = samples.schema(rules=[own, shared], history={"order": "day", "fixed": ["age"]})
    theirs = samples.schema(rules=[shared | {"then": {"plan": ["basic"]}}], history={"order": "day"})
    join(ours, Terms())
    stated = joint_schema([ours, theirs]).to_dict()
    assert (stated["rules"], stated["history"]) == ([shared], {"order": "day"})
    assert joint_schema([ours, theirs, OURS]) == OURS


def test_a_product_that_needs_private_selection_cannot_be_joint():
    assert set(joint_products()) == {
        "clusters",
        "regression",
        "statistics",
        "synthetic-table",
        "synthetic-mobility",
        "zone-counts",
    }
    with pytest.raises(InputError, match="decision-tree cannot be made from several"):
        join(OURS, Terms(), "decision-tree")
