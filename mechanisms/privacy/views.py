"""Asking about a table as it is seen another way: with made columns, or with one row for each person.

All that a view shows of a person comes from their own rows, and stays theirs: they keep their number of rows, or get
one. So adding or removing a person adds or removes that one person in the view, and changes nobody else. A query's
sensitivity for the view's schema is therefore its sensitivity for the table.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Chooser, Measurement, Measurer
from mechanisms.privacy.made_columns import Made
from mechanisms.privacy.queries import InnerQuery, Query, Sensitivity
from mechanisms.privacy.scores import Scores
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered


@dataclass(frozen=True)
class View:
    made: tuple[Made, ...] = ()
    kept: tuple[str, ...] | None = None
    """Which of the table's own columns it shows, if not all."""
    of_people: bool = False
    """Each person has one row, with the kept columns of one of theirs. All of `made` must then be `of_person`."""

    def schema(self, base: Schema) -> Schema:
        if id(base) not in self._schemas:
            person = None if self.of_people else base.person
            shown = {person, *((field.name for field in base.columns) if self.kept is None else self.kept)}
            fields = (*(field for field in base.fields if field.name in shown), *(m.field(base) for m in self.made))
            self._schemas[id(base)] = base, base.with_privacy(person=person).model_copy(update={"fields": fields})
        return self._schemas[id(base)][1]

    @cached_property
    def _schemas(self) -> dict[int, tuple[Schema, Schema]]:
        """By identity, since every candidate query asks, and a wide schema is slow to hash."""
        return {}


@dataclass(frozen=True)
class Viewed(Query, name="viewed"):
    """Another query, asked of a view. The module's docstring has the sensitivity."""

    view: View
    query: InnerQuery

    @property
    def label(self) -> str:
        return " ".join(self.query.label.split()) + ", by person" * self.view.of_people

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return tuple(self.query.shape(self.view.schema(schema)))

    def unit(self, schema: Schema) -> int:
        return int(self.query.unit(self.view.schema(schema)))

    def sensitivity(self, schema: Schema) -> Sensitivity:
        sensitivity: Sensitivity = self.query.sensitivity(self.view.schema(schema))
        return sensitivity

    def answer(self, partition: Partition) -> np.ndarray:
        return np.asarray(self.query.answer(_seen(partition, self.view)))


def through(curator: Measurer, view: View) -> Measurer:
    """A curator of the view, which spends from the same budget."""
    return _ViewChooser(curator, view) if isinstance(curator, Chooser) else _ViewMeasurer(curator, view)


class _ViewMeasurer(Measurer):
    def __init__(self, curator: Measurer, view: View) -> None:
        self.schema, self.spends, self.facts = view.schema(curator.schema), curator.spends, curator.facts
        self.listed_people = curator.listed_people
        # A query names its own columns, so it is sent without the long list of the others.
        self._curator, self._asked = curator, replace(view, kept=None)

    @property
    def left(self) -> Budget:
        return self._curator.left

    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        return self._curator.measure_each(self._viewed(queries), budgets)

    def _viewed(self, queries: Sequence[Query]) -> list[Any]:
        return [query if self._asked == View() else Viewed(self._asked, query) for query in queries]


class _ViewChooser(_ViewMeasurer, Chooser):
    _curator: Chooser

    def choose(self, scores: Scores, budget: Budget, count: int = 1) -> list[int]:
        return self._curator.choose(replace(scores, queries=self._viewed(scores.queries)), budget, count)


@remembered
def _seen(partition: Partition, view: View) -> Partition:
    base = weakref.proxy(partition)  # it remembers the view, and a cycle would keep both in memory
    return _People(base, view) if view.of_people else _Rows(base, view)


class _Rows(Partition):
    def __init__(self, base: Partition, view: View) -> None:
        named = {made.name: made for made in view.made}

        def read_column(name: str) -> pa.Array:
            if not (made := named.get(name)):
                return base.column(name)
            return pa.array(made.values(base)[base.person] if made.of_person else made.values(base))

        super().__init__(view.schema(base.schema), base.rows, read_column)
        self._base = base

    @property
    def person(self) -> np.ndarray:
        return self._base.person

    @property
    def rows_of_person(self) -> np.ndarray:
        return self._base.rows_of_person

    @property
    def sequence(self) -> np.ndarray:
        return self._base.sequence


class _People(Partition):
    def __init__(self, base: Partition, view: View) -> None:
        named, present = {made.name: made for made in view.made}, _present(base)

        def read_column(name: str) -> pa.Array:
            if made := named.get(name):
                return pa.array(made.values(base)[present])
            return base.column(name).take(_middle_rows(base))

        super().__init__(view.schema(base.schema), len(present), read_column)


@remembered
def _present(partition: Partition) -> np.ndarray:
    return np.flatnonzero(partition.rows_of_person)


@remembered
def _middle_rows(partition: Partition) -> np.ndarray:
    """Of each person. A trait that was unknown at first, or changed at last, is there most like the rest."""
    sizes = partition.rows_of_person[partition.rows_of_person > 0]
    rows = partition.sequence[np.argsort(partition.person[partition.sequence], kind="stable")]
    return np.asarray(rows[np.cumsum(sizes) - (sizes + 1) // 2])
