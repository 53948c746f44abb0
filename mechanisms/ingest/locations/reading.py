"""Reading location records, each by the schema alone, onto piles."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.pieces import BYTES_A_PIECE, pieces_of, total_bytes
from mechanisms.ingest.cells.source import File
from mechanisms.ingest.cells.text_table import TextBatch, as_text, plain_ids
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_columns, open_table
from mechanisms.ingest.locations.account import FATE, Account, added, mark_of
from mechanisms.ingest.locations.fates import Fate, decide, decide_trips
from mechanisms.ingest.locations.piles import Piles, Rows, people_in, piling
from mechanisms.ingest.locations.roles import AXES, END, names_by_role, sides_of
from mechanisms.ingest.locations.towers import Towers
from mechanisms.schema.model import Schema
from mechanisms.threads import worked_ahead
from mechanisms.wording import quoted


class RecordReader:
    """Making one checks the headers, and reads the towers."""

    def __init__(self, source: File, schema: Schema, towers: Path | None) -> None:
        assert schema.mobility
        if schema.mobility.tower and not towers:
            raise InputError(
                f"The schema takes places from the tower ids in {quoted(schema.mobility.tower)}. "
                "Give the table of towers too.",
                "towers",
            )
        self._schema = schema
        own = {role: name for role, name in names_by_role(schema).items() if not towers or not role.endswith(AXES[1:])}
        self.table = open_columns(source, list(own.values()), schema) if towers else open_table(source, schema)
        self._towers = Towers(towers, schema, self.table) if towers else None
        self.columns = own | (self._towers.columns if self._towers else {})
        """The file's column for each role."""
        self._readers = {
            role: ColumnReader(schema[name], schema, self.table.is_typed(name)) for role, name in own.items()
        }

    def read(self, piles: int, into: Path, threads: int) -> Account:
        with piling(into, piles) as piled:
            runs = _runs(self.table.stored_batches(list(self.columns.values())))
            account = added(worked_ahead(lambda run: self._read(_joined(run), piled), runs, threads))
        account.notes = self.table.notes()
        # Whatever is lost is noted, so people need counting only then.
        if account.notes and (account.counts["read"] or not account.counts["nameless"]):
            self.table.check_losses(people_in(into.iterdir()))
        return account

    def _read(self, batch: TextBatch, piles: Piles) -> Account:
        given, lines = dict(zip(self.columns, batch.columns, strict=True)), batch.lines
        people = self._readers["person"].read_ids(given["person"])
        account = Account(counts=Counter(nameless=people.null_count, read=len(people) - people.null_count))
        if people.null_count:
            named = people.is_valid()
            account.first_nameless = self.table.where(lines[pc.index(named, False).as_py()].as_py())
            people, lines = people.filter(named), lines.filter(named)
            given = {role: column.filter(named) for role, column in given.items()}
        values, codes = {}, {}
        for role in self._readers.keys() - {"person"}:
            values[role], codes[role] = self._readers[role].read(given[role])
        codes[FATE] = self._decide(given, values)
        marked = {}
        for role, of_row in codes.items():
            odd = np.flatnonzero(of_row)
            for code in np.flatnonzero(np.bincount(of_row[odd])).tolist():
                marked[mark := mark_of(role, code)] = odd[of_row[odd] == code]
                account.examples[mark] = self._example(role, given, lines, int(marked[mark][0]))
        kept = np.flatnonzero(codes[FATE] == int(Fate.KEPT))
        account.counts.update(piled=len(kept), bytes=piles.add(Rows(people, values, kept, marked)))
        return account

    def _decide(self, given: dict[str, pa.Array], values: dict[str, pa.Array]) -> np.ndarray:
        """Each row's fate. It adds the places of towers to `values`."""
        fates, times, sides = [], [], sides_of(self._schema)
        for side in sides:
            known: np.ndarray | bool = True
            if self._towers:
                latitude, longitude, known = self._towers.locate(given[f"{side}tower"])
                values |= {f"{side}latitude": pa.array(latitude), f"{side}longitude": pa.array(longitude)}
            time, latitude, longitude = (values[side + axis].to_numpy(zero_copy_only=False) for axis in AXES)
            fates.append(decide(self._schema, time, latitude, longitude, known))
            times.append(time)
        return decide_trips(fates[0], fates[1], times[1] - times[0]) if END in sides else fates[0]

    def _example(self, role: str, given: dict[str, pa.Array], lines: pa.Array, at: int) -> str:
        telling = [side + each for side in sides_of(self._schema) for each in (*AXES, "tower")]
        shown = [given[each] for each in (telling if role == FATE else [role]) if each in given]
        texts = ", ".join(quoted(as_text(column.slice(at, 1))[0].as_py()) for column in shown)
        return f"{texts} at {self.table.where(lines[at].as_py())}"


def pile_stored(partitions: Sequence[Path], schema: Schema, piles: int, into: Path, threads: int) -> Account:
    """The records of an earlier version."""

    def add(partition: Path) -> Account:
        with pq.ParquetFile(partition, read_dictionary=[schema.person]) as file:
            stored = file.read()
        values = {role: stored[name].combine_chunks() for role, name in names_by_role(schema).items()}
        ids = values.pop("person").dictionary_encode()
        people = pa.DictionaryArray.from_arrays(ids.indices, plain_ids(ids.dictionary))
        size = piled.add(Rows(people, values, np.arange(len(stored)), are_new=False))
        return Account(counts=Counter(stored=len(stored), piled=len(stored), bytes=size))

    with piling(into, piles) as piled:
        return added(worked_ahead(add, partitions, threads))


def _runs(batches: Iterable[TextBatch]) -> Iterator[list[TextBatch]]:
    """As many batches as fill a piece, since each run reads each of its people's ids anew."""
    run: list[TextBatch] = []
    size = 0
    for batch in chain.from_iterable(map(pieces_of, batches)):
        weight = total_bytes(batch.columns)
        if run and (size + weight > BYTES_A_PIECE or _types(batch) != _types(run[0])):
            yield run
            run, size = [], 0
        run.append(batch)
        size += weight
    if run:
        yield run


def _types(batch: TextBatch) -> list[pa.DataType]:
    return [column.type for column in batch.columns]


def _joined(run: list[TextBatch]) -> TextBatch:
    """Empties the list, so that the rows are held only once."""
    lines, *columns = (
        pa.concat_arrays(list(each)) for each in zip(*([one.lines, *one.columns] for one in run), strict=True)
    )
    run.clear()
    return TextBatch(lines, columns)
