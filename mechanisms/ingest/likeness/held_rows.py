"""Telling which rows of a file a table already holds. Appended again, they would count twice."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mechanisms.ingest.likeness.chance import SURPRISE, are_the_same_rows, rate, surprise_of_containing
from mechanisms.ingest.likeness.marks import Marks, count_among, in_place, row_marks, stored_marks
from mechanisms.ingest.workspace import Scratch
from mechanisms.schema.model import Schema

_LEAST_SHARE = 0.005  # of the smaller of the two: about one day that two half-yearly exports both cover
_ALIKE = 0.7  # of one count of agreeing rows to another; sampling moves them less than this
_TRIED = 100_000  # rows: more estimate the matches by luck better, and slow the review
_RUN = 32  # rows in a run: enough that even yes or no answers do not repeat one by chance
_SURPRISE_OF_A_COPY = math.log(1e3)  # lower than other evidence, since only one pair of tables is compared


def held_rows(new: Sequence[Path], old: Sequence[Path], schema: Schema, scratch: Scratch) -> int:
    """How many of the new rows the old ones hold, or 0 if no more agree than would by chance."""

    def columns(partitions: Sequence[Path]) -> Iterator[Marks]:
        return (stored_marks(partitions, field, scratch) for field in schema.fields)

    ours, theirs = row_marks(columns(new)), row_marks(columns(old))
    held = are_held(ours, theirs)
    count = int(held.sum())
    if not count or not _are_of_several(held, new, schema, scratch):
        return 0
    smaller, larger = sorted((ours, theirs), key=len)
    needed = _SURPRISE_OF_A_COPY if len(ours) == len(theirs) else SURPRISE
    is_copy = count == len(smaller) and (
        surprise_of_containing(larger, smaller) >= needed or _come_in_the_same_order(smaller, larger)
    )
    if is_copy or (_agree_often(smaller, larger) and not _agree_by_luck(ours, theirs, columns(new), columns(old))):
        return count
    return 0


def are_held(new: Marks, old: Marks) -> NDArray[np.bool_]:
    """Each old row accounts for one new row, so a row that now comes once more often is new once: the last time."""
    order, old = np.argsort(new, kind="stable"), np.sort(old)
    ordered = new[order]
    copy = np.arange(len(new)) - np.searchsorted(ordered, ordered)
    held = np.empty(len(new), bool)
    held[order] = copy < np.searchsorted(old, ordered, "right") - np.searchsorted(old, ordered)
    return held


def _agree_often(smaller: Marks, larger: Marks) -> bool:
    """How often a fresh row would agree is how often one of the larger table's own rows has a twin."""
    alone = int((np.unique(larger, return_counts=True)[1] == 1).sum())
    chance = rate(len(larger) - alone, len(larger))
    return are_the_same_rows(count_among(smaller, larger), len(smaller), chance, _LEAST_SHARE)


def _agree_by_luck(new: Marks, old: Marks, new_columns: Iterator[Marks], old_columns: Iterator[Marks]) -> bool:
    """Whether a column agrees no more often than another row's value would, where the others agree.

    So it is in monthly snapshots with no date: the same people with the same traits, and a count that comes up again.
    """
    draw = np.random.default_rng(0)
    tried, others = (draw.choice(len(new), min(len(new), _TRIED), replace=False) for _ in range(2))
    hits = count_among(new[tried], old)
    for place, (ours, theirs) in enumerate(zip(new_columns, old_columns, strict=True)):
        rest = new[tried] - in_place(ours[tried], place)
        by_luck = count_among(rest + in_place(ours[others], place), old)
        if by_luck >= _ALIKE * hits and hits <= _ALIKE * count_among(rest, old - in_place(theirs, place)):
            return True
    return False


def _come_in_the_same_order(smaller: Marks, larger: Marks) -> bool:
    if len(smaller) < 2 * _RUN:
        return False
    ours, theirs = (row_marks(rows[at : len(rows) - _RUN + at] for at in range(_RUN)) for rows in (smaller, larger))
    # Runs of sorted files agree anyway, but few of them differ from one another.
    return count_among(np.unique(ours), theirs) > len(ours) / 2


def _are_of_several(held: NDArray[np.bool_], new: Sequence[Path], schema: Schema, scratch: Scratch) -> bool:
    if held.all() or not schema.person:
        return True
    return len(np.unique(stored_marks(new, schema[schema.person], scratch)[held])) > 1
