"""The rules for rows below a header, which separated text and a workbook's sheet share."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from mechanisms.data.header import Header
from mechanisms.data.schema import Schema
from mechanisms.data.text_table import CELLS_A_BATCH, TOTALS, Skipped, TextBatch, TextTable, name_key, tidied
from mechanisms.data.wording import counted
from mechanisms.errors import InputError

MISSHAPEN_SHARE = 0.25
_KEPT_TOTALS = "Found {} that may hold totals of other people's rows, which you must remove from the file"

Row = tuple[int, list[str]]
"""Where a row starts in the file, and its cells."""


class RowTable(TextTable):
    def __init__(self, header: Header, schema: Schema | None) -> None:
        super().__init__(header.cells)
        self._header = header
        self._width = len(header.cells)
        self._named_width = max((at + 1 for at, cell in enumerate(header.cells) if cell.strip()), default=1)
        self._person = schema and schema.person
        self._margin = min(header.margin, self._width - 1)
        self._drops_totals = {at for at in (0, self._margin) if schema and _cannot_be_totals(self.names[at], schema)}
        self._start_reading()

    def rows(self) -> Iterator[Row]:
        """Every record below the header, as it stands."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        sentences = (
            (self._misshapen, f"Dropped {{}} without the header's {counted(self._width, 'field')}"),
            (self._headers, "Dropped {} that only repeated the header"),
            (self._totals, "Dropped {} of totals"),
            (self._kept_totals, _KEPT_TOTALS),
            (self._spanning, "Read {} with a line break inside quotes"),
        )
        return [
            f"{sentence.format(counted(rows.count, 'row'))}, "
            f"first at {self.place} {', '.join(map(str, rows.first_lines))}."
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

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        """As `batches`, but it refuses a row that those would drop."""
        return self._batched(self._checked_rows(), names)

    def _checked_rows(self) -> Iterator[Row]:
        for line, row in self._rows_but_empty_lines():
            if not self._named_width <= len(row) <= self._width:
                raise InputError(
                    f"Line {line:,} has {counted(len(row), 'field')}, and the header has {self._width:,}. Give every "
                    "row one field for each column, and put quotes around values that hold the separator.",
                    "file",
                )
            if row == self._header.cells:
                raise InputError(f"{self.place.title()} {line:,} repeats the header. Remove it.", "file")
            yield line, row + [""] * (self._width - len(row))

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
        self._totals, self._kept_totals = Skipped(), Skipped()
        self._misshapen_owners: tuple[set[int], set[int]] = (set(), set())

    def _sifted(self, rows: Iterable[Row]) -> Iterator[Row]:
        width, header = self._width, self._header.cells
        for line, row in rows:
            if not row or not (row[0].strip() or "".join(row).strip()):
                continue
            if self._named_width <= len(row) < width:
                row += [""] * (width - len(row))
            first = 0 if row[0].strip() or len(row) <= self._margin else self._margin
            if row[first].strip() in TOTALS:
                if first in self._drops_totals:
                    self._totals.add(line)
                    continue
                self._kept_totals.add(line)
            if len(row) != width:
                self._drop_misshapen(line, row)
            elif row == header:
                self._headers.add(line)
            else:
                yield line, row

    def _batched(self, rows: Iterable[Row], names: Sequence[str]) -> Iterator[TextBatch]:
        starts: list[int] = []
        cells: list[str] = []
        for line, row in rows:
            starts.append(line)
            cells += row
            if len(cells) >= CELLS_A_BATCH:
                yield self._batch(starts, cells, names)
                starts, cells = [], []
        if starts:
            yield self._batch(starts, cells, names)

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


def _cannot_be_totals(name: str, schema: Schema) -> bool:
    """Whether the schema shows that "Total" is no value of this column."""
    return any(
        (field.name == schema.person or field.type != "string" or field.is_declared)
        and TOTALS.isdisjoint(field.constraints.enum or ())
        for field in schema.fields
        if name_key(field.name) == name_key(name)
    )
