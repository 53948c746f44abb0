"""A real node: it starts its gateway when one is set up, and keeps no trace of a query."""

import json
import logging
from contextlib import closing

import httpx
import pytest

from marketplace.accounts.services import issue_token
from marketplace.gateway import app, services
from marketplace.gateway.live import LiveGateways
from mechanisms.lbs.anonymizer import Anonymizer
from tests.marketplace.gateway import town
from tests.marketplace.gateway.calls import caller, listed
from tests.marketplace.gateway.node import served

PERSON, LATITUDE, LONGITUDE = "planted-person", 40.7654321, -73.9123456
PLANTED = town.ask(id=PERSON, position={"latitude": LATITUDE, "longitude": LONGITUDE})


def traces_in(content):
    return [value for value in (PERSON, LATITUDE, LONGITUDE) if str(value).encode() in content]


def test_serve_starts_the_gateway_and_no_position_reaches_a_file_or_log(tmp_path):
    def stored():
        return b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

    with served(tmp_path, STOA_LOG_LEVEL="DEBUG") as node:
        market, dataset = node.market, node.dataset
        assert "gateway is at" not in node.log.read_text()
        url = node.set_up_gateway()
        with market.client("provider") as client:
            answers = [
                client.post(url, json=PLANTED),
                client.post(url, json=PLANTED),
                client.post(url, json=PLANTED | {"mode": "zeppelin"}),
                client.post(url, json=PLANTED | {"position": [LATITUDE, LONGITUDE]}),
                client.get(url, params={"id": PERSON, "latitude": LATITUDE}),
                client.post(f"{url}{PERSON}/"),
                client.post(url, params={"id": PERSON, "padding": "a" * 5000}),
            ]
        assert [answer.status_code for answer in answers] == [200, 200, 400, 400, 405, 404, 414]
        assert not traces_in(stored())
        # The twin: the same search finds what the market does store.
        market.call("provider", "PATCH", f"datasets/{dataset}/", json={"description": json.dumps(PLANTED)})
        assert len(traces_in(stored())) == 3


@pytest.mark.parametrize("careless", [False, True])
def test_a_fault_is_logged_without_the_query(provider, monkeypatch, caplog, careless):
    def fail(self, ask):
        raise RuntimeError(ask.model_dump_json())

    dataset = listed(provider)
    services.set_up(provider, dataset)
    monkeypatch.setattr(Anonymizer, "answer", fail)
    monkeypatch.setattr(app.connection, "close", lambda: None)  # the test's transaction lives in it
    if careless:
        monkeypatch.setattr(app, "log_fault", lambda what, error: logging.exception(what))
    with closing(LiveGateways()) as gateways:
        answer = caller(gateways, dataset, issue_token(provider, "app")[1])(PLANTED)
    assert answer.status_code == httpx.codes.INTERNAL_SERVER_ERROR
    assert "RuntimeError" in caplog.text
    assert bool(traces_in(caplog.text.encode())) == careless
