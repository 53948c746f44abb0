"""How much each person counts for. It is chosen from noisy counts, and the queries enforce it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mechanisms.privacy.budget import Currency

_EXPOSURE = 2.8  # higher counts the busiest people for less, and lowers the noise
_TIGHT, _AMPLE = 700, 7_000  # clarities, between which a lower L2 bound comes to add more bias than it takes noise away


@dataclass(frozen=True)
class Weighing:
    people: float
    days: np.ndarray
    """Of typical people, in rising order."""
    full_days: float
    full_records: float
    """Someone with fewer counts for less, and nobody for more."""
    mean_weight: float
    tightness: float
    """From 0, for the L1 bound alone, to 1, for each query's lowest L2 bound."""

    @classmethod
    def chosen(cls, people: float, days: np.ndarray, records: np.ndarray, clarity: float, currency: Currency) -> Self:
        """The limit at which noise and evening people out together do least harm."""
        kept = np.minimum.outer(records, records).mean(axis=1)
        best = int((1 - kept / kept[-1] + _EXPOSURE / clarity**0.38 * records / kept).round(9).argmin())
        tightness = float(np.interp(np.log(clarity), np.log([_TIGHT, _AMPLE]), [1, 0])) * (currency is Currency.RHO)
        return cls(people, days, float(days[best]), float(records[best]), float(kept[best] / records[best]), tightness)

    @classmethod
    def even(cls, people: float, currency: Currency) -> Self:
        """Each person counts the same, however many records they have."""
        return cls(people, np.ones(1), 1, 1, 1, float(currency is Currency.RHO))

    def of_records(self, lowest_bound: float, items_a_record: float = 1) -> dict[str, Any]:
        """A query's bounds. `lowest_bound` is about the L2 norm of a typical person's shares of its cells."""
        return self._bounds(max(self.full_records * items_a_record, 1), lowest_bound)

    def of_days(self, lowest_bound: float) -> dict[str, Any]:
        return self._bounds(self.full_days, lowest_bound)

    def total(self, lowest_bound: float) -> float:
        """About what the answers to a query of records sum to."""
        return self.people * self.mean_weight / lowest_bound ** (0.7 * self.tightness)

    def _bounds(self, full: float, lowest_bound: float) -> dict[str, Any]:
        bound = round(lowest_bound**self.tightness, 2)
        return {"full": round(full, 1), "bound": bound, "order": 2 if bound < 1 else 1}
