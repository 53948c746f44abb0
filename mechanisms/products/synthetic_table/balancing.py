"""Draws rows whose pairs and triples of columns follow the mixture more closely than chance would.

Columns are drawn in turn, row by row. For some sets of earlier columns, a tally keeps how many rows each value is still
owed among the rows that agree with this one on the set, and the draw leans toward the values that are owed most.
Each component keeps such a tally too, since a row that strays from its component is wrong in the columns still to come.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.products.synthetic_table.mixture import marginal

MOST_VALUES = 2_000_000  # in a copy that is worth balancing; a larger one has little sampling error, and takes long
_PARTNERS, _PARTNERS_IN_PAIRS = 16, 6  # the earlier columns in tallies; 200 tallies did no better on two tables
_MOST_CELLS = 20_000  # of a tally; a larger one is too thin to help
_MOST_LEAN = 8.0  # in nats; more balances better, and heeds the row's component less. Flat from 3 to 8 on Adult.
_FOREIGN = 0.15  # of a value's share; higher keeps more rows true to their component, and balances less
_LOYALTY = 0.3  # in nats for each row that a component is owed; less lets columns that fix each other come apart


def balanced(factors: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """The coarse cell of each column (first axis) in each of `count` rows."""
    factors = [factor.astype(np.float32) for factor in factors]
    sizes, nothing = np.array([*map(len, factors), 1]), len(factors)
    components = rng.permutation(np.resize(rng.permutation(factors[0].shape[1]), count))
    cells = np.zeros((count, len(sizes)), np.intp)
    # Chance misplaces most rows in the columns with many even cells, so those go first and are in most tallies.
    order = sorted(range(len(factors)), key=lambda column: -np.sqrt(factors[column].mean(axis=1)).sum())
    for place, column in enumerate(order):
        earlier = order[:place]
        sets = [(), *combinations(earlier[:_PARTNERS], 1), *combinations(earlier[:_PARTNERS_IN_PAIRS], 2)]
        sets = [each for each in sets if not each or sizes[[*each, column]].prod() <= _MOST_CELLS]
        tables = [marginal(factors, (*each, column)).reshape(-1, sizes[column]) for each in sets]
        due = np.concatenate(tables)
        due /= np.maximum(due.sum(axis=1, keepdims=True), 1e-30)
        first, second = np.array([(nothing, nothing, *each)[-2:] for each in sets]).T
        tallies = np.column_stack([np.cumsum([0, *map(len, tables[:-1])]), first, sizes[second], second])
        _draw(cells, column, np.ascontiguousarray(factors[column].T), components, tallies, due, rng.random(count))
    return cells[:, :nothing].T


@compiled(fastmath=True)
def _draw(
    cells: np.ndarray,
    column: int,
    chances: np.ndarray,
    components: np.ndarray,
    tallies: np.ndarray,
    due: np.ndarray,
    lots: np.ndarray,
) -> None:
    """Fills in `column`. A tally is its first line in `due`, a column, that column's stride, and a second column."""
    size, owed, kept = chances.shape[1], np.zeros_like(due), np.zeros_like(chances)
    lines, weights = np.empty(len(tallies), np.int64), np.empty(size, np.float32)
    for row in range(len(cells)):
        weights[:], component = 0, components[row]
        for at in range(len(tallies)):
            line = tallies[at, 0] + cells[row, tallies[at, 1]] * tallies[at, 2] + cells[row, tallies[at, 3]]
            lines[at] = line
            for value in range(size):
                weights[value] += owed[line, value]
                owed[line, value] += due[line, value]
        usual = total = 0.0
        for value in range(size):
            weights[value] = min(max(weights[value], -_MOST_LEAN), _MOST_LEAN)
            usual += chances[component, value] * weights[value]
        for value in range(size):
            # A value that is foreign to the component is not made likelier.
            at_home = min(1.0, chances[component, value] / (_FOREIGN * due[0, value] + 1e-30))
            lean = at_home * (weights[value] - usual) + _LOYALTY * kept[component, value]
            total += chances[component, value] * np.exp(min(max(lean, -30.0), 30.0))
            kept[component, value] += chances[component, value]
            weights[value] = total
        drawn = 0
        while drawn < size - 1 and weights[drawn] <= lots[row] * total * (1 - 1e-6):
            drawn += 1
        cells[row, column] = drawn
        kept[component, drawn] -= 1
        for line in lines:
            owed[line, drawn] -= 1
