"""One database plays both nodes. It calls its peer `owner`, and each message comes back in as from its peer `home`."""

import hashlib

from django.test import Client
from django.utils import timezone

from marketplace.datasets.models import Dataset
from marketplace.federation.peers import keys, signing
from marketplace.federation.peers.harvest import harvest
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.refusals import PeerUnreachable, Problem
from marketplace.federation.remote.home import follow_orders
from marketplace.federation.remote.models import Received, Sent
from marketplace.federation.remote.offers import read_offers
from tests.support import factories


class Wire:
    def __init__(self):
        self.owner = Peer.objects.create(name="Owner", address="http://127.0.0.1:1", public_key="owner")
        self.home = Peer.objects.create(name="Home", address="http://127.0.0.1:2", public_key=keys.own_public_key())
        self.sent, self.heard = [], []
        self.faults = {}
        """By a message's place in `sent`, or by its path: "lose request", "lose answer" or "repeat"."""

    def share(self, by=None, **given):
        """The owner's data set, and its listing at home."""
        dataset = factories.dataset(by, factories.csv_file(rows=40), shared=True, **given)
        harvest(self.owner)
        return dataset, Dataset.objects.get(remote_id=dataset.pk)

    def read_offers(self):
        read_offers(self.owner)

    def follow(self):
        """One tick of the home node's schedule, at which every order is due."""
        Sent.objects.exclude(ask_at=None).update(ask_at=timezone.now())
        try:
            follow_orders(self.owner)
        except PeerUnreachable:
            return

    def settle(self, order):
        for _ in range(3):
            factories.run_jobs()
            self.follow()
        order.refresh_from_db()
        return order

    def at_owner(self, order):
        return Received.objects.get(peer=self.home, remote_id=order.pk).order

    def call(self, peer, path, message, answer, seconds=5):
        return answer.model_validate_json(self._exchange(path, message))

    def download(self, peer, path, message, to, sha256, size):
        content = self._exchange(path, message)
        if hashlib.sha256(content).hexdigest() != sha256:
            raise PeerUnreachable("The file does not match its checksum.")
        to.write_bytes(content)

    def deliver(self, path, message):
        body = message.model_dump_json().encode()
        headers = {"Content-Type": "application/json"}
        url = f"http://testserver/federation/v1/{path}"
        signing.sign_request(signing.Request(url, headers), body, keys.own_public_key())
        del headers["Content-Type"]
        response = Client().post(url, body, "application/json", headers=headers)
        self.heard.append(content := response.getvalue())
        if response.status_code != 200:
            raise Problem.model_validate_json(content).error(response.status_code, self.owner.name)
        return content

    def _exchange(self, path, message):
        fault = self.faults.get(len(self.sent), self.faults.get(path))
        self.sent.append((path, message))
        if fault == "repeat":
            self.deliver(path, message)
        content = None if fault == "lose request" else self.deliver(path, message)
        if fault in ("lose request", "lose answer"):
            raise PeerUnreachable("Owner did not answer in time.")
        return content
