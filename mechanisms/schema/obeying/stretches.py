"""A column's domain, cut into the stretches that the rules tell apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mechanisms.schema.conditions import Clause
from mechanisms.schema.domains import Domains
from mechanisms.schema.number_line import MAX_MAGNITUDE, SECONDS_A_DAY

_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
_CALENDAR = {
    "date": (_FIRST_DAY, _LAST_DAY),
    "datetime": (_FIRST_DAY * SECONDS_A_DAY, (_LAST_DAY + 1) * SECONDS_A_DAY - 1),
    "yearmonth": (-1969 * 12, 8030 * 12 - 1),
}


@dataclass(frozen=True)
class Stretches:
    """In rising order, ends included. A category or a code is one by itself, and the last one, NaN, is missing."""

    lows: np.ndarray
    highs: np.ndarray
    is_whole: bool
    is_required: bool

    @classmethod
    def of(cls, schema: Domains, name: str, clauses: Sequence[Clause]) -> "Stretches":
        field = schema[name]
        if field.is_category:
            lows = highs = np.arange(len(field.categories), dtype=float)
        else:
            low, high = np.clip(schema.limits(name), *_CALENDAR.get(field.type, (-MAX_MAGNITUDE, MAX_MAGNITUDE)))
            firsts, lasts = np.reshape([span for clause in clauses for span in clause.spans], (-1, 2)).T
            cuts = np.r_[np.ceil(firsts), np.floor(lasts) + 1] if field.is_whole else np.r_[firsts, _above(lasts)]
            lows = np.unique(np.r_[low, cuts[(low < cuts) & (cuts <= high)]])
            highs = np.r_[lows[1:] - 1 if field.is_whole else -_above(-lows[1:]), high]
            lows, highs = (np.sort(np.r_[ends, schema.codes(name)]) for ends in (lows, highs))
        is_whole = field.is_whole or field.is_category
        return cls(np.r_[lows, np.nan], np.r_[highs, np.nan], is_whole, field.constraints.required)

    @property
    def allowed(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.lows) | (not self.is_required))

    def locate(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(np.searchsorted(self.lows, places, "right") - 1, 0))

    def plain_value(self, at: int) -> float:
        """A round number near the middle."""
        low, high = float(self.lows[at]), float(self.highs[at])
        if not low < high:
            return low
        places = 1 - math.floor(math.log10(high - low))
        return min(max(round((low + high) / 2, min(places, 0) if self.is_whole else places), low), high)


def _above(places: np.ndarray) -> np.ndarray:
    return np.asarray(np.nextafter(places, np.inf))
