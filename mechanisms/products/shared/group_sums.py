"""The query behind grouped answers: what each person adds to each group."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from mechanisms.privacy.cell_counts import ROWS_A_BLOCK
from mechanisms.privacy.contributions import PeopleByRows
from mechanisms.privacy.marginals import cuts_passed
from mechanisms.privacy.vectors import PersonSums, Sparse
from mechanisms.products.shared.columns import is_quantity, ladder, meeting, places, quantities, rungs_of
from mechanisms.releases.query_rules import Rule, Rules, check_columns, check_cuts, need, within
from mechanisms.schema.conditions import FAR, MAX_CLAUSES, Clause
from mechanisms.schema.fields import MAX_CATEGORIES
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, starts_of

MAX_GROUPINGS = 4
MAX_GROUPS = 10_000
MAX_RUNG_CUTS = 64


@dataclass(frozen=True)
class Grouping:
    """A column cut into levels: those between `edges`, or the categories in `kept`. Then come other and missing."""

    column: str
    edges: tuple[float, ...] = ()
    """A level starts at one edge, and stops short of the next."""
    kept: tuple[int, ...] = ()
    cycle: tuple[float, float] | None = None
    """Where a week or a day starts, and its length. Values are first taken as places within it."""

    @property
    def size(self) -> int:
        return (len(self.edges) - 1 if self.edges else len(self.kept)) + 2

    def levels(self, partition: Partition) -> np.ndarray:
        other, missing = self.size - 2, self.size - 1
        field = partition.schema[self.column]
        if field.is_category:
            levels = np.r_[np.full(len(field.categories), other), missing]
            levels[list(self.kept)] = np.arange(other)
            return np.asarray(levels[partition.codes(self.column)])
        values = places(partition, self.column)
        inside = (values - self.cycle[0]) % self.cycle[1] if self.cycle else values
        found = np.r_[other, np.arange(other), other][cuts_passed(np.array(self.edges), inside)]
        found[np.isnan(values)] = missing
        return np.asarray(found)


@dataclass(frozen=True)
class GroupSums(PersonSums, name="group sums"):
    """By group, a person's rows that meet `where` and have a value in `column`, if one is named.

    They add the rows' number, or 1 for being there, or the values less `centre`. With `cuts`, each group is split at
    its own rungs of the column's ladder. A row's cell depends on that row alone, and a person's sum on their own rows.
    """

    by: tuple[Grouping, ...] = ()
    where: tuple[Clause, ...] = ()
    column: str | None = None
    adds: Literal["rows", "people", "values"] = "rows"
    centre: float = 0.0
    cuts: tuple[tuple[int, ...], ...] = ()

    @property
    def subject(self) -> str:
        what = f"sums of {self.column}" if self.adds == "values" else f"counts of {self.adds}"
        what += "" if self.adds == "values" or not self.column else f" {'along' if self.cuts else 'with'} {self.column}"
        return what + (" by " + " × ".join(each.column for each in self.by) if self.by else "")

    @property
    def groups(self) -> int:
        return math.prod(each.size for each in self.by)

    def size(self, schema: Schema) -> int:
        return self.groups * (len(self.cuts[0]) + 1 if self.cuts else 1)

    def vectors(self, partition: Partition) -> Iterator[Sparse]:
        # Only the groups are remembered, since a partition may outlast many rounds of cuts.
        groups = partition.remember((GroupSums, self.by, self.where), lambda: self.groups_of(partition))
        values = quantities(partition, self.column) if self.column else np.zeros(partition.rows)
        cells, size = groups, self.size(partition.schema)
        if self.cuts and self.column:
            cells = self._split(np.maximum(groups, 0), rungs_of(partition, self.column))
        is_one_each = partition.schema.person is None or partition.rows_of_person.max(initial=1) == 1
        for rows in partition.blocks(max(ROWS_A_BLOCK, 4 * size)):  # each block also takes a pass over the cells
            counted = (groups[rows] >= 0) & ~np.isnan(values[rows])
            if not counted.any():
                continue
            kept = slice(None) if counted.all() else np.flatnonzero(counted)
            here = cells[rows][kept]
            added = values[rows][kept] - self.centre if self.adds == "values" else np.ones(len(here))
            if is_one_each:
                yield Sparse(added, None, here, size)
                continue
            starts = starts_of(partition.person[rows][kept])
            # A product adds a person's rows in their own order. Merging duplicates would let other people change that.
            each = scipy.sparse.csr_array((added, here, starts), (len(starts) - 1, size))
            pairs = each @ scipy.sparse.eye_array(size, format="csr")
            person = np.repeat(np.arange(pairs.shape[0]), np.diff(pairs.indptr))
            yield Sparse(np.ones(pairs.nnz) if self.adds == "people" else pairs.data, person, pairs.indices, size)

    def groups_of(self, partition: Partition) -> np.ndarray:
        """Each row's group, or -1."""
        groups = np.zeros(partition.rows, np.int32)
        for grouping in self.by:
            groups *= grouping.size
            groups += grouping.levels(partition).astype(np.int32)
        groups[~meeting(partition, self.where)] = -1
        return groups

    def _split(self, groups: np.ndarray, rungs: np.ndarray) -> np.ndarray:
        """Where rows outnumber the pairs of a group and a rung, each pair's cell is worked out once."""
        cuts, height = np.array(self.cuts), int(rungs.max(initial=0)) + 1

        def cells_of(groups: np.ndarray, rungs: np.ndarray) -> np.ndarray:
            cells = groups * (cuts.shape[1] + 1)
            for cut in cuts.T:
                cells += rungs > cut[groups]
            return np.asarray(cells, np.int32)

        if len(cuts) * height >= len(groups):
            return cells_of(groups, rungs)
        return cells_of(*np.divmod(np.arange(len(cuts) * height), height)).take(groups * np.int32(height) + rungs)


def check_bounding(query: PersonSums) -> None:
    within("bound", [query.bound], 1e-100, 1e100)


def check_where(where: tuple[Clause, ...], schema: Schema) -> None:
    if where:
        check_columns([clause.column for clause in where], schema, MAX_CLAUSES)
    for clause in where:
        need(len(clause.spans) <= MAX_CATEGORIES + 1, "A clause has too many values.")
        within("clauses", [end for span in clause.spans for end in span], -FAR, FAR)


def _check(query: GroupSums, schema: Schema) -> None:
    check_bounding(query)
    check_where(query.where, schema)
    fields = check_columns([each.column for each in query.by], schema, MAX_GROUPINGS) if query.by else []
    for grouping, field in zip(query.by, fields, strict=True):
        if field.is_category:
            need(not grouping.edges and len(set(grouping.kept)) == len(grouping.kept), "It needs different categories.")
            within("categories", grouping.kept, 0, len(field.categories) - 1)
        else:
            need(len(grouping.edges) >= 2, "A number column needs two edges.")
            check_cuts(grouping.edges)
            within("cycle", grouping.cycle or (), 1, FAR)
    need(query.groups <= MAX_GROUPS, f"It may have at most {MAX_GROUPS:,} groups.")
    within("centre", [query.centre], -FAR, FAR)
    if query.column is None:
        need(query.adds != "values" and not query.cuts, "It names no column to take values from.")
        return
    need(is_quantity(check_columns([query.column], schema, 1)[0]), "Its column holds no numbers.")
    if query.cuts:
        need(len(query.cuts) == query.groups, "It needs cuts for each group.")
        need(len(set(map(len, query.cuts))) == 1, "Each group needs as many cuts.")
        within("number of cuts", [len(query.cuts[0])], 1, MAX_RUNG_CUTS)
        within("cuts", [cut for cuts in query.cuts for cut in cuts], 0, len(ladder(schema, query.column)))


def _passes(query: GroupSums) -> int:
    return 5 + len(query.by) + len(query.where) + (len(query.cuts[0]) // 4 if query.cuts else 0)


GROUP_SUMS: Rules = {GroupSums: Rule(("table",), _check, _passes), PeopleByRows: Rule(("table",))}
