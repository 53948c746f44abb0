import json
from decimal import Decimal
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from mechanisms.privacy.budget import Terms
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support.noise_sources import SeededNoise

ROWS = 20_000


def related(label, values, share, rng):
    """A column that follows the label in `share` of the rows."""
    following = (label + 2 * rng.integers(values // 2, size=len(label))) % values
    return np.where(rng.random(len(label)) < share, following, rng.integers(values, size=len(label)))


def ranked(folder, columns, epsilon, delta=1e-9, seed=0, classes=None):
    """The release's files, and the real gains."""
    sizes = {name: int(values.max()) + 1 for name, values in columns.items()} | ({"y": classes} if classes else {})
    fields = [{"name": name, "constraints": {"enum": list(map(str, range(size)))}} for name, size in sizes.items()]
    pd.DataFrame(columns).to_csv(folder / "raw.csv", index=False)
    schema, out = Schema.parse({"fields": fields}), folder / "out"
    order = (Decimal(epsilon), Terms(delta), {"label": "y"})
    run_trial(ATTRIBUTE_RANKING, folder / "raw.csv", schema, *order, out, source=SeededNoise(seed), seed=seed)
    files = {name: json.loads((out / f"{name}.json").read_bytes()) for name in ("ranking", "attributes", "release")}
    return files, {name: mutual_info_score(values, columns["y"]) for name, values in columns.items() if name != "y"}


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_hundreds_of_categories_are_ranked_as_surely_as_two(tmp_path, delta):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    columns = {"strong": related(y, 400, 0.7, rng), "fair": related(y, 2, 0.4, rng), "idle": related(y, 400, 0, rng)}
    larger = ranked(tmp_path, {"y": y, **columns}, "0.05", delta)[0]["ranking"]["be_larger"]
    assert min(larger["strong"]["fair"], larger["fair"]["idle"]) > 0.9


def test_a_large_budget_finds_the_real_strengths_even_of_a_rare_value(tmp_path):
    rng = np.random.default_rng(0)
    y = (rng.random(ROWS) < 0.1).astype(int)
    columns = {"y": y, "rare": y * (rng.random(ROWS) < 0.05), "weak": related(y, 6, 0.1, rng), "copy": y}
    files, gains = ranked(tmp_path, columns, 20)
    assert files["attributes"]["estimate"] == pytest.approx(np.sqrt(list(gains.values())), abs=0.004)


def test_classes_that_nobody_has_do_not_pass_for_gain(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    files, gains = ranked(
        tmp_path, {"y": y, "a": related(y, 2, 0.2, rng), "b": related(y, 2, 0, rng)}, "0.1", classes=50
    )
    assert files["attributes"]["estimate"] == pytest.approx(np.sqrt(list(gains.values())), abs=0.04)


def test_the_last_round_spends_most_on_attributes_whose_order_is_in_doubt(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    twin = related(y, 2, 0.3, rng)
    files, _ = ranked(tmp_path, {"y": y, "clear": related(y, 2, 0.9, rng), "a": twin, "b": twin}, 1)
    clear, *twins = (step["rho"] for step in files["release"]["steps"][-3:])
    assert min(twins) > 2 * clear


@pytest.mark.parametrize("epsilon", ["0.05", "1"])
def test_claims_are_right_about_as_often_as_they_say(tmp_path, epsilon):
    rng, claims = np.random.default_rng(0), []
    for seed in range(4):
        y = rng.integers(3, size=8_000)
        columns = {f"x{at}": related(y, rng.integers(3, 12), rng.uniform(0, 0.6), rng) for at in range(16)}
        files, gains = ranked(tmp_path, {"y": y, **columns}, epsilon, seed=seed)
        claims += [(files["ranking"]["be_larger"][a][b], gains[a] > gains[b]) for a, b in combinations(gains, 2)]
    chance, truth = np.array(claims).T
    assert np.maximum(chance, 1 - chance).mean() == pytest.approx(np.mean((chance > 0.5) == truth), abs=0.05)
