"""From a pile to partitions, in which each person's records are in order of time and none is there twice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.locations.account import FATE, Account, added, mark_of
from mechanisms.ingest.locations.fates import Fate
from mechanisms.ingest.locations.piles import Rows, entries_of, in_pieces, shares_of, sizes_of
from mechanisms.ingest.locations.roles import axes_of, names_by_role
from mechanisms.ingest.tables.storing import partition_writer
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import FORMAT_METADATA, MAX_RECORDS_A_PERSON, partition_name
from mechanisms.threads import worked_ahead

_READ = -1  # beside the marks, for all rows


def sort_pile(files: Sequence[Path], buckets: range, count: int, schema: Schema, into: Path, threads: int) -> Account:
    def write(number: int) -> Account:
        return _write(in_pieces(shares[number], MAX_RECORDS_A_PERSON), schema, into / partition_name(number))

    shares = list(filter(None, shares_of(files, buckets, count)))
    return added(worked_ahead(write, range(len(shares)), threads))


def _write(pieces: Iterator[pa.RecordBatch], schema: Schema, path: Path) -> Account:
    """Nearly always there is one piece. Each further one joins what is kept so far, as an append would."""
    counts, tallies, kept = Counter[str](), [], None
    for entries in pieces:
        if kept is not None and len(kept.people):
            so_far = entries_of(kept, np.zeros(len(kept.people.dictionary), np.uint16))
            entries = pa.concat_batches([so_far, entries])
        people = _in_order_of_text(entries["person"])
        tallies.append(_tally(entries, people))
        kept = _sift(entries, people, schema, counts)
    assert kept
    account = _weigh(pa.concat_tables(tallies))
    account.counts.update(counts, kept=len(kept.people), people=len(kept.people.dictionary))
    if len(kept.people):
        _save(kept, schema, path)
    return account


def _in_order_of_text(ids: pa.Array) -> pa.DictionaryArray:
    encoded = ids.dictionary_encode()
    by_text = pc.sort_indices(encoded.dictionary)
    ranks = np.empty(len(by_text), np.int32)
    ranks[np.asarray(by_text)] = np.arange(len(by_text))
    return pa.DictionaryArray.from_arrays(ranks[np.asarray(encoded.indices)], encoded.dictionary.take(by_text))


def _sift(entries: pa.RecordBatch, people: pa.DictionaryArray, schema: Schema, counts: Counter[str]) -> Rows:
    owners, sizes, records = np.asarray(people.indices), sizes_of(entries), entries["records"].flatten()
    values = dict(zip(records.type.names, records.flatten(), strict=True))
    # By entries first, which leaves little to sort where the file was in order of time.
    by_person = np.argsort(owners.astype(np.min_scalar_type(len(people.dictionary))), kind="stable")
    starts, sizes = (sizes.cumsum() - sizes)[by_person], sizes[by_person]
    rows = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
    rows += np.arange(len(rows))
    person = np.repeat(owners[by_person], sizes)
    time, *places = (values[axis].to_numpy(zero_copy_only=False) for axis in axes_of(schema))
    modes = [np.asarray(_in_order_of_text(values["mode"].fill_null("")).indices)] if "mode" in values else []
    rows, copies = _in_order_of_time(rows, person, time, places, modes)
    if len(copies):
        rows, person = np.delete(rows, copies), np.delete(person, copies)
    distinct = len(rows)
    if distinct > MAX_RECORDS_A_PERSON:
        earliest = np.arange(distinct) - np.searchsorted(person, person) < MAX_RECORDS_A_PERSON
        rows, person = rows[earliest], person[earliest]
    counts.update(duplicates=len(copies), surplus=distinct - len(rows))
    each = np.diff(np.searchsorted(person, np.arange(len(people.dictionary) + 1, dtype=np.int32)))
    ids = people.dictionary.filter(each > 0)
    stored = pa.DictionaryArray.from_arrays(
        np.repeat(np.arange(len(ids), dtype=np.int32), each[each > 0]), ids, safe=False
    )
    order = pa.array(rows)
    kept = {role: pc.take(column, order, boundscheck=False) for role, column in values.items()}
    return Rows(stored, kept, np.arange(len(rows)), are_new=False)


def _in_order_of_time(
    rows: np.ndarray, person: np.ndarray, time: np.ndarray, places: list[np.ndarray], tie_breaks: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """`rows` come in order of `person`. Gives them in full order, and where a record is the one before it again."""
    # Years 1 to 9999 take 39 bits of seconds, which leaves 24 for a partition's people.
    moments = person.astype(np.int64) << 39
    moments += time[rows].astype(np.int64)
    if (moments[1:] < moments[:-1]).any():
        by_moment = np.argsort(moments)
        rows, moments = rows[by_moment], moments[by_moment]
    repeats = np.flatnonzero(moments[1:] == moments[:-1]) + 1
    tied = np.union1d(repeats, repeats - 1)
    keys = [key[rows[tied]] for key in reversed([time, *places, *tie_breaks])]
    rows[tied] = rows[tied][np.lexsort([*keys, moments[tied]])]
    same = np.all([place[rows[repeats]] == place[rows[repeats - 1]] for place in places], axis=0)
    return rows, repeats[same]


def _tally(entries: pa.RecordBatch, people: pa.DictionaryArray) -> pa.Table:
    """How many of each person's new rows have each mark."""
    owners, everyone, read = np.asarray(people.indices), len(people.dictionary), np.asarray(entries["read"])
    marks, marked = np.asarray(entries["marks"].flatten()), np.repeat(owners, sizes_of(entries, "marks"))
    rows = {
        _READ: np.bincount(owners, read, everyone),
        mark_of(FATE, Fate.KEPT): np.bincount(owners, sizes_of(entries) * (read > 0), everyone),
        **{int(mark): np.bincount(marked[marks == mark], minlength=everyone) for mark in np.unique(marks)},
    }
    return pa.concat_tables(
        pa.table({"person": people.dictionary, "mark": np.full(everyone, mark), "rows": each.astype(np.int64)})
        for mark, each in rows.items()
    )


def _weigh(tallies: pa.Table) -> Account:
    person = np.asarray(tallies["person"].combine_chunks().dictionary_encode().indices)
    marks, rows = np.asarray(tallies["mark"]), np.asarray(tallies["rows"])
    marked = {int(mark): np.bincount(person, rows * (marks == mark)) for mark in np.unique(marks)}
    sizes = marked.pop(_READ)
    sums = {
        mark: (int(each.sum()), int(np.count_nonzero(each)), float((each / np.maximum(sizes, 1)).sum()))
        for mark, each in marked.items()
    }
    return Account(counts=Counter(read_people=int(np.count_nonzero(sizes))), sums=sums)


def _save(kept: Rows, schema: Schema, path: Path) -> None:
    columns = {
        name: kept.people if role == "person" else kept.values[role] for role, name in names_by_role(schema).items()
    }
    table = pa.table({field.name: columns[field.name] for field in schema.fields})
    texts = [field.name for field in table.schema if field.type != pa.float64()]
    # Split into their bytes, the numbers take a third less room, and times decode three times as fast.
    numbers = [name for name in table.column_names if name not in texts]
    settings = {"use_byte_stream_split": numbers, "write_batch_size": 2**16}
    with partition_writer(path, table.schema, texts, FORMAT_METADATA, **settings) as writer:
        writer.write_table(table)
