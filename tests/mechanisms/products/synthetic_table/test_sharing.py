"""Tables that rest on an earlier order's answers: for other wishes, other rows, or a larger ε."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal, OutdatedError
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table import mixture, relations
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE, TableOptions
from mechanisms.products.synthetic_table.recalling import Recalling
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.releases.deriving import reissue_release
from mechanisms.releases.running import Guarantee
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise
from tests.support.owners import stored
from tests.support.sharing import Shelf
from tests.support.table_measures import k_way_error

DIGIT = {"type": "integer", "constraints": {"minimum": 0, "maximum": 9}}


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    monkeypatch.setattr(mixture, "COMPONENTS", 64)
    monkeypatch.setattr(relations, "_MAX_ROUNDS", 5)


def chain(rows=6_000):
    """Each column leans on the one before."""
    rng = np.random.default_rng(0)
    walk = np.cumsum(rng.normal(size=(6, rows)), axis=0) / np.sqrt(np.arange(1, 7))[:, None]
    return pd.DataFrame(np.digitize(walk, np.linspace(-1.5, 1.5, 9)).T, columns=list("abcdef"))


def stored_digits(frame, folder):
    fields = [{"name": name, **DIGIT} for name in frame]
    schema = Schema.parse({"fields": fields, "privacy": {"eachRowIsAPerson": True}})
    return stored(samples.saved(frame, folder / "t.csv"), schema, folder)


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return stored_digits(chain(), tmp_path_factory.mktemp("flat"))


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    """`age` is a person's own."""
    folder, frame = tmp_path_factory.mktemp("histories"), samples.customers(4_000)
    frame["age"] = frame.groupby("id").age.transform("first")
    return stored(samples.saved(frame, folder / "t.csv"), samples.schema(), folder)


def ordered(shelf, folder, epsilon, **options):
    shelf.order(SYNTHETIC_TABLE, epsilon, out := folder / str(shelf.orders), **options)
    return out


def read(release, file):
    return json.loads((release / file).read_bytes())


def new_counts(release):
    steps = [step["step"] for step in read(release, "release.json")["steps"] if not step.get("shared")]
    return [step for step in steps if step.startswith("counts of ")]


def columns_of(step):
    return set(step.removeprefix("counts of ").removesuffix(", by person").split(" × "))


def error(release, k=2):
    real = chain()
    copy = pd.read_csv(release / "data.csv")
    return k_way_error(real[list(copy)], copy, k)


def test_other_wishes_pay_for_a_fifth_which_goes_to_them(flat, tmp_path):
    shelf = Shelf(flat)
    ordered(shelf, tmp_path, 1, target="a")
    for_target = new_counts(ordered(shelf, tmp_path, 1, target="f"))
    for_sets = new_counts(ordered(shelf, tmp_path, 1, marginals="a,f;b,e"))
    assert shelf.charged == pytest.approx(1.4 * shelf.cost(1).units)
    assert for_target
    assert all("f" in columns_of(step) for step in for_target)
    assert list(map(columns_of, for_sets)) == [{"a", "f"}, {"b", "e"}]


def test_sets_in_another_order_are_the_same_wish(flat, tmp_path):
    shelf = Shelf(flat)
    first, second = (ordered(shelf, tmp_path, 1, marginals=sets) for sets in ("a,f;b,e", "e,b;f,a;a,f"))
    assert shelf.charged == shelf.cost(1).units
    assert (first / "data.csv").read_bytes() == (second / "data.csv").read_bytes()


def test_a_history_serves_wishes_in_the_table_that_has_their_columns(histories, tmp_path):
    shelf = Shelf(histories)
    ordered(shelf, tmp_path, 2)
    of_rows, of_both = (new_counts(ordered(shelf, tmp_path, 2, target=name)) for name in ("spend", "age"))
    assert shelf.charged == pytest.approx(1.4 * shelf.cost(2).units)
    assert {("spend" in columns_of(step), "by person" in step) for step in of_rows} == {(True, False)}
    assert {("age" in columns_of(step), "by person" in step) for step in of_both} == {(True, False), (True, True)}


def test_a_shared_stage_that_saw_the_wishes_could_not_be_replayed(flat, tmp_path, monkeypatch):
    shelf, topic = Shelf(flat), TableOptions.topic
    ordered(shelf, tmp_path, 1)
    ordered(shelf, tmp_path, 1.2)
    (runs,) = shelf.runs.values()
    monkeypatch.setattr(TableOptions, "topic", lambda *given: topic(*given).model_copy(update={"target": "a"}))
    shelf.runs[SYNTHETIC_TABLE.name, TableOptions().topic(flat.schema).model_dump_json()] = runs
    with pytest.raises(OutdatedError):
        ordered(shelf, tmp_path, 1.2)


def test_rising_orders_cost_as_the_last_and_it_is_about_as_good_as_a_fresh_one(flat, tmp_path):
    errors = []
    for shelf in (Shelf(flat, seed=seed) for seed in range(3)):
        releases = [ordered(shelf, tmp_path / str(shelf.seed), epsilon) for epsilon in (0.5, 0.7, 1.5)]
        assert shelf.charged == shelf.cost(1.5).units
        errors.append(list(map(error, [*releases, ordered(shelf, tmp_path / str(shelf.seed), 1.5, fresh=True)])))
    first, second, last, fresh = np.mean(errors, axis=0)
    assert first > second > last
    assert last < 1.1 * fresh


def test_a_larger_order_of_histories_keeps_earlier_marginals_and_the_relation(histories, tmp_path):
    shelf = Shelf(histories)
    first, _, last = (ordered(shelf, tmp_path, epsilon) for epsilon in (1, 1.2, 3))
    assert shelf.charged == shelf.cost(3).units
    earlier = [names for names in read(first, "model.json")["measured"] if set(names) == {"plan", "spend"}]
    assert read(last, "model.json")["measured"][0] in earlier
    assert pd.read_csv(last / "data.csv").groupby("plan").spend.median().tolist() == pytest.approx(
        [0, 150, 300], abs=20
    )


def test_a_lone_column_is_counted_again_with_all_of_a_rise(tmp_path):
    shelf = Shelf(stored_digits(chain()[["a"]], tmp_path))
    releases = [ordered(shelf, tmp_path, epsilon) for epsilon in (0.1, 0.13, 0.5)]
    steps = read(releases[-1], "release.json")["steps"]
    assert sum(step["rho"] for step in steps if step["step"] == "counts of a") > 0.95 * shelf.cost(0.5).amount
    assert error(releases[-1], 1) < error(releases[0], 1) / 2


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize("columns", [["day"], ["id", "plan", "spend", "day"]])
def test_no_run_of_orders_fails_however_little_they_show(tmp_path, delta, columns):
    fields = [each for each in samples.SCHEMA["fields"] if each["name"] in columns]
    schema = samples.schema(fields=fields, **{} if "id" in columns else {"privacy": {"eachRowIsAPerson": True}})
    shelf = Shelf(stored(samples.saved(samples.customers(150)[columns], tmp_path / "t.csv"), schema, tmp_path), delta)
    for epsilon, target in [(0.001, None), (0.001, "day"), (0.0012, None), (3, None), (3.1, "day"), (8, None)]:
        assert len(pd.read_csv(ordered(shelf, tmp_path, epsilon, target=target, rows=5) / "data.csv")) == 5


def test_other_rows_keep_the_model_and_so_its_quality_report(flat, tmp_path):
    shelf, again = Shelf(flat), tmp_path / "again"
    ordered(shelf, tmp_path, 1)
    replayed, guarantee = ordered(shelf, tmp_path, 1, rows=7), Guarantee(Decimal(1), shelf.delta, shelf.cost(1))
    reissue_release(SYNTHETIC_TABLE, TableOptions(rows=7), tmp_path / "0", guarantee, 0, again, {})
    assert len(pd.read_csv(again / "data.csv")) == 7
    assert read(again, "model.json") == read(replayed, "model.json")
    assert read(again, "quality.json") == read(tmp_path / "0", "quality.json")


@pytest.mark.parametrize(("delta", "lacking"), [(1e-9, 3 / 4), (0, (15 / 16) ** 0.5)])
def test_a_recalled_answer_is_topped_up_to_the_precision_that_is_asked(flat, delta, lacking):
    budget, query = Shelf(flat, delta).cost(1), Marginal((Axis("a", (5,)),))
    curator = Recalling(Curator(flat, budget.times(3), MemoryJournal(), source=SeededNoise()))
    first = curator.measure(query, budget.share(1 / 4))
    with curator.recalling():
        topped_up = curator.measure(query, budget)
    with curator.recalling():
        assert (curator.measure(query, budget).values == topped_up.values).all()
    assert topped_up.variance == pytest.approx(first.variance / (16 if delta == 0 else 4), rel=1e-4)
    assert [spend.budget.units / budget.units for spend in curator.spends] == pytest.approx([1 / 4, lacking], rel=1e-4)


def test_cells_are_shared_out_among_those_of_an_earlier_grid():
    """Now 0-3, 4-5 and 6-9 have rows, and the last two are one cell. Earlier, the cut was at 2 or at 6."""
    axis, shares = Axis("a", (4, 6), (0, 1, 1, 0)), np.array([0.5, 0.4, 0.1, 0])
    coarse = Coarsening(axis, shares, np.zeros(2), np.ones(2), Ruler(1, 0, 9, True))
    pools = [coarse.regrouping(Axis("a", (cut,), (0, 1, 0))) for cut in (2, 6)]
    assert np.allclose(pools, [[[0.5, 0], [0.5, 1]], [[1, 0.8], [0, 0.2]]])
