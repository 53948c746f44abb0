"""Refusing a table whose rows would be taken for different people, though one of its columns says otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.many_texts import decoded
from mechanisms.ingest.cells.text_table import CELLS_A_BATCH, TextBatch, TextTable, as_text, name_key
from mechanisms.ingest.formats.samples import sample
from mechanisms.ingest.names.hints import Noun, meaning
from mechanisms.ingest.people.id_standing import could_be_an_id
from mechanisms.ingest.people.person_search import Verdict, search
from mechanisms.ingest.tables.rows import StagedRows, sql_name
from mechanisms.schema.model import Schema
from mechanisms.wording import quoted

_CONFIRM = "set privacy.eachRowIsAPerson to true"


@dataclass(frozen=True)
class Doubt:
    columns: list[str]
    """Those that look like the person's id, and repeat."""
    message: str
    refuses: bool = True


def check_person(table: TextTable, rows: StagedRows) -> None:
    """`rows` are those of `table` and of earlier versions, with none capped yet."""
    if rows.schema.privacy.each_row_is_a_person or (rows.schema.person and not _may_number_rows(rows)):
        return
    if (doubt := doubt_person(table, rows)) and doubt.refuses:
        raise InputError(doubt.message, "schema")


def taken_at_its_word(schema: Schema) -> Schema:
    """For rows that Stoa wrote itself, such as a release, in which a made-up id may repeat by chance."""
    return schema.with_privacy(each_row_is_a_person=not schema.person)


def doubt_person(table: TextTable, rows: StagedRows) -> Doubt | None:
    """What speaks against the schema's choice of person, in any column of the file."""
    verdict = search(table, sample(table))
    if person := rows.schema.person:
        return _doubt_choice(verdict, person, _may_number_rows(rows))
    if verdict.repeating:
        return _doubt_rows(verdict, "")
    if verdict.trail:
        return Doubt(
            [],
            f"The rows follow one trail, in the order of {quoted(verdict.trail)}, but no person is named. Add a column "
            f"that says whose each is, and name it in privacy.person. If each row is a different person, {_CONFIRM}.",
        )
    return _doubt_versions(verdict, rows)


def _may_number_rows(rows: StagedRows) -> bool:
    if meaning(rows.schema.person or "").noun is Noun.PERSON:
        return False
    count, people = rows.count()
    return count == people


def _doubt_rows(verdict: Verdict, where: str) -> Doubt:
    names = [found.column.name for found in verdict.repeating]
    others = f" So may {' or '.join(map(quoted, names[1:]))} be." if names[1:] else ""
    return Doubt(
        names,
        f"Column {quoted(names[0])} may be a person's id, and it repeats{where}: {verdict.describe(names[0]).meaning}."
        f"{others} No person is named, so someone with several rows would not be protected. "
        f"Name the column in privacy.person. If each row is a different person after all, {_CONFIRM}.",
    )


def _doubt_choice(verdict: Verdict, chosen: str, numbers_rows: bool) -> Doubt | None:
    """Only a choice that makes each row a person is refused, since only that one has a way to be confirmed."""
    found = verdict.person
    if not found or not found.repeated or name_key(name := found.column.name) == name_key(chosen):
        return None
    if not numbers_rows and any(verdict.covers(key, found) for key in verdict.ids if name_key(key) == name_key(chosen)):
        return None
    is_plain = numbers_rows and (found.column.noun is Noun.PERSON or found.fixes_sex_or_birth)
    way_out = f" If each row is a different person after all, name no person and {_CONFIRM}." if numbers_rows else ""
    return Doubt(
        [name],
        f"The person column {quoted(chosen)} {'differs in every row' if numbers_rows else 'may split people'}, "
        f"while {quoted(name)} looks like a person's id: {verdict.describe(name).meaning}. "
        f"If it is one, name it in privacy.person.{way_out}",
        is_plain,
    )


def _doubt_versions(verdict: Verdict, rows: StagedRows) -> Doubt | None:
    """An id may be in each file once, and still repeat in the data set."""
    once = {
        name_key(name) for name, look in verdict.columns.items() if could_be_an_id(look) and look.rows == look.values
    }
    once -= {name_key(name) for name, found in verdict.ids.items() if found.repeated}
    again = [field.name for field in rows.schema.fields if name_key(field.name) in once and _repeats(field.name, rows)]
    if not again:
        return None
    table = _StagedTable(rows)
    verdict = search(table, sample(table))
    is_doubted = any(found.column.name in again for found in verdict.repeating)
    return _doubt_rows(verdict, " across versions") if is_doubted else None


def _repeats(name: str, rows: StagedRows) -> bool:
    key, layout = sql_name(rows.schema, name), pa.schema({"text": pa.string()})
    batches = (pa.record_batch([decoded(batch[key]).cast(pa.string())], layout) for batch in rows.batches())
    texts = rows.scratch.db.from_arrow(pa.RecordBatchReader.from_batches(layout, batches))
    return bool(texts.aggregate("count(text) > count(DISTINCT lower(text))").fetchall()[0][0])


class _StagedTable(TextTable):
    def __init__(self, rows: StagedRows) -> None:
        super().__init__([field.name for field in rows.schema.fields])
        self._rows = rows

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        schema, size = self._rows.schema, CELLS_A_BATCH // len(names)
        fields = {sql_name(schema, field.name): field for field in (schema.fields[self.position(n)] for n in names)}
        for batch in self._rows.batches():
            for rows in (batch[start : start + size] for start in range(0, len(batch), size)):
                # Half a day keeps a date from passing for a whole number.
                cells = (pc.add(rows[key], 0.5) if field.is_time else rows[key] for key, field in fields.items())
                yield TextBatch(rows["line"], list(map(as_text, cells)))
