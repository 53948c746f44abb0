"""One column's type and spelling, detected from its values. This only ever advises the provider."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache

from mechanisms.ingest.advice.code_detection import are_codes, doubt_shortened
from mechanisms.ingest.advice.identifiers import is_id_like
from mechanisms.ingest.advice.sampled_values import Detected, common, fits, thinned
from mechanisms.ingest.advice.time_detection import detect_time
from mechanisms.ingest.cells.spellings import Finding, read_number, split_amount
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import MAX_MAGNITUDE
from mechanisms.wording import listed, quoted

_PLAIN = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,20}))?")  # most numbers, which leave nothing to judge


def detect_field(name: str, values: Counter[str], file_mark: str | None) -> Detected:
    text = Field(name=name)
    if doubt := doubt_shortened(name, values):
        return text, doubt
    if not values or is_id_like(name, list(values)):
        return text, None
    tried = thinned(values)
    if {each.casefold() for each in tried} <= {"true", "false"}:
        return Field(name=name, type="boolean"), None
    if found := detect_time(name, tried):
        return found
    return (None if are_codes(name, tried) else _as_number(name, tried, file_mark)) or (text, None)


def _as_number(name: str, values: Counter[str], file_mark: str | None) -> Detected | None:
    @cache
    def read(text: str) -> tuple[float | None, Finding]:
        return (float(text), Finding.NONE) if _PLAIN.fullmatch(text) else read_number(text, ".", False)

    if not fits(values, lambda text: read(text)[0] is not None):
        return None
    if any(text.isdecimal() and (re.match(r"0\d", text) or float(text) > MAX_MAGNITUDE) for text in values):
        return None  # a code, whose digits all matter
    amounts = (split_amount(text) for text in values if not _PLAIN.fullmatch(text))
    if len(currencies := sorted({amount[2] for amount in amounts if amount and amount[2]})) > 1:
        return Field(name=name), (
            f"It has amounts in several currencies ({listed(currencies)}), which would be added up as one. "
            "Convert them in the file, or put the currency in a column of its own."
        )

    unsure = [text for text in values if read(text)[1] is Finding.BY_MARK]
    mark = commonest_mark(values) if unsure or any(read(text)[1] is Finding.AGAINST_MARK for text in values) else None
    if unsure and not (mark := mark or file_mark):
        doubt = f"Values such as {quoted(unsure[0])} could have a decimal mark or a thousands mark. Choose the mark."
        return Field(name=name, type="number"), doubt
    numbers = {text: (read_number(text, mark, False) if mark == "," else read(text))[0] for text in values}
    whole = not common(values, [text for text, number in numbers.items() if (number or 0) % 1])
    if mark == "." and not (unsure and (whole or any("," in text for text in unsure))):
        mark = None  # it goes without saying
    field = Field.model_validate({"name": name, "type": "integer" if whole else "number", "decimalChar": mark})
    return field, _doubt_sides(values)


def _doubt_sides(values: Counter[str]) -> str | None:
    """Where both are marked, a ledger counts credits as negative, and a bank statement debits."""
    debits = [text for text in values if text.upper().endswith("DR")]
    if not common(values, debits):
        return None
    return (
        f"Debits such as {quoted(debits[0])} are read as positive, and credits (CR) as negative. "
        "If it should be the other way round, write the amounts with signs in the file."
    )


def commonest_mark(texts: Collection[str]) -> str | None:
    """The mark that most of the numbers plainly use."""
    marked = [text for text in texts if not text.isdecimal()]
    commas, points = (
        sum(read_number(text, mark, False)[1] is Finding.AGAINST_MARK for text in marked) for mark in ".,"
    )
    return "," if commas > points else "." if points > commas else None
