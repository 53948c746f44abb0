"""Cutting rows into pieces by their bytes, since a row may take ten of them or a million."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.text_table import TextBatch

BYTES_A_PIECE = 48 * 2**20  # a few copies of one are in memory at a time; smaller ones slow a wide table down
_BYTES_A_CELL = 8
_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def pieces(row_bytes: np.ndarray) -> Iterator[slice]:
    """Runs of rows, each within one row of `BYTES_A_PIECE`. No rows make one empty run."""
    starts = np.cumsum(row_bytes) - row_bytes
    cuts = (np.flatnonzero(np.diff(starts // BYTES_A_PIECE)) + 1).tolist()
    return map(slice, [0, *cuts], [*cuts, len(row_bytes)])


def pieces_of(batch: TextBatch) -> Iterator[TextBatch]:
    for rows in slices_of(batch.columns, len(batch.lines)):
        yield TextBatch(batch.lines[rows], [column[rows] for column in batch.columns])


def slices_of(columns: Sequence[pa.Array], rows: int) -> Iterable[slice]:
    """As `pieces`. The longest texts mostly show at a glance that one is enough."""
    longest = sum(pc.max(lengths).as_py() or 0 for lengths in map(_lengths, columns) if lengths is not None)
    if rows * (_BYTES_A_CELL * len(columns) + longest) <= BYTES_A_PIECE:
        return [slice(0, rows)]
    return pieces(decoded_bytes(columns, rows))


def total_bytes(columns: Sequence[pa.Array]) -> int:
    """The sum of `decoded_bytes`."""
    return sum(_BYTES_A_CELL * len(column) + int(_text_bytes(column).sum()) for column in columns)


def decoded_bytes(columns: Iterable[pa.Array], rows: int) -> np.ndarray:
    """What each row takes once a dictionary's texts are copied into it."""
    sizes = np.zeros(rows, np.int64)
    for column in columns:
        sizes += _BYTES_A_CELL + _text_bytes(column)
    return sizes


def _text_bytes(column: pa.Array) -> np.ndarray:
    if (lengths := _lengths(column)) is None:
        return np.zeros(1, np.int64)
    lengths = lengths.take(column.indices) if pa.types.is_dictionary(column.type) else lengths
    return np.asarray(lengths.fill_null(0) if lengths.null_count else lengths)


def _lengths(column: pa.Array) -> pa.Array | None:
    """Of its texts, or those of its dictionary."""
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    return pc.binary_length(values) if values.type in _TEXTS else None
