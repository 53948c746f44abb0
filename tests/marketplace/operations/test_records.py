"""Payouts, the audit log and the exports."""

import csv
import io

import pytest
from django.db import DatabaseError, transaction

from marketplace.accounts.models import Event
from marketplace.billing import payouts
from marketplace.billing import services as billing
from marketplace.billing.models import Wallet
from marketplace.care import cap_changes
from marketplace.datasets import services as datasets
from marketplace.ledger import caps
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

FORMULA = '=HYPERLINK("x"),\n@y'


@pytest.fixture
def seller(provider, buyer):
    """Has earned 110 credits."""
    factories.release(buyer, factories.dataset(provider), product="clusters", options={"k": 2})
    return provider.organisation


def exported(api, name):
    response = api.get(f"exports/{name}.csv")
    assert response.streaming
    return list(csv.DictReader(io.StringIO(response.getvalue().decode())))


def test_earnings_are_paid_out_once(admin, provider, seller):
    api, own, path = Api(admin), Api(provider), f"organisations/{seller.pk}"
    assert ok(api.post(f"{path}/payouts/", {"amount": 50, "reference": "A"}), 201)["target_account"] == "paid_out"
    before = everything_stored()
    problem(own.post(f"{path}/payouts/", {"amount": 1, "reference": "B"}), 403)
    for amount, reference, status in ((50, "A", 409), ("60.01", "B", 409), (0, "B", 400), (1, "B" * 101, 400)):
        problem(api.post(f"{path}/payouts/", {"amount": amount, "reference": reference}), status)
    assert everything_stored() == before
    ok(api.post(f"{path}/payouts/", {"amount": 60, "reference": "B"}), 201)
    assert api.read(f"{path}/earnings/") == {"earned": "110.00", "paid_out": "110.00", "unpaid": "0.00"}
    assert "Payout" in signed_in(provider).get(url("wallet")).text
    assert verify() == []
    Wallet.objects.filter(organisation=seller).update(paid_out_cents=0)
    assert "paid_out" in verify()[0]


def test_verify_catches_a_second_payout_if_the_guard_is_off(admin, seller, monkeypatch):
    billing.wallet_of(seller)
    monkeypatch.setattr(payouts, "reserve_earnings", lambda *_: True)
    for reference in "AB":
        payouts.pay_out(admin, seller, 110, reference)
    assert "more were paid out than earned" in verify()[0]


def test_the_log_says_who_did_what_and_nothing_of_a_draft(admin, provider, buyer):
    before = Event.objects.count()
    draft = factories.dataset(provider, schema=None)
    datasets.update_offer(provider, draft, title="A secret draft")
    cap_changes.change_cap(provider, draft.ledger, 3)
    assert Event.objects.count() == before

    dataset = factories.dataset(provider, approval="manual")
    orders.reject(provider, factories.order(buyer, dataset), "Not now")
    orders.approve(provider, order := factories.order(buyer, dataset))
    orders.cancel(buyer, order)
    caps.consent(admin, cap_changes.change_cap(provider, dataset.ledger, 5))
    assert [(event.by, event.action) for event in Event.objects.order_by("created_at")[before:]] == [
        (provider, "listed a data set"),
        (buyer, "placed an order"),
        (provider, "rejected an order"),
        (buyer, "placed an order"),
        (provider, "approved an order"),
        (buyer, "cancelled an order"),
        (provider, "asked to raise a cap from ε 4 to 5"),
        (admin, "consented to raise a cap from ε 4 to 5"),
    ]
    for change in (Event.objects.all().delete, lambda: Event.objects.update(reason="")):
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            change()


def test_exports_are_whole_and_users_text_is_inert(admin, provider, buyer):
    buyer.organisation.name = FORMULA
    buyer.organisation.save()
    dataset, _ = factories.dataset(provider, title=FORMULA), factories.dataset(provider, schema=None)
    factories.order(buyer, dataset)
    api = Api(admin)
    entries, events = exported(api, "ledger"), exported(api, "audit")
    assert [row["kind"] for row in entries] == ["cap", "hold", "charge", "hold"]
    assert len(events) == api.read("audit/")["count"]
    assert entries[-1]["buyer"] == f"'{FORMULA}"
    assert events[-2]["subject_name"] == f"'{FORMULA}, ordered by {FORMULA}".replace("\n@", "\n'@", 1)
    assert {row["time"][-4:] for row in entries + events} == {":00Z"}


def test_oversight_is_for_admins_alone(admin, provider, seller):
    dataset = seller.datasets.get()
    pages = [url(name) for name in ("system", "audit", "audit-csv", "ledger-csv", "stops", "payouts")]
    pages += [url(name, dataset.pk) for name in ("freeze", "unfreeze")]
    pages += [url(name, seller.pk) for name in ("suspend", "reinstate", "pay-out")]
    calls = ("/metrics", "audit/", "exports/audit.csv", "exports/ledger.csv", f"organisations/{seller.pk}/earnings/")
    for user, status in ((admin, 200), (provider, 403)):
        browser, api = signed_in(user), Api(user)
        assert {browser.get(page).status_code for page in pages} == {status}
        assert {api.get(call).status_code for call in calls} == {status}
    assert {Api().get(call).status_code for call in calls} == {401}
