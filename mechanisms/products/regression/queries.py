"""What a regression asks: the gradient and the curvature of its loss, and how people's gradients vary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from mechanisms.privacy.vectors import Dense, Outer, PersonSums, Vectors
from mechanisms.products.regression.options import MAX_TERMS
from mechanisms.products.shared.columns import is_quantity, meeting, places, quantities
from mechanisms.products.shared.group_sums import check_bounding, check_where
from mechanisms.releases.query_rules import Rule, Rules, check_columns, need, within
from mechanisms.schema.conditions import FAR, Clause
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

MAX_COLUMNS = 2 * MAX_TERMS
"""Each feature may gain a term for its other values."""
_GRID, _FARTHEST = 2**12, 2**12  # a value is a whole number of 1/_GRID scales, within _FARTHEST scales of its centre
_WEIGHT_BITS = 21  # with a value's 24 bits and a sum's 7, products stay within a float's 53
_VALUES_A_BLOCK = 2**18  # fits the processor's cache


@dataclass(frozen=True)
class Column:
    """A number, less `centre` and over `scale`. Or one of `levels`, with a term that is 1 for each but the first."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    levels: tuple[float, ...] = ()

    @property
    def terms(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    def read(self, partition: Partition) -> np.ndarray:
        """The scaled number, or the level's index. NaN for a row that has neither."""
        if not self.levels:
            scaled = np.clip((quantities(partition, self.name) - self.centre) / self.scale, -_FARTHEST, _FARTHEST)
            return np.asarray(np.rint(scaled * _GRID) / _GRID, np.float32)
        found, values = np.full(partition.rows, np.nan, np.float32), places(partition, self.name)
        for index, level in enumerate(self.levels):
            found[values == level] = index
        return found


@dataclass(frozen=True)
class Design:
    label: Column
    """With two levels, the model is logistic."""
    features: tuple[Column, ...]
    where: tuple[Clause, ...]

    @property
    def terms(self) -> int:
        return 1 + sum(feature.terms for feature in self.features)

    def terms_of(self, features: Sequence[str]) -> list[int]:
        """The intercept, and then the terms of the features in this order."""
        owners = [feature.name for feature in self.features for _ in range(feature.terms)]
        return [0, *(term for name in features for term, owner in enumerate(owners, 1) if owner == name)]

    def to_data_units(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and the shift that turn coefficients of scaled columns into those of the file's."""
        pairs = [(feature.centre, feature.scale) for feature in self.features for _ in range(feature.terms)]
        centres, scales = np.reshape(pairs, (-1, 2)).T
        matrix = np.diag(np.r_[1, 1 / scales])
        matrix[0, 1:] = -centres / scales
        return self.label.scale * matrix, np.r_[self.label.centre, np.zeros(len(scales))]

    def blocks(self, partition: Partition) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | None]]:
        """Terms, labels and people of the complete rows that meet the filter, a few whole people at a time."""
        columns, person = partition.remember(self, lambda: self._complete_rows(partition))
        starts = np.arange(0, columns.shape[1], _VALUES_A_BLOCK // self.terms)
        if person is not None:
            starts = np.unique(np.searchsorted(person, person[starts]))
        for start, stop in zip(starts, [*starts[1:], columns.shape[1]], strict=False):
            terms = [np.ones(stop - start)]
            for feature, values in zip(self.features, columns[1:, start:stop], strict=True):
                terms += [values == level for level in range(1, len(feature.levels))] if feature.levels else [values]
            people = None if person is None else person[start:stop] - person[start]
            yield np.array(terms).T, columns[0, start:stop].astype(float), people

    def _complete_rows(self, partition: Partition) -> tuple[np.ndarray, np.ndarray | None]:
        columns = np.array([column.read(partition) for column in (self.label, *self.features)])
        rows = np.flatnonzero(meeting(partition, self.where) & ~np.isnan(columns).any(axis=0))
        if partition.schema.person is None:
            return columns[:, rows], None
        rows = rows[np.argsort(partition.person[rows], kind="stable")]
        return columns[:, rows], np.cumsum(np.diff(partition.person[rows], prepend=-1) != 0) - 1


@dataclass(frozen=True)
class Derivatives(PersonSums, name="regression derivatives"):
    """At `coefficients`, and along the rows of `basis`: a person's gradient, their curvature, or the gradient's square.

    A matrix product in floats could round one person's values by where they lie among the others. Both factors are
    therefore kept to so few bits that it is exact.
    """

    design: Design
    coefficients: tuple[float, ...]
    basis: tuple[tuple[float, ...], ...]
    asks: Literal["gradient", "curvature", "spread"]

    @property
    def subject(self) -> str:
        return f"the {self.asks} of the model of {self.design.label.name}"

    def size(self, schema: Schema) -> int:
        return self.design.terms if self.asks == "gradient" else self.design.terms**2

    def vectors(self, partition: Partition) -> Iterator[Vectors]:
        coefficients, basis = shortened(np.array(self.coefficients)), shortened(np.array(self.basis))
        for terms, labels, person in self.design.blocks(partition):
            fitted, along = terms @ coefficients, (basis @ terms.T).T
            if self.design.label.levels:
                fitted = expit(fitted)
            if self.asks == "curvature":
                yield Outer(
                    along * np.sqrt(fitted * (1 - fitted))[:, None] if self.design.label.levels else along, person
                )
                continue
            pulls = along * (labels - fitted)[:, None]
            if person is not None:
                pulls = np.array([np.bincount(person, each) for each in pulls.T]).T
            yield Dense(pulls) if self.asks == "gradient" else Outer(pulls, None)


def shortened(weights: np.ndarray) -> np.ndarray:
    """Each row on a grid of a power of two, with `_WEIGHT_BITS` bits for its largest value."""
    powers = np.maximum(np.frexp(np.abs(weights).max(axis=-1, keepdims=True))[1], -200) - _WEIGHT_BITS
    return np.asarray(np.ldexp(np.rint(np.ldexp(weights, -powers)), powers))


def _check(query: Derivatives, schema: Schema) -> None:
    check_bounding(query)
    design = query.design
    check_where(design.where, schema)
    columns = (design.label, *design.features)
    for column, field in zip(columns, check_columns([each.name for each in columns], schema, MAX_COLUMNS), strict=True):
        need(bool(column.levels) or is_quantity(field), "A column with no levels must hold numbers.")
        within("centres and levels", [column.centre, *column.levels], -FAR, FAR)
        within("scales", [column.scale], 1e-250, 2 * FAR)
    need(len(design.label.levels) in (0, 2), "Its label needs two levels, or none.")
    need(design.terms <= MAX_COLUMNS, f"It may have at most {MAX_COLUMNS} terms.")
    rows = (query.coefficients, *query.basis)
    need({len(query.basis), *map(len, rows)} == {design.terms}, "It needs a coefficient and a direction for each term.")
    within("coefficients and directions", [weight for row in rows for weight in row], -1e20, 1e20)


def _passes(query: Derivatives) -> int:
    design = query.design
    return 5 + design.terms + len(design.features) + len(design.where)


DERIVATIVES: Rules = {Derivatives: Rule(("table",), _check, _passes)}
