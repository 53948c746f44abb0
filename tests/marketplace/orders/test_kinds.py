from dataclasses import replace
from decimal import Decimal

import pytest

from marketplace.billing import services as billing
from marketplace.operations.verification import verify
from marketplace.orders.kinds import registry
from marketplace.orders.kinds.new import New
from marketplace.orders.kinds.registry import kind_of, register
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.services import place
from mechanisms.errors import InputError
from tests.support import factories


def test_each_stored_name_has_a_kind():
    assert set(registry.KINDS) == set(Order.Kind)


def test_one_registered_class_is_quoted_held_filled_paid_and_verified(buyer, monkeypatch):
    monkeypatch.setattr(registry, "KINDS", dict(registry.KINDS))

    @register
    class Pinned(New):
        name, chosen_by, takes = "pinned", "version", ("dataset", "product", "epsilon")

        def quote(self, buyer, request):
            return replace(super().quote(buyer, request), price=Decimal(7))

        def problems(self, order):
            yield from super().problems(order)
            yield "it is pinned."

    dataset = factories.dataset()
    order = factories.finished(place(buyer, OrderRequest(dataset.pk, "clusters", 1, version=1)))
    assert (order.kind, order.status, billing.earnings(dataset.provider)) == ("pinned", "delivered", 7)
    assert verify() == [f"Order {order.pk}: it is pinned."]


def test_an_order_between_nodes_keeps_its_kind_and_holds_budget_only_at_its_owner(wire, buyer):
    sent = place(buyer, OrderRequest(wire.share()[1].pk, "clusters", 1))
    kinds = [kind_of(each) for each in (sent, wire.at_owner(sent))]
    assert [(isinstance(kind, New), kind.holds_budget) for kind in kinds] == [(True, False), (True, True)]


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"dataset": "a", "from_release": "b"}, "with from_release takes no dataset"),
        ({"from_release": "a", "release": "b"}, "with release takes no from_release"),
        ({"release": "a", "datasets": []}, "with datasets takes no release"),
    ],
)
def test_a_request_for_two_kinds_is_refused(buyer, fields, refusal):
    with pytest.raises(InputError, match=refusal):
        place(buyer, OrderRequest(**fields))
