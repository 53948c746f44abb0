"""Opens stored raw data. Only the curator's mappers and provider-only modules may import this."""

import os
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.schema.model import Schema, is_text
from mechanisms.storage.layout import FORMAT, FORMAT_KEY, IN_FILE_ORDER
from mechanisms.storage.partition import Partition

Opener = Callable[[], BinaryIO]


def open_partition(schema: Schema, opener: Opener) -> Partition:
    """The file is held compressed, and a column is decoded only when a query asks for it."""
    with opener() as file:
        content = pa.BufferReader(_contents(file))
    text = [field.name for field in schema.fields if is_text(field, schema)]
    parquet = pq.ParquetFile(content, read_dictionary=text)
    metadata = parquet.metadata.metadata or {}
    FORMAT.check(int(metadata.get(FORMAT_KEY.encode(), 1)), "A stored partition")
    positions = {name: at for at, name in enumerate(parquet.schema_arrow.names)}

    def read_column(name: str) -> pa.Array:
        # By position, since Parquet reads a dot in a name as nesting.
        column = parquet.reader.read_column(positions[name])
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which would copy even one

    return Partition(schema, parquet.metadata.num_rows, read_column, content.size(), IN_FILE_ORDER.encode() in metadata)


def _contents(file: Any) -> pa.Buffer:
    """NumPy asks for huge pages, so filling its memory takes a fraction of the time that `bytes` would."""
    file.seek(0, os.SEEK_END)
    content, filled = np.empty(file.tell(), np.uint8), 0
    file.seek(0)
    while count := file.readinto(content[filled:].data):
        filled += count
    return pa.py_buffer(content[:filled])
