"""A shop that sends a file each month."""

import random
from datetime import date

from marketplace.datasets import services
from mechanisms.schema.periods import end_of_month
from tests.support import factories

TOWNS = ["=<b>Ely</b>", "Rye"]
SCHEMA = {
    "fields": [
        {"name": "day", "type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-31"}},
        {"name": "town", "constraints": {"enum": TOWNS}},
        {"name": "spend", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
    ]
}
REVENUE = {"measures": ["sum:spend"]}


def first_day(month):
    """Month 1 is January 2024."""
    return date(2024 + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def sales(month, rows=400):
    draw, first = random.Random(month), first_day(month)
    return [(first.replace(day=draw.randint(1, 28)), draw.choice(TOWNS), draw.randint(20, 80)) for _ in range(rows)]


def file_of(month, rows=400):
    return factories.csv_file("day,town,spend\n" + "".join("{},{},{}\n".format(*each) for each in sales(month, rows)))


def start(provider, **terms):
    return factories.dataset(provider, file_of(1), schema=SCHEMA, **terms)


def send(provider, dataset, month, rows=400):
    services.add_version(provider, dataset, file_of(month, rows), "append", str(end_of_month(first_day(month))))
    factories.run_jobs()
    dataset.refresh_from_db()
    assert dataset.latest.number == month, dataset.uploads.first().error
