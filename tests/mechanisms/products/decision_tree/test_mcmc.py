import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import chisquare

from mechanisms.ingest.buyer_rows import RowReader
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.tree_counts import Split, TreeSpace
from mechanisms.products.decision_tree import mcmc
from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.output import write_rows
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

PRIOR, SCALE, CHAINS = np.array([0.3, 0.45, 0.25]), 4.0, 3_000
SIDES = np.random.default_rng(0).random((2, 40)) < 0.5
LABELS = np.where(np.arange(40) < 24, SIDES[0] ^ SIDES[1], np.arange(40) % 3)


def weights(node, rows, height):
    """Every subtree, by brute force."""
    stop = np.exp(np.bincount(LABELS[rows], minlength=1).max() / SCALE)
    if not height:
        return {(): stop}
    found = {(): PRIOR[0] * stop}
    for split, side in enumerate(SIDES):
        for left, one in weights(2 * node, rows & side, height - 1).items():
            for right, other in weights(2 * node + 1, rows & ~side, height - 1).items():
                found[tuple(sorted([(node, split), *left, *right]))] = PRIOR[split + 1] * one * other
    return found


def packed_root():
    columns = {"a": SIDES[0], "b": SIDES[1], "label": LABELS}
    schema = Schema.parse({"fields": [{"name": name, "constraints": {"enum": list("012")}} for name in columns]})
    rows = Partition(schema, 40, lambda name: pa.array(columns[name].astype(int).astype(str)).dictionary_encode())
    space = TreeSpace((Axis("a"), Axis("b")), (Split(0, (1,)), Split(1, (1,))), Axis("label"), 3)
    return next(space.packed(rows, space.rows_in_leaves(rows, ()).values()))


def fit_to_exact(scale):
    exact, rng = weights(1, np.ones(40, dtype=bool), 2), np.random.default_rng(1)
    bits, ends = packed_root()
    seen = Counter(mcmc.walk(bits, ends, np.log(PRIOR), scale, 1, 2, 400, rng) for _ in range(CHAINS))
    expected = np.array(list(exact.values()))
    return chisquare([seen[shape] for shape in exact], CHAINS * expected / expected.sum()).pvalue


def test_chains_end_in_the_exact_distribution():
    assert fit_to_exact(SCALE) > 0.001


def test_the_comparison_catches_a_scale_that_is_30_percent_off():
    assert fit_to_exact(1.3 * SCALE) < 1e-6


@pytest.mark.parametrize("shape", [{}, {"depth": 5, "embedding": 2}, {"embedding": 7}])
def test_a_derived_tree_finds_a_rule_that_no_single_split_shows(tmp_path, shape):
    days = {"minimum": "1970-01-01", "maximum": "1970-03-06"}
    fields = [
        {"name": "day", "type": "date", "constraints": days},
        {"name": "at", "type": "datetime", "constraints": days},
        {"name": "member", "type": "boolean"},
        {"name": "town", "constraints": {"enum": ["a", "b"]}},
        {"name": "y", "constraints": {"enum": ["no", "yes"]}},
    ]
    schema, rng = Schema.parse({"fields": fields}), np.random.default_rng(0)
    day, (member, town) = rng.integers(0, 64, 2_000), rng.integers(0, 2, (2, 2_000))
    y = (member ^ town) & (day >= 32)
    write_rows(
        schema,
        [{"day": 1.0 * day, "at": 60.0 * rng.permutation(day), "member": member, "town": town, "y": y}],
        tmp_path,
    )
    guarantee = {"unit": "person", "person": "one row", "epsilon": 1, "delta": 0, "steps": []}
    order = {"product": "synthetic-table", "options": {}, "budget": {"currency": "epsilon", "units": 1}}
    (tmp_path / "release.json").write_text(json.dumps(order | guarantee | {"schema": schema.to_dict()}))
    product = PRODUCTS["decision-tree"]
    options = product.derivation_from("synthetic-table").parse_options({"label": "y", **shape}, schema)
    for out in ("one", "two"):
        derive_release(product, options, tmp_path, 7, tmp_path / out, {})

    tree = Tree.load(tmp_path / "one")
    (rows,) = RowReader(tmp_path / "data.csv", schema, tree.columns).batches()
    assert (tree.predict_rows(rows) == y).mean() > 0.99
    for name in ("tree.json", "tree.onnx", "tree.svg"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
