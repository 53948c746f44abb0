"""Adding, changing and revoking peers, and choosing what they see."""

from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from marketplace.federation.peers import keys
from marketplace.federation.peers.models import Peer
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.federation.peers.other import public_key_of
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

NEW = {"name": "Operator", "address": "https://operator.invalid", "public_key": public_key_of("operator")}


def test_a_bad_peer_is_refused_by_field(admin, peer):
    addresses = ["http://operator.invalid", "http://localhost.invalid", "http://localhost@operator.invalid", "https://"]
    addresses += ["operator.invalid", "ftp://localhost", "https://a.invalid/stoa", "https://a.invalid:99999"]
    addresses += ["https://a b.invalid", "https://a.invalid?x", "https://xn--.invalid"]
    bad = {
        "address": addresses,
        "public_key": ["abc", "é", NEW["public_key"][4:], keys.own_public_key(), peer.public_key],
        "name": [peer.name, "x" * 101],
        "share": [0, 1.5, "NaN"],
    }
    api = Api(admin)
    for field, values in bad.items():
        for value in values:
            assert problem(api.post("peers/", NEW | {field: value}), 400)["field"] == field, value
    assert ok(api.post("peers/", NEW | {"address": " HTTP://[::1]:8000/ "}), 201)["address"] == "http://[::1]:8000"


def test_a_node_with_a_guessable_secret_does_not_peer(admin, settings):
    settings.SECRET_KEY = "changeme"
    assert "STOA_SECRET_KEY" in problem(Api(admin).post("peers/", NEW), 409)["detail"]


def test_only_an_admin_sees_or_changes_peers(provider, peer):
    api, pages, one = Api(provider), signed_in(provider), f"peers/{peer.pk}/"
    for method, path in [("GET", "node/"), ("GET", "peers/"), ("POST", "peers/"), ("PATCH", one), ("DELETE", one)]:
        problem(api.call(method, path, NEW), 403)
    for path in (url("peers"), url("new-peer"), *(url(name, peer.pk) for name in ("peer", "harvest", "revoke-peer"))):
        assert pages.post(path, NEW).status_code == 403


def test_an_admin_adds_changes_and_revokes_a_peer_in_the_portal(admin):
    pages, api = signed_in(admin), Api(admin)
    assert keys.own_public_key() in pages.post(url("new-peer"), NEW | {"share": "0.5"}, follow=True).text
    peer = Peer.objects.get()
    pages.post(url("peer", peer.pk), NEW | {"share": "0.25"})
    assert api.read(f"peers/{peer.pk}/").items() >= {"share": 0.25, "health": "waiting"}.items()
    pages.post(url("revoke-peer", peer.pk))
    assert api.read(f"peers/{peer.pk}/")["health"] == "revoked"


def test_a_listing_is_shared_only_while_its_provider_says_so(provider):
    dataset, pages, api = factories.dataset(provider), signed_in(provider), Api(provider)
    path, terms = f"datasets/{dataset.pk}/", as_shown(pages.get(url("offer", dataset.pk)).context["form"])
    assert not api.read(path)["shared"]
    pages.post(url("offer", dataset.pk), terms | {"shared": "on"})
    renaming = encode_multipart(BOUNDARY, {"title": "Renamed"})
    assert ok(api.client.patch(f"/api/v1/{path}", renaming, MULTIPART_CONTENT))["shared"]
    pages.post(url("offer", dataset.pk), terms)
    assert not api.read(path)["shared"]
