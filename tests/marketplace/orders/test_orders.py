import hashlib
import json
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from marketplace.billing import services as billing
from marketplace.care import cap_changes
from marketplace.core.errors import BudgetExceeded, Conflict, Forbidden, InsufficientCredits, NotFound, RateLimited
from marketplace.datasets import services as datasets
from marketplace.datasets.queries import budget_summary
from marketplace.ledger.models import Entry
from marketplace.operations.verification import verify
from marketplace.orders import queries, services
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.quoting import quote
from mechanisms.errors import InputError
from tests.support import factories as make


@pytest.fixture(autouse=True)
def _books_balance(db):
    yield
    assert verify() == []


def balances(user, dataset):
    wallet = billing.wallet_of(user.organisation)
    dataset.ledger.refresh_from_db()
    return wallet.available, wallet.held, dataset.ledger.held_units, dataset.ledger.spent_units


def test_a_purchase_spends_budget_pays_the_provider_and_delivers_checked_files(provider, buyer):
    dataset = make.dataset(provider, delta=0)
    order = make.finished(make.order(buyer, dataset, options={"rows": 50}))

    assert (order.status, order.licence, order.receipt.amount) == ("delivered", dataset.licence, 110)
    assert balances(buyer, dataset)[:3] == (10_000 - 110, 0, 0)
    assert billing.earnings(provider.organisation) == 110
    assert budget_summary(buyer, dataset).epsilon_spent == Decimal("1.04")
    file, stream = queries.open_file(buyer, order.release, "data.csv")
    with stream:
        content = stream.read()
    assert len(content.splitlines()) == 51
    assert hashlib.sha256(content).hexdigest() == file.sha256


def test_only_its_buyers_download_a_release(admin, provider, buyer):
    release = make.release(buyer, make.dataset(provider))
    for other in (admin, provider, make.buyer()):
        with pytest.raises(Forbidden):
            queries.open_file(other, release, "data.csv")
    with pytest.raises(NotFound):
        queries.open_file(buyer, release, "../data.csv")
    with queries.open_file(make.member(buyer.organisation, buyer=True), release, "release.json")[1] as stream:
        assert json.load(stream)["id"] == str(release.pk)


@pytest.mark.parametrize(
    ("given", "field"),
    [
        *(({"epsilon": bad}, "epsilon") for bad in (0, -1, "NaN", "inf", 1e9, None)),
        ({"product": "oracle"}, "product"),
        ({"options": {"colour": 1}}, "options"),
        ({"options": [1]}, "options"),
        ({"version": 7}, "version"),
        ({"version": 10**30}, "version"),
    ],
)
def test_a_bad_order_names_its_field_and_changes_nothing(buyer, given, field):
    dataset = make.dataset()
    before = balances(buyer, dataset)
    with pytest.raises(InputError) as refusal:
        make.order(buyer, dataset, **given)
    assert refusal.value.field == field
    assert balances(buyer, dataset) == before


def test_too_few_credits_hold_no_budget():
    buyer, dataset = make.buyer(credits=109), make.dataset()
    before = balances(buyer, dataset)
    with pytest.raises(InsufficientCredits):
        make.order(buyer, dataset)
    assert balances(buyer, dataset) == before


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize(
    ("limit", "offer"),
    [
        ("max_order_epsilon", {}),
        ("buyer_share", {"max_order_epsilon": 4}),
        ("epsilon_cap", {"max_order_epsilon": 4, "buyer_share": 1}),
    ],
)
def test_a_refusal_names_the_limit_and_an_epsilon_that_fits(buyer, delta, limit, offer):
    dataset = make.dataset(delta=delta, **offer)
    with pytest.raises(BudgetExceeded) as refusal:
        make.order(buyer, dataset, 4)
    largest = refusal.value.largest_epsilon
    assert (refusal.value.limit, largest) == (limit, budget_summary(buyer, dataset).largest_order_epsilon)
    with pytest.raises(BudgetExceeded):
        make.order(buyer, dataset, largest + Decimal("0.000001"))
    assert make.order(buyer, dataset, largest).status == "queued"


def test_a_buyers_share_counts_every_data_set_of_the_ledger(provider, buyer):
    first = make.dataset(provider, delta=0)
    second = make.dataset(provider, ledger=first.ledger_id)
    make.order(buyer, first)
    held = make.order(buyer, second)
    with pytest.raises(BudgetExceeded, match="buyer_share"):
        make.order(buyer, second, "0.1")
    make.order(make.buyer(), second)
    services.cancel(buyer, held)
    make.order(buyer, first)


def test_nothing_is_charged_before_approval(admin, provider, buyer):
    order = make.finished(make.order(buyer, make.dataset(provider, approval="manual")))
    assert order.status == "awaiting_approval"
    assert not Entry.objects.filter(settles=order.budget_hold).exists()
    for other in (admin, buyer, make.provider()):
        with pytest.raises(Forbidden):
            services.approve(other, order)
    services.approve(provider, order)
    assert make.finished(order).status == "delivered"
    with pytest.raises(Conflict):
        services.cancel(buyer, order)


@pytest.mark.parametrize("end", ["rejected", "cancelled", "expired"])
def test_an_order_that_never_runs_frees_both_holds(provider, buyer, end):
    dataset = make.dataset(provider, approval="manual")
    before = balances(buyer, dataset)
    order = make.order(buyer, dataset)
    if end == "rejected":
        services.reject(provider, order, "Not for this purpose.")
    elif end == "cancelled":
        services.cancel(buyer, order)
    else:
        Order.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
        services.expire_overdue()
    with pytest.raises(Conflict):
        services.approve(provider, order)
    assert (make.finished(order).status, balances(buyer, dataset)) == (end, before)


def test_a_lowered_cap_stops_orders_that_were_only_held(provider, buyer):
    dataset = make.dataset(provider)
    before = balances(buyer, dataset)
    order = make.order(buyer, dataset)
    cap_changes.change_cap(provider, dataset.ledger, "0.01")
    assert (make.finished(order).status, balances(buyer, dataset)) == ("rejected", before)
    summary = budget_summary(buyer, dataset)
    assert (summary.largest_order_epsilon, summary.epsilon_remaining, summary.highest_epsilon_cap) == (0, 0, 4)


def test_a_repeated_key_orders_once_and_refuses_another_body(buyer):
    dataset = make.dataset()
    first = make.order(buyer, dataset, key="k")
    assert make.order(buyer, dataset, key="k") == first
    with pytest.raises(Conflict):
        make.order(buyer, dataset, "0.5", key="k")
    assert make.order(make.buyer(), dataset, key="k") != first
    assert billing.wallet_of(buyer.organisation).held == 110


def test_a_resale_costs_the_same_price_and_no_budget_and_needs_approval(provider, buyer):
    dataset = make.dataset(provider)
    release, other = make.release(buyer, dataset), make.buyer()
    datasets.update_offer(provider, dataset, approval="manual")
    spent = balances(other, dataset)[3]
    assert quote(other, OrderRequest(dataset.pk, "synthetic-table", "0.5")).existing == [release]

    order = services.place(other, OrderRequest(release=release.pk))
    assert release not in queries.owned_releases(other)
    services.approve(provider, order)
    assert release in queries.owned_releases(other)
    assert services.place(other, OrderRequest(release=release.pk)) == order
    assert balances(other, dataset) == (10_000 - 110, 0, 0, spent)


def test_deriving_is_free_for_owners_and_rate_limited(buyer, settings):
    settings.STOA_DERIVATIONS_PER_HOUR = 1
    dataset = make.dataset()
    request = OrderRequest(from_release=make.release(buyer, dataset).pk, options={"rows": 7})
    before = balances(buyer, dataset)
    with pytest.raises(Forbidden):
        services.place(make.buyer(), request)
    derived = make.finished(services.place(buyer, request)).release
    with queries.open_file(buyer, derived, "data.csv")[1] as stream:
        assert len(stream.readlines()) == 8
    assert balances(buyer, dataset) == before
    with pytest.raises(RateLimited):
        services.place(buyer, request)
