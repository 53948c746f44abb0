"""When a worker's chores get a thread."""

import threading

import pytest
from django.utils import timezone

from marketplace.federation.peers import schedule, services
from marketplace.federation.peers.harvest import harvest_if_due
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.offers import follow_offers
from tests.marketplace.federation.peers.other import public_key_of
from workers.sweeper import PEER_CHORES


@pytest.fixture
def started(monkeypatch):
    """The chores that one tick starts. None of them runs."""
    monkeypatch.setattr(schedule, "_run", lambda chore, peer: None)

    def tick():
        schedule.start_due(PEER_CHORES, threads := {})
        return [chore for _, chore in threads]

    return tick


def test_a_peer_with_nothing_due_gets_no_thread(admin, peer, started):
    assert started() == [harvest_if_due]
    Peer.objects.update(harvest_began_at=timezone.now())
    assert started() == []
    Peer.objects.update(harvested_at=timezone.now())
    assert started() == [follow_offers]
    services.revoke(admin, peer)
    assert started() == []


def test_a_silent_peer_delays_no_other_and_is_not_called_twice_at_once(admin, peer):
    other = services.add(admin, "Other", "https://other.invalid", public_key_of("other"))
    answers, called, threads = threading.Event(), [], {}

    @schedule.when(lambda each: True)
    def call(each):
        if each == peer:
            answers.wait(30)
        called.append(each)

    for _ in range(2):
        schedule.start_due([call], threads)
        threads[other.pk, call].join()
    answers.set()
    threads[peer.pk, call].join()
    assert called == [other, other, peer]
