"""Separated text as a table. Each row is read by the header alone."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from mechanisms.errors import InputError
from mechanisms.ingest.cells.many_texts import coded_if_repeating, decoded, joined, which
from mechanisms.ingest.cells.source import ENCODINGS, UTF_8, Source
from mechanisms.ingest.cells.text_table import CELLS_A_BATCH, TextBatch, tidied
from mechanisms.ingest.formats.header import read_records, text_header
from mechanisms.ingest.formats.plain_quotes import has_plain_quotes
from mechanisms.ingest.formats.row_names import FEWEST_PEOPLE, FULL_SHARE, unclear_layout, with_row_names
from mechanisms.ingest.formats.row_table import Row, RowTable
from mechanisms.ingest.formats.text_lines import Lines, check_encoding, check_packing
from mechanisms.ingest.formats.totals import may_hold_label
from mechanisms.schema.model import Schema

_LETTERS_A_CELL = 6  # a guess, which only sizes a batch
_STORED_BATCHES = 2  # in one, where the whole file is read; more spreads overhead, and one odd row slows more rows
_OTHER_SEPARATORS = ",;|"  # which may trail the values of a lone column
_MOST_TRAILING = 100  # lines with more separators at their end are read the slow way
_ROW_NAMES = "Took each row's first field for a row name, as R writes them, since the header has one field fewer."


@dataclass(frozen=True)
class _PlainRows:
    """A block in which each line is a whole row that the rules for rows would keep, unless it is one of totals."""

    columns: dict[int, pa.Array]
    has_exact_width: bool
    may_hold_totals: bool


class CsvTable(RowTable):
    def __init__(self, source: Source, names: Sequence[str], schema: Schema | None) -> None:
        super().__init__(with_row_names(text_header(source, names), source, schema), schema)
        self._source = source

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return (
            TextBatch(batch.lines, list(map(decoded, batch.columns))) for batch in self._coded(names, CELLS_A_BATCH)
        )

    def stored_batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._coded(names, _STORED_BATCHES * CELLS_A_BATCH)

    def _coded(self, names: Sequence[str], cells: int) -> Iterator[TextBatch]:
        if not self._header.has_row_names:
            yield from self._batches(names, cells)
            return
        # Were there no row names, the person would be in the column before.
        at = self.position(self._person) if self._person and self.has(self._person) else None
        either = [] if at is None else [self._all_names[at], self._all_names[at - 1]]
        for batch in self._batches([*names, self._all_names[-1], *either], cells):
            last, *ids = map(decoded, batch.columns[len(names) :])
            for owners, (everyone, full) in zip(ids or [batch.lines], self._owners, strict=False):
                if len(everyone) < CELLS_A_BATCH:
                    everyone.update(owners.unique().to_pylist())
                if len(full) < CELLS_A_BATCH:
                    full.update(owners.filter(pc.not_equal(last, "")).unique().to_pylist())
            yield TextBatch(batch.lines, batch.columns[: len(names)])

    def rows(self) -> Iterator[Row]:
        lines = self._lines_below_header(CELLS_A_BATCH)
        while lines.put_back(lines.block()):
            yield from self._records(lines)

    def notes(self) -> list[str]:
        encoding = self._source.encoding
        return [
            *([] if encoding == UTF_8 else [f"Read the text as {ENCODINGS[encoding]}."]),
            *([_ROW_NAMES] if self._header.has_row_names else []),
            *super().notes(),
        ]

    def check_losses(self, people: int) -> None:
        super().check_losses(people)
        # The first rows chose the layout, and all of them must bear it out.
        if self._header.has_row_names:
            is_unclear = any(len(full) < FULL_SHARE * len(everyone) for everyone, full in self._owners)
        else:
            is_unclear = min(map(len, self._misshapen_owners)) >= FEWEST_PEOPLE and self._surplus > self._exact
        if is_unclear:
            raise unclear_layout(self._written_width)

    def _start_reading(self) -> None:
        super()._start_reading()
        self._owners: list[tuple[set[str | int], set[str | int]]] = [(set(), set()), (set(), set())]
        """With row names and without: the people, and those of them whose last field is ever filled."""
        self._exact = self._surplus = 0
        """Rows with just the header's fields, and rows with a value in one more."""

    def _batches(self, names: Sequence[str], cells: int) -> Iterator[TextBatch]:
        self._start_reading()
        lines = self._lines_below_header(cells)
        wanted = [self.position(name) for name in names]
        positions = {0, *wanted, *self._totals.positions}
        for block, plain in lines.prepared_blocks(lambda block: self._plain_rows(block, positions)):
            if plain:
                batch = self._plain_batch(plain, lines, wanted)
                yield from [batch] if len(batch.lines) else []
            else:
                lines.put_back(block)
                yield from self._batched(self._records(lines), names)
            self._source.progress(lines.share_read)

    def _lines_below_header(self, cells: int) -> Lines:
        check_packing(self._source)
        lines = Lines(self._source, _LETTERS_A_CELL * cells)
        lines.skip(self._header.last_line)
        return lines

    def _plain_batch(self, plain: _PlainRows, lines: Lines, wanted: list[int]) -> TextBatch:
        first, lines.taken = lines.taken + 1, lines.taken + len(plain.columns[0])
        batch = TextBatch(pa.array(np.arange(first, lines.taken + 1)), [plain.columns[at] for at in wanted])
        self._exact += len(batch.lines) * plain.has_exact_width
        leading = [plain.columns[at] for at in self._totals.positions if plain.may_hold_totals]
        return batch.where(self._totals.sift(batch.lines, leading))

    def _plain_rows(self, block: str, positions: set[int]) -> _PlainRows | None:
        """Many times faster than `_records`. It runs on several threads, ahead of the reading."""
        separator = self._header.separator
        first_line = re.match(r"[^\r\n]*", block)
        width = len(next(read_records([first_line[0] if first_line else ""], separator)))
        if not self._named_width <= width <= self._width + _MOST_TRAILING:
            return None
        keys, trailing = [str(at) for at in range(width)], range(self._width, width)
        used = [keys[at] for at in {*positions, *trailing} if at < width]
        try:
            content = block.encode()
            if b"\0" in content or not has_plain_quotes(content, separator):
                return None
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(content) + 1),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(used, pa.string()), include_columns=used, check_utf8=False
                ),
            )
        except (UnicodeEncodeError, pa.ArrowInvalid):
            return None
        cells = {int(key): joined(table[key]) for key in used}
        if any(pc.any(pc.not_equal(cells[at], "")).as_py() for at in trailing):
            return None
        if self._width == 1:
            cells[0] = pc.utf8_rtrim(cells[0], _OTHER_SEPARATORS)
        columns = {at: _tidied(cells[at]) if at < width else pa.repeat("", len(table)) for at in positions}
        first_name = tidied(pa.array(self._header.cells[:1]))[0]
        if which(columns[0], lambda texts: pc.equal(texts, first_name)).any() or _has_blank_row(columns.values()):
            return None
        return _PlainRows(
            columns, width == self._width, any(may_hold_label(columns[at]) for at in self._totals.positions)
        )

    def _records(self, lines: Lines) -> Iterator[Row]:
        """Until one ends where a block does."""
        record: list[str] = []

        def remembered_lines() -> Iterator[str]:
            for line in lines:
                if not line.isascii():
                    check_encoding(line, lines.taken, self._source)
                record.append(line)
                yield line
            record.append("")  # a quote that is still open has run past its line

        separator = self._header.separator
        reader = read_records(remembered_lines(), separator, strict=True)
        while not lines.is_between_blocks:
            start = lines.taken + 1
            try:
                row = next(reader)
            except csv.Error:
                if len(record) > 1:
                    raise _open_quote(start) from None
                # Text after a closing quote, which troubles no other line.
                row = next(read_records(record, separator))
            if len(record) > 1:
                if self._swallows_rows(record):
                    raise _open_quote(start)
                self._spanning.add(start)
            if len(row) == self._width == 1:
                row = [row[0].rstrip(_OTHER_SEPARATORS)]
            if len(row) == self._width:
                self._exact += 1
            elif len(row) == self._width + 1 and row[-1].strip():
                self._surplus += 1
            yield start, row
            record.clear()

    def _swallows_rows(self, record: list[str]) -> bool:
        """Two stray quotes can pair up into valid CSV. Then the record starts and ends with all of a row's fields."""
        first, *between, last = (line.count(self._header.separator) + 1 for line in record)
        return min(first, last) >= self._width and self._width in (*between, last)


def _tidied(texts: pa.Array) -> pa.Array:
    coded = coded_if_repeating(texts)
    if coded is texts:
        return tidied(texts)
    return pa.DictionaryArray.from_arrays(coded.indices, tidied(coded.dictionary), safe=False)


def _has_blank_row(columns: Iterable[pa.Array]) -> bool:
    blank: np.ndarray | bool = True
    for column in columns:
        blank &= which(column, lambda texts: pc.equal(texts, ""))
        if not np.any(blank):
            return False
    return True


def _open_quote(line: int) -> InputError:
    return InputError(
        f"The row at line {line:,} opens a quote that would swallow the rows below. Close it on that line or remove "
        'it; inside quotes, a quote is written twice (""). If the line breaks are meant, save the table as Parquet.',
        "file",
    )
