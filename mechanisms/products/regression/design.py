"""A first look at each column, by which numbers are scaled and the search for coefficients gets its first guess."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mechanisms.privacy.bounded_sums import order_for
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.pooling import Pool
from mechanisms.products.regression.options import INTERCEPT, Formula
from mechanisms.products.regression.queries import Column, Design, shortened
from mechanisms.products.shared.group_sums import Grouping, GroupSums
from mechanisms.products.shared.outlines import Outline
from mechanisms.schema.fields import Field

_INHABITED = 4  # deviations; lower gives other values a term when there are fewer of them, or none
_RAREST = 0.3  # of one term's share of the rows; lower sharpens rare categories' terms, and blurs all others
_LEAST_VARIANCE = 0.003  # lower sharpens the terms of nearly collinear numbers, and magnifies noise in the others
_UNLIKE = 3  # times a scale; more goes on from a fit whose columns were scaled worse, and less starts over more often


@dataclass(frozen=True)
class Start:
    pool: Pool
    design: Design
    names: list[str]
    people: float
    coefficients: np.ndarray
    curvature: np.ndarray
    """For each person, if no two features were related."""
    ridge: np.ndarray
    """Added to a curvature of that size, it keeps a few people from weighing as much as all the rest."""
    heaviness: np.ndarray
    """How much more than the average term each one draws the heaviest people's gradients, by its tails."""

    def is_like(self, other: "Start") -> bool:
        """Whether it has the same terms, and about the same centres and scales."""
        columns = [(each.design.label, *each.design.features) for each in (self, other)]
        return all(
            ours.levels == theirs.levels
            and 1 / _UNLIKE < ours.scale / theirs.scale < _UNLIKE
            and abs(ours.centre - theirs.centre) < _UNLIKE * theirs.scale
            for ours, theirs in zip(*columns, strict=True)
        )


def first_look(pool: Pool, formula: Formula, budget: Budget) -> Start:
    schema, order = pool.curator.schema, order_for(budget)

    def query(field: Field, is_number: bool) -> GroupSums:
        if is_number:
            return Outline.query(schema, field.name, formula.where, order)
        if field.is_category:
            return GroupSums((Grouping(field.name, kept=tuple(formula.levels(field))),), formula.where, order=order)
        first, second = formula.classes
        return GroupSums((Grouping(field.name, (first, second, second + 1)),), formula.where, order=order)

    queries = [query(schema[formula.label], not formula.classes), *(query(f, f.is_number) for f in formula.features)]
    of_label, *of_features = pool.measure_each(queries, budget.split(*[1] * len(queries)))
    people = max(float(np.mean([each.values.sum() for each in (of_label, *of_features)])), 1)
    if formula.classes:
        label, share = Column(formula.label, levels=formula.classes), _shares(of_label, 2)[1]
        intercept, weight = np.log(share / (1 - share)), share * (1 - share)
    else:
        label, intercept, weight = (
            _number(Outline.read(schema, queries[0], of_label), schema[formula.label]).column,
            0,
            1,
        )
    parts = [_Terms(label, [INTERCEPT], np.ones(1), np.zeros((1, 1)), np.zeros((1, 1)), np.ones(1))]
    for field, asked, seen in zip(formula.features, queries[1:], of_features, strict=True):
        parts.append(
            _number(Outline.read(schema, asked, seen), field) if field.is_number else _categories(formula, field, seen)
        )
    _, names, means, spreads, ridges, kurtoses = zip(*parts, strict=True)
    mean, kurtosis = np.concatenate(means), np.concatenate(kurtoses)
    return Start(
        pool,
        Design(label, tuple(part.column for part in parts[1:]), formula.where),
        names=[name for each in names for name in each],
        people=people,
        coefficients=shortened(np.r_[intercept, np.zeros(len(mean) - 1)]),
        curvature=weight * (np.outer(mean, mean) + block_diag(*spreads)),
        ridge=block_diag(*ridges),
        heaviness=0.4 + 0.6 * kurtosis / kurtosis.mean(),
    )


class _Terms(NamedTuple):
    """A column's terms, and their moments."""

    column: Column
    names: list[str]
    mean: np.ndarray
    spread: np.ndarray
    ridge: np.ndarray
    kurtosis: np.ndarray


def _number(outline: Outline, field: Field) -> _Terms:
    column = Column(field.name, float(f"{outline.mean:.12g}"), float(f"{outline.deviation:.6g}"))
    name = f"{field.name} (column)" if field.name == INTERCEPT else field.name
    return _Terms(column, [name], np.zeros(1), np.eye(1), np.eye(1) * _LEAST_VARIANCE, np.array([outline.kurtosis]))


def _categories(formula: Formula, field: Field, seen: Measurement) -> _Terms:
    """Values outside the named categories get a term only if they stand out. Otherwise their rows are left out."""
    levels, has_other = formula.levels(field), len(field.categories) > len(field.constraints.enum or field.categories)
    if has_other and seen.values[-2] > _INHABITED * seen.noise.deviation:
        levels.append(len(field.categories) - 1)
    shares, rarest = _shares(seen, max(len(levels), 1))[1:], _RAREST / formula.terms
    return _Terms(
        Column(field.name, levels=tuple(map(float, levels or [-1]))),
        [f"{field.name}={field.categories[level]}" for level in levels[1:]],
        shares,
        np.diag(shares) - np.outer(shares, shares),
        (np.eye(len(shares)) - 1 / (len(shares) + 1)) * rarest,
        1 / (shares + rarest),
    )


def _shares(seen: Measurement, levels: int) -> np.ndarray:
    counts = np.maximum(seen.values[:levels], seen.noise.deviation / 2 + 0.5)
    return np.asarray(counts / counts.sum())
