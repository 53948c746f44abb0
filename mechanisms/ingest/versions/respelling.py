"""Stored text that a newly declared category stands for, spelt as ingest would now have stored it."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import COMPRESSION


def copy_respelt(partition: Path, before: Schema, after: Schema, copy: Path) -> bool:
    """It writes the copy only if a value changes, such as "RYE" or "7.0" once "Rye" or "7" is declared."""
    wider = [field for field in after.columns if field.constraints.enum != before[field.name].constraints.enum]
    if not wider:
        return False
    with pq.ParquetFile(partition) as file:
        stored = table = file.read()
    for field in wider:
        column = stored[field.name].combine_chunks().dictionary_encode()
        read = ColumnReader(field, after).read(column.dictionary)[0]
        texts = pc.if_else(pc.is_in(read, pa.array(field.constraints.enum)), read, column.dictionary)
        if not texts.equals(column.dictionary):
            table = table.set_column(table.schema.get_field_index(field.name), field.name, texts.take(column.indices))
    if table is not stored:
        pq.write_table(table, copy, compression=COMPRESSION)
    return table is not stored
