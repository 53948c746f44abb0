"""Listing the town, and calling its gateway, in this process."""

import httpx

from marketplace.gateway.app import Application
from marketplace.gateway.callers import Callers
from marketplace.gateway.counts import Tally
from tests.marketplace.gateway.town import SCHEMA, path, places_csv, traces_csv
from tests.support import factories


def listed(provider, people=20, records=8, places=True):
    table = factories.csv_file(places_csv()) if places else None
    return factories.dataset(provider, factories.csv_file(traces_csv(people, records)), schema=SCHEMA, places=table)


def caller(gateways, dataset, token, callers=None, tally=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    application = Application(gateways, callers or Callers(), tally or Tally())
    client = httpx.Client(transport=httpx.WSGITransport(application), headers=headers)
    return lambda body=None, **request: client.post(f"http://gateway{path(dataset.pk)}", json=body, **request)


def ids(response):
    assert response.status_code == 200, response.text
    return [place["id"] for place in response.json()["places"]]


def refusal(response, status):
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    return response.json()["detail"]
