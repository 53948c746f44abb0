import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from marketplace.accounts.services import issue_token
from marketplace.datasets.models import Dataset, Version
from marketplace.datasets.search import Search, refresh_index
from marketplace.federation.peers.models import Peer
from marketplace.ledger.models import Ledger
from tests.marketplace.datasets.listings import bulk_listings
from tests.marketplace.portal.pages import signed_in, url
from tests.mechanisms.products.synthetic_mobility import samples
from tests.support import factories


@pytest.fixture
def peer(db):
    return Peer.objects.create(name="Clinic", address="https://clinic.invalid", public_key="key")


def rest(user):
    return Client(headers={"Authorization": f"Bearer {issue_token(user, 'test')[1]}"})


def test_the_page_and_the_api_find_the_same_listings_by_public_facts_alone(buyer, provider, peer):
    factories.dataset(title="Östra 100% club", schema=factories.SCHEMA | {"missingValues": ["", "secret"]})
    trips = factories.csv_file(samples.commuters(5).to_csv(index=False))
    spent = factories.dataset(file=trips, title="Trips", schema=samples.schema().to_dict(), base_price="0.01")
    Ledger.objects.filter(pk=spent.ledger_id).update(reserved_units=F("cap_units") - F("spent_units") - 1)
    factories.dataset(title="Draft club", schema=None)
    bulk_listings(3, provider, peer)
    surveys = {"Survey 0", "Survey 1", "Survey 2"}
    tables = surveys | {"Östra 100% club"}
    page, api = signed_in(buyer), rest(buyer)
    for search, titles in [
        ({"q": "", "kind": "", "max_price": ""}, tables | {"Trips"}),
        ({"q": "CLUB östra"}, {"Östra 100% club"}),
        ({"q": "%"}, {"Östra 100% club"}),
        ({"q": "ö(.*"}, set()),
        ({"q": "plus age"}, tables),
        ({"q": "remote"}, {"Survey 2"}),
        ({"q": "secret"}, set()),
        ({"kind": "mobility"}, {"Trips"}),
        ({"product": "decision-tree"}, tables),
        ({"node": "Clinic"}, {"Survey 2"}),
        ({"node": "local", "q": "survey"}, surveys - {"Survey 2"}),
        ({"max_price": "100.01"}, {"Trips"}),
        ({"max_price": "100"}, set()),
        ({"has_budget": "true"}, tables),
    ]:
        assert {row.title for row in page.get(url("catalogue"), search).context["rows"]} == titles, search
        assert {row["title"] for row in api.get("/api/v1/datasets/", search).json()["results"]} == titles, search


@pytest.mark.parametrize("search", [{"q": "a" * 201}, {"q": "a\0"}, {"kind": "tree"}, {"max_price": "NaN"}])
def test_a_bad_search_is_refused_by_name(buyer, search):
    assert signed_in(buyer).get(url("catalogue"), search).context["form"].errors.keys() == search.keys()
    answer = rest(buyer).get("/api/v1/datasets/", search)
    assert answer.status_code == 400
    assert next(iter(search)) in answer.text


def test_the_catalogue_makes_as_many_queries_for_many_listings_as_for_three(provider, peer):
    def count(client, path):
        with CaptureQueriesContext(connection) as queries:
            assert "Survey 2" in client.get(path).text
        return len(queries)

    calls = [(signed_in(provider), url("catalogue")), (rest(provider), "/api/v1/datasets/")]
    bulk_listings(3, provider, peer)
    few = [count(*call) for call in calls]
    bulk_listings(27, provider, peer)
    assert [count(*call) for call in calls] == few
    rows = rest(provider).get("/api/v1/datasets/").json()["results"]
    assert {row["provider"] for row in rows if row.get("notes")} == {provider.organisation.name}


def test_the_order_form_and_a_quote_warn_alike_of_noise(buyer):
    dataset = factories.dataset()
    for epsilon, warns in (("0.01", True), ("1", False)):
        page = signed_in(buyer).get(url("buy", dataset.pk, "synthetic-table"), {"epsilon": epsilon})
        wanted = {"dataset": dataset.pk, "product": "synthetic-table", "epsilon": epsilon}
        quote = rest(buyer).post("/api/v1/quotes/", wanted, "application/json").json()
        assert ("This would be mostly noise" in page.text) == quote["expected_error"]["mostly_noise"] == warns


def test_listings_of_an_earlier_release_become_searchable(provider, peer):
    bulk_listings(1, provider, peer)
    Version.objects.update(kind="", words="", products="", indexed_by="")
    Dataset.objects.update(join_key="")
    refresh_index()
    assert Dataset.objects.values_list("latest__kind", "latest__words").get() == ("table", "age plan basic plus")
    assert Dataset.objects.get().join_key
    assert Search(q='"basic plus" trees', product="clusters").narrow(Dataset.objects.all()).count() == 1
