"""A provider's Parquet file as a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import MAX_FILE_BYTES, TextBatch
from mechanisms.ingest.formats.parquet_batches import open_parquet, read_batches
from mechanisms.ingest.formats.typed_table import MAX_TYPED_ROWS, Conversion, TypedTable
from mechanisms.schema.model import Schema
from mechanisms.wording import quoted


class ParquetTable(TypedTable):
    def __init__(self, source: Source, schema: Schema | None) -> None:
        self._source, self._progress = source.path, source.progress
        with _refusing_damage(), source.path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            self._stored, metadata = parquet.schema_arrow, parquet.metadata
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        if not source.is_local and (metadata.num_rows > MAX_TYPED_ROWS or unpacked > MAX_FILE_BYTES):
            raise InputError(
                f"The file unpacks to more than the limit of {MAX_TYPED_ROWS:,} rows or "
                f"{MAX_FILE_BYTES / 1e9:.0f} GB. Upload it in parts.",
                "file",
            )
        if len(set(self._stored.names)) < len(self._stored.names):
            raise InputError("Two columns of the Parquet file have the same name. Rename one.", "file")
        super().__init__(self._stored.names, schema)
        self.names = [name for name in self.names if not pa.types.is_nested(self._type(name))]

    def require(self, names: Sequence[str]) -> None:
        super().require(names)
        for name in names:
            if pa.types.is_nested(self._type(name)):
                raise InputError(f"Column {quoted(name)} holds lists or records. Flatten it or leave it out.", "schema")

    def is_typed(self, name: str) -> bool:
        return pa.types.is_primitive(self._type(name)) or pa.types.is_decimal(self._type(name))

    def _read(self, positions: list[int], size: int) -> Iterator[list[pa.Array]]:
        stored = [self._stored.names[at] for at in positions]
        plain = [name for name in stored if not pa.types.is_nested(self._stored.field(name).type)]
        rows = 0
        with _refusing_damage(), self._source.open("rb") as file:
            parquet = open_parquet(file, plain)
            for batch in read_batches(parquet, plain, size):
                yield [batch[name] if name in plain else pa.nulls(batch.num_rows) for name in stored]
                rows += batch.num_rows
                self._progress(rows / parquet.metadata.num_rows)

    def _batches(self, names: Sequence[str], rows: int, convert: Conversion, sifts: bool) -> Iterator[TextBatch]:
        with _refusing_damage():  # bytes that are no text show only as they are converted
            yield from super()._batches(names, rows, convert, sifts)

    def _type(self, name: str) -> pa.DataType:
        return self._stored.types[self.position(name)]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError(
            "The Parquet file is cut short or damaged, or holds bytes that are not UTF-8 text. Export it again.", "file"
        ) from None
