"""A program that repeats an order across an upgrade, with the same Idempotency-Key."""

import hashlib
import json
from dataclasses import asdict, replace
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps

from marketplace.core.errors import Conflict
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.services import place
from tests.support import factories

EPSILON = Decimal("0.100000")


def digest_at_159e1c1(request):
    fields = ["dataset", "product", "epsilon", "options", "version", "release", "from_release"]
    goods = {name: asdict(request)[name] for name in fields + ["datasets"] * bool(request.datasets)}
    return hashlib.sha256(json.dumps(goods, sort_keys=True, default=str).encode()).hexdigest()


def test_a_key_from_before_an_upgrade_answers_with_its_order_and_no_other(buyer):
    one, other = factories.dataset(), factories.dataset()
    release = factories.release(factories.buyer(), one)
    requests = [
        OrderRequest(one.pk, "clusters", EPSILON),
        OrderRequest(one.pk, "synthetic-table", EPSILON, {"rows": 7}, version=1),
        OrderRequest(release=release.pk),
        OrderRequest(from_release=release.pk, options={"rows": 9}),
        OrderRequest(None, "clusters", EPSILON, {"k": 2}, datasets=[other.pk, one.pk]),
    ]
    placed = [place(buyer, request, f"key {number}") for number, request in enumerate(requests)]
    for order, request in zip(placed, requests, strict=True):
        Order.objects.filter(pk=order.pk).update(request_digest=digest_at_159e1c1(request))
    with pytest.raises(Conflict, match="different order"):
        place(buyer, requests[0], "key 0")

    import_module("marketplace.orders.migrations.0005_request_digests").rewrite_digests(apps, None)
    assert [place(buyer, request, f"key {number}") for number, request in enumerate(requests)] == placed
    with pytest.raises(Conflict, match="different order"):
        place(buyer, replace(requests[1], options={"rows": 8}), "key 1")
