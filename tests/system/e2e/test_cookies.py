"""A browser, like httpx, sends a host's cookies to each of its ports."""

import pytest
from django.contrib.messages import SUCCESS
from django.contrib.messages.storage import default_storage
from django.http import HttpResponse

from tests.system.operating.steps import browser, send


@pytest.mark.parametrize("names_differ", [True, False])
def test_a_visitor_stays_signed_in_at_two_nodes_on_one_host(market, live_server, buyer, settings, names_differ):
    buyer.set_password(password := "a long test passphrase")
    buyer.save()
    second = live_server.url.replace("localhost", "127.0.0.1")
    with browser() as visitor:
        send(visitor, visitor.get(market.url), login="buyer", password=market.passwords["buyer"])
        first_cookies = dict(visitor.cookies)
        if not names_differ:
            (settings.SESSION_COOKIE_NAME,) = (name for name in first_cookies if "session" in name)
        assert "Sign out" in send(visitor, visitor.get(second), login=buyer.username, password=password).text
        assert ("Sign out" in visitor.get(market.url).text) == names_differ
        assert (first_cookies.items() <= dict(visitor.cookies).items()) == names_differ


def test_the_cookie_of_messages_is_named_for_the_node_as_the_sessions_is(rf, settings):
    request, response = rf.get("/"), HttpResponse()
    request.session = {}
    (messages := default_storage(request)).add(SUCCESS, "Saved.")
    messages.update(response)
    assert list(response.cookies) == [settings.SESSION_COOKIE_NAME.replace("session", "messages")]
