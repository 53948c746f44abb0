"""The splits that a tree may use. They come from the public schema, or from a column's noisy counts by class."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.tree_counts import Split, TreeSpace
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

FEW_VALUES = 5  # every grouping of so few categories is a candidate
_STOP_CHANCE = 0.5  # higher makes fewer splits from noise, and misses more weak ones
_FINE_CELLS, _EVEN_CUTS, _SURVEYED_SPLITS = 32, 8, 7  # more allow finer cuts, and make the draw slower and noisier


@dataclass(frozen=True)
class ColumnSplits:
    axis: Axis
    lefts: list[tuple[int, ...]]
    """The likeliest first."""
    weight: float = 1


def axis_of(schema: Schema, field: Field) -> Axis:
    """Even cells, with finer ones toward zero for long tails."""
    if field.is_category:
        return Axis(field.name)
    low, high = schema.limits(field.name)
    origin, near = min(max(0.0, low), high), (high - low) / 2.0 ** np.array([6, 7, 9, 4.4, 3.7])
    cuts = np.r_[np.linspace(low, high, _FINE_CELLS + 1)[1:-1], origin + near, origin - near]
    cuts = np.unique(np.ceil(cuts) if field.is_whole else cuts)
    return Axis(field.name, tuple(cuts[(cuts > low) & (cuts <= high)].tolist()))


def is_wide(schema: Schema, field: Field) -> bool:
    """Whether a survey could find better splits than the public ones."""
    return (len(_named(field)) if field.is_category else len(axis_of(schema, field).cuts)) > FEW_VALUES


def public_splits(schema: Schema, field: Field) -> ColumnSplits:
    axis = axis_of(schema, field)
    missing = [] if field.constraints.required else [(axis.size(schema) - 1,)]
    if field.is_category:
        named = _named(field)
        sizes = range(1, len(named) // 2 + 1 if len(named) <= FEW_VALUES else 2)
        groups = [group for size in sizes for group in combinations(named, size)]
        return ColumnSplits(axis, [group for group in groups if 2 * len(group) < len(named) or 0 in group] + missing)
    low, high = schema.limits(field.name)
    origin = (min(max(0.0, low), high) - low) / (high - low or 1)
    places = np.array([4, 2, 6, 8 * origin + 0.5, 3, 1, 5, 7, 8 * origin + 0.06]) / _EVEN_CUTS
    ends = np.abs(np.array(axis.cuts)[:, None] - low - places * (high - low)).argmin(axis=0) if axis.cuts else ()
    return ColumnSplits(axis, [tuple(range(end + 1)) for end in dict.fromkeys(map(int, ends))] + missing)


def surveyed_splits(schema: Schema, field: Field, counts: np.ndarray, deviation: float) -> ColumnSplits:
    """`counts` are noisy rows by cell and class. Cells are put in order, and the order is cut where it gains most."""
    counts = np.maximum(counts, 0) * (counts.sum(axis=1, keepdims=True) > deviation / 2) + 1e-9
    sizes, overall = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    leanings = (counts + deviation * overall) / (sizes[:, None] + deviation) - overall
    direction = np.linalg.eigh((leanings * sizes[:, None]).T @ leanings)[1][:, -1]
    lean = (leanings @ (direction * np.sign(direction[np.abs(direction).round(9).argmax()]))).round(9)
    order = np.argsort(lean, kind="stable") if field.is_category else np.arange(len(counts) - 1)
    lefts = [tuple(sorted(order[:end].tolist())) for end in _best_ends(counts[order], deviation)]
    if field.is_category:
        telling = np.argsort(-sizes * np.abs(lean), kind="stable")[:3]
        lefts[2:2] = [(int(cell),) for cell in telling if sizes[cell] > 2 * deviation]
    elif sizes[-1] > 3 * deviation:
        lefts[1:1] = [(len(counts) - 1,), *[(*left, len(counts) - 1) for left in lefts[:1]]]
    return ColumnSplits(axis_of(schema, field), list(dict.fromkeys(lefts)), weight=2)


def tree_space(columns: list[ColumnSplits], label: Axis, classes: int, most: int) -> tuple[TreeSpace, np.ndarray]:
    """The `most` likeliest splits, and the log of the prior: first of stopping, then of each split."""
    offered = [(at, rank) for at, column in enumerate(columns) for rank in range(len(column.lefts))]
    chances = {(at, rank): columns[at].weight / len(columns[at].lefts) for at, rank in offered}

    def dispensable(pair: tuple[int, int]) -> float:
        """A surveyed column keeps its best split. Trimming starts with the late splits of columns that have most."""
        at, rank = pair
        return 0 if columns[at].weight > 1 and not rank else (rank + 1) / chances[pair] ** 0.5

    kept = sorted(sorted(offered, key=dispensable)[:most])
    splits = tuple(Split(at, columns[at].lefts[rank]) for at, rank in kept)
    prior = np.array([chances[pair] for pair in kept])
    space = TreeSpace(tuple(column.axis for column in columns), splits, label, classes)
    return space, np.log(np.r_[_STOP_CHANCE, (1 - _STOP_CHANCE) * prior / prior.sum()]).round(9)


def _named(field: Field) -> range:
    return range(len(field.constraints.enum or field.categories))


def _best_ends(counts: np.ndarray, deviation: float) -> list[int]:
    """Cuts of an ordered table, each the one that most raises Gini purity given those before it."""
    running = np.r_[np.zeros((1, counts.shape[1])), np.cumsum(counts, axis=0)]

    def purity(rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(rows).sum(axis=1) / (rows.sum(axis=1) + 1e-9))

    ends: list[int] = []
    for _ in range(_SURVEYED_SPLITS):
        bounds, places = np.array(sorted([0, *ends, len(counts)])), np.arange(len(counts))
        after = np.searchsorted(bounds, places, side="right")
        left, right = running[places] - running[bounds[after - 1]], running[bounds[after]] - running[places]
        sizeable = np.minimum(left.sum(axis=1), right.sum(axis=1)) > deviation
        if not sizeable.any():
            break
        gains = purity(left) + purity(right) - purity(left + right)
        ends.append(int(np.argmax(np.where(sizeable, gains, -1).round(6))))
    return ends
