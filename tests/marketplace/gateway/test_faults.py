"""A fault in the gateway leaves no trace of the query."""

import logging
from contextlib import closing

import httpx
import pytest

from marketplace.accounts.services import issue_token
from marketplace.gateway import app, services
from marketplace.gateway.live import LiveGateways
from mechanisms.lbs.anonymizer.service import Anonymizer
from tests.marketplace.gateway.calls import caller, listed
from tests.marketplace.gateway.planted import PLANTED, traces_in


@pytest.mark.parametrize("careless", [False, True])
def test_a_fault_is_logged_without_the_query(provider, monkeypatch, caplog, careless):
    def fail(self, ask):
        raise RuntimeError(ask.model_dump_json())

    dataset = listed(provider)
    services.set_up(provider, dataset)
    monkeypatch.setattr(Anonymizer, "answer", fail)
    if careless:
        monkeypatch.setattr(app, "log_fault", lambda what, error: logging.exception(what))
    with closing(LiveGateways()) as gateways:
        answer = caller(gateways, dataset, issue_token(provider, "app")[1])(PLANTED)
    assert answer.status_code == httpx.codes.INTERNAL_SERVER_ERROR
    assert "RuntimeError" in caplog.text
    assert bool(traces_in(caplog.text.encode())) == careless
