"""The rules for rows below a header, which separated text and a workbook's sheet share."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from mechanisms.errors import InputError
from mechanisms.ingest.cells.text_table import CELLS_A_BATCH, Skipped, TextBatch, TextTable, tidied
from mechanisms.ingest.formats.header import Header
from mechanisms.ingest.formats.totals import Totals
from mechanisms.schema.model import Schema
from mechanisms.wording import counted

MISSHAPEN_SHARE = 0.25  # lower refuses files with some broken rows, and higher drops more people with only a note

Row = tuple[int, list[str]]
"""Where a row starts in the file, and its cells."""


class RowTable(TextTable):
    def __init__(self, header: Header, schema: Schema | None) -> None:
        super().__init__(header.cells)
        self._header = header
        self._width = len(header.cells)
        self._named_width = max((at + 1 for at, cell in enumerate(header.cells) if cell.strip()), default=1)
        self._person = schema and schema.person
        self._schema, self._all_names = schema, self.names
        self._written_width = self._width - header.has_row_names
        self.names = self.names[header.has_row_names :]
        self._start_reading()

    def rows(self) -> Iterator[Row]:
        """Every record below the header, as it stands."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        fields = counted(self._written_width, "field") + (" and a row name" if self._header.has_row_names else "")
        return [
            *self._misshapen.note(f"Dropped {{}} without the header's {fields}", self.place),
            *self._headers.note("Dropped {} that only repeated the header", self.place),
            *self._totals.notes(),
            *self._spanning.note("Read {} with a line break inside quotes", self.place),
        ]

    @property
    def has_lost_people(self) -> bool:
        return bool(self._misshapen_owners[0])

    def check_losses(self, people: int) -> None:
        self._totals.check()
        self.check_misshapen(people, [self])

    def check_misshapen(self, people: int, files: Sequence["RowTable"]) -> None:
        """It counts the people whom any of the `files` lost, and gives this one as the example."""
        ends = zip(*(file._misshapen_owners for file in files), strict=True)
        lost = min(len(set[int]().union(*owners)) if self._person else sum(map(len, owners)) for owners in ends)
        if (self._misshapen.count and not people) or (lost > 1 and lost >= MISSHAPEN_SHARE * (people + lost)):
            raise InputError(
                f"The header has {counted(self._written_width, 'field')}, "
                f"unlike {counted(self._misshapen.count, 'row')}, first at line {self._misshapen.first_lines[0]:,}. "
                "Give every row one field for each column, "
                "and put quotes around values that hold the separator.",
                "file",
            )

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        """As `batches`, but it refuses a row that those would drop."""
        return (self._batch(starts, cells, names) for starts, cells in _gathered(self._checked_rows()))

    def _checked_rows(self) -> Iterator[Row]:
        for line, row in self._rows_but_empty_lines():
            row = self._fitted(row)
            if len(row) != self._width:
                raise InputError(
                    f"Line {line:,} has {counted(len(row), 'field')}, and the header has {self._width:,}. Give every "
                    "row one field for each column, and put quotes around values that hold the separator.",
                    "file",
                )
            if row == self._header.cells:
                raise InputError(f"{self.place.title()} {line:,} repeats the header. Remove it.", "file")
            yield line, row

    def _rows_but_empty_lines(self) -> Iterator[Row]:
        """An empty line is no row, except in a file of one column, where it is a missing value if a row follows."""
        empty: list[int] = []
        for line, row in self.rows():
            if row and (len(row) > 1 or self._width == 1 or row[0].strip()):
                yield from ((each, [""]) for each in empty)
                yield line, row
                empty.clear()
            elif self._width == 1:
                empty.append(line)

    def _start_reading(self) -> None:
        self._misshapen, self._headers, self._spanning = Skipped(), Skipped(), Skipped()
        self._totals = Totals(self._all_names, self.unnamed, self._schema, self.place)
        self._misshapen_owners: tuple[set[int], set[int]] = (set(), set())

    def _fitted(self, row: list[str]) -> list[str]:
        """With as many trailing separators as the header has, if that is all that differs."""
        if len(row) < self._named_width or "".join(row[self._width :]).strip():
            return row
        return row[: self._width] + [""] * (self._width - len(row))

    def _sifted(self, rows: Iterable[Row]) -> Iterator[Row]:
        width, header = self._width, self._header.cells
        for line, row in rows:
            if not row or not (row[0].strip() or "".join(row).strip()):
                continue
            if len(row) != width and len(row := self._fitted(row)) != width:
                if len(row) > width or not self._totals.takes(line, row):
                    self._drop_misshapen(line, row)
            elif row == header:
                self._headers.add(line)
            else:
                yield line, row

    def _batched(self, rows: Iterable[Row], names: Sequence[str]) -> Iterator[TextBatch]:
        """Without the rows that the rules drop."""
        for starts, cells in _gathered(self._sifted(rows)):
            batch = self._batch(starts, cells, names)
            leading = [pa.array(cells[at :: self._width], pa.string()) for at in self._totals.positions]
            batch = batch.where(self._totals.sift(batch.lines, leading))
            if len(batch.lines):
                yield batch

    def _batch(self, starts: list[int], cells: list[str], names: Sequence[str]) -> TextBatch:
        columns = [tidied(pa.array(cells[self.position(name) :: self._width], pa.string())) for name in names]
        return TextBatch(pa.array(starts, pa.int64()), columns)

    def _drop_misshapen(self, line: int, row: list[str]) -> None:
        self._misshapen.add(line)
        if len(row) == 1 or len(self._misshapen_owners[0]) > CELLS_A_BATCH:
            return
        # The person's cell may have moved, so it is counted from each end, and the count with fewer people holds.
        at = self.position(self._person) if self._person else 0
        for owners, place in zip(self._misshapen_owners, (at, at and at + len(row) - self._width), strict=True):
            owners.add(hash(tuple(row[place : place + 1])) if self._person else line)


def _gathered(rows: Iterable[Row]) -> Iterator[tuple[list[int], list[str]]]:
    """Where the rows of each batch start, and all their cells."""
    starts: list[int] = []
    cells: list[str] = []
    for line, row in rows:
        starts.append(line)
        cells += row
        if len(cells) >= CELLS_A_BATCH:
            yield starts, cells
            starts, cells = [], []
    if starts:
        yield starts, cells
