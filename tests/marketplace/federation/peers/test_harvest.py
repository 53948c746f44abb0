"""Harvesting, with this node's own shared listings standing in for the peer's."""

import json
from uuid import uuid4

import pytest

from marketplace.datasets import versions
from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import catalogue
from marketplace.datasets.services import update_offer
from marketplace.federation.peers import client, harvest, listings, services
from marketplace.federation.peers.listings import Listing, Page, PageWanted
from marketplace.federation.peers.refusals import PeerRefusesUs, PeerUnreachable
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.federation.peers.other import post, signed
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def listing(provider):
    return json.loads(Listing.of(factories.dataset(provider, shared=True)).model_dump_json())


@pytest.fixture
def harvested(peer, monkeypatch):
    def run(*sent, failure=None, meanwhile=lambda: None):
        def call(*_):
            meanwhile()
            if failure:
                raise failure
            return Page(listings=[json.dumps(each) for each in sent], next_after=None)

        monkeypatch.setattr(client, "call", call)
        harvest.harvest(peer)
        peer.refresh_from_db()
        return list(catalogue().filter(provider__peer=peer))

    return run


def changed(listing, part, **values):
    return listing | {part: listing[part] | values}


def with_schema(listing, schema, number=1):
    return listing | {"versions": [{"number": number, "public_schema": schema}]}


def bounded(name, kind, low, high):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}


def test_a_peer_follows_a_version_that_is_widened_and_then_taken_off_sale(provider, harvested):
    dataset = factories.dataset(provider, shared=True)
    versions.widen(provider, dataset, {"age": {"maximum": 99}})
    factories.run_jobs()
    for on_sale, expected in ((True, [2, 1]), (False, [1]), (True, [2, 1])):
        versions.set_on_sale(provider, dataset, 2, on_sale)
        [copy] = harvested(json.loads(Listing.of(dataset).model_dump_json()))
        assert [version.number for version in copy.versions.filter(on_sale=True)] == expected
        assert copy.latest.number == expected[0]


def test_pages_hold_each_shared_listing_and_nothing_private(peer, provider, listing, harvested, monkeypatch):
    harvested(listing)
    services.listings_of(peer).update(shared=True)
    factories.dataset(provider, title="Kept at home")
    factories.dataset(provider, title="A draft", schema=None, shared=True)
    second = factories.dataset(provider, schema=factories.SCHEMA | {"missingValues": ["Hermitage"]}, shared=True)

    def call(_peer, _path, wanted, *_):
        body = wanted.model_dump_json().encode()
        return Page.model_validate_json(post(signed(body), body).content)

    monkeypatch.setattr(listings, "PAGE_LISTINGS", 1)
    monkeypatch.setattr(client, "call", call)
    sent = [text for page in harvest._pages(peer) for text in page.listings]
    assert sorted(json.loads(text)["id"] for text in sent) == sorted([listing["id"], str(second.pk)])
    for private in ("Hermitage", str(second.ledger_id), "people.csv", second.latest.partitions[0]):
        assert private not in "".join(sent)
    assert call(peer, "", PageWanted(after=max(Dataset.objects.values_list("pk", flat=True)))).listings == []


def test_a_copy_follows_its_listing_and_keeps_its_id(peer, listing, harvested):
    (first,) = harvested(listing)
    assert harvested(failure=PeerUnreachable("Down.")) == [first]
    assert (peer.health, peer.error) == ("failing", "Down.")
    assert harvested() == []
    later = with_schema(changed(listing, "offer", title="Renamed"), factories.SCHEMA, 2)
    (again,) = harvested(changed(later, "totals", spent_units=7))
    assert (again.pk, again.title, again.latest.number, again.ledger.spent_units) == (first.pk, "Renamed", 2, 7)
    assert peer.health == "healthy"
    assert harvested(failure=PeerRefusesUs("Revoked.")) == []


def test_a_copy_made_before_this_node_knew_of_rules_stays_listed(peer, listing, harvested):
    (copy,) = harvested(with_schema(listing, factories.SCHEMA))
    rules = [{"if": {}, "then": {"age": {"minimum": 20}}}]
    assert harvested(with_schema(listing, factories.SCHEMA | {"rules": rules})) == [copy]
    assert peer.health == "healthy"


def test_revoking_withdraws_listings_even_during_a_harvest(admin, peer, listing, harvested):
    assert harvested(listing)
    assert harvested(listing, meanwhile=lambda: services.revoke(admin, peer)) == []


def test_a_bad_listing_hides_no_other(peer, listing, harvested):
    bad = [
        changed(listing, "offer", title="x" * 201),
        changed(listing, "offer", title="a\0b"),
        changed(listing, "offer", description="\ud800"),
        changed(listing, "offer", base_price_cents=-1),
        changed(listing, "offer", buyer_share="NaN"),
        changed(listing, "offer", shared=True),
        changed(listing, "totals", delta=0.5),
        changed(listing, "totals", spent_units=2**70),
        listing | {"versions": []},
        with_schema(listing, {"fields": []}),
        with_schema(listing, {"fields": [bounded("day", "date", "2020-01-01", "2021-01-01") | {"format": "%Y%Y"}]}),
        with_schema(listing, {"fields": [{"name": "undeclared"}]}),
        with_schema(listing, {"fields": [{"name": "a\0", "type": "boolean"}]}),
    ]
    (good,) = harvested(*(each | {"id": str(uuid4())} for each in bad), [], listing)
    assert str(good.remote_id) == listing["id"]
    assert peer.error.startswith(f"{len(bad) + 1} of its listings cannot be shown. offer.title")


def test_a_period_at_the_ends_of_the_calendar_breaks_no_page(buyer, listing, harvested):
    time = bounded("time", "datetime", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59")
    schema = {
        "fields": [{"name": "id"}, time, bounded("y", "number", 40, 41), bounded("x", "number", 2, 3)],
        "privacy": {"person": "id"},
        "mobility": {"time": "time", "latitude": "y", "longitude": "x", "timezone": "America/New_York"},
    }
    (copy,) = harvested(with_schema(listing, schema))
    browser = signed_in(buyer)
    for path in (url("catalogue"), url("dcat"), url("listing", copy.pk), url("sample", copy.pk)):
        assert browser.get(path).status_code == 200


def test_a_peer_cannot_rewrite_what_was_published(peer, listing, harvested):
    harvested(listing)
    with_person = {"fields": [*factories.SCHEMA["fields"], {"name": "id"}], "privacy": {"person": "id"}}
    for rewritten, cause in [
        (changed(listing, "totals", delta=0.0), "δ has changed"),
        (with_schema(listing, {"fields": factories.SCHEMA["fields"][:1]}), "versions has changed"),
        (with_schema(listing, with_person, 2), "what a person is"),
    ]:
        assert harvested(rewritten) == []
        assert cause in peer.error


def test_endless_pages_end_the_harvest(peer, monkeypatch):
    monkeypatch.setattr(client, "call", lambda *_: Page(listings=[], next_after=uuid4()))
    harvest.harvest(peer)
    peer.refresh_from_db()
    assert "more than 100 pages" in peer.error


def test_pages_show_a_peers_words_as_text_and_call_no_peer(admin, buyer, listing, harvested, monkeypatch):
    marked = changed(listing, "offer", title=MARKUP, description=MARKUP, licence=MARKUP) | {"provider_name": MARKUP}
    (copy,) = harvested(marked, {MARKUP: 1})
    monkeypatch.delattr(client, "call")
    shown = [signed_in(buyer).get(path) for path in (url("catalogue"), url("listing", copy.pk))]
    for page in (*shown, signed_in(buyer).get(url("listing", listing["id"])), signed_in(admin).get(url("peers"))):
        assert "&lt;script&gt;" in page.text
        assert MARKUP not in page.text
    assert "Can be joined with 1 other" in shown[0].text
    assert [row["node"] for row in Api(buyer).rows("datasets/")] == ["Clinic", None]


def test_no_one_here_manages_a_peers_listing_ledger_or_organisation(admin, provider, listing, harvested):
    (copy,) = harvested(listing)
    as_admin, as_provider, pages = Api(admin), Api(provider), signed_in(admin)
    before = everything_stored()
    assert [row["dataset"] for row in as_admin.rows("budgets/")] == [listing["id"]]
    assert len(as_admin.rows("ledgers/")) == len(as_admin.rows("organisations/")) == 1
    problem(as_admin.post(f"organisations/{copy.provider_id}/top-ups/", {"amount": 1}), 404)
    problem(as_admin.post(f"organisations/{copy.provider_id}/members/", {}), 404)
    for method, path in [("PATCH", ""), ("DELETE", ""), ("PUT", "gateway/"), ("POST", "versions/")]:
        problem(as_provider.call(method, f"datasets/{copy.pk}/{path}", {}), 403)
    assert everything_stored() == before
    for name in ("budgets", "organisations"):
        assert "Clinic" not in pages.get(url(name)).text


def test_adopting_a_peers_schema_makes_a_joinable_listing_in_its_currency(provider, listing, harvested):
    (copy,) = harvested(changed(listing, "totals", delta=0.0))
    api = Api(provider)
    assert problem(api.upload(schema=None, schema_from=copy.pk, delta=1e-9), 400)["field"] == "delta"
    assert problem(api.upload(schema_from=copy.pk), 400)["field"] == "schema_from"
    assert problem(api.upload(schema=None, schema_from=uuid4()), 400)["field"] == "schema_from"
    misfit = api.upload(schema=None, schema_from=copy.pk, file=factories.csv_file("age,tier\n30,a\n"))
    assert "plan" in problem(misfit, 400)["detail"]
    made = ok(api.upload(schema=None, schema_from=copy.pk), 201)
    factories.run_jobs()
    assert [row["id"] for row in api.rows(f"datasets/{copy.pk}/joinable/")] == [made["id"]]
    assert made["shared"] is False


def test_adopting_in_the_portal_makes_a_draft_with_the_peers_schema(provider, listing, harvested):
    (copy,) = harvested(listing)
    pages = signed_in(provider)
    form = as_shown(pages.get(url("upload"), {"schema_from": copy.pk}).context["form"])
    pages.post(url("upload"), form | {"title": "Ours", "ledger": "new", "file": factories.csv_file(rows=50)})
    draft = Dataset.objects.get(title="Ours")
    assert (draft.status, draft.uploads.get().schema) == ("draft", copy.schema)


def test_a_listings_words_reach_a_peer_and_are_kept_from_one_that_would_refuse_them(peer, provider, monkeypatch):
    dataset = factories.dataset(provider, shared=True, public=True, tags="health", first_day="2020-01-01")
    update_offer(provider, dataset, {"age": {"unit": "years"}})
    assert post({**signed(), "Stoa-Protocol": "5"}).json().keys() == {"listings", "next_after"}
    page = Page.model_validate_json(post(signed()).content)
    monkeypatch.setattr(client, "call", lambda *_: page)
    harvest.harvest(peer)
    copy = services.listings_of(peer).get()
    assert (copy.tags, copy.period, copy.columns, copy.public) == (["health"], dataset.period, dataset.columns, False)
