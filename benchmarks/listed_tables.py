"""Real tables as a buyer finds them: uploaded as found, with the proposal accepted, and listed under a cap of ε = 4."""

import csv
import os
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.measuring import count_people, describe, listing_cost
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.releases.running import Guarantee, make_release
from mechanisms.schema.model import Schema

PEOPLE = {
    "tables/cdnow": "customer_id",
    "histories/nafld-events": "id",
    "histories/nafld-labs": "id",
    "histories/nafld-people": "id",
    "histories/journey-transactions": "household_id",
    "histories/survey-persons": "hhID",
    "mobility/new-york": "user_id",
}
CAP = Decimal(4)


@dataclass
class Listed:
    name: str
    schema: Schema
    people: int
    partitions: list

    @cached_property
    def mapper(self):
        return ThreadMapper.over_files(self.schema, self.partitions)

    @cached_property
    def frame(self):
        """The stored rows. A time is its place on the number line."""
        frame = pd.concat(map(pd.read_parquet, self.partitions), ignore_index=True)
        return frame.astype({field.name: "category" for field in self.schema.fields if field.is_category})

    def release(self, product, options, out, epsilon=1, delta=1e-9, source=None):
        guarantee = Guarantee(Decimal(epsilon), delta, Terms(delta).cost(Decimal(epsilon)))
        chosen, seed = product.parse_options(options, self.schema), int.from_bytes(os.urandom(7))
        make_release(product, chosen, self.mapper, guarantee, MemoryJournal(), seed, out, {}, source)

    def buy(self, product, options, file, epsilon=1, delta=1e-9, source=None):
        """The lines of one of the release's files."""
        with TemporaryDirectory() as out:
            self.release(product, options, Path(out), epsilon, delta, source)
            with Path(out, file).open(newline="") as lines:
                return list(csv.reader(lines))[1:]


def data_file(name):
    return next(
        path
        for path in Path(os.environ["STOA_DATA_DIR"]).glob(f"{name}.*")
        if "schema" not in path.name and path.suffix not in (".txt", ".json")
    )


def as_proposed(name, folder, file=None):
    """`file` is one that was made from that of `name`."""
    file = file or data_file(name)
    return listed(name, file, proposed_schema(name, file), folder)


def as_declared(name, folder):
    return listed(name, data_file(name), declared_schema(name), folder)


def proposed_schema(name, file):
    """With the person that the description of `name` gives."""
    advised = propose(Source(file), None).advised().to_dict()
    person = PEOPLE.get(name)
    fields = [
        field for field in advised["fields"] if field["name"] not in (person, advised.get("privacy", {}).get("person"))
    ]
    privacy = {"person": person} if person else {"eachRowIsAPerson": True}
    schema = advised | {"fields": fields + [{"name": person}] * bool(person), "privacy": privacy, "mobility": None}
    return Schema.parse(schema)


def declared_schema(name):
    """With the domains in the data's own schema, and no cap on a person's rows."""
    schema = Schema.parse(Path(os.environ["STOA_DATA_DIR"], f"{name}.schema.json").read_bytes())
    return schema.with_privacy(max_rows_per_person=None)


def listed(name, file, schema, folder):
    folder = Path(folder, name)
    folder.mkdir(parents=True, exist_ok=True)
    partitions, terms = ingest(file, schema, folder).partitions, Terms()
    mapper, cap = ThreadMapper.over_files(schema, partitions), terms.cost(CAP)
    count = count_people(mapper, listing_cost(schema, terms, cap).head_count, MemoryJournal())
    listing = describe(mapper, listing_cost(schema, terms, cap, count.people), MemoryJournal())
    return Listed(name, listing.schema.public(), count.people, partitions)
