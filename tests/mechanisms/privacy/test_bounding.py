"""Bounding a person: the proof, the replay audit with people of one row and of thousands, and what it is for."""

import json
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mechanisms.listing.domains.queries import PeopleByEnds
from mechanisms.privacy.audit import AuditError, replay_audit
from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.vectors import Vectors
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition
from mechanisms.trials.neighbours import trial_of
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise
from tests.support.table_orders import TABLE_ORDERS

UNCAPPED = samples.schema(privacy={"person": "id"})
UNDECLARED = samples.schema(declared=False, privacy={"person": "id"})
AGES = Axis("age", tuple(map(float, range(19, 90))))


def partition(people):
    """Each person is a name and their ages."""
    names = [name for name, ages in people for _ in ages]
    columns = {"id": pa.array(names, pa.string()).dictionary_encode()}
    columns["age"] = pa.array([age for _, ages in people for age in ages], pa.float64())
    schema = Schema.parse({"fields": [{"name": "id"}, samples.SCHEMA["fields"][2]], "privacy": {"person": "id"}})
    return Partition(schema, len(names), columns.__getitem__)


def shoppers(people, mean_rows=8):
    """Many have one row, and a few have dozens. Those with more rows spend more."""
    rng = np.random.default_rng(2)
    sizes = rng.geometric(1 / (1 + rng.exponential(mean_rows - 1, people)))
    rows = sizes.sum()
    return pd.DataFrame(
        {
            "id": np.repeat([f"p{person}" for person in range(people)], sizes),
            "plan": rng.choice(["basic", "plus", "pro"], rows),
            "age": np.repeat(rng.integers(18, 70, people), sizes),
            "spend": np.minimum(rng.lognormal(3 + np.repeat(np.log(sizes), sizes) / 20, 0.7), 500).round(2),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 366, rows),
        }
    )


@pytest.mark.parametrize("seed", range(30))
def test_one_person_moves_a_sum_by_no_more_than_the_bound_and_nobody_elses_part(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([1, 2, 7, 300]))
    query = Marginal((AGES,), bound=Bound(rows, int(rng.integers(1, rows**2 + 1))))
    others = [(f"p{n}", rng.integers(18, 91, rng.integers(1, 40))) for n in range(20)]
    extra = ("x", rng.integers(18, rng.choice([19, 22, 91]), rng.choice([1, 2, rows + 1, 5000])))
    whole, without, alone = (query.answer(partition(each)) for each in ([extra, *others], others, [extra]))
    limit = query.sensitivity(UNCAPPED)
    assert (whole - without == alone).all()
    assert 0 < alone.sum() <= limit.l1
    assert int(alone @ alone) <= query.bound.squares * query.unit(UNCAPPED) ** 2


def test_rows_in_different_cells_cost_the_root_of_their_number():
    query = Marginal((AGES,), bound=Bound(rows=64, squares=64))
    spread, alike = (query.answer(partition([("x", ages)])).sum() for ages in (range(20, 84), [20] * 64))
    unit = query.unit(UNCAPPED)
    assert (spread, alike, query.sensitivity(UNCAPPED).l2) == (64 * unit, 8 * unit, 8 * unit)


def test_a_sample_keeps_the_bound_whatever_the_order_of_rows_and_the_other_people():
    ages = np.random.default_rng(0).integers(18, 91, 500)

    def kept(people):
        rows = partition(people)
        theirs = rows.person == [name for name, _ in people].index("x")
        return sorted(rows.numbers("age")[Bound(40).sample(rows) & theirs])

    assert len(kept([("x", ages)])) == 40
    assert kept([("x", ages)]) == kept([("y", ages[:90]), ("x", ages[::-1])])
    assert kept([("x", ages[:3])]) == sorted(ages[:3])


def audit(folder, order, frame, person, delta, schema=UNCAPPED):
    name, options = TABLE_ORDERS[order]
    product, terms, epsilon = PRODUCTS[name], Terms(delta), Decimal(30)
    extra = {
        "one row": samples.EXTREME_PEOPLE["very many rows"][:1],
        "alike": [["x", "pro", 90, 500, "2024-12-31"]] * 3000,
    }
    rows = (samples.EXTREME_PEOPLE | extra)[person]
    files = samples.saved(frame, folder / "without.csv"), samples.saved(frame, folder / "with.csv", rows)
    run = trial_of(product, schema, epsilon, terms, options)
    return replay_audit(run, *files, terms.cost(epsilon), terms.search_delta, SeededNoise())


@pytest.mark.usefixtures("short_simulations")
@pytest.mark.parametrize(
    ("mean_rows", "person", "delta"),
    [(1, "very many rows", 1e-9), (8, "one row", 1e-9), (8, "alike", 1e-9), (8, "very many rows", 0)],
)
@pytest.mark.parametrize("order", TABLE_ORDERS)
def test_people_of_one_row_and_of_thousands_pass_the_audit(tmp_path, order, mean_rows, person, delta):
    assert audit(tmp_path, order, shoppers(400, mean_rows), person, delta) is None


@pytest.mark.parametrize("person", ["one row", "alike", "very many rows"])
def test_finding_domains_passes_the_audit_with_no_cap_on_rows(tmp_path, person):
    assert audit(tmp_path, "synthetic-table", shoppers(400), person, 1e-9, UNDECLARED) is None


def test_audit_catches_ends_that_are_counted_for_each_row(tmp_path, monkeypatch):
    def by_rows(query, rows):
        values = rows.numbers(query.column)
        return np.concatenate([np.histogram(values, edges)[0] for edges in (query.below, query.above)])

    monkeypatch.setattr(PeopleByEnds, "answer", by_rows)
    with pytest.raises(AuditError, match="past its stated"):
        audit(tmp_path, "synthetic-table", shoppers(400), "very many rows", 1e-9, UNDECLARED)


@pytest.mark.usefixtures("short_simulations")
@pytest.mark.parametrize(
    ("name", "method", "unbounded"),
    [
        (
            "synthetic-table",
            "_by_squares",
            lambda self, rows, cells, size, unit: np.full(len(rows.rows_of_person), unit),
        ),
        ("attribute-ranking", "weights", lambda self, rows, unit: np.full(rows.rows, unit)),
        ("decision-tree", "sample", lambda self, rows: np.ones(rows.rows, bool)),
    ],
)
def test_audit_catches_a_person_who_is_not_scaled_down(tmp_path, monkeypatch, name, method, unbounded):
    monkeypatch.setattr(Bound, method, unbounded)
    with pytest.raises(AuditError, match="past its stated"):
        audit(tmp_path, name, shoppers(400), "alike", 1e-9)


@pytest.mark.parametrize("order", ["statistics", "regression"])
def test_audit_catches_a_vector_that_is_cut_to_twice_its_bound(tmp_path, monkeypatch, order):
    scaled_total = Vectors.scaled_total
    monkeypatch.setattr(Vectors, "scaled_total", lambda self, factors, *rest: scaled_total(self, 2 * factors, *rest))
    with pytest.raises(AuditError, match="past its stated"):
        audit(tmp_path, order, shoppers(400), "alike", 1e-9)


def copy_of(folder, frame, schema):
    out = samples.trial("synthetic-table", samples.saved(frame, folder / "t.csv"), schema, folder / "out")
    return pd.read_csv(out / "data.csv"), json.loads((out / "release.json").read_text())


def test_people_of_one_row_cost_a_sensitivity_of_one(tmp_path):
    bounding = copy_of(tmp_path, shoppers(5000, mean_rows=1), UNCAPPED)[1]["bounding"]
    assert (bounding["rows_a_person"], bounding["share_of_rows_cut_off"]) == (1, 0)


def test_noise_in_a_far_range_invents_no_heavy_people():
    class Unlucky(SeededNoise):
        def add(self, exact, noise):
            return exact + round(5 * noise.scale) * (np.arange(exact.size) == 20).reshape(exact.shape)

    rows, budget = partition([(f"p{n}", [30]) for n in range(5000)]), Terms().cost(Decimal(1))
    mapper = SimpleNamespace(schema=rows.schema, sums=lambda queries: [query.answer(rows) for query in queries])
    people = measure_contributions(Curator(mapper, budget, MemoryJournal(), source=Unlucky()), budget, 50)
    assert (people.bound.rows, people.surplus) == (1, 0)


def test_a_copy_keeps_the_rows_and_money_of_heavy_people_and_says_what_was_scaled(tmp_path):
    real = shoppers(20_000, mean_rows=4)
    copy, manifest = copy_of(tmp_path, real, UNCAPPED)
    assert len(copy) == pytest.approx(len(real), rel=0.05)
    assert copy.spend.sum() == pytest.approx(real.spend.sum(), rel=0.07)
    assert copy.id.nunique() == pytest.approx(20_000, rel=0.05)
    kept = real.id.value_counts().clip(upper=manifest["bounding"]["rows_a_person"]).sum()
    assert manifest["bounding"]["share_of_rows_cut_off"] == pytest.approx(1 - kept / len(real), abs=0.04)


def test_a_buyer_is_told_how_many_people_reach_the_providers_limit(tmp_path):
    real = shoppers(10_000)
    bounding = copy_of(tmp_path, real, samples.schema())[1]["bounding"]
    assert bounding["share_of_people_at_row_limit"] == pytest.approx((real.id.value_counts() >= 3).mean(), abs=0.02)
