"""The first rows of a file, from which all advice starts."""

from dataclasses import dataclass

import pyarrow as pa

from mechanisms.errors import InputError
from mechanisms.ingest.cells.text_table import NO_ROWS, TextTable

_SAMPLE_CELLS = 2_000_000  # more gives better advice on rare values, and slows the proposal
_SAMPLE_BYTES = 50_000_000  # bounds the memory where cells are long


@dataclass(frozen=True)
class Sample:
    columns: dict[str, pa.ChunkedArray]
    is_whole: bool
    """Whether the file has no more rows."""


def sample(table: TextTable) -> Sample:
    batches = []
    rows = size = 0
    is_whole = True
    for batch in table.batches(table.names):
        batches.append(batch.columns)
        rows += len(batch.lines)
        size += sum(texts.nbytes for texts in batch.columns)
        if rows * len(table.names) >= _SAMPLE_CELLS or size >= _SAMPLE_BYTES:
            is_whole = False
            break
    if not rows:
        table.check_losses(0)
        raise InputError(NO_ROWS, "file")
    rows = min(rows, rows * _SAMPLE_BYTES // max(size, 1))
    columns = zip(table.names, *batches, strict=True)
    return Sample({name: pa.chunked_array(texts)[:rows] for name, *texts in columns}, is_whole)
