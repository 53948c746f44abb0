"""The gateway's call: who may make it, what it answers, and how it follows its settings."""

import json
import re

import numpy as np
import pytest

from marketplace.accounts.services import issue_token, revoke_token
from marketplace.datasets import ground
from marketplace.gateway import live, services
from marketplace.gateway.models import Predictor
from mechanisms.geo.earth import metres_between
from mechanisms.lbs.predictor import ConstantVelocity
from tests.marketplace.gateway.calls import caller, ids, listed, refusal
from tests.marketplace.gateway.mocks import page, serving
from tests.marketplace.gateway.town import PLACES, ask, places_csv
from tests.support import factories
from tests.support.machine import CHECKOUT


@pytest.fixture
def call(gateways, town, provider):
    return caller(gateways, town, issue_token(provider, "app")[1])


def direct(question):
    cafes = [place for place in PLACES if place["category"] == "cafe"]
    spots = np.array([(place["latitude"], place["longitude"]) for place in cafes]).T
    metres = metres_between(*question["position"].values(), *spots)
    return [cafes[at]["id"] for at in metres.argsort() if metres[at] <= question["query"]["radius"]]


def test_answers_are_those_of_a_direct_query(call):
    first, second = call(ask()), call(ask())
    assert ids(first) == ids(second) == direct(ask()) != []
    assert [(one.json()["fallback"], one.json()["from_cache"]) for one in (first, second)] == [
        (True, False),
        (False, True),
    ]
    assert ids(call(ask(query={"category": "cafe", "nearest": 2}))) == direct(ask())[:2]


def test_only_the_provider_may_call_and_only_until_revoked(gateways, town, provider, buyer, admin):
    token, secret = issue_token(provider, "app")
    assert ids(caller(gateways, town, secret)(ask()))
    colleague = factories.member(provider.organisation, buyer=True)
    for user, status in ((buyer, 403), (colleague, 403), (admin, 403), (factories.provider(), 404)):
        refusal(caller(gateways, town, issue_token(user, "app")[1])(ask()), status)
    revoke_token(provider, token)
    for unusable in (secret, None):
        refusal(caller(gateways, town, unusable)(ask()), 401)


def test_bad_input_is_named(call):
    call(ask())
    for changes, word in [
        ({"position": {"latitude": 91, "longitude": 0}}, "latitude"),
        ({"position": {"latitude": -73.95, "longitude": 40.75}}, "outside"),
        ({"time": "2024-06-01T11:00:00Z"}, "order"),
        ({"mode": "zeppelin"}, "walk"),
        ({"query": {"radius": 1e6}}, "radius"),
        ({"sped": 1}, "sped"),
    ]:
        assert word in refusal(call(ask(**changes)), 400)
    assert "JSON" in refusal(call(content=b"\xff{"), 400)
    assert "4,096" in refusal(call(ask(id="a" * 5000)), 413)


def test_a_service_sees_no_position_and_its_failure_or_withdrawal_is_told(call, gateways, town, provider, admin):
    answers = [(503, {}, {})]
    with serving(lambda _: answers[-1]) as (url, asked):
        service = services.allow_service(admin, "Maps", url)
        services.set_up(provider, town, service=service.pk)
        assert "location server" in refusal(call(ask()), 502)
        answers.append(page(PLACES))
        assert ids(call(ask())) == direct(ask())
        assert not [path for path in asked if "40.7512" in path or "73.9487" in path or "ana" in path]
        services.withdraw_service(admin, service)
        gateways.refresh()
        assert "withdrew" in refusal(call(ask()), 409)


def test_a_changed_k_and_a_removal_take_effect(call, gateways, town, provider):
    def second_person_falls_back():
        gateways.refresh()
        call(ask())
        return call(ask(id="ben", query={"category": "bank", "radius": 9_000})).json()["fallback"]

    assert not second_person_falls_back()
    services.set_up(provider, town, k=3)
    assert second_person_falls_back()
    services.remove(provider, town)
    gateways.refresh()
    refusal(call(ask()), 404)


@pytest.mark.parametrize(("error", "loaded"), [(1, [b"weights"]), (2, [])])
def test_new_weights_are_loaded_only_if_they_beat_constant_velocity(gateways, town, monkeypatch, error, loaded):
    seen = []
    monkeypatch.setattr(live, "load_predictor", lambda weights: seen.append(weights) or ConstantVelocity())
    gateways.refresh()
    figures = {"error_metres": error, "baseline_metres": 2, "people_trained": 9, "people_validated": 1}
    Predictor.objects.create(gateway=town.gateway, version=1, weights=b"weights", **figures)
    gateways.refresh()
    gateways.refresh()
    assert seen == loaded


def test_a_loaded_release_answers_the_first_query(gateways, provider, buyer):
    dataset = listed(provider, people=3000, records=1)
    release = factories.release(buyer, dataset, product="lbs-cache")
    services.set_up(provider, dataset, cache=release.pk)
    question = ask(query={"category": "cafe", "radius": 5})
    answer = caller(gateways, dataset, issue_token(provider, "app")[1])(question)
    assert answer.json()["from_cache"]
    assert ids(answer) == direct(question) == ["0"]
    ground.change(provider, dataset, places=factories.csv_file(places_csv().replace("\n0,", "\nnew,")))
    gateways.refresh()
    answer = caller(gateways, dataset, issue_token(provider, "later")[1])(question)
    assert (answer.json()["from_cache"], ids(answer)) == (True, ["new"])


def test_the_guides_query_is_answered(call):
    guide = (CHECKOUT / "docs/reference/gateway.md").read_text()
    question = json.loads(re.search(r"--json '(.*?)'", guide, re.DOTALL)[1])
    assert ids(call(question)) == direct(question) != []
