"""The type that the proposal gives a column, and the fields that it makes for location records."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.advice.type_detection import detect_field
from mechanisms.schema.model import Schema
from tests.mechanisms.ingest.saving import as_csv, as_parquet

SMALL = [str(number) for number in range(1, 16)]
TODAY = (datetime.now(UTC) - datetime(1899, 12, 30, tzinfo=UTC)).days
SERIALS = [str(45_292 + day) for day in range(30)]


def detected(name, texts):
    return detect_field(name, Counter(texts * 3), None)


@pytest.mark.parametrize(
    ("name", "texts", "kind", "pattern"),
    [
        ("reason", ["250.1", "250.01", "414", "8"] * 15 + ["V57"], "string", None),
        *((name, ["250.1", "250.01", "414"], "string", None) for name in ("diag_1", "ICD9", "primary diagnosis")),
        *((name, SMALL, "string", None) for name in ("zip", "PostCode", "ward_id", "statefip", "store no", "cod_mun")),
        ("occ10", ["5620.0", "10.0", "4760.0"], "string", None),
        *((name, SMALL, "integer", None) for name in ("age at diagnosis", "store_sales", "lines of code", "n_type")),
        ("status_code", ["0", "1"], "integer", None),
        ("weight", [*SMALL * 3, "unknown"], "integer", None),
        ("followers", [*SMALL * 3, "12K"], "integer", None),
        ("paid", ["$ 12.50", "$ (1,234.00)", "$ -", "USD 3.25"], "number", None),
        *((name, SERIALS, "date", "%E") for name in ("order date", "visited")),
        ("weight", [*SMALL * 3, "80H"], "integer", None),
        ("talked", ["3:45", "12:10"] * 20 + ["45:10"], "string", None),
        ("DOB", ["18264", "25000", "36000"], "date", "%E"),
        ("created_at", [f"{day}.25" for day in SERIALS], "datetime", "%E"),
        *((name, SERIALS, "integer", None) for name in ("salary", "sales to date", "height")),
        ("time", ["300", "45292", "80000"], "integer", None),
        ("release date", ["1999", "2004", "2020"], "integer", None),
        ("timestamp", ["1709629500", "1709629560"], "datetime", "%s"),
        ("event_time", ["1709629500123", "1709629560456"], "datetime", "%Q"),
        ("revenue", ["1709629500", "1709629560"], "integer", None),
        ("seen", ["2024-3-5 9:05", "2024-11-15 19:05"], "datetime", None),
        ("seen", ["3/5/2024 9:05 AM", "3/25/2024 11:05 PM"], "datetime", "%m/%d/%Y %I:%M %p"),
        ("seen", ["25/3/2024 9:05:01.5", "3/5/2024 11:05:00.25"], "datetime", "%d/%m/%Y %H:%M:%S"),
        ("seen", ["Sat May 03 00:54:00 +0000 2025"], "datetime", None),
        ("seen", ["3 May 24", "14 Jun 24"], "date", "%d %b %y"),
        *(("issued", texts, "yearmonth", None) for texts in (["2024-06", "2023-12"], ["Mar-2018", "Jan-2019"])),
        ("month", ["202406", "202312"], "yearmonth", None),
        ("issued", ["Mar-98", "Jan-04"], "yearmonth", "%b-%y"),
        ("issued", ["Mar-18", "Jan-04"], "string", None),
        ("season", ["2010-11", "2011-12"], "string", None),
        ("opens", ["9:05", "21:30"], "time", "%H:%M"),
        ("opens", ["9:05:10 PM", "1:30:00 AM"], "time", None),
        ("score", ["3:1", "0:2"], "string", None),
        ("gdp", ["1.23E+12", "4.5E+13"], "integer", None),
    ],
)
def test_a_column_gets_its_type_with_no_question(name, texts, kind, pattern):
    field, question = detected(name, texts)
    assert (field.type, field.time_format, question) == (kind, pattern, None)


@pytest.mark.parametrize(
    ("name", "texts", "kind", "says"),
    [
        ("paid", ["USD 12.50", "12.50 €"], "string", 'several currencies ("EUR", "USD")'),
        ("paid", ["12.50 CR", "3.25 DR"], "number", "credits (CR) as negative"),
        ("card_id", ["5.21000E+15", "5.21001E+15"], "string", "spreadsheet has shortened"),
        ("card", [f"52100000000{at:04}0" for at in range(20)], "string", "spreadsheet has shortened"),
        ("ends", ["25-Mar-46", "26-Apr-79"], "date", "1946 or in 2046"),
        ("aufnahme", [str(TODAY - day) for day in range(30)], "integer", "may count days"),
        ("visit date", ["23376", "23400"], "integer", "may count days"),
    ],
)
def test_what_the_values_cannot_settle_is_asked(name, texts, kind, says):
    field, question = detected(name, texts)
    assert field.type == kind
    assert says in question


def test_no_birth_is_proposed_to_lie_in_the_future():
    field, question = detected("date of birth", ["25-Mar-38", "26-Apr-79"])
    assert (field.latest_year, "century" in question) == (datetime.now(UTC).year, True)


def advised(source):
    return propose(source).advised().to_dict()


NOON_IN_AMSTERDAM = datetime(2024, 3, 25, 11, 5, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("saved", [as_csv, as_parquet])
@pytest.mark.parametrize(
    "cells",
    [
        {"date": "2024-03-25", "time": "12:05:00", "lat": "52.4", "lon": "4.9"},
        {"birth date": "1980-01-01", "clock": "12:05 PM", "lat": "52.4", "lon": "4.9", "day": "3/25/2024"},
        {"date": "45376", "time": "12:05", "geom": "POINT(4.9 52.4)"},
        {"date": "20240325", "time": "12:05", "geom": "SRID=4326;POINT Z (4.9 52.4 11)"},
        {"date": "2024-03-25 00:00:00", "time": "11:05:00Z", "where": "Point (4.9 52.4)"},
        {"time_utc": "2024-03-25 11:05", "lat": "52.4", "lon": "4.9"},
        {"timestamp": "1711364700", "lat": "52.4", "lon": "4.9"},
    ],
)
def test_location_records_are_proposed_and_read_with_their_local_hours(save, stored, saved, cells):
    content = saved([["user", *cells], *([f"u{at}", *cells.values()] for at in range(3))])
    schema = advised(save(content))
    assert schema["mobility"]["timezone"] == "Europe/Amsterdam"
    rows, report = stored(content, schema)
    assert [sorted(row[1:]) for row in rows] == [[4.9, 52.4, NOON_IN_AMSTERDAM]] * 3
    public = Schema.parse(schema).public()
    assert "madeFrom" not in str(public.to_dict())
    assert dict(zip((field.name for field in public.fields), rows[0], strict=True))[public.mobility.latitude] == 52.4
    assert ("leaves out" in " ".join(report.notes)) == ("birth date" in cells)


@pytest.mark.parametrize(("ahead", "written_in"), [(0, None), (7, "UTC")])
def test_times_that_would_fill_the_night_are_taken_for_utc(save, ahead, written_in):
    draw = random.Random(0)
    times = [datetime(2024, 6, 3) + timedelta(days=at % 9, hours=draw.uniform(7, 23) + ahead) for at in range(400)]
    rows = [[f"u{at % 40}", f"{time:%Y-%m-%d %H:%M}", 37.77, -122.41] for at, time in enumerate(times)]
    assert advised(save(as_csv([["user", "time", "lat", "lon"], *rows])))["fields"][1].get("writtenIn") == written_in


def test_a_record_with_half_a_time_or_no_point_is_dropped(stored):
    fields = [
        {"name": "user"},
        {"name": "at", "type": "datetime", "madeFrom": {"date": "d", "clock": "c"}},
        *({"name": axis, "type": "number", "madeFrom": {axis: "p"}} for axis in ("latitude", "longitude")),
    ]
    roles = {"time": "at", "latitude": "latitude", "longitude": "longitude"}
    schema = {"fields": fields, "privacy": {"person": "user"}, "mobility": roles}
    odd = ["2024-03-25,,POINT(1 2)", ",9:00,POINT(1 2)", "2024-03-25,9:00,7", "2024-03-25,9:00,SRID=3857;POINT(1 2)"]
    content = "user,d,c,p\nb,1970-01-01,0:01,POINT(1 2)\n" + "".join(f"a,{row}\n" for row in odd)
    assert stored(content, schema)[0] == [("b", 60, 2, 1)]
    with pytest.raises(InputError, match='no column "c"'):
        stored(content.replace("d,c", "d,k"), schema)


def test_a_missing_word_among_codes_is_missing(save):
    proposal = propose(save("zip\n" + "10115\n20095\nNA\n" * 5))
    assert proposal.schema.to_dict() == {"fields": [{"name": "zip", "type": "string"}], "missingValues": ["", "NA"]}
    assert proposal.questions == {}
