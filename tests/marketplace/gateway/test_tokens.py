"""A gateway's token asks that gateway and does nothing else, and a query with a known token reads no table."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import OperationalError

from marketplace.accounts import members
from marketplace.accounts import services as accounts
from marketplace.accounts.models import Event, Token
from marketplace.gateway import callers, services
from marketplace.gateway.callers import Callers
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.gateway.calls import caller, ids, listed, refusal
from tests.marketplace.gateway.town import ask
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


@pytest.fixture
def secret(provider, town):
    return services.issue_token(provider, town, "app")[1]


def test_a_token_is_shown_once_and_any_of_the_providers_revokes_it(gateways, town, provider):
    api, path = Api(provider), f"datasets/{town.pk}/gateway/tokens/"
    made = ok(api.post(path, {"name": "app"}), 201)
    assert ids(caller(gateways, town, made["secret"])(ask()))
    assert made["secret"] not in str(everything_stored())
    assert api.rows(path) == [made | {"secret": None, "status": "active", "made_by": provider.username}]
    assert made["id"] not in str(api.rows("tokens/"))
    for other in (factories.provider(), factories.member(provider.organisation, buyer=True)):
        problem(Api(other).call("DELETE", f"tokens/{made['id']}/"), 404)
    colleague = factories.member(provider.organisation, provider=True)
    assert Api(colleague).call("DELETE", f"tokens/{made['id']}/").status_code == 204
    refusal(caller(gateways, town, made["secret"])(ask()), 401)
    logged = Event.objects.filter(subject_id=made["id"]).values_list("by", "action")
    assert set(logged) == {(provider.pk, "made a gateway token"), (colleague.pk, "revoked a gateway token")}


@pytest.mark.parametrize("is_bound", [True, False])
def test_it_opens_nothing_else_as_its_unbound_twin_does(gateways, town, provider, secret, is_bound):
    services.set_up(provider, other := listed(provider))
    if not is_bound:
        Token.objects.update(gateway=None)
    api = Api(token=secret)
    answers = [
        api.get("me/"),
        api.get(f"datasets/{town.pk}/gateway/"),
        api.post("tokens/", {"name": "wider"}),
        api.post(f"datasets/{town.pk}/gateway/tokens/", {"name": "more"}),
        api.get("/metrics"),
        caller(gateways, other, secret)(ask()),
    ]
    expected = [401, 401, 401, 401, 401, 403] if is_bound else [200, 200, 201, 201, 403, 200]
    assert [answer.status_code for answer in answers] == expected
    assert api.get(url("gateway", town.pk))["Location"].startswith("/sign-in/")


@pytest.mark.parametrize(
    ("cause", "status", "shown"),
    [("revoked", 401, ["revoked"]), ("left", 401, ["stopped"]), ("demoted", 403, ["stopped"]), ("removed", 401, [])],
)
def test_a_token_in_use_stops_at_the_next_refresh(gateways, town, provider, admin, secret, cause, status, shown):
    call = caller(gateways, town, secret, known := Callers())
    call(ask())
    known.refresh()
    assert ids(call(ask()))
    match cause:
        case "revoked":
            accounts.revoke_token(provider, Token.objects.get())
        case "left":
            accounts.deactivate(admin, provider)
        case "demoted":
            members.change_roles(None, provider.membership, provider=False, buyer=True)
        case "removed":
            services.remove(provider, town)
            services.set_up(provider, town)
    known.refresh()
    refusal(call(ask()), status)
    assert [token.status for token in Token.objects.all()] == shown


def test_a_new_token_works_at_once_and_then_needs_no_table(gateways, town, provider, django_assert_num_queries):
    (known := Callers()).refresh()
    call = caller(gateways, town, services.issue_token(provider, town, "new")[1], known)
    assert ids(call(ask()))
    with django_assert_num_queries(0):
        assert ids(call(ask()))


@pytest.mark.parametrize("is_outage", [True, False])
def test_a_token_that_cannot_be_read_again_is_not_trusted_for_long(gateways, town, secret, monkeypatch, is_outage):
    def fail(digests):
        raise OperationalError from (psycopg.OperationalError() if is_outage else None)

    now = [0]
    monkeypatch.setattr(callers, "PAUSE_SECONDS", 0)
    call = caller(gateways, town, secret, known := Callers(lambda: now[0]))
    call(ask())
    with monkeypatch.context() as broken:
        broken.setattr(callers, "live_tokens", fail)
        with pytest.raises(OperationalError):
            known.refresh()
        assert call(ask()).status_code == (200 if is_outage else 500)
        now[0] = callers.TRUST_SECONDS
        refusal(call(ask()), 503 if is_outage else 500)
    assert ids(call(ask()))


def test_bad_tokens_share_their_reads_and_do_not_hold_up_a_good_one(secret, monkeypatch):
    def stuck(digests):
        reads.append(len(digests))
        assert freed.wait(10)
        return []

    known, reads, freed = Callers(), [], threading.Event()
    good = known.holder_of(secret)
    monkeypatch.setattr(callers, "live_tokens", stuck)
    with ThreadPoolExecutor(40) as pool:
        bad = pool.map(known.holder_of, map(str, range(40)))
        while not reads:
            time.sleep(0.01)
        assert known.holder_of(secret) == good is not None
        freed.set()
        assert set(bad) == {None}
    assert sum(reads) == 40
    assert len(reads) <= 4


def test_the_page_makes_lists_and_revokes_tokens(gateways, town, provider):
    browser, address = signed_in(provider), url("gateway", town.pk)
    made = browser.post(address, {"name": "<b>app</b>"})
    secret = made.context["secret"]
    assert secret in made.text
    assert 'name="waiting"' not in made.text  # a reload would take the secret away
    assert ids(caller(gateways, town, secret)(ask()))
    later = browser.get(address).text
    assert (secret in later, "&lt;b&gt;app" in later, 'name="waiting"' in later) == (False, True, True)
    assert "&lt;b&gt;app" not in browser.get(url("tokens")).text
    assert browser.post(url("revoke", Token.objects.get().pk))["Location"] == address
    refusal(caller(gateways, town, secret)(ask()), 401)
