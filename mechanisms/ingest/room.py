"""The disk space that reading a file will take, foreseen from its first rows."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir

from mechanisms.errors import InputError
from mechanisms.ingest.cells.pieces import BYTES_A_PIECE
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import MAX_EXPANSION
from mechanisms.ingest.formats.recognising import is_slow_to_open, open_columns
from mechanisms.schema.model import Schema, is_text
from mechanisms.wording import in_bytes

_NUMBER, _ENTRY = 8, 18  # bytes; an entry in a pile has its person's id too
_ROWS_SEEN = BYTES_A_PIECE // 32  # as many as location records are piled at once
_LOCATIONS = 1.2  # piles go as partitions come
_TABLE = 2.5  # its rows as read, as grouped and as stored, of which the first and last are compressed
_STORED = 4  # times the size of an earlier version's partitions


def room_needed(source: Source, schema: Schema) -> int:
    """Bytes, beside the file's own. 0 where only reading it whole would tell, or where ingest will refuse it."""
    with suppress(InputError):
        if not is_slow_to_open(source):
            return int(_bytes_of_rows(source, schema) * (_LOCATIONS if schema.mobility else _TABLE))
    return 0


def room_for_version(own: int, stored: int) -> int:
    """Its review reads the file a first time, and an append writes the `stored` bytes anew."""
    return 2 * own + _STORED * stored


def may_lack_room(source: Source, stored: int = 0, folders: Sequence[Path] = ()) -> bool:
    """False where no estimate is worth its time."""
    return MAX_EXPANSION * (source.size + stored) > _free(folders)


def check_room(needed: int, folders: Sequence[Path] = ()) -> None:
    """In these folders, and in the temporary one."""
    free = _free(folders)
    if needed > free:
        raise InputError(
            f"Reading this takes about {in_bytes(needed)} of disk space, and {in_bytes(free)} is free. "
            "Have the disk cleared or enlarged, or leave out some columns or some of the people.",
            "file",
        )


def _bytes_of_rows(source: Source, schema: Schema) -> float:
    shares = [0.0]
    texts = [field.name for field in schema.fields if is_text(field, schema)]
    read = texts or [schema.fields[0].name]
    rows = size = 0
    people: set[str] = set()
    for batch in open_columns(replace(source, progress=shares.append), read, schema).batches(read):
        # A reader reports a batch's progress only once it is asked for the next.
        if shares[-1] and (rows >= _ROWS_SEEN or size >= BYTES_A_PIECE):
            break
        rows += len(batch.lines)
        size += _NUMBER * (len(schema.fields) - len(texts)) * len(batch.lines)
        for name, column in zip(texts, batch.columns, strict=False):
            if schema.mobility and name == schema.person:
                people.update(column.unique().to_pylist())
            else:
                size += column.nbytes
    else:
        shares.append(1)
    return (size + sum(len(person) + _ENTRY for person in people)) / shares[-1]


def _free(folders: Sequence[Path]) -> int:
    return min(shutil.disk_usage(folder).free for folder in (Path(gettempdir()), *folders))
