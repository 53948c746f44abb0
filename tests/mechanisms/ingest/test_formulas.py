import csv

import pytest

from mechanisms.schema.formulas import inert, make_csv_inert


@pytest.mark.parametrize("text", ["a;=HYPERLINK(1)", "a;-1+cmd|x", 'a;"@SUM(1)', "a\n=SUM(1)", "=a;+SUM(1)"])
def test_no_cell_is_a_formula_where_a_spreadsheet_splits_at_semicolons(tmp_path, text):
    file = tmp_path / "data.csv"
    with file.open("w", newline="") as out:
        csv.writer(out).writerows([["n", "name"], [1, text]])
    make_csv_inert(file)
    cells = [cell.lstrip('"') for line in file.read_text().splitlines() for cell in line.split(";")]
    assert not [cell for cell in cells if cell.startswith(tuple("=@+-"))]
    assert inert(inert(text)) == inert(text)


@pytest.mark.parametrize("text", ["1;-2", "red; green (dark)", "a;b", "-1.5"])
def test_harmless_text_is_left_alone(text):
    assert inert(text) == text
