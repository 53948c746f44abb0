"""Generated sales, with several rows a customer, and ways to send them."""

import csv
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
from django.core.files.storage import default_storage

from marketplace.datasets import services
from tests.support import factories as make

NAMES = ["customer", "sex", "born", "shop", "day", "amount"]
SCHEMA = {
    "fields": [
        {"name": "customer"},
        {"name": "sex", "constraints": {"enum": ["f", "m"]}},
        {"name": "born", "type": "integer", "constraints": {"minimum": 1930, "maximum": 2005}},
        {"name": "shop", "constraints": {"enum": ["Ely", "Wells"]}},
        {"name": "day", "type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-02-29"}},
        {"name": "amount", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
    ],
    "privacy": {"person": "customer"},
}
NO_PERSON = {"fields": SCHEMA["fields"][1:]}


def sales(month=1, people=range(1, 201), town=0, each=3, **changes):
    """A town's customers keep their traits from month to month. `changes` give a column another value, or function."""
    rows = []
    for person in people:
        traits, draw = random.Random(f"{town} {person}"), random.Random(f"{town} {person} {month}")
        fixed = {"customer": person, "sex": traits.choice("fm"), "born": traits.randint(1930, 2005)}
        for _ in range(each):
            row = fixed | {"shop": draw.choice(["Ely", "Wells"]), "day": f"2024-{month:02}-{draw.randint(1, 28):02}"}
            row["amount"] = draw.randint(100, 9_999) / 100
            rows.append(row | {name: new(row) if callable(new) else new for name, new in changes.items()})
    return rows


def saved(rows, names=None, encoding="utf-8", **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, names or list(rows[0]), extrasaction="ignore", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return make.SimpleUploadedFile("sales.csv", text.getvalue().encode(encoding))


def shuffled(rows):
    return random.Random(1).sample(rows, len(rows))


def listed(provider, rows=None, schema=SCHEMA, **given):
    return make.dataset(provider, saved(rows or sales()), schema=schema, **{"fresh_budget": False} | given)


def sent(provider, dataset, rows, mode="append", **given):
    """The upload, once a worker has been at it."""
    upload = services.add_version(provider, dataset, saved(rows) if isinstance(rows, list) else rows, mode, **given)
    return worked(upload)


def worked(upload):
    make.run_jobs()
    upload.refresh_from_db()
    upload.dataset.refresh_from_db()
    return upload


def stored(version):
    version.refresh_from_db()
    return pa.concat_tables(pq.read_table(default_storage.path(key)) for key in version.partitions).to_pylist()
