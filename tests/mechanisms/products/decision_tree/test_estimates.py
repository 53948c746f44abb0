"""What a tree says of its leaves, its thresholds and its expected error is so."""

from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from mechanisms.privacy.budget import Terms
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.tree_counts import Split, TreeSpace
from mechanisms.products.decision_tree.estimating import Counts
from mechanisms.products.decision_tree.model import Branch, Leaf, build_tree
from mechanisms.products.decision_tree.product import DECISION_TREE
from mechanisms.products.decision_tree.rules import condition, rules, support
from mechanisms.schema.model import Schema

CLASSES, NOISE = 30, 170
SCHEMA = Schema.parse(
    {
        "fields": [
            {"name": "paid", "type": "number", "constraints": {"minimum": 0, "maximum": 470}},
            {"name": "dose", "type": "number", "constraints": {"minimum": -0.001, "maximum": 0.001}},
            {"name": "items", "type": "integer", "constraints": {"minimum": 1, "maximum": CLASSES}},
        ]
    }
)
SPLITS = tuple(Split(0, tuple(range(end))) for end in (1, 2, 3))
SPACE = TreeSpace((Axis("paid", (20.0, 40.0, 90.0)),), SPLITS, Axis("items"), CLASSES)
SHAPE = ((1, 1), (2, 0), (3, 2))
TRUE = np.pad(
    [
        [24_000, 900, 0, 0, 0, 0],
        [3_000, 9_000, 2_000, 0, 0, 0],
        [0, 1_500, 4_000, 2_500, 900, 300],
        [0, 0, 0, 200, 300, 900],
    ],
    ((0, 0), (0, CLASSES - 6)),
)


def noisy_trees(true, shape=SHAPE):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        overall = Counts(rng.normal(true.sum(axis=0), 2.5 * NOISE), 2.5 * NOISE)
        yield build_tree(SCHEMA, SPACE, shape, Counts(rng.normal(true, NOISE), NOISE), overall)


def test_noise_over_many_classes_adds_no_rows_to_a_tree_or_to_its_small_leaf():
    sizes = [[sum(rule.leaf.counts) for rule in rules(tree)] for tree in noisy_trees(TRUE)]
    assert np.mean([sum(each) for each in sizes]) == pytest.approx(TRUE.sum(), rel=0.02)
    assert np.mean([each[-1] for each in sizes if len(each) == 4]) == pytest.approx(TRUE[-1].sum(), rel=0.25)


def test_cutting_the_same_noise_off_at_zero_would_add_rows():
    clipped = np.maximum(np.random.default_rng(0).normal(TRUE, NOISE, (100, *TRUE.shape)), 0).mean(axis=0)
    assert clipped.sum() > 1.1 * TRUE.sum()
    assert clipped[-1].sum() > 2 * TRUE[-1].sum()


def test_a_thin_leaf_seldom_predicts_a_class_that_nobody_has_and_says_that_it_is_noise():
    thin = np.r_[TRUE[:3], TRUE[3:] // 10]
    found = [(tree, rules(tree)[-1].leaf) for tree in noisy_trees(thin)]
    absent = [support(leaf, tree.classes) for tree, leaf in found if int(leaf.label) > 6]
    assert len(absent) < 15  # the largest noisy count is of such a class three times in four
    assert set(absent) == {"too few rows: mostly noise"}


def test_a_leaf_that_no_row_can_reach_adds_nothing():
    counts = Counts(np.r_[TRUE[:2], np.full((1, CLASSES), 500)][[1, 0, 2]], 1)
    tree = build_tree(SCHEMA, SPACE, ((1, 0), (2, 1)), counts)
    assert sum(sum(rule.leaf.counts) for rule in rules(tree)) == pytest.approx(TRUE[:2].sum(), abs=5)


def test_counts_with_no_noise_are_kept_exactly():
    assert [rule.leaf.counts for rule in rules(build_tree(SCHEMA, SPACE, SHAPE, Counts(TRUE)))] == TRUE.tolist()


def test_counts_that_noise_made_negative_give_one_empty_leaf():
    tree = build_tree(SCHEMA, SPACE, SHAPE, Counts(np.full(TRUE.shape, -9), NOISE))
    assert tree.root.counts == [0] * CLASSES


@pytest.mark.parametrize(
    ("noise", "says"),
    [(0, "75% of about 1,616 rows"), (170, "75% of about 1,600 rows"), (500, "too few rows: mostly noise")],
)
def test_a_leaf_claims_no_more_than_its_noise_allows(noise, says):
    assert support(Leaf(label="a", counts=[1_212, 404], noise=noise), ["a", "b"]) == says


@pytest.mark.parametrize(
    ("column", "cut", "shown"),
    [
        ("paid", 22.27270907707657, "22.28"),
        ("paid", 22.27, "22.27"),
        ("paid", 235.0, "235"),
        ("dose", -0.000153893051, "-0.0001538"),
        ("items", 4.0, "4"),
    ],
)
def test_a_threshold_is_short_and_splits_values_of_its_length_the_same_way(column, cut, shown):
    leaf = Leaf(label="1", counts=[])
    branch = Branch(column=column, below=cut, missing="right", left=leaf, right=leaf)
    assert condition(SCHEMA, [(branch, True)]) == f"{column} < {shown}"
    near = (float(shown) + np.arange(-2, 3) / 10 ** len(shown.partition(".")[2])).round(9)
    assert ((near < cut) == (near < float(shown))).all()


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize("shape", [{}, {"depth": 4}, {"embedding": 2}])
def test_a_larger_epsilon_is_always_quoted_a_smaller_loss_beside_the_same_tree(delta, shape):
    options = DECISION_TREE.parse_options({"label": "items", **shape}, SCHEMA)
    budgets = [Terms(delta).cost(Decimal("0.02") * Decimal("1.5") ** step) for step in range(16)]
    quotes = [DECISION_TREE.expected_error(SCHEMA, budget, 23_570, options) for budget in budgets]
    assert all(cheap.value > dear.value for cheap, dear in pairwise(quotes))
    assert len({quote.explanation.partition("beside")[2].partition(".")[0] for quote in quotes}) == 1
