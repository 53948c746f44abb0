"""Finding the separator and the header among the first lines of a text file or a sheet."""

import _csv
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import MAX_FILE_COLUMNS, column_names, name_key
from mechanisms.ingest.cells.values import looks_missing
from mechanisms.ingest.formats.text_lines import MAX_LINE_LENGTH, check_encoding, head, wrong_encoding

SEPARATORS = ("\t", ";", "|", ",")  # the comma loses a tie, since values hold commas most often
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_NUMERIC = re.compile(r"\W*\d")

csv.field_size_limit(MAX_LINE_LENGTH)


@dataclass(frozen=True)
class Header:
    separator: str
    cells: list[str]
    last_line: int
    has_row_names: bool = False
    """Whether the first of the cells was added, for a field that only the rows have."""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def distinct(self) -> int:
        return len({name_key(cell) for cell in self.cells} - {""})

    @property
    def margin(self) -> int:
        """The blank cells at its left."""
        return next((at for at, cell in enumerate(self.cells) if cell.strip()), len(self.cells))


def text_header(source: Source, names: Sequence[str]) -> Header:
    lines = head(source)
    # R's write.table separates by spaces unless told otherwise, and quotes every name.
    separators = (" ", *SEPARATORS) if lines and _QUOTED_NAMES.fullmatch(lines[0]) else SEPARATORS
    readings = (
        reading
        for start in range(len(lines))
        for reading in sorted((next(_records(lines, mark, start)) for mark in separators), key=lambda r: -len(r.cells))
    )
    header = _nearest(readings, names) or _guess([list(_records(lines, separator)) for separator in separators])
    for number, line in enumerate(lines[: header.last_line], 1):
        check_encoding(line, number, source)
        if "\0" in line:
            raise wrong_encoding(f"Line {number:,}", source)
    # Under a single name, a comma is a value's own.
    return header if len(header.cells) > 1 else replace(header, separator="\t")


def sheet_header(rows: list[list[str]], names: Sequence[str]) -> Header:
    readings = [Header("", cells, number) for number, cells in enumerate(rows, 1)]
    return _nearest(readings, names) or _guess([readings])


def _nearest(readings: Iterable[Header], names: Sequence[str]) -> Header | None:
    """The first line that holds all the schema's names. Nothing below that line has a say.

    Where there is none, it is the line that comes nearest, so that an error can tell what is absent.
    """
    wanted = {name_key(name) for name in names}
    nearest, most = None, 0
    for reading in readings if names else ():
        matched = len(wanted.intersection(map(name_key, column_names(reading.cells[:MAX_FILE_COLUMNS]))))
        if matched == len(wanted):
            return reading
        if matched > most:
            nearest, most = reading, matched
    return nearest


def _guess(splittings: list[list[Header]]) -> Header:
    """With no schema: the separator that gives the most rows one width, and the first row that is no title."""
    best: list[Header] = []
    splittings = [[record for record in records if record.filled] for records in splittings]
    for records in splittings:
        widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
        if widths:
            table = _from_header(records, max(widths, key=lambda width: (widths[width], width)))
            # A header of one name loses a tie: the separator is then only part of a value, as in "SRID=4326;POINT".
            is_better = len(table) > len(best) or (0 < len(table) == len(best) and len(best[0].cells) == 1)
            if is_better and (2 * len(table) >= len(records) or table[-1] is records[-1]):
                best = table
    best = best or splittings[0]
    if not best:
        raise InputError("The file is empty. It needs a header, and rows below it.", "file")
    return best[0]


def _from_header(records: list[Header], width: int) -> list[Header]:
    """The likely header, and the rows of `width` below it."""
    fullest = max(record.filled for record in records if len(record.cells) == width)
    margin = min(record.margin for record in records)
    for position, record in enumerate(records):
        is_title = record.filled * 2 <= fullest and record.margin == margin
        below = [row for row in records[position + 1 :] if len(row.cells) == width]
        may_be_header = not is_title and (len(record.cells) == width or record.filled >= max(2, fullest))
        if (may_be_header and not _stands_above_names(record, below)) or _heads_longer_rows(record, below):
            return [record, *below]
    return []


def _heads_longer_rows(record: Header, below: list[Header]) -> bool:
    """Whether it has a name for all but one field of the next row, and that row is someone's and so no header."""
    if not below or not record.distinct == len(record.cells) == len(below[0].cells) - 1:
        return False
    first, rest = below[0].cells, [row.cells for row in below[1:] if row.cells != below[0].cells]
    recurs = any(cell.strip() and cell == row[at] for row in rest for at, cell in enumerate(first))
    numbers = sum(bool(_NUMERIC.match(cell)) for cell in first)
    is_data = bool(_NUMERIC.match(first[0])) or 2 * numbers > len(first) or recurs
    is_data |= len(first) == 2 and not first[1].strip()  # one column, with a trailing separator
    return is_data and below[0].last_line == record.last_line + 1


def _stands_above_names(record: Header, below: list[Header]) -> bool:
    """Whether the next row is the header: it has distinct words, even over columns of numbers and dates.

    One such column could hold a person's "unknown", so it decides only where `record` has gaps or repeats.
    """
    if len(below) < 3:
        return False
    second, rows = below[0], below[1:]
    numeric = [
        at
        for at in range(len(second.cells))
        if 2 * sum(bool(_NUMERIC.match(row.cells[at])) for row in rows) > len(rows)
    ]
    return (
        second.distinct == second.filled >= record.filled
        and not any(_NUMERIC.match(cell) or looks_missing(cell.strip()) for cell in second.cells if cell.strip())
        and all(second.cells[at].strip() for at in numeric)
        and len(numeric) >= (1 if record.distinct + 1 < second.distinct else 2)
    )


def read_records(lines: Iterable[str], separator: str, strict: bool = False) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _records(lines: list[str], separator: str, start: int = 0) -> Iterator[Header]:
    reader = read_records(lines[start:], separator)
    for cells in reader:
        yield Header(separator, cells, start + reader.line_num)
