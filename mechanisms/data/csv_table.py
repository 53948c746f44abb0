"""Separated text as a table. Each row is read by the header alone."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from mechanisms.data.header import Header
from mechanisms.data.schema import Schema
from mechanisms.data.text_lines import check_encoding, check_packing, lines
from mechanisms.data.text_table import CELLS_A_BATCH, TOTALS, Skipped, TextBatch, TextTable, name_key, tidied
from mechanisms.data.wording import counted
from mechanisms.errors import InputError

MISSHAPEN_SHARE = 0.25
_LETTERS_A_BATCH = 32_000_000
_KEPT_TOTALS = "Found {} that may hold totals of other people's rows, which you must remove from the file"


class CsvTable(TextTable):
    def __init__(self, source: Path, header: Header, schema: Schema | None) -> None:
        super().__init__(header.cells)
        self._source, self._header = source, header
        self._width = len(header.cells)
        self._named_width = max((at + 1 for at, cell in enumerate(header.cells) if cell.strip()), default=1)
        self._person = schema and schema.person
        self._drops_totals = schema is not None and _cannot_be_totals(self.names[0], schema)
        self._start_reading()

    def _start_reading(self) -> None:
        self._misshapen, self._headers, self._spanning, self._totals = Skipped(), Skipped(), Skipped(), Skipped()
        self._misshapen_owners: tuple[set[int], set[int]] = (set(), set())
        self._letters = 0

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        check_packing(self._source)
        self._start_reading()
        positions = [self.position(name) for name in names]
        width, header = self._width, self._header.cells
        starts: list[int] = []
        cells: list[str] = []
        for line, row in self._rows():
            if not row or not (row[0].strip() or "".join(row).strip()):
                continue
            if self._named_width <= len(row) < width:
                row += [""] * (width - len(row))
            if row[0] in TOTALS:
                self._totals.add(line)
                if self._drops_totals:
                    continue
            if len(row) != width:
                self._drop_misshapen(line, row)
            elif row == header:
                self._headers.add(line)
            else:
                starts.append(line)
                cells += row
                if len(cells) >= CELLS_A_BATCH or self._letters >= _LETTERS_A_BATCH:
                    yield self._batch(starts, cells, positions)
                    starts, cells, self._letters = [], [], 0
        if starts:
            yield self._batch(starts, cells, positions)

    def notes(self) -> list[str]:
        sentences = (
            (self._misshapen, f"Dropped {{}} without the header's {counted(self._width, 'field')}"),
            (self._headers, "Dropped {} that only repeated the header"),
            (self._totals, "Dropped {} of totals" if self._drops_totals else _KEPT_TOTALS),
            (self._spanning, "Read {} with a line break inside quotes"),
        )
        return [
            f"{sentence.format(counted(rows.count, 'row'))}, first at line {', '.join(map(str, rows.first_lines))}."
            for rows, sentence in sentences
            if rows.count
        ]

    def check_losses(self, people: int) -> None:
        lost = min(len(owners) for owners in self._misshapen_owners)
        if (self._misshapen.count and not people) or (lost > 1 and lost >= MISSHAPEN_SHARE * (people + lost)):
            raise InputError(
                f"The header has {counted(self._width, 'field')}, unlike {counted(self._misshapen.count, 'row')}, "
                f"first at line {self._misshapen.first_lines[0]:,}. Give every row one field for each column, "
                "and put quotes around values that hold the separator.",
                "file",
            )

    def _batch(self, starts: list[int], cells: list[str], positions: list[int]) -> TextBatch:
        columns = [tidied(pa.array(cells[position :: self._width], pa.string())) for position in positions]
        return TextBatch(pa.array(starts, pa.int64()), columns)

    def _drop_misshapen(self, line: int, row: list[str]) -> None:
        self._misshapen.add(line)
        if len(row) == 1 or len(self._misshapen_owners[0]) > CELLS_A_BATCH:
            return
        # The person's cell may have moved, so it is counted from each end, and the count with fewer people holds.
        at = self.position(self._person) if self._person else 0
        for owners, place in zip(self._misshapen_owners, (at, at and at + len(row) - self._width), strict=True):
            owners.add(hash(tuple(row[place : place + 1])) if self._person else line)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each record below the header, with the line where it starts."""
        record: list[str] = []
        start = self._header.last_line + 1

        def remembered_lines() -> Iterator[str]:
            for line in islice(lines(self._source), self._header.last_line, None):
                if not line.isascii():
                    check_encoding(line, start + len(record))
                record.append(line)
                self._letters += len(line)
                yield line
            record.append("")  # a quote that is still open has run past its line

        separator = self._header.separator
        reader = csv.reader(remembered_lines(), delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            try:
                row = next(reader)
            except StopIteration:
                return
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
            start += len(record)
            record.clear()

    def _swallows_rows(self, record: list[str]) -> bool:
        """Two stray quotes can pair up into valid CSV. Then the record starts and ends with all of a row's fields."""
        first, *between, last = (line.count(self._header.separator) + 1 for line in record)
        return min(first, last) >= self._width and self._width in (*between, last)


def _cannot_be_totals(name: str, schema: Schema) -> bool:
    """Whether the schema shows that "Total" is no value of this column."""
    return any(
        (field.name == schema.person or field.type != "string" or field.is_declared)
        and TOTALS.isdisjoint(field.constraints.enum or ())
        for field in schema.fields
        if name_key(field.name) == name_key(name)
    )


def _open_quote(line: int) -> InputError:
    return InputError(
        f"The row at line {line:,} opens a quote that would swallow the rows below. Close it on that line or remove "
        'it; inside quotes, a quote is written twice (""). If the line breaks are meant, save the table as Parquet.',
        "file",
    )
