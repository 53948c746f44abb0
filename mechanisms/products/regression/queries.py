"""What a regression asks: the gradient and the curvature of its loss, and how people's gradients vary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from mechanisms.privacy.vectors import Dense, Outer, PersonSums, Vectors
from mechanisms.products.regression.options import MAX_TERMS
from mechanisms.products.shared.columns import is_quantity, meeting, places, quantities
from mechanisms.products.shared.group_sums import check_bounding, check_where
from mechanisms.releases.query_rules import Rule, Rules, check_columns, need, within
from mechanisms.schema.conditions import FAR, Clause
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, starts_of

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
            scaled = quantities(partition, self.name) - self.centre
            scaled /= self.scale
            np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled)
            scaled *= _GRID
            return np.asarray(np.rint(scaled, out=scaled).astype(np.float32) / _GRID)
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
        """Of the complete rows that meet the filter, a few whole people at a time.

        Each block has the terms by row, the labels, and where each person's rows start if people can have several.
        """
        columns = [partition.remember(each, partial(each.read, partition)) for each in (self.label, *self.features)]
        is_complete = partition.remember(self, lambda: meeting(partition, self.where) & ~np.isnan(sum(columns)))
        for rows in partition.blocks(_VALUES_A_BLOCK // self.terms):
            kept = slice(None) if is_complete[rows].all() else np.flatnonzero(is_complete[rows])
            labels = columns[0][rows][kept].astype(float)
            if not len(labels):
                continue
            terms, at = np.empty((self.terms, len(labels))), 1
            terms[0] = 1
            for feature, column in zip(self.features, columns[1:], strict=True):
                values, levels = column[rows][kept], np.arange(1, len(feature.levels), dtype=np.float32)
                terms[at : at + feature.terms] = values == levels[:, None] if feature.levels else values
                at += feature.terms
            yield terms.T, labels, starts_of(partition.person[rows][kept]) if partition.schema.person else None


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
        for terms, labels, starts in self.design.blocks(partition):
            fitted = terms @ coefficients
            if self.design.label.levels:
                fitted = expit(fitted)
            if self.asks == "curvature":
                along = (basis @ terms.T).T
                if self.design.label.levels:
                    along *= np.sqrt(fitted * (1 - fitted))[:, None]
                yield Outer(along, None if starts is None else np.repeat(np.arange(len(starts) - 1), np.diff(starts)))
                continue
            if starts is None:
                pulls = (basis @ terms.T).T
                pulls *= (labels - fitted)[:, None]
            else:  # a sparse product adds each person's rows in their own order
                pulls = np.asfortranarray(
                    csr_array((labels - fitted, np.arange(len(labels)), starts)) @ (terms @ basis.T)
                )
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
