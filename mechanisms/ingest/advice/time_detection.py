"""Whether a column holds dates, months or times, and how they are spelt. This only ever advises the provider."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache

from mechanisms.ingest.advice.sampled_values import Detected, common, fits
from mechanisms.ingest.cells.spellings import (
    LAST_PLAIN_YEAR,
    Finding,
    by_pattern,
    read_clock,
    read_moment,
    read_month,
    split_moment,
)
from mechanisms.ingest.names.hints import Noun, meaning, words
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import SERIAL
from mechanisms.wording import quoted

_DAY_ORDERS = ("%d{0}%m{0}%Y", "%m{0}%d{0}%Y", "%d{0}%m{0}%y", "%m{0}%d{0}%y", "%y{0}%m{0}%d", "%d{0}%b{0}%y")
_NAMED_MONTHS = ("%d%b%y", "%d %b %y", "%d %B %y", "%b %d, %y", "%b-%d-%y")
_CLOCKS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ZONED_CLOCKS = (" %H:%M%z", " %H:%M %z", " %H:%M:%S%z", " %H:%M:%S %z")
_BIRTH = re.compile(r"birth|\b(?:born|dob|geb|geburts\w*|naissance|nacimiento|nascimento)\b")
_DATE_NAME = re.compile(r"(?<!up)(?<!candi)(?<!man)date\b|\bdate|datum\b|\b(?:dob|born|birthday|dt|fecha)\b")
_TIME_NAME = re.compile(
    r"timestamp|\b(?:time|day|ts|epoch|unix\w*|utc|start|end|when|due|seen|sent|expiry|month|week)\b|\w (?:at|on)$"
    r"|(?<!earn)(?<!ow)(?<!bill)(?<!sav)(?<!e)ed$"  # such as "visited" or "last updated"
)
_NO_TIME_NAME = re.compile(r"\bto date\b|\b(?:days|since|per|count|total|amount|id|key|balance|price|salary|pay)\b")
_MONTH_NAME = re.compile(r"month|period|monat|\b(?:ym|yyyymm|mes|mois)\b")
_COUNT = re.compile(r"\d+(?:[.,]\d+)?")
_PLAUSIBLE_YEARS = {*range(1900, 2101), 9999}  # wider takes more codes of six or eight digits for dates
# A name that only hints at a time needs numbers that few measures reach. Serials before 1906 are years.
_SERIAL_YEARS = {"date": range(1906, 2101), "hint": range(2000, 2041)}
_RECENT_YEARS, _SEVERAL_DAYS = 12, 20  # looser asks of more plain numbers whether they are a spreadsheet's dates
_UNIX_YEARS = range(1995, 2051)  # wider takes more large numbers for Unix time
_OTHER_ZEROS_BELOW = 1975  # today in days since 1960 or 1970, as SAS, Stata and R count, is a serial before this year


def detect_time(name: str, values: Counter[str]) -> Detected | None:
    return _as_counted(name, values) or _as_clock(name, values) or _as_month(name, values) or _as_date(name, values)


def names_a_birth(name: str) -> bool:
    return bool(_BIRTH.search(words(name)))


def _as_counted(name: str, values: Counter[str]) -> Detected | None:
    """Serial dates and Unix times are plain numbers, so the name must say that they are times."""
    said = words(name)
    says = "date" if _DATE_NAME.search(said) else "hint" if _TIME_NAME.search(said) else None
    counts = Counter({text: uses for text, uses in values.items() if _COUNT.fullmatch(text) and text != "0"})
    if not counts or _NO_TIME_NAME.search(said):
        return None
    if not says:
        return _doubt_serials(name, values)
    # Some cells of a sheet may have been turned into dates, and others not.
    if not fits(values, lambda text: text in counts or text == "0" or read_moment(text, None)[0]):
        return None
    for pattern, years in ((SERIAL, _SERIAL_YEARS[says]), ("%s", _UNIX_YEARS), ("%Q", _UNIX_YEARS)):
        moments = {text: moment for text in counts if (moment := by_pattern(text, pattern))}
        plausible = {text: moment for text, moment in moments.items() if moment.year in years or moment.year == 9999}
        if not plausible or not fits(counts, plausible.__contains__):
            continue
        if pattern != SERIAL:
            return Field(name=name, type="datetime", format=pattern), None
        example, moment = max(plausible.items(), key=lambda item: item[1])
        if moment.year < _OTHER_ZEROS_BELOW and not names_a_birth(name):
            return _ask_if_serials(name, example)
        clocked = [text for text, moment in plausible.items() if _has_clock(moment)]
        return Field(name=name, type="datetime" if common(values, clocked) else "date", format=SERIAL), None
    return None


def _doubt_serials(name: str, values: Counter[str]) -> Detected | None:
    """Whole numbers that would all be recent days, under a name that says nothing."""
    this_year = datetime.now(UTC).year
    recent = range(this_year - _RECENT_YEARS, this_year + 2)
    if len(values) < _SEVERAL_DAYS or meaning(name).noun is not Noun.UNKNOWN:
        return None
    days = (by_pattern(text, SERIAL) if text.isdecimal() else None for text in values)
    return _ask_if_serials(name, next(iter(values))) if all(day and day.year in recent for day in days) else None


def _ask_if_serials(name: str, example: str) -> Detected:
    return Field(name=name, type="integer"), (
        f"Numbers such as {quoted(example)} may count days. If they are a spreadsheet's dates, which makes that one "
        f"{by_pattern(example, SERIAL):%Y-%m-%d}, choose the type date and the format {SERIAL}."
    )


def _as_clock(name: str, values: Counter[str]) -> Detected | None:
    # A score such as 3:1 is no time.
    if not fits(values, lambda text: read_clock(text, None)[0] and not re.fullmatch(r"\d+:\d", text)):
        return None
    if common(values, [text for text in values if ":" in text and not read_clock(text, None)[0]]):
        return None  # lengths of time such as 45:10, of which the longest would be lost
    to_the_second = [text for text in values if text.count(":") > 1]
    return Field(name=name, type="time", format="default" if common(values, to_the_second) else "%H:%M"), None


def _as_month(name: str, values: Counter[str]) -> Detected | None:
    is_named = bool(_MONTH_NAME.search(words(name)))

    def is_month(text: str) -> bool:
        month = read_month(text, None)[0]
        is_plain = is_named or not _COUNT.fullmatch(text)
        return bool(is_plain and month and month.year in _PLAUSIBLE_YEARS and not read_moment(text, None)[0])

    def spans_two_years(text: str) -> bool:
        return bool(re.fullmatch(r"\d{4}[-/]\d\d", text)) and (int(text[:4]) + 1) % 100 == int(text[5:])

    if fits(values, is_month):
        return None if all(map(spans_two_years, values)) else (Field(name=name, type="yearmonth"), None)
    for pattern in ("%b-%y", "%b %y", "%y-%b"):
        if fits(values, lambda text, pattern=pattern: by_pattern(text, pattern)):  # type: ignore[misc]
            years = {moment.year % 100 for text in values if (moment := by_pattern(text, pattern))}
            if is_named or not years <= set(range(1, 32)):  # Mar-18 may as well be 18 March
                return _with_century(Field(name=name, type="yearmonth", format=pattern), values, pattern)
    return None


def _as_date(name: str, values: Counter[str]) -> Detected | None:
    read = cache(lambda text: read_moment(text, None))

    def reads(text: str) -> bool:
        moment, finding = read(text)
        if text.isdecimal():
            return bool(moment and len(text) == 8 and moment.year in _PLAUSIBLE_YEARS)
        return bool(moment) or finding is Finding.AMBIGUOUS

    if not fits(values, reads):
        return None
    clocked = [text for text in values if (_has_clock(moment) if (moment := read(text)[0]) else _shows_clock(text))]
    field = Field(name=name, type="datetime" if common(values, clocked) else "date")
    if all(text.isdecimal() for text in values):
        return field.model_copy(update={"format": "%Y%m%d"}), None
    unsure = [text for text in values if read(text)[1] is Finding.AMBIGUOUS]
    local = list(dict.fromkeys([*unsure, *(text for text in values if re.match(r"\d\d?[-/.]\w+[-/.]\d", text))]))
    days = list(dict.fromkeys(split_moment(text)[0] for text in local))
    orders = _best_orders(days) if common(values, local) else []
    patterns = [order + _best_clock(order, local, field) for order in orders]
    if len(patterns) == 1:
        return _with_century(field.model_copy(update={"format": patterns[0]}), local, orders[0])
    if not common(values, unsure):
        return field, None
    if not patterns:
        return None
    return field, f"Dates such as {quoted(unsure[0])} could be {' or '.join(patterns)}. Choose a format."


def _has_clock(moment: datetime) -> bool:
    return bool(moment.hour or moment.minute or moment.second or moment.tzinfo)


def _shows_clock(text: str) -> bool:
    parts = split_moment(text)[1]
    clock = parts and read_clock(parts.string[parts.start("hour") :], None)[0]
    return bool(clock and _has_clock(clock))


def _best_orders(days: list[str]) -> list[str]:
    """The patterns that read the most of these days."""
    gaps = {gap for day in days[:20] for gap in re.findall(r"[-/. ]", day)[:1]}
    orders = [order.format(gap) for gap in sorted(gaps) for order in _DAY_ORDERS if gap != "." or order[1] == "d"]
    scores = {
        order: sum(bool(by_pattern(day, order)) for day in days)
        for order in dict.fromkeys([*orders, *_NAMED_MONTHS])
        if any(by_pattern(day, order) for day in days[:20])
    }
    return [order for order, score in scores.items() if score == max(scores.values())]


def _best_clock(order: str, texts: list[str], field: Field) -> str:
    """Any clock can be read after the day, so this only decides how a release is written."""
    clocks = ("", *_CLOCKS) if field.type == "date" else (" %H:%M:%S", *_CLOCKS, *_ZONED_CLOCKS)
    return max(clocks, key=lambda clock: sum(bool(by_pattern(text, order + clock)) for text in texts[:100]))


def _with_century(field: Field, texts: Iterable[str], pattern: str) -> Detected:
    if "%y" not in pattern:
        return field, None
    years = {text: moment.year for text in texts if (moment := by_pattern(split_moment(text)[0], pattern))}
    this_year, is_birth = datetime.now(UTC).year, names_a_birth(field.name)
    doubtful = [text for text, year in years.items() if year > (this_year if is_birth else LAST_PLAIN_YEAR)]
    if is_birth:
        field = field.model_copy(update={"latest_year": this_year})
    if not doubtful:
        return field, None
    year = years[example := doubtful[0]]
    way_out = (
        f"No birth lies after {this_year}, so it is taken as {year - 100}. If that is wrong, change the latest year"
        if is_birth
        else "Give the last year that the column can hold"
    )
    doubt = f"Years of two digits do not say their century: {quoted(example)} could be in {year - 100} or in {year}."
    return field, f"{doubt} {way_out} (latestYear)."
