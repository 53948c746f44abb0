"""Pausing, withdrawing, holding budget back, and uploading a file twice."""

import gzip

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from marketplace.billing import services as billing
from marketplace.care import availability, cap_changes
from marketplace.core.errors import BudgetExceeded, Conflict
from marketplace.datasets import drafts, services
from marketplace.datasets.models import Fingerprint
from marketplace.datasets.queries import shared_catalogue
from marketplace.federation.peers.listings import Listing
from marketplace.ledger import spending
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from mechanisms.errors import InputError
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories as make

TREE = {"product": "decision-tree", "options": {"label": "plan", "depth": 1}}


def test_a_pause_stops_new_orders_and_resales_and_lets_placed_ones_go_on(provider, buyer):
    dataset, other = make.dataset(provider, shared=True), make.buyer()
    placed, path = make.order(buyer, dataset, **TREE), f"datasets/{dataset.pk}/"
    problem(Api(buyer).post(f"{path}pause/"), 403)
    assert ok(Api(provider).post(f"{path}pause/"))["status"] == "paused"
    resale = {"release": str(make.finished(placed).release.pk)}
    assert Api(buyer).rows("datasets/") == list(shared_catalogue()) == []
    problem(Api(other).order(dataset), 400)
    problem(Api(other).post("orders/", resale), 400)
    assert b"is paused" in signed_in(buyer).get(url("listing", dataset.pk)).content
    ok(Api(provider).post(f"{path}resume/"))
    assert ok(Api(other).post("orders/", resale), 201)["status"] == "delivered"
    assert Api(provider).read(f"{path}earnings/") == {"earned": "220.00", "orders_delivered": 2, "orders_waiting": 0}
    problem(Api(buyer).get(f"{path}earnings/"), 403)


def test_a_withdrawal_frees_waiting_orders_and_buyers_keep_what_they_bought(
    provider, buyer, django_capture_on_commit_callbacks
):
    dataset, other = make.dataset(provider), make.buyer()
    release = make.release(buyer, dataset, **TREE)
    queued = make.order(other, dataset)
    services.update_offer(provider, dataset, approval="manual")
    waiting = [make.order(other, dataset, 0.5), orders.place(other, make.OrderRequest(release=release.pk))]
    with django_capture_on_commit_callbacks(execute=True):
        availability.withdraw(provider, dataset)
    for order in (queued, *waiting):
        order.refresh_from_db()
        assert (order.status, order.reason) == ("rejected", "The provider withdrew the data set.")
    assert billing.wallet_of(other.organisation).available == 10_000
    assert Api(buyer).get(f"releases/{release.pk}/files/tree.json").getvalue()
    assert signed_in(buyer).get(url("release", release.pk)).status_code == 200
    with pytest.raises(Conflict):
        availability.resume(provider, dataset)
    assert not verify()


def test_an_order_that_slips_past_a_withdrawal_is_never_charged(provider, buyer, monkeypatch):
    monkeypatch.setattr(availability, "reject_orders_of_withdrawn", lambda: None)
    dataset = make.dataset(provider)
    order = make.order(buyer, dataset)
    availability.withdraw(provider, dataset)
    assert make.finished(order).status == "rejected"
    assert spending.settlement_of(order.budget_hold).kind == "free"


def test_no_order_can_use_what_is_held_back_until_it_is_freed(provider, buyer):
    dataset = make.dataset(provider, delta=0, max_order_epsilon=4, buyer_share=1)
    stale, path = dataset.ledger, f"ledgers/{dataset.ledger_id}/reserve/"
    assert ok(Api(provider).post(path, {"share": 0.5}))["share_reserved"] == 0.5
    assert Api(buyer).read(f"datasets/{dataset.pk}/budget/")["largest_order_epsilon"] == 1.96
    assert not spending.reserve_budget(stale, stale.terms.cost(2).units)
    with pytest.raises(BudgetExceeded, match=r"1\.96"):
        make.order(buyer, dataset, 2)
    make.order(buyer, dataset, "1.96")
    assert "Only 50%" in problem(Api(provider).post(path, {"share": 0.6}), 409)["detail"]
    for bad in (-0.1, 2, "half", "nan"):
        assert problem(Api(provider).post(path, {"share": bad}), 400)["field"] == "share"
    problem(Api(make.admin()).post(path, {"share": 0}), 403)
    cap_changes.change_cap(provider, stale, 3)
    assert Listing.of(dataset).totals.reserved_units == stale.cap_units // 2
    ok(Api(provider).post(path, {"share": 0}))
    make.order(buyer, dataset, 1)


def again(provider, file=None, **given):
    return make.dataset(provider, file, fresh_budget=False, **given)


def test_a_file_uploaded_before_gets_no_second_budget_unasked(provider):
    first = again(provider, title="Spring")
    services.add_version(provider, first, make.csv_file(rows=20), "append")
    before = everything_stored()
    zipped = SimpleUploadedFile("other.gz", gzip.compress(make.csv_file().read()))
    for file in (make.csv_file(name="renamed.csv"), zipped, make.csv_file(rows=20)):
        with pytest.raises(InputError, match='"Spring"') as refusal:
            again(provider, file)
        assert refusal.value.field == "ledger"
    assert everything_stored() == before
    assert again(provider, ledger=first.ledger_id).status == "listed"
    assert make.dataset(provider, fresh_budget=True).ledger != first.ledger


def test_a_file_uploaded_before_reaches_another_ledger_as_a_version_only_if_asked(provider):
    again(provider, title="Spring")
    again(provider, make.csv_file(rows=21))
    other, client, api = again(provider, make.csv_file(rows=20)), signed_in(provider), Api(provider)
    path, page, before = f"datasets/{other.pk}/versions/", url("version", other.pk), other.uploads.count()
    assert '"Spring"' in problem(api.form(path, file=make.csv_file(), mode="append"), 400)["detail"]
    assert "fresh_budget" not in client.get(page).text
    assert 'name="fresh_budget"' in client.post(page, {"file": make.csv_file(), "mode": "append"}).text
    assert other.uploads.count() == before
    client.post(page, {"file": make.csv_file(), "mode": "append", "fresh_budget": "on"})
    ok(api.form(path, file=make.csv_file(rows=21), mode="append", fresh_budget=True), 201)
    assert other.uploads.count() == before + 2


def test_organisations_are_never_compared(provider):
    assert again(provider).status == again(make.provider()).status == "listed"
    assert len(set(Fingerprint.objects.values_list("digest"))) == 2


def test_a_discarded_draft_counts_only_if_it_spent(provider):
    drafts.discard(provider, again(provider, schema=None))
    assert again(provider).status == "listed"
    failed = make.unlucky_dataset(provider, make.csv_file(rows=3000), title="Unlucky", fresh_budget=False)
    assert failed.status == "failed"
    drafts.discard(provider, failed)
    with pytest.raises(InputError, match='"Unlucky", which was discarded'):
        again(provider, make.csv_file(rows=3000))
