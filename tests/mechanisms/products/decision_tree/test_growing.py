import numpy as np
import pandas as pd
import pytest

from mechanisms.errors import InputError
from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.decision_tree.product import DECISION_TREE
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples

TOWNS = [f"town {number}" for number in range(12)]
SCHEMA = Schema.parse(
    {
        "fields": [
            {"name": "town", "constraints": {"enum": TOWNS}},
            {"name": "pay", "type": "number", "constraints": {"minimum": 0, "maximum": 1000}},
            {"name": "a", "type": "boolean"},
            {"name": "b", "type": "boolean"},
            {"name": "same", "constraints": {"enum": ["x"]}},
            {"name": "kind", "constraints": {"enum": ["p", "q", "r"]}},
        ]
    }
)


def accuracy(folder, rule, **settings):
    rng, rows = np.random.default_rng(0), 10_000
    pay = np.where(rng.random(rows) < 0.2, np.nan, rng.uniform(0, 1000, rows))
    columns = {"town": rng.integers(12, size=rows), "pay": pay} | {name: rng.integers(2, size=rows) for name in "ab"}
    columns["same"], kind = np.zeros(rows, dtype=int), rule(**columns)
    frame = pd.DataFrame(columns).assign(town=np.array(TOWNS)[columns["town"]], same="x", kind=np.array([*"pqr"])[kind])
    file = samples.saved(frame, folder / "t.csv")
    tree = Tree.load(samples.trial("decision-tree", file, SCHEMA, folder / "out", label="kind", **settings))
    return np.mean(tree.predict(columns, rows) == kind)


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_it_finds_cuts_groups_and_missing_values_among_three_classes(tmp_path, delta):
    def rule(town, pay, **_):
        return np.where(np.isnan(pay), 2, (town % 3 == 0) & (pay > 410))

    assert accuracy(tmp_path, rule, epsilon=2, delta=delta) > 0.97


@pytest.mark.parametrize(("embedding", "finds"), [(2, True), (1, False)])
def test_a_deep_embedding_finds_what_no_single_split_shows(tmp_path, embedding, finds):
    assert (accuracy(tmp_path, lambda a, b, **_: a ^ b, epsilon="0.05", depth=2, embedding=embedding) > 0.99) == finds


def test_a_wide_table_keeps_the_finer_cuts_of_every_column(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 8, (2000, 40))).add_prefix("c")
    fields = [{"name": name, "type": "number", "constraints": {"minimum": 0, "maximum": 8}} for name in frame]
    kind = (frame.c7 > 5) & (frame.c31 > 1)
    schema = Schema.parse({"fields": [*fields, {"name": "kind", "constraints": {"enum": ["p", "q"]}}]})
    file = samples.saved(frame.assign(kind=np.where(kind, "q", "p")), tmp_path / "t.csv")
    tree = Tree.load(samples.trial("decision-tree", file, schema, tmp_path, "0.5", 0, label="kind"))
    assert np.mean(tree.predict({name: frame[name].to_numpy() for name in frame}, len(frame)) == kind) > 0.98


def test_a_late_column_of_a_very_wide_table_is_found(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 130))).add_prefix("c")
    frame["kind"] = frame.c125
    schema = Schema.parse({"fields": [{"name": name, "type": "boolean"} for name in frame]})
    out = samples.trial(
        "decision-tree", samples.saved(frame, tmp_path / "t.csv"), schema, tmp_path, label="kind", depth=1
    )
    assert Tree.load(out).root.column == "c125"


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "label"),
        ({"label": "colour"}, "no column"),
        ({"label": "pay"}, "no classes"),
        ({"label": "same"}, "from 2"),
        ({"label": "kind", "depth": 2, "embedding": 3}, "more than depth"),
        ({"label": "kind", "embedding": 8}, "too many to compute"),
    ],
)
def test_bad_options_are_refused_from_the_public_schema(options, says):
    with pytest.raises(InputError, match=says):
        DECISION_TREE.parse_options(options, SCHEMA)
