"""Orders share the noisy answers that earlier ones paid for."""

import json
from dataclasses import replace
from decimal import Decimal
from unittest.mock import Mock

import pytest
from django.core.files.storage import default_storage

from marketplace.billing.services import wallet_of
from marketplace.care import cap_changes
from marketplace.core.errors import BudgetExceeded, RateLimited
from marketplace.datasets import raw
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.models import Answer, Entry, Ledger
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.endings import NO_ROOM_TO_PAY
from marketplace.orders.fidelity import is_comparable
from marketplace.orders.kinds import new
from marketplace.orders.models import Order, Stage
from marketplace.orders.queries import already_made
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.quoting import quote
from marketplace.orders.reuse import footing, replaying
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.statistics import product as statistics
from mechanisms.products.statistics.forecast import half_width
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories as make
from tests.support import shops, subscribers

COUNT = {"product": "statistics", "options": {"by": ["plan"]}}
ROOM_FOR_ONE = {"epsilon_cap": "1.02", "buyer_share": 1}


def listed(provider, **given):
    return make.dataset(provider, **{"max_order_epsilon": 4, "epsilon_cap": 6} | given)


def bought(dataset, epsilon=1, **given):
    order = make.finished(make.order(make.buyer(), dataset, epsilon, **given))
    assert order.status == "delivered"
    return order


def cost(dataset, epsilon):
    return dataset.ledger.terms.cost(Decimal(str(epsilon))).units


def spent(dataset):
    return sum(each.units for each in dataset.ledger.entries.filter(kind=Entry.Kind.CHARGE).exclude(buyer=None))


def held(dataset):
    return Ledger.objects.get(pk=dataset.ledger_id).held_units


def content(order, name):
    with default_storage.open(order.release.files.get(name=name).key) as file:
        return file.read()


def shared_units(order):
    return sum(step.rho for step in order.release.stated.steps if step.shared) * 10**15


@pytest.fixture(autouse=True)
def books_agree(db):
    yield
    assert verify() == []


@pytest.mark.parametrize("name", [name for name, product in PRODUCTS.items() if "table" in product.takes])
def test_the_same_order_again_reads_no_row_and_charges_nothing_at_the_same_price(provider, name, monkeypatch):
    dataset = listed(provider, **ROOM_FOR_ONE, max_order_epsilon=1)
    asked = {"product": name, "options": PRODUCTS[name].options.example(dataset.schema)}
    first = bought(dataset, **asked)
    monkeypatch.setattr(raw, "mapper", Mock(side_effect=AssertionError))
    second = bought(dataset, **asked)

    assert (spent(dataset), second.price, second.budget_share) == (cost(dataset, 1), first.price, 0)
    names = set(first.release.files.values_list("name", flat=True)) - {"release.json"}
    assert names
    assert all(content(first, name) == content(second, name) for name in names)
    stated = json.loads(content(second, "release.json"))
    assert (stated["id"], stated["epsilon"]) == (str(second.release_id), 1)
    assert all(step["shared"] for step in stated["steps"])
    assert not shared_units(first)
    assert list(already_made(dataset)) == [first.release]
    assert is_comparable(second.release) == is_comparable(first.release)


def test_other_rows_are_nothing_new(provider):
    dataset = listed(provider, **ROOM_FOR_ONE, max_order_epsilon=1)
    bought(dataset)
    small = bought(dataset, options={"rows": 7})
    assert (spent(dataset), content(small, "data.csv").count(b"\n")) == (cost(dataset, 1), 8)


def test_a_question_spelt_another_way_is_replayed_with_the_same_answers(provider):
    dataset = listed(provider)
    first, second = (
        bought(dataset, product="statistics", options={"measures": measures})
        for measures in (["rows", "sum:age"], ["sum:age", "rows"])
    )
    one, other = (content(order, "statistics.csv").splitlines() for order in (first, second))
    assert one != other
    assert sorted(one) == sorted(other)
    assert spent(dataset) == cost(dataset, 1)


@pytest.mark.parametrize("delta", [1e-9, 0])
def test_a_larger_epsilon_pays_the_difference(provider, delta):
    dataset = listed(provider, delta=delta)
    *_, last = (bought(dataset, epsilon, **COUNT) for epsilon in (0.5, 1, 2))
    assert spent(dataset) == cost(dataset, 2)
    assert (last.charge.units, last.charge.reused_units) == (cost(dataset, 2) - cost(dataset, 1), cost(dataset, 1))


def test_a_smaller_epsilon_never_rests_on_a_larger_ones_answers(provider):
    dataset = listed(provider)
    bought(dataset, 1, **COUNT)
    assert not shared_units(bought(dataset, 0.5, **COUNT))
    assert spent(dataset) == cost(dataset, 1) + cost(dataset, 0.5)


def test_a_target_pays_for_its_own_part_alone_and_only_once(provider):
    dataset = listed(provider)
    bought(dataset)
    first, again = (bought(dataset, options={"target": "plan"}) for _ in range(2))
    assert 0 < first.charge.units <= cost(dataset, 1) / 4
    assert shared_units(first) == pytest.approx(first.charge.reused_units, rel=0.01)
    assert spent(dataset) == cost(dataset, 1) + first.charge.units
    assert not again.charge.units


def test_fresh_noise_is_charged_in_full_and_leaves_others_their_answer(provider):
    dataset = listed(provider)
    first, fresh, third = (bought(dataset, **COUNT, fresh=fresh) for fresh in (None, True, False))
    assert spent(dataset) == 2 * cost(dataset, 1)
    assert content(first, "statistics.csv") == content(third, "statistics.csv") != content(fresh, "statistics.csv")


def test_the_listings_head_count_is_used_in_place_of_a_new_one(provider):
    stated = bought(listed(provider)).release.stated
    assert stated.from_listing == ["head count"]
    assert "head count" not in [step.step for step in stated.steps]


def test_a_buyers_share_counts_only_what_they_newly_spend(provider, buyer):
    dataset = listed(provider, buyer_share="0.04", max_order_epsilon=1)
    assert make.finished(make.order(buyer, dataset, **COUNT)).status == "delivered"
    bought(dataset)
    assert make.finished(make.order(buyer, dataset)).status == "delivered"
    with pytest.raises(BudgetExceeded, match="buyer_share"):
        make.order(buyer, dataset, fresh=True)


def test_the_limit_for_one_order_holds_for_what_is_reused_too(provider, buyer):
    dataset = listed(provider)
    bought(dataset, 2, **COUNT)
    type(dataset).objects.filter(pk=dataset.pk).update(max_order_epsilon=1)
    with pytest.raises(BudgetExceeded, match="max_order_epsilon"):
        make.order(buyer, dataset, 2, **COUNT)


def test_a_quote_says_what_is_charged_and_which_epsilon_fits_once_the_budget_is_gone(provider, buyer):
    dataset, api = listed(provider, **ROOM_FOR_ONE, max_order_epsilon=1), Api(buyer)

    def ask(path, **given):
        return api.post(path, {"dataset": str(dataset.pk), "epsilon": 1, **COUNT} | given)

    before = ok(ask("quotes/"))
    assert (before["charge"]["epsilon"], before["charge"]["reused_epsilon"], before["fits"]) == (1, 0, True)
    bought(dataset, **COUNT)
    after = ok(ask("quotes/"))
    assert after["charge"] == {"epsilon": 0, "share": 0, "reused_epsilon": 1, "reused_share": 1}
    assert (after["fits"], after["price"], after["largest_order_epsilon"]) == (True, before["price"], 1)
    assert not ok(ask("quotes/", fresh=True))["fits"]
    assert not ok(ask("quotes/", epsilon=0.5))["fits"]
    assert ok(ask("quotes/", epsilon=None, precision=10 * after["expected_error"]["value"]))["fits"]
    assert "cannot rest on what is already measured" in problem(ask("orders/", epsilon=0.5), 409)["detail"]
    assert ok(ask("orders/"), 201)["charge"] == after["charge"]


def test_the_portal_still_sells_what_is_measured_and_shows_the_admin_what_was_reused(provider, buyer):
    dataset = listed(provider, epsilon_cap="1.0054", buyer_share=1, max_order_epsilon=1)
    bought(dataset), bought(dataset)
    page = signed_in(buyer).get(url("buy", dataset.pk, "synthetic-table"))
    assert page.context["quote"].epsilon == 1
    assert "Nothing is charged to the ledger" in page.text
    assert "which is what is left" not in page.text
    fresh = signed_in(buyer).get(url("buy", dataset.pk, "synthetic-table"), {"epsilon": 1, "fresh": "on"})
    assert not fresh.context["quote"].fits
    reuse = signed_in(make.admin()).get(url("ledger", dataset.ledger_id)).context["reuse"]
    assert (reuse.orders, reuse.reused_share) == (2, pytest.approx(reuse.charged_share))


def test_a_quote_for_a_past_period_offers_what_an_earlier_version_made_of_it(provider, buyer):
    dataset = make.dataset(provider, shops.saved(shops.sales()), schema=subscribers.SCHEMA)
    asked = {"product": "statistics", "options": {"period": "2024-01-01/2024-01-15"}}
    first = make.finished(make.order(buyer, dataset, **asked))
    file = shops.saved(shops.sales(2))
    ok(Api(provider).form(f"datasets/{dataset.pk}/versions/", file=file, mode="append", period_end="2024-02-29"), 201)
    make.run_jobs()
    offered = quote(buyer, OrderRequest(dataset.pk, epsilon=1, **asked))
    assert (offered.version.number, offered.existing, offered.earlier) == (2, [first.release], [first])
    assert not quote(buyer, OrderRequest(dataset.pk, "statistics", 1)).existing


@pytest.mark.parametrize(("epsilon", "miss", "factor"), [(1, 3.3, 4), (1, 4.4, 4), (1, 0.01, 0.5), (0.001, 4, 1)])
def test_a_quote_for_a_period_goes_roughly_by_the_last_one_unless_that_was_noise(
    provider, buyer, monkeypatch, epsilon, miss, factor
):
    dataset = make.dataset(provider, shops.saved(shops.sales(people=range(1, 2001))), schema=subscribers.SCHEMA)
    first, second = ({"period": f"2024-01-{days}"} for days in ("01/2024-01-15", "16/2024-01-30"))

    def expected(options, epsilon=1):
        return quote(buyer, OrderRequest(dataset.pk, "statistics", epsilon, options)).expected_error.value

    before, of_another = expected(second), expected(second | {"measures": ["people"]})
    monkeypatch.setattr(statistics, "half_width", Mock(return_value=miss * expected(first, epsilon)))
    bought(dataset, epsilon, product="statistics", options=first)
    assert expected(second) == pytest.approx(factor * before, rel=0.05)
    assert expected(second | {"measures": ["people"]}) == of_another


def test_the_error_reached_is_the_middle_groups_in_the_widest_measure():
    lines = [((), "rows", (100, 100 - gap, 100 + gap)) for gap in (1, 2, 90)]
    assert half_width([*lines, ((), "people", (100, 99, 101)), ((), "people", (0, 0, 9))]) == 0.02


class TestWaitingOrders:
    @pytest.fixture
    def dataset(self, provider):
        return listed(provider, **ROOM_FOR_ONE, max_order_epsilon=1, approval="manual")

    @pytest.fixture
    def waiting(self, dataset):
        return [make.order(make.buyer(), dataset, **COUNT) for _ in range(3)]

    def test_they_hold_the_budget_once(self, dataset, waiting):
        assert held(dataset) == cost(dataset, 1)

    def test_the_first_to_run_is_the_one_charged(self, provider, dataset, waiting):
        stake = signed_in(provider).get(url("order", waiting[2].pk)).context["stake"]
        assert stake.share > 0.9
        assert stake.is_shared
        assert stake.left_if_rejected == pytest.approx(stake.left_if_approved)
        for order in reversed(waiting):
            orders.approve(provider, order)
            assert make.finished(order).status == "delivered"
        charges = dataset.ledger.entries.filter(kind=Entry.Kind.CHARGE).exclude(buyer=None)
        assert [charge.buyer for charge in charges] == [waiting[2].buyer]

    def test_the_hold_stays_until_the_last_of_them_ends(self, provider, dataset, waiting):
        for order, is_last in zip(waiting, (False, False, True), strict=True):
            orders.reject(provider, order)
            assert (held(dataset), verify()) == (0 if is_last else cost(dataset, 1), [])
        assert make.order(make.buyer(), dataset, **COUNT).charge.units == cost(dataset, 1)

    def test_a_lowered_cap_rejects_them_all(self, provider, dataset, waiting):
        cap_changes.change_cap(provider, dataset.ledger, "0.5")
        assert set(Order.objects.values_list("status", flat=True)) == {"rejected"}
        assert held(dataset) == 0


@pytest.mark.parametrize("ending", ["holder cancels", "runs first"])
def test_no_one_passes_their_share_by_taking_over_a_hold(provider, buyer, ending):
    dataset = listed(provider, buyer_share="0.04", max_order_epsilon=1, approval="manual")
    make.order(buyer, dataset)
    holder, rider = make.order(make.buyer(), dataset, **COUNT), make.order(buyer, dataset, **COUNT)
    if ending == "holder cancels":
        orders.cancel(holder.placed_by, holder)
        orders.reject_unfounded()
    else:
        orders.approve(provider, rider)
    assert (make.finished(rider).status, spent(dataset)) == ("rejected", 0)
    assert rider.reason == (footing.UNFOUNDED if ending == "holder cancels" else NO_ROOM_TO_PAY)


def test_two_orders_that_each_hold_a_stage_of_the_other_do_not_wait_for_ever(provider):
    dataset = listed(provider, buyer_share="0.08", approval="manual")
    first, *others = (make.order(make.buyer(), dataset, epsilon, **COUNT) for epsilon in (1.4, 2, 2))
    orders.reject(provider, first)
    for order in others:
        orders.approve(provider, order)
    for job in [*Job.objects.all()] * 2:
        if Job.objects.filter(pk=job.pk).exists():
            make.run_once(job)
    assert (Order.objects.filter(status__in=Order.OPEN).count(), held(dataset)) == (0, 0)


def test_orders_that_cost_nothing_at_all_are_limited_like_free_draws(provider, buyer, settings):
    dataset, settings.STOA_DERIVATIONS_PER_HOUR = listed(provider, base_price=0, price_per_epsilon=0), 1
    make.order(buyer, dataset, **COUNT), make.order(buyer, dataset, **COUNT)
    with pytest.raises(RateLimited):
        make.order(buyer, dataset, **COUNT)


def test_an_order_waits_for_the_one_that_is_measuring_and_is_woken(
    provider, monkeypatch, django_capture_on_commit_callbacks
):
    dataset, real = listed(provider), new.release_stages
    first, second = (make.order(make.buyer(), dataset, **COUNT) for _ in range(2))

    def while_the_other_tries(*given, **named):
        make.run_once(Job.objects.get(subject=second.pk))
        assert not jobs.due().exists()
        assert Order.objects.get(pk=second.pk).status == "queued"
        real(*given, **named)

    monkeypatch.setattr(new, "release_stages", while_the_other_tries)
    with django_capture_on_commit_callbacks(execute=True):
        make.run_once(Job.objects.get(subject=first.pk))
    assert jobs.due().get().subject == second.pk
    assert (make.finished(second).status, spent(dataset)) == ("delivered", cost(dataset, 1))


def test_what_a_failed_order_began_is_sold_to_no_one(provider, monkeypatch):
    dataset = listed(provider)
    first, second = (make.order(make.buyer(), dataset, **COUNT) for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr(new, "release_stages", Mock(side_effect=ValueError))
        assert (make.finished(first).status, make.finished(second).status) == ("failed", "rejected")
    assert wallet_of(second.buyer).held == 0
    assert bought(dataset, **COUNT).charge.units == cost(dataset, 1)


class TestAfterAnUpgrade:
    @pytest.fixture
    def dataset(self, provider):
        dataset = listed(provider)
        bought(dataset, **COUNT)
        Stage.objects.update(replayed_by="an earlier Stoa")
        return dataset

    def ask_otherwise(self, monkeypatch):
        product = PRODUCTS["statistics"]

        def fit(curator, schema, budget, *more):
            return product.fit(curator, schema, budget.share(0.9), *more)

        monkeypatch.setitem(PRODUCTS, "statistics", replace(product, fit=fit))

    def test_unchanged_questions_are_still_continued(self, dataset):
        bought(dataset, 2, **COUNT)
        assert spent(dataset) == cost(dataset, 2)
        assert set(Stage.objects.values_list("replayed_by", flat=True)) == {replaying.code_digest()}

    def test_changed_questions_are_found_before_any_charge(self, dataset, buyer, monkeypatch):
        self.ask_otherwise(monkeypatch)
        answers = Answer.objects.count()
        larger = make.finished(make.order(buyer, dataset, 2, **COUNT))
        assert (larger.status, spent(dataset), Answer.objects.count()) == ("rejected", cost(dataset, 1), answers)
        assert bought(dataset, 2, **COUNT).charge.units == cost(dataset, 2)
        assert bought(dataset, 1, **COUNT).charge.units == 0

    def test_a_change_that_was_not_foreseen_wastes_only_one_charge(self, dataset, buyer, monkeypatch):
        Stage.objects.update(replayed_by=replaying.code_digest())
        self.ask_otherwise(monkeypatch)
        assert make.finished(make.order(buyer, dataset, 2, **COUNT)).status == "failed"
        assert bought(dataset, 2, **COUNT).charge.reused_units == 0


def test_an_order_from_before_stages_were_kept_is_still_filled(provider, buyer):
    dataset = listed(provider)
    order = make.order(buyer, dataset, options={"target": "plan"})
    Order.objects.update(stage=None)
    Stage.objects.all()._raw_delete("default")
    assert (make.finished(order).status, spent(dataset)) == ("delivered", cost(dataset, 1))


def test_a_peers_buyer_shares_too_and_can_ask_for_fresh_noise(wire, provider, buyer):
    dataset, listing = wire.share(provider)
    bought(dataset, **COUNT)
    body = {"dataset": str(listing.pk), "epsilon": 1, **COUNT}
    assert ok(Api(buyer).post("quotes/", body))["charge"]["reused_epsilon"] == 1
    assert ok(Api(buyer).post("quotes/", body | {"fresh": True}))["charge"]["epsilon"] == 1
    for fresh, orders_paid in ((False, 1), (True, 2)):
        assert wire.settle(make.order(buyer, listing, **COUNT, fresh=fresh)).status == "delivered"
        assert spent(dataset) == orders_paid * cost(dataset, 1)


@pytest.mark.parametrize(
    ("change", "found"),
    [({"units": 10**15}, "rests on more than the budget"), ({"status": "held"}, "does not match its hold")],
)
def test_verify_notices_a_stage_that_does_not_match_its_charge(provider, change, found):
    stage = bought(listed(provider), **COUNT).stage
    Stage.objects.update(**change)
    assert any(found in line for line in verify())
    Stage.objects.update(units=stage.units, status=stage.status)


def test_a_small_copy_is_delivered_in_the_buyers_own_request(provider, monkeypatch):
    dataset = make.dataset(provider)

    def status(**given):
        return ok(Api(make.buyer()).order(dataset, product="statistics", **given), 201)["status"]

    assert [status(), status()] == ["queued"] * 2
    make.run_jobs()
    assert (status(), Job.objects.count(), verify()) == ("delivered", 0, [])
    assert status(fresh=True) == "queued"
    monkeypatch.setattr(new, "_SMALL_BYTES", 10)
    assert status() == "queued"
