"""A schema for the provider to confirm, detected from the start of their file.

It never holds a domain, since that would copy values from the file into what is public.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache
from itertools import islice
from pathlib import Path

import pyarrow as pa

from mechanisms.data.coordinates import sample_coordinates
from mechanisms.data.identifiers import (
    HOLDS_IDS,
    is_id_like,
    names_a_person,
    names_a_thing,
    names_an_id,
    why_it_identifies,
)
from mechanisms.data.proposal import Proposal
from mechanisms.data.roles import is_axis, suggest_mobility
from mechanisms.data.schema import MAX_COLUMNS, MAX_MAGNITUDE, Field, Schema
from mechanisms.data.source import File
from mechanisms.data.sources import open_table
from mechanisms.data.spellings import Finding, by_pattern, read_moment, read_number
from mechanisms.data.text_table import TextTable
from mechanisms.data.track_paths import RULES, describe_rule, owners, suggest_rule
from mechanisms.data.track_table import TrackTable
from mechanisms.data.values import ALWAYS_MISSING, FALSE_WORDS, TRUE_WORDS, looks_missing
from mechanisms.data.wording import quoted
from mechanisms.errors import InputError

_SAMPLE_CELLS = 2_000_000
_SAMPLE_BYTES = 50_000_000
_VALUES_TRIED = 1_000
_FITTING_SHARE = 0.95
_STRAY_SHARE = 0.002
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,20}))?")  # most numbers, which leave nothing to judge
_DAY_ORDERS = ("%d{0}%m{0}%Y", "%m{0}%d{0}%Y", "%d{0}%m{0}%y", "%m{0}%d{0}%y", "%y{0}%m{0}%d", "%d{0}%b{0}%y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ZONED_CLOCKS = (" %H:%M%z", " %H:%M %z", " %H:%M:%S%z", " %H:%M:%S %z")
_NO_PERSON = (
    "No column seems to say whose each record is. Choose one (privacy.person), or add one to the file: "
    "taking each record for a different person would not protect someone who has many."
)


def propose(source: File, towers: Path | None = None) -> Proposal:
    table = open_table(source, None)
    if len(table.names) > MAX_COLUMNS:
        raise InputError(
            f"The file has {len(table.names):,} columns, and a data set takes {MAX_COLUMNS}. "
            "Remove some, or give a schema that names those to keep.",
            "file",
        )
    if not table.names:
        raise InputError("The file has no column of plain values. Flatten its lists and records.", "file")
    fields, drop, questions, people = [], {}, {}, []
    paths = table.paths if isinstance(table, TrackTable) else []
    rules = [rule for rule in RULES if any(rule in owners(path) for path in paths)]
    sampled = sample(table)
    columns = {name: _tally(texts) for name, texts in sampled.items()}
    columns = {
        name: texts
        for name, texts in columns.items()
        if name not in table.unnamed or (name in rules if paths else any(texts))
    }
    codes = _missing_codes(columns)
    file_mark = _decimal_mark([text for texts in columns.values() for text in islice(texts, 100)])
    missing = {"", *codes}
    for name, texts in columns.items():
        values = _present(texts, codes)
        field, question = _detect(name, values, "." if table.is_typed(name) else file_mark)
        if name in rules:
            field, question = Field(name=name), describe_rule(name, paths)
        elif field.type == "integer" and is_axis(name):
            field = Field(name=name, type="number")
        fields.append(field)
        if field.type != "string":
            missing |= texts.keys() - values.keys() - ALWAYS_MISSING - {"None", "none"}  # often an answer elsewhere
        if question := question if name in rules else _doubt_header(field, texts) or question:
            questions[name] = question
        if reason := _reason_to_drop(field, values):
            drop[name] = reason
        if field.type == "string" and is_id_like(name, list(values)) and not names_a_thing(name):
            repeats = len(values) < values.total()
            people.append((names_a_person(name), repeats, len(values), reason in (None, HOLDS_IDS), name))
    for field in fields:
        doubtful = missing - {""} if field.type == "string" else codes
        if held := sorted(doubtful & columns[field.name].keys()):
            codes = codes - {held[0]}  # asked once
            questions.setdefault(
                field.name,
                f"{quoted(held[0])} is taken as missing. If it is not, edit the missing values (missingValues).",
            )
    if towers:
        sampled = sample(open_table(towers, None))
        fields += [Field(name=name, type="number") for name in filter(is_axis, sampled) if not table.has(name)]
    mobility = suggest_mobility(fields, towers is not None)
    if mobility or towers:
        people = [person for person in people if person[0] and person[-1] not in (mobility or {}).values()]
    if mobility and not people:  # a file of one or two people has too few ids to look like any
        named = [name for name, texts in columns.items() if names_a_person(name) and not _are_truths(texts)]
        people = [(True, True, 0, True, name) for name in named if not names_a_thing(name)]
    if mobility:
        zone = "Times will be taken as UTC unless you set the time zone (mobility.timezone) to where the people are."
        questions[mobility["time"]] = f"{questions.get(mobility['time'], '')} {zone}".strip()
        if not (people or paths):
            questions[mobility["time"]] += f" {_NO_PERSON}"
    likeliest = max(people)[-1] if people and len(fields) > 1 else None
    if likeliest and drop.get(likeliest) == HOLDS_IDS:
        del drop[likeliest]
    has_times = any(field.is_time for field in fields)
    return Proposal(
        schema=Schema(fields=tuple(fields), missing_values=tuple(sorted(missing))),
        suggested_person=suggest_rule(paths) if paths else likeliest,
        suggested_mobility=mobility,
        drop=drop,
        questions=questions,
        header_in_doubt=any(_doubt_header(field, columns.get(field.name, Counter())) for field in fields),
        coordinates=sample_coordinates(fields, sampled) if has_times else {},
    )


def _are_truths(texts: Collection[str]) -> bool:
    return all(looks_missing(text) or text.casefold() in TRUE_WORDS + FALSE_WORDS for text in texts)


def sample(table: TextTable) -> dict[str, pa.ChunkedArray]:
    """Each column's texts in the first rows."""
    batches = []
    rows = size = 0
    for batch in table.batches(table.names):
        batches.append(batch.columns)
        rows += len(batch.lines)
        size += sum(texts.nbytes for texts in batch.columns)
        if rows * len(table.names) >= _SAMPLE_CELLS or size >= _SAMPLE_BYTES:
            break
    if not rows:
        table.check_losses(0)
        raise InputError("The file has no rows below its header. Export it again with its data.", "file")
    rows = min(rows, rows * _SAMPLE_BYTES // max(size, 1))
    return {name: pa.chunked_array(texts)[:rows] for name, *texts in zip(table.names, *batches, strict=True)}


def _tally(texts: pa.ChunkedArray) -> Counter[str]:
    found = texts.value_counts()
    return Counter(dict(zip(*(part.to_numpy(zero_copy_only=False).tolist() for part in found.flatten()), strict=True)))


def _present(texts: Counter[str], codes: set[str]) -> Counter[str]:
    values = texts.copy()
    for text in [*codes, *(text for text in texts if not text[-1:].isdigit() and looks_missing(text))]:
        del values[text]
    return values


def _missing_codes(columns: dict[str, Counter[str]]) -> set[str]:
    """Words such as "N" or "unknown" that stand alone among many numbers, and among other words nowhere."""
    codes, categories = set(), set()
    for texts in columns.values():
        words = {text for text in texts if text[:1].isalpha() and not looks_missing(text)}
        if len(words) > 1:
            categories |= words
        elif words and texts[word := words.pop()] > 1 and sum(text[:1].isdigit() for text in texts) >= 10:
            codes.add(word)
    return codes - categories


def _detect(name: str, values: Counter[str], file_mark: str | None) -> tuple[Field, str | None]:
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
    mark = _decimal_mark(values) if unsure or any(read(text)[1] is Finding.AGAINST_MARK for text in values) else None
    if unsure and not (mark := mark or file_mark):
        doubt = f"Values such as {quoted(unsure[0])} could have a decimal mark or a thousands mark. Choose the mark."
        return Field(name=name, type="number"), doubt
    numbers = {text: (read_number(text, mark, False) if mark == "," else read(text))[0] for text in values}
    whole = not _common(values, [text for text, number in numbers.items() if (number or 0) % 1])
    if mark == "." and not (unsure and (whole or any("," in text for text in unsure))):
        mark = None  # it goes without saying
    return Field.model_validate({"name": name, "type": "integer" if whole else "number", "decimalChar": mark}), None


def _decimal_mark(texts: Collection[str]) -> str | None:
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


def _doubt_header(field: Field, texts: Counter[str]) -> str | None:
    numeric = read_number(field.name, ".", False)[0] is not None or read_moment(field.name, None)[0]
    if field.name in texts or (field.type != "string" and numeric):
        return "Its name looks like a value. Names are public, so add a header if the file's first row is data."
    return None


def _counts_up(values: Counter[str]) -> bool:
    """Whether no number repeats though they lie close together, as no measurement's do."""
    if not 20 <= len(values) == values.total() or not all(text.isdecimal() and len(text) < 20 for text in values):
        return False
    numbers = list(map(int, values))
    return max(numbers) - min(numbers) < 2 * len(numbers)


def _reason_to_drop(field: Field, values: Counter[str]) -> str | None:
    if not values:
        return "It is empty."
    rows = values.total()
    if field.type in ("string", "integer") and (reason := why_it_identifies(field.name, list(values), rows)):
        return reason
    if field.type != "string":
        return "It only numbers the rows." if field.type == "integer" and _counts_up(values) else None
    if len(values) > rows / 2 and sum(len(text.split()) for text in values) >= 5 * len(values):
        return "It holds free text."
    if len(values) >= 0.9 * rows and (rows >= 20 or names_an_id(field.name)):
        return "Nearly every row differs."
    return None
