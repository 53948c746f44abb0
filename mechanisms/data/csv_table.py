"""Separated text as a table. Each row is read by the header alone."""

import csv
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from mechanisms.data.header import text_header
from mechanisms.data.row_table import Row, RowTable
from mechanisms.data.schema import Schema
from mechanisms.data.source import ENCODINGS, UTF_8, Source
from mechanisms.data.text_lines import Lines, check_encoding, check_packing
from mechanisms.data.text_table import CELLS_A_BATCH, TOTALS, TextBatch, tidied
from mechanisms.errors import InputError

_LETTERS_A_CELL = 6


class CsvTable(RowTable):
    def __init__(self, source: Source, names: Sequence[str], schema: Schema | None) -> None:
        super().__init__(text_header(source, names), schema)
        self._source = source

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        self._start_reading()
        lines = self._lines_below_header()
        while block := lines.block():
            if columns := self._plain_columns(block, names):
                first, lines.taken = lines.taken + 1, lines.taken + len(columns[0])
                yield TextBatch(pa.array(np.arange(first, lines.taken + 1)), columns)
            else:
                lines.put_back(block)
                yield from self._batched(self._sifted(self._records(lines)), names)
            self._source.progress(lines.share_read)

    def rows(self) -> Iterator[Row]:
        lines = self._lines_below_header()
        while lines.put_back(lines.block()):
            yield from self._records(lines)

    def notes(self) -> list[str]:
        encoding = self._source.encoding
        return ([] if encoding == UTF_8 else [f"Read the text as {ENCODINGS[encoding]}."]) + super().notes()

    def _lines_below_header(self) -> Lines:
        check_packing(self._source.path)
        lines = Lines(self._source, _LETTERS_A_CELL * CELLS_A_BATCH)
        list(islice(lines, self._header.last_line))
        return lines

    def _plain_columns(self, block: str, names: Sequence[str]) -> list[pa.Array] | None:
        """What the rules for rows would give, many times faster, if each line is a whole row that they would keep."""
        separator, keys = self._header.separator, [str(at) for at in range(self._width)]
        cell = rf'(?:[^"\r\n{separator}]*|"(?:[^"\r\n]|"")*")'
        wanted = [keys[self.position(name)] for name in names]
        used = list({keys[0], *wanted})
        try:
            content = block.encode()
            if b"\0" in content or (b'"' in content and not _matches(block, rf"^(?:{cell}[\r\n{separator}])*{cell}$")):
                return None
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(content) + 1),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(used, pa.string()), include_columns=used),
            )
        except (UnicodeEncodeError, pa.ArrowInvalid):
            return None
        columns = {key: tidied(table[key].combine_chunks()) for key in used}
        blank = reduce(pc.and_, (pc.equal(column, "") for column in columns.values()))
        odd_starts = tidied(pa.array([*TOTALS, self._header.cells[0]]))
        if pc.any(pc.or_(blank, pc.is_in(columns[keys[0]], odd_starts))).as_py():
            return None
        return [columns[key] for key in wanted]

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
        reader = csv.reader(remembered_lines(), delimiter=separator, skipinitialspace=True, strict=True)
        while not lines.is_between_blocks:
            start = lines.taken + 1
            try:
                row = next(reader)
            except csv.Error:
                if len(record) > 1:
                    raise _open_quote(start) from None
                # Text after a closing quote, which troubles no other line.
                row = next(csv.reader(record, delimiter=separator, skipinitialspace=True))
            if len(record) > 1:
                if self._swallows_rows(record):
                    raise _open_quote(start)
                self._spanning.add(start)
            yield start, row
            record.clear()

    def _swallows_rows(self, record: list[str]) -> bool:
        """Two stray quotes can pair up into valid CSV. Then the record starts and ends with all of a row's fields."""
        first, *between, last = (line.count(self._header.separator) + 1 for line in record)
        return min(first, last) >= self._width and self._width in (*between, last)


def _matches(text: str, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())


def _open_quote(line: int) -> InputError:
    return InputError(
        f"The row at line {line:,} opens a quote that would swallow the rows below. Close it on that line or remove "
        'it; inside quotes, a quote is written twice (""). If the line breaks are meant, save the table as Parquet.',
        "file",
    )
