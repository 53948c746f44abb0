"""Keeping at most `max_rows` rows of each person."""

import math

from mechanisms.data.schema import Schema
from mechanisms.data.scratch import Scratch
from mechanisms.data.staging import count_people, sql_name, sql_names
from mechanisms.data.wording import counted

_ROWS_A_ROUND = 500_000  # ranking many more at once all but stops under the memory limit


def cap_rows(schema: Schema, scratch: Scratch) -> list[str]:
    """Delete each person's surplus from `staged`, and tell what was done.

    The rows with the lowest hashes stay. A hash depends on the row alone, and on how often the person has that row
    already, so the choice is an even sample that owes nothing to other people or to the order of the file.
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
            _delete_surplus(schema, scratch, person, f"(FROM heavy WHERE hash({person}) % {rounds} = {number})")
        surplus = their_rows - heavy * schema.max_rows
        if surplus:
            notes.append(
                f"Dropped {counted(surplus, 'row')} of {counted(heavy, 'person')} with more than "
                f"{counted(schema.max_rows, 'row')}. Raise privacy.maxRowsPerPerson to keep more, with more noise."
            )
    rows, people = scratch.row(f"SELECT count(*), {count_people(schema)} FROM staged")
    whose = f" of {counted(people, 'person')}" if schema.person else ", each taken to be a different person"
    return [*notes, f"Kept {counted(rows, 'row')}{whose}."]


def _delete_surplus(schema: Schema, scratch: Scratch, person: str, people: str) -> None:
    scratch.db.execute(f"""
        DELETE FROM staged WHERE rowid IN (
            WITH digests AS (
                SELECT rowid AS id, line, {person},
                    CAST(md5_number(CAST(row({", ".join(sql_names(schema))}) AS VARCHAR)) >> 64 AS UBIGINT) AS digest
                FROM staged SEMI JOIN {people} USING ({person})
            ),
            copies AS (SELECT *, row_number() OVER (PARTITION BY {person}, digest ORDER BY line) AS copy FROM digests)
            SELECT id FROM copies
            QUALIFY row_number() OVER (PARTITION BY {person} ORDER BY hash(xor(digest, hash(copy)))) > {schema.max_rows}
        )
    """)
