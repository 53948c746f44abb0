"""An order whose product asks other questions when it is tried again, as after an upgrade."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import receipts
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Fork, Ledger
from marketplace.operations import restoring
from marketplace.operations.verification import verify
from marketplace.orders import work
from marketplace.orders.kinds import new as new_kind
from mechanisms.errors import InputError
from mechanisms.privacy.queries import HeadCount
from mechanisms.products.registry import PRODUCTS, find_product
from tests.support import factories as make


def asking(monkeypatch, *shares, then=None):
    """Makes the product count people with each share of its budget. Gives the answers that it wrote a release from."""
    written = []

    def fit(curator, schema, budget, options, rng):
        return [int(curator.measure(HeadCount(), budget.share(share)).values) for share in shares]

    def write(model, options, rng, out):
        if then:
            raise then
        written.append(model)

    product = replace(find_product("synthetic-table"), fit=fit, write=write, extend=lambda _, model, *more: model)
    monkeypatch.setitem(PRODUCTS, product.name, product)
    return written


@pytest.fixture
def half_done(buyer, monkeypatch):
    order = make.order(buyer, make.dataset())
    asking(monkeypatch, 0.001, 0.002, 0.003, then=jobs.Postponed)
    make.run_once(Job.objects.get())
    order.refresh_from_db()
    return order


def charge_of(order):
    return order.budget_hold.settlement


def test_the_same_questions_are_replayed_and_no_later_answer_is_used(half_done, monkeypatch):
    first = DatabaseJournal(charge_of(half_done)).read(0).answer[0]
    written = asking(monkeypatch, 0.001, 0.004, 0.003)
    assert (make.finished(half_done).status, written[0][0], verify()) == ("delivered", first, [])
    places = charge_of(half_done).answers.order_by("branch", "step").values_list("branch", "step")
    assert list(places) == [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2)]


def test_a_retry_after_a_change_replays_the_new_answers(half_done, monkeypatch):
    asking(monkeypatch, 0.004, 0.002, then=jobs.Postponed)
    make.run_once(Job.objects.get())
    drawn = [DatabaseJournal(charge_of(half_done)).read(step).answer[0] for step in (0, 1)]
    written = asking(monkeypatch, 0.004, 0.002)
    assert (make.finished(half_done).status, written, Fork.objects.count()) == ("delivered", [drawn], 1)


def published_after_the_backup(order):
    default_storage.save(f"releases/{order.pk}/earlier/data.csv", ContentFile(b"age\n"))


def answered_after_the_backup(order):
    default_storage.save(f"receipts/steps/{charge_of(order).pk}/3", ContentFile(b""))


def restored(order):
    restoring.recharge()


@pytest.mark.parametrize("sign", [published_after_the_backup, answered_after_the_backup, restored])
def test_answers_that_may_have_been_seen_are_never_drawn_again(half_done, monkeypatch, sign):
    sign(half_done)
    written = asking(monkeypatch, 0.004)
    assert (make.finished(half_done).status, written, charge_of(half_done).answers.count()) == ("failed", [], 3)


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_backup_from_before_the_change_cannot_publish_what_was_set_aside(half_done, monkeypatch, has_receipt):
    if not has_receipt:
        monkeypatch.setattr(receipts, "keep_fork", Mock())
    with transaction.atomic():
        asking(monkeypatch, 0.004)
        monkeypatch.setattr("marketplace.ledger.journal.transaction", Mock(atomic=lambda durable: nullcontext()))
        assert make.finished(half_done).status == "delivered"
        transaction.set_rollback(True)
    spent = Ledger.objects.get().spent_units
    asking(monkeypatch, 0.001, 0.002, 0.003)
    restoring.recharge()
    assert make.finished(half_done).status == ("failed" if has_receipt else "delivered")
    assert Ledger.objects.get().spent_units == spent


def test_without_that_guard_published_answers_would_be_drawn_again(half_done, monkeypatch):
    published_after_the_backup(half_done)
    monkeypatch.setattr(new_kind.tentative, "has_kept_files", lambda _: False)
    asking(monkeypatch, 0.004)
    assert (make.finished(half_done).status, charge_of(half_done).answers.count()) == ("delivered", 4)


def test_a_worker_that_was_taken_over_sets_nothing_aside(half_done, monkeypatch):
    stale = jobs.claim(Job.objects.get().pk)
    asking(monkeypatch, 0.004)
    monkeypatch.setattr(new_kind, "identity_of", lambda _: Job.objects.update(attempt=9) and {})
    with pytest.raises(jobs.LeaseLost):
        work.fill(stale)
    assert not Fork.objects.exists()


def test_a_queued_order_that_is_now_refused_costs_nothing(buyer, monkeypatch):
    order = make.order(buyer, make.dataset())
    refusing = replace(find_product(order.product), check_order=Mock(side_effect=InputError("Ask for fewer rows.")))
    monkeypatch.setitem(PRODUCTS, refusing.name, refusing)
    assert (make.finished(order).status, order.reason) == ("rejected", "Ask for fewer rows.")
    assert (order.budget_hold.settlement.kind, verify()) == ("free", [])
