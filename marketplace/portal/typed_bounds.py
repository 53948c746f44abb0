"""A column's bounds as its provider types them: in the decimal mark and the date format of their file."""

from mechanisms.data.schema import Bound, Field
from mechanisms.data.spellings import Finding, decimal_mark, read_moment, read_number
from mechanisms.data.wording import quoted
from mechanisms.errors import InputError


def read_bound(text: str, column: Field) -> Bound:
    if column.type in ("integer", "number"):
        return _read_number(text, column)
    if not column.is_time:
        return text
    moment, finding = read_moment(text, column.time_format, column.latest_year)
    if moment is None:
        problem = "could be read in two ways" if finding is Finding.AMBIGUOUS else "is not a date"
        raise InputError(f"{quoted(text)} {problem}. Write it as the column does, or as 2025-01-31.")
    return moment.date().isoformat() if column.type == "date" else moment.isoformat()


def shown_bound(bound: Bound | None, column: Field) -> Bound | None:
    """As `read_bound` reads it back: 1.234 would be a thousand and more in a column with decimal commas."""
    has_comma = column.type == "number" and decimal_mark(column) == ","
    return str(bound).replace(".", ",") if has_comma and bound is not None else bound


def _read_number(text: str, column: Field) -> int | float:
    number, finding = read_number(text, decimal_mark(column), column.is_whole)
    if finding is Finding.AMBIGUOUS:
        raise InputError(f"{quoted(text)} could have a decimal mark or a thousands mark. Write it as 1234 or 1234.5.")
    if number is None:
        raise InputError(f"{quoted(text)} is not a number. Write it as the column does.")
    return int(number) if number.is_integer() else number
