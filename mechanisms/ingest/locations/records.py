"""Ingest of location records: read in batches, grouped by person on disk, then sorted a partition at a time.

Spilled rows have the columns `person`, `time`, `latitude`, `longitude` and maybe `mode`, and their *marks*: the
record's `fate`, and a `Finding` for each column that was read. Dropped records are spilled too, so that shares can
weigh each person the same. A trip is one row, which also has `end_time`, `end_latitude` and `end_longitude`.
"""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.findings import Tally, describe_findings
from mechanisms.ingest.cells.pieces import pieces_of
from mechanisms.ingest.cells.source import File
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.ingest.cells.text_table import TextBatch, as_text, plain_ids
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_columns, open_table
from mechanisms.ingest.locations.fates import Fate, check_fates, decide, decide_trips, describe_fates
from mechanisms.ingest.locations.towers import Towers
from mechanisms.ingest.tables.spill import Spill
from mechanisms.ingest.tables.staging import (
    Staged,
    check_column,
    check_rows,
    describe_nameless,
    describe_reading,
    unreadable_values,
)
from mechanisms.ingest.workspace import in_threads, scratch_space
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import FORMAT_METADATA, MAX_RECORDS_A_PERSON, partition_name
from mechanisms.wording import counted, quoted

_FATE = "fate"
_AXES = ("time", "latitude", "longitude")
_END = "end_"
_DROPPED = {
    **dict.fromkeys((Fate.NO_END, Fate.BACKWARDS), "unusable"),
    **dict.fromkeys((Fate.NO_TIME, Fate.UNKNOWN_TOWER, Fate.NO_PLACE, Fate.ZERO, Fate.IMPOSSIBLE), "unusable"),
    **dict.fromkeys((Fate.OUTSIDE_BOX, Fate.END_OUTSIDE_BOX, Fate.SWAPPED), "box"),
    Fate.OUTSIDE_PERIOD: "period",
}

Mark = tuple[str, int]
"""A column of marks, and a value in it."""


class Locations:
    """One reading of a file. Making it checks the headers, and reads the towers."""

    def __init__(self, source: File, schema: Schema, towers: Path | None, is_later: bool = False) -> None:
        assert schema.mobility
        assert schema.person
        self._sides = ("", _END) if schema.mobility.ends else ("",)
        self._axes = [side + axis for side in self._sides for axis in _AXES]
        self._noun = schema.mobility.row_noun
        roles = schema.mobility.model_dump(include={*self._axes, "mode"}, exclude_none=True)
        self._schema, self._is_later = schema, is_later
        self._names: dict[str, str] = {"person": schema.person, **roles}
        if schema.mobility.tower and not towers:
            raise InputError(
                f"The schema takes places from the tower ids in {quoted(schema.mobility.tower)}. "
                "Give the table of towers too.",
                "towers",
            )
        own = {role: name for role, name in self._names.items() if not towers or not role.endswith(_AXES[1:])}
        self.table = open_columns(source, list(own.values()), schema) if towers else open_table(source, schema)
        self._towers = Towers(towers, schema, self.table) if towers else None
        self._columns = own | (self._towers.columns if self._towers else {})
        self._readers = {
            role: ColumnReader(schema[name], schema, self.table.is_typed(name)) for role, name in own.items()
        }
        self._marks = {role: f"{role} finding" for role in own if role != "person"}

        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._nameless_lines: list[int] = []
        self._examples: dict[Mark, tuple[int, str]] = {}
        self._sums: dict[Mark, np.ndarray] = {}

    def store(self, into: Path, previous: Sequence[Path] = ()) -> tuple[list[Path], Staged]:
        """Write partitions into a folder, which the caller must discard after a refusal."""
        with TemporaryDirectory(prefix="stoa-") as folder, scratch_space() as scratch:
            spill = Spill(Path(folder), scratch)
            batches = self.table.stored_batches(list(self._columns.values()))
            in_threads(lambda batch: self._read(batch, spill), chain.from_iterable(map(pieces_of, batches)))
            in_threads(lambda path: self._add_stored(path, spill), previous)
            shares = {into / partition_name(at): share for at, share in enumerate(spill.shares())}
            in_threads(lambda path: self._write(spill.read(shares[path], MAX_RECORDS_A_PERSON), path), shares)
        return [path for path in shares if path.exists()], self._judge()

    @property
    def kept(self) -> tuple[int, int]:
        """The rows and the people that were stored."""
        return self._counts["kept"], self._counts["people"]

    def _read(self, batch: TextBatch, spill: Spill) -> None:
        given = dict(zip(self._columns, batch.columns, strict=True))
        people = self._readers["person"].read_ids(given["person"])
        lines = batch.lines
        if people.null_count:
            named = people.is_valid()
            self._nameless_lines.append(lines[pc.index(named, False).as_py()].as_py())
            self._count(nameless=people.null_count)
            people, lines = people.filter(named), lines.filter(named)
            given = {role: column.filter(named) for role, column in given.items()}
        values, marks = {}, {}
        for role, mark in self._marks.items():
            values[role], marks[mark] = self._readers[role].read(given[role])
        fates, times = [], []
        for side in self._sides:
            known: np.ndarray | bool = True
            if self._towers:
                latitude, longitude, known = self._towers.locate(given[f"{side}tower"])
                values |= {f"{side}latitude": pa.array(latitude), f"{side}longitude": pa.array(longitude)}
            time, latitude, longitude = (values[side + axis].to_numpy(zero_copy_only=False) for axis in _AXES)
            fates.append(decide(self._schema, time, latitude, longitude, known))
            times.append(time)
        marks[_FATE] = decide_trips(fates[0], fates[1], times[1] - times[0]) if _END in self._sides else fates[0]
        shown = {mark: [given[role]] for role, mark in self._marks.items()}
        telling = (side + role for side in self._sides for role in (*_AXES, "tower"))
        shown[_FATE] = [given[role] for role in telling if role in given]
        self._keep_examples(marks, shown, lines)
        self._count(read=len(people))
        spill.add(people, dict(sorted((values | marks).items())))

    def _keep_examples(self, marks: dict[str, np.ndarray], shown: dict[str, list[pa.Array]], lines: pa.Array) -> None:
        for mark, codes in marks.items():
            for code in np.unique(codes[codes != 0]):
                at = int(np.argmax(codes == code))
                line, key = lines[at].as_py(), (mark, int(code))
                texts = ", ".join(quoted(as_text(column.slice(at, 1))[0].as_py()) for column in shown[mark])
                example = line, f"{texts} at {self.table.place} {line}"
                with self._lock:
                    self._examples[key] = min(example, self._examples.get(key, example))

    def _add_stored(self, partition: Path, spill: Spill) -> None:
        with pq.ParquetFile(partition) as file:
            stored = file.read()
        values = {role: stored[name].combine_chunks() for role, name in self._names.items()}
        marks = {mark: np.zeros(len(stored), np.int8) for mark in self._marks.values()}
        marks[_FATE] = np.full(len(stored), Fate.STORED, np.int8)
        self._count(stored=len(stored))
        spill.add(plain_ids(values.pop("person")).dictionary_encode(), dict(sorted((values | marks).items())))

    def _write(self, pieces: Iterator[pa.RecordBatch], path: Path) -> None:
        """Nearly always there is one piece. Each further one joins what is kept so far, as an append would."""
        rows = next(pieces)
        order, tally = self._sift(rows)
        tallies = [tally]
        for piece in pieces:
            stored = pa.array(np.full(len(order), Fate.STORED, np.int8))
            so_far = rows.take(order).set_column(rows.schema.get_field_index(_FATE), _FATE, stored)
            rows = pa.concat_batches([so_far, piece])
            order, tally = self._sift(rows)
            tallies.append(tally)
        self._weigh(pa.concat_tables(tallies))
        if not len(order):
            return
        self._count(kept=len(order), people=np.count_nonzero(tally["kept"]))
        columns = {name: rows[role].take(order) for role, name in self._names.items()}
        table = pa.table({field.name: columns[field.name] for field in self._schema.fields}, metadata=FORMAT_METADATA)
        texts = [field.name for field in table.schema if field.type == pa.string()]
        pq.write_table(table, path, compression="lz4", use_dictionary=texts, write_statistics=False)

    def _sift(self, rows: pa.RecordBatch) -> tuple[np.ndarray, pa.Table]:
        """The rows to keep, in order, and for each person the numbers of records: read, kept and with each mark."""
        people = rows["person"].dictionary_encode()
        person, fates = _ranks(people), np.asarray(rows[_FATE])
        new = fates != Fate.STORED
        kept = np.flatnonzero((fates == Fate.KEPT) | ~new)
        places = [rows[axis].to_numpy(zero_copy_only=False) for axis in self._axes]
        modes = [_ranks(rows["mode"].fill_null("").dictionary_encode())] if "mode" in self._names else []
        order = distinct = _ordered_without_duplicates(kept, [person, *places], modes)
        if len(order) > MAX_RECORDS_A_PERSON:
            owners = person[order]
            order = order[np.arange(len(order)) - np.searchsorted(owners, owners) < MAX_RECORDS_A_PERSON]
        self._count(duplicates=len(kept) - len(distinct), surplus=len(distinct) - len(order))
        marked = {str(key): new & (np.asarray(rows[key[0]]) == key[1]) for key in self._weighed()}
        counts = {
            name: np.bincount(np.asarray(people.indices)[which], minlength=len(people.dictionary))
            for name, which in {"read": new, "kept": order, **marked}.items()
        }
        return order, pa.table({"person": people.dictionary, **counts})

    def _weighed(self) -> list[Mark]:
        return [(_FATE, int(Fate.KEPT)), *self._examples]

    def _weigh(self, tallies: pa.Table) -> None:
        """Sum, for each mark, its records, its people, and its share of each person's records."""
        person = np.asarray(tallies["person"].combine_chunks().dictionary_encode().indices)
        sizes = np.bincount(person, np.asarray(tallies["read"]))
        self._count(read_people=np.count_nonzero(sizes))
        for key in self._weighed():
            marked = np.bincount(person, np.asarray(tallies[str(key)]))
            sums = np.array([marked.sum(), np.count_nonzero(marked), (marked / np.maximum(sizes, 1)).sum()])
            with self._lock:
                self._sums[key] = self._sums.get(key, 0) + sums

    def _count(self, **counts: int | np.integer) -> None:
        with self._lock:
            self._counts.update({name: int(count) for name, count in counts.items()})

    def _tallies(self, mark: str) -> dict[int, Tally]:
        everyone = self._counts["read_people"]
        return {
            code: Tally(int(records), int(people), weight / everyone, self._examples.get((of, code), (0, ""))[1])
            for (of, code), (records, people, weight) in sorted(self._sums.items())
            if of == mark and records
        }

    def _judge(self) -> Staged:
        schema, counts, noun = self._schema, self._counts, self._noun
        check_rows(self.table, schema, counts["read"], counts["read_people"], counts["nameless"])
        first_nameless = min(self._nameless_lines, default=0)
        lost = [*self.table.notes(), *describe_nameless(counts["nameless"], f"{self.table.place} {first_nameless}")]
        notes = describe_reading(self.table, self._columns.values(), counts["read"] + counts["nameless"], lost)
        unreadable = dict.fromkeys(self._names.values(), 0)
        for role, mark in self._marks.items():
            field = schema[self._names[role]]
            findings = {Finding(code): tally for code, tally in self._tallies(mark).items()}
            check_column(field, findings, self._is_later)
            notes += [] if role in self._axes else describe_findings(field, findings)
            unreadable[field.name] = unreadable_values(findings)
        fates = {Fate(code): tally for code, tally in self._tallies(_FATE).items()}
        check_fates(schema, fates)
        notes += describe_fates(fates, noun)
        if counts["stored"]:
            notes.append(f"Added them to the last version's {counted(counts['stored'], noun)}.")
        if counts["duplicates"]:
            same = "start and end" if _END in self._sides else "time and place"
            notes.append(f"Dropped {counted(counts['duplicates'], f'duplicate {noun}')}: the same person, {same}.")
        if counts["surplus"]:
            notes.append(
                f"Dropped {counted(counts['surplus'], noun)} of people with more than "
                f"{MAX_RECORDS_A_PERSON:,}. Each keeps their earliest."
            )
        notes.append(f"Kept {counted(counts['kept'], noun)} of {counted(counts['people'], 'person')}.")
        records = Counter(unusable=counts["nameless"])
        for fate in fates.keys() & _DROPPED.keys():
            records[_DROPPED[fate]] += fates[fate].values
        read = counts["read"] + counts["nameless"]
        return Staged(notes, unreadable, {cause: count / read for cause, count in records.items()})


def _ranks(texts: pa.DictionaryArray) -> np.ndarray:
    """Numbers that sort as the texts do."""
    return np.asarray(pc.rank(texts.dictionary)).astype(np.int64)[np.asarray(texts.indices)]


def _ordered_without_duplicates(rows: np.ndarray, keys: list[np.ndarray], tie_breaks: list[np.ndarray]) -> np.ndarray:
    """`rows` by the keys, of which the first two are the person and the time. Only rows that tie on those need more."""
    # Years 1 to 9999 take 39 bits of seconds, which leaves 24 for a partition's people.
    moments = (keys[0][rows] << 39) + keys[1][rows].astype(np.int64)
    by_moment = np.argsort(moments)
    order, moments = rows[by_moment], moments[by_moment]
    repeats = np.flatnonzero(moments[1:] == moments[:-1]) + 1
    is_tied = np.zeros(len(order), bool)
    is_tied[repeats] = is_tied[repeats - 1] = True
    tied = order[is_tied]
    order[is_tied] = tied[np.lexsort([key[tied] for key in reversed(keys + tie_breaks)])]
    same = np.all([key[order[repeats]] == key[order[repeats - 1]] for key in keys[2:]], axis=0)
    return np.delete(order, repeats[same])
