"""Keeping at most `max_rows` rows of each person."""

from mechanisms.data.schema import Schema
from mechanisms.data.scratch import Scratch
from mechanisms.data.staging import count_people, sql_name, sql_names
from mechanisms.data.wording import counted


def cap_rows(schema: Schema, scratch: Scratch) -> list[str]:
    """Delete each person's surplus from `staged`, and tell what was done.

    The rows with the lowest hashes stay. A hash depends on the row alone, and on how often the person has that row
    already, so the choice is an even sample that owes nothing to other people or to the order of the file.
    """
    notes = []
    if schema.person:
        person, columns = sql_name(schema, schema.person), ", ".join(sql_names(schema))
        scratch.db.execute(f"""
            CREATE TABLE heavy AS SELECT {person} FROM staged GROUP BY ALL HAVING count(*) > {schema.max_rows}
        """)
        (surplus,) = scratch.row(f"""
            DELETE FROM staged WHERE rowid IN (
                SELECT id FROM (
                    SELECT id, {person}, digest, row_number() OVER (PARTITION BY {person}, digest ORDER BY line) AS copy
                    FROM (
                        SELECT rowid AS id, line, {person}, md5_number(CAST(row({columns}) AS VARCHAR)) AS digest
                        FROM staged SEMI JOIN heavy USING ({person})
                    )
                )
                QUALIFY row_number() OVER (
                    PARTITION BY {person} ORDER BY md5_number(concat(digest, '/', copy))
                ) > {schema.max_rows}
            )
        """)
        if surplus:
            (heavy,) = scratch.row("SELECT count(*) FROM heavy")
            notes.append(
                f"Dropped {counted(surplus, 'row')} of {counted(heavy, 'person')} with more than "
                f"{counted(schema.max_rows, 'row')}. Raise privacy.maxRowsPerPerson to keep more, with more noise."
            )
    rows, people = scratch.row(f"SELECT count(*), {count_people(schema)} FROM staged")
    whose = f" of {counted(people, 'person')}" if schema.person else ", each taken to be a different person"
    return [*notes, f"Kept {counted(rows, 'row')}{whose}."]
