"""Finding the separator and the header among a text file's first lines."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mechanisms.data.text_lines import MAX_LINE_LENGTH, check_encoding, not_utf8
from mechanisms.data.text_table import MAX_FILE_COLUMNS, column_names, name_key
from mechanisms.errors import InputError

SEPARATORS = ("\t", ";", "|", ",")  # the comma loses a tie, since values hold commas most often

csv.field_size_limit(MAX_LINE_LENGTH)


@dataclass(frozen=True)
class Header:
    separator: str
    cells: list[str]
    last_line: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def find_header(head: list[str], names: Sequence[str]) -> Header:
    """The first line that holds all the schema's names. Nothing below that line has a say.

    Where there is none, it is the line that comes nearest, so that an error can tell what is absent.
    """
    wanted = {name_key(name) for name in names}
    nearest, most = None, 0
    for start in range(len(head)):
        readings = [next(_records(head, separator, start)) for separator in SEPARATORS]
        for reading in sorted(readings, key=lambda reading: -len(reading.cells)):
            present = column_names(reading.cells[:MAX_FILE_COLUMNS])
            matched = len(wanted.intersection(map(name_key, present)))
            if matched == len(wanted):
                return _checked(reading, head)
            if matched > most:
                nearest, most = reading, matched
    return _checked(nearest, head) if nearest else guess_header(head)


def guess_header(head: list[str]) -> Header:
    """With no schema: the separator that gives the most rows one width, and the first row that is no title."""
    best: list[Header] = []
    for separator in SEPARATORS:
        records = [record for record in _records(head, separator) if record.filled]
        widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
        if widths:
            table = _from_header(records, max(widths, key=lambda width: (widths[width], width)))
            if len(table) > len(best) and (2 * len(table) >= len(records) or table[-1] is records[-1]):
                best = table
    best = best or [record for record in _records(head, SEPARATORS[0]) if record.filled]
    if not best:
        raise InputError("The file is empty. It needs a header, and rows below it.", "file")
    return _checked(best[0], head)


def _from_header(records: list[Header], width: int) -> list[Header]:
    """The likely header, and the rows of `width` below it."""
    fullest = max(record.filled for record in records if len(record.cells) == width)
    for position, record in enumerate(records):
        is_title = record.filled * 2 <= fullest and record.cells[0].strip()
        if not is_title and (len(record.cells) == width or record.filled >= max(2, fullest)):
            return [record, *(row for row in records[position + 1 :] if len(row.cells) == width)]
    return []


def _records(head: list[str], separator: str, start: int = 0) -> Iterator[Header]:
    reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield Header(separator, cells, start + reader.line_num)


def _checked(header: Header, head: list[str]) -> Header:
    for number, line in enumerate(head[: header.last_line], 1):
        check_encoding(line, number)
        if "\0" in line:
            raise not_utf8(number)
    return header
