import gzip
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from marketplace.portal.forms.orders import OptionsForm
from mechanisms.products.decision_tree.model import Branch, Leaf, Tree
from mechanisms.products.decision_tree.onnx_file import to_onnx
from mechanisms.products.decision_tree.picture import to_svg
from mechanisms.products.decision_tree.product import TreeOptions
from mechanisms.products.decision_tree.rules import rules
from mechanisms.schema.model import Schema
from tests.support.machine import CHECKOUT

CLASSES = ["a", "b", "c", "d", "<script>é\x01"]
FIELDS = [
    {"name": "id"},
    {"name": "age", "type": "integer", "constraints": {"minimum": 0, "maximum": 90}},
    {"name": "label", "type": "number", "constraints": {"minimum": 0, "maximum": 0.1}},
    {"name": "town", "constraints": {"enum": ["Oslo", "Köln", "Rome"]}},
    {"name": "unused", "type": "boolean"},
    {"name": "y", "constraints": {"enum": CLASSES}},
]
SCHEMA = Schema.parse({"fields": FIELDS, "privacy": {"person": "id"}})
A, B, C, D, E = (Leaf(label=name, counts=[1] * 5) for name in CLASSES)
ROOT = Branch(
    column="age",
    below=41,
    missing="left",
    left=Branch(column="town", among=["Köln", "other"], missing="right", left=A, right=B),
    right=Branch(
        column="label",
        missing="left",
        left=C,
        right=Branch(column="label", below=0.1, missing="right", left=D, right=E),
    ),
)
CSV = "age,label,town\n20,0,Köln\n?,0,?\n,,\n41,?,Oslo\n99,0.05,Oslo\n3,0,Paris\n"


def tree_of(root):
    return Tree(label="y", classes=CLASSES, table_schema=SCHEMA.to_dict(), root=root)


def predict(folder, content, root=ROOT):
    tree_of(root).save(folder)
    (folder / "rows").write_bytes(content if isinstance(content, bytes) else content.encode())
    return CliRunner().invoke(stoa, ["predict", str(folder), str(folder / "rows")])


@pytest.mark.parametrize("root", [ROOT, B])
def test_onnx_agrees_with_predict_at_cuts_and_bounds(tmp_path, root):
    ages, shares = [-5, 0, 40, 40.5, 40.6, 41, 90, 200, np.nan], [-1, 0, np.nextafter(0.1, 0), 0.1, 7, np.nan]
    rows = pd.DataFrame(product(ages, shares, ["Oslo", "Köln", "Paris", ""], ["true"]))
    rows.columns = ["age", "label", "town", "unused"]
    model = to_onnx(tree_of(root))
    onnx.checker.check_model(model, full_check=True)
    labels = onnxruntime.InferenceSession(model).run(None, {name: rows[name].to_numpy() for name in rows})[0]
    assert set(labels) == (set(CLASSES) if root is ROOT else {"b"})
    for content in (rows.to_csv(index=False), rows.to_parquet()):
        assert predict(tmp_path, content, root).stdout.splitlines() == labels.tolist()


@pytest.mark.parametrize(
    "content",
    [CSV, CSV.replace(",", ";").replace(".", ","), gzip.compress(CSV.encode(), mtime=0), f"\ufeffTitle\n{CSV}\n\n"],
    ids=["plain", "semicolons", "gzip", "title"],
)
def test_predict_labels_every_row_in_order(tmp_path, content):
    assert predict(tmp_path, content).stdout.split() == list("abbcda")


def test_the_manuals_snippet_labels_rows_as_predict_does(tmp_path, monkeypatch):
    manual = (CHECKOUT / "docs/products/decision-tree.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("tree.onnx").write_bytes(to_onnx(tree_of(ROOT)))
    Path("rows.csv").write_text(CSV.replace("\n", ",unused\n"))
    exec(manual.split("```python")[1].split("```")[0], names := {})
    assert names["labels"].tolist() == list("abbcda")


def test_predict_keeps_every_row_of_one_person_or_none(tmp_path):
    content = "id,age,label,town\n" + "7,1,0,Köln\n,1,0,Oslo\n" * 20
    assert predict(tmp_path, content).stdout.split() == ["a", "b"] * 20


def test_an_empty_line_in_a_single_column_is_a_missing_value(tmp_path):
    assert predict(tmp_path, "town\nKöln\n\nKöln\n\n", ROOT.left).stdout.split() == list("aba")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "1,2\n", "Line 8 has 2 fields"),
        (CSV + CSV, "Line 8 repeats the header"),
        (CSV + '1,"1,234",Oslo\n', "two meanings"),
        ("age,label,town\nold,0,Oslo\n", "are no integer"),
        ("age,label\n1,0\n", 'no column "town"'),
    ],
)
def test_predict_refuses_what_it_cannot_read_and_prints_no_label(tmp_path, content, message):
    result = predict(tmp_path, content)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_predict_names_a_folder_that_holds_no_tree(tmp_path):
    assert "no readable tree.json" in CliRunner().invoke(stoa, ["predict", str(tmp_path), __file__]).stderr


def test_names_stay_text_in_the_picture():
    picture = ElementTree.fromstring(to_svg(tree_of(ROOT)))
    assert {element.tag.split("}")[1] for element in picture.iter()} == {"svg", "title", "g", "rect", "text", "path"}
    assert "<script>é" in picture.itertext()


def test_rules_say_where_missing_values_go():
    assert [rule.conditions for rule in rules(tree_of(ROOT))] == [
        ["age < 41, or missing", "town is Köln or other"],
        ["age < 41, or missing", "town is Oslo, Rome or missing"],
        ["age ≥ 41", "label is missing"],
        ["age ≥ 41", "label < 0.1"],
        ["age ≥ 41", "label ≥ 0.1"],
    ]


def test_the_order_form_offers_only_category_columns_as_labels():
    assert [name for name, _ in OptionsForm(TreeOptions, SCHEMA).fields["label"].choices] == ["", "town", "unused", "y"]
