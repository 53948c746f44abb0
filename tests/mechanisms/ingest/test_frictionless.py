"""Schemas by the Frictionless standard go in, and its own validator accepts what comes out."""

import csv
import json
import random
from datetime import datetime, timedelta
from decimal import Decimal

import frictionless
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mechanisms.errors import InputError
from mechanisms.joint.schemas import join_key
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.free_sample import dummy_csv
from mechanisms.releases.output import as_stored
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.mechanisms.ingest.saving import as_csv
from tests.support.noise_sources import SeededNoise

TERMS = Terms()


def one(**field):
    return {"fields": [{"name": "x", **field}]}


def faults(folder, schema, name="data.csv"):
    resource = frictionless.Resource(name, basepath=str(folder), schema=frictionless.Schema.from_descriptor(schema))
    return resource.validate(limit_errors=3).flatten(["type", "message"])


@pytest.mark.parametrize(
    ("given", "public"),
    [
        ({"type": "year", "example": "2020"}, {"type": "integer"}),
        ({"type": "any", "unit": "kg", "dc:source": "x", "x-title": 1}, {"type": "string"}),
        ({"format": "email", "constraints": {"unique": True, "jsonSchema": {}}}, {"type": "string"}),
        ({"type": "date", "format": "any", "missingValues": [{"value": "?", "label": "Lost"}]}, {"type": "date"}),
        ({"type": "boolean", "constraints": {"enum": [True]}}, {"type": "boolean"}),
        (coded := {"type": "integer", "constraints": {"enum": [1, 2.0, "03"]}}, coded),
        (
            {"type": "time", "format": "%H:%M", "constraints": {"maximum": "17:59:59"}},
            {"type": "time", "constraints": {"maximum": "17:59:59"}},
        ),
        (
            {"type": "date", "constraints": {"enum": ["2024-01-01"]}},
            {"type": "string", "constraints": {"enum": ["2024-01-01"]}},
        ),
        (
            {"categories": ["low", "high"], "categoriesOrdered": True},
            {"type": "string", "categoriesOrdered": True, "constraints": {"enum": ["low", "high"]}},
        ),
        (
            {"type": "integer", "categories": (labelled := [{"value": 0, "label": "No"}, {"value": 1}])},
            {"type": "integer", "categories": labelled, "constraints": {"enum": [0, 1]}},
        ),
        (
            {"type": "integer", "groupChar": ",", "constraints": {"exclusiveMinimum": 0, "exclusiveMaximum": 10}},
            {"type": "integer", "constraints": {"minimum": 1, "maximum": 9}},
        ),
        (
            {"type": "number", "decimalChar": ",", "constraints": {"minimum": "0,5", "exclusiveMaximum": 1}},
            {"type": "number", "constraints": {"minimum": 0.5, "maximum": 0.999999999}},
        ),
        (
            {"type": "date", "format": "%d/%m/%Y", "constraints": {"exclusiveMinimum": "31/12/2023"}},
            {"type": "date", "format": "%d/%m/%Y", "constraints": {"minimum": "01/01/2024"}},
        ),
        (
            {"type": "date", "format": "%d/%m/%y", "latestYear": 2025, "constraints": {"minimum": "01/01/40"}},
            {"type": "date", "constraints": {"minimum": "1940-01-01"}},
        ),
    ],
)
def test_a_field_by_the_standard_is_accepted(given, public):
    header = {"$schema": "https://datapackage.org/profiles/2.0/tableschema.json", "fieldsMatch": "equal", "owner": "us"}
    schema = Schema.parse(b"\xef\xbb\xbf" + json.dumps(header | one(**given)).encode())
    assert schema.public().to_dict()["fields"] == [{"name": "x", **public}]
    assert Schema.parse(schema.to_dict()) == schema


def test_missing_values_of_a_field_replace_those_of_the_schema(stored):
    fields = [{"name": "a", "missingValues": ["-9"]}, {"name": "b"}, {"name": "at", "type": "geopoint"}]
    schema = {"fields": fields, "missingValues": [{"value": "lost", "label": "Lost"}]}
    rows, _ = stored('a,b,at\n-9,-9,"4.9, 52.4"\nlost,lost,"[5, 53]"\n', schema)
    assert rows == [(None, "-9", 52.4, 4.9), ("lost", None, 53, 5)]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        *((one(type=kind), f'"x" has the type {kind}.*leave the field out') for kind in ("object", "list", "duration")),
        *((one() | {key: {}}, f'"{key}".*"privacy"') for key in ("Privacy", "privcay", "_privacy", "PRIVACY")),
        (one() | {"protect": {"person": "x"}}, 'under "privacy"'),
        (one() | {"x-privacy": {"person": "x"}}, 'under "privacy"'),
        (one() | {"person": "x"}, '"person" has no meaning here'),
        (one() | {"privacy": {"persn": "x"}}, "persn"),
        (one() | {"privacy": {"unit": "x"}}, "unit"),
        (one() | {"missingvalues": ["?"]}, "missingValues"),
        (one(fromat="%Y"), 'Write "format"'),
        (one(enum=["a"]), '"enum" has no meaning here'),
        (one(type="number", constraints={"max": 3}), "max"),
        (one(type="date", madeFrom={"latitude": "p"}), "madeFrom"),
        (one(categories="a"), "needs a list"),
        (one(constraints={"exclusiveMinimum": 1}), "no bounds"),
    ],
)
def test_a_slip_or_a_type_that_cannot_be_sold_is_refused_by_name(given, says):
    with pytest.raises(InputError, match=says):
        Schema.parse(given)


def between(low, high):
    return {"minimum": low, "maximum": high}


def moment(draw):
    return datetime(2024, 1, 1) + timedelta(minutes=draw.randrange(300 * 24 * 60))


COLUMNS = [
    ({"name": "who", "format": "email"}, None, lambda draw: f"p{draw.randrange(10**9)}@example.org"),
    ({"name": "stars", "type": "integer"}, {"enum": [1, 2, 3]}, lambda draw: draw.choice([1, 2, 3, 9, ""])),
    ({"name": "dose", "type": "number"}, {"enum": [0.5, 1, 2.0]}, lambda draw: draw.choice([0.5, 1, 2])),
    (
        {"name": "shop"},
        {"enum": ["=Ely", "-Rye"], "required": True},
        lambda draw: draw.choice(["=Ely", "-Rye", f"rare {draw.random()}"]),
    ),
    ({"name": "kind"}, {"enum": ["a", "other"], "required": True}, lambda draw: draw.choice(["a", "other"])),
    ({"name": "paid", "type": "boolean", "trueValues": ["ja"]}, None, lambda draw: draw.choice(["ja", "no", ""])),
    ({"name": "sum", "type": "number"}, between(0.1, 9.9), lambda draw: round(draw.uniform(0, 10), 2)),
    (
        {"name": "day", "type": "date", "format": "%d/%m/%Y"},
        between("01/02/2024", "2024-09-30"),
        lambda draw: f"{moment(draw):%d/%m/%Y}",
    ),
    ({"name": "at", "type": "datetime"}, between("2024-02-01", "2024-09-30T12:00:00"), moment),
    (
        {"name": "seen", "type": "datetime", "format": "%m/%d/%Y %I:%M %p"},
        between("2024-02-01T00:00:30", "2024-09-30T23:59:59"),
        lambda draw: f"{moment(draw):%m/%d/%Y %I:%M %p}",
    ),
    (
        {"name": "born", "type": "date", "format": "%d-%b-%y", "latestYear": 2025},
        between("01-Jan-40", "31-Dec-99"),
        lambda draw: f"03-Jun-{draw.randrange(40, 99)}",
    ),
    ({"name": "sent", "type": "date", "format": "%E"}, None, lambda draw: draw.randrange(45_292, 45_400)),
    ({"name": "month", "type": "yearmonth"}, between("2024-01", "2024-12"), lambda draw: f"{moment(draw):%b-%Y}"),
    ({"name": "opens", "type": "time"}, between("06:00", "12:00"), lambda draw: f"9:{draw.randrange(60):02} AM"),
    ({"name": "shuts", "type": "time", "format": "%H:%M"}, None, lambda draw: f"{moment(draw):%H:%M}"),
]


def table_schema(declared):
    fields = [field | ({"constraints": domain} if declared and domain else {}) for field, domain, _ in COLUMNS]
    return Schema.parse({"fields": fields, "privacy": {"person": "who", "maxRowsPerPerson": 1}})


@pytest.fixture(scope="module", params=[True, False], ids=["declared", "found"])
def release(request, tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("release"), random.Random(0)
    rows = [[field["name"] for field, *_ in COLUMNS], *([cell(draw) for *_, cell in COLUMNS] for _ in range(3000))]
    (file := folder / "given.csv").write_text(as_csv(rows))
    product, schema = PRODUCTS["synthetic-table"], table_schema(request.param)
    run_trial(product, file, schema, Decimal(10), TERMS, {"rows": 500}, folder, source=SeededNoise(), seed=0)
    return folder, json.loads((folder / "release.json").read_text())["schema"], request.param


def test_frictionless_validates_a_release_and_the_dummy_rows_by_the_published_schema(release):
    folder, published, _ = release
    schema = Schema.parse(published)
    assert len(schema.fields) == len(COLUMNS)
    assert faults(folder, published) == []
    (folder / "dummy.csv").write_bytes(dummy_csv(schema))
    assert faults(folder, published, "dummy.csv") == []
    assert (schema.to_dict(), schema.public()) == (published, schema)


def test_the_validator_would_catch_a_category_that_the_schema_does_not_admit(release):
    folder, published, _ = release
    assert "other" in str(faults(folder, published | {"missingValues": [""]}))


def test_a_release_writes_each_type_as_that_type(release):
    folder, published, declared = release
    schema, table = Schema.parse(published), pq.read_table(folder / "data.parquet")
    rows = list(csv.DictReader((folder / "data.csv").read_text().splitlines()))
    assert (table["stars"].type, table["dose"].type) == (pa.int64(), pa.float64())
    assert pa.types.is_time(table["opens"].type)
    assert sum(row["month"].startswith("2024-") and len(row["month"]) == 7 for row in rows) > 450
    assert sum(row["opens"].startswith("09:") for row in rows) > 400
    assert sum("1940" < row["born"] < "2000" for row in rows) > 450
    assert {len(row["shuts"]) for row in rows} == {5}
    for name in ("month", "opens", "sent", *(["dose"] if declared else [])):
        back = as_stored(schema[name], table[name].combine_chunks()).to_pylist()
        assert [each if name == "dose" else schema.spell(name, each) for each in back] == [row[name] for row in rows]


def test_publishing_changes_no_domain():
    schema = table_schema(declared=True)
    public = Schema.parse(schema.public().to_dict())
    assert join_key(public, TERMS) == join_key(schema, TERMS)
    assert public.to_dict()["fields"][1] == {"name": "stars", "type": "integer", "constraints": {"enum": [1, 2, 3]}}


def test_codes_lie_within_the_published_bounds_in_the_columns_format():
    field = {"type": "date", "format": "%d.%m.%Y", "codes": ["0001-01-01", "9999-12-31"]}
    public = Schema.parse(one(**field, constraints=between("2024-01-01", "2024-12-31"))).public()
    assert public.to_dict()["fields"][0]["constraints"] == between("01.01.0001", "31.12.9999")
    assert Schema.parse(public.to_dict()) == public


def test_frictionless_validates_location_records_whose_columns_have_the_releases_names(tmp_path):
    draw = random.Random(0)
    fields = [
        {"name": "person"},
        {"name": "time", "type": "datetime", "format": "%d/%m/%Y %H:%M"},
        {"name": "latitude", "type": "number", "constraints": between(52.3, 52.4)},
        {"name": "longitude", "type": "number", "constraints": between(4.8, 4.9)},
    ]
    fields[1]["constraints"] = between("25/03/2024 00:00", "2024-04-02T23:59:59")
    roles = {name: name for name in ("time", "latitude", "longitude")} | {"timezone": "Europe/Amsterdam"}
    schema = Schema.parse({"fields": fields, "privacy": {"person": "person"}, "mobility": roles})
    rows = [
        [at % 400, f"{25 + at % 7}/03/2024 {at % 24}:00", draw.uniform(52.3, 52.4), draw.uniform(4.8, 4.9)]
        for at in range(4000)
    ]
    (file := tmp_path / "given.csv").write_text(as_csv([[field["name"] for field in fields], *rows]))
    product = PRODUCTS["synthetic-mobility"]
    run_trial(product, file, schema, Decimal(5), TERMS, {"people": 50}, tmp_path, source=SeededNoise(), seed=0)
    assert faults(tmp_path, json.loads((tmp_path / "release.json").read_text())["schema"]) == []
