"""A real node: it starts its gateway when one is set up, and keeps no trace of a query."""

import json

import httpx

from tests.marketplace.gateway.planted import LATITUDE, LONGITUDE, PERSON, PLANTED, traces_in
from tests.system.e2e.market import wait_for
from tests.system.gateway.node import served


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
        wait_for(lambda: (counts := node.gateway()["counts"]["in_all"])["hits"] + counts["waits"] == 2, "the counts")
        assert not traces_in(stored())
        with httpx.Client(headers={"Authorization": f"Bearer {node.gateway_token()}"}, trust_env=False) as app:
            assert app.post(url, json=PLANTED).status_code == 200
            (token,) = market.call("provider", "GET", f"datasets/{dataset}/gateway/tokens/").json()["results"]
            market.call("provider", "DELETE", f"tokens/{token['id']}/")
            wait_for(lambda: app.post(url, json=PLANTED).status_code == 401, "the revocation")
        # The twin: the same search finds what the market does store.
        market.call("provider", "PATCH", f"datasets/{dataset}/", json={"description": json.dumps(PLANTED)})
        assert len(traces_in(stored())) == 3
