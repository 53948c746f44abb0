"""Keeping at most `max_rows` rows of each person."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mechanisms.ingest.cells.many_texts import decoded
from mechanisms.ingest.tables.rows import Share, StagedRows, filtered, sql_names
from mechanisms.storage.partition import mix
from mechanisms.wording import counted


def cap_rows(rows: StagedRows) -> list[str]:
    """Leave out each person's surplus, and tell what was done. No rows may be added or deleted afterwards.

    The rows with the lowest hashes stay. A hash depends on the row alone, and on how often the person has that row
    already, so the choice is an even sample that owes nothing to other people or to the order of the file. Copies
    of a row are counted by line, since the place of the one that stays must owe nothing to other people either.
    """
    schema = rows.schema
    if not schema.person:
        return [f"Kept {counted(len(rows), 'row')}, each taken to be a different person."]
    people, heavy, surplus = np.sum(list(rows.each_share(lambda share: _cap(share, rows))), axis=0).tolist()
    kept = f"Kept {counted(len(rows) - surplus, 'row')} of {counted(people, 'person')}."
    if not surplus:
        return [kept]
    way_out = " Raise or remove privacy.maxRowsPerPerson to keep them." if schema.privacy.max_rows_per_person else ""
    dropped = f"Dropped {counted(surplus, 'row')} of {counted(heavy, 'person')}"
    return [f"{dropped} with more than {counted(schema.max_rows, 'row')}.{way_out}", kept]


def _cap(share: Share, rows: StagedRows) -> tuple[int, int, int]:
    """Counts its people, those who have too many rows, and the rows that they lose."""
    is_heavy = np.bincount(share.people) > rows.schema.max_rows
    if not is_heavy.any():
        return len(is_heavy), 0, 0
    theirs = is_heavy[share.people]
    owners = share.people[theirs]
    digests = np.concatenate([_digests(each, rows) for each in filtered(share.slices(), theirs)])
    copies = _ranks(digests, np.argsort(digests, kind="stable"))
    draws = mix(digests + mix(copies))
    kept = ~theirs
    kept[theirs] = _ranks(owners, np.lexsort((draws, owners))) < rows.schema.max_rows
    share.keep(kept)
    return len(is_heavy), int(is_heavy.sum()), int((~kept).sum())


def _digests(batch: pa.RecordBatch, rows: StagedRows) -> NDArray[np.uint64]:
    names = sql_names(rows.schema)
    numbered = pa.table({"place": np.arange(len(batch))} | {name: decoded(batch[name]) for name in names})
    digest = f"CAST(md5_number(CAST(row({', '.join(names)}) AS VARCHAR)) >> 64 AS UBIGINT)"
    with rows.scratch.db.cursor() as db:
        hashed = db.from_arrow(numbered).project(f"place, {digest} AS digest").fetchnumpy()
    return np.asarray(hashed["digest"])[np.argsort(hashed["place"], kind="stable")]


def _ranks(groups: NDArray[np.integer], order: NDArray[np.intp]) -> NDArray[np.uint64]:
    """Each row's place in its group, from 0, given an `order` that sorts the groups."""
    grouped = groups[order]
    ranks = np.empty(len(order), np.uint64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    return ranks
