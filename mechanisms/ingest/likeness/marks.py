"""Stored values as 64-bit marks, which are equal however a file spelt or typed the value. They are raw data."""

from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mechanisms.ingest.cells.text_table import plain_ids
from mechanisms.ingest.cells.values import FALSE_WORDS, TRUE_WORDS
from mechanisms.ingest.workspace import Scratch
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY
from mechanisms.storage.partition import mix

Marks = NDArray[np.uint64]
MISSING = np.uint64(0)

_NUMBER = r"^-?[0-9]{1,15}(\.[0-9]{1,15})?$"
_UNSURE_BITS = np.uint64(12)  # leaves 12 digits of a fraction, since a spreadsheet saves only 15


def stored_column(partition: Path, name: str) -> pa.Array:
    """Text comes as a dictionary. By position, since Parquet reads a dot in a name as nesting."""
    with pq.ParquetFile(partition) as file:
        column = file.reader.read_column(file.schema_arrow.get_field_index(name)).combine_chunks()
    return column.dictionary_encode() if column.type == pa.string() else column


def stored_rows(partitions: Iterable[Path]) -> int:
    return sum(pq.read_metadata(partition).num_rows for partition in partitions)


def stored_people(partition: Path, schema: Schema) -> NDArray[np.intp]:
    """Each row's person, as a number from 0 that means nothing outside this partition."""
    if not schema.person:
        return np.arange(stored_rows([partition]))
    return np.asarray(stored_column(partition, schema.person).indices, np.intp)


def digests(texts: pa.Array, scratch: Scratch, key: str = "") -> Marks:
    """Half of the MD5 of `key` and each text: the one keyed hash that stays the same and takes millions a second."""
    scratch.db.register("texts", pa.table({"text": texts, "place": np.arange(len(texts))}))
    hashed = scratch.db.execute("SELECT place, md5_number_lower(? || text) AS digest FROM texts", [key]).fetchnumpy()
    scratch.db.unregister("texts")
    found = np.empty(len(texts), np.uint64)
    found[np.asarray(hashed["place"])] = hashed["digest"]
    return found


def marks_of(column: pa.Array, field: Field, scratch: Scratch, as_ids: bool = False) -> Marks:
    """`as_ids` keeps apart texts that are one value but two people, such as 1.1 and 1.10."""
    if pa.types.is_floating(column.type):
        return _of_numbers(column.to_numpy(zero_copy_only=False) * (SECONDS_A_DAY if field.type == "date" else 1))
    encoded = column.dictionary_encode()
    texts = plain_ids(encoded.dictionary)
    if as_ids:
        return digests(texts, scratch)[np.asarray(encoded.indices)]
    for words, digit in ((TRUE_WORDS, "1"), (FALSE_WORDS, "0")):
        texts = pc.if_else(pc.is_in(texts, pa.array(words)), digit, texts)
    is_number = pc.match_substring_regex(texts, _NUMBER)
    marks = _of_numbers(pc.if_else(is_number, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False))
    if len(words_at := np.flatnonzero(~np.asarray(is_number))):
        marks[words_at] = digests(texts.take(words_at), scratch)
    return np.append(marks, MISSING)[np.asarray(encoded.indices.fill_null(-1))]


def stored_marks(partitions: Sequence[Path], field: Field, scratch: Scratch, as_ids: bool = False) -> Marks:
    each = (marks_of(stored_column(partition, field.name), field, scratch, as_ids) for partition in partitions)
    return np.concatenate([np.empty(0, np.uint64), *each])


def row_marks(columns: Iterable[Marks]) -> Marks:
    """One mark for each row. The order of the columns counts."""
    return reduce(np.add, (in_place(column, place) for place, column in enumerate(columns)))


def in_place(column: Marks, place: int) -> Marks:
    """What a column adds to its rows' marks."""
    return mix(column + np.uint64(place))


def among(marks: Marks, others: Marks) -> NDArray[np.bool_]:
    """As `np.isin`, by hashing, which is several times faster here."""
    return np.asarray(pc.is_in(pa.array(marks), pa.array(others)))


def count_among(few: Marks, many: Marks) -> int:
    """How many of the first are among the second. Only the first are put in a hash table."""
    return int(among(few, many[among(many, few)]).sum())


def _of_numbers(numbers: np.ndarray) -> Marks:
    bits = (numbers + 0.0).view(np.uint64)
    rounded = (bits + (np.uint64(1) << (_UNSURE_BITS - np.uint64(1)))) >> _UNSURE_BITS << _UNSURE_BITS
    return np.where(np.isnan(numbers), MISSING, mix(np.where(numbers == np.floor(numbers), bits, rounded)))
