"""A table's information gain as one number, whose sensitivity does not grow with the table's cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.queries import Sensitivity
from mechanisms.schema.model import Schema

_UNIT = 2**14  # what one nat of one row counts for; finer wastes less on the margin, and must dwarf the float error
_MARGIN = 2  # one unit for rounding, and one for the float error, which is far less up to a billion rows
_HALVINGS = 64  # of a range of about 100, which leaves no error that a float can hold


@dataclass(frozen=True)
class ClippedGain:
    """How much better the rows' classes are foretold with the first axis of `table` than by `weights` alone.

    Let p be the shares of `weights`, and n the counts of one value by class. That value scores the largest
    Σ n[c]·log(q[c]/p[c]) over the distributions q whose every |log(q[c]/p[c])| is at most `clip`. With the true shares
    and no clip, the values' scores sum to the rows times the information gain. Classes with no weight are ignored.

    The set of q is public, and under each q a row moves the sum by at most `clip`. So it moves the largest sum by no
    more, and a person moves the total by at most `clip` times their L1 norm in `table`.
    """

    table: Marginal
    weights: tuple[int, ...]
    clip: float

    def __post_init__(self) -> None:
        if min(self.weights) < 0 or not any(self.weights) or not 0 < self.clip <= 32:
            raise ValueError("A gain needs some weights, none below 0, and a clip above 0 and up to 32.")

    @property
    def label(self) -> str:
        return "information gain of " + " about ".join(axis.column for axis in self.table.axes)

    def unit(self, schema: Schema) -> int:
        return _UNIT

    def sensitivity(self, schema: Schema) -> Sensitivity:
        most = math.ceil(self.clip * _UNIT * self.table.bound.sensitivity(schema).l1) + _MARGIN
        return Sensitivity(l1=most, l2=most)

    def of(self, schema: Schema, answer: np.ndarray) -> np.ndarray:
        """In units, from the exact answer to `table`."""
        classes = np.flatnonzero(self.weights)
        counts = answer.reshape(self.table.shape(schema))[:, classes] / self.table.unit(schema)
        shares = np.array(self.weights)[classes] / sum(self.weights)
        return np.array(round(_best_score(counts, shares, self.clip) * _UNIT))

    def to_json(self) -> dict[str, Any]:
        return {"gain": self.table.to_json(), "weights": self.weights, "clip": self.clip}


def _best_score(counts: np.ndarray, shares: np.ndarray, clip: float) -> float:
    """The best q is counts/λ, clipped, at the λ where it sums to 1. The Lagrangian there is flat in λ."""
    counts = np.ascontiguousarray(counts[counts.any(axis=1)].T)  # a value with no rows scores nothing
    with np.errstate(divide="ignore"):
        leanings = np.log(counts / shares[:, None])
    low, high = np.full(counts.shape[1], -45.0), leanings.max(axis=0, initial=0) + clip
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        ratios = np.clip(leanings - middle, -clip, clip)
        excess = shares @ np.expm1(ratios)
        low, high = np.where(excess > 0, middle, low), np.where(excess > 0, high, middle)
    return math.fsum((counts * ratios).sum(axis=0) - np.exp(middle) * excess)
