"""Trading with a node at 159e1c1. Its answers were recorded from a real one, and it states no protocol."""

import json
from pathlib import Path

import pytest

from marketplace.datasets.models import Dataset
from marketplace.federation.peers import client
from marketplace.federation.peers.harvest import harvest
from marketplace.federation.peers.refusals import Problem
from marketplace.federation.remote.comparing import compared
from marketplace.federation.remote.models import Offer
from marketplace.operations.verification import verify
from marketplace.orders.queries import open_file
from tests.marketplace.federation.peers.other import post, public_key_of, signed
from tests.support import factories

ANSWERS = json.loads(Path(__file__).with_name("answers_of_159e1c1.json").read_text(encoding="utf-8"))


@pytest.fixture
def earlier(wire, monkeypatch):
    def exchange(path, message):
        if path == "orders/close":
            raise client.PeerUnreachable("Owner answered with status 404.")
        return (ANSWERS["files"][message.name] if path == "orders/file" else json.dumps(ANSWERS[path])).encode()

    monkeypatch.setattr(wire, "_exchange", exchange)
    return wire


def test_its_listings_offers_and_releases_can_be_bought(earlier, buyer, admin):
    harvest(earlier.owner)
    earlier.read_offers()
    assert Offer.objects.count() == len(ANSWERS["releases"]["offers"]) > 0
    order = earlier.settle(factories.order(buyer, Dataset.objects.get(), 1, product="clusters", options={"k": 2}))
    assert (order.status, verify()) == ("delivered", [])
    assert json.load(open_file(buyer, order.release, "croissant.json")[1])["recordSet"]
    assert compared(admin, earlier.owner).theirs.is_owed.lines == ANSWERS["statement"]["is_owed"]["lines"]


def test_it_is_told_to_upgrade_when_it_asks_for_listings(wire):
    wire.owner.public_key = public_key_of("clinic")
    wire.owner.save()
    assert post(signed()).status_code == 200
    refused = post({name: value for name, value in signed().items() if name != "Stoa-Protocol"})
    error = Problem.model_validate_json(refused.content).error(refused.status_code, "Clinic")
    assert (
        str(error) == "Clinic refuses this node. It runs a later version of Stoa. Upgrade this node to trade with it."
    )
