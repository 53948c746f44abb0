"""A buyer's own file, read by ingest's rules but with every row kept, in order."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import File, as_source
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.ingest.cells.text_table import TextBatch
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_by_header
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition
from mechanisms.wording import counted, quoted

_NOTES = {Finding.UNREADABLE: "could not be read, and counted as missing", Finding.UNDECLARED: 'counted as "other"'}


class RowReader:
    def __init__(self, source: File, schema: Schema, names: Sequence[str]) -> None:
        """The file needs only the columns `names`."""
        self._schema, self._names = schema, list(names)
        self._table = table = open_by_header(as_source(source), [field.name for field in schema.fields], None)
        self._headers = [inert(name) if table.has(inert(name)) and not table.has(name) else name for name in names]
        table.require(self._headers)
        self._readers = {
            name: ColumnReader(schema[name], schema, table.is_typed(header))
            for name, header in zip(names, self._headers, strict=True)
        }
        self._found: Counter[tuple[str, Finding]] = Counter()
        self._read: Counter[str] = Counter()
        self._examples: dict[tuple[str, Finding], str] = {}

    def batches(self) -> Iterator[Partition]:
        """After the last batch, it refuses a column that was probably misread."""
        for batch in self._table.every_row(self._headers or self._table.names[:1]):
            columns = {name: self._column(name, batch, at) for at, name in enumerate(self._names)}
            yield Partition(self._schema, len(batch.lines), columns.__getitem__)
        for name in self._names:
            self._check(name)

    def notes(self) -> list[str]:
        return [
            f"Column {quoted(name)}: {counted(count, 'value')} {_NOTES[finding]}, "
            f"such as {self._examples[name, finding]}."
            for (name, finding), count in self._found.items()
            if finding in _NOTES
        ]

    def _column(self, name: str, batch: TextBatch, at: int) -> pa.Array:
        texts = _unescaped(batch.columns[at], self._schema[name].constraints.enum or ())
        values, findings = self._readers[name].read(texts)
        self._read[name] += len(values) - values.null_count
        for finding in map(Finding, np.unique(findings[findings != Finding.NONE])):
            rows = np.flatnonzero(findings == finding)
            self._found[name, finding] += len(rows)
            example = f"{quoted(texts[rows[0]].as_py())} at {self._table.place} {batch.lines[rows[0]].as_py():,}"
            self._examples.setdefault((name, finding), example)
        return values.dictionary_encode() if self._schema[name].is_category else values

    def _check(self, name: str) -> None:
        field, found = self._schema[name], {finding: self._found[name, finding] for finding in Finding}
        if found[Finding.AMBIGUOUS] or (found[Finding.BY_MARK] and found[Finding.AGAINST_MARK]):
            finding, problem = Finding.AMBIGUOUS if found[Finding.AMBIGUOUS] else Finding.BY_MARK, "have two meanings"
        elif found[Finding.UNREADABLE] > self._read[name]:
            finding, problem = Finding.UNREADABLE, f"are no {field.type}"
        else:
            return
        plainly = {"date": "2025-01-31", "datetime": "2025-01-31T18:30:00Z", "boolean": "true or false"}
        plainly |= {"time": "18:30:00", "yearmonth": "2025-01"}
        raise InputError(
            f"Column {quoted(name)} has values that {problem}, such as {self._examples[name, finding]}. "
            f"Write them as {plainly.get(field.type, '1234 or 1234.5')}.",
            "file",
        )


def _unescaped(texts: pa.Array, categories: Sequence[str]) -> pa.Array:
    """A release's CSV has an apostrophe before any category that a spreadsheet would run."""
    known = set(categories)
    names = {spelt: name for name in categories if (spelt := inert(name)) not in known}
    if not names:
        return texts
    found = pc.index_in(texts, pa.array(list(names), texts.type))
    return pc.coalesce(pa.array(list(names.values()), texts.type).take(found), texts)
