"""Reading a Parquet file in bounded memory, however wide it is and however tall its row groups are."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.ingest.cells.pieces import BYTES_A_PIECE, slices_of

_COLUMNS_A_BAND = 50  # Arrow holds up to 3 MB of pages for each column that it is reading
_BYTES_READ_ACROSS = 200 * 2**20  # a larger row group is read in bands, which is slower but takes less memory
_BUFFER = 2**16  # without one, a row group's columns are read whole


def open_parquet(file: BinaryIO, columns: list[str]) -> pq.ParquetFile:
    """Text comes as dictionaries, so that a huge value that repeats is cut before it is copied."""
    return pq.ParquetFile(file, read_dictionary=columns, pre_buffer=False, buffer_size=_BUFFER)


def read_batches(parquet: pq.ParquetFile, columns: list[str], most_rows: int) -> Iterator[pa.RecordBatch]:
    """Each is small enough to have its text spelt out."""
    groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
    share = len(columns) / max(parquet.metadata.num_columns, 1)
    widest = max((share * group.total_byte_size / max(group.num_rows, 1) for group in groups), default=0)
    size = max(1, min(most_rows, int(BYTES_A_PIECE / max(widest, 1))))

    def is_bulky(number: int) -> bool:
        return len(columns) > 2 * _COLUMNS_A_BAND and groups[number].total_byte_size > _BYTES_READ_ACROSS

    for bulky, numbers in groupby(range(len(groups)), is_bulky):
        if bulky:
            batches = (batch for number in numbers for batch in _in_bands(parquet, number, columns, size))
        else:
            batches = parquet.iter_batches(size, list(numbers), columns)
        for batch in batches:
            yield from (batch[rows] for rows in slices_of(batch.columns, len(batch)))


def _in_bands(parquet: pq.ParquetFile, group: int, columns: list[str], size: int) -> Iterator[pa.RecordBatch]:
    """A few columns at a time go to a file of their own, and the files are then read side by side."""
    with TemporaryDirectory(prefix="stoa-") as folder, ExitStack() as stack:
        bands = []
        for start in range(0, len(columns), _COLUMNS_A_BAND):
            names, path = columns[start : start + _COLUMNS_A_BAND], str(Path(folder, str(start)))
            layout = pa.schema(map(parquet.schema_arrow.field, names))
            with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, layout) as writer:
                for batch in parquet.iter_batches(size, [group], names):
                    writer.write_batch(batch.select(names))
            bands.append(pa.ipc.open_stream(stack.enter_context(pa.OSFile(path))))
        for parts in zip(*bands, strict=True):
            yield pa.record_batch([column for part in parts for column in part.columns], columns)
