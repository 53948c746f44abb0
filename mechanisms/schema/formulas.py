"""Keeping users' text from being run by a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*\Z)")
# Where the decimal mark is a comma, Excel splits a CSV at semicolons. Only a call or a link can do harm there.
_AFTER_A_SEPARATOR = re.compile(r"""(?<=[;\n\r])(?="*[=@+-][^;\n\r]*[(|])""")
_NOT_TEXT = re.compile(r"[+-](?:[\d.]+e[+-]?\d+|inf)", re.IGNORECASE)
_NAMES_A_DELIMITER = re.compile(r"sep=.?", re.IGNORECASE)
_LONGEST_ROW = 2**24  # characters; a row is held whole in memory


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = _AFTER_A_SEPARATOR.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) else text


def inert_cell(cell: str) -> str:
    """For a cell that may be text or a number."""
    return cell if _NOT_TEXT.fullmatch(cell) else inert(cell)


def make_csv_inert(file: Path) -> None:
    """Rewrites a file that another wrote, if it has a formula. Raises `ValueError` if it is no CSV."""
    if all(row == safe for row, safe in _rows_and_inert(file)):
        return
    rewritten = file.with_name(f".{file.name}")
    with rewritten.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(safe for _, safe in _rows_and_inert(file))
    rewritten.replace(file)


def _rows_and_inert(file: Path) -> Iterator[tuple[list[str], list[str]]]:
    for number, row in enumerate(_rows(file)):
        safe = [*map(inert_cell, row)]
        if not number and row and _NAMES_A_DELIMITER.fullmatch(row[0]):  # Excel would split the cells elsewhere
            safe[0] = f"'{row[0]}"
        yield row, safe


def _rows(file: Path) -> Iterator[list[str]]:
    """Strictly, since a spreadsheet may find other cells in what is malformed."""
    room = _LONGEST_ROW

    def lines() -> Iterator[str]:
        nonlocal room
        while line := text.readline(room):
            room -= len(line)
            if not room or "\0" in line:
                raise csv.Error
            yield line

    with file.open(encoding="utf-8-sig", newline="") as text:
        try:
            for row in csv.reader(lines(), strict=True):
                room = _LONGEST_ROW
                yield row
        except (csv.Error, UnicodeDecodeError):
            raise ValueError("is not a well-formed CSV file in UTF-8") from None
