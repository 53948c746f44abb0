"""Amounts, dates, months and times of day as exports and spreadsheets write them."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mechanisms.errors import InputError
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.schema.model import Schema

NUMBER, DATE, MOMENT, CLOCK, MONTH = ({"type": kind} for kind in ("number", "date", "datetime", "time", "yearmonth"))
SHORT = {"type": "date", "format": "%d-%b-%y"}


def reader(field):
    schema = Schema.parse({"fields": [{"name": "x", **field}]})
    return schema, ColumnReader(schema["x"], schema)


def read(field, text):
    schema, column = reader(field)
    values, findings = column.read(pa.array([text]))
    return Finding(findings[0]) if values.null_count else schema.spell("x", values[0].as_py())


@pytest.mark.parametrize(
    ("field", "texts", "value"),
    [
        (
            NUMBER,
            ["$ (1,234.50)", "($1,234.50)", "1,234.50 CR", "(1.234,50) €", "USD -1234.5", "-R$ 1.234,50"],
            -1234.5,
        ),
        (
            NUMBER,
            ["USD 12.50", "USD12.50", "12,50 EUR", "R$12,50", "kr 12,50", "12,5 zł", "12.50 Dr", "$   12.50"],
            12.5,
        ),
        (NUMBER, ["CHF 1'234.50", "Rs. 1,234.50", "1 234,50 kr."], 1234.5),
        (NUMBER, ["$ -", "$-", "- €", "EUR –"], 0),
        (NUMBER, ["12,-", "Fr. 12.–", "kr 12,--"], 12),
        (NUMBER, ["ABC 12", "12 PCS", "RM101", "TOP 10", "(5", "-5 CR", "5 kg"], Finding.UNREADABLE),
        ({**NUMBER, "bareNumber": False}, ["95 kg", "about 95"], 95),
        ({**NUMBER, "groupChar": "_"}, ["1_234.5"], 1234.5),
        ({**NUMBER, "missingValues": ["-9"]}, ["-9", ""], Finding.NONE),
        ({**DATE, "format": "%E"}, ["45292", "45292.75", "2024-01-01"], "2024-01-01"),
        ({**DATE, "format": "%E"}, ["0", "-3", "1e12"], Finding.UNREADABLE),
        ({**MOMENT, "format": "%E"}, ["45292.5", "45292,499999999", "45292 12:00"], "2024-01-01T12:00:00+00:00"),
        (
            MOMENT,
            [
                *("2024-3-5 9:05", "2024-3-5 9:5:0", "March 5, 2024 at 9:05 a.m.", "05MAR2024:09:05:00"),
                *("Tue Mar 05 09:05:00 +0000 2024", "Tue Mar  5 09:05:00 2024", "Tue Mar 5 04:05:00 EST 2024"),
                *("05/Mar/2024:10:05:00 +0100", "Tue Mar 05 2024 14:35:00 GMT+0530 (India Standard Time)"),
                *("Tue, 5 Mar 2024 01:05:00 -0800", "20240305 9:05", "2024-03-05 09:05:00 +0000 UTC"),
            ],
            "2024-03-05T09:05:00+00:00",
        ),
        (
            {**MOMENT, "format": "%m/%d/%y %I:%M %p"},
            ["3/5/24 9:00 PM", "3/5/24 21:00:00", "3/5/2024 9pm"],
            "2024-03-05T21:00:00+00:00",
        ),
        ({**MOMENT, "writtenIn": "Asia/Tokyo"}, ["2024-03-05 09:00", "5 Mar 2024 9:00"], "2024-03-05T00:00:00+00:00"),
        (MOMENT, ["2024-03-05 25:00", "5 Mar 2024 9:05 CST", "Room 4 12"], Finding.UNREADABLE),
        (
            MONTH,
            ["2024-06", "2024/6", "06/2024", "Jun-2024", "June 2024", "2024M06", "202406", "2024-06-17"],
            "2024-06",
        ),
        ({**MONTH, "format": "%b-%y", "latestYear": 2025}, ["Jun-58"], "1958-06"),
        (MONTH, ["Jun-24"], Finding.AMBIGUOUS),
        (MONTH, ["2024-13", "2024"], Finding.UNREADABLE),
        (CLOCK, ["21:05", "9:05 PM", "9:05:00 p.m.", "21:05:00.250", "21:05:00Z"], "21:05:00"),
        (CLOCK, ["12:00 AM", "0:00", "12am"], "00:00:00"),
        ({**CLOCK, "format": "%H%M"}, ["905", "0905"], "09:05:00"),
        (CLOCK, ["24:30", "9", "9:60"], Finding.UNREADABLE),
        (SHORT, ["03-Jun-24"], "2024-06-03"),
        (SHORT, ["03-Jun-79"], "1979-06-03"),
        (SHORT, ["03-Jun-46", "03-Jun-68 10:00"], Finding.AMBIGUOUS),
        ({**SHORT, "latestYear": 2025}, ["03-Jun-26"], "1926-06-03"),
        ({**SHORT, "latestYear": 2070}, ["03-Jun-70"], "2070-06-03"),
    ],
)
def test_each_spelling_has_its_right_value(field, texts, value):
    assert [repr(each) if isinstance(each, Finding) else each for each in (read(field, text) for text in texts)] == [
        repr(value) if isinstance(value, Finding) else value
    ] * len(texts)


@settings(deadline=None, derandomize=True)
@given(
    st.datetimes(datetime(1800, 1, 1), datetime(2300, 1, 1)),
    st.sampled_from(["%m/%d/%Y", "%d.%m.%y", "%b %d, %Y", "%a %b %d", "%Y-%d-%m"]),
    st.sampled_from(["%H:%M", "%H:%M:%S", "%I:%M %p", "%H:%M:%S -0330", "%H:%M:%S +0100 %Y"]),
    st.booleans(),
)
def test_the_quick_reading_of_times_agrees_with_the_rule(moment, day, clock, has_format):
    text = moment.strftime(f"{day} {clock}")
    column = reader({**MOMENT, "writtenIn": "Europe/Paris", "format": f"{day} %H:%M" if has_format else "default"})[1]
    assert column.read(pa.array([text]))[0][0].as_py() == column._read_one(text)[0]


@settings(deadline=None, derandomize=True)
@given(st.from_regex(r"-?[$€]?[0-9]{1,4}([.,][0-9]{3}){0,2}[.,][0-9]{2,3}( €)?", fullmatch=True), st.sampled_from(".,"))
def test_the_quick_reading_of_money_agrees_with_the_rule(text, mark):
    column = reader({**NUMBER, "decimalChar": mark})[1]
    values, findings = column.read(pa.array([text]))
    assert (values[0].as_py(), findings[0]) == column._read_one(text)


def test_common_spellings_of_times_are_not_read_one_by_one():
    column = reader({**MOMENT, "format": "%m/%d/%Y %I:%M %p"})[1]
    seconds = column.read(pa.array([f"3/5/2024 9:{minute:02} PM" for minute in range(60)]))[0]
    assert (set(np.diff(seconds)), column._read_cached.cache_info().misses) == ({60}, 0)


def test_years_of_two_digits_are_refused_until_the_schema_gives_their_century(stored):
    births = "born\n03-Jun-46\n08-Jun-68\n30-Mar-79\n"
    with pytest.raises(InputError, match=r"03-Jun-46.*century.*latestYear"):
        stored(births, {"fields": [{"name": "born", **SHORT}]})
    rows, _ = stored(births, {"fields": [{"name": "born", **SHORT, "latestYear": 2025}]})
    assert [str(np.datetime64(int(day), "D")) for (day,) in rows] == ["1946-06-03", "1968-06-08", "1979-03-30"]


PLACES = {
    "fields": [{"name": "card"}, {"name": "at", **MOMENT}, {"name": "y", **NUMBER}, {"name": "x", **NUMBER}],
    "privacy": {"person": "card"},
}
CARD_SCHEMAS = [
    PLACES,
    PLACES | {"privacy": {"eachRowIsAPerson": True}},
    PLACES | {"mobility": {"time": "at", "latitude": "y", "longitude": "x"}},
]


def cards(*ids):
    return "card,at,y,x\n" + "".join(f'"{each}",2024-03-05T09:{at:02},1,2\n' for at, each in enumerate(ids * 5))


@pytest.mark.parametrize("schema", CARD_SCHEMAS)
@pytest.mark.parametrize("ids", [("5.21000E+15", "5.21001E+15", "77"), ("4,5E+12",)])
def test_ids_that_a_spreadsheet_shortened_are_refused_with_the_cause(stored, schema, ids):
    with pytest.raises(InputError, match=r'"card" has ids such as .*E\+1.*spreadsheet has shortened'):
        stored(cards(*ids), schema)


@pytest.mark.parametrize("schema", CARD_SCHEMAS[::2])
def test_round_ids_as_r_writes_them_are_whole(stored, schema):
    rows, _ = stored(cards("1e+05", "100000", "2e+12", "3e+05"), schema)
    assert {row[0] for row in rows} == {"100000", "2000000000000", "300000"}
