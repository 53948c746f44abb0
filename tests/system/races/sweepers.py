"""Sixteen sweepers race to place one version for two subscribers, each of whom can pay for sixteen orders."""

from unittest.mock import patch

from django.db import connection

from marketplace.orders import services as orders
from marketplace.subscriptions import placing
from marketplace.subscriptions.models import Placement, Subscription
from tests.support import factories, subscribers
from tests.system.races.driver import FORK, PATIENCE, RACERS


def one_version():
    """Every sweeper has found that the first order is owed before any places it, so the race needs no luck."""
    shop = subscribers.shop()
    for _ in range(2):
        subscribers.subscribe(factories.buyer(), shop, include_current=False)
    with patch.object(placing, "place_due"):
        subscribers.publish(shop, 2)
    all_have_checked, place = FORK.Barrier(RACERS, timeout=PATIENCE), orders.place

    def first_place(*arguments, **named):
        orders.place = place
        all_have_checked.wait()
        return place(*arguments, **named)

    def sweep():
        with patch.object(placing.log, "exception", side_effect=AssertionError):
            placing.place_due()
        assert not Subscription.objects.exclude(status="active").exists()

    orders.place = first_place
    return [sweep] * RACERS


def unguard_placements(_):
    with connection.cursor() as cursor:
        cursor.execute(f"DROP INDEX {Placement._meta.constraints[0].name}")
