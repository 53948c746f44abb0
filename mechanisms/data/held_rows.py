"""Telling which rows of a file a table already holds. Appended again, they would count twice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mechanisms.data.chance import SURPRISE, are_the_same_rows, rate, surprise_of_containing
from mechanisms.data.marks import Marks, among, row_marks, stored_marks
from mechanisms.data.schema import Schema
from mechanisms.data.scratch import Scratch

_LEAST_SHARE = 0.005  # of the smaller of the two: about one day that two half-yearly exports both cover
_RUN = 32  # rows in a run: enough that even yes or no answers do not repeat one by chance
_SURPRISE_OF_A_COPY = math.log(1e3)  # lower than other evidence, since only one pair of tables is compared


@dataclass(frozen=True)
class Held:
    rows: int
    is_everything: bool
    """Whether the file has every row of the table, as a cumulative export does."""


def held_rows(new: Sequence[Path], old: Sequence[Path], schema: Schema, scratch: Scratch) -> Held | None:
    """None if no more rows agree than would by chance."""
    ours, theirs = (row_marks(stored_marks(each, field, scratch) for field in schema.fields) for each in (new, old))
    held = are_held(ours, theirs)
    if not held.any():
        return None
    smaller, larger = sorted((ours, theirs), key=len)
    hits = among(smaller, larger)
    # How often a fresh row would agree is how often one of the larger table's own rows has a twin.
    chance = rate(len(larger) - int((np.unique(larger, return_counts=True)[1] == 1).sum()), len(larger))
    is_contained = np.count_nonzero(held) == len(smaller)
    needed = _SURPRISE_OF_A_COPY if len(ours) == len(theirs) else SURPRISE
    if (
        are_the_same_rows(int(hits.sum()), len(smaller), chance, _LEAST_SHARE)
        or (is_contained and surprise_of_containing(larger, smaller) >= needed)
        or (is_contained and _come_in_the_same_order(smaller, larger))
    ) and _are_of_several(held, new, schema, scratch):
        return Held(int(held.sum()), int(held.sum()) == len(theirs))
    return None


def are_held(new: Marks, old: Marks) -> NDArray[np.bool_]:
    """Each old row accounts for one new row, so a row that now comes once more often is new once."""
    order, old = np.argsort(new, kind="stable"), np.sort(old)
    ordered = new[order]
    copy = np.arange(len(new)) - np.searchsorted(ordered, ordered)
    held = np.empty(len(new), bool)
    held[order] = copy < np.searchsorted(old, ordered, "right") - np.searchsorted(old, ordered)
    return held


def _come_in_the_same_order(smaller: Marks, larger: Marks) -> bool:
    if len(smaller) < 2 * _RUN:
        return False
    ours, theirs = (row_marks(rows[at : len(rows) - _RUN + at] for at in range(_RUN)) for rows in (smaller, larger))
    # Runs of sorted files agree anyway, but few of them differ from one another.
    return int(among(np.unique(ours), theirs).sum()) > len(ours) / 2


def _are_of_several(held: NDArray[np.bool_], new: Sequence[Path], schema: Schema, scratch: Scratch) -> bool:
    if held.all() or not schema.person:
        return True
    return len(np.unique(stored_marks(new, schema[schema.person], scratch)[held])) > 1
