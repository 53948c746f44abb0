"""What a node does with a message that it should not accept."""

from datetime import timedelta

import pytest

from marketplace.federation.peers import inbound, services
from marketplace.federation.peers.messages import MAX_MESSAGE_BYTES
from marketplace.federation.peers.models import Nonce
from tests.marketplace.api.calls import everything_stored, ok
from tests.marketplace.federation.peers.other import post, public_key_of, signed


def test_a_peers_message_is_answered_once(peer):
    headers = signed()
    assert ok(post(headers))["listings"] == []
    inbound.forget_old_nonces()
    assert "replay" in ok(post(headers), 401)["detail"]


def test_a_replay_would_pass_without_its_nonce_on_record(peer):
    ok(post(headers := signed()))
    Nonce.objects.all().delete()
    ok(post(headers))


def test_a_message_that_is_not_authentic_is_refused_with_the_cause_and_changes_nothing(peer):
    before, other_body = everything_stored(), b'{"after": null}'
    for headers, cause in [
        ({}, "not signed"),
        (signed() | {"Signature-Input": "("}, "signature does not hold"),
        (signed(other_body), "body does not match"),
        (signed(other_body) | {"Content-Digest": signed()["Content-Digest"]}, "signature does not hold"),
        (signed(path="/federation/v1/other"), "signature does not hold"),
        (signed(age=timedelta(minutes=3)), "expired"),
        (signed(age=timedelta(minutes=-3)), "dated ahead"),
        (signed(to=public_key_of("third")), "meant for another node"),
        (signed(sender="stranger"), "has not added"),
    ]:
        assert cause in ok(post(headers), 401)["detail"]
    assert everything_stored() == before


def test_a_revoked_peer_is_refused_until_it_is_added_again(admin, peer):
    services.revoke(admin, peer)
    assert "revoked" in ok(post(signed()), 401)["detail"]
    assert services.add(admin, peer.name, peer.address, peer.public_key) == peer
    ok(post(signed()))


@pytest.mark.parametrize("body", [b"", b"\xff", b"[" * 10_000, b'{"after": 1}', b'{"\\u0000": 1}'], ids=range(5))
def test_a_malformed_message_is_refused(peer, body):
    assert "malformed" in ok(post(signed(body), body), 400)["detail"]


def test_an_oversized_message_is_refused(peer):
    body = b"{}".ljust(MAX_MESSAGE_BYTES + 1)
    assert f"{MAX_MESSAGE_BYTES:,} bytes" in ok(post(signed(body), body), 413)["detail"]
