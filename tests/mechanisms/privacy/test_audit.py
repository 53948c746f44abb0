from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pytest

from mechanisms.listing.measuring import count_people
from mechanisms.privacy.audit import AuditError, replay_audit
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import Selection
from mechanisms.privacy.queries import HeadCount, Sensitivity
from mechanisms.privacy.scores import Misfit
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.synthetic_mobility.routines.queries import Shares
from mechanisms.trials.neighbours import trial_of
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise
from tests.support.table_orders import TABLE_ORDERS, options_for

pytestmark = pytest.mark.usefixtures("short_simulations")

MOBILITY_PRODUCTS = [
    *((name, {}) for name, product in PRODUCTS.items() if "mobility" in product.takes),
    ("synthetic-mobility", {"method": "dp-where"}),
]
PLAN = Marginal((Axis("plan"),))


def audit(folder, product, person, delta=1e-9, declared=True, options=None):
    extra = samples.EXTREME_PEOPLE[person]
    return audit_files(folder, product, samples.customers(400), extra, samples.schema(declared), delta, options)


def audit_files(folder, product, frame, extra, schema, delta, options):
    terms, epsilon = Terms(delta), Decimal(8)
    run = trial_of(product, schema, epsilon, terms, options_for(product.name) | (options or {}))
    without = samples.saved(frame, folder / "without.csv")
    with_person = samples.saved(frame, folder / "with.csv", extra)
    replay_audit(run, without, with_person, terms.cost(epsilon), terms.search_delta, SeededNoise())


def planted(fit):
    """A product that releases whatever `fit` returns."""
    return replace(
        PRODUCTS["synthetic-table"],
        fit=lambda curator, schema, budget, options, rng: fit(curator, budget),
        write=lambda model, options, rng, out: (out / "model.txt").write_text(str(model)),
        own_share=lambda schema: 0,
    )


def exact_count(curator):
    return int(curator._mapper.sums([HeadCount()])[0])


@pytest.mark.parametrize("person", samples.EXTREME_PEOPLE)
@pytest.mark.parametrize(("delta", "declared"), [(0, True), (1e-9, False)])
@pytest.mark.parametrize("order", TABLE_ORDERS)
def test_every_table_product_passes_the_audit(tmp_path, order, delta, declared, person):
    name, options = TABLE_ORDERS[order]
    assert audit(tmp_path, PRODUCTS[name], person, delta, declared, options) is None


@pytest.mark.parametrize(
    ("person", "delta", "declared"),
    [*((person, 0, True) for person in traces.EXTREME_PEOPLE), ("very many rows", 1e-9, False)],
)
@pytest.mark.parametrize(("name", "options"), MOBILITY_PRODUCTS)
def test_every_mobility_product_passes_the_audit(tmp_path, name, options, person, delta, declared):
    frame, extra = traces.commuters(300, records=12), traces.EXTREME_PEOPLE[person]
    assert audit_files(tmp_path, PRODUCTS[name], frame, extra, traces.schema(declared), delta, options) is None


def test_audit_catches_records_that_are_not_weighted_by_person(tmp_path, monkeypatch):
    def unbounded(query, partition):
        each = query.unit(partition.schema) // 12
        items = query.items(partition)
        return np.bincount(items.keys, items.counts, query.size(partition.schema)).astype(np.int64) * each

    monkeypatch.setattr(Shares, "answer", unbounded)
    frame, extra = traces.commuters(300, records=12), traces.EXTREME_PEOPLE["dense fixes"]
    with pytest.raises(AuditError, match="past its stated"):
        audit_files(tmp_path, PRODUCTS["synthetic-mobility"], frame, extra, traces.schema(), 0, {})


def test_audit_passes_the_honest_form_of_the_planted_products(tmp_path):
    product = planted(lambda curator, budget: curator.measure(PLAN, budget).values)
    assert audit(tmp_path, product, "very many rows") is None


def test_audit_catches_an_understated_sensitivity(tmp_path):
    @dataclass(frozen=True)
    class Understated(Marginal, name="understated"):
        def sensitivity(self, schema):
            return Sensitivity(l1=1, l2=1)

    with pytest.raises(AuditError, match="past its stated"):
        audit(
            tmp_path, planted(lambda curator, budget: curator.measure(Understated(PLAN.axes), budget)), "very many rows"
        )


def test_audit_catches_an_exact_row_count_in_the_output(tmp_path):
    with pytest.raises(AuditError, match="releases differ"):
        audit(tmp_path, planted(lambda curator, budget: exact_count(curator)), "all values missing")


def test_audit_catches_an_exact_head_count_in_the_listing(tmp_path, monkeypatch):
    def leaky(mapper, *rest):
        return replace(count_people(mapper, *rest), people=int(mapper.sums([HeadCount()])[0]))

    monkeypatch.setattr("mechanisms.trials.local_sale.count_people", leaky)
    with pytest.raises(AuditError, match="releases differ"):
        audit(tmp_path, planted(lambda curator, budget: None), "all values missing")


@pytest.mark.parametrize("name", ["synthetic-table", "statistics", "regression"])
def test_the_audit_passes_over_many_partitions(tmp_path, monkeypatch, name):
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 100)
    assert audit(tmp_path, PRODUCTS[name], "very many rows", declared=False) is None


def test_audit_catches_a_branch_on_raw_data(tmp_path):
    def fit(curator, budget):
        curator.measure(Marginal((Axis("age", (30.0 if exact_count(curator) % 2 else 40.0,)),)), budget)

    with pytest.raises(AuditError, match="queries differ"):
        audit(tmp_path, planted(fit), "all values missing")


def test_audit_catches_a_score_that_moves_the_wrong_way(tmp_path):
    class ClaimsToRise(Misfit):
        monotonic = True

    def fit(curator, budget):
        too_high = curator.measure(PLAN, budget.share(0.5)).values + 1000
        curator.choose(ClaimsToRise([PLAN], [too_high], [0], [1]), budget.share(0.4))

    with pytest.raises(AuditError, match="direction"):
        audit(tmp_path, planted(fit), "very many rows")


def test_audit_catches_a_tree_drawn_as_if_people_had_one_row(tmp_path, monkeypatch):
    bought = Selection.bought
    monkeypatch.setattr("mechanisms.products.decision_tree.growing._CLARITY_A_COLUMN", 10**9)  # no other selection
    monkeypatch.setattr(Selection, "bought", lambda budget, rows, monotonic: bought(budget, 1, monotonic))
    with pytest.raises(AuditError, match="tree's score moved past"):
        audit(tmp_path, PRODUCTS["decision-tree"], "very many rows", options={"depth": 2})


def test_audit_catches_spending_past_the_charge(tmp_path, monkeypatch):
    monkeypatch.setattr(Curator, "_pay", lambda self, spends: None)
    with pytest.raises(AuditError, match="more than the charge"):
        audit(tmp_path, planted(lambda curator, budget: curator.measure(PLAN, budget + budget)), "very many rows")


def test_audit_catches_a_category_search_that_counts_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "mechanisms.storage.partition.Partition.one_category_each",
        lambda self, name: self._read_column(name).drop_null(),
    )
    with pytest.raises(AuditError, match="categories moved"):
        audit(tmp_path, planted(lambda curator, budget: None), "very many rows", declared=False)


def test_audit_catches_a_job_that_one_person_can_fail(tmp_path):
    with pytest.raises(AuditError, match="decides whether the run fails"):
        audit(tmp_path, planted(lambda curator, budget: 1 / (exact_count(curator) - 401)), "all values missing")
