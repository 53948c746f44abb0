"""A real node whose location server hangs goes on answering from its cache."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from mechanisms.lbs.anonymizer.service import MOST_WAITING
from tests.marketplace.gateway import town
from tests.marketplace.gateway.mocks import page, serving
from tests.system.e2e.market import wait_for
from tests.system.gateway.node import served

WAITERS = MOST_WAITING + 16


def test_hits_are_answered_while_more_queries_wait_than_may(tmp_path):
    def respond(_):
        answering.wait(30)
        return page(town.PLACES[:1])

    def miss(number):
        query = {"category": f"unheard of {number}", "radius": 9000}
        return app.post(url, json=town.ask(id=str(number), query=query)).status_code

    (answering := threading.Event()).set()
    with serving(respond) as (address, _), served(tmp_path) as node:
        url = node.set_up_gateway(service=node.allow_service(address))
        headers = {"Authorization": f"Bearer {node.gateway_token()}"}
        app = httpx.Client(headers=headers, timeout=30, trust_env=False, limits=httpx.Limits(max_connections=None))
        with app, ThreadPoolExecutor(WAITERS) as pool:
            assert app.post(url, json=town.ask()).json()["places"]
            answering.clear()
            try:
                misses = [pool.submit(miss, number) for number in range(WAITERS)]
                refused = wait_for(lambda: [each for each in misses if each.done()], "a query too many")
                assert {each.result() for each in refused} == {502}
                assert app.post(url, json=town.ask()).json()["from_cache"]
                assert sum(not each.done() for each in misses) > MOST_WAITING / 2
            finally:
                answering.set()
