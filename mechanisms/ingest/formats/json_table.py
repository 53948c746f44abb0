"""JSON Lines, or an array of records, as a table. A record's keys and types have no say in how another is read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source, unwatched
from mechanisms.ingest.cells.spellings import decimal_mark
from mechanisms.ingest.cells.text_table import Skipped, TextBatch, TextTable, column_names, name_key, tidied
from mechanisms.ingest.formats import refused
from mechanisms.ingest.formats.json_records import Records, read_records
from mechanisms.ingest.formats.row_table import MISSHAPEN_SHARE
from mechanisms.ingest.formats.totals import Totals
from mechanisms.schema.domains import MAX_COLUMNS
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, listed

_COMMON_SHARE = 0.01  # of records; names are public, and a rarer key may itself be someone's data
_FIRST_KEY = "(the first of each record)"


class JsonTable(TextTable):
    def __init__(self, source: Source, is_array: bool, names: Sequence[str], schema: Schema | None) -> None:
        self._source, self._is_array, self._schema = source, is_array, schema
        self.place = "record" if is_array else "line"
        self._asked, self._rare = list(names), list[str]()
        super().__init__(self._find_names())
        self._broken = Skipped()
        self._totals = Totals(self.names, (), schema, self.place)

    def is_typed(self, name: str) -> bool:
        """JSON's own numbers have a decimal point, so a column that declares a comma must hold text."""
        fields = self._schema.fields if self._schema else ()
        return not any(name_key(field.name) == name_key(name) and decimal_mark(field) == "," for field in fields)

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        # Keys have no order across records, so a label is sought in the schema's columns and in a record's first.
        judged = self._asked or self.names
        self._totals, self._broken = Totals([_FIRST_KEY, *judged], (), self._schema, self.place), Skipped()
        leading = [judged[at - 1] for at in self._totals.positions[1:]]
        for records in read_records(self._source, self._is_array):
            self._broken.add_all(records.broken)
            columns = _columns(records, [*names, *leading])
            lines = pa.array(records.lines)
            keep = self._totals.sift(lines, [_first_values(records, judged), *(columns[name] for name in leading)])
            if keep.any():
                yield TextBatch(lines, [columns[name] for name in names]).where(keep)

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        for records in read_records(self._source, self._is_array):
            if len(records.broken):
                raise InputError(f"{self.place.title()} {records.broken[0]:,} is no JSON object. Correct it.", "file")
            columns = _columns(records, names)
            yield TextBatch(pa.array(records.lines), [columns[name] for name in names])

    def notes(self) -> list[str]:
        rare = f"Left out {counted(len(self._rare), 'key')} that few records have, or that hold lists"
        return [
            *self._broken.note("Dropped {} with no valid JSON object", self.place),
            *([f"{rare}: {listed(self._rare)}."] if self._rare else []),
            *self._totals.notes(),
        ]

    def check_losses(self, people: int) -> None:
        self._totals.check()
        lost = self._broken.count
        if lost > 1 and lost >= MISSHAPEN_SHARE * (lost + self._totals.rows):
            raise InputError(
                f"The file has {counted(lost, self.place)} with no valid JSON object, first at {self.place} "
                f"{self._broken.first_lines[0]:,}. Give one whole record a line, or a plain array of records.",
                "file",
            )

    def _find_names(self) -> list[str]:
        """The common keys of the first records, and those that were asked for if any record has them."""
        found: dict[str, str] = {}
        absent = {name_key(name): name for name in self._asked}
        for records in read_records(replace(self._source, progress=unwatched), self._is_array, threads=0):
            if not found and len(records.lines):
                if 2 * len(records.lines) < len(records.broken) or _wraps_a_list(records):
                    break
                found = self._common_keys(records)
            for key in map(_key, records.keys.dictionary.to_pylist()):
                if key in absent:
                    found.setdefault(key, absent.pop(key))
            if found and not absent:
                break
        if not found:
            refused.refuse(refused.JSON_DOCUMENT)
        self._rare = [name for name in self._rare if _key(name) not in found]
        return list(found.values())

    def _common_keys(self, records: Records) -> dict[str, str]:
        spellings = records.keys.dictionary.to_pylist()
        is_nested = pc.match_substring_regex(records.values, r'^(\[(["{\[\d-].*)?\]|\{".*\})$')
        is_plain = ~np.asarray(is_nested.fill_null(False))
        counts = np.bincount(np.asarray(records.keys.indices)[is_plain], minlength=len(spellings))
        uses: Counter[str] = Counter()
        first: dict[str, str] = {}
        for spelling, count in zip(spellings, counts, strict=True):
            uses[_key(spelling)] += count
            first.setdefault(_key(spelling), spelling)
        fewest = max(min(2, len(records.lines) - 1), _COMMON_SHARE * len(records.lines), 1)
        common = {key for key, count in uses.most_common(MAX_COLUMNS + 1) if count >= fewest}
        self._rare = [spelling for key, spelling in first.items() if key not in common]
        return {key: column_names([spelling])[0] for key, spelling in first.items() if key in common}


def _key(spelling: str) -> str:
    return name_key(column_names([spelling])[0])


def _wraps_a_list(records: Records) -> bool:
    """Such as {"data": [...]}, or a table that is stored by its columns."""
    if len(records.lines) > 1:
        return False
    has_lists = pc.any(pc.starts_with(records.values, "[")).as_py()
    return bool(has_lists or pc.any(pc.match_substring_regex(records.keys.dictionary, r"(^|\.)\d+(\.|$)")).as_py())


def _columns(records: Records, names: Sequence[str]) -> dict[str, pa.Array]:
    """A key that a record lacks is blank, and of one that it has twice, the last holds."""
    places = {key: at for at, key in enumerate(dict.fromkeys(map(name_key, names)))}
    column_of_key = np.array([places.get(_key(key), -1) for key in records.keys.dictionary.to_pylist()], np.int64)
    entries = np.full((len(places) + 1, len(records.lines)), -1)
    entries[column_of_key[np.asarray(records.keys.indices)], records.owners] = np.arange(len(records.owners))
    columns = [tidied(records.values.take(pa.array(found, mask=found < 0))) for found in entries[:-1]]
    return {name: columns[places[name_key(name)]] for name in names}


def _first_values(records: Records, known: Sequence[str]) -> pa.Array:
    """Blank where the record's first key is among `known`."""
    keys = set(map(name_key, known))
    is_other = np.array([_key(key) not in keys for key in records.keys.dictionary.to_pylist()], bool)
    firsts = np.flatnonzero(np.diff(records.owners, prepend=-1))
    firsts = firsts[is_other[np.asarray(records.keys.indices)[firsts]]]
    found = np.full(len(records.lines), -1)
    found[records.owners[firsts]] = firsts
    return tidied(records.values.take(pa.array(found, mask=found < 0)))
