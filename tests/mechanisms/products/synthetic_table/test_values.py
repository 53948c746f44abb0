"""A copy's values look like the real ones: their precision, their spikes and their missing share."""

import json

import numpy as np
import pandas as pd
import pytest

from mechanisms.privacy.marginals import cuts_passed
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.sampler import sample
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples

ROWS = 20_000


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    rng = np.random.default_rng(0)
    price = rng.choice([9.99, 249.5, np.nan, -1], ROWS, p=[0.1, 0.05, 0.2, 0.65])
    columns = {
        "price": ("number", 0.001, 5000, np.where(price < 0, rng.exponential(300, ROWS).round(2), price)),
        "rate": ("number", 0, 1, np.where(rng.random(ROWS) < 0.9, 0, rng.random(ROWS).round(3))),
        "gain": ("integer", 0, 99999, np.where(rng.random(ROWS) < 0.05, 15024, rng.integers(0, 30000, ROWS))),
        "at": (
            "datetime",
            "2024-01-01",
            "2024-12-31",
            np.datetime64("2024-02-01T00:00") + rng.integers(0, 10**5, ROWS),
        ),
    }
    fields = [
        {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}
        for name, (kind, low, high, _) in columns.items()
    ]
    folder = tmp_path_factory.mktemp("values")
    file = samples.saved(pd.DataFrame({name: each[-1] for name, each in columns.items()}), folder / "t.csv")
    return samples.trial("synthetic-table", file, Schema.parse({"fields": fields}), folder / "out")


def test_decimals_and_times_are_as_precise_as_the_real_ones(release):
    copy = pd.read_csv(release / "data.csv", dtype=str)
    assert [copy[name].str.partition(".")[2].str.len().max() for name in ("price", "rate", "gain")] == [2, 3, 0]
    times = pd.to_datetime(copy["at"]).dt
    assert (times.second.max(), times.minute.nunique()) == (0, 60)


def test_spikes_and_missing_values_keep_their_shares_and_no_spike_is_invented(release):
    copy = pd.read_csv(release / "data.csv")
    shares = [copy.price == 9.99, copy.price == 249.5, copy.price.isna(), copy.rate == 0, copy.gain == 15024]
    assert np.mean(shares, axis=1) == pytest.approx([0.1, 0.05, 0.2, 0.9, 0.05], abs=0.01)
    assert [sorted(column.spikes) for column in TableModel.load(release).columns] == [[9.99, 249.5], [], [15024], []]


def test_a_model_saved_without_steps_or_spikes_still_gives_rows(tmp_path):
    field = {"name": "x", "type": "number", "constraints": {"minimum": 0, "maximum": 10}}
    column = {"cuts": [5e-324, 5, 10], "merged": [0, 1, 1, 1, 0], "fine_shares": [0.5, 0, 0.3, 0.2, 0]}
    saved = {"format": 1, "schema": {"fields": [field]}, "rows": 9, "group_shares": [1], "measured": []}
    (tmp_path / "model.json").write_text(json.dumps(saved | {"columns": [column | {"factor": [[0.5], [0.5]]}]}))
    x = next(sample(TableModel.load(tmp_path), 1000, np.random.default_rng(0)))["x"]
    assert np.mean([x == 0, (x >= 5) & (x < 10), x == 10], axis=1) == pytest.approx([0.5, 0.3, 0.2], abs=0.002)


@pytest.mark.parametrize("cuts", [[], [3], [0, 5e-324], [-1e15, 0, 5e-324, 1e-9, 7, 1e15], np.arange(-50, 50) / 10])
def test_values_fall_in_the_cells_that_a_binary_search_finds(cuts):
    cuts = np.array(cuts, dtype=float)
    near = [np.nextafter(cuts, side) for side in (-np.inf, np.inf)]
    values = np.r_[cuts, *near, -np.inf, np.inf, np.random.default_rng(0).normal(0, 5, 70_000)]
    assert (cuts_passed(cuts, values) == np.searchsorted(cuts, values, side="right")).all()


@pytest.mark.parametrize("rounded", [0, 0.5])
def test_round_amounts_keep_their_share_though_none_is_a_spike_and_are_not_invented(tmp_path, rounded):
    rng = np.random.default_rng(0)
    loans = rng.integers(1_000, 60_000, 8_000)
    frame = pd.DataFrame({"loan": np.where(rng.random(8_000) < rounded, loans.round(-3), loans), "age": loans % 50})
    fields = [
        {"name": name, "type": "integer", "constraints": {"minimum": 0, "maximum": most}}
        for name, most in (("loan", 100_000), ("age", 49))
    ]
    schema = Schema.parse({"fields": fields, "privacy": {"eachRowIsAPerson": True}})
    out = samples.trial("synthetic-table", samples.saved(frame, tmp_path / "t.csv"), schema, tmp_path / "out")
    assert (pd.read_csv(out / "data.csv").loan % 1_000 == 0).mean() == pytest.approx(rounded, rel=0.1, abs=0.005)
