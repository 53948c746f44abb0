"""Trailing separators, R's row names, and rows of totals."""

import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from tests.mechanisms.ingest.saving import as_csv, as_parquet, as_workbook

NAMES = ["town", "age", "remark"]
PEOPLE = [[("Ely", "Rye", "Hove")[at % 3], 20 + at, "" if at % 4 == 0 else "new"] for at in range(40)]
FIELDS = {"fields": [{"name": "town"}, {"name": "age", "type": "integer"}, {"name": "remark"}]}
STORED = [(town, age, remark or None) for town, age, remark in PEOPLE]


def lines(rows, start=lambda at: "", end=lambda at: "", separator=","):
    return "".join(f"{start(at)}{separator.join(map(str, row))}{end(at)}\n" for at, row in enumerate(rows))


def as_r_writes(rows, separator, name=str):
    quoted = [[f'"{cell}"' if cell and isinstance(cell, str) else cell for cell in row] for row in rows]
    return lines(quoted, lambda at: f'"{name(at)}"{separator}' if at else "", separator=separator)


SAVED = {
    "every line": lines([NAMES, *PEOPLE], end=lambda at: ","),
    "the header": lines([NAMES, *PEOPLE], end=lambda at: "" if at else ",,"),
    "the rows": lines([NAMES, *PEOPLE], end=lambda at: "," if at else ""),
    "the rows, thrice": lines([NAMES, *PEOPLE], end=lambda at: "; ;;" if at else "", separator=";"),
    "some rows": lines([NAMES, *PEOPLE], end=lambda at: "," * (at % 3)),
    "R, unquoted": lines([NAMES, *PEOPLE], start=lambda at: f"{at}," if at else ""),
    "R, with commas": as_r_writes([NAMES, *PEOPLE], ","),
    "R, with its own spaces": as_r_writes([NAMES, *PEOPLE], " "),
    "R, with named rows": as_r_writes([NAMES, *PEOPLE], "\t", lambda at: f"case {at}"),
}


@pytest.mark.parametrize("form", SAVED)
def test_an_extra_field_changes_neither_the_proposal_nor_the_rows(save, stored, form):
    assert [field.name for field in propose(save(SAVED[form])).schema.fields] == NAMES
    assert stored(SAVED[form], FIELDS)[0] == STORED


@pytest.mark.parametrize("row", ["{at}\t{age}", "{age},", "{age},0"])
def test_a_lone_column_keeps_its_name(save, stored, row):
    content = "age\n" + "".join(row.format(at=at, age=20 + at) + "\n" for at in range(9))
    assert [field.name for field in propose(save(content)).schema.fields] == ["age"]
    assert stored(content, {"fields": [{"name": "age", "type": "integer"}]})[0] == [(20 + at,) for at in range(9)]


def test_row_numbers_that_could_be_a_lone_columns_units_get_a_question(save):
    with pytest.raises(InputError, match="as R writes it"):
        propose(save("age\n1,20\n2,35\n3,41\n"))


def test_a_title_is_no_header_that_is_one_short(save):
    assert propose(save("Visits, May\n" + lines([NAMES, *PEOPLE]))).schema.fields[0].name == "town"


@pytest.mark.parametrize("end", ["", ","])
def test_one_persons_longer_rows_do_not_shift_those_of_others(stored, end):
    theirs = "".join(f"{at},Ely,x\n" for at in range(500))
    others = "".join(f"Rye,p{at}{end}\n" for at in range(5))
    schema = {"fields": [{"name": "who"}, {"name": "town"}], "privacy": {"person": "who"}}
    assert stored("town,who\n" + theirs + others, schema)[0] == [(f"p{at}", "Rye") for at in range(5)]


@pytest.mark.parametrize("rows", [30, 300])
def test_one_person_does_not_pass_for_many_by_the_column_after_their_id(stored, rows):
    fields = [{"name": "who"}, {"name": "score", "type": "integer"}, {"name": "paid", "type": "integer"}]
    schema, header = {"fields": fields, "privacy": {"person": "who"}}, "visit;who;score;paid\n"
    others = "".join(f"v{at};p{at};{at % 9};{at};\n" for at in range(40))
    assert len({who for who, *_ in stored(header + others, schema)[0]}) == 40
    theirs = "".join(f"w{at};x;{at};5;1\n" for at in range(rows))
    with pytest.raises(InputError, match="as R writes it"):
        stored(header + theirs + others, schema)


@pytest.mark.parametrize("person", NAMES[:2])
def test_rows_with_names_keep_their_person_wherever_it_stands(stored, person):
    rows = stored(SAVED["R, with commas"], FIELDS | {"privacy": {"person": person}})[0]
    assert sorted(int(age) for _, age, _ in rows) == [age for _, age, _ in PEOPLE]


UNCLEAR = {
    "a few remarks beside the table": [[at, "Ely", "moved" if at % 10 == 0 else ""] for at in range(100)],
    "the same further down": [[at, "Ely", "moved" if at > 390 else ""] for at in range(400)],
    "decimal commas": [[at, 10 + at, f"{at:02}"] for at in range(40)],
    "unquoted commas": [[at, "Lee", " Ann"] for at in range(40)],
    "first fields that repeat": [[at % 3, "Ely", "x"] for at in range(40)],
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_longer_rows_that_may_have_no_names_get_a_question(stored, case):
    with pytest.raises(InputError, match="put quotes around values"):
        stored(lines([["a", "b"], *UNCLEAR[case]]), {"fields": [{"name": "a"}, {"name": "b"}]})


def test_numbered_rows_that_all_end_blank_get_a_question_unless_the_first_name_explains_them(save):
    rows = "".join(f"{at},Ely,\n" for at in range(1, 9))
    assert [field.name for field in propose(save("patient,town\n" + rows)).schema.fields] == ["patient", "town"]
    with pytest.raises(InputError, match="as R writes it"):
        propose(save("town,remark\n" + rows))


SALES = [["shop", "who", "paid"], *([("Leeds", "York")[at % 2], f"p{at}", 10 + at] for at in range(20))]
SALES_FIELDS = [{"name": "shop"}, {"name": "who"}, {"name": "paid", "type": "number"}]
LABELS = ["Total", "Grand Total", "Total (all)", "TOTALS:", "Sum", "Gesamt", "Totaal", "Leeds Total", "Итого", "合計"]
FORMATS = {"csv": as_csv, "parquet": as_parquet, "workbook": lambda rows: as_workbook({"Data": rows})}


@pytest.mark.parametrize("person", [None, "who"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_row_of_totals_is_never_a_person(stored, form, person):
    totals = [row for label in LABELS for row in ([label, None, 390], [None, label, 390])]
    totals += [["Leeds", "Total", 190], ["Total", "All", 390], ["Subtotal", "-", 200]]
    content = FORMATS[form]([*SALES[:9], *totals[:5], *SALES[9:], *totals[5:]])
    rows, report = stored(content, {"fields": SALES_FIELDS, "privacy": {"person": person}})
    assert sorted(rows) == sorted(map(tuple, SALES[1:]))
    assert f"Dropped {len(totals)} rows of totals" in " ".join(report.notes)


@pytest.mark.parametrize("form", FORMATS)
def test_a_label_counts_in_a_column_that_the_schema_leaves_out(stored, form):
    rows, _ = stored(FORMATS[form]([*SALES, ["Total", None, 390]]), {"fields": SALES_FIELDS[2:]})
    assert len(rows) == 20


@pytest.mark.parametrize("last", ["Total,900", "Total,45,900,,", "Total: 20 rows"])
def test_totals_are_dropped_whatever_their_width_and_though_they_sum_the_ids(stored, last):
    content = "town,id,age\n" + "".join(f"Ely,{at},45\n" for at in range(20)) + last
    schema = {"fields": [{"name": "town"}, {"name": "id"}], "privacy": {"person": "id"}}
    rows, report = stored(content, schema)
    assert (len(rows), report.notes[1]) == (20, "Dropped 1 row of totals, first at line 22.")


def knees(*names, **surgery):
    people = [
        {"surgery": ("Total", "Partial")[at % 2], "who": f"p{at}", "side": "left", "age": 50 + at} for at in range(20)
    ]
    fields = {"surgery": {"name": "surgery", **surgery}, "age": {"name": "age", "type": "integer"}}
    schema = {"fields": [fields.get(name, {"name": name}) for name in names]}
    return as_csv([names, *([person[name] for name in names] for person in people)]), schema


@pytest.mark.parametrize(
    "table",
    [
        knees("surgery", "age", constraints={"enum": ["Total", "Partial"]}),
        knees("surgery", "side", "age"),
        knees("who", "surgery", "age"),
        knees("age", "surgery"),
    ],
)
def test_a_category_named_total_keeps_its_people(stored, table):
    assert len(stored(*table)[0]) == 20


def test_many_rows_that_could_be_either_get_a_question(stored):
    with pytest.raises(InputError, match=r'"surgery" has "Total" in 10 rows.*declare the column\'s categories'):
        stored(*knees("surgery", "age"))


def test_a_last_row_that_could_be_either_gets_a_question(stored):
    with pytest.raises(InputError, match=r"last row alone \(line 22\)"):
        stored(as_csv([*SALES, ["Total", "everyone", 390]]), {"fields": SALES_FIELDS})


def test_a_persons_own_row_is_kept_whatever_it_names(stored):
    content = "who,test,value\np1,Cholesterol Total,5\np2,Total,7\np3,Total protein,\n"
    schema = {"fields": [{"name": "who"}, {"name": "test"}], "privacy": {"person": "who"}}
    assert len(stored(content, schema)[0]) == 3
