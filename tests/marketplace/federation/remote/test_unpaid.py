"""Budget that would be spent for no pay."""

from datetime import timedelta

import pytest
from django.db.models import F

from marketplace.core.errors import Conflict
from marketplace.datasets import raw
from marketplace.federation.joint import services as joint
from marketplace.orders.models import Order
from mechanisms.errors import InputError
from tests.marketplace.federation.remote.test_closing import place_jointly
from tests.support import factories


def test_files_that_this_node_would_refuse_are_not_ordered(wire, buyer, settings):
    listing = wire.share()[1]
    settings.STOA_MAX_UPLOAD_BYTES = 200_000
    with pytest.raises(InputError, match="at most 200,000 from a peer"):
        factories.order(buyer, listing, options={"rows": 100_000})
    assert not Order.objects.exists()
    assert wire.settle(factories.order(buyer, listing, options={"rows": 100})).status == "delivered"


def test_a_buyer_whose_joint_orders_across_nodes_keep_failing_must_wait(wire, buyer, monkeypatch):
    listing, ours = wire.share()[1], factories.dataset()
    monkeypatch.setattr(joint, "MOST_FAILURES", 1)
    monkeypatch.setattr(raw, "mapper", None)
    assert wire.settle(place_jointly(buyer, listing, ours)).status == "failed"
    with pytest.raises(Conflict, match="across nodes have failed within 30 days"):
        place_jointly(buyer, listing, ours)
    Order.objects.update(created_at=F("created_at") - timedelta(days=31))
    assert place_jointly(buyer, listing, ours).is_open
