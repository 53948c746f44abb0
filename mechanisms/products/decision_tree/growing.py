"""Grows a tree in layers of blocks. Each layer is one draw, and the layers' costs add."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import Selection
from mechanisms.privacy.scores import Purity
from mechanisms.privacy.tree_counts import Conjunctions, LeafCounts, Shape
from mechanisms.products.decision_tree import candidates
from mechanisms.products.decision_tree.estimating import Counts
from mechanisms.products.decision_tree.model import Tree, build_tree
from mechanisms.products.shared.labels import classes_of, features, label_axis
from mechanisms.products.shared.layouts import Answers
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

FEWEST_SPLITS = 12  # with fewer to choose from, a taller block is no gain
_MOST_COUNTS, _MOST_WORK, _MOST_SPLITS = 30_000_000, 400_000_000, 100  # bound a draw's memory and time
_MOST_SPLITS_IN_PAIRS = 500  # blocks of one or two levels are cheap, so they can choose among more
_MOST_SIDES = 100_000_000  # rows times splits; more gives a large table more splits, and takes longer to count
_WIDE = 2.5  # lower gives up tall blocks sooner; pairs were better at 4.2 times their room, and worse at 1.8
_MOST_ROW_WORK = 30_000_000_000_000  # more gives a large table more splits, and takes longer to count
_MOST_CELLS_A_TABLE, _MOST_SURVEYED = 5_000, 30  # more surveys more columns, each with more noise
_COUNT_SHARE = 0.02  # more plans the depth better, and leaves less for the tree
_CLARITY_A_COLUMN = 1_500  # lower surveys more columns, each with more noise
_SURVEY_SHARES = ((4_000, 30_000), (0.42, 0.18))  # by clarity
_LEAF_SHARES = ((500, 5_000), (0.28, 0.12))  # by clarity: more sharpens the leaves' counts, and blurs the splits
_EXPOSURE = 100  # see `measure_contributions`; a tree gains more from sharp draws than from the heaviest people
_COARSENESS = 1  # see `Answers.are_outgrown_by`; a tree is only as good as the draw of its splits
_DEPTHS = ((100, 2), (2_500, 3), (8_000, 5), (100_000, 6))  # by clarity: deeper fits more, and more noise


@dataclass(frozen=True)
class Plan:
    depth: int
    embedding: int

    @property
    def layers(self) -> list[tuple[int, int]]:
        """Each layer's depth and height."""
        return [(top, min(self.embedding, self.depth - top)) for top in range(0, self.depth, self.embedding)]

    def most_splits(self, classes: int, rows: float = 1) -> int:
        """How many candidates leave every layer small enough to compute."""
        room = (
            (min(_MOST_COUNTS, _MOST_WORK / 2 ** (height - 1)) / classes / 2**top) ** (1 / height)
            for top, height in self.layers
        )
        held = max(_MOST_SPLITS, min(_MOST_SPLITS_IN_PAIRS, int(_MOST_SIDES / max(rows, 1))))
        return min(held if self.embedding <= 2 else _MOST_SPLITS, *(math.floor(size) - 1 for size in room))


def public_split_count(schema: Schema, label: str) -> int:
    return sum(len(candidates.public_splits(schema, field).lefts) for field in features(schema, label))


def is_computable(plan: Plan, schema: Schema, label: str) -> bool:
    return plan.most_splits(len(classes_of(schema[label]))) >= min(FEWEST_SPLITS, public_split_count(schema, label))


def clarity(bound: Bound, budget: Budget, rows: float) -> float:
    """How many times the data outweighs the scale of one draw on the whole budget."""
    return max(rows, 1) / Selection.bought(budget, bound.rows, monotonic=True).scale


def choose_plan(
    schema: Schema, label: str, clear: float, rows: float, depth: int | None, embedding: int | None
) -> Plan:
    """Deeper with more to spend, and as many levels in a draw as leave room for the likely splits."""
    classes, offered = len(classes_of(schema[label])), public_split_count(schema, label)
    deepest = depth or max(embedding or 1, next((levels for below, levels in _DEPTHS if clear < below), 8))
    if embedding:
        plans = [Plan(levels, embedding) for levels in ([depth] if depth else range(deepest, embedding - 1, -1))]
        return next((plan for plan in plans if is_computable(plan, schema, label)), plans[-1])
    in_pairs = Plan(depth or deepest + deepest % 2, min(2, deepest))
    if min(offered, in_pairs.most_splits(classes, rows)) > _WIDE * _MOST_SPLITS:
        return in_pairs
    wants_four = depth == 4 if depth else deepest == 3 and clear > 500
    if wants_four and Plan(4, 4).most_splits(classes) >= 0.8 * offered:
        return Plan(4, 4)
    plans = [Plan(deepest, height) for height in range(min(3, deepest), 0, -1)]
    return next((plan for plan in plans if plan.most_splits(classes) >= min(offered, 50)), plans[-1])


@dataclass(frozen=True)
class Grown:
    schema: Schema
    in_leaves: LeafCounts
    by_class: Marginal
    surveyed: Mapping[str, candidates.ColumnSplits]
    answers: Answers

    def tree(self) -> Tree:
        space, in_leaves, overall = self.in_leaves.space, self.answers[self.in_leaves], self.answers[self.by_class]
        return build_tree(
            self.schema,
            space,
            self.in_leaves.tree,
            Counts(in_leaves.values, in_leaves.noise.deviation),
            Counts(overall.values[: space.classes], overall.noise.deviation),
        )


def grow(
    curator: Curator,
    budget: Budget,
    in_all: Budget,
    label: str,
    depth: int | None,
    embedding: int | None,
    earlier: Grown | None = None,
) -> Grown:
    """`in_all` is `budget` and what the `earlier` tree cost. Too little for a better tree counts its leaves again."""
    if earlier and not earlier.answers.are_outgrown_by(budget, _COARSENESS):
        answers = earlier.answers.continued(curator, budget)
        answers.measure_each([earlier.in_leaves], [budget])
        return replace(earlier, answers=answers)
    schema, answers = curator.schema, Answers(curator, budget, earlier.answers if earlier else None)
    classes, by_label = len(classes_of(schema[label])), label_axis(schema, label)
    people = measure_contributions(curator, budget, _EXPOSURE)
    bound = people.bound
    for_count, left = curator.left.split(_COUNT_SHARE, 1 - _COUNT_SHARE)
    overall = Marginal((by_label,), bound=bound)
    (counted,) = answers.measure_each([overall], [for_count])
    by_class = np.maximum(counted.values[:classes], counted.noise.deviation)
    clear = clarity(bound, in_all, float(counted.values[:classes].sum()))
    rows = float(counted.values.sum()) + people.surplus
    plan = choose_plan(schema, label, clear, rows, depth, embedding)

    columns = {field.name: candidates.public_splits(schema, field) for field in features(schema, label)}
    in_time = int((_MOST_ROW_WORK / max(by_class.sum(), 1)) ** (1 / plan.embedding))
    room = min(plan.most_splits(classes, rows), max(in_time, FEWEST_SPLITS))
    # With more columns than room, the survey also decides which are in the running.
    crowded = len(columns) > room
    wide = [
        field
        for field in features(schema, label)
        if (crowded or candidates.is_wide(schema, field))
        and columns[field.name].axis.size(schema) * classes <= _MOST_CELLS_A_TABLE
    ]
    surveyed = dict(earlier.surveyed) if earlier else {}
    if wide and (crowded or clear >= _CLARITY_A_COLUMN):
        for_survey, left = _set_aside(left, clear, _SURVEY_SHARES)
        most = min(math.ceil(clear / _CLARITY_A_COLUMN), _MOST_SURVEYED, room)
        surveyed |= _survey(curator, answers, wide, by_label, bound, by_class, for_survey, most)
    space, log_prior = candidates.tree_space(list((columns | surveyed).values()), by_label, classes, room)

    for_leaves, left = _set_aside(left, clear, _LEAF_SHARES)
    shape: Shape = ()
    for (top, height), share in zip(plan.layers, left.split(*(h for _, h in plan.layers)), strict=True):
        layer = Conjunctions(space, shape, top, height, bound)
        if layer.roots and space.splits:
            shape = curator.choose_tree(layer, log_prior, share)
        else:
            for_leaves += share
    in_leaves = LeafCounts(space, shape, bound=bound)
    answers.measure_each([in_leaves], [for_leaves])
    return Grown(schema, in_leaves, overall, surveyed, answers)


def _set_aside(budget: Budget, clear: float, shares: tuple[tuple[float, float], ...]) -> tuple[Budget, ...]:
    share = round(float(np.interp(clear, shares[0], shares[1])), 3)
    return budget.split(share, 1 - share)


def _survey(
    curator: Curator,
    answers: Answers,
    wide: list[Field],
    by_label: Axis,
    bound: Bound,
    by_class: np.ndarray,
    budget: Budget,
    most: int,
) -> dict[str, candidates.ColumnSplits]:
    """Measure the columns that tell most about the label against it, to find their cuts and groups."""
    schema = curator.schema
    tables = [Marginal((candidates.axis_of(schema, field), by_label), bound=bound) for field in wide]
    chosen = list(range(len(wide)))
    if most < len(wide):
        for_choice, budget = budget.split(1, 3)
        weights = np.ceil(8 * np.minimum(np.sqrt(np.median(by_class) / by_class), 1)).astype(int)
        chosen = curator.choose(Purity(tables, weights.tolist()), for_choice, most)
    seen = answers.measure_each([tables[at] for at in chosen], budget.split(*[1] * len(chosen)))
    return {
        wide[at].name: candidates.surveyed_splits(
            schema, wide[at], answer.values[:, : len(by_class)], answer.noise.deviation
        )
        for at, answer in zip(chosen, seen, strict=True)
    }
