"""Listing the town, and calling its gateway, in this process."""

import httpx

from marketplace.gateway.app import Application
from tests.marketplace.gateway.town import SCHEMA, path, places_csv, traces_csv
from tests.support import factories


def listed(provider, people=20, records=8, places=True):
    table = factories.csv_file(places_csv()) if places else None
    return factories.dataset(provider, factories.csv_file(traces_csv(people, records)), schema=SCHEMA, places=table)


def caller(gateways, dataset, token):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client = httpx.Client(transport=httpx.WSGITransport(Application(gateways)), headers=headers)
    return lambda body=None, **request: client.post(f"http://gateway{path(dataset.pk)}", json=body, **request)
