"""Blocks that may be empty: those that look so in a measured marginal, and guesses for the pairs that have none."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from mechanisms.privacy.marginals import Axis
from mechanisms.products.synthetic_table.certainties.blocks import Block, Column, Joints, Side

_FAINT, _CLEAR = 2.5, 3.5  # in deviations: what an empty cell seldom passes, and what it all but never does
_THIN = 0.35  # of what unrelated columns would give; a cell with more does not look empty, however noisy
_CLIFF = 0.5  # of the same, in the cell beside a range: a smooth relation fades out, and a rule stops short
_RARE, _COMMON = 0.25, 0.1  # shares of rows, up to which a value is a cause, and from which it is a consequence
_EQUAL = 3  # in deviations of a one-way count


@dataclass(frozen=True)
class Table:
    """A noisy count of two columns. `sides` has the cells of either."""

    sides: tuple[list[Side], list[Side]]
    counts: np.ndarray
    variance: float

    def has(self, cells: np.ndarray, rows: float) -> bool:
        """Whether the marked cells have so many rows, and more than noise would put there."""
        return bool(self.counts[cells].sum() > max(rows, _FAINT * math.sqrt(self.variance * cells.sum())))

    def lacks(self, cells: np.ndarray, unrelated: float) -> bool:
        """Whether they look empty, where `unrelated` rows would have shown."""
        deviation = math.sqrt(self.variance * cells.sum())
        return bool(self.counts[cells].sum() < deviation < unrelated / (2 * _FAINT))

    def rules_out(self, block: Block) -> bool:
        """Whether the cells that lie wholly in the block clearly have rows."""
        first, second = (
            [cell.rows > 0 and cell.within(side) for cell in cells]
            for cells, side in zip(self.sides, (block.first, block.second), strict=True)
        )
        inside = self.counts[np.ix_(first, second)]
        return bool(inside.sum() > _CLEAR * np.sqrt(self.variance * inside.size))


def pair_tables(columns: Mapping[str, Column], joints: Joints) -> dict[tuple[Column, Column], list[Table]]:
    """Measurements of a pair in the same cells are averaged, each by its precision."""
    seen: dict[tuple[Axis, Axis], list[tuple[np.ndarray, float]]] = defaultdict(list)
    for query, measured in joints:
        places = sorted(range(len(query.axes)), key=lambda at: query.axes[at].column)
        for a, b in combinations([at for at in places if query.axes[at].column in columns], 2):
            counts = np.einsum(measured.sums, range(len(places)), [a, b]) / measured.unit
            seen[query.axes[a], query.axes[b]].append((counts, counts.size / measured.sums.size / measured.variance))
    tables = defaultdict(list)
    for axes, parts in seen.items():
        precision = sum(weight for _, weight in parts)
        counts = np.rint(sum(counts * weight for counts, weight in parts) / precision)
        first, second = (
            [columns[axis.column].side(np.array(axis.merged) == cell) for cell in range(size)]
            for axis, size in zip(axes, counts.shape, strict=True)
        )
        tables[first[0].column, second[0].column].append(Table((first, second), counts, 1 / precision))
    return dict(tables)


def looking_empty(table: Table, rows: float) -> Iterator[Block]:
    """Only blocks of a few plain shapes. Among all sets of cells, some would look empty by chance in any table."""
    shapes = [list(_shapes(cells)) for cells in table.sides]
    if not all(shapes):
        return
    first, second = (np.array([shape.cells for shape in each], float) for each in shapes)
    counts, sizes = first @ table.counts @ second.T, np.outer(first.sum(axis=1), second.sum(axis=1))
    unrelated = np.outer([cell.rows for cell in table.sides[0]], [cell.rows / rows for cell in table.sides[1]])
    deviations = np.sqrt(table.variance * sizes)
    faint = (counts < _FAINT * deviations) & (counts < _THIN * (first @ unrelated @ second.T))
    for one, other in ((shapes[0][a], shapes[1][b]) for a, b in np.argwhere(faint)):
        edges = [np.outer(one.edge, other.near)] if one.edge is not None else []
        edges += [np.outer(one.near, other.edge)] if other.edge is not None else []
        if one.is_exact and other.is_exact:
            if all(table.has(edge, _CLIFF * unrelated[edge].sum()) for edge in edges):
                yield Block.of(one.side, other.side)
        elif len(edges) == 1 and table.lacks(edges[0], unrelated[edges[0]].sum()):
            yield Block.of(one.side, other.side)


@dataclass(frozen=True)
class _Shape:
    side: Side
    cells: np.ndarray
    near: np.ndarray
    """Of a number's tail, the last cell. Otherwise all of them."""
    edge: np.ndarray | None = None
    """Of a number's tail, the next cell. Where that is one value a rule stops short, and elsewhere it keeps clear."""
    is_exact: bool = True


def _shapes(cells: list[Side]) -> Iterator[_Shape]:
    """Each value, the rest beside it, and each tail of a number."""
    numbers, occurs = np.arange(len(cells)), np.array([cell.rows > 0 for cell in cells])
    for at, cell in enumerate(cells):
        if cell.is_single and cell.rest.rows and (not cell.is_range or cell.rows > _COMMON * cell.rest.rows):
            yield _Shape(cell, numbers == at, numbers == at)
            yield _Shape(cell.rest, rest := occurs & (numbers != at), rest)
    ranges = [at for at, cell in enumerate(cells) if cell.is_range]
    for ordered, stop in product((ranges, ranges[::-1]), range(1, len(ranges))):
        side = cells[0].column.side(np.any([cells[at].fine for at in ordered[:stop]], axis=0))
        is_exact = cells[ordered[stop]].is_single
        near, edge = numbers == ordered[stop - 1], numbers == ordered[stop]
        yield _Shape(side, np.isin(numbers, ordered[:stop]), near, edge, is_exact)


def guesses(pairs: Sequence[tuple[Column, Column]], rows: float, least: float) -> Iterator[Block]:
    """A rare value may rule out a common one, and two values with equal counts may always go together."""
    plain = {column: _plain_sides(column, rows, least) for column in {column for pair in pairs for column in pair}}
    for first, second in pairs:
        doubt = _EQUAL * math.hypot(first.deviation, second.deviation)
        for one, other in product(plain[first], plain[second]):
            rarer, commoner = sorted((one.rows, other.rows))
            if rarer < _RARE * rows and _COMMON * rows < commoner < rows - rarer + doubt:
                yield Block(one, other)
            if commoner < rows / 2 and commoner - rarer < doubt:
                yield from (Block(one, other.rest), Block(one.rest, other))


def _plain_sides(column: Column, rows: float, least: float) -> list[Side]:
    """Each value, and the rest beside missing values and beside the commonest."""
    values = [cell for cell in column.cells if cell.is_single and not cell.is_range]
    commonest = max(column.cells, key=lambda cell: cell.rows)
    if commonest.is_single and commonest.rows > _RARE * rows:
        values += [commonest, commonest.rest]
    return [side for side in dict.fromkeys([*values, column.missing.rest]) if least <= side.rows <= rows - least]
