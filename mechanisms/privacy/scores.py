"""The closed set of scores for private selection. They are worked out here so that no product sees an exact sum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.queries import Query
from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class Misfit:
    """Scores each query by weight × (‖answer − estimate‖₁ − penalty).

    One person moves an answer by at most its L1 sensitivity, and so the norm too, in either direction.
    Estimates, penalties and weights are integers, in whole rows, that the product made from public or noisy values.
    """

    queries: Sequence[Query]
    estimates: Iterable[np.ndarray]
    penalties: Sequence[int]
    weights: Sequence[int]
    label = "choice of what to measure next"
    monotonic = False

    def sensitivity(self, schema: Schema) -> int:
        pairs = zip(self.queries, self.weights, strict=True)
        return max(abs(int(weight)) * int(np.ceil(query.sensitivity(schema).l1)) for query, weight in pairs)

    def scores(self, schema: Schema, answers: Sequence[np.ndarray]) -> np.ndarray:
        units = np.array([query.unit(schema) for query in self.queries])
        parts = zip(answers, self.estimates, units, strict=True)
        gaps = np.array([np.abs(answer - estimate.astype(np.int64) * unit).sum() for answer, estimate, unit in parts])
        return np.array(self.weights, dtype=np.int64) * (gaps - np.array(self.penalties, dtype=np.int64) * units)

    def to_json(self) -> Any:
        """Estimates are left out: a float fit can differ between processors, and a retry must still replay."""
        parts = zip(self.queries, self.penalties, self.weights, strict=True)
        return [[query.to_json(), int(penalty), int(weight)] for query, penalty, weight in parts]


@dataclass(frozen=True)
class Purity:
    """Scores each table, whose last axis is the class, by the sum over its cells of the largest weighted class count.

    A person only raises counts, so a score never falls, and rises by at most the largest weight times their L1 norm.
    Classes past the last weight are ignored.
    """

    queries: Sequence[Marginal]
    weights: Sequence[int]
    label = "choice of columns"
    monotonic = True

    def sensitivity(self, schema: Schema) -> int:
        return int(self._weights.max()) * max(int(query.sensitivity(schema).l1) for query in self.queries)

    def scores(self, schema: Schema, answers: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([(answer[..., : len(self.weights)] * self._weights).max(axis=-1).sum() for answer in answers])

    def to_json(self) -> Any:
        return [[query.to_json() for query in self.queries], self._weights.tolist()]

    @property
    def _weights(self) -> np.ndarray:
        return np.maximum(np.array(self.weights, dtype=np.int64), 1)


Scores = Misfit | Purity
