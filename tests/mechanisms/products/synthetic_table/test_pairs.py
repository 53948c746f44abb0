import numpy as np
import pandas as pd

from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples

DAYS = {"type": "date", "constraints": {"minimum": "2022-01-01", "maximum": "2024-12-31"}}
MONEY = {"type": "number", "constraints": {"minimum": 0, "maximum": 2000}}
START = np.datetime64("2022-01-01")


def copy_of(folder, columns, domain):
    schema = Schema.parse(
        {"fields": [{"name": name, **domain} for name in columns], "privacy": {"eachRowIsAPerson": True}}
    )
    out = samples.trial("synthetic-table", samples.saved(pd.DataFrame(columns), folder / "t.csv"), schema, folder / "o")
    return pd.read_csv(out / "data.csv"), TableModel.load(out)


def test_each_date_of_a_chain_follows_the_one_before_and_open_ones_stay_open(tmp_path):
    rng = np.random.default_rng(0)
    ordered = START + rng.integers(0, 1000, 10_000)
    sent = ordered + rng.integers(0, 4, 10_000)
    came = np.where(rng.random(10_000) < 0.2, "9999-12-31", (sent + rng.integers(10, 15, 10_000)).astype(str))
    copy, _ = copy_of(tmp_path, {"came": came, "ordered": ordered, "sent": sent}, DAYS | {"codes": ["9999-12-31"]})
    is_open = copy.came == "9999-12-31"
    days = copy[~is_open].apply(pd.to_datetime)
    assert 0.17 < is_open.mean() < 0.23
    assert (days.sent - days.ordered).dt.days.between(0, 3).mean() > 0.95
    assert (days.came - days.sent).dt.days.between(10, 14).mean() > 0.95


def test_an_amount_that_never_passes_another_does_not_in_the_copy(tmp_path):
    rng = np.random.default_rng(1)
    billed = rng.uniform(0, 2000, 20_000).round(2)
    copy, _ = copy_of(tmp_path, {"billed": billed, "paid": (billed * rng.random(20_000)).round(2)}, MONEY)
    assert (copy.paid > copy.billed).mean() < 0.002


def test_unrelated_columns_of_one_shape_are_left_apart(tmp_path):
    rng = np.random.default_rng(2)
    copy, model = copy_of(tmp_path, {name: START + rng.integers(0, 1000, 10_000) for name in "abc"}, DAYS)
    assert (model.made, model.rules) == ((), ())
    assert 0.45 < (copy.a < copy.b).mean() < 0.55
