"""An owner that signs its messages properly, and says in them what is not so."""

import json

import pytest
from pydantic import ValidationError

from marketplace.core.errors import Conflict
from marketplace.federation.remote import home
from marketplace.federation.remote.messages import Standing
from marketplace.federation.remote.models import Line
from marketplace.orders import services as orders
from marketplace.orders import work
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from tests.marketplace.federation.remote.test_orders import order
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


def tamper(monkeypatch, name, change):
    stored = work.stored

    def changed(release, folder, write):
        def write_and_change(made):
            manifest = write(made)
            (made / name).write_text(change((made / name).read_text()))
            return manifest

        return stored(release, folder, write_and_change)

    monkeypatch.setattr(work, "stored", changed)


@pytest.mark.parametrize("reached", ["awaiting_approval", "rejected", "failed"])
def test_an_owners_claim_makes_no_debt(wire, buyer, reached):
    _, listing = wire.share(approval="manual")
    request = OrderRequest(datasets=[listing.pk, factories.dataset().pk], product="clusters", epsilon=1)
    joint = orders.place(buyer, request)
    Order.objects.filter(pk=joint.pk).update(status=reached)
    home._book(joint.parts.get(dataset=listing).sent, Standing(status=Order.Status.REJECTED, is_owed=True))
    assert not Line.objects.exists()


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"])
def test_a_time_that_could_not_be_read_back_is_refused(time):
    with pytest.raises(ValidationError, match="expires_at"):
        Standing.model_validate_json(json.dumps({"status": "queued", "expires_at": time}))


@pytest.mark.parametrize(
    "lie", [{"delta": 0.5}, {"epsilon": "1.0"}, {"format": 7}, {"steps": [{"step": "all", "rho": float("inf")}]}]
)
def test_a_release_that_misstates_its_guarantee_is_not_paid_for(wire, buyer, monkeypatch, lie):
    tamper(monkeypatch, "release.json", lambda text: json.dumps(json.loads(text) | lie))
    placed = order(buyer, wire.share()[1])
    with pytest.raises(Conflict, match="does not state"):
        wire.settle(placed)
    assert not Line.objects.filter(order=placed).exists()


def test_files_that_cannot_be_drawn_can_still_be_downloaded(wire, buyer, monkeypatch):
    tamper(monkeypatch, "clusters.csv", lambda text: "age,size\n<b>,nan\n")
    bought = wire.settle(order(buyer, wire.share()[1]))
    page = signed_in(buyer).get(url("release", bought.release_id)).text
    assert url("download", bought.release_id, "clusters.csv") in page
    assert "not in the form that this node draws" in page
