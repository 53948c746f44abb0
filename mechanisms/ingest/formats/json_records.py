"""The keys and values of JSON records, many at once. No record has a say in how another is read."""

import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats.text_lines import MAX_LINE_LENGTH, Lines, check_encoding, check_packing, open_text
from mechanisms.ingest.workspace import scratch_space
from mechanisms.threads import THREADS, worked_ahead

MAX_DEPTH = 4  # deeper makes columns of more nested keys, at more work for each record
_BLOCK_LENGTH = 8_000_000  # characters: more spreads each query's overhead, and takes more memory
_RECORDS_A_BLOCK = 50_000  # likewise, for a file that is one array


@dataclass(frozen=True)
class Records:
    lines: np.ndarray
    """Where each record is in the file."""
    broken: np.ndarray
    """The lines that are no record."""
    owners: np.ndarray
    """For each entry, its record's place in `lines`."""
    keys: pa.DictionaryArray
    """Those of a record within a record are joined by a point, as in `address.town`."""
    values: pa.Array


def read_records(source: Source, is_array: bool, threads: int = THREADS) -> Iterator[Records]:
    """With no `threads`, no more is parsed than is taken."""
    check_packing(source)
    with scratch_space() as scratch:
        scratch.db.execute("SET preserve_insertion_order = true")
        blocks = _numbered(_elements(source, scratch.db.cursor()) if is_array else _lines(source))

        def parsed(block: tuple[pa.Array, int]) -> Records:
            with scratch.db.cursor() as db:
                return _parsed(*block, db)

        yield from worked_ahead(parsed, blocks, threads) if threads else map(parsed, blocks)


def _numbered(blocks: Iterator[pa.Array]) -> Iterator[tuple[pa.Array, int]]:
    start = 1
    for texts in blocks:
        yield texts, start
        start += len(texts)


def _lines(source: Source) -> Iterator[pa.Array]:
    lines = Lines(source, _BLOCK_LENGTH)
    while block := lines.block():
        try:
            block.encode()
        except UnicodeEncodeError:
            for number, line in enumerate(io.StringIO(block, newline=""), lines.taken + 1):
                check_encoding(line, number, source)
        lines.taken += block.count("\n")
        ended = block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block
        yield pc.split_pattern(pa.array([ended.removesuffix("\n")]), "\n").flatten()
        source.progress(lines.share_read)


def _elements(source: Source, db: duckdb.DuckDBPyConnection) -> Iterator[pa.Array]:
    with TemporaryDirectory(prefix="stoa-") as folder:
        # DuckDB reads only UTF-8, and would take a file's own name for a pattern.
        copy = Path(folder) / "records.json"
        with open_text(source) as given, copy.open("w", encoding="utf-8", newline="") as file:
            shutil.copyfileobj(given, file)
        query = "SELECT json::VARCHAR FROM read_json_objects(?, format = 'array', maximum_object_size = ?)"
        size, read = copy.stat().st_size, 0
        try:
            batches = db.sql(query, params=[str(copy), MAX_LINE_LENGTH]).to_arrow_reader(_RECORDS_A_BLOCK)
            for batch in batches:
                yield batch.column(0)
                read += batch.nbytes
                source.progress(min(1, read / size))
        except (duckdb.Error, OSError, pa.ArrowException):
            raise InputError(
                "The JSON array is cut short or is not valid JSON. Export it again, or give one record a line.", "file"
            ) from None
    source.progress(1)


def _parsed(texts: pa.Array, start: int, db: duckdb.DuckDBPyConnection) -> Records:
    objects = _as_objects(texts, db)
    is_record, is_blank = np.asarray(objects.is_valid()), np.asarray(pc.match_substring_regex(texts, r"^\s*$"))
    lines = np.arange(start, start + len(texts))
    owners, keys, values = _entries(objects.filter(is_record), db, MAX_DEPTH)
    return Records(lines[is_record], lines[~is_record & ~is_blank], owners, keys.dictionary_encode(), values)


def _as_objects(texts: pa.Array, db: duckdb.DuckDBPyConnection) -> pa.Array:
    """The keys and the values of each text, or null if it is no object."""
    entries = "{keys: json_keys(text), texts: json_extract_string(text, '$.*')}"
    query = rf"CASE WHEN regexp_matches(text, '^\s*\{{') AND json_valid(text) THEN {entries} END"
    return db.from_arrow(pa.table({"text": texts})).select(query).to_arrow_table().column(0).combine_chunks()


def _entries(objects: pa.Array, db: duckdb.DuckDBPyConnection, depth: int) -> tuple[np.ndarray, pa.Array, pa.Array]:
    owners = np.asarray(pc.list_parent_indices(objects.field("keys")))
    keys, values = (lists.flatten() for lists in objects.flatten())
    nested = np.flatnonzero(pc.starts_with(values, "{").fill_null(False))
    if depth == 1 or not len(nested):
        return owners, keys, values
    inner = _as_objects(values.take(nested), db)
    nested = nested[np.asarray(inner.is_valid())]
    within, inner_keys, inner_values = _entries(inner.drop_null(), db, depth - 1)
    plain, parents = np.delete(np.arange(len(keys)), nested), nested[within]
    inner_keys = pc.binary_join_element_wise(keys.take(parents), inner_keys, ".")
    order = np.argsort(np.concatenate([plain, parents]), kind="stable")
    return (
        np.concatenate([owners[plain], owners[parents]])[order],
        pa.concat_arrays([keys.take(plain), inner_keys]).take(order),
        pa.concat_arrays([values.take(plain), inner_values]).take(order),
    )
