"""Every column gets its strongest relations, or the buyer is told that it got none."""

import json

import numpy as np
import pandas as pd
import pytest

from mechanisms.products.synthetic_table import relations
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples

ROWS = 10_000


def blocks_and_a_label():
    """Three blocks of seven columns that are strongly related, and a label that is weakly related to one column."""
    rng = np.random.default_rng(0)
    columns = {
        f"{block}{number}": np.digitize(trait + 0.3 * rng.normal(size=ROWS), np.linspace(-1.5, 1.5, 9))
        for block, trait in zip("abc", rng.normal(size=(3, ROWS)), strict=True)
        for number in range(7)
    }
    return pd.DataFrame(columns | {"label": 1 * (rng.random(ROWS) < 0.08 + 0.025 * columns["a0"])})


def release_of(folder, frame, epsilon=1):
    fields = [{"name": name, "type": "integer", "constraints": {"minimum": 0, "maximum": 9}} for name in frame]
    schema = Schema.parse({"fields": fields, "privacy": {"eachRowIsAPerson": True}})
    out = samples.trial("synthetic-table", samples.saved(frame, folder / "t.csv"), schema, folder / "out", epsilon)
    return pd.read_csv(out / "data.csv"), json.loads((out / "quality.json").read_bytes())


def test_a_label_keeps_its_weak_relation_beside_blocks_of_strong_ones(tmp_path):
    real = blocks_and_a_label()
    copy, report = release_of(tmp_path, real)
    assert copy.label.corr(copy.a0) == pytest.approx(real.label.corr(real.a0), rel=0.35)
    assert copy.b0.corr(copy.b1) > 0.7
    assert report["unrelated_columns"] == []


def test_without_turns_of_its_own_the_label_is_lost_and_the_report_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(relations, "_FREE_ROUNDS", 1)
    copy, report = release_of(tmp_path, blocks_and_a_label())
    assert abs(copy.label.corr(copy.a0)) < 0.06
    assert report["unrelated_columns"] == ["label"]


def test_a_column_of_one_value_has_no_relations_to_lose(tmp_path):
    _, report = release_of(tmp_path, blocks_and_a_label()[["a0", "a1"]].assign(same=3))
    assert report["unrelated_columns"] == []
