"""What a provider says about a listing, and where it is shown."""

import json

import pytest

from marketplace.datasets.services import update_offer
from marketplace.orders.croissant import croissant_of
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

SCHEMA = {"fields": [factories.SCHEMA["fields"][0] | {"description": "At sign-up"}, factories.SCHEMA["fields"][1]]}
WORDS = {"tags": ["Health", " health", "Café  life"], "update_frequency": "yearly", "first_day": "2020-01-01"}


@pytest.fixture
def listed(provider):
    return factories.dataset(provider, schema=SCHEMA)


def test_a_listing_is_described_at_no_budget_and_what_is_left_out_stays(provider, listed):
    api, path = Api(provider), f"datasets/{listed.pk}/"
    before, budget = api.read(path), api.read(f"{path}budget/")
    assert (before["public"], before["columns"][0]["description"]) == (False, "At sign-up")
    ok(api.call("PATCH", path, WORDS | {"columns": {"age": {"unit": "years"}}}))
    after = ok(api.call("PATCH", path, {"columns": {"age": {"description": "Today"}}}))
    assert (after["tags"], after["first_day"], after["last_day"]) == (["health", "café life"], "2020-01-01", None)
    assert after["columns"][0] == {"name": "age", "description": "Today", "unit": "years"}
    assert (after["schema"], after["join_key"]) == (before["schema"], before["join_key"])
    assert api.read(f"{path}budget/") == budget
    again = ok(api.call("PATCH", path, {"columns": {"age": {"description": None}}, "tags": [], "first_day": ""}))
    assert (again["columns"][0]["description"], again["tags"], again["first_day"]) == ("At sign-up", [], None)


def test_bad_words_are_refused_with_their_cause_and_change_nothing(provider, listed):
    api = Api(provider)
    api.read("me/")
    stored = everything_stored()
    for change, cause in [
        ({"tags": [1]}, "Tags are words"),
        ({"tags": "x" * 41}, "more than 40 characters"),
        ({"tags": list("abcdefghijklm")}, "13 tags"),
        ({"tags": "a\0"}, "control character"),
        ({"update_frequency": "often"}, "monthly"),
        ({"last_day": "soon"}, "not a date"),
        ({"first_day": "2021-01-01", "last_day": "2020-01-01"}, "before it begins"),
        ({"columns": ["age"]}, "by its name"),
        ({"columns": {"aeg": {"unit": "years"}}}, 'No column is listed as "aeg"'),
        ({"columns": {"age": {"units": "years"}}}, 'not "units"'),
        ({"columns": {"age": {"unit": 5}}}, "must be text"),
    ]:
        assert cause in problem(api.call("PATCH", f"datasets/{listed.pk}/", change | {"public": True}), 400)["detail"]
    assert everything_stored() == stored


def test_tags_and_notes_are_searched_and_a_filter_takes_whole_tags(provider, buyer, listed):
    update_offer(provider, listed, {"plan": {"description": "The tariff"}}, **WORDS)
    factories.dataset(provider, tags="healthcare")
    api = Api(buyer)
    for query, count in {"q=health": 2, "tag=HEALTH": 1, "tag=heal": 0, "q=cafe": 1, "q=tariffs": 1}.items():
        assert api.read(f"datasets/?{query}")["count"] == count, query
        assert len(signed_in(buyer).get(f"/?{query}").context["rows"]) == count, query


def test_the_words_reach_dcat_and_croissant(provider, buyer, listed):
    release = factories.release(buyer, listed, options={"rows": 20})
    update_offer(provider, listed, {"age": {"description": "Today", "unit": "years"}}, **WORDS)
    entry = Api(buyer).read("catalogue.jsonld")["dcat:dataset"][0]
    assert "café life" in entry["dcat:keyword"]
    assert entry["dct:accrualPeriodicity"].endswith("/frequency/ANNUAL")
    assert entry["dct:temporal"]["dcat:startDate"] == "2020-01-01"
    column = entry["adms:sample"]["csvw:tableSchema"]["csvw:column"][0]
    assert (column["dct:description"], column["schema:unitText"]) == ("Today", "years")
    release.refresh_from_db()
    document = json.loads(croissant_of(release, "")[1])
    field = document["recordSet"][0]["field"][0]
    assert (document["keywords"], field["description"], field["unitText"]) == (listed.tags, "Today", "years")


def test_the_form_saves_and_keeps_what_was_typed_when_it_is_refused(provider, listed):
    client, address = signed_in(provider), url("describe", listed.pk)
    shown = client.get(address).context
    typed = as_shown(shown["form"], shown["notes"]) | {"unit_0": "winters", "tags": "a, b", "public": "on"}
    refused = client.post(address, typed | {"first_day": "2021-01-01", "last_day": "2020-01-01"}).text
    assert "before it begins" in refused
    assert "winters" in refused
    assert client.post(address, typed).status_code == 302
    listed.refresh_from_db()
    assert (listed.public, listed.tags, listed.column_notes) == (True, ["a", "b"], {"age": {"unit": "winters"}})
