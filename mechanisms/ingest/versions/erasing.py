"""Reading a list of people, and taking their rows out of a stored partition."""

import csv
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mechanisms.errors import InputError
from mechanisms.ingest.cells.text_table import name_key, plain_ids, tidied
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_columns
from mechanisms.ingest.formats.track_paths import RULES
from mechanisms.ingest.likeness.marks import among, digests, stored_column, stored_rows
from mechanisms.ingest.versions.concerns import KeptOut
from mechanisms.ingest.workspace import scratch_space
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import COMPRESSION, ROWS_A_GROUP
from mechanisms.wording import counted, quoted

MAX_PEOPLE = 100_000
_IDS_SHOWN = 10


def texts_in_file(path: Path, schema: Schema) -> list[str]:
    """The person column of a table that has one, or else one id a line."""
    assert schema.person
    try:
        table = open_columns(path, [schema.person], schema)
    except InputError as error:
        if error.field not in ("schema", "encoding"):
            raise
        return _bare_list(path, schema.person)
    texts: list[str] = []
    for batch in table.every_row([schema.person]):
        texts += batch.columns[0].to_pylist()
        _check_count(texts, "file")
    return texts


def read_people(texts: list[str], schema: Schema, field: str) -> list[set[str]]:
    """For each person, the ids under which ingest could have stored them."""
    assert schema.person
    _check_count(texts, field)
    reader = ColumnReader(schema[schema.person], schema)
    ids = set(reader.read_ids(tidied(pa.array(texts, pa.string()))).to_pylist()) - {None}
    if not ids:
        raise InputError(f"The list names no one. Give ids from the column {quoted(schema.person)}.", field)
    from_paths = schema.mobility is not None and name_key(schema.person) in RULES
    return [{each, name_key(each)} if from_paths else {each} for each in ids]


def copy_without(partition: Path, person: str, ids: set[str], copy: Path) -> tuple[set[str], int]:
    """The ids that it holds, and the rows that others have. It writes the copy only if there are some of each."""
    wanted = plain_ids(pa.array(ids, pa.string()))
    with pq.ParquetFile(partition) as file:
        at = file.schema_arrow.get_field_index(person)
        people = plain_ids(file.reader.read_column(at))
        theirs = people.filter(pc.is_in(people, wanted))
        left = len(people) - len(theirs)
        if len(theirs) and left:
            with pq.ParquetWriter(copy, file.schema_arrow, compression=COMPRESSION) as writer:
                for batch in file.iter_batches(ROWS_A_GROUP):
                    writer.write_batch(batch.filter(pc.invert(pc.is_in(plain_ids(batch.column(at)), wanted))))
    return set(theirs.unique().to_pylist()), left


def find_erased(partitions: Sequence[Path], schema: Schema, erased: set[int], key: str) -> KeptOut | None:
    """Whom `without_erased` would leave out."""
    if not (erased and schema.person):
        return None
    wanted, rows, found = np.fromiter(erased, np.uint64), 0, []
    for partition in partitions:
        column = stored_column(partition, schema.person)
        theirs = _erased_among(column.dictionary, wanted, key)
        rows += len(column.filter(pc.is_in(column, theirs)))
        found += theirs.to_pylist()
    return KeptOut(rows=rows, people=len(found), some_ids=sorted(found)[:_IDS_SHOWN]) if found else None


def _erased_among(ids: pa.Array, erased: NDArray[np.uint64], key: str) -> pa.Array:
    with scratch_space() as scratch:
        return ids.filter(among(digests(ids, scratch, key), erased))


def without_erased(
    partitions: Sequence[Path], schema: Schema, erased: set[int], key: str, into: Path
) -> tuple[list[Path], list[str]]:
    """New partitions without the people whose keyed digests are `erased`, and a note for the provider."""
    if not (erased and schema.person):
        return list(partitions), []
    wanted, kept, people = np.fromiter(erased, np.uint64), [], 0
    for partition in partitions:
        ids = stored_column(partition, schema.person).dictionary
        if not (theirs := set(_erased_among(ids, wanted, key).to_pylist())):
            kept.append(partition)
        elif copy_without(partition, schema.person, theirs, into / partition.name)[1]:
            kept.append(into / partition.name)
        people += len(theirs)
    way_out = "If they have consented again, or were erased by mistake, readmit them and send the file again."
    if not kept:
        raise InputError(f"Everyone in this file was erased before. {way_out}", "file")
    rows = counted(stored_rows(partitions) - stored_rows(kept), "row")
    return kept, [f"Then left out {rows} of {counted(people, 'person')} whom you erased. {way_out}"] if people else []


def digests_of(people: Iterable[Iterable[str]], key: str) -> list[int]:
    """For every spelling that `read_people` gave. The order says nothing."""
    ids = plain_ids(pa.array([each for spellings in people for each in spellings], pa.string()))
    with scratch_space() as scratch:
        return sorted(set(digests(ids, scratch, key).tolist()))


def _bare_list(path: Path, person: str) -> list[str]:
    refusal = InputError(f"Give UTF-8 text with one id a line, or a table with the column {quoted(person)}.", "file")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            filled = ([cell for cell in row if cell.strip()] for row in csv.reader(file))
            rows = list(islice(filter(None, filled), MAX_PEOPLE + 1))
    except (UnicodeDecodeError, csv.Error):
        raise refusal from None
    if any(len(row) > 1 for row in rows):
        raise refusal
    return [row[0] for row in rows]


def _check_count(texts: list[str], field: str) -> None:
    if len(texts) > MAX_PEOPLE:
        raise InputError(f"The list is longer than the limit of {MAX_PEOPLE:,} ids. Send it in parts.", field)
