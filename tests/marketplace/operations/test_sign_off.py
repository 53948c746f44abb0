"""What an officer reads: the assessment, its record, the organisation's audit log and the files that were sold."""

import hashlib
import json
from decimal import Decimal

from marketplace.care import cap_changes, erasure
from marketplace.datasets.services import update_offer
from marketplace.operations import own_log, stops
from marketplace.orders import exhibits
from marketplace.orders import services as orders
from marketplace.orders.quotes import OrderRequest
from marketplace.subscriptions import services as subscriptions
from marketplace.subscriptions.quoting import SubscriptionRequest
from tests.marketplace.api.calls import Api, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

CLUSTERS = {"product": "clusters", "epsilon": 0.5, "options": {"k": 2}}


def test_the_assessment_has_every_sale_and_the_record_has_no_buyer(provider, buyer):
    rows = "".join(f"P{n},{20 + n % 50},basic,0{n}\n" for n in range(300))
    schema = {"fields": [{"name": "who"}, *factories.SCHEMA["fields"]], "privacy": {"person": "who"}}
    file = factories.csv_file("who,age,plan,phone\n" + rows)
    dataset, second = factories.dataset(provider, file, schema=schema, title="[Gym](x) $5"), factories.buyer()
    release = factories.release(buyer, dataset, purpose="Rotas", **CLUSTERS)
    orders.place(second, OrderRequest(release=release.pk, purpose="Teaching"))
    orders.cancel(buyer, factories.order(buyer, dataset, purpose="Never run"))
    cap_changes.change_cap(provider, dataset.ledger, 3)
    erasure.erase_people(provider, dataset, ["nobody"])
    factories.run_jobs()
    api = Api(provider)
    found = api.read(f"datasets/{dataset.pk}/assessment/")
    assert [(each["buyer"], each["purpose"], each["release"]) for each in found["sales"]] == [
        (buyer.organisation.name, "Rotas", str(release.pk)),
        (second.organisation.name, "Teaching", str(release.pk)),
    ]
    assert (found["epsilon"], found["declared_domains"]) == (4, ["age", "plan"])
    assert "ε = 4 " in found["guarantee"]
    assert "“who”" in found["person"]
    assert "phone" in str(found["versions"][0]["notes"])
    assert [(each["people_listed"], each["people_found"]) for each in found["erasures"]] == [(1, 0)]
    assert "Teaching" in signed_in(provider).get(url("assessment", dataset.pk)).text

    record = api.read(f"datasets/{dataset.pk}/deployment-record/")
    assert record["deployment"]["privacy_loss"]["privacy_parameters"] == {"epsilon": 4, "delta": 1e-9}
    assert record["deployment"]["name"] == "&#91;Gym&#93;(x) &#36;5"
    assert not [word for word in (buyer.organisation.name, "Rotas", "phone") if word in json.dumps(record)]
    problem(api.get(f"datasets/{factories.dataset(provider, schema=None).pk}/assessment/"), 409)


def test_the_assessment_says_what_is_shown_without_an_order(provider, buyer):
    dataset = factories.dataset(provider)
    release = factories.release(buyer, dataset, options={"rows": 20})

    def assessed():
        found = Api(provider).read(f"datasets/{dataset.pk}/assessment/")
        page = signed_in(provider).get(url("assessment", dataset.pk)).text
        said = [words in page for words in ("It is public", "It shows charts", "At the last visit")]
        return found["public"], [each["release"] for each in found["charts"]], said

    assert assessed() == (False, [], [False] * 3)
    update_offer(provider, dataset, {"age": {"description": "At the last visit"}}, public=True)
    exhibits.choose(provider, dataset, releases=[release.pk])
    assert assessed() == (True, [str(release.pk)], [True] * 3)


def test_the_one_sold_file_that_follows_the_listing_is_named(provider, buyer):
    order = factories.release(buyer, dataset := factories.dataset(provider), options={"rows": 9}).orders.get()
    before = Api(provider).rows(f"orders/{order.pk}/sold/")
    update_offer(provider, dataset, tags=["gym"])
    (changed,) = [file["name"] for file in Api(provider).rows(f"orders/{order.pk}/sold/") if file not in before]
    assert f"Only {changed} " in signed_in(provider).get(url("order", order.pk)).text


def test_a_provider_gets_the_very_files_that_were_sold_and_none_that_were_derived(provider, buyer):
    release = factories.release(buyer, factories.dataset(provider), options={"rows": 9})
    seller, customer, order = Api(provider), Api(buyer), release.orders.get()
    files = seller.rows(f"orders/{order.pk}/sold/")
    assert {file["name"] for file in files} == {f["name"] for f in customer.read(f"releases/{release.pk}/")["files"]}
    for file in files:
        content = seller.get(file["url"]).getvalue()
        assert content == customer.get(f"releases/{release.pk}/files/{file['name']}").getvalue()
        assert hashlib.sha256(content).hexdigest() == file["sha256"]
    problem(seller.get(f"orders/{order.pk}/sold/nothing.csv"), 404)
    derived = factories.finished(orders.place(buyer, OrderRequest(from_release=release.pk, options={"rows": 5})))
    problem(seller.get(f"orders/{derived.pk}/sold/data.csv"), 404)


def test_the_log_shows_no_other_organisations_affairs(provider, buyer, admin, monkeypatch):
    ours, theirs = factories.dataset(provider), factories.dataset(title="A rival's")
    factories.order(buyer, ours, purpose="Rotas", **CLUSTERS)
    factories.order(buyer, theirs, purpose="Secret plan", **CLUSTERS)
    orders.place(buyer, OrderRequest(datasets=[ours.pk, theirs.pk], **CLUSTERS))
    standing = subscriptions.subscribe(buyer, SubscriptionRequest(ours.pk, include_current=False, **CLUSTERS))
    subscriptions.resume(buyer, standing, max_price=Decimal("777.77"))
    stops.freeze(admin, ours, "A complaint")
    stops.unfreeze(admin, ours, "For admins alone")
    api = Api(provider)

    def leaks():
        shown = api.get("own-audit/").text + api.get("exports/own-audit.csv").getvalue().decode()
        private = ("rival", "Secret plan", "777.77", "For admins alone", f'"{buyer.username}"')
        return {word for word in private if word in shown or own_log.events(provider, word)}

    lines = [(each["by"], each["action"]) for each in api.rows("own-audit/")]
    assert {(provider.username, "listed a data set"), ("An admin", "unfroze a data set")} <= set(lines)
    assert lines.count((buyer.organisation.name, "placed an order")) == 1
    assert own_log.events(provider, "Rotas").count() == own_log.events(provider, "A complaint").count() == 1
    assert not leaks()
    monkeypatch.setattr(own_log, "_TOLD_TO_BOTH_SIDES", ["changed a subscription"])
    monkeypatch.setattr(own_log, "sales", lambda _: buyer.organisation.orders.all())
    assert leaks() == {"rival", "777.77"}
