"""A provider's Parquet file as a table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.data.source import Progress
from mechanisms.data.text_table import CELLS_A_BATCH, MAX_FILE_BYTES, TextBatch, TextTable, as_text
from mechanisms.data.wording import quoted
from mechanisms.errors import InputError

MAX_PARQUET_ROWS = 500_000_000
_STORED_ROWS_A_BATCH = 500_000


class ParquetTable(TextTable):
    place = "row"

    def __init__(self, source: Path, progress: Progress) -> None:
        self._source, self._progress = source, progress
        with _refusing_damage(), source.open("rb") as file:
            parquet = pq.ParquetFile(file)
            self._stored, metadata = parquet.schema_arrow, parquet.metadata
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        if metadata.num_rows > MAX_PARQUET_ROWS or unpacked > MAX_FILE_BYTES:
            raise InputError(
                f"The file unpacks to more than the limit of {MAX_PARQUET_ROWS:,} rows or "
                f"{MAX_FILE_BYTES / 1e9:.0f} GB. Upload it in parts.",
                "file",
            )
        if len(set(self._stored.names)) < len(self._stored.names):
            raise InputError("Two columns of the Parquet file have the same name. Rename one.", "file")
        super().__init__(self._stored.names)
        self.names = [name for name in self.names if not pa.types.is_nested(self._type(name))]

    def require(self, names: Sequence[str]) -> None:
        super().require(names)
        for name in names:
            if pa.types.is_nested(self._type(name)):
                raise InputError(f"Column {quoted(name)} holds lists or records. Flatten it or leave it out.", "schema")

    def is_typed(self, name: str) -> bool:
        return pa.types.is_primitive(self._type(name)) or pa.types.is_decimal(self._type(name))

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._batches(names, min(100_000, CELLS_A_BATCH // len(names)), as_text)

    def stored_batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._batches(names, min(_STORED_ROWS_A_BATCH, 4 * CELLS_A_BATCH // len(names)), _readable)

    def _batches(self, names: Sequence[str], size: int, convert: Callable[[pa.Array], pa.Array]) -> Iterator[TextBatch]:
        stored = [self._stored.names[self.position(name)] for name in names]
        start = 1
        with _refusing_damage(), self._source.open("rb") as file:
            # As dictionaries, so that a huge value that repeats is cut before it is copied.
            parquet = pq.ParquetFile(file, read_dictionary=stored, pre_buffer=False)
            for batch in parquet.iter_batches(size, columns=stored):
                rows = pa.array(np.arange(start, start + batch.num_rows))
                yield TextBatch(rows, [convert(batch[name]) for name in stored])
                start += batch.num_rows
                self._progress((start - 1) / parquet.metadata.num_rows)

    def _type(self, name: str) -> pa.DataType:
        return self._stored.types[self.position(name)]


def _readable(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        texts = pa.concat_arrays([as_text(column.dictionary), pa.array([""])])
        return pa.DictionaryArray.from_arrays(column.indices.cast(pa.int32()).fill_null(len(texts) - 1), texts)
    is_plain = (
        pa.types.is_integer(column.type) or pa.types.is_float64(column.type) or pa.types.is_timestamp(column.type)
    )
    return column if is_plain else as_text(column)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError(
            "The Parquet file is cut short or damaged, or holds bytes that are not UTF-8 text. Export it again.", "file"
        ) from None
