"""Pairs of raw files that differ by one extreme person, and a product's audit on each pair."""

import csv
import shutil
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from mechanisms.ingest.cells.source import File
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.people.person_check import taken_at_its_word
from mechanisms.privacy.audit import Run, replay_audit
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import Journal
from mechanisms.privacy.noise import NoiseSource
from mechanisms.releases.contract import Product
from mechanisms.releases.output import typed_numbers
from mechanisms.schema.fields import MAX_CATEGORIES, Field
from mechanisms.schema.found import with_found
from mechanisms.schema.model import Schema, is_text
from mechanisms.trials.extreme_people import extreme_people
from mechanisms.trials.local_sale import run_trial


class Neighbours:
    """A file's stored rows, saved again as plain CSV, so that a person can be added whatever its format was."""

    def __init__(self, file: File, schema: Schema, folder: Path, towers: Path | None = None) -> None:
        stored = pa.concat_tables(map(pq.read_table, ingest(file, schema, folder / "stored", towers=towers).partitions))
        self.schema = taken_at_its_word(_in_standard_spelling(schema))
        self._seen = with_found(
            self.schema, {f.name: _with_domain(self.schema, f, stored) for f in self.schema.undeclared}
        )
        self.people = extreme_people(self._seen)
        self.without = folder / "without.csv"
        columns = {field.name: _typed(schema, field, stored[field.name]) for field in schema.fields}
        pyarrow.csv.write_csv(pa.table(columns), self.without)

    def with_person(self, person: str) -> Path:
        path = shutil.copyfile(self.without, self.without.with_name("with.csv"))
        with path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(self.people[person])
        return path

    def options(self, product: Product[Any, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """Checked, and with the product's example for any that is needed and not given."""
        options = {**product.options.example(self._seen), **given}
        product.parse_options(options, self.schema)
        return options

    def audit(
        self, product: Product[Any, Any], options: Mapping[str, Any], person: str, epsilon: Decimal, terms: Terms
    ) -> None:
        run = trial_of(product, self.schema, epsilon, terms, options)
        replay_audit(run, self.without, self.with_person(person), terms.cost(epsilon), terms.search_delta)


def trial_of(
    product: Product[Any, Any],
    schema: Schema,
    epsilon: Decimal,
    terms: Terms,
    options: Mapping[str, Any],
    towers: Path | None = None,
) -> Run:
    """Ingest, the listing and the product, as the replay audit runs them."""

    def run(file: Path, source: NoiseSource, new_journal: Callable[[], Journal], out: Path) -> None:
        given = product, file, schema, epsilon, terms, options, out
        run_trial(*given, towers=towers, source=source, seed=0, new_journal=new_journal)

    return run


def _in_standard_spelling(schema: Schema) -> Schema:
    def respelt(field: Field) -> Field:
        if is_text(field, schema):
            return field
        limits = zip(("minimum", "maximum"), schema.limits(field.name), strict=True)
        bounds = {
            end: schema.spell(field.name, at) for end, at in limits if getattr(field.constraints, end) is not None
        }
        return field.constrained(**bounds).model_copy(update={"format": "default", "decimal_char": "."})

    public = schema.public()
    roles = public.mobility and public.mobility.model_copy(update={"tower": None, "end_tower": None})
    return public.model_copy(update={"mobility": roles}).with_fields([respelt(field) for field in public.fields])


def _with_domain(schema: Schema, field: Field, stored: pa.Table) -> Field:
    """What the rows show stands in for an undeclared domain. It shapes the extreme people, and reaches no product."""
    values = pa.concat_arrays([stored[name].combine_chunks() for name in schema.sharing_bounds(field.name)]).drop_null()
    if field.is_category:
        commonest = pc.value_counts(values).sort("descending", by="counts").field("values")[:MAX_CATEGORIES]
        return field.constrained(enum=tuple(reversed(commonest.to_pylist())) or ("any",))
    least, most = schema.limits(field.name)
    low, high = (min(max(end or 0, least), most) for end in pc.min_max(values).as_py().values())
    return field.constrained(minimum=schema.spell(field.name, low), maximum=schema.spell(field.name, high))


def _typed(schema: Schema, field: Field, stored: pa.ChunkedArray) -> pa.Array:
    column = stored.combine_chunks()
    if is_text(field, schema):
        return column
    typed = typed_numbers(schema, field, column)
    return typed.cast(pa.timestamp("s", "UTC")) if field.type == "datetime" else typed
