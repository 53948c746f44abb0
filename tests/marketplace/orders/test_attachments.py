import gzip
import json
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from marketplace.api import protocol
from marketplace.datasets import services as datasets
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.harvest import harvest
from marketplace.ledger.models import Entry
from marketplace.orders import attachments
from marketplace.orders.models import Attachment, Order, Release
from marketplace.portal.views import buying
from mechanisms.errors import InputError
from mechanisms.products.zone_counts import options
from mechanisms.releases import attached
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import call_records
from tests.support import factories as make
from tests.support.large_zones import SUMMARY, zones

SMALL = zones(80)
IN_A_PAGE = "2 zones: Harbour and Old &lt;b&gt;Town&lt;/b&gt;"


@pytest.fixture
def calls(provider):
    return make.dataset(
        provider, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers(), shared=True
    )


def ask(api, dataset, path, given=SMALL, **more):
    return api.order(dataset, path, product="zone-counts", options={"zones": given} | more.pop("options", {}), **more)


def choose(client, dataset, content, **fields):
    """As a browser without script sends the order form."""
    sent = {"for-a-quote": "", "epsilon": 1, "zones-file": SimpleUploadedFile("wards.geojson", content)} | fields
    return client.post(url("buy", dataset.pk, "zone-counts"), sent | {"csrfmiddlewaretoken": "same"}, follow=True)


def test_a_file_of_megabytes_is_stored_once_and_every_answer_stays_small(calls, provider, buyer):
    api = Api(buyer)
    quoted = ok(ask(api, calls, "quotes/", zones()))["options"]
    assert quoted["zones"]["summary"] == SUMMARY
    order = ok(ask(api, calls, "orders/", quoted["zones"]), 201)
    make.run_jobs()
    release = api.read(f"orders/{order['id']}/")["release"]
    for path in ("orders/", "releases/", f"datasets/{calls.pk}/releases/", f"releases/{release}/files/release.json"):
        answer = api.get(path).getvalue()
        assert (len(answer) < 20_000, quoted["zones"]["sha256"].encode() in answer) == (True, True)
    for page in (url("order", order["id"]), url("listing", calls.pk), url("resale", release)):
        assert IN_A_PAGE in signed_in(buyer).get(page).text
    assert len(json.dumps(Api(provider).read(f"orders/{order['id']}/options/")["zones"])) > 4 * 2**20
    assert [*Attachment.objects.values_list("is_kept", flat=True)] == [True]


def test_a_file_is_checked_once_for_an_order_and_once_in_its_worker(calls, buyer, monkeypatch):
    monkeypatch.setattr(options, "named_polygons", reading := Mock(wraps=options.named_polygons))
    order = make.order(buyer, calls, product="zone-counts", options={"zones": SMALL})
    assert reading.call_count == 1
    attachments._memory.cache_clear()
    assert (make.finished(order).status, reading.call_count) == ("delivered", 2)


def test_a_provider_can_compare_counts_by_a_buyers_zones_with_the_real_ones(calls, provider, buyer):
    path = f"releases/{make.release(buyer, calls, product='zone-counts', options={'zones': SMALL}).pk}/fidelity/"
    Api(provider).read(path)
    make.run_jobs()
    assert Api(provider).read(path)["status"] == "ready"


def test_the_same_zones_in_another_order_or_with_other_properties_cost_no_budget(calls, buyer):
    api = Api(buyer)
    ok(ask(api, calls, "orders/"), 201)
    make.run_jobs()
    decorated = [each | {"properties": each["properties"] | {"area": 3}} for each in SMALL["features"]]
    same, turned = (ok(ask(api, calls, "quotes/", SMALL | {"features": each})) for each in (decorated, decorated[::-1]))
    assert (len(same["earlier_orders"]), same["charge"]["epsilon"], turned["charge"]["epsilon"]) == (1, 0, 0)
    assert ok(ask(api, calls, "quotes/", zones(80, 0.09)))["charge"]["epsilon"] > 0
    ok(ask(api, calls, "orders/"), 201)
    make.run_jobs()
    assert len({release.files.get(name="zones.csv").sha256 for release in Release.objects.all()}) == 1
    assert Release.objects.count() == 2


def test_only_a_buyers_file_may_pass_the_usual_size_and_nothing_is_held_past_its_limit(
    calls, provider, buyer, settings, monkeypatch
):
    api, entries, large = Api(buyer), Entry.objects.count(), zones(800)
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000
    ok(ask(api, calls, "quotes/", large))
    problem(ask(Api(provider), calls, "orders/", large), 413)
    problem(ask(api, calls, "orders/", options={"hours": ["7"] * 9_000}), 413)
    problem(api.order(calls, product="lbs-cache", options={"zones": large}), 413)
    monkeypatch.setattr(attached, "MAX_BYTES", 20_000)
    for path in ("quotes/", "orders/", "subscriptions/"):
        assert f"{protocol.MAX_BYTES // 2**20} MiB" in problem(ask(api, calls, path, large), 413)["detail"]
    assert "Send the file itself" in problem(ask(api, calls, "orders/", {"sha256": "0" * 64}), 400)["detail"]
    assert (Entry.objects.count(), Order.objects.count()) == (entries, 0)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (gzip.compress(bytes(attached.MAX_BYTES + 1), 1), "32 MiB"),
        (b"[" + b"[]," * 2_000_000 + b"[]]", "32 MiB"),
        (gzip.compress(b"{}")[:-5], "damaged"),
        (b"[" * 100_000, "not JSON"),
    ],
    ids=["bomb", "brackets", "cut", "deep"],
)
def test_a_file_that_would_swell_or_cannot_be_read_is_refused(content, says):
    with pytest.raises(InputError, match=says):
        attached.read_json(content)


def test_a_chosen_file_outlasts_a_mistake_and_goes_on_to_an_order_and_a_subscription(calls, buyer):
    client = signed_in(buyer)
    page = choose(client, calls, gzip.compress(json.dumps(SMALL).encode()), hours="7-99")
    assert ([*page.context["form"].errors], "Your file wards.geojson" in page.text) == (["hours"], True)
    assert "choose the file again" not in page.text
    assert "csrf" not in page.redirect_chain[0][0]
    corrected = as_shown(page.context["form"]) | {"for-a-quote": "", "hours": "7-10, 16:30-19", "zones-file": ""}
    page = client.post(url("buy", calls.pk, "zone-counts"), corrected, follow=True)
    assert IN_A_PAGE in page.text
    address = page.redirect_chain[0][0]
    client.post(address, as_shown(page.context["accept"]) | {"accept": "on"})
    assert make.finished(Order.objects.get()).release.options["zones"]["summary"] == SUMMARY
    assert "Order it again" in client.get(address).text
    assert IN_A_PAGE in client.get(address.replace("/order/", "/subscribe/")).text


def test_a_chosen_file_serves_a_joint_quote_for_a_precision(calls, buyer):
    other = make.dataset(None, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers())
    sent = {"for-a-quote": "", "others": [other.pk], "precision": 500, "zones-file": make.csv_file(json.dumps(SMALL))}
    quote = signed_in(buyer).post(url("join", calls.pk, "zone-counts"), sent, follow=True).context["quote"]
    assert ([part.options["zones"]["summary"] for part in quote.parts], quote.epsilon < 1) == ([SUMMARY] * 2, True)


def test_a_bad_file_is_refused_beside_its_menu_and_a_mended_one_of_the_same_size_is_taken(calls, buyer, monkeypatch):
    client, text = signed_in(buyer), json.dumps(SMALL).encode()
    assert "not JSON" in choose(client, calls, text[:-1] + b"]").context["form"].errors["zones"][0]
    assert "not a GeoJSON" in choose(client, calls, b"[7]").context["form"].errors["zones"][0]
    assert IN_A_PAGE in choose(client, calls, text).text
    monkeypatch.setattr(buying, "MAX_BYTES", 100)
    assert choose(client, calls, text).status_code == 400
    assert choose(signed_in(make.provider()), calls, b"{}").status_code == 403


def test_files_that_were_only_quoted_go_and_a_subscriptions_stays(calls, provider, buyer, monkeypatch):
    api = Api(buyer)
    monkeypatch.setattr(attachments, "MOST_UNUSED", 2)
    subscribed = ok(ask(api, calls, "subscriptions/", include_current=False), 201)
    for radius in (0.07, 0.08, 0.09):
        ok(ask(api, calls, "quotes/", zones(80, radius)))
    attachments.delete_unused_attachments()
    assert Attachment.objects.count() == 3
    Attachment.objects.update(wanted_at=timezone.now() - timedelta(days=8))
    attachments.delete_unused_attachments()
    assert Attachment.objects.get().sha256 == subscribed["options"]["zones"]["sha256"]
    datasets.add_version(provider, calls, call_records.records(), "replace", accept=True)
    make.run_jobs()
    assert (Order.objects.get().status, Order.objects.get().options) == ("delivered", subscribed["options"])


def test_a_peer_is_sent_a_file_only_while_it_lacks_it(calls, wire, buyer, monkeypatch):
    harvest(wire.owner)
    listing, answers = Dataset.objects.get(remote_id=calls.pk), iter([True, False])  # lost after the quote
    monkeypatch.setattr(attachments, "is_here", lambda digest: next(answers, True))
    order = wire.settle(make.order(buyer, listing, product="zone-counts", options={"zones": SMALL}))
    assert order.status == "delivered"
    assert [path for path, message in wire.sent if "coordinates" in message.model_dump_json()] == ["option-files"]
