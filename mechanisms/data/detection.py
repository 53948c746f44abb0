"""One column's type and spelling, detected from its values. This only ever advises the provider."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

from mechanisms.data.identifiers import is_id_like
from mechanisms.data.schema import MAX_MAGNITUDE, Field
from mechanisms.data.spellings import Finding, by_pattern, read_moment, read_number
from mechanisms.data.wording import quoted

_VALUES_TRIED = 1_000
_FITTING_SHARE = 0.95
_STRAY_SHARE = 0.002
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,20}))?")  # most numbers, which leave nothing to judge
_DAY_ORDERS = ("%d{0}%m{0}%Y", "%m{0}%d{0}%Y", "%d{0}%m{0}%y", "%m{0}%d{0}%y", "%y{0}%m{0}%d", "%d{0}%b{0}%y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ZONED_CLOCKS = (" %H:%M%z", " %H:%M %z", " %H:%M:%S%z", " %H:%M:%S %z")


def detect_field(name: str, values: Counter[str], file_mark: str | None) -> tuple[Field, str | None]:
    """The field, and a question if its values could be read in two ways."""
    # An even sample of the rows, in which a common value keeps its weight.
    step = len(values) // _VALUES_TRIED + 1
    tried = Counter(
        {text: kept for at, (text, uses) in enumerate(values.items()) if (kept := (uses + at % step) // step)}
    )
    if not values or is_id_like(name, list(values)):
        return Field(name=name), None
    if {text.casefold() for text in tried} <= {"true", "false"}:
        return Field(name=name, type="boolean"), None
    return _as_time(name, tried) or _as_number(name, tried, file_mark) or (Field(name=name), None)


def _fits(values: Counter[str], reads: Callable[[str], object]) -> bool:
    """Whether nearly all values can be read. One stray value does not make a column text."""
    allowed = max((1 - _FITTING_SHARE) * values.total(), 1 if values.total() >= 5 else 0)
    for text, uses in values.items():
        allowed -= 0 if reads(text) else uses
        if allowed < 0:
            return False
    return True


def _common(values: Counter[str], some: list[str]) -> bool:
    """Types and formats become public, so a few stray rows in a large file do not decide them."""
    return sum(values[text] for text in some) > _STRAY_SHARE * values.total()


def _as_number(name: str, values: Counter[str], file_mark: str | None) -> tuple[Field, str | None] | None:
    @cache
    def read(text: str) -> tuple[float | None, Finding]:
        return (float(text), Finding.NONE) if _PLAIN.fullmatch(text) else read_number(text, ".", False)

    if not _fits(values, lambda text: read(text)[0] is not None):
        return None
    if any(text.isdecimal() and (re.match(r"0\d", text) or float(text) > MAX_MAGNITUDE) for text in values):
        return None  # a code, whose digits all matter

    unsure = [text for text in values if read(text)[1] is Finding.BY_MARK]
    mark = commonest_mark(values) if unsure or any(read(text)[1] is Finding.AGAINST_MARK for text in values) else None
    if unsure and not (mark := mark or file_mark):
        doubt = f"Values such as {quoted(unsure[0])} could have a decimal mark or a thousands mark. Choose the mark."
        return Field(name=name, type="number"), doubt
    numbers = {text: (read_number(text, mark, False) if mark == "," else read(text))[0] for text in values}
    whole = not _common(values, [text for text, number in numbers.items() if (number or 0) % 1])
    if mark == "." and not (unsure and (whole or any("," in text for text in unsure))):
        mark = None  # it goes without saying
    return Field.model_validate({"name": name, "type": "integer" if whole else "number", "decimalChar": mark}), None


def commonest_mark(texts: Collection[str]) -> str | None:
    """The mark that most of the numbers plainly use."""
    marked = [text for text in texts if not text.isdecimal()]
    commas, points = (
        sum(read_number(text, mark, False)[1] is Finding.AGAINST_MARK for text in marked) for mark in ".,"
    )
    return "," if commas > points else "." if points > commas else None


def _as_time(name: str, values: Counter[str]) -> tuple[Field, str | None] | None:
    read = cache(lambda text: read_moment(text, None))

    def reads(text: str) -> bool:
        moment, finding = read(text)
        if text.isdecimal():
            return bool(moment and len(text) == 8 and 1900 <= moment.year <= 2100)
        return bool(moment) or finding is Finding.AMBIGUOUS

    if not _fits(values, reads):
        return None
    readings = {text: read(text) for text in values}
    clocked = [
        text
        for text, (moment, _) in readings.items()
        if (moment.hour or moment.minute or moment.second or moment.tzinfo if moment else ":" in text)
    ]
    field = Field(name=name, type="datetime" if _common(values, clocked) else "date")
    if all(text.isdecimal() for text in values):
        return field.model_copy(update={"format": "%Y%m%d"}), None
    local = [text for text in values if re.match(r"\d\d?[-/.]\w+[-/.]\d", text)]
    unsure = [text for text, (_, finding) in readings.items() if finding is Finding.AMBIGUOUS]
    patterns = _best_patterns(local) if _common(values, local) else []
    if len(patterns) == 1:
        return field.model_copy(update={"format": patterns[0]}), None
    if not _common(values, unsure):
        return field, None
    if not patterns:
        return None
    return field, f"Dates such as {quoted(unsure[0])} could be {' or '.join(patterns)}. Choose a format."


def _best_patterns(texts: list[str]) -> list[str]:
    """The patterns that read the most of these dates."""
    if not texts:
        return []
    gap = re.findall(r"[-/.]", texts[0])[0]
    orders = [order.format(gap) for order in _DAY_ORDERS if gap != "." or order.startswith("%d")]
    patterns = [order + clock for order in orders for clock in _CLOCKS + _ZONED_CLOCKS]
    scores = {
        pattern: sum(bool(by_pattern(text, pattern)) for text in texts)
        for pattern in patterns
        if any(by_pattern(text, pattern) for text in texts[:20])
    }
    return [pattern for pattern, score in scores.items() if score == max(scores.values())]
