import numpy as np
import pandas as pd
import pytest

from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples

ROWS, MONDAY = 30_000, np.datetime64("2018-01-01")
BOUNDS = {"minimum": "2018-01-01", "maximum": "2024-12-31"}


def copy_of(folder, rows, kind):
    known = {"at": {"type": kind, "constraints": BOUNDS}, "sold": {"constraints": {"enum": ["coffee", "wine"]}}}
    privacy = {"person": "id"} if "id" in rows else {"eachRowIsAPerson": True}
    schema = Schema.parse({"fields": [{"name": name, **known.get(name, {})} for name in rows], "privacy": privacy})
    out = samples.trial("synthetic-table", samples.saved(rows, folder / "t.csv"), schema, folder / "out")
    return pd.read_csv(out / "data.csv", parse_dates=["at"]), TableModel.load(out)


def working_days(rng):
    return MONDAY + 7 * rng.integers(0, 360, ROWS) + rng.integers(0, 5, ROWS)


@pytest.mark.parametrize("rows_a_person", [1, 2])
def test_a_shop_stays_shut_at_night_and_at_weekends_and_sells_wine_late(tmp_path, rows_a_person):
    rng = np.random.default_rng(0)
    minutes = rng.integers(8 * 60, 20 * 60, ROWS)
    rows = pd.DataFrame({"at": working_days(rng) + minutes.astype("timedelta64[m]")})
    rows = rows.assign(id=np.arange(ROWS) // rows_a_person, sold=np.where(minutes < 14 * 60, "coffee", "wine"))
    copy, _ = copy_of(tmp_path, rows, "datetime")
    assert (copy["at"].dt.day_of_week < 5).mean() > 0.97
    assert copy["at"].dt.hour.between(8, 19).mean() > 0.95
    assert ((copy["at"].dt.hour < 14) == (copy.sold == "coffee")).mean() > 0.85
    assert (copy.groupby("id")["at"].diff().dropna() >= pd.Timedelta(0)).all()


@pytest.mark.parametrize("with_people", [False, True])
def test_dates_alone_keep_their_weekdays(tmp_path, with_people):
    rows = pd.DataFrame({"at": working_days(np.random.default_rng(1))})
    copy, _ = copy_of(tmp_path, rows.assign(id=np.arange(ROWS) // 3) if with_people else rows, "date")
    assert np.bincount(copy["at"].dt.day_of_week, minlength=7) / len(copy) == pytest.approx(
        [0.2] * 5 + [0] * 2, abs=0.03
    )


def test_an_even_cycle_is_left_out_and_so_is_that_of_a_few_shared_dates(tmp_path):
    rng = np.random.default_rng(2)
    for days in (rng.integers(0, 2500, ROWS), rng.choice([0, 365, 730, 1096, 1461, 1826], ROWS)):
        (folder := tmp_path / str(days[:3])).mkdir()
        assert copy_of(folder, pd.DataFrame({"at": MONDAY + days, "sold": "wine"}), "date")[1].made == ()
