"""Months, times of day and years of two digits, from the columns page to what is made of a release."""

import random

from marketplace.portal.forms.typed_bounds import read_bound
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.versions.widening import last_of_month, round_bound
from mechanisms.products.clusters.options import numeric_columns
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.trials.neighbours import Neighbours
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.test_drafts import draft, send_columns
from tests.support import factories

SCHEMA = {
    "fields": [
        {"name": "month", "type": "yearmonth", "constraints": {"minimum": "2024-01", "maximum": "2024-06"}},
        {"name": "opens", "type": "time", "constraints": {"minimum": "06:00:00", "maximum": "12:00:00"}},
        {"name": "dose", "type": "number", "constraints": {"enum": [0.5, 2.0]}},
    ]
}


def visits(rows):
    draw = random.Random(0)
    months = [draw.randint(1, 6) for _ in range(rows)]
    lines = (f"2024-{month:02},{draw.choice(['9:00', '9:30'])},{0.5 if month < 4 else 2}\n" for month in months)
    return "month,opens,dose\n" + "".join(lines)


def test_the_columns_page_keeps_the_types_and_takes_the_century(provider):
    client = signed_in(provider)
    dataset = draft(client, "month,opens,joined\n" + "Mar-2018,9:05,03-Jun-46\nApr-2018,21:30,04-May-79\n" * 20)
    assert "Last year that two digits mean" in client.get(url("columns", dataset.pk)).text
    send_columns(client, dataset, **{"c2-latest_year": 2025})
    upload = dataset.uploads.get()
    assert [field.type for field in upload.schema.fields] == ["yearmonth", "time", "date"]
    assert upload.profile["first_rows"][0] == ["2018-03", "09:05:00", "1946-06-03"]
    assert client.get(url("review", dataset.pk)).status_code == 200


def test_a_release_shows_them_as_they_are_written(provider, buyer):
    dataset = factories.dataset(provider, factories.csv_file(visits(3000)), schema=SCHEMA)
    release = factories.release(buyer, dataset)
    page = signed_in(buyer).get(url("release", release.pk)).text
    assert all(text in page for text in ("2024-06", "09:30:00", "2.0"))


def test_their_bounds_are_typed_widened_and_extended_in_their_own_units():
    schema = Schema.parse(SCHEMA)
    august = schema.limits("month")[1] + 2
    assert (round_bound(schema, "month", august), round_bound(schema, "opens", 13.5 * 3600)) == ("2024-08", "14:00:00")
    assert schema.extended_until(last_of_month(schema, "month", august))["month"].constraints.maximum == "2024-08"
    assert read_bound("Mar-2018", Field(name="x", type="yearmonth")) == "2018-03"
    assert read_bound("9:05 PM", Field(name="x", type="time")) == "21:05:00"
    assert numeric_columns(schema) == ()


def test_the_audit_saves_them_so_that_they_read_back_the_same(tmp_path):
    (file := tmp_path / "visits.csv").write_text(visits(50))
    neighbours = Neighbours(file, Schema.parse(SCHEMA), tmp_path)
    notes = ingest(neighbours.without, neighbours.schema, tmp_path / "again").notes
    assert not [note for note in notes if note.startswith("Column")]
