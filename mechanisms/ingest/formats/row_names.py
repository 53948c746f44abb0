"""Rows that start with a name which the header leaves out, as R's write.table writes them.

Such a row has one field more than the header, as has one with a trailing separator or an unquoted comma. No single
row can tell which it is, so the header settles one layout for the whole file, and each row is then read by that. The
choice counts people, never rows, and between the two layouts lies a band in which the file is refused. So one person
more or less can bring a question, but cannot change how the rows of others are read.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import name_key
from mechanisms.ingest.formats.header import Header, read_records
from mechanisms.ingest.formats.text_lines import HEAD_LINES, Lines
from mechanisms.ingest.names.hints import Noun, meaning
from mechanisms.schema.model import Schema

FEWEST_PEOPLE = 3  # fewer would let one person's rows decide how the others' are read
FULL_SHARE = 0.3  # of people with a filled last field; lower takes remarks beside a table for its last column
_ENOUGH_PEOPLE = 200  # more judge the layout more surely, and delay every opening
_MOST_ROWS = 200_000  # ends the search in a file whose first people have very many rows
_QUOTED = re.compile(r'"[^"]*"')
_ID_NAME = re.compile(r"(?i:(?:.*[ _.])?id)|.*[a-z]I[Dd]")


def with_row_names(header: Header, source: Source, schema: Schema | None) -> Header:
    """The header, with a blank cell in front if the rows have names."""
    width, keys = len(header.cells), [name_key(cell) for cell in header.cells]
    if width == 1 and _are_numbered([text for text, _ in islice(_rows(header, source), HEAD_LINES)]):
        raise unclear_layout(width)
    person = name_key(schema.person) if schema and schema.person else None
    at = keys.index(person) if person in keys else None
    plain, open_ended = set[str | int](), list[str]()
    named: dict[str | int, list[str]] = {}
    for number, (text, row) in enumerate(islice(_rows(header, source), _MOST_ROWS)):
        if len(row) == width:
            plain.add(number if at is None else row[at])
        elif len(row) == width + 1 and not row[-1].strip():
            open_ended.append(row[0])
        elif len(row) == width + 1 and _may_be_named(text, header):
            named.setdefault(number if at is None else row[at + 1], row)
        if len(plain) + len(named) >= _ENOUGH_PEOPLE or (number >= HEAD_LINES and not named):
            break
    lead = len(named) - len(plain)
    if not plain and not named and _count_up(open_ended) and not _may_number_rows(header.cells[0]):
        raise unclear_layout(width)  # R's rows, if their last column is empty throughout
    if lead < FEWEST_PEOPLE - 1:
        return header
    if lead < FEWEST_PEOPLE or _speak_against_names(list(named.values()), header):
        raise unclear_layout(width)
    return replace(header, cells=["", *header.cells], has_row_names=True)


def unclear_layout(width: int) -> InputError:
    return InputError(
        f"Rows have one field more than the header's {width:,}. If each row starts with its name or number, "
        "as R writes it, save the table with row.names = FALSE, or put a name for that column at the header's start. "
        "If not, add the name that the header lacks, and put quotes around values that hold the separator.",
        "file",
    )


def _rows(header: Header, source: Source) -> Iterator[tuple[str, list[str]]]:
    """Each line by itself. What is wrong with one is left for the reading to tell."""
    try:
        for text in islice(Lines(source, 2**14), header.last_line, None):
            yield text, next(read_records([text], header.separator))
    except (InputError, csv.Error):
        return


def _are_numbered(lines: list[str]) -> bool:
    """Under a single name, 1,20 and 2,35 could as well have decimal commas."""
    return _count_up([start[1] if (start := re.match(r'"?(\d+)"?[,;| ]\S', text)) else "" for text in lines])


def _count_up(cells: list[str]) -> bool:
    counts = ([str(start + at) for at in range(len(cells))] for start in (0, 1))
    return len(cells) >= FEWEST_PEOPLE and cells in counts


def _may_number_rows(name: str) -> bool:
    meant = meaning(name)
    return meant.noun < Noun.THING or meant.is_key or meant.says_code or len(name.strip()) == 1


def _may_be_named(text: str, header: Header) -> bool:
    """A comma may as well be a value's own, so there the name must be R's usual kind, and no space may follow."""
    return header.separator != "," or bool(re.match(r'\d+,|"', text) and ", " not in _QUOTED.sub("", text))


def _speak_against_names(rows: list[list[str]], header: Header) -> bool:
    names_repeat = 2 * len({row[0] for row in rows}) <= len(rows)
    ids_come_first = _ID_NAME.fullmatch(header.cells[0].strip()) and not any(re.search(r"\d", row[1]) for row in rows)
    ends = [",".join(row[-2:]) for row in rows if header.separator == ","]
    has_cents = sum(bool(re.fullmatch(r"-?\d+,\d\d", end)) for end in ends) > 0.9 * len(rows) and any(
        re.search(r",0\d$", end) for end in ends
    )
    return bool(names_repeat or ids_come_first or has_cents)
