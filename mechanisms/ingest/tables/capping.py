"""Keeping at most `max_rows` rows of each person."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mechanisms.ingest.tables.staging import count_staged, sql_name, sql_names
from mechanisms.ingest.workspace import Scratch
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import mix
from mechanisms.wording import counted

_ROWS_A_ROUND = 2_000_000  # more takes fewer passes over the table, and more memory


def cap_rows(schema: Schema, scratch: Scratch) -> list[str]:
    """Delete each person's surplus from `staged`, and tell what was done.

    The rows with the lowest hashes stay. A hash depends on the row alone, and on how often the person has that row
    already, so the choice is an even sample that owes nothing to other people or to the order of the file. Copies
    of a row are counted by line, since the place of the one that stays must owe nothing to other people either.
    """
    notes = []
    if schema.person:
        person = sql_name(schema, schema.person)
        scratch.db.execute(f"""
            CREATE TABLE heavy AS
            SELECT {person}, count(*) AS size FROM staged GROUP BY ALL HAVING size > {schema.max_rows}
        """)
        heavy, their_rows = scratch.row("SELECT count(*), coalesce(sum(size), 0) FROM heavy")
        rounds = math.ceil(their_rows / _ROWS_A_ROUND)
        for number in range(rounds):
            people = f"(SELECT rowid AS owner, {person} FROM heavy WHERE hash({person}) % {rounds} = {number})"
            _delete_surplus(schema, scratch, person, people)
        surplus = their_rows - heavy * schema.max_rows
        if surplus:
            way_out = " Raise or remove privacy.maxRowsPerPerson to keep them."
            notes.append(
                f"Dropped {counted(surplus, 'row')} of {counted(heavy, 'person')} with more than "
                f"{counted(schema.max_rows, 'row')}.{way_out if schema.privacy.max_rows_per_person else ''}"
            )
    rows, owners = count_staged(schema, scratch)
    whose = f" of {counted(owners, 'person')}" if schema.person else ", each taken to be a different person"
    return [*notes, f"Kept {counted(rows, 'row')}{whose}."]


def _delete_surplus(schema: Schema, scratch: Scratch, person: str, people: str) -> None:
    """Ranked in NumPy, since DuckDB's windows all but stop once they near the memory limit."""
    rows = scratch.db.sql(f"""
        SELECT staged.rowid AS id, line, owner,
            CAST(md5_number(CAST(row({", ".join(sql_names(schema))}) AS VARCHAR)) >> 64 AS UBIGINT) AS digest
        FROM staged JOIN {people} USING ({person})
    """).to_arrow_table()
    ids, lines, owners, digests = (column.to_numpy() for column in rows.columns)
    copies = _ranks(digests, np.lexsort((lines, digests)))
    draws = mix(digests + mix(copies))
    kept = ids[_ranks(owners, np.lexsort((draws, owners))) < schema.max_rows]
    scratch.db.execute("CREATE OR REPLACE TABLE kept (id BIGINT)")
    scratch.append("kept", pa.table({"id": kept}))
    scratch.db.execute(
        f"DELETE FROM staged WHERE {person} IN (SELECT {person} FROM {people}) AND rowid NOT IN (FROM kept)"
    )


def _ranks(groups: NDArray[np.integer], order: NDArray[np.intp]) -> NDArray[np.uint64]:
    """Each row's place in its group, from 0, given an `order` that sorts the groups."""
    grouped = groups[order]
    ranks = np.empty(len(order), np.uint64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    return ranks
