from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mechanisms.ingest.cells.spellings import Finding, read_number
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import MAX_MAGNITUDE

DAY = (date(2024, 3, 4) - date(1970, 1, 1)).days
NUMBER, INTEGER, DATE, TIME = ({"type": kind} for kind in ("number", "integer", "date", "datetime"))
COMMA = {"type": "number", "decimalChar": ","}


def read(field, *texts):
    schema = Schema.parse({"fields": [{"name": "x", **field}]})
    values, findings = ColumnReader(schema["x"], schema).read(pa.array(texts, pa.string()))
    return list(zip(values.to_pylist(), findings, strict=True))


def enum(*names, **more):
    return {"constraints": {"enum": names}, **more}


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        *((NUMBER, text, 1234.5) for text in ("1234,5", "1,234.50", "1.234,5", "1 234,5", "1’234.5", "$1,234.5")),
        *((NUMBER, text, -5) for text in ("−5", "(5)", "5-", "-€5", "-5e0", "-５")),
        (NUMBER, "1.234", 1.234),
        (NUMBER, "0,234", 0.234),
        (NUMBER, "12,34,567", 1234567),
        (NUMBER, "1e300", MAX_MAGNITUDE),
        (COMMA, "1,234", 1.234),
        (COMMA, "1.234", 1234),
        (INTEGER, "1,234", 1234),
        (INTEGER, "2.7", 3),
        *((DATE, text, DAY) for text in ("2024/3/4", "04.03.2024", "4 March 2024", "Mar 4th, 2024", "20240304")),
        ({**DATE, "format": "%d/%m/%Y"}, "2024-03-04", DAY),
        ({**DATE, "format": "%m/%d/%Y"}, "3-4-2024 10:00", DAY),
        (TIME, "2024-03-04T01:00:00.9+01:00", DAY * 86400),
        (TIME, "4 Mar 2024 12:01 AM", DAY * 86400 + 60),
        ({"type": "boolean"}, "YES", "true"),
        ({"type": "boolean", "trueValues": ["0"], "falseValues": ["1"]}, "0", "true"),
        (enum("Paris"), "PARIS", "Paris"),
        (enum("a", "A"), "A", "A"),
        (enum("ab", "AB"), "Ab", "Ab"),
        (enum("NA", "EU"), "NA", "NA"),
        (enum("EU"), "NA", None),
        (enum(1, 2, type="integer"), "2.0", "2"),
        ({}, "None", "None"),
        ({}, "#N/A", None),
    ],
)
def test_a_spelling_with_one_meaning_is_read(field, text, value):
    assert read(field, text)[0][0] == value


@pytest.mark.parametrize(
    ("field", "text", "finding"),
    [
        *((NUMBER, text, Finding.UNREADABLE) for text in ("1e999", "inf", "1_0", "0x10", "1,2,3", "--1", "1 2")),
        *((NUMBER, text, Finding.NONE) for text in ("", "NA", "NaN", "?", "-")),
        (NUMBER, "1,234", Finding.AMBIGUOUS),
        (INTEGER, "1.234", Finding.AMBIGUOUS),
        (DATE, "03/04/2024", Finding.AMBIGUOUS),
        (DATE, "25/04/24", Finding.AMBIGUOUS),
        (DATE, "2024-02-30", Finding.UNREADABLE),
        ({**DATE, "format": "%d/%m/%Y"}, "03/25/2024", Finding.UNREADABLE),
        ({**DATE, "format": "%Y%m%d"}, "202411", Finding.UNREADABLE),
        (TIME, "1701011200123", Finding.UNREADABLE),
        (TIME, "9999-12-31T23:00-05:00", Finding.UNREADABLE),
    ],
)
def test_an_odd_value_becomes_missing_and_is_never_guessed(field, text, finding):
    assert read(field, text) == [(None, finding)]


@settings(deadline=None)
@given(st.sampled_from([NUMBER, INTEGER, COMMA, DATE, TIME]), st.lists(st.text("0129.,-:/eT ") | st.text(), min_size=1))
def test_a_value_reads_the_same_alone_as_among_others(field, texts):
    assert read(field, *texts) == [read(field, text)[0] for text in texts]


@settings(deadline=None)
@given(st.from_regex(r"-?[0-9]{1,6}(\.[0-9]{1,5})?", fullmatch=True))
def test_the_quick_cast_agrees_with_the_rule(text):
    assert read(NUMBER, text) == [read_number(text, None, whole=False)]
