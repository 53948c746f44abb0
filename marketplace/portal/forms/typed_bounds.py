"""A column's bounds as its provider types them: in the decimal mark and the date format of their file."""

from marketplace.portal.forms.number_fields import may_be_thousands
from mechanisms.errors import InputError
from mechanisms.ingest.cells.spellings import Finding, decimal_mark, read_clock, read_moment, read_month, read_number
from mechanisms.schema.fields import Bound, Field
from mechanisms.wording import quoted

_EXAMPLES = {
    "date": ("date", "2025-01-31"),
    "datetime": ("date", "2025-01-31"),
    "yearmonth": ("month", "2025-01"),
    "time": ("time", "18:30"),
}


def read_bound(text: str, column: Field) -> Bound:
    if column.type in ("integer", "number"):
        return _read_number(text, column)
    if column.type not in _EXAMPLES:
        return text
    read = read_month if column.type == "yearmonth" else read_moment
    pattern = column.time_format
    moment, finding = read_clock(text, pattern) if column.type == "time" else read(text, pattern, column.latest_year)
    what, example = _EXAMPLES[column.type]
    if moment is None:
        problem = "could be read in two ways" if finding is Finding.AMBIGUOUS else f"is not a {what}"
        raise InputError(f"{quoted(text)} {problem}. Write it as the column does, or as {example}.")
    iso = moment.isoformat()
    return {"date": iso[:10], "yearmonth": iso[:7], "time": iso[11:19]}.get(column.type, iso)


def shown_bound(bound: Bound | None, column: Field) -> Bound | None:
    """As `read_bound` reads it back: 1.234 would be a thousand and more in a column with decimal commas."""
    has_comma = column.type == "number" and decimal_mark(column) == ","
    return str(bound).replace(".", ",") if has_comma and bound is not None else bound


def _read_number(text: str, column: Field) -> int | float:
    number, finding = read_number(text, mark := decimal_mark(column), column.is_whole)
    if finding is Finding.AMBIGUOUS or (mark is None and may_be_thousands(text)):
        raise InputError(f"{quoted(text)} could have a decimal mark or a thousands mark. Write it as 1234 or 1234.5.")
    if number is None:
        raise InputError(f"{quoted(text)} is not a number. Write it as the column does.")
    return int(number) if number.is_integer() else number
