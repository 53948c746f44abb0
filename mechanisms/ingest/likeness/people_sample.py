"""A share of a data set's people, as marks, for comparing with another's. It is raw data, and is never kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.text_table import plain_ids
from mechanisms.ingest.likeness.marks import Marks, marks_of, stored_column, stored_rows
from mechanisms.ingest.workspace import scratch_space
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import mix

_MOST_CELLS = 4_000_000  # more finds smaller overlaps in large tables, and takes longer for each data set compared
_MOST_COLUMNS = 100  # more can match more files, and each takes memory and time to compare
_ROWS_READ = 500_000  # more find a smaller overlap, and take more memory
_SPARSE = 50  # numbers so far apart meet another file's by chance for one person in 50
_LONG_TEXT = 12  # letters: shorter ids of unrelated files match more often by chance


@dataclass(frozen=True)
class Sample:
    columns: dict[str, Marks]
    person: str | None
    counters: frozenset[str]
    """The columns that merely run 1, 2, 3, as those of any other file may."""
    has_distinctive_ids: bool
    share: float
    """Of the data set's people."""

    @cached_property
    def owners(self) -> Marks:
        return self.columns[self.person] if self.person else np.arange(len(self), dtype=np.uint64)

    @cached_property
    def one_row_each(self) -> np.ndarray:
        """Picked by the row's place, and kept in the stored order."""
        shuffled = np.argsort(mix(np.arange(len(self), dtype=np.uint64)))
        return np.sort(shuffled[np.unique(self.owners[shuffled], return_index=True)[1]])

    @cached_property
    def frequencies(self) -> dict[str, tuple[Marks, np.ndarray]]:
        """Each column's values in order, with their shares of the rows."""
        counted = {name: np.unique(marks, return_counts=True) for name, marks in self.columns.items()}
        return {name: (values, counts / len(self)) for name, (values, counts) in counted.items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def enough_partitions(partitions: Iterable[Path]) -> list[Path]:
    """People go to partitions by a hash, so the first few are a fair sample. No more are asked for."""
    enough, rows = [], 0
    for partition in partitions:
        enough.append(partition)
        if (rows := rows + stored_rows([partition])) >= _ROWS_READ:
            break
    return enough


def sample_of(partitions: Sequence[Path], schema: Schema, out_of: int) -> Sample:
    """From the first `partitions` of a data set that has `out_of` of them."""
    fields = sorted(schema.fields, key=lambda field: field.name != schema.person)[:_MOST_COLUMNS]
    rows, read = stored_rows(partitions), len(partitions) / out_of
    kept = min(1.0, _MOST_CELLS / (rows * len(fields)))
    columns, counters, is_distinctive, wanted = {}, set(), False, None
    with scratch_space() as scratch:
        for field in fields:
            column = pa.chunked_array([stored_column(each, field.name) for each in partitions]).combine_chunks()
            marks = marks_of(column, field, scratch)
            if wanted is None:
                draws = mix(marks if schema.person else np.arange(rows, dtype=np.uint64))
                wanted = (draws <= kept * 2.0**64) | (draws == draws.min())
            columns[field.name] = marks[wanted]
            if field.name == schema.person:
                is_distinctive = are_distinctive(column.dictionary, read)
            if _is_counter(column, read):
                counters.add(field.name)
    return Sample(columns, schema.person, frozenset(counters), is_distinctive, read * kept)


def are_distinctive(ids: pa.Array, share: float) -> bool:
    """Whether different people would not be given the same ones. `ids` are that `share` of all, each once."""
    some = plain_ids(ids[:10_000])
    if _mostly(pc.match_substring(some, "@")):
        return True
    stems = pc.replace_substring_regex(some, r"\d+", "")
    if len(stems.unique()) > len(some) / 2 and _mostly(pc.greater_equal(pc.utf8_length(some), _LONG_TEXT)):
        return True
    gaps = np.diff(_numbers_in(ids))
    # Round gaps come from ids such as a household's number and a member's.
    return len(gaps) > 0 and np.median(gaps) * share >= _SPARSE and np.mean(gaps % 10 == 0) < 0.5


def _is_counter(column: pa.Array, share: float) -> bool:
    """Such as a row's number, an order's or the day of a daily series: seldom repeated, and evenly spaced."""
    is_text = pa.types.is_dictionary(column.type)
    values = column.dictionary if is_text else column.drop_null().unique()
    if len(values) <= max(2, len(column) / 2):
        return False
    gaps = np.diff(_numbers_in(values) if is_text else np.sort(values.to_numpy()))
    return len(gaps) > len(values) / 2 and np.mean(np.isclose(gaps, gaps.min())) >= 0.9 * share


def _numbers_in(texts: pa.Array) -> np.ndarray:
    """The different numbers that their last digits make, in order."""
    digits = pc.utf8_slice_codeunits(pc.replace_substring_regex(texts, "[^0-9]+", ""), -15)
    return np.unique(digits.filter(pc.not_equal(digits, "")).cast(pa.int64()).to_numpy())


def _mostly(truths: pa.Array) -> bool:
    return bool(np.asarray(truths).mean() > 0.5)
