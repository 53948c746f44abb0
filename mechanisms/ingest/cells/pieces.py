"""Cutting rows into pieces by their bytes, since a row may take ten of them or a million."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.text_table import TextBatch

BYTES_A_PIECE = 48 * 2**20  # a few copies of one are in memory at a time; smaller ones slow a wide table down
_BYTES_A_CELL = 8


def pieces(row_bytes: np.ndarray) -> Iterator[slice]:
    """Runs of rows, each within one row of `BYTES_A_PIECE`. No rows make one empty run."""
    starts = np.cumsum(row_bytes) - row_bytes
    cuts = (np.flatnonzero(np.diff(starts // BYTES_A_PIECE)) + 1).tolist()
    return map(slice, [0, *cuts], [*cuts, len(row_bytes)])


def pieces_of(batch: TextBatch) -> Iterator[TextBatch]:
    for rows in pieces(decoded_bytes(batch.columns, len(batch.lines))):
        yield TextBatch(batch.lines[rows], [column[rows] for column in batch.columns])


def decoded_bytes(columns: Iterable[pa.Array], rows: int) -> np.ndarray:
    """What each row takes once a dictionary's texts are copied into it."""
    sizes = np.zeros(rows, np.int64)
    for column in columns:
        sizes += _BYTES_A_CELL
        is_coded = pa.types.is_dictionary(column.type)
        values = column.dictionary if is_coded else column
        if values.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            lengths = pc.binary_length(values)
            sizes += np.asarray((lengths.take(column.indices) if is_coded else lengths).fill_null(0))
    return sizes
