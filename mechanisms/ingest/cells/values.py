"""Text to stored values. Each value is read by the schema alone, whatever stands in other rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from datetime import date
from decimal import Context, Decimal
from functools import cached_property, lru_cache
from typing import TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mechanisms.ingest.cells import clocks, spellings
from mechanisms.ingest.cells.findings import Tally, check_findings
from mechanisms.ingest.cells.many_texts import Shapes, changed, coded_if_repeating, decoded, only
from mechanisms.ingest.cells.spellings import SHORTENED_ID, Finding, read_number
from mechanisms.ingest.cells.text_table import MAX_VALUE_LENGTH, TOTALS, as_text, name_key, plain_ids
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema, is_text
from mechanisms.schema.number_line import EPOCH_TICKS, MAX_MAGNITUDE, SECONDS_A_DAY, place_of
from mechanisms.wording import quoted

ALWAYS_MISSING = frozenset({"", "NULL", "null", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "\\N"})
MISSING_WORDS = frozenset({word.casefold() for word in ALWAYS_MISSING} | {"na", "n.a.", "none", "nil", "nat"})
MISSING_SIGNS = frozenset({"-", "--", "–", "—", "?", "."})
TRUE_WORDS = ("true", "yes", "1", "t", "y", "1.0")
FALSE_WORDS = ("false", "no", "0", "f", "n", "0.0")

_NO_ONE = TOTALS | MISSING_SIGNS
_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_WHOLE = r"^-?[0-9]{1,15}$"
_FRACTION = r"^-?[0-9]{1,15}([MARK][0-9]{1,30})?$"
_MONEY = {
    ".": r"^-?[$€£]?([0-9]{1,12}|[1-9][0-9]{0,2}(,[0-9]{3}){1,3})\.[0-9]{2}( ?€)?$",
    ",": r"^-?[$€£]?([0-9]{1,12}|[1-9][0-9]{0,2}(\.[0-9]{3}){1,3}),[0-9]{2}( ?€)?$",
}
_LIKE_THOUSANDS = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_EPOCH_TIME = {"%s": "^[0-9]{1,10}$", "%Q": "^[0-9]{1,13}$"}
_DEGREES = r"^-?[0-9]{1,3}([.,][0-9]{1,30})?$"
_WHOLE_AS_FLOAT = r"-?[0-9]+\.0+|-?[0-9](\.[0-9]+)?[eE]\+[0-9]{2}"
_UNITS = re.compile(r"^[^\d.,(+−-]+|[^\d)]+$")
_UUID = r"^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}$"
_UUID_DIGITS = 32

Reading = tuple[float | str | None, Finding]
Key = TypeVar("Key", bound=Hashable)


def looks_missing(text: str) -> bool:
    return text in MISSING_SIGNS or text.casefold() in MISSING_WORDS


class ColumnReader:
    def __init__(self, field: Field, schema: Schema, typed: bool = False) -> None:
        """`typed` says that the text was made from stored numbers or times, so the field's spelling does not apply."""
        self._field, self._zone = field, ZoneInfo(field.written_in) if field.written_in else schema.zone
        self._missing = {"", *(text.strip() for text in schema.missing_in(field))}
        roles = schema.mobility
        self._is_degrees = roles is not None and field.name in roles.degrees
        self._is_degrees |= field.made_from is not None and field.type == "number"
        self._mark = "." if typed or self._is_degrees else spellings.decimal_mark(field)
        self._pattern = field.time_format
        self._is_free_text = field.name == schema.person or (field.type == "string" and not field.is_declared)
        self._is_person = field.name == schema.person
        self.type = pa.string() if is_text(field, schema) else pa.float64()

        declared = field.constraints.enum or ()
        self._declared = {name.strip(): name for name in declared} | {name: name for name in declared}
        self._by_key = _unambiguous((name_key(name), name) for name in declared)
        self._by_number = _unambiguous((read_number(name, ".", False)[0], name) for name in declared)
        truths = {"true": TRUE_WORDS, "false": FALSE_WORDS}, {"true": field.true_values, "false": field.false_values}
        self._truths = {name_key(word): truth for table in truths for truth, words in table.items() for word in words}
        self._read_cached = lru_cache(maxsize=4_096)(self._read_one)

    def read(self, column: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
        """The stored values, and a `Finding` for each. A typed column gives what its text would."""
        values, findings = self.read_coded(column)
        return decoded(values), findings

    def read_coded(self, column: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
        """As `read`, but text that repeats may come as a dictionary."""
        if column.type == pa.string():
            column = coded_if_repeating(column)
        if column.type == pa.string():
            return self._read_texts(column)
        if pa.types.is_integer(column.type) and self._is_person:
            ids = column.cast(pa.string())
            return only(ids, ~np.asarray(pc.is_in(ids, pa.array(self._missing)))), np.zeros(len(column), np.int8)
        if pa.types.is_dictionary(column.type):
            values, findings = self.read(column.dictionary)
            findings = findings[np.asarray(column.indices)] if findings.any() else np.zeros(len(column), np.int8)
            return (values.dictionary_encode() if self.type == pa.string() else values).take(column.indices), findings
        numbers = self._plain_numbers(column)
        if numbers is None:
            encoded = column.dictionary_encode(null_encoding="encode")
            return self.read_coded(pa.DictionaryArray.from_arrays(encoded.indices, as_text(encoded.dictionary)))
        findings = np.zeros(len(column), np.int8)
        if len(odd := np.flatnonzero(np.isnan(numbers))):
            values, findings[odd] = self._read_texts(as_text(column.take(odd)))
            numbers[odd] = values.to_numpy(zero_copy_only=False)
        return pa.array(numbers, from_pandas=bool(len(odd))), findings

    def read_ids(self, column: pa.Array) -> pa.DictionaryArray:
        """The person column, with each id read once. An id may stand in the dictionary twice."""
        encoded = column.dictionary_encode()
        ids, findings = self.read(encoded.dictionary)
        shortened = findings == Finding.SHORTENED
        if shortened.any() and (rows := pc.sum(pa.array(shortened).take(encoded.indices)).as_py()):
            example = quoted(as_text(encoded.dictionary)[int(shortened.argmax())].as_py())
            tally = Tally(rows, int(shortened.sum()), rows / len(encoded), example)
            check_findings(self._field, {Finding.SHORTENED: tally})
        if not ids.null_count:
            return pa.DictionaryArray.from_arrays(encoded.indices, ids, safe=False)
        indices = pc.if_else(ids.is_valid().take(encoded.indices), encoded.indices, None)
        return pa.DictionaryArray.from_arrays(indices, ids.fill_null(""))

    def _plain_numbers(self, column: pa.Array) -> np.ndarray | None:
        """NaN for each value that must be read as text, or None if all must."""
        if self.type == pa.string():
            return None
        if pa.types.is_timestamp(column.type) and self._field.type == "datetime":
            if any(":" in text for text in self._missing):
                return None
            return clocks.timestamp_seconds(column, self._zone)
        is_number = pa.types.is_float64(column.type) or pa.types.is_integer(column.type)
        if is_number and self._field.is_number:
            numbers = column.to_numpy(zero_copy_only=False).astype(np.float64) + 0.0
            codes = [number for text in self._missing if (number := read_number(text, ".", False)[0]) is not None]
            numbers[(np.abs(numbers) > MAX_MAGNITUDE) | np.isin(numbers, codes)] = np.nan
            if self._field.is_whole:
                numbers[numbers != np.floor(numbers)] = np.nan
            return np.asarray(numbers)
        return None

    def _read_texts(self, texts: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
        findings = np.zeros(len(texts), np.int8)
        values = self._quickly(texts, findings)
        odd = np.asarray(values.is_null())
        if not odd.all() and len(self._only_seem_plain):
            odd = odd | np.asarray(pc.is_in(texts, self._only_seem_plain))
        if odd.any():
            encoded = texts.filter(odd).dictionary_encode()
            read, found = zip(*map(self._read_cached, encoded.dictionary.to_pylist()), strict=True)
            values = pc.replace_with_mask(values, odd, pa.array(read, self.type).take(encoded.indices))
            findings[odd] = np.array(found, np.int8)[np.asarray(encoded.indices)]
        if self.type == pa.float64():
            values = pc.add(values, 0.0)  # so that -0 is 0
        elif self._is_person:
            values = plain_ids(_without_uuid_dashes(values))
        if self._field.prefix_groups:  # a code is stored whole, so that a wider domain can still name it
            findings[(findings == Finding.UNDECLARED) & (self._field.indices_of(values) >= 0)] = Finding.NONE
        return values, findings

    @cached_property
    def _only_seem_plain(self) -> pa.Array:
        """Texts that `_quickly` would read, though they may stand for no value, such as a code of -9."""
        texts = pa.array(self._missing | ALWAYS_MISSING | (_NO_ONE if self._is_person else set()), pa.string())
        return texts.filter(self._quickly(texts, np.zeros(len(texts), np.int8)).is_valid())

    def _quickly(self, texts: pa.Array, findings: NDArray[np.int8]) -> pa.Array:
        """What `_read_one` would give for the commonest spellings, many times faster. Null for the others.

        It sets the `findings` that go with them.
        """
        if self._is_free_text:
            return self._quick_texts(texts)
        if self._field.type == "time" and self._pattern in (None, "%H:%M", "%H:%M:%S", "%I:%M %p"):
            return pa.array(clocks.clock_seconds(texts), from_pandas=True)
        if self._field.type == "date" and (self._pattern or "%Y-%m-%d").startswith("%Y-%m-%d"):
            return clocks.iso_days(texts)
        if self._field.type == "datetime" and self._pattern in EPOCH_TICKS:
            ticks = only(texts, Shapes(texts).match(_EPOCH_TIME[self._pattern]))
            return pc.divide(ticks.cast(pa.int64()), EPOCH_TICKS[self._pattern]).cast(self.type)
        if self._field.type == "datetime":
            return pa.array(self._quick_seconds(texts), from_pandas=True)
        return self._quick_numbers(texts, findings) if self._field.is_number else pa.nulls(len(texts), self.type)

    def _quick_texts(self, texts: pa.Array) -> pa.Array:
        shapes = Shapes(texts)
        plain = shapes.match("^[ -~]{1,200}$")
        if shapes.match(r"\+").any():
            plain &= ~np.asarray(pc.match_substring_regex(texts, f"^({SHORTENED_ID})$"))
        return only(texts, plain & ~shapes.match(f"^({_WHOLE_AS_FLOAT})$") if self._is_person else plain)

    def _quick_numbers(self, texts: pa.Array, findings: NDArray[np.int8]) -> pa.Array:
        shapes, mark = Shapes(texts), self._mark or "."
        if self._is_degrees:
            plain = shapes.match(_DEGREES)
        elif self._field.is_whole:
            plain = shapes.match(_WHOLE)
        else:
            plain = shapes.match(_FRACTION.replace("MARK", mark))
            money = shapes.match(_MONEY[mark]) & ~plain
            texts = changed(texts, money, lambda some: pc.replace_substring_regex(some, f"[^-0-9{mark}]", ""))
            plain |= money
            findings[shapes.match(_LIKE_THOUSANDS)] = Finding.BY_MARK
        if (shapes.match(",") & plain).any():
            texts = pc.replace_substring(texts, ",", ".")
        return only(texts, plain).cast(self.type)

    def _quick_seconds(self, texts: pa.Array) -> np.ndarray:
        is_iso = (self._pattern or "%Y-%m-%d").startswith("%Y-%m-%d")
        seconds = clocks.iso_seconds(texts, self._zone) if is_iso else np.full(len(texts), np.nan)
        if clocks.has_plain_clock(self._pattern) and (left := np.isnan(seconds)).any():
            seconds[left] = clocks.local_seconds(
                texts.filter(left),
                self._zone,
                lambda day: spellings.read_day(day, self._pattern, self._field.latest_year)[0],
            )
        return seconds

    def _read_one(self, text: str) -> Reading:
        if text in self._declared:
            return self._declared[text], Finding.NONE
        if text in self._missing:
            return None, Finding.NONE
        if len(text) > MAX_VALUE_LENGTH or "\0" in text:
            return None, Finding.UNREADABLE
        is_shortened = self._is_free_text and re.fullmatch(SHORTENED_ID, text)
        if self._is_person:
            text = self._one_spelling_of_id(text)
        if self._is_free_text:
            # "NA" and "None" can be a country or an answer, so here only the schema makes them missing.
            spelling = unicodedata.normalize("NFC", text).replace("\xa0", " ")
            return None if text in ALWAYS_MISSING else spelling, Finding.SHORTENED if is_shortened else Finding.NONE
        value, finding = self._read_typed(text)
        return (None, Finding.NONE) if finding and looks_missing(text) else (value, finding)

    def _one_spelling_of_id(self, text: str) -> str:
        """Exports spell one id in several ways, and a person who is taken for two loses twice the privacy."""
        if re.fullmatch(_WHOLE_AS_FLOAT, text):
            return f"{Decimal(text).normalize(Context(prec=MAX_VALUE_LENGTH)):f}"
        return "" if text in _NO_ONE else text

    def _read_typed(self, text: str) -> Reading:
        if self._field.type == "boolean":
            truth = self._truths.get(name_key(text))
            return truth, Finding.NONE if truth else Finding.UNREADABLE
        if self._field.is_category:
            return self._read_category(text)
        return self._read_number(text) if self._field.is_number else self._read_time(text)

    def _read_category(self, text: str) -> Reading:
        name = self._by_key.get(name_key(text))
        if name is None and self._by_number:
            number, finding = read_number(text, self._mark, self._field.type == "integer")
            if finding is Finding.AMBIGUOUS and self._field.type != "string":
                return None, finding
            name = None if number is None else self._by_number.get(number)
        return (unicodedata.normalize("NFC", text), Finding.UNDECLARED) if name is None else (name, Finding.NONE)

    def _read_number(self, text: str) -> Reading:
        if self._is_degrees:  # they have no thousands, so either mark is the decimal one
            number, finding = read_number(text.replace(",", ".").removesuffix("°"), ".", False)
            finding = finding if number is None else Finding.NONE
        else:
            if (group := self._field.group_char) and group not in ".,":
                text = text.replace(group, " ")
            number, finding = read_number(text, self._mark, self._field.is_whole)
            if finding is Finding.UNREADABLE and not self._field.bare_number:
                number, finding = read_number(_UNITS.sub("", text), self._mark, self._field.is_whole)
        if number is None:
            return None, finding
        number = max(-MAX_MAGNITUDE, min(MAX_MAGNITUDE, number))
        if self._field.is_whole and not number.is_integer():
            return float(round(number)), finding if finding is Finding.AGAINST_MARK else Finding.ROUNDED
        return number, finding

    def _read_time(self, text: str) -> Reading:
        kind = self._field.type
        if kind == "time":
            moment, finding = spellings.read_clock(text, self._pattern)
        else:
            read = spellings.read_month if kind == "yearmonth" else spellings.read_moment
            moment, finding = read(text, self._pattern, self._field.latest_year)
        if moment is None:
            return None, finding
        place = place_of(moment, kind, self._zone)
        if kind == "datetime" and not _FIRST_DAY <= place // SECONDS_A_DAY <= _LAST_DAY:
            return None, Finding.UNREADABLE
        return place, finding


def _without_uuid_dashes(ids: pa.Array) -> pa.Array:
    if (pc.max(pc.binary_length(ids)).as_py() or 0) <= _UUID_DIGITS:
        return ids
    are_uuids = np.asarray(pc.match_substring_regex(ids, _UUID).fill_null(False))
    return changed(ids, are_uuids, lambda uuids: pc.replace_substring(uuids, "-", ""))


def _unambiguous(pairs: Iterable[tuple[Key | None, str]]) -> dict[Key, str]:
    listed = list(pairs)
    uses = Counter(key for key, _ in listed)
    return {key: name for key, name in listed if key is not None and uses[key] == 1}
