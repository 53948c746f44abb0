"""How a column that could be an id groups a file's rows: what the rows of one value share, and what they never do.

Cells are compared by their hashes, in a scratch database, so that a whole file can be searched in little memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mechanisms.ingest.cells.text_table import plain_ids
from mechanisms.ingest.people.id_shapes import BLANKS, Look, Shape
from mechanisms.ingest.workspace import Scratch

_PAIRS = 4_000  # more finds rarer traits and longer panels, and takes longer
_LEAST_SURPRISE = 8  # the pairs that chance alone would have made come out otherwise
_FIXED, _VARYING = 0.95, 0.6  # of the way from chance to always agreeing; real traits have a few slips
_MOST_WAVES_MISSED = 0.85  # higher admits sparser panels, and takes more other columns for waves


@dataclass(frozen=True)
class Pairs:
    """Pairs of rows that have the same id, compared in each column."""

    columns: Sequence[Look]
    left: NDArray[np.uint64]
    right: NDArray[np.uint64]
    """A row for each pair, and a hash for each column: 0 where the cell is blank."""

    def differing_in(self, other: Look) -> "Pairs":
        at = self.columns.index(other)
        differ = self.left[:, at] != self.right[:, at]
        return Pairs(self.columns, self.left[differ], self.right[differ])

    def always_agree_in(self, other: Look) -> bool:
        compared, agreeing, _ = self._tallies.get(other, (1, 0, 0))
        return agreeing >= 0.98 * compared

    @cached_property
    def fixed(self) -> list[Look]:
        return [column for column, steadiness in self.steadiness.items() if steadiness >= _FIXED]

    @cached_property
    def varying(self) -> list[Look]:
        return [column for column, steadiness in self.steadiness.items() if steadiness < _VARYING]

    @cached_property
    def never_shared(self) -> dict[Look, float]:
        """Columns that differ far more often than by chance, each with about its number of values."""
        return {
            column: compared / by_chance
            for column, (compared, agreeing, by_chance) in self._tallies.items()
            if by_chance >= _LEAST_SURPRISE and agreeing <= 0.03 * by_chance
        }

    @cached_property
    def steadiness(self) -> dict[Look, float]:
        """Cohen's kappa, of the columns that have enough pairs to tell."""
        return {
            column: (agreeing - by_chance) / (compared - by_chance)
            for column, (compared, agreeing, by_chance) in self._tallies.items()
            if compared - by_chance >= _LEAST_SURPRISE
        }

    @cached_property
    def _tallies(self) -> dict[Look, tuple[int, int, float]]:
        """For each column: the pairs with both cells, those that agree, and those that would by chance."""
        tallies = {}
        for column, left, right in zip(self.columns, self.left.T, self.right.T, strict=True):
            both = (left != 0) & (right != 0)
            compared, uses = int(both.sum()), np.unique([left[both], right[both]], return_counts=True)[1]
            by_chance = float((uses**2).sum() / (4 * compared)) if compared else 0.0
            tallies[column] = compared, int((left == right)[both].sum()), by_chance
        return tallies


@dataclass(frozen=True)
class Grouping:
    column: Look
    rows: int
    """Those with a value."""
    values: int
    repeated: int
    """Values with more than one row."""
    most_rows: int
    unbroken: int
    """Repeated values whose rows stand together."""
    pairs: Pairs

    @property
    def has_runs(self) -> bool:
        return self.unbroken >= max(3, 0.9 * self.repeated) and self.repeated >= 0.2 * self.values

    @cached_property
    def traits(self) -> list[Look]:
        """What stays fixed within a value, without being the same column in other words."""
        return [
            other for other in self.pairs.fixed if other.values < 0.98 * self.column.values or other.is_sex_or_birth
        ]

    @cached_property
    def wave(self) -> Look | None:
        """A column such as the year, for most of whose values an id has one row, and for none two."""
        most = self.rows / self.values / (1 - _MOST_WAVES_MISSED)
        waves = {other: count for other, count in self.pairs.never_shared.items() if count <= most}
        return min(waves, key=lambda other: waves[other]) if waves and self.repeated >= 0.2 * self.values else None

    @property
    def fixes_sex_or_birth(self) -> bool:
        return any(trait.is_sex_or_birth for trait in self.traits)

    @property
    def mixes_people(self) -> bool:
        return not self.fixes_sex_or_birth and any(other.is_sex_or_birth for other in self.pairs.varying)

    def lies_within(self, other: "Grouping") -> bool:
        """As a basket does within a household."""
        return self.values >= other.values and self.pairs.always_agree_in(other.column)


class Cells:
    """Some columns of a file."""

    def __init__(self, columns: Sequence[Look], batches: Iterable[Sequence[pa.Array]], scratch: Scratch) -> None:
        self._columns, self._scratch, self.rows = list(columns), scratch, 0
        names = [f"c{at}" for at in range(len(columns))]
        scratch.db.execute(f"CREATE OR REPLACE TABLE cells (line BIGINT, {', '.join(f'{n} UBIGINT' for n in names)})")
        hashes = ", ".join(f"if({name} IS NULL, 0, hash({name}) | 1)" for name in names)
        for batch in batches:
            lines = np.arange(self.rows, self.rows + len(batch[0]))
            texts = pa.table([lines, *map(_comparable, batch, columns)], ["line", *names])
            scratch.db.from_arrow(texts).project(f"line, {hashes}").insert_into("cells")
            self.rows += len(lines)

    def grouped_by(self, column: Look) -> Grouping:
        key, scratch = self._key(column), self._scratch
        scratch.db.execute(f"""
            CREATE OR REPLACE TABLE sizes AS
            SELECT {key} AS id, count(*) AS size, max(line) - min(line) + 1 AS span
            FROM cells WHERE {key} > 0 GROUP BY 1
        """)
        rows, values, repeated, most_rows, unbroken = scratch.row("""
            SELECT coalesce(sum(size), 0), count(*), count(*) FILTER (size > 1), coalesce(max(size), 0),
                count(*) FILTER (size > 1 AND size = span)
            FROM sizes
        """)
        return Grouping(column, rows, values, repeated, most_rows, unbroken, self._pairs(column, repeated))

    def found_in(self, column: Look, other: Look) -> tuple[int, int]:
        """How many of a column's values are the other's too, and how many are so in one row."""
        key, target = self._key(column), self._key(other)
        shared, in_one_row = self._scratch.row(f"""
            SELECT count(DISTINCT {key}), count(DISTINCT {key}) FILTER ({key} = {target})
            FROM cells WHERE {key} > 0 AND {key} IN (SELECT {target} FROM cells)
        """)
        return shared, in_one_row

    def _pairs(self, column: Look, repeated: int) -> Pairs:
        """From rows all over the file, and about as many for each id, so that one busy id does not decide."""
        each = max(2, _PAIRS // max(repeated, 1)) + 1
        found = self._scratch.db.sql(f"""
            SELECT cells.* EXCLUDE line
            FROM cells JOIN (FROM sizes WHERE size > 1 ORDER BY id LIMIT {_PAIRS // 2}) ON {self._key(column)} = id
            WHERE hash(line) % size < {3 * each}
            QUALIFY row_number() OVER (PARTITION BY id ORDER BY hash(line, 1)) <= {each}
            ORDER BY id, hash(line, 1)
        """).fetchnumpy()
        rows = np.column_stack(list(found.values()))
        ids = rows[:, self._columns.index(column)]
        at = np.flatnonzero(ids[1:] == ids[:-1])
        return Pairs(self._columns, rows[at], rows[at + 1])

    def _key(self, column: Look) -> str:
        return f"c{self._columns.index(column)}"


def _comparable(texts: pa.Array, column: Look) -> pa.Array:
    """Null where blank, and in the one spelling that an id is stored in."""
    encoded = texts.dictionary_encode()
    distinct = pc.if_else(pc.is_in(encoded.dictionary, pa.array(BLANKS)), None, encoded.dictionary)
    are_plain = pc.all(pc.and_not(pc.ascii_is_decimal(distinct), pc.starts_with(distinct, "0"))).as_py()
    if column.shape is not Shape.QUANTITY and not are_plain:
        distinct = plain_ids(pc.replace_substring_regex(distinct, r"\.0+$", ""))
    return distinct.take(encoded.indices)
