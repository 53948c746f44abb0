"""Files of Stata, SPSS and SAS."""

import io
import tempfile
from datetime import UTC, date, datetime, time
from functools import cache, partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats import statistics_cells
from mechanisms.ingest.formats.recognising import open_table
from tests.mechanisms.ingest.formats.test_sources import texts

WRITERS = {
    "dta": pyreadstat.write_dta,
    "old dta": partial(pyreadstat.write_dta, version=10),
    "sav": pyreadstat.write_sav,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
}
SEEN = datetime(2024, 3, 4, 5, 6, 7)


def saved(form, columns, **options):
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[form](pd.DataFrame(columns), path := Path(folder) / "file", **options)
        return path.read_bytes()


@pytest.mark.parametrize("form", WRITERS)
def test_numbers_texts_and_times_are_read_as_they_are_shown(save, form):
    columns = {
        "ID": [123456789012.0, 2.0, None],
        "TOWN": ["Ely", "", "Rye"],
        "PAID": [1.5, None, -2.25],
        "DAY": [date(1959, 12, 31), None, date(2024, 2, 29)],
        "SEEN": [SEEN, None, SEEN],
        "CLOCK": [time(9, 30), None, time(0, 0, 1)],
    }
    table = open_table(save(saved(form, columns)), None)
    assert table.names == list(columns)
    assert texts(table) == [
        (1, "123456789012", "Ely", "1.5", "1959-12-31", "2024-03-04 05:06:07", "09:30:00"),
        (2, "2", "", "", "", "", ""),
        (3, "", "Rye", "-2.25", "2024-02-29", "2024-03-04 05:06:07", "00:00:01"),
    ]


@cache
def survey(form):
    columns = {
        "sex": [1, 2] * 15,
        "age": [*range(20, 47), 89, 98, 99],
        "trust": [*range(1, 11)] * 3,
        "hours": [*range(29), -9 if form == "sav" else "a"],
    }
    labels = {
        "sex": {1: "male", 2: "female"},
        "age": {89: "89 or older", 98: "Don't know", 99: "Refused"},
        "trust": {1: "none at all", 10: "complete"},
    }
    missing = {"missing_ranges": {"hours": [-9]}} if form == "sav" else {"missing_user_values": {"hours": ["a"]}}
    return saved(form, columns, variable_value_labels=labels, **missing)


@pytest.mark.parametrize("form", ["sav", "dta"])
def test_labels_become_categories_and_a_measure_stays_a_number(save, stored, form):
    schema = propose(save(survey(form))).schema
    assert [field.type for field in schema.fields[:2]] == ["string", "integer"]
    fields = [{"name": "sex"}, *({"name": name, "type": "integer"} for name in ("age", "trust", "hours"))]
    rows, _ = stored(survey(form), {"fields": fields})
    assert rows[0] == ("male", 20, 1, 0)
    assert rows[-3:] == [("female", 89, 8, 27), ("male", None, 9, 28), ("female", None, 10, None)]


@pytest.mark.parametrize(
    ("field", "first"), [({"type": "integer"}, 1), ({"constraints": {"enum": ["1", "2"]}}, "1")], ids=["number", "enum"]
)
def test_a_schema_may_ask_for_the_codes(stored, field, first):
    assert stored(survey("sav"), {"fields": [{"name": "sex", **field}]})[0][0] == (first,)


def test_a_date_outside_the_calendar_is_missing_and_fails_no_one_else(stored):
    columns = {"day": [3654.0, 1e12], "month": [121.0, 1e12], "seen": [3653 * 86_400_000 + 1_000.0, -1e300]}
    content = saved("dta", columns, variable_format={"day": "%tdDD/NN/CCYY", "month": "%tm", "seen": "%tc"})
    fields = [{"name": "day", "type": "date"}, {"name": "month", "type": "date"}, {"name": "seen", "type": "datetime"}]
    assert stored(content, {"fields": fields})[0] == [(1, 31, 1), (None, None, None)]


def test_a_row_of_totals_is_dropped(stored):
    content = saved("sav", {"town": ["Ely", "Rye", "Total"], "seen": [SEEN, SEEN, None], "paid": [1, 2, 3]})
    rows, _ = stored(content, {"fields": [{"name": "seen", "type": "datetime"}]})
    assert rows == [(SEEN.replace(tzinfo=UTC).timestamp(),)] * 2


@pytest.mark.parametrize("rows", [9, 10])
@pytest.mark.parametrize("form", WRITERS)
def test_chunks_give_every_row_once(save, monkeypatch, form, rows):
    monkeypatch.setattr(statistics_cells, "_FIRST_CELLS", 2)
    monkeypatch.setattr(statistics_cells, "_MOST_CELLS", 4)
    kind = {"old dta": "dta", "zsav": "sav", "xpt": "xport"}.get(form, form)
    request = {"path": str(save(saved(form, {"N": range(rows)}))), "format": kind, "encoding": "", "rows": 3}
    statistics_cells.write_columns(request | {"columns": ["N"]}, out := io.BytesIO())
    assert pa.ipc.open_stream(out.getvalue()).read_all()["N"].to_pylist() == list(range(rows))


@pytest.mark.parametrize(("form", "maker"), [("dta", "Stata"), ("sav", "SPSS"), ("zsav", "SPSS"), ("xpt", "SAS")])
def test_a_file_that_is_cut_short_is_refused(stored, form, maker):
    content = saved(form, {"n": [at / 7 for at in range(2_000)]})
    with pytest.raises(InputError, match=f"The {maker} file is cut short"):
        stored(content[: len(content) // 2 + 1], {"fields": [{"name": "n", "type": "number"}]})


def test_text_in_another_encoding_gets_a_question_that_a_pick_answers(save):
    path = save(saved("xpt", {"town": ["Zxrich"]}).replace(b"Zxrich", "Zürich".encode("cp1252")))
    with pytest.raises(InputError, match="--encoding"):
        texts(open_table(Source(path), None))
    assert texts(open_table(Source(path, "cp1252"), None)) == [(1, "Zürich")]
