"""The sampler against brute force, on spaces small enough to list."""

from collections import Counter
from decimal import Decimal
from itertools import combinations_with_replacement, product

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import log_softmax
from scipy.stats import chisquare

from mechanisms.privacy.budget import Terms
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.noise import Selection, TreeChoice
from mechanisms.privacy.samplers import ExactNoise
from mechanisms.privacy.tree_counts import Conjunctions, Split, TreeSpace
from mechanisms.privacy.tree_draw import draw_subtree
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

NAMES = ("a", "b", "c", "label")
SCHEMA = Schema.parse({"fields": [{"name": name, "constraints": {"enum": ["0", "1"]}} for name in NAMES]})
SPACE = TreeSpace(
    tuple(Axis(name) for name in NAMES[:3]), tuple(Split(axis, (0,)) for axis in range(3)), Axis("label"), 2
)
LOG_PRIOR = np.log([0.4, 0.3, 0.2, 0.1])
KINDS_OF_ROW = list(product((0, 1), repeat=4))
ROWS = np.array(KINDS_OF_ROW)[np.random.default_rng(3).integers(16, size=14)]


def counts(rows, tree=(), depth=0, height=2):
    columns = {name: pa.array(rows[:, at].astype(str)).dictionary_encode() for at, name in enumerate(NAMES)}
    return Conjunctions(SPACE, tree, depth, height).answer(Partition(SCHEMA, len(rows), columns.__getitem__))


def brute_force(rows, scale, height, node=1):
    """Every subtree with its log-weight, straight from the rows."""
    score = np.bincount(rows[:, 3], minlength=2).max() / scale
    weights = {(): score + (LOG_PRIOR[0] if height else 0)}
    for split in range(3 if height else 0):
        left, right = (brute_force(rows[rows[:, split] == side], scale, height - 1, 2 * node + side) for side in (0, 1))
        for one, other in product(left, right):
            weights[(node, split), *one, *other] = LOG_PRIOR[split + 1] + left[one] + right[other]
    return weights


def sampler_chances(block, scale, root=1):
    """The log of the chance of each subtree, by walking every path of the sampler's picks."""
    chances, pending = {}, [()]
    while pending:
        script, steps = pending.pop(), []

        def pick(log_weights, script=script, steps=steps):
            choice = script[len(steps)] if len(steps) < len(script) else 0
            if len(steps) >= len(script):
                pending.extend((*(made for made, _ in steps), other) for other in range(1, len(log_weights)))
            steps.append((choice, log_softmax(log_weights)[choice]))
            return choice

        tree = tuple(map(tuple, draw_subtree(block, LOG_PRIOR, scale, root, pick)))
        chances[tree] = sum(chance for _, chance in steps)
    return chances


@pytest.mark.parametrize(("height", "scale"), [(1, 1.0), (2, 0.7), (2, 1e-3), (3, 2.0)])
def test_the_samplers_distribution_equals_brute_force(height, scale):
    expected, drawn = brute_force(ROWS, scale, height), sampler_chances(counts(ROWS, height=height)[0], scale)
    assert drawn.keys() == expected.keys()
    assert [drawn[tree] for tree in expected] == pytest.approx(log_softmax(list(expected.values())), abs=1e-8)


@pytest.mark.real_noise
@pytest.mark.parametrize(("drawn_at", "fits"), [(2.0, True), (0.7, False)])
def test_real_draws_follow_that_distribution(drawn_at, fits):
    """With counts as small as 8, the honest case fails 3 times in 10 million. The twin lies 7 deviations off."""
    expected, blocks = brute_force(ROWS, 2.0, 2), counts(ROWS)
    choice = TreeChoice(Selection(Terms(0).currency, drawn_at, 1, True), (1,), tuple(LOG_PRIOR))
    seen = Counter(tuple(map(tuple, ExactNoise().grow(blocks, choice)))[:2] for _ in range(1500))
    chances = Counter()
    for tree, weight in zip(expected, np.exp(log_softmax(list(expected.values()))), strict=True):
        chances[tree[:2]] += weight
    assert (chisquare([seen[tree] for tree in chances], np.array([*chances.values()]) * 1500).pvalue > 1e-7) == fits


def worst_loss(scale):
    """Over every person of two rows, and every pair of subtrees under the root's two children."""

    def chances(rows):
        blocks = zip(counts(rows, tree=((1, 0),), depth=1, height=2), (2, 3), strict=True)
        left, right = ([chance for _, chance in sorted(sampler_chances(b, scale, r).items())] for b, r in blocks)
        return np.add.outer(left, right)

    without = chances(ROWS)
    people = combinations_with_replacement(KINDS_OF_ROW, 2)
    return max(np.abs(chances(np.r_[ROWS, person]) - without).max() for person in people)


@pytest.mark.parametrize(("stated_rows", "within"), [(2, True), (1, False)])
def test_the_worst_loss_is_within_epsilon_for_a_person_whose_rows_span_sibling_blocks(stated_rows, within):
    scale = Selection.bought(Terms(0).cost(Decimal(1)), stated_rows, monotonic=True).scale
    assert (worst_loss(scale) <= 1) == within
