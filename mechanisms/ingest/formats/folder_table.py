"""A folder's files as one table. Each is read by its own header, so their columns may stand in any order."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import FolderFile, Progress, Source, unwatched
from mechanisms.ingest.cells.spellings import decimal_mark
from mechanisms.ingest.cells.text_table import TextBatch, TextTable, name_key
from mechanisms.ingest.formats.row_table import RowTable
from mechanisms.ingest.formats.track_table import TrackTable
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, quoted

_FILES_SEEN = 10

Read = Callable[[TextTable], Iterator[TextBatch]]


class FolderTable(TextTable):
    """Its lines are numbered on from one file to the next."""

    def __init__(self, source: Source, open_file: Callable[[Source], TextTable], schema: Schema | None) -> None:
        self._source, self._open_file = source, open_file
        self._number_marks = {
            name_key(field.name): decimal_mark(field) for field in (schema.fields if schema else ()) if field.is_number
        }
        self._starts: list[tuple[int, str, str]] = []
        """For each file that has been begun: the last line before it, its name and its word for a line."""
        self._noted: list[tuple[FolderFile, TextTable]] = []
        with self._opened(source.files[0]) as first:
            self._first = first
        self.names, self.unnamed, self.place = first.names, first.unnamed, first.place
        if schema is None:
            self._check_columns()

    def has(self, name: str) -> bool:
        return self._first.has(name)

    def require(self, names: Sequence[str]) -> None:
        with _blaming(self._source.files[0]):
            _require(self._first, names)

    def is_typed(self, name: str) -> bool:
        return self._first.is_typed(name)

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._joined(names, lambda table: table.batches(names))

    def stored_batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._joined(names, lambda table: table.stored_batches(names))

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._joined(names, lambda table: table.every_row(names))

    def where(self, line: int) -> str:
        before, name, place = self._starts[bisect_left(self._starts, line, key=lambda start: start[0]) - 1]
        return f"{place} {line - before} of {quoted(name)}"

    def notes(self) -> list[str]:
        files_by_note: dict[str, list[str]] = {}
        for file, table in self._noted:
            for note in table.notes():
                files_by_note.setdefault(note, []).append(file.name)
        return [
            f"In {quoted(first)}{f' and in each of {len(others):,} more' if others else ''}: {note}"
            for note, (first, *others) in files_by_note.items()
        ]

    def check_losses(self, people: int) -> None:
        for file, table in self._noted:
            with _blaming(file):
                table.check_losses(people)
        # Each of many small files may lose few people beside the whole folder's, and all of them together most.
        lossy = {file: table for file, table in self._noted if isinstance(table, RowTable) and table.has_lost_people}
        if first := next(iter(lossy), None):
            with _blaming(first):
                lossy[first].check_misshapen(people, list(lossy.values()))

    def _joined(self, names: Sequence[str], read: Read) -> Iterator[TextBatch]:
        self._starts, self._noted = [], []
        before = bytes_read = 0
        for file in self._source.files:
            with self._opened(file, self._progress_of(file, bytes_read)) as table:
                _require(table, names)
                self._check_types(table, names)
                self._starts.append((before, file.name, table.place))
                last = 0
                for batch in read(table):
                    yield TextBatch(pc.add(batch.lines, before), batch.columns)
                    last = batch.lines[-1].as_py()
                if table.notes():
                    self._noted.append((file, table))
            before, bytes_read = before + last, bytes_read + file.size

    def _progress_of(self, file: FolderFile, bytes_before: int) -> Progress:
        return lambda share: self._source.progress((bytes_before + share * file.size) / self._source.size)

    def _check_columns(self) -> None:
        """The first file's are proposed, so some of the others are looked at for any that would be lost."""
        files = self._source.files
        for at in sorted({(len(files) - 1) * number // _FILES_SEEN for number in range(_FILES_SEEN + 1)} - {0}):
            with self._opened(files[at]) as table:
                if more := [name for name in table.names if not self.has(name) and name not in table.unnamed]:
                    raise InputError(
                        f"It has the column {listed(more)}, which {quoted(files[0].name)} lacks. Give all files the "
                        "same columns, or give a schema that names those to keep.",
                        "file",
                    )

    def _check_types(self, table: TextTable, names: Sequence[str]) -> None:
        """A column is read by one rule, and stored numbers have a point whatever the mark of written ones."""
        for name in names:
            if self._number_marks.get(name_key(name), ".") != "." and table.is_typed(name) != self.is_typed(name):
                raise InputError(
                    f"Column {quoted(name)} is {'numbers' if table.is_typed(name) else 'text'} here, and not in "
                    f'{quoted(self._source.files[0].name)}. Save all files alike, or set its decimalChar to ".".',
                    "schema",
                )

    @contextmanager
    def _opened(self, file: FolderFile, progress: Progress = unwatched) -> Iterator[TextTable]:
        with file.opened() as path, _blaming(file):
            table = self._open_file(replace(self._source, path=path, files=(), progress=progress))
            if isinstance(table, TrackTable):
                raise InputError("Tracks are read from a zip. Zip the folder, and give that.", "file")
            yield table


def _require(table: TextTable, names: Sequence[str]) -> None:
    try:
        table.require(names)
    except InputError as error:
        raise InputError(f"{error} If the file does not belong, take it out of the folder.", error.field) from None


@contextmanager
def _blaming(file: FolderFile) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {quoted(file.name)}: {error}", error.field) from None
