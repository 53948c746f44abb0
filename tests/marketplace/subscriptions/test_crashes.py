"""A crash never places an order twice, nor skips one."""

from contextlib import contextmanager, suppress
from unittest.mock import patch

import pytest
from django.db import connection, transaction

from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.subscriptions import placing, services
from marketplace.subscriptions.models import Placement, Subscription
from tests.support import factories
from tests.support.subscribers import delivered, ordered, publish, send, state, subscribe, sweep
from workers import sweeper


class Crash(BaseException):
    pass


@contextmanager
def crashing_at(step):
    """Just before that write. What the process had not committed is undone, as by its death."""
    writes = []

    def count(execute, sql, *more):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append(sql)
            if len(writes) == step:
                raise Crash
        return execute(sql, *more)

    with suppress(Crash), connection.execute_wrapper(count):
        yield writes


@pytest.fixture
def owing(shop):
    """Two subscribers, and a version that neither has ordered. They do not fall back on finding an earlier order."""
    subscriptions = [subscribe(factories.buyer(), shop, include_current=False) for _ in range(2)]
    with patch.object(placing, "place_due"):
        publish(shop, 2)
    with patch.object(placing, "_already_ordered", return_value=None):
        yield subscriptions


def orders_after_each_crash():
    """For each step, how many orders each buyer has once the next sweep is done."""
    for step in range(1, 100):
        with transaction.atomic():
            with crashing_at(step) as writes:
                placing.place_due()
            placing.place_due()
            yield tuple(each.buyer.orders.count() for each in Subscription.objects.all())
            transaction.set_rollback(True)
        if len(writes) < step:
            return


def test_a_crash_at_any_write_is_made_up_for_exactly_once(owing):
    outcomes = list(orders_after_each_crash())
    assert len(outcomes) > 12
    assert set(outcomes) == {(1, 1)}


def test_a_record_written_after_its_order_places_it_twice(owing):
    place = orders.place
    with patch.object(orders, "place", lambda by, request, standing: standing(place(by, request))):
        assert any(2 in outcome for outcome in list(orders_after_each_crash()))


def test_a_record_written_before_its_order_skips_it(owing):
    place = orders.place
    with patch.object(orders, "place", lambda by, request, standing: (standing(None), place(by, request))):
        assert any(0 in outcome for outcome in list(orders_after_each_crash()))


def test_the_sweeper_makes_up_for_a_worker_that_died_just_after_publishing(shop, buyer):
    subscription = subscribe(buyer, shop)
    send(shop, 2)
    with patch.object(placing, "place_due", side_effect=Crash), pytest.raises(Crash):
        factories.run_jobs()
    assert ordered(subscription) == delivered(1)
    sweeper.sweep()
    factories.run_jobs()
    assert ordered(subscription) == delivered(1, 2)


def test_a_fault_in_one_subscription_holds_up_no_other(owing):
    Subscription.objects.filter(pk=owing[0].pk).update(options=[])
    sweep()
    assert [ordered(each) for each in owing] == [{}, delivered(2)]


def test_an_order_that_was_being_quoted_when_its_subscription_ended_is_undone(owing):
    quote = orders.terms

    def end_meanwhile(by, request):
        services.end(by, by.organisation.subscriptions.get())
        return quote(by, request)

    with patch.object(orders, "terms", end_meanwhile):
        sweep()
    assert ([state(each) for each in owing], Order.objects.count(), verify()) == (["ended"] * 2, 0, [])


@pytest.mark.parametrize(
    ("model", "damage", "problem"),
    [
        (Placement, {"order": None}, "no order, and no cause"),
        (Placement, {"stands": False}, "given up for another, but is delivered"),
        (Subscription, {"epsilon": 1}, "not what was subscribed to"),
        (Subscription, {"status": "awaiting_approval"}, "without the provider's approval"),
    ],
)
def test_verify_finds_a_record_that_does_not_match_its_order(shop, buyer, model, damage, problem):
    subscribe(buyer, shop)
    sweep()
    model.objects.update(**damage)
    (found,) = verify()
    assert problem in found
